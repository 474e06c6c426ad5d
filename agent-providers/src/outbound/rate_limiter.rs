//! Enforces a minimum interval between requests to each host.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

/// The time of the last request to a host. Waiters queue on the lock, so a cancelled one delays no
/// other.
type LastRequestTime = Arc<tokio::sync::Mutex<Option<Instant>>>;

#[derive(Default)]
pub(super) struct HostRateLimiter(parking_lot::Mutex<HashMap<String, LastRequestTime>>);

impl HostRateLimiter {
    pub(super) async fn wait_for_host(&self, host: &str, interval: Duration) {
        let last_request = self.get_host_entry(host, interval);
        let mut last_request = last_request.lock().await;
        let remaining =
            last_request.map(|last_request| interval.saturating_sub(last_request.elapsed()));
        if let Some(remaining) = remaining.filter(|remaining| !remaining.is_zero()) {
            sleep(remaining).await;
        }
        *last_request = Some(Instant::now());
    }

    fn get_host_entry(&self, host: &str, interval: Duration) -> LastRequestTime {
        let mut hosts = self.0.lock();
        // Evicting idle hosts only when the map is full keeps the amortized cost constant.
        if hosts.len() == hosts.capacity() {
            let is_recent = |last_request: &Option<Instant>| {
                last_request.is_some_and(|time| time.elapsed() < interval)
            };
            hosts.retain(|_, last_request| {
                Arc::strong_count(last_request) > 1
                    || last_request.try_lock().is_ok_and(|last_request| is_recent(&last_request))
            });
            let retained_count = hosts.len();
            hosts.reserve(retained_count);
        }
        hosts.entry(host.to_owned()).or_default().clone()
    }
}
