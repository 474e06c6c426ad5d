//! Stores a new run and adds it to the queue.

use std::time::Duration;

use crate::domain::journal::{Entry, EntryKind};
use crate::domain::run::Run;
use crate::domain::store_error::StoreError;
use crate::repository::CommitOutcome;
use crate::repository::records::queue::{DeferredRun, QueuedPrecheck};
use crate::repository::retry::retry_on_unavailable;
use crate::repository::stored_record::StoredRecord;
use crate::service::context::SiteContext;
use crate::store::{Batch, Change, Enqueue, Lane, Version};

/// Stores a new `run`, its journal's `initial_entries` and `changes` in one commit.
pub(crate) async fn enqueue_run(
    site: &SiteContext,
    run: &Run,
    mut initial_entries: Vec<EntryKind>,
    mut changes: Vec<Change>,
) -> Result<(), StoreError> {
    initial_entries.extend(run.untrusted.then_some(EntryKind::Tainted));
    if let Some(due_at) = run.held_until {
        let run = run.id.clone();
        let due_at = due_at.timestamp_millis();
        let initial_entries = std::mem::take(&mut initial_entries);
        changes.push(DeferredRun { run, due_at, initial_entries }.put(&site.id));
    }
    store_run(site, run, 0, create_initial_entries(run, initial_entries), changes).await
}

/// Replaces the record of `run` at `revision`, and enqueues the run unless it is deferred.
pub(crate) async fn store_run(
    site: &SiteContext,
    run: &Run,
    revision: u64,
    entries: Vec<Entry>,
    mut changes: Vec<Change>,
) -> Result<(), StoreError> {
    // A retried run may have been started by a newer deploy.
    let worker_version =
        site.engine.version.worker.max(run.started_at.map_or(0, |_| run.versions.worker));
    let enqueue = run.held_until.is_none().then(|| Enqueue {
        site: &site.id,
        run: &run.id,
        lane: get_run_lane(run),
        slot: run.get_slot(),
        delay: Duration::ZERO,
        version: Version { worker: worker_version, ..site.engine.version },
        entries: &entries,
    });
    if enqueue.is_some() && run.has_precheck() {
        let queued_at = site.engine.now_millis();
        let precheck = QueuedPrecheck { run: run.id.clone(), slot: run.get_slot(), queued_at };
        changes.push(precheck.put(&site.id));
    }
    changes.push(run.replace(&site.id, revision));
    let batch = Batch { changes: &changes, enqueue: enqueue.as_slice(), ..Batch::default() };
    // No request waits for a child run's commit, so it gets every retry.
    let outcome = match run.parent {
        Some(_) => site.engine.repository.commit_with_retry(batch).await?,
        None => site.engine.repository.commit_with_deadline(batch).await?,
    };
    match outcome {
        CommitOutcome::Applied(_) => Ok(()),
        CommitOutcome::RejectedOnRetry(error) => {
            let existing = retry_on_unavailable(|| {
                site.engine.repository.load::<Run>(&site.id, run.id.as_str())
            })
            .await?;
            existing.map(drop).ok_or(error)
        }
    }
}

/// Timestamps `initial_entries` with the creation time of `run`.
pub(crate) fn create_initial_entries(run: &Run, initial_entries: Vec<EntryKind>) -> Vec<Entry> {
    let timestamp_ms = run.created_at.timestamp_millis();
    initial_entries.into_iter().map(|kind| Entry { timestamp_ms, kind }).collect()
}

pub(crate) fn get_run_lane(run: &Run) -> Lane {
    if run.is_private() { Lane::Chat } else { Lane::Background }
}
