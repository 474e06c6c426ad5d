//! The croner crate, with chrono-tz.

use calendar::{Rule, Time, ZONE};

fn main() -> workload::Result<()> {
    calendar::measure_schedule(|rule| {
        let pattern = match rule {
            Rule::Daily => "0 8 * * *",
            Rule::Weekly => "0 8 * * MON",
            Rule::Day31 => "0 8 31 * *",
            Rule::FirstMonday => "0 8 * * MON#1",
        };
        let cron: croner::Cron = pattern.parse()?;
        Ok(move |after: Time| {
            Some(cron.find_next_occurrence(&after.with_timezone(&ZONE), false).ok()?.to_utc())
        })
    })
}
