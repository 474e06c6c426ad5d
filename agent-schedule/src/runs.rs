//! Conversion of scheduled days to instants.

use std::iter::FusedIterator;

use chrono::{DateTime, NaiveDate, Timelike, Utc};

use crate::{Schedule, Zone};

const SECONDS_PER_DAY: i64 = 86_400;
const EPOCH_DAYS_FROM_CE: i32 = 719_163;
/// The end of 9999 in UTC. RFC 3339 and iCalendar have no way to write a later time.
pub(crate) const MAX_TIMESTAMP: i64 = 253_402_300_799;

impl Schedule {
    /// The first run strictly after `after`, or `None` if none is left.
    ///
    /// It doesn't allocate, and its cost doesn't depend on how far away the run is.
    pub fn next_after(&self, after: DateTime<Utc>, zone: &Zone) -> Option<DateTime<Utc>> {
        let (_, timestamp) = self.find_next_slot(after, zone)?;
        DateTime::from_timestamp(timestamp, 0)
    }

    /// The runs strictly after `after`, in order. Without an end date they go on to the year 9999.
    pub fn runs_after(&self, after: DateTime<Utc>, zone: &Zone) -> Runs {
        Runs { schedule: self.clone(), zone: zone.clone(), after }
    }

    /// The next run's scheduled day and its Unix time.
    #[inline]
    pub(crate) fn find_next_slot(
        &self,
        after: DateTime<Utc>,
        zone: &Zone,
    ) -> Option<(NaiveDate, i64)> {
        let after = after.timestamp();
        // Runs before `earliest_day` are in the past at any offset. Starting from the local date of
        // `after` would cost another lookup, and miss a run that a gap moved past midnight.
        let time = i64::from(self.time().num_seconds_from_midnight());
        let earliest_day =
            (after + zone.min_offset() - time + SECONDS_PER_DAY).max(0) / SECONDS_PER_DAY;
        let mut from =
            NaiveDate::from_num_days_from_ce_opt(earliest_day as i32 + EPOCH_DAYS_FROM_CE)?;
        loop {
            let day = self.find_first_day(from)?;
            let timestamp = zone.resolve_local_time(day.and_time(self.time()));
            if timestamp > after {
                return (timestamp <= MAX_TIMESTAMP).then_some((day, timestamp));
            }
            from = day.succ_opt()?;
        }
    }
}

/// The iterator of [`Schedule::runs_after`].
#[derive(Clone, Debug)]
#[must_use = "iterators are lazy"]
pub struct Runs {
    schedule: Schedule,
    zone: Zone,
    after: DateTime<Utc>,
}

impl Iterator for Runs {
    type Item = DateTime<Utc>;

    fn next(&mut self) -> Option<DateTime<Utc>> {
        self.after = self.schedule.next_after(self.after, &self.zone)?;
        Some(self.after)
    }
}

impl FusedIterator for Runs {}
