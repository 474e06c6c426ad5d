//! A manually advanced clock.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use site_agent_core::Clock;

/// A clock for [`Builder::clock`](site_agent_core::Builder::clock). Clones share the time.
#[derive(Debug, Clone)]
pub struct FakeClock(Arc<Mutex<DateTime<Utc>>>);

impl FakeClock {
    /// Creates a clock set to `time`, such as `2027-03-14T07:30:00Z`.
    ///
    /// # Panics
    ///
    /// If `time` is not an RFC 3339 timestamp.
    pub fn at(time: &str) -> Self {
        let time = time
            .parse()
            .unwrap_or_else(|error| panic!("`{time}` is not an RFC 3339 timestamp: {error}"));
        Self(Arc::new(Mutex::new(time)))
    }

    /// Advances the clock by `duration`.
    pub fn advance(&self, duration: Duration) {
        *self.0.lock() += duration;
    }

    /// Sets the clock to `time`, which may be in its past.
    pub fn set(&self, time: DateTime<Utc>) {
        *self.0.lock() = time;
    }
}

impl Clock for FakeClock {
    fn now(&self) -> DateTime<Utc> {
        *self.0.lock()
    }
}
