//! Parses dates in front matter and paths. A date without an offset is in UTC.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, Utc};

/// Unambiguous formats. `%B` also accepts `Jan`.
const DATE_FORMATS: [&str; 11] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %B %Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%d-%B-%Y",
    "%A, %d %B %Y",
    "%A, %B %d, %Y",
    "%Y%m%d",
];
const AMBIGUOUS_DATE_FORMATS: [&str; 4] = ["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"];
const TIME_FORMATS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M %p", "%I:%M:%S %p"];

pub(super) fn parse(text: &str) -> Result<DateTime<Utc>, String> {
    if let Ok(timestamp) = DateTime::parse_from_rfc2822(text) {
        return Ok(timestamp.to_utc());
    }
    let parse_with_format = |format: &&str| {
        let (date, rest) = NaiveDate::parse_and_remainder(text, format).ok()?;
        // `%Y` would parse the 26 of 26/3/4 as a year.
        parse_time(date, rest).filter(|_| (1000..=9999).contains(&date.year()))
    };
    if let Some(timestamp) = DATE_FORMATS.iter().find_map(parse_with_format) {
        return Ok(timestamp);
    }
    let mut candidates: Vec<_> =
        AMBIGUOUS_DATE_FORMATS.iter().filter_map(parse_with_format).collect();
    candidates.dedup();
    match candidates[..] {
        [timestamp] => Ok(timestamp),
        [] => Err(format!("`{text}` is not a date; write it as YYYY-MM-DD")),
        _ => {
            Err(format!("the date `{text}` has the day or the month first; write it as YYYY-MM-DD"))
        }
    }
}

/// The calendar day that `text` names, whatever its offset. Generators use it in permalinks.
pub(super) fn parse_local_day(text: &str) -> Option<NaiveDate> {
    let day = text.split(['T', ' ']).next().unwrap_or(text);
    parse(day).or_else(|_| parse(text)).ok().map(|timestamp| timestamp.date_naive())
}

/// Combines `date` with the time and offset in `text`, which may be empty.
fn parse_time(date: NaiveDate, text: &str) -> Option<DateTime<Utc>> {
    if text.is_empty() {
        return Some(date.and_time(NaiveTime::MIN).and_utc());
    }
    let text = text.strip_prefix(['T', 't', ' ', ','])?.trim();
    let text =
        format!("{date} {}", text.trim_end_matches("UTC").trim_end_matches("GMT").trim_end());
    TIME_FORMATS.iter().find_map(|time_format| {
        let zoned = DateTime::parse_from_str(&text, &format!("%F {time_format} %#z"))
            .map(|zoned| zoned.to_utc());
        let parse_naive =
            || NaiveDateTime::parse_from_str(&text, &format!("%F {time_format}")).ok();
        zoned.ok().or_else(|| Some(parse_naive()?.and_utc()))
    })
}

/// The date at the start of a segment of `path`, as `2026-03-14-name` or `2026/03/14/name`.
pub(super) fn find_date_in_path(path: &str) -> Option<DateTime<Utc>> {
    let starts = [0].into_iter().chain(path.match_indices('/').map(|(index, _)| index + 1));
    let date = starts.rev().find_map(|index| parse_leading_date(&path[index..]))?.0;
    Some(date.and_time(NaiveTime::MIN).and_utc())
}

/// `name` without the date that it starts with, unless the date is all of it.
pub(super) fn strip_prefix(name: &str) -> &str {
    let rest = parse_leading_date(name).map(|(_, rest)| rest.trim_start_matches(['-', '_', ' ']));
    rest.filter(|rest| !rest.is_empty()).unwrap_or(name)
}

fn parse_leading_date(text: &str) -> Option<(NaiveDate, &str)> {
    let formats = ["%Y-%m-%d", "%Y/%m/%d", "%Y_%m_%d"].iter();
    let mut dates = formats.filter_map(|format| NaiveDate::parse_and_remainder(text, format).ok());
    dates.find(|(date, rest)| {
        (1000..=9999).contains(&date.year()) && !rest.starts_with(char::is_alphanumeric)
    })
}
