//! Limits the connections that each user keeps open to follow runs.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use site_agent_core::{SiteId, UserId};

use super::problem::Problem;

const DEFAULT_LIMIT: usize = 20;
const RETRY_AFTER: Duration = Duration::from_secs(5);

/// Clones share their counters.
#[derive(Debug, Clone)]
pub(super) struct StreamLimiter {
    pub limit: usize,
    counts: Arc<Mutex<HashMap<(SiteId, UserId), usize>>>,
}

/// Counts as one open stream until it is dropped.
pub(super) struct StreamPermit {
    limiter: StreamLimiter,
    key: (SiteId, UserId),
}

impl StreamLimiter {
    pub(super) fn new() -> Self {
        Self { limit: DEFAULT_LIMIT, counts: Arc::default() }
    }

    pub(super) fn acquire_permit(
        &self,
        site: &SiteId,
        user: &UserId,
    ) -> Result<StreamPermit, Problem> {
        let key = (site.clone(), user.clone());
        let limit = self.limit;
        let mut counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        if counts.get(&key).copied().unwrap_or(0) >= limit {
            let detail =
                format!("the limit of {limit} open streams for one person is reached; close one");
            return Err(Problem::too_many(detail, RETRY_AFTER));
        }
        *counts.entry(key.clone()).or_default() += 1;
        Ok(StreamPermit { limiter: self.clone(), key })
    }
}

impl Drop for StreamPermit {
    fn drop(&mut self) {
        let mut counts = self.limiter.counts.lock().unwrap_or_else(PoisonError::into_inner);
        match counts.get_mut(&self.key) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(counts.remove(&self.key)),
        }
    }
}
