//! The calendar days that a schedule selects, independent of times and zones.

use chrono::{Datelike, Days, NaiveDate, Weekday, WeekdaySet};

/// The days on which a [`Schedule`](crate::Schedule) runs.
///
/// The enum is exhaustive on purpose: a host that matches on it to describe schedules in its own
/// language gets a compile error when there is a new sentence to translate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pattern {
    /// One date.
    Once(NaiveDate),
    /// Every day.
    Daily,
    /// Monday to Friday.
    Weekdays,
    /// These days of the week, at least one.
    Weekly(WeekdaySet),
    /// This day of the month, 1 to 31, or the last day of a shorter month. So 31 is the last day.
    MonthlyOnDay(u8),
    /// A weekday of the month, such as the first Monday.
    MonthlyOnWeekday(Week, Weekday),
    /// The month's last day from Monday to Friday. Public holidays count as working days.
    LastWorkingDay,
}

/// Which occurrence of a weekday within a month is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Week {
    /// The one on days 1 to 7.
    First = 1,
    /// The one on days 8 to 14.
    Second = 2,
    /// The one on days 15 to 21.
    Third = 3,
    /// The one on days 22 to 28.
    Fourth = 4,
    /// The last one, be it the fourth or the fifth.
    Last = -1,
}

impl Week {
    pub(crate) const ALL: [Week; 5] =
        [Week::First, Week::Second, Week::Third, Week::Fourth, Week::Last];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Week::First => "first",
            Week::Second => "second",
            Week::Third => "third",
            Week::Fourth => "fourth",
            Week::Last => "last",
        }
    }
}

pub(crate) const WORKING_DAYS: WeekdaySet =
    WeekdaySet::from_array([Weekday::Mon, Weekday::Tue, Weekday::Wed, Weekday::Thu, Weekday::Fri]);

impl Pattern {
    /// The first matching day on or after `from`, in every `interval`th week or month counted
    /// from that of `anchor`. `anchor` is no later than `from`, and both are after the year 0.
    #[inline]
    pub(crate) fn find_first_day(
        self,
        from: NaiveDate,
        interval: u32,
        anchor: NaiveDate,
    ) -> Option<NaiveDate> {
        let cycle = Cycle { interval, anchor };
        match self {
            Pattern::Once(date) => (date >= from).then_some(date),
            Pattern::Daily => Some(from),
            Pattern::Weekdays => cycle.find_weekly_day(from, WORKING_DAYS),
            Pattern::Weekly(days) => cycle.find_weekly_day(from, days),
            Pattern::MonthlyOnDay(day) => cycle.find_monthly_day(from, |month_start| match day {
                ..=28 => day.into(),
                _ => day.min(month_start.num_days_in_month()).into(),
            }),
            Pattern::MonthlyOnWeekday(week, weekday) => {
                cycle.find_monthly_day(from, |month_start| {
                    let earliest = 1 + weekday.days_since(month_start.weekday());
                    let weeks_later = match week {
                        Week::Last => (u32::from(month_start.num_days_in_month()) - earliest) / 7,
                        nth => nth as u32 - 1,
                    };
                    earliest + 7 * weeks_later
                })
            }
            Pattern::LastWorkingDay => cycle.find_monthly_day(from, |month_start| {
                let last = u32::from(month_start.num_days_in_month());
                let weekday = (month_start.weekday().num_days_from_monday() + last - 1) % 7;
                last - weekday.saturating_sub(Weekday::Fri.num_days_from_monday())
            }),
        }
    }
}

/// Every `interval`th week or month, counted from the one that contains `anchor`.
#[derive(Clone, Copy)]
struct Cycle {
    interval: u32,
    anchor: NaiveDate,
}

impl Cycle {
    fn find_weekly_day(self, from: NaiveDate, days: WeekdaySet) -> Option<NaiveDate> {
        let today = from.weekday();
        let next = days.iter(today).next()?;
        let (weeks, day) = match self.count_periods_until_next(from, get_week_index) {
            0 if next.num_days_from_monday() >= today.num_days_from_monday() => (0, next),
            0 => (self.interval, next),
            weeks => (weeks, days.first()?),
        };
        let days_ahead = 7 * weeks + day.num_days_from_monday() - today.num_days_from_monday();
        from.checked_add_days(Days::new(days_ahead.into()))
    }

    /// `select_day` returns the day of the month, given the month's first date.
    fn find_monthly_day(
        self,
        from: NaiveDate,
        select_day: impl Fn(NaiveDate) -> u32,
    ) -> Option<NaiveDate> {
        let get_date_in_month = |month: u32| {
            let year = (month / 12) as i32;
            let month = month % 12 + 1;
            NaiveDate::from_ymd_opt(
                year,
                month,
                select_day(NaiveDate::from_ymd_opt(year, month, 1)?),
            )
        };
        let month = get_month_index(from) + self.count_periods_until_next(from, get_month_index);
        get_date_in_month(month)
            .filter(|day| *day >= from)
            .or_else(|| get_date_in_month(month + self.interval))
    }

    /// Returns the number of weeks or months from `from` to the next period of the cycle, which is
    /// 0 if `from` is in one.
    fn count_periods_until_next(
        self,
        from: NaiveDate,
        get_period_index: impl Fn(NaiveDate) -> u32,
    ) -> u32 {
        if self.interval == 1 {
            return 0;
        }
        let elapsed = get_period_index(from) - get_period_index(self.anchor);
        elapsed.next_multiple_of(self.interval) - elapsed
    }
}

/// Weeks start on Monday, as day 1 of the common era did.
fn get_week_index(date: NaiveDate) -> u32 {
    (date.num_days_from_ce() as u32 - 1) / 7
}

fn get_month_index(date: NaiveDate) -> u32 {
    date.year() as u32 * 12 + date.month0()
}
