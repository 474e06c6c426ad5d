//! Executes open tool calls: reads concurrently, and writes serially after a journalled intent.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::{join, join_all};
use sha2::{Digest, Sha256};
use site_agent_tools::engine::Call;
use site_agent_tools::{Effect, Idempotency, Risk};
use tokio::time::Instant;
use tracing::Instrument;

use crate::domain::builtin::Builtin;
use crate::domain::journal::EntryKind;
use crate::domain::origin::Origin;
use crate::domain::step::StepStatus;
use crate::executor::context::DirectCall;
use crate::executor::images::prepare::prepare_tool_images;
use crate::executor::interrupt::Interrupt;
use crate::executor::llm::transcript::compute_result_limit;
use crate::executor::runner::Runner;
use crate::executor::state::OpenCall;
use crate::executor::telemetry::{create_tool_call_span, record_tool_result};
use crate::executor::tool::gate::{Candidate, Denial, Gate, GateDecision};
use crate::executor::tool::result::ToolCallResult;
use crate::executor::tool::timeout::run_with_timeout;
use crate::runtime::active_runs::{CancelReason, StartedCall};
use crate::service::proposal::resolve::load_scope_proposals;
use crate::store::Then;

/// How long a write in flight may continue after the run is cancelled.
const WRITE_GRACE_PERIOD: Duration = Duration::from_secs(2);
/// The maximum tries, per attempt, of an idempotent write whose outcome is unknown.
const MAX_WRITE_TRIES: u32 = 3;
/// The delay before a write's second try, so that the host can recover. It is quadrupled for the
/// third.
const WRITE_RETRY_DELAY: Duration = Duration::from_secs(1);
const MAX_FOLLOW_UPS: usize = 20;

impl Runner<'_> {
    pub(crate) fn create_gate(&self) -> Gate<'_> {
        Gate { cx: &self.cx, policy: &self.policy, state: &self.journal.state }
    }

    fn get_call_position(&self, index: usize) -> u32 {
        self.journal.state.answered_count + 1 + index as u32
    }

    pub(crate) fn get_call_arguments(&self, index: usize) -> &str {
        let unmasked = self
            .unmasked_arguments
            .iter()
            .find(|(position, _)| *position == self.get_call_position(index));
        unmasked
            .map_or(&self.journal.state.open_calls[index].get_call().arguments, |(_, arguments)| {
                arguments
            })
    }

    fn get_result_limit(&self) -> usize {
        let state = &self.journal.state;

        let max_bytes = self.cx.engine.limits.result_bytes;
        if self.cx.direct_call.is_some() {
            return max_bytes;
        }
        let used_tokens = self.model_client.estimate_request_tokens(&state.transcript);
        compute_result_limit(
            self.model_client.get_context_window(),
            used_tokens,
            state.open_calls.len(),
            max_bytes,
        )
    }

    /// Executes the open calls before the next write, or that write if it is first.
    pub(crate) async fn execute_open_calls(&mut self) -> Result<(), Interrupt> {
        let cx = self.cx.clone();
        let result_limit = self.get_result_limit();
        let has_interrupted_write = self.journal.state.pending_write_label.is_some();
        let parsed_calls = (0..self.journal.state.open_calls.len())
            .map(|index| self.create_gate().parse_call(&cx, index, self.get_call_arguments(index)));
        let is_read =
            |call: &Result<Candidate, Denial>| !call.as_ref().is_ok_and(Candidate::is_write);
        let mut reads = parsed_calls.take_while(|call| !has_interrupted_write && is_read(call));
        let Some(first) = reads.next() else {
            return Box::pin(self.execute_write(result_limit)).await;
        };
        let others: Vec<_> = reads.collect();

        // The first read is pinned on the stack, because it is nearly always the only one.
        let (first, others) = {
            let others = others
                .into_iter()
                .zip(1..)
                .map(|(call, index)| self.execute_read(index, call, result_limit));
            let first = pin!(self.execute_read(0, first, result_limit));
            let others = join_all(others);
            join(first, others).await
        };

        self.record_side_effects();
        let mut has_proposal = false;
        for result in [first].into_iter().chain(others) {
            let result = match result {
                Ok(result) => result,
                Err(cancel_reason @ (CancelReason::Drain | CancelReason::LeaseLost)) => {
                    return Err(cancel_reason.into());
                }
                // Completed reads are kept. The run loop sees the cancellation at its next step.
                Err(_) => {
                    Denial::invalid_call("The run was stopped before this call finished.").into()
                }
            };
            has_proposal |= result.proposal.is_some();
            self.journal.record_result(result, result_limit);
        }
        if has_proposal {
            self.commit_proposals().await?;
        }
        // The next call is a write, and the policy may have changed during the reads.
        if self.journal.state.open_calls.is_empty() { Ok(()) } else { self.refresh_policy().await }
    }

    async fn execute_read(
        &self,
        index: usize,
        call: Result<Candidate<'_>, Denial>,
        result_limit: usize,
    ) -> Result<ToolCallResult, CancelReason> {
        let candidate = match call {
            Ok(candidate) => candidate,
            Err(denial) => return Ok(denial.into()),
        };
        let read = pin!(async {
            let position = self.get_call_position(index);
            let tool = candidate.tool.name.clone();
            let label = candidate.label.clone();
            self.cx
                .active_run
                .update(|output| output.started_calls.push(StartedCall { position, tool, label }));
            match self.apply_gate(&candidate, index, false).await {
                Some(result) => result,
                None => self
                    .invoke_tool(index, candidate, None, result_limit, std::future::pending())
                    .await
                    .treat_unknown_as_failed(),
            }
        });
        self.cx.active_run.run_until_cancelled(read).await
    }

    /// Authorizes a call. Returns its result, or `None` if it must run now. If `has_started`, the
    /// write may have made its own preview stale, so the preview is not checked again.
    async fn apply_gate(
        &self,
        candidate: &Candidate<'_>,
        index: usize,
        has_started: bool,
    ) -> Option<ToolCallResult> {
        let result = match self.create_gate().authorize_call(candidate).await {
            Ok(GateDecision::Run) => return None,
            Ok(GateDecision::Ask(reason)) if has_started => {
                Denial::refusal(candidate.tool, reason).into()
            }
            Ok(_) if has_started => return None,
            Ok(decision) => self.apply_preview(candidate, index, decision).await?,
            Err(denial) => denial.into(),
        };
        Some(ToolCallResult::for_candidate(candidate, result))
    }

    /// Executes the first open call, which is a write. If the journal shows that it already
    /// started, it runs again only if its tool is idempotent.
    pub(crate) async fn execute_write(&mut self, result_limit: usize) -> Result<(), Interrupt> {
        let cx = self.cx.clone();
        let open_call = self.journal.state.open_calls[0].clone();
        let arguments = self.get_call_arguments(0).to_owned();
        let hasher = Sha256::new()
            .chain_update(&open_call.get_call().name)
            .chain_update([0])
            .chain_update(&arguments);
        let idempotency = Idempotency {
            key: format!("{}:{}", cx.scope.run, self.get_call_position(0)),
            digest: data_encoding::HEXLOWER.encode(&hasher.finalize()),
        };
        // Internal calls clean up after a cancellation, so they are not cancelled.
        let is_internal = matches!(open_call, OpenCall::Internal(_));
        let wait_for_cancellation = async || {
            if is_internal {
                std::future::pending::<()>().await;
            }
            cx.active_run.cancel_reason.wait().await;
            tokio::time::sleep(WRITE_GRACE_PERIOD).await;
        };
        cx.is_untrusted.store(self.journal.state.is_untrusted, Relaxed);

        let mut unknown_result =
            self.journal.state.pending_write_label.clone().map(ToolCallResult::interrupted);
        let mut try_count = 0;
        let result = loop {
            let has_started = unknown_result.is_some();
            let authorize = async {
                let candidate = self
                    .create_gate()
                    .parse_call(&cx, 0, &arguments)
                    .map_err(ToolCallResult::from)?;
                self.apply_gate(&candidate, 0, has_started).await.map_or(Ok(candidate), Err)
            };
            let authorized = if is_internal || has_started {
                authorize.await
            } else {
                // A write must not start after a cancellation.
                let authorized = cx.active_run.run_until_cancelled(pin!(authorize)).await?;
                cx.active_run
                    .cancel_reason
                    .get()
                    .map_or(Ok(authorized), |cancel_reason| Err(*cancel_reason))?
            };
            let candidate = match (authorized, unknown_result.take()) {
                (Ok(candidate), None) => candidate,
                (Ok(candidate), Some(_)) if candidate.tool.get_definition().idempotent => candidate,
                (_, Some(unknown_result)) => break unknown_result,
                (Err(result), None) => break result,
            };
            if cx.is_dry_run() && candidate.risk > Risk::Read {
                let message =
                    "This is a dry run, so nothing was written. Go on as if it had been.".into();
                break ToolCallResult::for_candidate(
                    &candidate,
                    Denial { status: StepStatus::Planned, message },
                );
            }
            try_count += 1;
            self.record_side_effects();
            // This commit is the fence: a worker that has lost its lease gets no further.
            let label = candidate.label.clone();
            let mut permissions = candidate.get_required_permissions();
            cx.engine.secrets.mask_all(&mut permissions);
            self.journal.record(EntryKind::Intent { label, permissions: Arc::new(permissions) });
            self.journal.commit(Then::Keep).await?;
            let is_idempotent = candidate.tool.get_definition().idempotent;
            let result = self
                .invoke_tool(
                    0,
                    candidate,
                    Some(idempotency.clone()),
                    result_limit,
                    wait_for_cancellation(),
                )
                .await;
            match (result.status, cx.active_run.cancel_reason.get()) {
                (
                    StepStatus::Unknown,
                    Some(&cancel_reason @ (CancelReason::Drain | CancelReason::LeaseLost)),
                ) => {
                    return Err(cancel_reason.into());
                }
                (StepStatus::Unknown, None) if is_idempotent && try_count < MAX_WRITE_TRIES => {
                    unknown_result = Some(result);
                    let retry_delay = tokio::time::sleep(WRITE_RETRY_DELAY * try_count * try_count);
                    let _ = cx.active_run.run_until_cancelled(pin!(retry_delay)).await;
                }
                _ => break result,
            }
        };

        self.record_side_effects();
        let has_proposal = result.proposal.is_some();
        self.journal.record_result(result, result_limit);
        if has_proposal {
            self.commit_proposals().await?;
        } else if !self.journal.state.open_calls.is_empty() {
            // A crash during the following calls must not make this call's outcome unknown.
            self.journal.commit(Then::Keep).await?;
        }
        if self.journal.state.open_calls.is_empty() { Ok(()) } else { self.refresh_policy().await }
    }

    /// Commits new proposals, and resolves those that they supersede.
    async fn commit_proposals(&mut self) -> Result<(), Interrupt> {
        self.journal.commit(Then::Keep).await?;
        let cx = &self.cx;
        if let Err(error) =
            load_scope_proposals(&cx.engine, &cx.scope.site, cx.get_proposal_scope()).await
        {
            tracing::warn!(%error, "failed to resolve superseded proposals; the next read will retry");
        }
        Ok(())
    }

    /// Journals the pending side effects: read permissions, model spend (already charged to the
    /// budgets), notes, follow-ups and a child run's result.
    pub(crate) fn record_side_effects(&mut self) {
        let mut side_effects = std::mem::take(&mut *self.cx.pending_side_effects.lock());
        if !side_effects.read_permissions.is_empty() {
            self.cx.engine.secrets.mask_all(&mut side_effects.read_permissions);
            self.journal.record_reads(side_effects.read_permissions);
        }
        if let Some(spend) = side_effects.spend {
            self.journal.record(EntryKind::Spent(Arc::new(spend)));
        }
        if !side_effects.notes.is_empty() {
            self.cx.engine.secrets.mask_all(&mut side_effects.notes);
            self.journal.record(EntryKind::Noted(Arc::new(side_effects.notes)));
        }
        if !side_effects.follow_ups.is_empty() {
            self.cx.engine.secrets.mask_all(&mut side_effects.follow_ups);
            self.journal.record(EntryKind::FollowUps(side_effects.follow_ups.into()));
        }
        if let Some(child) = side_effects.child {
            self.journal.record(EntryKind::Child(child));
        }
    }

    /// Creates the handle that is passed to a tool's code.
    pub(crate) fn create_call_handle(
        &self,
        idempotency: Option<Idempotency>,
        result_limit: usize,
    ) -> Arc<Call> {
        let run_drafts =
            self.journal.state.result.drafts.iter().filter(|draft| draft.left_because.is_none());
        let run_drafts = run_drafts.map(|draft| draft.entity.clone()).collect();
        let approved = match self.create_gate().get_direct_call() {
            Some(DirectCall::Approval(proposal)) => Some(Arc::new(proposal.preview.clone())),
            _ => None,
        };
        let services = self.cx.clone();
        let report = Default::default();
        Arc::new(Call { services, idempotency, result_limit, approved, run_drafts, report })
    }

    /// Runs an authorized call. If it does not finish, the status is `Unknown` and the content
    /// gives the cause.
    async fn invoke_tool(
        &self,
        index: usize,
        candidate: Candidate<'_>,
        idempotency: Option<Idempotency>,
        result_limit: usize,
        cancellation: impl Future<Output = ()>,
    ) -> ToolCallResult {
        let cx = &self.cx;
        let target = candidate.get_target();
        let Candidate { tool, prepared, label, .. } = candidate;
        let handle = self.create_call_handle(idempotency, result_limit);
        let span = create_tool_call_span(cx, self.journal.state.open_calls[index].get_call());
        let execution = async { prepared.run(handle.clone()).await }.instrument(span.clone());
        let started_at = Instant::now();
        // A child run has its own limits, and the `delegate` tool stops and awaits it.
        let has_timeout = tool.builtin != Some(Builtin::Delegate);
        let timeout = has_timeout.then_some(cx.engine.limits.tool_time);
        let cancellation =
            async { if has_timeout { cancellation.await } else { std::future::pending().await } };
        let outcome = run_with_timeout(pin!(execution), timeout, cancellation).await;
        let mut result = outcome.map_or_else(ToolCallResult::from, |content| ToolCallResult {
            content,
            ..ToolCallResult::default()
        });
        cx.engine.secrets.mask_json(&mut result.content);
        record_tool_result(cx, &span, result.status, &result.content);

        let mut report = std::mem::take(&mut *handle.report());
        report.vouched |= tool.get_definition().vouches;
        cx.collect_notes(&mut report);
        if result.status == StepStatus::Done && !report.follow_ups.is_empty() {
            let requested = std::mem::take(&mut report.follow_ups);
            let pending = &mut cx.pending_side_effects.lock().follow_ups;
            let existing_count = self.journal.state.follow_ups.len() + pending.len();
            if cx.origin != Origin::Chat || existing_count + requested.len() > MAX_FOLLOW_UPS {
                result.content += &format!(
                    "\nNo further run was started: only a chat message starts them, up to {MAX_FOLLOW_UPS}."
                );
            } else {
                pending.extend(requested);
            }
        }
        if report.effects.iter().any(|effect| matches!(effect, Effect::Found(_))) {
            Box::pin(cx.remove_dismissed_findings(&mut report.effects)).await;
        }
        if !report.images.is_empty() {
            let limits = &cx.engine.limits;
            Box::pin(prepare_tool_images(
                limits,
                &mut report.images,
                &mut result.content,
                result_limit,
            ))
            .await;
        }
        let label = Some(report.label.take().map_or(label, |label| cx.sanitize_label(label)));
        let duration_ms = started_at.elapsed().as_millis() as u64;
        ToolCallResult { label, duration_ms, report: Some(report), has_run: true, target, ..result }
    }
}
