//! Ends a run: closes its open calls, submits its drafts and commits its result.

use std::sync::Arc;

use futures_util::future::OptionFuture;
use serde_json::json;
use site_agent_tools::engine::FinalizerRole;
use site_agent_tools::{Audience, Notice, SiteFacts};

use crate::domain::audit::AuditRow;
use crate::domain::chunk::ChunkBatch;
use crate::domain::delivery::{Delivery, Destination};
use crate::domain::dismissal::DismissalIndex;
use crate::domain::findings::{CheckSummary, StoredFindings};
use crate::domain::journal::{CallOutcome, EntryKind};
use crate::domain::listener::RUN_COMPLETED_EVENT;
use crate::domain::origin::Origin;
use crate::domain::reason::{Cause, Reason};
use crate::domain::run::Run;
use crate::domain::run_status::RunStatus;
use crate::domain::step::StepStatus;
use crate::domain::store_error::StoreError;
use crate::domain::task_form::DraftTarget;
use crate::executor::follow_up::{build_follow_up, start_follow_up};
use crate::executor::interrupt::Interrupt;
use crate::executor::journal_writer::JournalWriter;
use crate::executor::runner::Runner;
use crate::executor::state::remove_context_notes;
use crate::executor::state::{OpenCall, State};
use crate::executor::tool::gate::Denial;
use crate::executor::tool::result::ToolCallResult;
use crate::executor::tool::timeout::run_with_timeout;
use crate::model::ToolCall;
use crate::repository::records::audit::AuditRecord;
use crate::repository::records::run::{JournalRetention, RunReadPermissions};
use crate::repository::stored_record::StoredRecord;
use crate::service::context::SiteContext;
use crate::service::proposal::resolve::build_decision_changes;
use crate::service::task::completion::{TaskOutput, complete_task_run};
use crate::service::trigger::events::has_result_triggers;
use crate::store::{Change, Expect, Then};
use crate::util::markdown::sanitize_markdown;

impl JournalWriter {
    /// Records the end of the model loop. Every open call gets an outcome, so that the thread's
    /// transcript stays valid.
    pub(crate) fn record_ending(&mut self, mut reason: Option<Reason>) {
        if let Some(Reason { cause: Cause::Time, message, .. }) = &mut reason {
            let attempt_timeout = self.attempt_timeout;
            let total_timeout = self.engine.limits.total_time;
            *message = format!(
                "The run's time is up: the limit is {attempt_timeout:?}, and {total_timeout:?} for all attempts."
            );
        }
        if let Some(reason) = &mut reason {
            self.engine.secrets.mask(&mut reason.message);
        }
        let reason_message = reason.as_ref().map_or(String::new(), |reason| reason.message.clone());
        if self.state.ending.is_none() {
            self.record(EntryKind::Ending(reason.map(Arc::new)));
        }
        while !self.state.open_calls.is_empty() {
            let result = match self.state.pending_write_label.clone() {
                Some(label) => ToolCallResult::interrupted(label),
                None => Denial::invalid_call(format!("Not run. {reason_message}")).into(),
            };
            self.record_result(result, usize::MAX);
        }
    }
}

impl Runner<'_> {
    /// Calls the `after_run` hook of each tool that the run called.
    pub(crate) async fn run_tool_cleanup(&self) {
        let engine = &self.cx.engine;
        let state = &self.journal.state;
        let succeeded = matches!(state.ending, Some(None));
        for tool in engine.catalog.list_tools().filter(|tool| tool.get_definition().has_after_run) {
            if state.outcomes.iter().any(|(_, outcome)| *outcome.output.name == *tool.name) {
                let cleanup = async {
                    let hook = tool.bound.after_run(self.create_call_handle(None, 0), succeeded);
                    OptionFuture::from(hook).await.transpose()
                };
                let guarded_cleanup = run_with_timeout(
                    cleanup,
                    Some(engine.limits.tool_time),
                    std::future::pending(),
                );
                if let Err(error) = guarded_cleanup.await {
                    tracing::warn!(
                        error = error.message(),
                        tool = &*tool.name,
                        "the tool's `after_run` hook failed"
                    );
                }
            }
        }
    }

    /// Submits each draft for review, or to its task's target, at the revision that the run saved.
    /// These calls are gated and journalled like any other.
    pub(crate) async fn submit_drafts(&mut self) -> Result<(), Interrupt> {
        let cx = self.cx.clone();
        let (finalizer_role, workstream) = match cx.get_draft_target() {
            DraftTarget::Review => (FinalizerRole::Submit, None),
            DraftTarget::Workstream(name) => (FinalizerRole::AddToWorkstream, Some(name)),
            DraftTarget::Drafts => return Ok(()),
        };
        loop {
            while let Some(open_call) = self.journal.state.open_calls.front() {
                if matches!(open_call, OpenCall::Model(..)) {
                    self.journal.record_ending(None);
                } else {
                    self.execute_write(usize::MAX).await?;
                }
            }
            let Some(tool) = cx.engine.catalog.find_finalizer(finalizer_role) else {
                return Ok(());
            };
            let state = &self.journal.state;
            let takes_revision =
                tool.get_definition().schema["properties"].get("revision").is_some();
            let mut calls = state.result.list_pending_drafts().map(|draft| {
                let mut arguments = json!({"id": draft.id});
                if let Some(name) = &workstream {
                    arguments["workstream"] = json!(name);
                }
                if let Some(revision) = draft.revision.as_ref().filter(|_| takes_revision) {
                    arguments["revision"] = json!(revision);
                }
                ToolCall {
                    id: String::new(),
                    name: tool.name.to_string(),
                    arguments: arguments.to_string(),
                }
            });
            let Some(call) =
                calls.find(|call| !state.internal_calls.iter().any(|previous| **previous == *call))
            else {
                return Ok(());
            };
            drop(calls);
            self.refresh_policy().await?;
            self.journal.record(EntryKind::InternalCall(Arc::new(call)));
        }
    }
}

/// Copies the state that must outlive the journal into `run`, and removes the run from the queue.
pub(crate) async fn commit_run_end(
    journal: &mut JournalWriter,
    run: &mut Run,
    facts: &SiteFacts,
) -> Result<(), StoreError> {
    // A finding can be dismissed after the call that reported it.
    let mut dismissals = DismissalIndex::default();
    if !journal.state.findings.is_empty() {
        dismissals = journal.engine.repository.load_dismissal_index(&journal.lease.site).await?;
        dismissals.remove_dismissed(&mut journal.state.findings, &journal.engine.secrets);
    }
    let state = &mut journal.state;
    run.reason = state.ending.clone().flatten().map(Arc::unwrap_or_clone);
    run.status = match &run.reason {
        Some(reason) => reason.cause.to_run_status(),
        None if state.result.proposals.is_empty() => RunStatus::Succeeded,
        None => RunStatus::NeedsApproval,
    };
    run.answer = state
        .last_text_reply
        .as_ref()
        .map(|reply| sanitize_markdown(reply.text.trim(), facts))
        .unwrap_or_default();
    run.result = std::mem::take(&mut state.result);
    run.result.not_done = state.not_done.list_summaries();
    run.result.findings = state.findings.iter().map(CheckSummary::from_findings).collect();
    run.usage = state.spend.usage;
    run.cost = state.spend.cost;
    run.untrusted = state.is_untrusted;
    run.tool_calls = state.tool_calls;
    run.rounds = state.rounds;
    run.compactions = state.compactions;
    run.notes = std::mem::take(&mut state.notes);
    remove_context_notes(&mut run.notes);
    run.internal.write_permissions = std::mem::take(&mut state.write_permissions);
    run.finished_at = Some(journal.engine.clock.now());

    let site = SiteContext { engine: journal.engine.clone(), id: journal.lease.site.clone() };
    journal.changes.retain(|change| change.key().kind != Run::KIND);
    journal.changes.push(build_completion_audit_record(journal, run).put(&site.id));
    let mut follow_up_run = None;
    if !journal.state.follow_ups.is_empty()
        && let Some((follow_up, changes)) =
            build_follow_up(&site, run, &journal.state.follow_ups).await?
    {
        run.result.follow_up = Some(follow_up.id.clone());
        journal.changes.extend(changes);
        follow_up_run = Some(follow_up);
    }
    journal.record(EntryKind::End);
    let base_change_count = journal.changes.len();
    loop {
        // The journal of a finished run is never replayed, so only the result's chunks are kept.
        journal.chunks = ChunkBatch::default();
        let JournalWriter { state, chunks, changes, .. } = journal;
        if state.has_chunks {
            chunks.replace_roots(run.id.as_str());
        }
        run.internal.findings = StoredFindings::store_all(chunks, run.id.as_str(), &state.findings);
        // Most runs are chat runs, which have no completion changes.
        let has_completion_changes = run.thread.is_none();
        if has_completion_changes {
            changes.extend(
                build_completion_changes(&site, facts, run, state, &dismissals, chunks).await?,
            );
        }
        run.push_changes(&site.id, Expect::Any, changes);
        match journal.commit(Then::End).await {
            // The run's task was concurrently edited or started, so the changes are rebuilt.
            Err(StoreError::Conflict) if has_completion_changes => {
                journal.changes.truncate(base_change_count)
            }
            Err(error) => return Err(error),
            Ok(()) => {
                follow_up_run.into_iter().for_each(|run| start_follow_up(site.clone(), run));
                return Ok(());
            }
        }
    }
}

/// Builds the audit record of a run's end, including its reads.
fn build_completion_audit_record(journal: &JournalWriter, run: &Run) -> AuditRecord {
    let to_read = |(timestamp, outcome): &(i64, Arc<CallOutcome>)| {
        Some((
            *timestamp,
            outcome.output.name.clone(),
            outcome.read_target.clone()?,
            outcome.status,
        ))
    };
    let outcome = if run.reason.is_none() { StepStatus::Done } else { StepStatus::Failed };
    let row = AuditRow { outcome, ..journal.create_audit_row(RUN_COMPLETED_EVENT, None) };
    AuditRecord { row, reads: journal.state.outcomes.iter().filter_map(to_read).collect() }
}

/// Builds the additional changes for the final commit of a run outside a chat.
async fn build_completion_changes(
    site: &SiteContext,
    facts: &SiteFacts,
    run: &mut Run,
    state: &State,
    dismissals: &DismissalIndex,
    chunks: &mut ChunkBatch,
) -> Result<Vec<Change>, StoreError> {
    let SiteContext { engine, id: site_id } = site;
    let mut changes = vec![
        JournalRetention { run: run.id.clone(), finished_at: engine.now_millis() }.put(site_id),
    ];
    let mut permissions = state.read_permissions.clone();
    if run.parent.is_none() {
        let output = TaskOutput {
            findings: &state.findings,
            dismissals,
            sent_text: state.report_text.as_deref(),
        };
        changes.extend(
            complete_task_run(engine, site_id, facts, run, output, &mut permissions, chunks)
                .await?,
        );
    }
    if !run.is_private() {
        let permissions = chunks.store(run.id.as_str(), &permissions);
        changes.push(RunReadPermissions { run: run.id.clone(), permissions }.put(site_id));
    }
    if let Origin::Approval(proposal) | Origin::Edit(proposal) = &run.origin {
        changes.extend(
            build_decision_changes(engine, site_id, proposal, run, state.first_call.as_ref())
                .await?,
        );
        return Ok(changes);
    }
    if run.parent.is_some() {
        return Ok(changes);
    }

    if let (Some(first_proposal), Some(owner)) = (run.result.proposals.first(), run.people.last()) {
        let build_notice = |notice_id| {
            let text = match run.result.proposals.len() {
                1 => "A proposal waits for your approval.".into(),
                count => format!("{count} proposals wait for your approval."),
            };
            let audience = Audience::Person(owner.clone());
            let mut notice = Notice::new(notice_id, "agent.approval_needed", audience, text);
            notice.run = Some(run.id.clone());
            notice.proposal = Some(first_proposal.clone());
            notice
        };
        changes.push(Delivery::notice(engine.clock.now(), build_notice).put(site_id));
    }
    let has_result = run.reason.is_none() && !run.task.as_ref().is_some_and(|task| task.dry_run);
    // If listing the agents fails, the outbox evaluates the triggers later.
    if has_result
        && !run.is_private()
        && has_result_triggers(site, &run.agent).await.unwrap_or(true)
    {
        changes.push(
            Delivery::new(engine.clock.now(), Some(run.id.clone()), Destination::Agents)
                .put(site_id),
        );
    }
    Ok(changes)
}
