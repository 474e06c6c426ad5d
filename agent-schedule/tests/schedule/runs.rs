use chrono::{DateTime, TimeDelta, Utc, Weekday};
use serde_json::json;
use site_agent_schedule::{Schedule, ScheduleError, Week, Zone};

use crate::{parse_schedule, parse_utc, parse_zone};

fn format_next_runs(schedule: &Schedule, zone_name: &str, after: &str) -> Vec<String> {
    let runs = schedule.runs_after(parse_utc(after), &parse_zone(zone_name));
    runs.take(3).map(|run| run.format("%F %R").to_string()).collect()
}

#[test]
fn runs_after_shifts_time_in_gap_forward() {
    let daily = Schedule::daily("02:30").unwrap();
    // The clock already shows 03:10, and today's run is still to come.
    assert_eq!(
        format_next_runs(&daily, "America/New_York", "2027-03-14 07:10"),
        ["2027-03-14 07:30", "2027-03-15 06:30", "2027-03-16 06:30"]
    );
}

#[test]
fn runs_after_includes_run_shifted_past_midnight() {
    let saturdays = Schedule::weekly([Weekday::Sat], "23:30").unwrap();
    assert_eq!(
        format_next_runs(&saturdays, "America/Nuuk", "2027-03-28 01:10")[0],
        "2027-03-28 01:30"
    );
}

#[test]
fn runs_after_uses_first_occurrence_in_fold() {
    assert_eq!(
        format_next_runs(
            &Schedule::daily("01:30").unwrap(),
            "America/New_York",
            "2027-11-07 00:00"
        ),
        ["2027-11-07 05:30", "2027-11-08 06:30", "2027-11-09 06:30"]
    );
}

#[test]
fn runs_after_has_no_duplicate_after_skipped_date() {
    assert_eq!(
        format_next_runs(&Schedule::daily("08:00").unwrap(), "Pacific/Apia", "2011-12-29 00:00"),
        ["2011-12-29 18:00", "2011-12-30 18:00", "2011-12-31 18:00"]
    );
}

#[test]
fn monthly_clamps_day_to_month_length() {
    assert_eq!(
        format_next_runs(&Schedule::monthly(30, "08:00").unwrap(), "UTC", "2028-01-01 00:00"),
        ["2028-01-30 08:00", "2028-02-29 08:00", "2028-03-30 08:00"]
    );
}

#[test]
fn last_working_day_skips_weekends() {
    assert_eq!(
        format_next_runs(&Schedule::last_working_day("17:00").unwrap(), "UTC", "2027-07-01 00:00"),
        ["2027-07-30 17:00", "2027-08-31 17:00", "2027-09-30 17:00"]
    );
}

#[test]
fn until_is_local_and_inclusive() {
    let daily = parse_schedule(json!({"kind": "daily", "time": "22:00", "until": "2027-01-02"}));
    assert_eq!(
        format_next_runs(&daily, "America/Los_Angeles", "2027-01-01 12:00"),
        ["2027-01-02 06:00", "2027-01-03 06:00"]
    );
}

#[test]
fn every_counts_from_first_match_after_start() {
    let mondays = parse_schedule(
        json!({"kind": "weekly", "days": [1], "time": "08:00", "every": 2, "start": "2027-03-03"}),
    );
    assert_eq!(
        format_next_runs(&mondays, "UTC", "2027-01-01 00:00"),
        ["2027-03-08 08:00", "2027-03-22 08:00", "2027-04-05 08:00"]
    );
}

#[test]
fn starting_after_sets_missing_start_once() {
    let quarterly = Schedule::monthly(1, "08:00").unwrap().every(3).unwrap();
    // Today's time has passed, and the first run should not be a whole quarter away.
    let started = quarterly.starting_after(parse_utc("2027-02-01 09:00"), &Zone::UTC).unwrap();
    assert_eq!(
        format_next_runs(&started, "UTC", "2027-02-01 09:00"),
        ["2027-03-01 08:00", "2027-06-01 08:00", "2027-09-01 08:00"]
    );
    for unchanged in [started, Schedule::daily("08:00").unwrap()] {
        let result = unchanged.clone().starting_after(parse_utc("2027-04-15 00:00"), &Zone::UTC);
        assert_eq!(result, Ok(unchanged));
    }
}

#[test]
fn starting_after_rejects_schedule_without_future_runs() {
    let once = Schedule::once("2027-03-14".parse().unwrap(), "08:00").unwrap();
    let error = once
        .starting_after(parse_utc("2027-03-14 07:30"), &parse_zone("Europe/Berlin"))
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "the schedule would never run: \"Once on 14 March 2027 at 8:00\" has no run after \
         2027-03-14 08:30 in Europe/Berlin; choose a later `date`"
    );
    let ended = parse_schedule(
        json!({"kind": "monthly", "day": 1, "time": "08:00", "every": 2, "until": "2027-03-31"}),
    );
    let result = ended.starting_after(parse_utc("2027-03-14 07:30"), &Zone::UTC);
    assert!(matches!(result, Err(ScheduleError::NeverRuns { .. })));
}

#[test]
fn next_after_is_exclusive_to_the_nanosecond() {
    let daily = Schedule::daily("08:00").unwrap();
    let run = parse_utc("2027-01-01 08:00");
    assert_eq!(daily.next_after(run - TimeDelta::nanoseconds(1), &Zone::UTC), Some(run));
    assert_eq!(daily.next_after(run, &Zone::UTC), Some(run + TimeDelta::days(1)));
}

#[test]
fn next_after_stays_between_1970_and_9999() {
    let monthly = Schedule::monthly(31, "23:00").unwrap();
    let first = monthly.next_after(DateTime::<Utc>::MIN_UTC, &Zone::UTC);
    assert_eq!(first, Some(parse_utc("1970-01-31 23:00")));
    assert_eq!(format_next_runs(&monthly, "UTC", "9999-12-01 12:00"), ["9999-12-31 23:00"]);
    for zone_name in ["UTC", "Pacific/Kiritimati", "Pacific/Honolulu"] {
        assert_eq!(monthly.next_after(DateTime::<Utc>::MAX_UTC, &parse_zone(zone_name)), None);
        assert_eq!(monthly.next_after(parse_utc("9999-12-31 23:59"), &parse_zone(zone_name)), None);
    }
}

#[test]
fn runs_after_does_not_allocate() {
    let zone = parse_zone("America/New_York");
    let now = parse_utc("2027-01-01 00:00");
    for schedule in [
        Schedule::daily("02:30"),
        Schedule::weekly([Weekday::Mon], "08:00").unwrap().every(2),
        Schedule::monthly(31, "08:00"),
        Schedule::monthly_on(Week::First, Weekday::Mon, "08:00"),
        Schedule::last_working_day("08:00"),
    ] {
        let schedule = schedule.unwrap();
        let allocations = allocation_counter::measure(|| {
            assert!(schedule.runs_after(now, &zone).nth(500).is_some());
        });
        assert_eq!(allocations.count_total, 0, "{schedule}");
    }
}

#[test]
fn every_accepts_52() {
    let weekly =
        json!({"kind": "weekly", "days": [1], "time": "8", "every": 52, "start": "2027-01-04"});
    let schedule: Schedule = serde_json::from_value(weekly).unwrap();
    let next =
        schedule.next_after("2027-01-05T00:00:00Z".parse().unwrap(), &"UTC".parse().unwrap());
    assert_eq!(next, "2028-01-03T08:00:00Z".parse().ok());
}
