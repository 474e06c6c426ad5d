//! Executes one attempt of a run, from the journal replay to the final commit.

use std::sync::Arc;
use std::time::Duration;

use site_agent_tools::SiteFacts;
use tracing::Instrument;

use crate::domain::agent::Agent;
use crate::domain::chunk::ChunkBatch;
use crate::domain::error::Error;
use crate::domain::journal::{Entry, EntryKind};
use crate::domain::reason::{Cause, Reason};
use crate::domain::run::Run;
use crate::domain::run_status::RunStatus;
use crate::domain::store_error::StoreError;
use crate::executor::context::RunContext;
use crate::executor::finish::commit_run_end;
use crate::executor::heartbeat::start_heartbeat;
use crate::executor::interrupt::Interrupt;
use crate::executor::journal_writer::JournalWriter;
use crate::executor::llm::client::ModelClient;
use crate::executor::llm::history::{History, load_history};
use crate::executor::llm::ledger::build_model_call;
use crate::executor::runner::Runner;
use crate::executor::state::{LeasedTime, State};
use crate::executor::telemetry::{create_run_span, record_run_end, record_run_start};
use crate::executor::tool::availability::select_offered_tools;
use crate::model::Prompt;
use crate::repository::records::queue::QueuedPrecheck;
use crate::repository::retry::retry_on_unavailable;
use crate::repository::stored_record::StoredRecord;
use crate::runtime::concurrency::get_run_owner;
use crate::runtime::engine::Engine;
use crate::runtime::fair_limiter::Permit;
use crate::runtime::policy::Policy;
use crate::runtime::prompt::{build_system_prompt, describe_call_limits};
use crate::runtime::skills::render_skills;
use crate::service::budget::{BudgetCounters, settle_meter};
use crate::store::{Change, Expect, Lease};
use crate::util::text::strip_fenced_text;

/// Executes a leased run. Returns the run if it ended, or `None` if it was released or deferred.
/// `permit` is held until then.
pub(crate) async fn run_attempt(
    engine: &Arc<Engine>,
    lease: Lease,
    mut permit: Permit,
) -> Result<Option<Run>, Error> {
    let (mut run, _) = retry_on_unavailable(|| {
        engine.repository.load_required::<Run>(&lease.site, lease.run.as_str())
    })
    .await?;
    permit.assign(get_run_owner(&lease.site, &run));
    let entries =
        retry_on_unavailable(|| engine.repository.read_journal(&lease.site, &lease.run, 0)).await;
    let active_run_guard = engine.active_runs.register(&lease.site, &run, lease.entries);
    let mut journal = JournalWriter {
        engine: engine.clone(),
        budget_counters: BudgetCounters::new(engine, &lease.site, &run),
        active_run: active_run_guard.active_run.clone(),
        actor: run.people.last().filter(|_| run.origin.is_direct()).cloned(),
        people: run.people.clone(),
        attempt_timeout: run
            .internal
            .timeout_seconds
            .map_or(engine.limits.run_time, |seconds| Duration::from_secs(seconds.into())),
        state: State::new(Default::default()),
        committed_count: lease.entries,
        changes: Vec::new(),
        chunks: ChunkBatch::default(),
        pending_entries: Vec::new(),
        recorded_at: 0,
        lease,
    };
    let span = create_run_span(&run);
    let has_ended = execute_attempt(&mut journal, &mut run, entries, &mut permit)
        .instrument(span.clone())
        .await;
    record_run_end(&span, &run);
    Ok(has_ended?.then_some(run))
}

/// Returns whether the run ended.
async fn execute_attempt(
    journal: &mut JournalWriter,
    run: &mut Run,
    entries: Result<Vec<Entry>, StoreError>,
    permit: &mut Permit,
) -> Result<bool, StoreError> {
    let engine = journal.engine.clone();
    let (entries, journal_error) = match entries {
        Ok(entries) => (entries, None),
        Err(error @ StoreError::Corrupt(_)) => (Vec::new(), Some(Error::Store(error))),
        Err(error) => return Err(error),
    };
    let timeout = compute_remaining_time(&engine, journal.attempt_timeout, &entries);
    let _heartbeat =
        start_heartbeat(engine.clone(), journal.lease.clone(), journal.active_run.clone(), timeout);

    let journal_error = match Box::pin(journal.restore_chunked_values(&entries)).await {
        Ok(()) => journal_error,
        Err(error @ StoreError::Corrupt(_)) => Some(Error::Store(error)),
        Err(error) => return Err(error),
    };
    let (facts, facts_error) = match engine.host.get_site_facts(&journal.lease.site).await {
        Ok(facts) => (facts, None),
        Err(error) => (SiteFacts::default(), Some(error)),
    };
    replay_journal(journal, run, &facts, entries).await;
    // The host's outage may be what crashed the last attempt, so a partly completed run gets
    // another attempt instead of failing.
    let has_progress =
        journal.state.answered_count > 0 || journal.state.pending_write_label.is_some();
    let runner = match journal_error.or(facts_error) {
        Some(Error::Host(error)) if has_progress && run.attempts < engine.limits.attempts => {
            return Err(StoreError::Unavailable(error));
        }
        None => Runner::new(journal, run, &facts, timeout).await,
        Some(error) => Err(error),
    };
    let outcome = match runner {
        Ok(mut runner) => runner.run_to_end(run, permit).await,
        Err(error) => Err(journal.defer_if_transient(run, error.into())),
    };
    match outcome {
        Ok(()) => {}
        Err(Interrupt::End(reason)) => journal.record_ending(Some(reason)),
        Err(Interrupt::Abandon(error)) => return Err(error),
        Err(Interrupt::Defer(reason, delay)) => {
            return journal.commit_deferral(run, reason, delay).await.map(|()| false);
        }
        Err(Interrupt::Release) => return journal.commit_release(run).await.map(|()| false),
    }
    Box::pin(commit_run_end(journal, run, &facts)).await.map(|()| true)
}

/// Returns the timeout of the attempt that follows `entries`.
fn compute_remaining_time(
    engine: &Engine,
    attempt_timeout: Duration,
    entries: &[Entry],
) -> Duration {
    let mut leased_time = LeasedTime::default();
    entries
        .iter()
        .chain([&Entry { timestamp_ms: 0, kind: EntryKind::Attempt }])
        .for_each(|entry| leased_time.apply(entry));
    let subtract_used = |limit: Duration, used_ms: i64| {
        limit.saturating_sub(Duration::from_millis(used_ms.unsigned_abs()))
    };
    subtract_used(attempt_timeout, leased_time.attempt_ms)
        .min(subtract_used(engine.limits.total_time, leased_time.total_ms))
}

/// Applies `entries` to the state and records the start of this attempt.
async fn replay_journal(
    journal: &mut JournalWriter,
    run: &mut Run,
    facts: &SiteFacts,
    entries: Vec<Entry>,
) {
    let engine = journal.engine.clone();
    journal.state.zone = facts.zone.clone();
    entries.iter().for_each(|entry| journal.state.apply(entry));
    journal.record(EntryKind::Attempt);
    // The usage of a model call in flight at a crash is unknown, so its full reservation is
    // charged.
    if let Some(reservation) = journal.state.open_reservation {
        let call = build_model_call(
            &journal.lease,
            &run.agent,
            &journal.committed_count.to_string(),
            &reservation,
        );
        settle_meter(&engine, Some(call), reservation.to_full_spend()).await;
        journal.record(EntryKind::Spent(Arc::new(reservation.to_full_spend())));
    }
    // The epoch also counts workers that crashed before their first commit.
    run.attempts = journal
        .lease
        .epoch
        .saturating_sub(journal.state.release_count)
        .try_into()
        .unwrap_or(u32::MAX);
    run.status = RunStatus::Running;
    run.reason = None;
    run.started_at.get_or_insert_with(|| engine.clock.now());
    run.versions = engine.get_versions();
    journal.changes.push(run.put(&journal.lease.site));
    if run.has_precheck() {
        let key = QueuedPrecheck::key(&journal.lease.site, &run.id);
        journal.changes.push(Change::Delete(key, Expect::Any));
    }
}

impl<'j> Runner<'j> {
    async fn new(
        journal: &'j mut JournalWriter,
        run: &mut Run,
        facts: &SiteFacts,
        timeout: Duration,
    ) -> Result<Self, Error> {
        let engine = journal.engine.clone();
        let site = journal.lease.site.clone();
        let policy =
            retry_on_unavailable(|| Policy::load_for_run(&engine, &journal.active_run)).await?;
        journal.budget_counters.apply_policy(&engine, &policy);
        journal.budget_counters.load_shard_totals(&engine).await?;
        let cx = Arc::new(RunContext::new(journal, run, &policy, facts, timeout).await?);
        journal.actor = Some(cx.scope.actor.clone());

        let mut specialists = Vec::new();
        for id in &policy.agent.specialists {
            specialists.extend(
                retry_on_unavailable(|| engine.repository.load::<Agent>(&site, id.as_str()))
                    .await?,
            );
        }
        let mut skills = String::new();
        if !policy.agent.form.skills.is_empty() && cx.direct_call.is_none() {
            (skills, run.versions.skills) = render_skills(&engine, &site, &policy.agent).await?;
        }
        let specialists = specialists.iter().map(|(specialist, _)| specialist);
        let offered_tools = select_offered_tools(&policy, &cx);
        let system = build_system_prompt(
            &policy.agent.form,
            policy.settings.mode,
            &skills,
            specialists,
            facts,
        ) + &describe_call_limits(engine.limits.tool_calls, cx.round_limit)
            + &offered_tools.omission_notice;
        let prompt = Prompt {
            system: engine.secrets.to_masked(system),
            tools: offered_tools.specs,
            output_schema: None,
        };
        let model_client = ModelClient::new(cx.model.clone(), prompt);
        // URL provenance is needed only by an agent with web access.
        let request_text = journal
            .state
            .transcript
            .get_request_text()
            .filter(|_| !cx.scope.web_hosts.is_empty() && !run.origin.is_model_generated());
        let request_text = request_text.map(|text| strip_fenced_text(text).into());
        let mut history = History::default();
        if let (Some(thread), None, 0) = (&run.thread, &run.parent, journal.state.compactions) {
            history =
                retry_on_unavailable(|| load_history(&engine, &site, thread, &facts.zone)).await?;
            journal.state.transcript.prepend(history.messages);
            if history.is_untrusted && !journal.state.is_untrusted {
                journal.record(EntryKind::Tainted);
            }
        }
        let first_message = journal
            .state
            .first_message
            .clone()
            .or(history.first_message)
            .unwrap_or_else(|| run.message.clone());
        journal.state.url_provenance = history.url_provenance;
        journal.state.url_provenance.user_messages.extend(request_text);
        record_run_start(&cx);
        Ok(Self {
            cx,
            policy,
            journal,
            model_client,
            unmasked_arguments: Vec::new(),
            first_message,
            is_history_long: history.is_long,
            has_summary_failed: false,
        })
    }

    async fn dispatch_by_origin(
        &mut self,
        run: &Run,
        permit: &mut Permit,
    ) -> Result<(), Interrupt> {
        if self.cx.direct_call.is_some() {
            return self.execute_direct_call().await;
        }
        if !self.cx.is_private {
            self.check_source_enabled(run).await?;
        }
        let is_task_run = self.cx.task.is_some() && self.cx.parent.is_none();
        if !is_task_run || self.run_precheck().await? {
            let owner = get_run_owner(&self.cx.scope.site, run);
            if !self.cx.engine.concurrency.upgrade_permit(permit, &owner) {
                return Err(Interrupt::Release);
            }
            self.run_loop().await?;
        }
        self.find_incomplete_reason().map_or(Ok(()), |reason| Err(reason.into()))
    }

    async fn run_to_end(&mut self, run: &Run, permit: &mut Permit) -> Result<(), Interrupt> {
        let max_attempts = self.cx.engine.limits.attempts;
        let create_exhausted_error = || {
            let message =
                format!("The run was interrupted in each of its {max_attempts} attempts.");
            Interrupt::End(Reason::new(Cause::Attempts, message))
        };
        // One extra attempt is allowed for submitting the drafts. If that crashes too, the run
        // ends.
        if run.attempts > max_attempts.saturating_add(1) {
            return Err(create_exhausted_error());
        }
        if self.journal.state.ending.is_none() {
            let result = if run.attempts > max_attempts {
                Err(create_exhausted_error())
            } else {
                self.dispatch_by_origin(run, permit).await
            };
            match result.map_err(|interrupt| self.journal.defer_if_transient(run, interrupt)) {
                Ok(()) => self.journal.record_ending(None),
                Err(Interrupt::End(reason)) => self.journal.record_ending(Some(reason)),
                Err(other) => return Err(other),
            }
        }
        Box::pin(self.submit_drafts()).await?;
        Box::pin(self.run_tool_cleanup()).await;
        Ok(())
    }
}
