//! Returns a run to the queue, or defers an unattended one after a transient failure.
//!
//! The run later resumes from its journal, so no write or completed model call is repeated.

use std::time::Duration;

use crate::domain::journal::EntryKind;
use crate::domain::origin::Origin;
use crate::domain::reason::{Cause, Reason};
use crate::domain::run::Run;
use crate::domain::run_status::RunStatus;
use crate::domain::store_error::StoreError;
use crate::executor::interrupt::{Interrupt, format_retry_message};
use crate::executor::journal_writer::JournalWriter;
use crate::repository::records::queue::{QueuedPrecheck, ScheduledRetry};
use crate::repository::stored_record::StoredRecord;
use crate::runtime::prompt::REPEAT_DELEGATION_PROMPT;
use crate::store::Then;
use crate::util::clock::add_duration;

/// The delay before each retry. The total, about seven hours, ends before a daily task's next run.
const RETRY_DELAYS_MINUTES: [u64; 6] = [1, 5, 15, 60, 120, 240];

impl JournalWriter {
    /// Turns `interrupt` into a deferral if it is a transient failure of a scheduled or triggered
    /// run that has retries left.
    pub(crate) fn defer_if_transient(&self, run: &Run, interrupt: Interrupt) -> Interrupt {
        let Interrupt::End(reason) = interrupt else { return interrupt };
        let is_unattended = matches!(run.origin, Origin::Schedule(_)) || run.trigger.is_some();
        let is_transient =
            reason.retryable && matches!(reason.cause, Cause::Model | Cause::CannotStart);
        let can_resume =
            self.state.ending.is_none() && self.active_run.cancel_reason.get().is_none();
        match RETRY_DELAYS_MINUTES.get(self.state.deferral_count) {
            Some(&minutes) if is_unattended && is_transient && can_resume => {
                Interrupt::Defer(reason, Duration::from_mins(minutes))
            }
            _ => Interrupt::End(reason),
        }
    }

    /// Takes `run` out of the queue, and schedules its retry after `delay`.
    pub(crate) async fn commit_deferral(
        &mut self,
        run: &mut Run,
        mut reason: Reason,
        delay: Duration,
    ) -> Result<(), StoreError> {
        let retry_at = add_duration(self.engine.clock.now(), delay);
        reason.message = self.engine.secrets.to_masked(format_retry_message(&reason.message));
        run.held_until = Some(retry_at);
        run.reason = Some(reason);
        let retry = ScheduledRetry { run: run.id.clone(), due_at: retry_at.timestamp_millis() };
        self.store_as_queued(run);
        self.changes.push(retry.put(&self.lease.site));
        // A run that is deferred after its answer is waiting to repeat a delegation.
        if self.state.final_reply.is_some() && self.state.not_done.has_failed_child() {
            self.record(EntryKind::Note(REPEAT_DELEGATION_PROMPT.into()));
        }
        self.record(EntryKind::Deferred);
        self.commit(Then::End).await
    }

    /// Gives up the lease on `run`, so that any worker can resume it without consuming an attempt.
    pub(crate) async fn commit_release(&mut self, run: &mut Run) -> Result<(), StoreError> {
        self.store_as_queued(run);
        if self.state.answered_count == 0 {
            // Its precheck is unfinished, so the next attempt must not wait for the lane either.
            self.changes.retain(|change| change.key().kind != QueuedPrecheck::KIND);
        }
        self.record(EntryKind::Released);
        self.commit(Then::Release).await
    }

    fn store_as_queued(&mut self, run: &mut Run) {
        run.status = RunStatus::Queued;
        self.changes.retain(|change| change.key().kind != Run::KIND);
        self.changes.push(run.put(&self.lease.site));
    }
}
