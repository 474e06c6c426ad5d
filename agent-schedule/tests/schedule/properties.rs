//! Seeded random schedules, against an oracle that walks the calendar a day at a time.

use chrono::{DateTime, Datelike, NaiveDate, NaiveTime, Offset, TimeDelta, TimeZone, Utc, Weekday};
use fastrand::Rng;
use serde_json::json;
use site_agent_schedule::{Pattern, Schedule, ScheduleError, Week, Zone};

use crate::{parse_schedule, parse_utc, parse_zone};

const ZONES: [&str; 10] = [
    "UTC",
    "America/New_York",
    "America/Nuuk",
    "America/Santiago",
    "Europe/Dublin",
    "Africa/Casablanca",
    "Antarctica/Troll",
    "Australia/Lord_Howe",
    "Pacific/Apia",
    "Pacific/Pago_Pago",
];

#[derive(Debug)]
struct Case {
    pattern: Pattern,
    time: NaiveTime,
    interval: u32,
    start: Option<NaiveDate>,
    end: Option<NaiveDate>,
    zone: Zone,
    after: DateTime<Utc>,
}

impl Case {
    fn from_seed(seed: u64) -> Case {
        let rng = &mut Rng::with_seed(seed);
        let zone = parse_zone(rng.choice(ZONES).unwrap());
        let mut after =
            parse_utc("1972-01-01 00:00") + TimeDelta::seconds(rng.i64(0..4_500_000_000));
        let mut time = NaiveTime::MIN + TimeDelta::minutes(rng.i64(0..24 * 60));
        if let Some(transition) = find_next_transition(&zone, after).filter(|_| rng.bool()) {
            after = transition + TimeDelta::minutes(rng.i64(-90..90));
            let local = transition.with_timezone(&zone).format("%R").to_string();
            time = local.parse::<NaiveTime>().unwrap() + TimeDelta::minutes(rng.i64(-90..90));
        }
        let pick_nearby_date =
            |rng: &mut Rng, days| after.date_naive() + TimeDelta::days(rng.i64(days));
        let pick_weekday = |rng: &mut Rng| Weekday::try_from(rng.u8(0..7)).unwrap();
        let weeks = [Week::First, Week::Second, Week::Third, Week::Fourth, Week::Last];
        let pattern = match rng.u8(0..8) {
            0 => Pattern::Once(pick_nearby_date(rng, -2..3)),
            1 => Pattern::Daily,
            2 => Pattern::Weekdays,
            3 => Pattern::Weekly((0..rng.u8(1..6)).map(|_| pick_weekday(rng)).collect()),
            4 => Pattern::MonthlyOnDay(rng.u8(1..=31)),
            5 => Pattern::MonthlyOnDay(rng.u8(28..=31)),
            6 => Pattern::MonthlyOnWeekday(rng.choice(weeks).unwrap(), pick_weekday(rng)),
            _ => Pattern::LastWorkingDay,
        };
        let interval = match pattern {
            Pattern::Once(_) | Pattern::Daily | Pattern::Weekdays => 1,
            _ => rng.choice([1, 1, 2, 3, 5, 12, 52]).unwrap(),
        };
        let repeats = !matches!(pattern, Pattern::Once(_));
        let start = (repeats && rng.u8(0..4) > 0).then(|| pick_nearby_date(rng, -300..60));
        let end = (repeats && rng.bool()).then(|| pick_nearby_date(rng, -30..200));
        Case { pattern, time, interval, start, end, zone, after }
    }

    fn build(&self) -> Result<Schedule, ScheduleError> {
        let schedule = Schedule::new(self.pattern, self.time)?.every(self.interval)?;
        let schedule = self.start.into_iter().try_fold(schedule, Schedule::starting_on)?;
        self.end.into_iter().try_fold(schedule, Schedule::until)
    }

    fn matches(&self, day: NaiveDate) -> bool {
        let is_working = |day: NaiveDate| day.weekday().number_from_monday() <= 5;
        let mut rest_of_month =
            day.iter_days().skip(1).take_while(|later_day| later_day.month() == day.month());
        match self.pattern {
            Pattern::Once(date) => day == date,
            Pattern::Daily => true,
            Pattern::Weekdays => is_working(day),
            Pattern::Weekly(days) => days.contains(day.weekday()),
            Pattern::MonthlyOnDay(number) => {
                day.day() == u32::from(number.min(day.num_days_in_month()))
            }
            Pattern::MonthlyOnWeekday(Week::Last, weekday) => {
                day.weekday() == weekday
                    && rest_of_month.all(|later_day| later_day.weekday() != weekday)
            }
            Pattern::MonthlyOnWeekday(week, weekday) => {
                day.weekday() == weekday && day.day().div_ceil(7) == week as u32
            }
            Pattern::LastWorkingDay => is_working(day) && !rest_of_month.any(is_working),
        }
    }

    fn iter_scheduled_days(&self) -> impl Iterator<Item = NaiveDate> {
        let end = match self.pattern {
            Pattern::Once(date) => Some(date),
            _ => self.end,
        };
        let is_weekly = matches!(self.pattern, Pattern::Weekly(_));
        let mut period_index = 0;
        let start = self.start.unwrap_or(DateTime::UNIX_EPOCH.date_naive());
        let days = start.iter_days().take_while(move |day| end.is_none_or(|end| *day <= end));
        days.skip_while(|day| !self.matches(*day)).enumerate().filter_map(move |(index, day)| {
            let starts_period =
                if is_weekly { day.weekday() == Weekday::Mon } else { day.day() == 1 };
            period_index += u32::from(index > 0 && starts_period);
            (period_index % self.interval == 0 && self.matches(day)).then_some(day)
        })
    }

    fn iter_expected_runs(&self) -> impl Iterator<Item = DateTime<Utc>> {
        let mut last = self.after;
        let from = self.after.date_naive() - TimeDelta::days(3);
        let instants = self.iter_scheduled_days().filter(move |day| *day >= from).map(|day| {
            let local = day.and_time(self.time);
            let resolved = self.zone.from_local_datetime(&local).earliest();
            let before_gap = self.zone.offset_from_utc_datetime(&(local - TimeDelta::days(2)));
            resolved.map_or((local - before_gap.fix()).and_utc(), |resolved| resolved.to_utc())
        });
        instants.filter(move |run| {
            let is_later = *run > last;
            last = last.max(*run);
            is_later
        })
    }
}

/// Returns the next offset transition within a year of `from`, to a precision of 15 minutes.
fn find_next_transition(zone: &Zone, from: DateTime<Utc>) -> Option<DateTime<Utc>> {
    let get_offset = |at: &DateTime<Utc>| at.with_timezone(zone).offset().fix();
    let has_changed = |at: &DateTime<Utc>| get_offset(at) != get_offset(&from);
    let day = (0..366).map(|index| from + TimeDelta::days(index)).find(has_changed)?;
    (-96..=0).map(|index| day + TimeDelta::minutes(15 * index)).find(has_changed)
}

#[test]
fn runs_after_matches_calendar_oracle() {
    for case in (0..2_000).map(Case::from_seed) {
        match case.build() {
            Ok(schedule) => {
                let runs: Vec<_> = schedule.runs_after(case.after, &case.zone).take(4).collect();
                assert_eq!(runs, case.iter_expected_runs().take(4).collect::<Vec<_>>(), "{case:?}");
            }
            Err(error) => assert_eq!(case.iter_scheduled_days().next(), None, "{case:?}: {error}"),
        }
    }
}

#[test]
fn json_round_trips_and_uses_only_schema_fields() {
    let schema = json!(schemars::schema_for!(Schedule));
    for original in (0..1_000).filter_map(|seed| Case::from_seed(seed).build().ok()) {
        let stored = json!(original);
        for name in stored.as_object().unwrap().keys() {
            assert!(schema["properties"][name].is_object(), "{name}");
        }
        assert!(schema["properties"]["kind"]["enum"].as_array().unwrap().contains(&stored["kind"]));
        assert_eq!(parse_schedule(stored), original);
    }
}

#[test]
fn try_from_rejects_random_text_or_returns_valid_schedule() {
    let fragments: Vec<_> =
        "0|1|12|31|2027|9999|-|:|.|,| |/|am|p|st|mon|s|last|may|é|–|\u{202f}".split('|').collect();
    let rng = &mut Rng::with_seed(1);
    let mut accepted_count = 0;
    for _ in 0..20_000 {
        let mut json = rng
            .choice([
                json!({"kind": "weekly", "days": [1], "time": "8", "every": 2, "start": null}),
                json!({"kind": "monthly", "day": 1, "time": "8", "until": null}),
                json!({"kind": "monthly", "week": 1, "weekday": 1, "time": "8"}),
            ])
            .unwrap();
        let text: String = (0..rng.u8(1..6)).map(|_| *rng.choice(&fragments).unwrap()).collect();
        *rng.choice(json.as_object_mut().unwrap().values_mut()).unwrap() = json!(text);
        if let Ok(parsed) = Schedule::try_from(&json) {
            accepted_count += 1;
            assert!(parsed.next_after(DateTime::<Utc>::MIN_UTC, &Zone::UTC).is_some(), "{json}");
            assert_eq!(parse_schedule(json!(parsed)), parsed);
        }
    }
    assert!(accepted_count > 100, "only {accepted_count} inputs were parsed");
}
