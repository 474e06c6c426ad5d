//! Executes a queued run in this process, so that a request needs no worker.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use site_agent_tools::RunId;
use tokio::sync::oneshot;
use tokio::task::{JoinError, JoinHandle};
use tokio::time::Instant;
use tracing::Instrument;

use crate::domain::error::Error;
use crate::domain::page::{Page, Paging};
use crate::domain::run::Run;
use crate::domain::store_error::StoreError;
use crate::executor::attempt::run_attempt;
use crate::repository::stored_record::StoredRecord;
use crate::runtime::concurrency::{ConcurrencyLimiter, get_run_owner};
use crate::runtime::fair_limiter::{FairLimiter, Owner, Permit};
use crate::service::context::SiteContext;
use crate::service::queue::claim::claim_run;
use crate::service::queue::enqueue::get_run_lane;
use crate::store::{Lane, Tag};

/// The polling interval for a run that cannot be claimed.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// The polling interval for a run that waits for a permit, or that a request waits for.
const STATUS_POLL_INTERVAL: Duration = Duration::from_secs(1);
const STORE_RETRY_DELAY: Duration = Duration::from_secs(1);

/// The identity and queue placement of a run.
struct QueueEntry {
    id: RunId,
    slot: Arc<str>,
    owner: Owner,
    /// `None` for a direct call, and for a child run, which uses its parent's permit.
    lane: Option<Lane>,
    /// Whether its next attempt starts with a precheck.
    is_precheck_next: bool,
}

impl QueueEntry {
    fn from_run(site: &SiteContext, run: &Run) -> Self {
        let bypasses_lanes = run.origin.is_direct() || run.parent.is_some();
        Self {
            id: run.id.clone(),
            slot: run.get_slot(),
            lane: (!bypasses_lanes).then(|| get_run_lane(run)),
            owner: get_run_owner(&site.id, run),
            is_precheck_next: run.has_precheck(),
        }
    }

    fn get_limiter<'c>(&self, concurrency: &'c ConcurrencyLimiter) -> &'c Arc<FairLimiter> {
        match self.lane {
            None => &concurrency.unlimited,
            Some(_) if self.is_precheck_next => &concurrency.prechecks,
            Some(lane) => concurrency.get_lane(lane),
        }
    }
}

/// An enqueued run, and the task that executes it.
pub(crate) struct LaunchedRun {
    pub id: RunId,
    task: JoinHandle<Result<Run, Error>>,
}

impl LaunchedRun {
    pub(crate) async fn join(self) -> Result<Run, Error> {
        self.task.await.map_err(map_join_error)?
    }

    /// Like [`join`](Self::join), but fails as soon as the store does. The run continues, and
    /// retries the store.
    pub(crate) async fn join_unless_store_fails(self, site: &SiteContext) -> Result<Run, Error> {
        let id = self.id.clone();
        let wait_for_failure = async {
            loop {
                if let Err(error) = poll_run(site, &id).await {
                    return error;
                }
            }
        };
        tokio::select! {
            biased;
            result = self.join() => result,
            error = wait_for_failure => Err(error.into()),
        }
    }
}

/// Calls `enqueue` and executes its run on a spawned task, so that dropping the caller's future
/// cancels neither.
pub(crate) async fn launch_run<F>(
    site: &SiteContext,
    enqueue: impl FnOnce(SiteContext) -> F,
) -> Result<LaunchedRun, Error>
where
    F: Future<Output = Result<Run, Error>> + Send + 'static,
{
    // Boxed, so that its memory is freed before the run waits for a model.
    let enqueued = Box::pin(enqueue(site.clone()));
    let owned_site = site.clone();
    let (id_sender, id_receiver) = oneshot::channel();
    let execution = async move {
        let entry = {
            let run = enqueued.await?;
            let _ = id_sender.send(run.id.clone());
            if run.held_until.is_some() {
                return Ok(run);
            }
            QueueEntry::from_run(&owned_site, &run)
        };
        execute_queue_entry(&owned_site, entry).await
    };
    let task = tokio::spawn(execution.in_current_span());
    match id_receiver.await {
        Ok(id) => Ok(LaunchedRun { id, task }),
        Err(_) => Err(task.await.map_err(map_join_error)?.err().unwrap_or(Error::Conflict)),
    }
}

/// Executes `run` whenever it can be claimed, until it has ended in any process. There may be no
/// worker to take over, so an unavailable store is retried for up to `Limits::run_time`.
pub(crate) async fn run_to_completion(site: &SiteContext, run: &Run) -> Result<Run, Error> {
    execute_queue_entry(site, QueueEntry::from_run(site, run)).await
}

/// Like [`run_to_completion`], for a run with a stop request. It does no work, so it needs no lane.
pub(crate) async fn finish_stopped_run(site: &SiteContext, run: &Run) -> Result<Run, Error> {
    execute_queue_entry(site, QueueEntry { lane: None, ..QueueEntry::from_run(site, run) }).await
}

async fn execute_queue_entry(site: &SiteContext, mut entry: QueueEntry) -> Result<Run, Error> {
    let drain_epoch = site.engine.concurrency.get_drain_epoch();
    let mut next_run_id = entry.id.clone();
    let mut failing_since = None;
    loop {
        match claim_and_execute(site, &mut entry, &mut next_run_id, drain_epoch).await {
            Ok(Some(run)) => return Ok(run),
            Ok(None) => {
                failing_since = None;
                continue;
            }
            Err(Error::Store(StoreError::Unavailable(error)))
                if failing_since.get_or_insert_with(Instant::now).elapsed()
                    < site.engine.limits.run_time =>
            {
                tracing::warn!(%error, run = %entry.id, "the agents' database failed; retrying in {STORE_RETRY_DELAY:?}");
            }
            Err(error) => {
                if let Error::Store(StoreError::Unavailable(cause)) = &error {
                    let _ = site
                        .engine
                        .active_runs
                        .abandoned_runs
                        .send((entry.id, cause.to_string().into()));
                }
                return Err(error);
            }
        }
        tokio::time::sleep(STORE_RETRY_DELAY).await;
    }
}

/// Claims and executes `next_run_id` (`entry`'s run, or one queued before it in the same slot). If
/// it cannot be claimed, waits up to `POLL_INTERVAL`. Returns `entry`'s run once it has ended or is
/// deferred.
async fn claim_and_execute(
    site: &SiteContext,
    entry: &mut QueueEntry,
    next_run_id: &mut RunId,
    drain_epoch: u64,
) -> Result<Option<Run>, Error> {
    let engine = &site.engine;
    let changed = pin!(engine.active_runs.changed.notified());
    let mut has_executed = false;
    // Once this process has started draining, another process must finish the run.
    if let Some(permit) = wait_for_permit(site, entry, drain_epoch).await
        && let Some(lease) = claim_run(engine, &site.id, next_run_id).await?
    {
        match run_attempt(engine, lease, permit).await {
            Ok(Some(run)) if run.id == entry.id => return Ok(Some(run)),
            Ok(ended_run) => {
                has_executed = true;
                entry.is_precheck_next &= ended_run.is_some();
            }
            Err(error) => tracing::warn!(%error, run = %entry.id, "an attempt was abandoned"),
        }
    }
    match engine.repository.load_required::<Run>(&site.id, entry.id.as_str()).await? {
        // A deferred run is requeued by a worker.
        (run, _) if run.status.is_finished() || run.held_until.is_some() => return Ok(Some(run)),
        _ => {}
    }
    if !has_executed {
        let _ = tokio::time::timeout(POLL_INTERVAL, changed).await;
    }
    // Skipped while the head is active here. Otherwise every run in a long queue would list the
    // whole queue several times a second.
    if engine.active_runs.get(next_run_id).is_none() {
        *next_run_id = find_queue_head(site, entry).await?;
    }
    Ok(None)
}

/// Returns `None` during a drain, or if the run ends meanwhile: it may be stopped, or executed by
/// another process.
async fn wait_for_permit(
    site: &SiteContext,
    entry: &QueueEntry,
    drain_epoch: u64,
) -> Option<Permit> {
    let concurrency = &site.engine.concurrency;
    tokio::select! {
        biased;
        permit = concurrency.acquire_permit(entry.get_limiter(concurrency), &entry.owner, drain_epoch) => permit,
        () = poll_until_ended(site, &entry.id) => None,
    }
}

/// Store errors are ignored, because the next claim reports them.
async fn poll_until_ended(site: &SiteContext, id: &RunId) {
    while !matches!(poll_run(site, id).await, Ok(false)) {}
}

/// Waits for `STATUS_POLL_INTERVAL`, and returns whether the run `id` is then unfinished.
async fn poll_run(site: &SiteContext, id: &RunId) -> Result<bool, StoreError> {
    tokio::time::sleep(STATUS_POLL_INTERVAL).await;
    let record = site.engine.repository.get_record(&Run::key(&site.id, id)).await?;
    let run = record.as_ref().map(Run::from_record).transpose()?;
    Ok(run.is_some_and(|run| !run.status.is_finished()))
}

/// Returns the first runnable run in `entry`'s slot, which a crashed process may have left.
async fn find_queue_head(site: &SiteContext, entry: &QueueEntry) -> Result<RunId, Error> {
    let tag = Some(Tag::Parent(entry.slot.clone()));
    let mut paging = Paging::default();
    let mut queued_runs = Vec::new();
    loop {
        let Page { items, next } =
            site.engine.repository.list_page::<Run>(&site.id, tag.clone(), &paging).await?;
        // The queue may span several pages.
        paging.cursor = next.filter(|_| items.last().is_some_and(|run| !run.status.is_finished()));
        queued_runs.extend(items.into_iter().filter(|run| {
            !run.status.is_finished() && run.held_until.is_none() && run.parent.is_none()
        }));
        if paging.cursor.is_none() {
            break;
        }
    }
    let head = queued_runs.into_iter().min_by_key(|run| (run.started_at.is_none(), run.id.clone()));
    Ok(head.map_or_else(|| entry.id.clone(), |run| run.id))
}

fn map_join_error(error: JoinError) -> Error {
    Error::Host(
        format!("the Tokio task executing the run panicked or was cancelled: {error}").into(),
    )
}
