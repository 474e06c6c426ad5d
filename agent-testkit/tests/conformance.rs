//! The `Store` conformance suite passes the reference store, and names the rules that a faulty
//! store violates.

#![allow(clippy::unwrap_used)]

use std::time::Duration;

use async_trait::async_trait;
use site_agent_core::store::{
    Batch, Claim, Entry, Key, Lease, Query, Record, Store, StoreError, Totals, Version,
};
use site_agent_core::{MemoryStore, RunId, SiteId};
use site_agent_testkit::conformance;

#[tokio::test]
async fn memory_store_passes_the_conformance_suite() {
    conformance::store(|| async { MemoryStore::new() }).await;
}

#[tokio::test]
async fn conformance_suite_names_the_violated_rules() {
    let suite = tokio::spawn(conformance::store(|| async { FaultyStore(MemoryStore::new()) }));
    let message = *suite.await.unwrap_err().into_panic().downcast::<String>().unwrap();
    for rule in [
        "ids_accept_any_text_and_sort_in_byte_order",
        "rejected_commit_changes_nothing_and_errors_have_precedence",
        "expired_lease_is_fenced_by_the_next_claim",
        "random_calls_match_memory_store",
    ] {
        assert!(message.contains(rule), "{rule} is not in: {message}");
    }
    assert!(!message.contains("claims_rotate_among_sites"), "{message}");
}

/// Sorts case-insensitively, commits charges in a separate transaction, and renews any lease.
struct FaultyStore(MemoryStore);

type Result<T> = std::result::Result<T, StoreError>;

#[async_trait]
impl Store for FaultyStore {
    async fn list(&self, query: &Query) -> Result<Vec<Record>> {
        let mut records = self.0.list(query).await?;
        records.sort_by_key(|record| std::cmp::Reverse(record.key.id.to_lowercase()));
        Ok(records)
    }

    async fn commit(&self, batch: Batch<'_>) -> Result<Vec<Totals>> {
        self.0.commit(Batch { charges: &[], ..batch }).await?;
        self.0.commit(Batch { charges: batch.charges, ..Batch::default() }).await
    }

    async fn renew(&self, lease: &Lease, duration: Duration) -> Result<bool> {
        self.0.renew(lease, duration).await.map(|_| true)
    }

    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        self.0.get(key).await
    }

    async fn revisions(&self, keys: &[Key]) -> Result<Vec<u64>> {
        self.0.revisions(keys).await
    }

    async fn due(&self, kind: &'static str, until: i64, limit: usize) -> Result<Vec<Record>> {
        self.0.due(kind, until, limit).await
    }

    async fn journal(&self, site: &SiteId, run: &RunId, after: u64) -> Result<Vec<Entry>> {
        self.0.journal(site, run, after).await
    }

    async fn counters(&self, site: &SiteId, month: u32) -> Result<Vec<(String, Totals)>> {
        self.0.counters(site, month).await
    }

    async fn claim(&self, claim: &Claim) -> Result<Option<Lease>> {
        self.0.claim(claim).await
    }

    async fn queued(&self, version: Version) -> Result<u64> {
        self.0.queued(version).await
    }
}
