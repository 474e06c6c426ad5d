//! The cron crate, with chrono-tz.

use calendar::{Rule, Time, ZONE};

fn main() -> workload::Result<()> {
    calendar::measure_schedule(|rule| {
        let expression = match rule {
            Rule::Daily => "0 0 8 * * *",
            Rule::Weekly => "0 0 8 * * Mon",
            Rule::Day31 => "0 0 8 31 * *",
            Rule::FirstMonday => "0 0 8 1-7 * Mon",
        };
        let schedule: cron::Schedule = expression.parse()?;
        Ok(move |after: Time| Some(schedule.after(&after.with_timezone(&ZONE)).next()?.to_utc()))
    })
}
