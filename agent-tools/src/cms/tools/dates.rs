//! Parses the model's dates in the site's time zone.

use chrono::{DateTime, NaiveDate, TimeZone, Utc};
use site_agent_schedule::Zone;

use super::arguments::non_empty;
use crate::cms::content::Filter;
use crate::error::ToolError;

pub(super) fn parse_date(text: &str, zone: &Zone) -> Result<NaiveDate, ToolError> {
    Ok(to_local_date(parse_day_start(text, zone)?, zone))
}

pub(super) fn to_local_date(timestamp: DateTime<Utc>, zone: &Zone) -> NaiveDate {
    timestamp.with_timezone(zone).date_naive()
}

pub(in crate::cms) fn parse_period(
    since: &Option<String>,
    before: &Option<String>,
    zone: &Zone,
) -> Result<Filter, ToolError> {
    let parse_bound = |text| non_empty(text).map(|day| parse_day_start(day, zone)).transpose();
    Ok(Filter { since: parse_bound(since)?, before: parse_bound(before)?, ..Filter::default() })
}

fn parse_day_start(day: &str, zone: &Zone) -> Result<DateTime<Utc>, ToolError> {
    if let Ok(timestamp) = DateTime::parse_from_rfc3339(day) {
        return Ok(timestamp.to_utc());
    }
    // Where the clocks skip midnight, the day starts at the first hour that exists.
    let start = day.parse::<NaiveDate>().ok().filter(|_| day.len() <= 10).and_then(|date| {
        (0..24).find_map(|hour| zone.from_local_datetime(&date.and_hms_opt(hour, 0, 0)?).earliest())
    });
    Ok(start.ok_or(format!("`{day}` is not a date. Write it as YYYY-MM-DD."))?.to_utc())
}
