//! Lists the records that are due, and processes each site's independently.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::join_all;
use tokio::sync::OwnedSemaphorePermit;

use crate::domain::error::Error;
use crate::domain::store_error::StoreError;
use crate::runtime::concurrency::SchedulerState;
use crate::runtime::due_records::PendingRecord;
use crate::runtime::engine::Engine;
use crate::runtime::fair_limiter::Owner;
use crate::service::context::SiteContext;
use crate::service::queue::deferred::release_run;
use crate::store::{Lane, Record};
use crate::worker::claim::fill_lane;
use crate::worker::precheck::start_queued_prechecks;
use crate::worker::scheduler::{check_time_zone, fire_task};

/// The maximum number of records taken per tick, which spreads the load when many sites share a
/// schedule.
const BATCH_SIZE: usize = 200;
/// The delay before a failed record is retried.
const FAILURE_DELAY_MS: i64 = 60 * 1_000;

/// A kind of record that the worker acts on when it is due.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DueKind {
    Tasks,
    TimeZoneChecks,
    DeferredRuns,
    Retries,
}

impl DueKind {
    pub(crate) fn get_state(self, engine: &Engine) -> &SchedulerState {
        match self {
            Self::Tasks => &engine.concurrency.tasks,
            Self::TimeZoneChecks => &engine.concurrency.time_zone_checks,
            Self::DeferredRuns => &engine.concurrency.deferred_runs,
            Self::Retries => &engine.concurrency.retries,
        }
    }
}

/// Processes a batch of due records, each site's in a Tokio task of its own. `listing_permit` is
/// released once they are listed, so the next round does not wait for a slow site.
pub(crate) async fn process_due_records(
    engine: &Arc<Engine>,
    kind: DueKind,
    listing_permit: OwnedSemaphorePermit,
    drain_epoch: u64,
) -> Result<(), Error> {
    let due_records = &kind.get_state(engine).due_records;
    let batch = due_records.take_batch(&engine.repository, engine.now_millis(), BATCH_SIZE).await?;
    drop(listing_permit);
    let mut records_by_site = BTreeMap::<_, Vec<_>>::new();
    for pending in batch {
        records_by_site.entry(pending.record.key.site.clone()).or_default().push(pending);
    }
    let spawn_site_task = |(id, records): (_, Vec<_>)| {
        let site = SiteContext { engine: engine.clone(), id };
        tokio::spawn(async move {
            let limiter = &kind.get_state(&site.engine).limiter;
            let _permit = limiter.acquire(&Owner::from_site(&site.id)).await;
            process_site_records(&site, kind, &records, drain_epoch).await
        })
    };
    let results = join_all(records_by_site.into_iter().map(spawn_site_task)).await;
    if kind != DueKind::TimeZoneChecks && !results.is_empty() {
        start_queued_prechecks(engine, drain_epoch).await?;
    }
    results.into_iter().flatten().collect()
}

/// One record's failure does not block the rest, unless the store is unavailable.
async fn process_site_records(
    site: &SiteContext,
    kind: DueKind,
    records: &[PendingRecord],
    drain_epoch: u64,
) -> Result<(), Error> {
    let engine = &site.engine;
    // If the host fails, tasks fire by their stored zone. Their runs then report the failure.
    let zone = match kind {
        DueKind::Tasks => engine.host.get_site_facts(&site.id).await.ok().map(|facts| facts.zone),
        _ => None,
    };
    let mut first_failure = Ok(());
    for PendingRecord { record, .. } in records {
        let result = match kind {
            DueKind::Tasks => fire_task(site, record, zone.as_ref()).await,
            DueKind::TimeZoneChecks => check_time_zone(site, record).await,
            DueKind::DeferredRuns | DueKind::Retries => {
                release_run(site, &record.key.id.clone().into()).await
            }
        };
        match result {
            // A conflict means that another worker processed it, or that a user edited the task.
            Ok(()) | Err(Error::Conflict) => {}
            Err(error @ Error::Store(StoreError::Unavailable(_))) => return Err(error),
            Err(error @ (Error::Store(StoreError::Corrupt(_)) | Error::NotFound { .. })) => {
                tracing::error!(%error, ?kind, "cannot read a due record; postponing it");
                postpone_record(engine, record).await?;
            }
            Err(error) => {
                first_failure = first_failure.and(Err(error));
                postpone_record(engine, record).await?;
            }
        }
    }
    if kind != DueKind::TimeZoneChecks {
        fill_lane(engine, Lane::Background, drain_epoch).await?;
    }
    first_failure
}

async fn postpone_record(engine: &Engine, record: &Record) -> Result<(), StoreError> {
    let index_time = engine.now_millis() + FAILURE_DELAY_MS;
    match engine.repository.set_index_time(record.clone(), index_time).await {
        Err(StoreError::Conflict) => Ok(()),
        result => result,
    }
}
