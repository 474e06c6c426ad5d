//! A cache of the messages that finished runs add to their threads.
//!
//! It avoids reading every earlier journal again for each new message.

use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use site_agent_tools::{SiteId, ThreadId, Zone};

use crate::model::{Message, ToolOutput};
use crate::store::Record;

const ESTIMATED_THREAD_COUNT: usize = 32;
const MAX_TOTAL_BYTES: u64 = 32 << 20;
/// The minimum weight of a thread, which accounts for the overhead of its entry.
const MIN_THREAD_BYTES: u64 = 32 << 10;

pub(crate) struct CachedRun {
    pub run_id: Arc<str>,
    pub(crate) revision: u64,
    /// The text that the user sent.
    pub user_message: Arc<str>,
    pub is_untrusted: bool,
    pub is_compacted: bool,
    /// The thread's first message, if this run compacted the history.
    pub first_message: Option<String>,
    pub messages: Vec<Message>,
    pub trusted_outputs: Vec<Arc<ToolOutput>>,
    pub(crate) byte_count: u64,
}

impl CachedRun {
    /// A finished run's journal changes only together with its record.
    pub(crate) fn matches_record(&self, record: &Record) -> bool {
        self.run_id == record.key.id && self.revision == record.revision
    }
}

/// A thread, and every other input that affects how its journals are rendered.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct HistoryCacheKey {
    site: SiteId,
    thread: ThreadId,
    zone_name: String,
    secret_count: usize,
}

impl HistoryCacheKey {
    pub(crate) fn new(site: &SiteId, thread: &ThreadId, zone: &Zone, secret_count: usize) -> Self {
        Self {
            site: site.clone(),
            thread: thread.clone(),
            zone_name: zone.name().to_owned(),
            secret_count,
        }
    }
}

/// The runs of recently continued threads, newest first. The store still lists a thread's runs and
/// their revisions for each message, so no entry can be stale.
pub(crate) struct HistoryCache(Cache<HistoryCacheKey, Arc<[Arc<CachedRun>]>, ByteWeighter>);

impl HistoryCache {
    pub(crate) fn new() -> Self {
        Self(Cache::with_weighter(ESTIMATED_THREAD_COUNT, MAX_TOTAL_BYTES, ByteWeighter))
    }

    pub(crate) fn get(&self, key: &HistoryCacheKey) -> Arc<[Arc<CachedRun>]> {
        self.0.get(key).unwrap_or_default()
    }

    pub(crate) fn insert(&self, key: HistoryCacheKey, runs: Vec<Arc<CachedRun>>) {
        if !runs.is_empty() {
            self.0.insert(key, runs.into());
        }
    }

    /// Evicts the threads of `site`, so that deleted text does not stay in memory.
    pub(crate) fn remove_site(&self, site: &SiteId) {
        self.0.retain(|key, _| key.site != *site);
    }
}

#[derive(Clone)]
struct ByteWeighter;

impl Weighter<HistoryCacheKey, Arc<[Arc<CachedRun>]>> for ByteWeighter {
    fn weight(&self, _: &HistoryCacheKey, runs: &Arc<[Arc<CachedRun>]>) -> u64 {
        runs.iter().map(|run| run.byte_count).sum::<u64>().max(MIN_THREAD_BYTES)
    }
}
