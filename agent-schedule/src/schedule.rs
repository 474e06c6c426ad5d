//! The schedule value, and the checks that keep it valid.

use chrono::{DateTime, NaiveDate, NaiveTime, Timelike, Utc, Weekday};

use crate::field::{self, Field};
use crate::{Pattern, ScheduleError, Week, Zone};

const MIN_DATE: NaiveDate = NaiveDate::from_ymd_opt(1970, 1, 1).expect("the date is valid");
const MAX_DATE: NaiveDate = NaiveDate::from_ymd_opt(9999, 12, 31).expect("the date is valid");
pub(crate) const MAX_INTERVAL: u32 = 52;

/// When something runs: a [`Pattern`] of days and a time on the clock, at most once a day.
///
/// A schedule is valid once it exists. It holds no zone, so it follows a site whose zone changes.
/// It is stored as flat JSON and read leniently (`8am`, `Mon`); `Display` describes it in English.
///
/// ```
/// use chrono::Weekday;
/// use site_agent_schedule::Schedule;
///
/// let schedule = Schedule::weekly([Weekday::Mon, Weekday::Thu], "5:30 pm")?;
/// assert_eq!(schedule.to_string(), "Every Monday and Thursday at 17:30");
/// assert_eq!(serde_json::to_string(&schedule)?, r#"{"kind":"weekly","days":[1,4],"time":"17:30"}"#);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// To describe it in another language, match on [`pattern`](Self::pattern) and add
/// [`time`](Self::time), [`interval`](Self::interval), [`start`](Self::start) and
/// [`end`](Self::end). The English text uses nothing else.
///
/// # Errors
///
/// Every constructor and setter rejects a value that is malformed or out of range, and dates that
/// leave no run. See [`ScheduleError`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Schedule {
    pattern: Pattern,
    time: NaiveTime,
    interval: u32,
    start: Option<NaiveDate>,
    end: Option<NaiveDate>,
    /// The day of the first run, derived from the rest. Intervals count from it.
    first_day: NaiveDate,
}

impl Schedule {
    /// Runs on the days of `pattern` at `time`, which must be a whole minute.
    pub fn new(pattern: Pattern, time: NaiveTime) -> Result<Self, ScheduleError> {
        Schedule { pattern, time, interval: 1, start: None, end: None, first_day: MIN_DATE }
            .validate()
    }

    /// Runs once. Here and in the other constructors, `time` is user input: `08:00`, `8am`.
    pub fn once(date: NaiveDate, time: &str) -> Result<Self, ScheduleError> {
        Self::from_time_text(Pattern::Once(date), time)
    }

    /// Runs every day.
    pub fn daily(time: &str) -> Result<Self, ScheduleError> {
        Self::from_time_text(Pattern::Daily, time)
    }

    /// Runs from Monday to Friday.
    pub fn weekdays(time: &str) -> Result<Self, ScheduleError> {
        Self::from_time_text(Pattern::Weekdays, time)
    }

    /// Runs on these days of the week.
    pub fn weekly(
        days: impl IntoIterator<Item = Weekday>,
        time: &str,
    ) -> Result<Self, ScheduleError> {
        Self::from_time_text(Pattern::Weekly(days.into_iter().collect()), time)
    }

    /// Runs on this day of the month, 1 to 31, or on the last day of a shorter month.
    pub fn monthly(day: u8, time: &str) -> Result<Self, ScheduleError> {
        Self::from_time_text(Pattern::MonthlyOnDay(day), time)
    }

    /// Runs on a weekday of the month, such as the first Monday.
    pub fn monthly_on(week: Week, weekday: Weekday, time: &str) -> Result<Self, ScheduleError> {
        Self::from_time_text(Pattern::MonthlyOnWeekday(week, weekday), time)
    }

    /// Runs on the month's last day from Monday to Friday.
    pub fn last_working_day(time: &str) -> Result<Self, ScheduleError> {
        Self::from_time_text(Pattern::LastWorkingDay, time)
    }

    /// Runs only every `interval` weeks or months, 1 to 52, counted from the first run.
    ///
    /// Fix the first run with [`starting_on`](Self::starting_on) or
    /// [`starting_after`](Self::starting_after). Until then the count is from January 1970, which
    /// is stable but arbitrary. A once, daily or weekdays schedule takes only 1.
    pub fn every(self, interval: u32) -> Result<Self, ScheduleError> {
        Schedule { interval, ..self }.validate()
    }

    /// Runs first on the first matching day on or after `date`.
    pub fn starting_on(self, date: NaiveDate) -> Result<Self, ScheduleError> {
        Schedule { start: Some(date), ..self }.validate()
    }

    /// Runs on no day after `date`. A run on `date` itself still takes place.
    pub fn until(self, date: NaiveDate) -> Result<Self, ScheduleError> {
        Schedule { end: Some(date), ..self }.validate()
    }

    /// Anchors a newly entered schedule. Call it before storing a new or changed one.
    ///
    /// One that skips weeks or months and has no start gets the day of its next match after `now`
    /// as its start. Any other is returned unchanged.
    ///
    /// ```
    /// use chrono::Weekday;
    /// use site_agent_schedule::{Schedule, Zone};
    ///
    /// let wednesday = "2027-03-03T12:00:00Z".parse()?;
    /// let schedule = Schedule::weekly([Weekday::Mon], "8:00")?.every(2)?;
    /// let schedule = schedule.starting_after(wednesday, &Zone::UTC)?;
    /// assert_eq!(schedule.to_string(), "Every 2 weeks on Monday at 8:00, from 8 March 2027");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`ScheduleError::NeverRuns`] if no run is left after `now`.
    pub fn starting_after(self, now: DateTime<Utc>, zone: &Zone) -> Result<Self, ScheduleError> {
        let needs_start = self.interval > 1 && self.start.is_none();
        let interval = if needs_start { 1 } else { self.interval };
        match (Schedule { interval, ..self }).find_next_slot(now, zone) {
            Some((day, _)) if needs_start => self.starting_on(day),
            Some(_) => Ok(self),
            None => {
                let now = now.with_timezone(zone).format("%Y-%m-%d %H:%M");
                let field = if matches!(self.pattern, Pattern::Once(_)) { "date" } else { "until" };
                let reason = format!(
                    "\"{self}\" has no run after {now} in {zone}; choose a later `{field}`"
                );
                Err(ScheduleError::NeverRuns { reason })
            }
        }
    }

    /// The days on which it runs.
    pub fn pattern(&self) -> Pattern {
        self.pattern
    }

    /// The time on the zone's clock, a whole minute.
    pub fn time(&self) -> NaiveTime {
        self.time
    }

    /// 1, or N for every N weeks or months. `every` in JSON.
    pub fn interval(&self) -> u32 {
        self.interval
    }

    /// The first date on which it may run.
    pub fn start(&self) -> Option<NaiveDate> {
        self.start
    }

    /// The last date on which it may run. `until` in JSON.
    pub fn end(&self) -> Option<NaiveDate> {
        self.end
    }

    /// The first day on or after `from` on which it runs.
    #[inline]
    pub(crate) fn find_first_day(&self, from: NaiveDate) -> Option<NaiveDate> {
        self.pattern
            .find_first_day(from.max(self.first_day), self.interval, self.first_day)
            .filter(|day| *day <= self.end.unwrap_or(MAX_DATE))
    }

    fn from_time_text(pattern: Pattern, time: &str) -> Result<Self, ScheduleError> {
        Self::new(pattern, field::TIME.parse(time)?)
    }

    fn validate(self) -> Result<Self, ScheduleError> {
        self.validate_fields()?;
        let from = self.start.unwrap_or(MIN_DATE);
        let end = self.end.unwrap_or(MAX_DATE);
        match self.pattern.find_first_day(from, 1, from) {
            Some(first_day) if first_day <= end => Ok(Schedule { first_day, ..self }),
            _ => Err(ScheduleError::NeverRuns {
                reason: format!(
                    "no day from {from} to {end} matches; choose an earlier `start` or a later \
                     `until`"
                ),
            }),
        }
    }

    fn validate_fields(&self) -> Result<(), ScheduleError> {
        if self.time.second() != 0 || self.time.nanosecond() != 0 {
            return Err(field::TIME.invalid_error(self.time));
        }
        match self.pattern {
            Pattern::Once(date) => {
                validate_date(&field::DATE, Some(date))?;
                if self.start.is_some() || self.end.is_some() {
                    let name = if self.start.is_some() { "start" } else { "until" };
                    return Err(crate::json::unexpected_field_error(name, self.pattern));
                }
            }
            Pattern::Weekly(days) if days.is_empty() => return Err(field::DAYS.missing_error()),
            Pattern::MonthlyOnDay(day @ (0 | 32..)) => return Err(field::DAY.invalid_error(day)),
            _ => {}
        }
        let max_interval = match self.pattern {
            Pattern::Once(_) | Pattern::Daily | Pattern::Weekdays => 1,
            _ => MAX_INTERVAL,
        };
        if !(1..=max_interval).contains(&self.interval) {
            return Err(field::EVERY.invalid_error(self.interval));
        }
        validate_date(&field::START, self.start)?;
        validate_date(&field::UNTIL, self.end)
    }
}

fn validate_date(field: &Field<NaiveDate>, date: Option<NaiveDate>) -> Result<(), ScheduleError> {
    match date {
        Some(date) if !is_supported_date(&date) => Err(field.invalid_error(date)),
        _ => Ok(()),
    }
}

pub(crate) fn is_supported_date(date: &NaiveDate) -> bool {
    (MIN_DATE..=MAX_DATE).contains(date)
}
