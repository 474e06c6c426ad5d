//! The fields of a schedule, each with its name, its parser and a description of valid values.

use std::fmt::Display;

use chrono::{NaiveDate, NaiveTime, Weekday, WeekdaySet};

use crate::error::quote_input;
use crate::schedule::is_supported_date;
use crate::{ScheduleError, Week};

pub(crate) struct Field<T> {
    pub(crate) name: &'static str,
    expected: &'static str,
    /// Receives trimmed, lower-case text.
    parser: fn(&str) -> Option<T>,
}

/// Well above the length of all seven weekday names.
const MAX_TEXT_BYTES: usize = 200;

impl<T> Field<T> {
    pub(crate) fn parse(&self, text: &str) -> Result<T, ScheduleError> {
        let value = match text.len() {
            ..=MAX_TEXT_BYTES => (self.parser)(&text.trim().to_ascii_lowercase()),
            _ => None,
        };
        value.ok_or_else(|| self.invalid_error(text))
    }

    pub(crate) fn invalid_error(&self, input: impl Display) -> ScheduleError {
        let input = quote_input(&input.to_string());
        ScheduleError::Invalid { field: self.name, input, expected: self.expected }
    }

    pub(crate) fn missing_error(&self) -> ScheduleError {
        ScheduleError::Missing { field: self.name, expected: self.expected }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Once,
    Daily,
    Weekdays,
    Weekly,
    Monthly,
    LastWorkingDay,
}

impl Kind {
    pub(crate) const ALL: [Kind; 6] = [
        Kind::Once,
        Kind::Daily,
        Kind::Weekdays,
        Kind::Weekly,
        Kind::Monthly,
        Kind::LastWorkingDay,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Kind::Once => "once",
            Kind::Daily => "daily",
            Kind::Weekdays => "weekdays",
            Kind::Weekly => "weekly",
            Kind::Monthly => "monthly",
            Kind::LastWorkingDay => "last_working_day",
        }
    }
}

pub(crate) const KIND: Field<Kind> = Field {
    name: "kind",
    expected: "once, daily, weekdays, weekly, monthly or last_working_day",
    parser: |text| {
        let name = text.replace([' ', '-'], "_");
        Kind::ALL.into_iter().find(|kind| kind.name() == name)
    },
};

pub(crate) const TIME: Field<NaiveTime> = Field {
    name: "time",
    expected: "one time from 00:00 to 23:59 in whole minutes and with no zone, such as 08:00 or \
               5:30pm",
    parser: parse_time,
};

pub(crate) const DAYS: Field<WeekdaySet> = Field {
    name: "days",
    expected: "a list of weekdays, by name or from 1 (Monday) to 7 (Sunday)",
    parser: parse_weekdays,
};

pub(crate) const WEEKDAY: Field<Weekday> = Field {
    name: "weekday",
    expected: "one weekday, by name or from 1 (Monday) to 7 (Sunday)",
    parser: parse_weekday,
};

pub(crate) const DAY: Field<u8> = Field {
    name: "day",
    expected: "a day of the month from 1 to 31 (the last day), or else `week` with `weekday`",
    parser: |text| match text {
        "last" | "-1" => Some(31),
        _ => strip_ordinal_suffix(text).parse().ok(),
    },
};

pub(crate) const WEEK: Field<Week> = Field {
    name: "week",
    expected: "1 to 4, or -1 for the last (not every month has a fifth)",
    parser: |text| {
        let number = strip_ordinal_suffix(text).parse().ok();
        Week::ALL.into_iter().find(|&week| week.name() == text || number == Some(week as i8))
    },
};

pub(crate) const EVERY: Field<u32> = Field {
    name: "every",
    expected: "1 to 52 weeks or months, with the kind weekly, monthly or last_working_day",
    parser: |text| text.parse().ok(),
};

pub(crate) const DATE: Field<NaiveDate> = create_date_field("date");
pub(crate) const START: Field<NaiveDate> = create_date_field("start");
pub(crate) const UNTIL: Field<NaiveDate> = create_date_field("until");

const fn create_date_field(name: &'static str) -> Field<NaiveDate> {
    let expected = "a real date from 1970 to 9999, such as 2027-03-14 or 14 March 2027 (not \
                    03/04/2027, which countries read differently)";
    Field { name, expected, parser: parse_date }
}

fn parse_date(text: &str) -> Option<NaiveDate> {
    const FORMATS: [&str; 5] = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%B %d %Y"];
    let words: Vec<_> = split_words(text).map(strip_ordinal_suffix).collect();
    let text = words.join(" ");
    // The range also rules out a year of two digits, which chrono takes literally.
    FORMATS
        .iter()
        .find_map(|format| NaiveDate::parse_from_str(&text, format).ok().filter(is_supported_date))
}

fn parse_time(text: &str) -> Option<NaiveTime> {
    let text = match text {
        "noon" => "12:00",
        "midnight" => "0:00",
        _ => text,
    };
    let (clock, meridiem) = text.split_at(text.find(['a', 'p']).unwrap_or(text.len()));
    let mut parts = clock.trim_end().split([':', '.']);
    let hour = parse_digits(parts.next()?, 1)?;
    let minute = parts.next().map_or(Some(0), |minute| parse_digits(minute, 2))?;
    if !parts.all(|seconds| matches!(seconds, "00" | "000")) {
        return None;
    }
    let hour = match (meridiem.replace('.', "").as_str(), hour) {
        ("", _) => hour,
        ("am", 1..=12) => hour % 12,
        ("pm", 1..=12) => hour % 12 + 12,
        _ => return None,
    };
    NaiveTime::from_hms_opt(hour, minute, 0)
}

/// Parses a number of `min_length` to 2 digits. Minutes need 2, since `8.5` could mean 8:05, 8:30
/// or 8:50.
fn parse_digits(text: &str, min_length: usize) -> Option<u32> {
    let is_valid =
        (min_length..=2).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit());
    text.parse().ok().filter(|_| is_valid)
}

/// Parses `mon, wed and fri`, with ranges such as `mon-thu`.
fn parse_weekdays(text: &str) -> Option<WeekdaySet> {
    let mut days = WeekdaySet::EMPTY;
    for word in split_words(text).filter(|word| !matches!(*word, "and" | "&")) {
        let (first, last) = word.split_once(['-', '–']).unwrap_or((word, word));
        let first = parse_weekday(first)?;
        let last = parse_weekday(last)?;
        let range = WeekdaySet::ALL.iter(first).take(last.days_since(first) as usize + 1);
        days = days.union(range.collect());
    }
    Some(days)
}

/// 0 is rejected as ambiguous: it is Sunday in cron and JavaScript, and Monday in Python.
fn parse_weekday(text: &str) -> Option<Weekday> {
    if let Ok(number) = text.parse::<u8>() {
        return Weekday::try_from(number.checked_sub(1)?).ok();
    }
    let text = text.trim_end_matches('.');
    let singular = text.trim_suffix('s');
    WeekdaySet::ALL.iter(Weekday::Mon).find(|&day| {
        singular.len() >= 2 && get_weekday_name(day).to_ascii_lowercase().starts_with(singular)
    })
}

pub(crate) fn get_weekday_name(day: Weekday) -> &'static str {
    const NAMES: [&str; 7] =
        ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
    NAMES[day.num_days_from_monday() as usize]
}

fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty())
}

/// Converts `14th` to `14`, and returns `august` unchanged.
fn strip_ordinal_suffix(word: &str) -> &str {
    let number = ["st", "nd", "rd", "th"].iter().find_map(|suffix| word.strip_suffix(suffix));
    number.filter(|number| parse_digits(number, 1).is_some()).unwrap_or(word)
}
