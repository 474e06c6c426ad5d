//! The injectable `Clock` trait, and time arithmetic.

use std::time::UNIX_EPOCH;

use chrono::{DateTime, TimeDelta, Utc};

/// The source of the current time for "today", schedules, budgets and retention. Leases use the
/// store's clock instead, and timeouts and delays use Tokio's.
pub trait Clock: Send + Sync + 'static {
    /// The current time.
    fn now(&self) -> DateTime<Utc>;

    /// The current time in milliseconds since the Unix epoch. Called at every step of a run.
    fn millis(&self) -> i64 {
        self.now().timestamp_millis()
    }

    /// Whether the clock tracks real time, as the system clock does. After such a clock jumps,
    /// retention deletes nothing until the jump has persisted for an hour. The default, `false`,
    /// suits a test clock.
    fn is_wall_clock(&self) -> bool {
        false
    }
}

pub(crate) struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> DateTime<Utc> {
        Utc::now()
    }

    fn millis(&self) -> i64 {
        UNIX_EPOCH.elapsed().map_or(0, to_millis)
    }

    fn is_wall_clock(&self) -> bool {
        true
    }
}

/// Converts `duration` to milliseconds, the unit of stored timestamps. Saturates at `i64::MAX`.
pub(crate) fn to_millis(duration: std::time::Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
}

/// Adds `duration`, capped at 100 years, to `time`. Returns `time` on overflow.
pub(crate) fn add_duration(time: DateTime<Utc>, duration: std::time::Duration) -> DateTime<Utc> {
    let delta = TimeDelta::milliseconds(to_millis(duration)).min(TimeDelta::days(36_500));
    time.checked_add_signed(delta).unwrap_or(time)
}
