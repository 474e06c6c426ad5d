//! The record of an hourly limit: a sliding window of counts by minute.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::repository::stored_record::StoredRecord;
use crate::util::serialization::is_default;

pub(crate) const MINUTE_MS: i64 = 60_000;
/// The window length. Runs are counted in one-minute buckets, so covering any hour takes 61.
pub(crate) const WINDOW_MINUTES: i64 = 61;

/// The number of runs started or scheduled in each minute of the window.
#[derive(Serialize, Deserialize)]
pub(crate) struct RateLimitRecord {
    pub(crate) id: Arc<str>,
    /// Pairs of a Unix minute and its run count, in ascending order of minute.
    pub(crate) minutes: VecDeque<(i64, u32)>,
    /// Whether a rejection has been reported since a run last started without being deferred.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_overflow_reported: bool,
}

impl StoredRecord for RateLimitRecord {
    const KIND: &'static str = "rate";

    fn id(&self) -> Arc<str> {
        self.id.clone()
    }

    fn get_index_time(&self) -> Option<i64> {
        self.minutes.back().map(|(minute, _)| (minute + WINDOW_MINUTES) * MINUTE_MS)
    }
}

impl RateLimitRecord {
    /// Returns the number of runs in the minutes strictly after `minute`.
    pub(crate) fn count_runs_after(&self, minute: i64) -> u64 {
        let buckets = self.minutes.iter().filter(|(bucket_minute, _)| *bucket_minute > minute);
        buckets.map(|(_, run_count)| u64::from(*run_count)).sum()
    }

    /// Counts a run in the earliest minute whose window holds fewer than `limit` runs, and returns
    /// that minute. It is never before `current_minute` or an earlier reservation.
    pub(crate) fn reserve_minute(&mut self, current_minute: i64, limit: u32) -> i64 {
        self.minutes.retain(|(minute, _)| *minute > current_minute - WINDOW_MINUTES);
        let earliest_minute = self
            .minutes
            .back()
            .map_or(current_minute, |(last_minute, _)| current_minute.max(*last_minute));
        let expiry_minutes = self
            .minutes
            .iter()
            .map(|(minute, _)| minute + WINDOW_MINUTES)
            .filter(|minute| *minute > earliest_minute);
        let has_capacity =
            |minute: &i64| self.count_runs_after(minute - WINDOW_MINUTES) < u64::from(limit);
        let minute = [earliest_minute]
            .into_iter()
            .chain(expiry_minutes)
            .find(has_capacity)
            .unwrap_or(earliest_minute);
        match self.minutes.back_mut() {
            Some((last_minute, run_count)) if *last_minute == minute => {
                *run_count = run_count.saturating_add(1)
            }
            _ => self.minutes.push_back((minute, 1)),
        }
        minute
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_record(minutes: &[(i64, u32)]) -> RateLimitRecord {
        let minutes = minutes.iter().copied().collect();
        RateLimitRecord { id: "test".into(), minutes, is_overflow_reported: false }
    }

    #[test]
    fn count_after_sums_only_later_minutes() {
        let record = create_record(&[(10, 1), (11, 2), (20, 4)]);
        assert_eq!(
            [9, 10, 11, 19, 20].map(|minute| record.count_runs_after(minute)),
            [7, 6, 4, 4, 0]
        );
    }

    #[test]
    fn count_after_does_not_overflow_u32() {
        let record = create_record(&[(10, u32::MAX), (11, u32::MAX)]);
        assert_eq!(record.count_runs_after(9), 2 * u64::from(u32::MAX));
    }

    #[test]
    fn index_time_is_the_expiry_of_the_last_minute() {
        assert_eq!(create_record(&[]).get_index_time(), None);
        assert_eq!(create_record(&[(10, 1), (20, 1)]).get_index_time(), Some(81 * 60_000));
    }

    #[test]
    fn reserve_minute_returns_the_current_minute_below_the_limit() {
        let mut record = create_record(&[]);
        let reserved_minutes = [100, 100, 105].map(|minute| record.reserve_minute(minute, 3));
        assert_eq!(reserved_minutes, [100, 100, 105]);
        assert_eq!(record.minutes, [(100, 2), (105, 1)]);
    }

    #[test]
    fn reserve_minute_at_the_limit_defers_each_run_until_a_bucket_expires() {
        let mut record = create_record(&[(100, 2), (110, 1)]);
        let reserved_minutes = [120; 4].map(|minute| record.reserve_minute(minute, 3));
        assert_eq!(reserved_minutes, [161, 161, 171, 222]);
    }

    #[test]
    fn reserve_minute_counts_a_run_that_is_60_minutes_old() {
        let mut record = create_record(&[(100, 1)]);
        assert_eq!(record.reserve_minute(160, 1), 161);
        assert_eq!(record.minutes, [(100, 1), (161, 1)]);
    }

    #[test]
    fn reserve_minute_removes_a_bucket_that_is_61_minutes_old() {
        let mut record = create_record(&[(100, 1)]);
        assert_eq!(record.reserve_minute(161, 1), 161);
        assert_eq!(record.minutes, [(161, 1)]);
    }

    #[test]
    fn reserve_minute_never_precedes_an_earlier_reservation() {
        let mut record = create_record(&[(100, 1), (161, 1)]);
        assert_eq!(record.reserve_minute(120, 10), 161);
        assert_eq!(record.minutes, [(100, 1), (161, 2)]);
    }

    #[test]
    fn reserve_minute_skips_expiries_until_a_lowered_limit_is_met() {
        let mut record = create_record(&[(100, 1), (110, 1), (120, 1)]);
        assert_eq!(record.reserve_minute(130, 2), 171);
    }

    #[test]
    fn reserve_minute_assigns_minutes_in_order_and_no_window_exceeds_the_limit() {
        for seed in 0..100 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let limit = rng.u32(1..=8);
            // Small steps build a backlog of deferred runs, and large steps let buckets expire.
            let max_step_minutes = [1, 10, 40, 150][rng.usize(..4)];
            let mut record = create_record(&[]);
            let mut current_minute = rng.i64(0..30_000_000);
            let mut reserved_minutes = Vec::new();
            for _ in 0..60 {
                current_minute += rng.i64(0..=max_step_minutes);
                let minute = record.reserve_minute(current_minute, limit);
                assert!(
                    minute >= current_minute,
                    "seed {seed}: reserved minute {minute} precedes current minute {current_minute}"
                );
                reserved_minutes.push(minute);
            }
            assert!(
                reserved_minutes.is_sorted(),
                "seed {seed}: reserved minutes are out of order: {reserved_minutes:?}"
            );
            // Checking the windows that start at a reservation suffices: any other window can be
            // shifted forward to one without losing a run.
            for &start_minute in &reserved_minutes {
                let window = start_minute..start_minute + 61;
                let run_count =
                    reserved_minutes.iter().filter(|&minute| window.contains(minute)).count();
                assert!(
                    run_count <= limit as usize,
                    "seed {seed}: window {window:?} contains {run_count} runs; the limit is {limit}"
                );
            }
        }
    }
}
