//! The registry of runs executing in this process, with their cancellation and uncommitted output.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use site_agent_tools::{AgentId, RunId, SiteId};
use tokio::sync::{Notify, SetOnce, broadcast};

use crate::domain::error::Switch;
use crate::domain::journal::Entry;
use crate::domain::run::Run;

/// A subscriber that lags by more than this may miss its run's message, and then waits for a
/// worker.
const ABANDONED_RUN_BUFFER_SIZE: usize = 1024;

/// The reason why a run is cancelled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CancelReason {
    Stopped,
    Off(Switch),
    Timeout,
    /// The worker is shutting down and `Limits::drain_time` has elapsed.
    Drain,
    LeaseLost,
}

/// The shared state of a run that is executing in this process.
pub(crate) struct ActiveRun {
    pub site: SiteId,
    pub agent: AgentId,
    pub run_id: RunId,
    pub parent_run_id: Option<RunId>,
    pub cancel_reason: SetOnce<CancelReason>,
    pub uncommitted: Mutex<UncommittedOutput>,
    /// Wakes subscribers. A run never blocks on them: they read `uncommitted` and the journal.
    pub changed: Notify,
}

impl ActiveRun {
    pub(crate) fn update(&self, change: impl FnOnce(&mut UncommittedOutput)) {
        change(&mut self.uncommitted.lock());
        self.changed.notify_waiters();
    }

    /// Records a commit that extended the journal to `committed_count` entries. Leaves `entries`
    /// empty.
    pub(crate) fn record_commit(&self, committed_count: u64, entries: &mut Vec<Entry>) {
        self.update(|output| {
            output.committed_count = committed_count;
            output.last_committed_entries.clear();
            std::mem::swap(&mut output.last_committed_entries, entries);
            output.text.clear();
            output.started_calls.clear();
        });
    }

    /// Awaits `future` unless the run is cancelled first. It is passed pinned to avoid a copy.
    pub(crate) async fn run_until_cancelled<T>(
        &self,
        future: impl Future<Output = T> + Unpin,
    ) -> Result<T, CancelReason> {
        if let Some(reason) = self.cancel_reason.get() {
            return Err(*reason);
        }
        tokio::select! {
            biased;
            output = future => Ok(output),
            reason = self.cancel_reason.wait() => Err(*reason),
        }
    }
}

/// The last commit, and the output produced since.
#[derive(Default)]
pub(crate) struct UncommittedOutput {
    /// The length of the stored journal.
    pub committed_count: u64,
    /// The entries of the last commit. They save an up-to-date subscriber one query per commit.
    pub last_committed_entries: Vec<Entry>,
    /// The reply so far.
    pub text: String,
    pub started_calls: Vec<StartedCall>,
}

impl UncommittedOutput {
    /// Returns the stored entries after the first `seen_count`, or `None` unless all are buffered.
    pub(crate) fn get_entries_after(&self, seen_count: u64) -> Option<Vec<Entry>> {
        let unseen_count = usize::try_from(self.committed_count.saturating_sub(seen_count)).ok()?;
        let start_index = self.last_committed_entries.len().checked_sub(unseen_count)?;
        Some(self.last_committed_entries[start_index..].to_vec())
    }
}

#[derive(Clone)]
pub(crate) struct StartedCall {
    pub position: u32,
    pub tool: Arc<str>,
    pub label: Arc<str>,
}

pub(crate) struct ActiveRunRegistry {
    runs: Mutex<HashMap<RunId, Arc<ActiveRun>>>,
    /// Notified when this process starts or stops executing any run.
    pub changed: Notify,
    /// Broadcasts each run that this process abandons after a store failure, with the error
    /// message.
    pub abandoned_runs: broadcast::Sender<(RunId, Arc<str>)>,
}

impl Default for ActiveRunRegistry {
    fn default() -> Self {
        let abandoned_runs = broadcast::Sender::new(ABANDONED_RUN_BUFFER_SIZE);
        Self { runs: Mutex::default(), changed: Notify::new(), abandoned_runs }
    }
}

impl ActiveRunRegistry {
    pub(crate) fn register(
        &self,
        site: &SiteId,
        run: &Run,
        committed_count: u64,
    ) -> ActiveRunGuard<'_> {
        let active_run = Arc::new(ActiveRun {
            site: site.clone(),
            agent: run.agent.clone(),
            run_id: run.id.clone(),
            parent_run_id: run.parent.clone(),
            cancel_reason: SetOnce::new(),
            uncommitted: Mutex::new(UncommittedOutput {
                committed_count,
                ..UncommittedOutput::default()
            }),
            changed: Notify::new(),
        });
        if let Some(previous_run) = self.runs.lock().insert(run.id.clone(), active_run.clone()) {
            let _ = previous_run.cancel_reason.set(CancelReason::LeaseLost);
        }
        self.changed.notify_waiters();
        ActiveRunGuard { registry: self, run_id: run.id.clone(), active_run }
    }

    pub(crate) fn get(&self, run_id: &RunId) -> Option<Arc<ActiveRun>> {
        self.runs.lock().get(run_id).cloned()
    }

    /// Cancels the runs that match `predicate`. A run that is already cancelled keeps its reason.
    pub(crate) fn cancel_runs(&self, predicate: impl Fn(&ActiveRun) -> bool, reason: CancelReason) {
        for active_run in self.runs.lock().values().filter(|active_run| predicate(active_run)) {
            let _ = active_run.cancel_reason.set(reason);
        }
    }
}

/// Removes a run from the registry when dropped.
pub(crate) struct ActiveRunGuard<'a> {
    registry: &'a ActiveRunRegistry,
    run_id: RunId,
    pub active_run: Arc<ActiveRun>,
}

impl Drop for ActiveRunGuard<'_> {
    fn drop(&mut self) {
        let mut runs = self.registry.runs.lock();
        if runs
            .get(&self.run_id)
            .is_some_and(|active_run| Arc::ptr_eq(active_run, &self.active_run))
        {
            runs.remove(&self.run_id);
        }
        drop(runs);
        self.active_run.changed.notify_waiters();
        self.registry.changed.notify_waiters();
    }
}
