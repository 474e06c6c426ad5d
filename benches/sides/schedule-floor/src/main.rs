//! The floor: date arithmetic written for each rule, between two look-ups in chrono-tz.

use calendar::{Rule, Time, Weekday, ZONE, get_run_time};
use chrono::{Datelike, Days, Months, NaiveDate, Timelike};

fn find_monday_on_or_after(date: NaiveDate) -> NaiveDate {
    date + Days::new(Weekday::Mon.days_since(date.weekday()).into())
}

fn find_next_run(rule: Rule, after: Time) -> Option<Time> {
    let local = after.with_timezone(&ZONE).naive_local();
    let from = if local.hour() < 8 { local.date() } else { local.date().succ_opt()? };
    let next_month = || from.with_day(1)?.checked_add_months(Months::new(1));
    get_run_time(match rule {
        Rule::Daily => from,
        Rule::Weekly => find_monday_on_or_after(from),
        Rule::Day31 => from.with_day(31).or_else(|| next_month()?.with_day(31))?,
        Rule::FirstMonday => match find_monday_on_or_after(from) {
            monday if monday.day() <= 7 => monday,
            _ => find_monday_on_or_after(next_month()?),
        },
    })
}

fn main() -> workload::Result<()> {
    calendar::measure_schedule(|rule| Ok(move |after| find_next_run(rule, after)))
}
