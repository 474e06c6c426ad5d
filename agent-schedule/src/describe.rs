//! The English description of a schedule.

use std::fmt::{self, Display, Formatter};

use chrono::{NaiveDate, Weekday, WeekdaySet};

use crate::field::get_weekday_name;
use crate::{Pattern, Schedule};

/// One sentence, such as "Every Monday at 8:00".
impl Display for Schedule {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let days = describe_days(self.pattern(), self.interval());
        let time = self.time().format("%-H:%M");
        let dates = match (self.start().map(format_date), self.end().map(format_date)) {
            (Some(start), Some(end)) => format!(", from {start} until {end}"),
            (Some(start), None) => format!(", from {start}"),
            (None, Some(end)) => format!(", until {end}"),
            (None, None) => String::new(),
        };
        f.pad(&format!("{days} at {time}{dates}"))
    }
}

fn describe_days(pattern: Pattern, interval: u32) -> String {
    let describe_monthly = |day: &str| match interval {
        1 => format!("Every month on the {day}"),
        _ => format!("Every {interval} months on the {day}"),
    };
    match pattern {
        Pattern::Once(day) => format!("Once on {}", format_date(day)),
        Pattern::Daily => "Every day".into(),
        Pattern::Weekdays => "Every weekday".into(),
        Pattern::Weekly(days) if interval == 1 => format!("Every {}", format_weekday_list(days)),
        Pattern::Weekly(days) => format!("Every {interval} weeks on {}", format_weekday_list(days)),
        Pattern::MonthlyOnDay(31) => describe_monthly("last day"),
        Pattern::MonthlyOnDay(day @ 29..) => {
            describe_monthly(&format!("{day}th (or February's last day)"))
        }
        Pattern::MonthlyOnDay(day) => describe_monthly(&format_ordinal(day)),
        Pattern::MonthlyOnWeekday(week, day) => {
            describe_monthly(&format!("{} {}", week.name(), get_weekday_name(day)))
        }
        Pattern::LastWorkingDay => describe_monthly("last working day"),
    }
}

fn format_weekday_list(days: WeekdaySet) -> String {
    let names: Vec<_> = days.iter(Weekday::Mon).map(get_weekday_name).collect();
    match names.as_slice() {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        single => single.concat(),
    }
}

fn format_ordinal(day: u8) -> String {
    let suffix = match day {
        1 | 21 => "st",
        2 | 22 => "nd",
        3 | 23 => "rd",
        _ => "th",
    };
    format!("{day}{suffix}")
}

fn format_date(date: NaiveDate) -> impl Display {
    date.format("%-d %B %Y")
}
