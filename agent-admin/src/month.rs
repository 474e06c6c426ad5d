//! Parses a calendar month in `YYYY-MM` format.

use chrono::{DateTime, Datelike, NaiveDate, NaiveTime, Utc};

/// Returns the start, in UTC, of a month such as `2027-03`.
pub(crate) fn parse_month(text: &str) -> Result<DateTime<Utc>, &'static str> {
    let first_day = NaiveDate::parse_from_str(&format!("{}-01", text.trim()), "%Y-%m-%d").ok();
    let first_day = first_day.filter(|day| (1..=9999).contains(&day.year()));
    Ok(first_day.ok_or("must be a month such as 2027-03")?.and_time(NaiveTime::MIN).and_utc())
}
