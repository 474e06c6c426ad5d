//! Starts the queued runs that begin with a precheck, under the limiter for prechecks. A check that
//! needs no model therefore never waits for the background lane.

use std::collections::BTreeMap;
use std::sync::Arc;

use site_agent_tools::RunId;

use crate::domain::error::Error;
use crate::domain::run::Run;
use crate::executor::attempt::run_attempt;
use crate::repository::records::queue::QueuedPrecheck;
use crate::repository::stored_record::{StoredRecord, decode_or_log};
use crate::runtime::concurrency::get_run_owner;
use crate::runtime::due_records::PendingRecord;
use crate::runtime::engine::Engine;
use crate::service::queue::claim::claim_run;
use crate::store::{Change, Expect, Key};

const BATCH_SIZE: usize = 200;

/// Takes a batch of queued prechecks, and spawns a task for those of each slot.
pub(crate) async fn start_queued_prechecks(
    engine: &Arc<Engine>,
    drain_epoch: u64,
) -> Result<(), Error> {
    // They are due regardless of the clock.
    let queued_prechecks = &engine.concurrency.queued_prechecks;
    let mut batch = queued_prechecks.take_batch(&engine.repository, i64::MAX, BATCH_SIZE).await?;
    batch.sort_by(|left, right| left.record.key.id.cmp(&right.record.key.id));
    let mut records_by_slot = BTreeMap::<_, Vec<_>>::new();
    for pending in batch {
        let slot = decode_or_log::<QueuedPrecheck>(&pending.record).map(|precheck| precheck.slot);
        records_by_slot.entry((pending.record.key.site.clone(), slot)).or_default().push(pending);
    }
    for records in records_by_slot.into_values() {
        tokio::spawn(execute_slot(engine.clone(), records, drain_epoch));
    }
    Ok(())
}

/// Executes the runs of one slot in order. A later round retries those that cannot be claimed.
async fn execute_slot(engine: Arc<Engine>, records: Vec<PendingRecord>, drain_epoch: u64) {
    for pending in records {
        let key = &pending.record.key;
        match execute_precheck(&engine, key, drain_epoch).await {
            Ok(true) => {}
            Ok(false) => return,
            Err(error) => return tracing::warn!(%error, run = %key.id, "a precheck was abandoned"),
        }
    }
}

/// Makes one attempt at the run of the [`QueuedPrecheck`] under `key`. Returns whether that run has
/// ended, which frees its slot.
async fn execute_precheck(
    engine: &Arc<Engine>,
    key: &Key,
    drain_epoch: u64,
) -> Result<bool, Error> {
    let Engine { repository, concurrency, .. } = &**engine;
    let id = RunId::from(key.id.clone());
    let owner = repository
        .get_record(&Run::key(&key.site, &id))
        .await?
        .and_then(|record| decode_or_log::<Run>(&record))
        .filter(|run| !run.status.is_finished())
        .map(|run| get_run_owner(&key.site, &run));
    let Some(owner) = owner else {
        repository.save(&[Change::Delete(key.clone(), Expect::Any)]).await?;
        return Ok(true);
    };
    let permit = concurrency.acquire_permit(&concurrency.prechecks, &owner, drain_epoch).await;
    let Some(permit) = permit else { return Ok(false) };
    // Another claim may have executed the precheck during the wait.
    if repository.get_record(key).await?.is_none() {
        return Ok(false);
    }
    let Some(lease) = claim_run(engine, &key.site, &id).await? else { return Ok(false) };
    // Boxed, because thousands of these tasks can be waiting for a permit.
    Ok(Box::pin(run_attempt(engine, lease, permit)).await?.is_some())
}
