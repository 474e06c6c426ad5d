//! The workload of the `schedule-*` scenarios: the next run at 08:00 in New York, from UTC to UTC.

#![deny(unreachable_pub, missing_debug_implementations)]

use std::hint::black_box;

use anyhow::{Result, bail, ensure};
pub use chrono::Weekday;
use chrono::{DateTime, Datelike, NaiveDate, TimeDelta, Utc};
pub use chrono_tz::America::New_York as ZONE;
use workload::sample::{SampleRequest, report_metric};

/// An instant.
pub type Time = DateTime<Utc>;

/// The days on which a schedule runs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rule {
    /// Every day.
    Daily,
    /// Every Monday.
    Weekly,
    /// The 31st of each month.
    Day31,
    /// The first Monday of each month.
    FirstMonday,
}

impl Rule {
    fn runs_on(self, date: &NaiveDate) -> bool {
        match self {
            Self::Daily => true,
            Self::Weekly => date.weekday() == Weekday::Mon,
            Self::Day31 => date.day() == 31,
            Self::FirstMonday => date.weekday() == Weekday::Mon && date.day() <= 7,
        }
    }

    /// Computes the expected next run by a linear search over days.
    fn find_expected_run(self, after: Time) -> Option<Time> {
        let days = after.with_timezone(&ZONE).date_naive().iter_days();
        days.filter(|date| self.runs_on(date)).filter_map(get_run_time).find(|run| *run > after)
    }

    /// Generates 1,000 instants across 2027 and 2028, excluding those on which sides may differ.
    fn generate_instants(self) -> Result<Vec<Time>> {
        let start: Time = "2027-01-01T00:00:00Z".parse()?;
        let instants = (0..1000).map(|index| start + TimeDelta::seconds(63_113) * index);
        // The peers skip a short month where site-agent takes its last day.
        let in_long_month = |after: &Time| after.num_days_in_month() == 31 && after.day() < 31;
        Ok(instants.filter(|after| self != Self::Day31 || in_long_month(after)).collect())
    }
}

/// Returns 08:00 in New York on `date`.
pub fn get_run_time(date: NaiveDate) -> Option<Time> {
    Some(date.and_hms_opt(8, 0, 0)?.and_local_timezone(ZONE).earliest()?.to_utc())
}

/// A side's entry point. `build` parses the schedule, which is not measured, and returns a function
/// that computes the first run after an instant.
#[tokio::main(flavor = "current_thread")]
pub async fn measure_schedule<F: Fn(Time) -> Option<Time>>(
    build: fn(Rule) -> Result<F>,
) -> Result<()> {
    let request = SampleRequest::from_args()?;
    let rule = match request.scenario.as_str() {
        "schedule-daily" => Rule::Daily,
        "schedule-weekly" => Rule::Weekly,
        "schedule-day-31" => Rule::Day31,
        "schedule-first-monday" => Rule::FirstMonday,
        name => bail!("unknown scenario `{name}`; this side supports only `schedule-*`"),
    };
    let find_next_run = build(rule)?;
    let instants = rule.generate_instants()?;
    for &after in &instants {
        let actual = find_next_run(after);
        let expected = rule.find_expected_run(after);
        ensure!(
            actual == expected,
            "next run after {after}: expected {expected:?}, got {actual:?}"
        );
    }
    let run_iteration = || async {
        for &after in &instants {
            black_box(find_next_run(black_box(after)));
        }
        Ok(())
    };
    report_metric(
        request.measure_cost(run_iteration).await?.elapsed * 1e9 / instants.len() as f64,
        "ns",
    );
    Ok(())
}
