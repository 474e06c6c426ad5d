//! Parses dates and times as people write them, in the site's time zone.

use chrono::{DateTime, LocalResult, NaiveDate, NaiveTime, SecondsFormat, TimeZone};
use site_agent_schedule::Zone;

use crate::cms::validation::quote_input;

/// `%B` also matches an abbreviated name. `03/04/2027` is not here, because it is ambiguous.
const DATE_FORMATS: [&str; 6] =
    ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%B %d, %Y", "%B %d %Y"];
const TIME_FORMATS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M%p", "%I:%M:%S%p"];

/// Parses the date at the start of `input`, and returns the text after it.
fn split_date(input: &str) -> Option<(NaiveDate, &str)> {
    DATE_FORMATS.iter().find_map(|format| {
        let (date, rest) = NaiveDate::parse_and_remainder(input, format).ok()?;
        // `%Y` also matches the `27` of `14.03.27`.
        (1000..=9999).contains(&chrono::Datelike::year(&date)).then_some((date, rest))
    })
}

fn parse_time(input: &str) -> Option<NaiveTime> {
    let mut text = input.replace(char::is_whitespace, "").to_lowercase();
    if !text.contains(':') && (text.ends_with("am") || text.ends_with("pm")) {
        text.insert_str(text.len() - 2, ":00");
    }
    TIME_FORMATS.iter().find_map(|format| NaiveTime::parse_from_str(&text, format).ok())
}

pub(super) fn normalize_date(input: &str) -> Result<String, String> {
    match split_date(input) {
        Some((date, "")) => Ok(date.to_string()),
        _ => Err(format!("{} is not a date. Write it as YYYY-MM-DD", quote_input(input))),
    }
}

pub(super) fn normalize_time(input: &str) -> Result<String, String> {
    let time = parse_time(input).map(|time| time.format("%H:%M:%S").to_string());
    time.ok_or_else(|| format!("{} is not a time. Write it as HH:MM", quote_input(input)))
}

pub(super) fn normalize_date_time(input: &str, zone: &Zone) -> Result<String, String> {
    let format = |time: DateTime<Zone>| time.to_rfc3339_opts(SecondsFormat::Secs, false);
    let with_offset = DateTime::parse_from_rfc3339(input)
        .or_else(|_| DateTime::parse_from_str(&input.replacen(' ', "T", 1), "%FT%R%#z"));
    if let Ok(time) = with_offset {
        return Ok(format(time.with_timezone(zone)));
    }
    let local_time = split_date(input).and_then(|(date, rest)| {
        let rest = rest.trim_start_matches(['T', 't', ',', ' ']);
        Some(date.and_time(parse_time(rest.strip_prefix("at ").unwrap_or(rest))?))
    });
    let input = quote_input(input);
    let zone_name = zone.name();
    match local_time.map(|time| zone.from_local_datetime(&time)) {
        Some(LocalResult::Single(time)) => Ok(format(time)),
        Some(LocalResult::Ambiguous(first, second)) => Err(format!(
            "{input} occurs twice in {zone_name}. Write {} or {}",
            format(first),
            format(second)
        )),
        Some(LocalResult::None) => {
            Err(format!("the clocks skip {input} in {zone_name}. Choose another time"))
        }
        None => Err(format!(
            "{input} is not a date and time. Write it as YYYY-MM-DD HH:MM, in {zone_name}"
        )),
    }
}

/// Returns the stored time `text` in `zone`, in a form that `normalize_date_time` accepts.
pub(crate) fn format_local_time(text: &str, zone: &Zone) -> Option<String> {
    let time = DateTime::parse_from_rfc3339(text).ok()?.with_timezone(zone);
    let is_ambiguous = zone.from_local_datetime(&time.naive_local()).single().is_none();
    if is_ambiguous || chrono::Timelike::second(&time) != 0 {
        return Some(time.to_rfc3339_opts(SecondsFormat::Secs, false));
    }
    Some(time.format("%F %R").to_string())
}
