//! A store that reports which runs its process has leased, and that can bypass fencing.

use std::time::Duration;

use async_trait::async_trait;
use site_agent_core::store::{
    Append, Batch, Claim, Entry, Key, Lease, Query, Record, Store, StoreError, Then, Totals,
    Version,
};
use site_agent_core::{RunId, SiteId};
use site_agent_store_sqlx::SqlStore;

use crate::database::SqlClient;

type StoreResult<T> = Result<T, StoreError>;

pub struct ReportingStore {
    pub store: SqlStore,
    /// If set, a fenced commit is retried with the epoch and length read through this client.
    pub fence_bypass: Option<SqlClient>,
    pub report: fn(&str),
}

impl ReportingStore {
    /// Commits `batch` with the run's current epoch and journal length.
    async fn commit_unfenced(
        &self,
        sql: &SqlClient,
        batch: Batch<'_>,
        append: Append<'_>,
    ) -> StoreResult<Vec<Totals>> {
        let run = &append.lease.run;
        let query =
            format!("SELECT epoch || ' ' || length FROM site_agent_queue WHERE run = '{run}'");
        let rows = sql
            .query_strings(query)
            .await
            .map_err(|error| StoreError::Unavailable(error.into()))?;
        let numbers: Vec<u64> =
            rows.iter().flat_map(|row| row.split(' ')).flat_map(str::parse).collect();
        let [epoch, after] = numbers[..] else {
            return self.store.commit(Batch { append: None, ..batch }).await;
        };
        let lease = &Lease { epoch, ..append.lease.clone() };
        self.store.commit(Batch { append: Some(Append { lease, after, ..append }), ..batch }).await
    }
}

#[async_trait]
impl Store for ReportingStore {
    async fn commit(&self, batch: Batch<'_>) -> StoreResult<Vec<Totals>> {
        let result = self.store.commit(batch).await;
        match (batch.append, &result, &self.fence_bypass) {
            (Some(append), Err(StoreError::Fenced), Some(sql)) => {
                return self.commit_unfenced(sql, batch, append).await;
            }
            (Some(append), Err(StoreError::Fenced), None) => {
                (self.report)("fenced");
                (self.report)(&format!("-run {}", append.lease.run));
            }
            (Some(append), Ok(_), _) if append.then != Then::Keep => {
                (self.report)(&format!("-run {}", append.lease.run));
            }
            (None, Err(StoreError::Conflict), _) if !batch.enqueue.is_empty() => {
                (self.report)("conflict");
            }
            (_, Err(error @ StoreError::Unavailable(_)), _) => {
                (self.report)(&format!("failed {error}"));
            }
            _ => {}
        }
        result
    }

    async fn claim(&self, claim: &Claim) -> StoreResult<Option<Lease>> {
        let lease = self.store.claim(claim).await?;
        Ok(lease.inspect(|lease| (self.report)(&format!("+run {}", lease.run))))
    }

    async fn renew(&self, lease: &Lease, duration: Duration) -> StoreResult<bool> {
        let is_held = self.store.renew(lease, duration).await? || self.fence_bypass.is_some();
        if !is_held {
            (self.report)(&format!("-run {}", lease.run));
        }
        Ok(is_held)
    }

    async fn get(&self, key: &Key) -> StoreResult<Option<Record>> {
        self.store.get(key).await
    }

    async fn revisions(&self, keys: &[Key]) -> StoreResult<Vec<u64>> {
        self.store.revisions(keys).await
    }

    async fn list(&self, query: &Query) -> StoreResult<Vec<Record>> {
        self.store.list(query).await
    }

    async fn due(&self, kind: &'static str, until: i64, limit: usize) -> StoreResult<Vec<Record>> {
        self.store.due(kind, until, limit).await
    }

    async fn journal(&self, site: &SiteId, run: &RunId, after: u64) -> StoreResult<Vec<Entry>> {
        self.store.journal(site, run, after).await
    }

    async fn counters(&self, site: &SiteId, month: u32) -> StoreResult<Vec<(String, Totals)>> {
        self.store.counters(site, month).await
    }

    async fn queued(&self, version: Version) -> StoreResult<u64> {
        self.store.queued(version).await
    }
}
