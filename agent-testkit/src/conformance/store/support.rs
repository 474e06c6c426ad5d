//! Builders and helpers shared by the store rules.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use site_agent_core::store::{
    Append, Batch, Change, Charge, Claim, Counter, Enqueue, Entry, Expect, Key, Lane, Lease, Pick,
    Query, Record, Store, StoreError, Tags, Then, Totals, Version,
};
use site_agent_core::{RunId, SiteId};
use tokio::time::{Instant, sleep};

/// Longer than any rule takes.
pub(super) const LONG_DURATION: Duration = Duration::from_secs(3600);
/// Rules wait for this duration to elapse. None assumes that it has not elapsed yet.
pub(super) const SHORT_DURATION: Duration = Duration::from_millis(200);
pub(super) const MONTH: u32 = 202701;
pub(super) const V1: Version = Version { format: 1, worker: 1 };

/// A comparable form of the [`StoreError`] variants that the contract specifies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Rejection {
    Conflict,
    Fenced,
    OverLimit(usize),
}

pub(super) type CommitResult = Result<Vec<Totals>, Rejection>;
pub(super) const COMMITTED: CommitResult = Ok(Vec::new());

pub(super) fn build_key(site: &str, id: &str) -> Key {
    Key { site: site.into(), kind: "run", id: id.into() }
}

pub(super) fn build_record(key: Key, body: &str) -> Record {
    let body = Bytes::copy_from_slice(body.as_bytes());
    Record { key, revision: 0, tags: Tags::default(), at: None, body }
}

pub(super) fn build_put(site: &str, id: &str, expect: Expect) -> Change {
    Change::Put(build_record(build_key(site, id), id), expect)
}

pub(super) fn build_query(site: &str) -> Query {
    Query { site: site.into(), kind: "run", tag: None, before: None, limit: usize::MAX }
}

pub(super) fn build_charge(site: &str, name: &str, tokens: i64, limit: Option<i64>) -> Charge {
    let counter = Counter { site: site.into(), month: MONTH, name: name.into() };
    Charge { counter, add: build_totals(tokens), limit }
}

pub(super) fn build_totals(tokens: i64) -> Totals {
    Totals { tokens, ..Totals::default() }
}

pub(super) fn build_entries(texts: &[&str]) -> Vec<Entry> {
    texts.iter().copied().map(Entry::note).collect()
}

pub(super) fn encode_entries(entries: &[Entry]) -> Vec<Vec<u8>> {
    let encode = |entry: &Entry| {
        let mut bytes = Vec::new();
        entry.encode(&mut bytes);
        bytes
    };
    entries.iter().map(encode).collect()
}

pub(super) fn build_run_ids(site: &str, run: &str) -> (SiteId, RunId) {
    (site.into(), run.into())
}

/// A background run that is due at once, with an empty journal.
pub(super) fn build_enqueue<'a>((site, run): &'a (SiteId, RunId), slot: &str) -> Enqueue<'a> {
    Enqueue {
        site,
        run,
        lane: Lane::Background,
        slot: slot.into(),
        delay: Duration::ZERO,
        version: V1,
        entries: &[],
    }
}

pub(super) fn claim_by_id(site: &str, run: &str) -> Claim {
    Claim { pick: Pick::Run(site.into(), run.into()), duration: LONG_DURATION, version: V1 }
}

pub(super) fn claim_next(after: &str) -> Claim {
    let pick = Pick::Next { lane: Lane::Background, after: after.into() };
    Claim { pick, duration: LONG_DURATION, version: V1 }
}

/// Sleeps long enough for a store clock with millisecond resolution to advance.
pub(super) async fn advance_clock() {
    sleep(Duration::from_millis(3)).await;
}

/// The store under test. Its own methods panic if the database fails.
#[derive(Clone)]
pub(super) struct TestStore(pub Arc<dyn Store>);

impl Deref for TestStore {
    type Target = dyn Store;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl TestStore {
    pub(super) async fn try_commit(&self, batch: Batch<'_>) -> CommitResult {
        self.commit(batch).await.map_err(|error| match error {
            StoreError::Conflict => Rejection::Conflict,
            StoreError::Fenced => Rejection::Fenced,
            StoreError::OverLimit(index) => Rejection::OverLimit(index),
            other => panic!("a commit failed: {other}"),
        })
    }

    pub(super) async fn commit_changes(&self, changes: &[Change]) -> CommitResult {
        self.try_commit(Batch { changes, ..Batch::default() }).await
    }

    pub(super) async fn save_records(&self, records: impl IntoIterator<Item = Record>) {
        let puts: Vec<_> =
            records.into_iter().map(|record| Change::Put(record, Expect::Any)).collect();
        assert_eq!(self.commit_changes(&puts).await, COMMITTED);
    }

    pub(super) async fn commit_charges(&self, charges: &[Charge]) -> CommitResult {
        self.try_commit(Batch { charges, ..Batch::default() }).await
    }

    pub(super) async fn enqueue_run(&self, run: Enqueue<'_>) -> CommitResult {
        self.try_commit(Batch { enqueue: &[run], ..Batch::default() }).await
    }

    /// Enqueues a run that is due later than all previous ones.
    pub(super) async fn add_run(&self, site: &str, run: &str, slot: &str) {
        assert_eq!(
            self.enqueue_run(build_enqueue(&build_run_ids(site, run), slot)).await,
            COMMITTED
        );
        advance_clock().await;
    }

    /// Queues a run in a slot of its own, and leases it.
    pub(super) async fn start_run(&self, site: &str, run: &str, duration: Duration) -> Lease {
        self.add_run(site, run, run).await;
        self.expect_lease(Claim { duration, ..claim_by_id(site, run) }).await
    }

    pub(super) async fn append_entries(
        &self,
        lease: &Lease,
        after: u64,
        texts: &[&str],
        then: Then,
    ) -> CommitResult {
        let append = Some(Append { lease, after, entries: &build_entries(texts), then });
        self.try_commit(Batch { append, ..Batch::default() }).await
    }

    /// Releases or ends a run whose journal is empty.
    pub(super) async fn finish_lease(&self, lease: &Lease, then: Then) {
        assert_eq!(self.append_entries(lease, 0, &[], then).await, COMMITTED);
        advance_clock().await;
    }

    pub(super) async fn try_claim(&self, claim: Claim) -> Option<Lease> {
        self.claim(&claim).await.unwrap()
    }

    pub(super) async fn expect_lease(&self, claim: Claim) -> Lease {
        self.try_claim(claim.clone()).await.unwrap_or_else(|| panic!("no run for {claim:?}"))
    }

    /// Retries `claim` until it yields a lease, for up to 30 seconds.
    pub(super) async fn wait_for_lease(&self, claim: Claim) -> Lease {
        let deadline = Instant::now() + Duration::from_secs(30);
        while Instant::now() < deadline {
            match self.try_claim(claim.clone()).await {
                Some(lease) => return lease,
                None => sleep(Duration::from_millis(10)).await,
            }
        }
        self.expect_lease(claim).await
    }

    pub(super) async fn get_revision(&self, site: &str, id: &str) -> u64 {
        self.revisions(&[build_key(site, id)]).await.unwrap()[0]
    }

    pub(super) async fn list_ids(&self, query: Query) -> Vec<String> {
        self.list(&query).await.unwrap().iter().map(|record| record.key.id.to_string()).collect()
    }

    pub(super) async fn get_totals(&self, site: &str) -> Vec<(String, Totals)> {
        self.counters(&site.into(), MONTH).await.unwrap()
    }

    pub(super) async fn assert_journal(
        &self,
        (site, run): (&str, &str),
        after: u64,
        texts: &[&str],
    ) {
        let actual = self.journal(&site.into(), &run.into(), after).await.unwrap();
        let is_equal = encode_entries(&actual) == encode_entries(&build_entries(texts));
        let actual_count = actual.len();
        let expected_count = texts.len();
        assert!(
            is_equal,
            "{site}/{run} after {after}: the {actual_count} entries differ from the {expected_count} expected"
        );
    }
}
