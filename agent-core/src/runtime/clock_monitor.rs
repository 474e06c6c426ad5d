//! Detects jumps of the wall clock against the monotonic clock.

use tokio::sync::Mutex;
use tokio::time::Instant;

const MINUTE_MS: i64 = 60 * 1_000;
/// Smaller offset changes are treated as drift, or as skew between servers.
pub(crate) const TOLERANCE_MS: i64 = 10 * MINUTE_MS;
/// How long a jump must last, by the monotonic clock, to be accepted.
pub(crate) const CONFIRMATION_MS: i64 = 60 * MINUTE_MS;

/// This process's observations of the wall clock, or `None` before its first tick.
#[derive(Default)]
pub(crate) struct ClockMonitor(pub(crate) Mutex<Option<Observations>>);

pub(crate) struct Observations {
    pub(crate) started_at: Instant,
    pub(crate) stable_clock: StableClock,
    /// The time at which this process last checked the `LatestTick` record, or `None` if it has
    /// not.
    pub(crate) recorded_tick: Option<i64>,
}

/// Tracks the wall clock by its offset from the monotonic clock. All values are milliseconds.
pub(crate) struct StableClock {
    pub(crate) accepted_offset: i64,
    /// An offset that differs from the accepted one, and the monotonic time since which it holds.
    pub(crate) candidate: Option<(i64, i64)>,
}

impl StableClock {
    /// Takes a reading of both clocks, and returns the wall time without any unconfirmed jump.
    pub(crate) fn observe(&mut self, wall: i64, monotonic: i64) -> i64 {
        let offset = wall - monotonic;
        let is_near = |other_offset: i64| (offset - other_offset).abs() <= TOLERANCE_MS;
        let (candidate_offset, candidate_since) = self
            .candidate
            .filter(|(other_offset, _)| is_near(*other_offset))
            .unwrap_or((offset, monotonic));
        if is_near(self.accepted_offset) || monotonic - candidate_since >= CONFIRMATION_MS {
            self.accepted_offset = offset;
            self.candidate = None;
        } else {
            self.candidate = Some((candidate_offset, candidate_since));
        }
        monotonic + self.accepted_offset
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stable_clock_ignores_any_jump_shorter_than_the_confirmation_time() {
        let mut rng = fastrand::Rng::with_seed(17);
        let mut clock = StableClock { accepted_offset: 0, candidate: None };
        let mut monotonic = 0;
        for _ in 0..500 {
            let jump = rng.i64(TOLERANCE_MS + 1..1 << 36) * [-1, 1][rng.usize(..2)];
            for offset in [jump, jump, jump, 0] {
                monotonic += rng.i64(0..CONFIRMATION_MS / 2);
                assert_eq!(clock.observe(monotonic + offset, monotonic), monotonic);
            }
        }
    }

    #[test]
    fn stable_clock_accepts_a_jump_after_the_confirmation_time() {
        let jump = 1 << 35;
        let mut clock = StableClock { accepted_offset: 0, candidate: None };
        assert_eq!(clock.observe(jump, 0), 0);
        assert_eq!(clock.observe(jump + CONFIRMATION_MS, CONFIRMATION_MS), jump + CONFIRMATION_MS);
    }
}
