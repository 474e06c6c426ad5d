//! A schedule as an iCalendar (RFC 5545) recurrence rule.

use chrono::{DateTime, Utc, Weekday, WeekdaySet};

use crate::pattern::WORKING_DAYS;
use crate::runs::MAX_TIMESTAMP;
use crate::{Pattern, Schedule, Zone};

const DATE_TIME_FORMAT: &str = "%Y%m%dT%H%M%S";

impl Schedule {
    /// The runs after `after` as two iCalendar lines, `DTSTART` and `RRULE`, joined by `\n`.
    /// `None` if no run is left.
    ///
    /// A rule takes its time, its zone and the week or month it counts from out of `DTSTART`,
    /// so both lines are returned.
    ///
    /// ```
    /// use site_agent_schedule::Schedule;
    ///
    /// let now = "2027-02-01T00:00:00Z".parse()?;
    /// let lines = Schedule::monthly(31, "8:00")?.rrule(now, &"Europe/Berlin".parse()?);
    /// assert_eq!(
    ///     lines.as_deref(),
    ///     Some("DTSTART;TZID=Europe/Berlin:20270228T080000\nRRULE:FREQ=MONTHLY;BYMONTHDAY=-1"),
    /// );
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn rrule(&self, after: DateTime<Utc>, zone: &Zone) -> Option<String> {
        let (day, _) = self.find_next_slot(after, zone)?;
        let start = day.and_time(self.time()).format(DATE_TIME_FORMAT);
        let start =
            if *zone == Zone::UTC { format!(":{start}Z") } else { format!(";TZID={zone}:{start}") };
        let mut rule = format_frequency(self.pattern());
        if self.interval() > 1 {
            rule += &format!(";INTERVAL={}", self.interval());
        }
        if let Some(end) = self.end() {
            // UNTIL must be in UTC when DTSTART has a zone.
            let timestamp = zone.resolve_local_time(end.and_time(self.time())).min(MAX_TIMESTAMP);
            rule += &format!(
                ";UNTIL={}Z",
                DateTime::from_timestamp(timestamp, 0)?.format(DATE_TIME_FORMAT)
            );
        }
        Some(format!("DTSTART{start}\nRRULE:{rule}"))
    }
}

fn format_frequency(pattern: Pattern) -> String {
    match pattern {
        Pattern::Once(_) => "FREQ=DAILY;COUNT=1".into(),
        Pattern::Daily => "FREQ=DAILY".into(),
        Pattern::Weekdays => format_frequency(Pattern::Weekly(WORKING_DAYS)),
        Pattern::Weekly(days) => format!("FREQ=WEEKLY;BYDAY={}", format_weekday_codes(days)),
        // A plain BYMONTHDAY would skip the months that lack the day.
        Pattern::MonthlyOnDay(31) => "FREQ=MONTHLY;BYMONTHDAY=-1".into(),
        Pattern::MonthlyOnDay(day @ 29..) => format!("FREQ=MONTHLY;BYMONTHDAY={day},-1;BYSETPOS=1"),
        Pattern::MonthlyOnDay(day) => format!("FREQ=MONTHLY;BYMONTHDAY={day}"),
        Pattern::MonthlyOnWeekday(week, day) => {
            format!("FREQ=MONTHLY;BYDAY={}{}", week as i8, get_weekday_code(day))
        }
        Pattern::LastWorkingDay => {
            format!("FREQ=MONTHLY;BYDAY={};BYSETPOS=-1", format_weekday_codes(WORKING_DAYS))
        }
    }
}

fn format_weekday_codes(days: WeekdaySet) -> String {
    days.iter(Weekday::Mon).map(get_weekday_code).collect::<Vec<_>>().join(",")
}

fn get_weekday_code(day: Weekday) -> &'static str {
    ["MO", "TU", "WE", "TH", "FR", "SA", "SU"][day.num_days_from_monday() as usize]
}
