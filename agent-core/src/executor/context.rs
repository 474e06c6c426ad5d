//! `RunContext`, the values that the run loop and its tools share during one attempt.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use site_agent_tools::engine::{CallOutput, FollowUp, RunScope};
use site_agent_tools::{AgentId, Effect, ProposalId, RunId, SiteFacts, ThreadId, UserId};

use crate::domain::error::Error;
use crate::domain::journal::ChildResult;
use crate::domain::origin::Origin;
use crate::domain::permission_set::PermissionSet;
use crate::domain::proposal::Proposal;
use crate::domain::run::Run;
use crate::domain::task_form::{DraftTarget, TaskRun};
use crate::domain::usage::Spend;
use crate::executor::journal_writer::JournalWriter;
use crate::repository::retry::retry_on_unavailable;
use crate::runtime::active_runs::ActiveRun;
use crate::runtime::engine::Engine;
use crate::runtime::model_registry::Model;
use crate::runtime::policy::Policy;
use crate::runtime::tool_catalog::ToolCatalog;
use crate::service::budget::BudgetCounters;
use crate::service::context::SiteContext;
use crate::store::Lease;
use crate::util::clock::to_millis;
use crate::util::text::truncate_chars;

pub(crate) struct RunContext {
    pub engine: Arc<Engine>,
    /// The site's tools at the start of the attempt.
    pub catalog: Arc<ToolCatalog>,
    pub scope: RunScope,
    pub lease: Lease,
    pub agent: AgentId,
    pub thread: Option<ThreadId>,
    pub task: Option<Box<TaskRun>>,
    pub parent: Option<RunId>,
    pub direct_call: Option<DirectCall>,
    pub origin: Origin,
    pub depth: u32,
    pub is_private: bool,
    /// The service users whose permissions bound the run. Empty for a direct call.
    agent_users: Vec<UserId>,
    pub active_run: Arc<ActiveRun>,
    pub model: Arc<Model>,
    /// Counters without pending charges, for tools' model calls.
    pub budget_counters: BudgetCounters,
    /// When the attempt times out, in milliseconds on the engine's clock.
    pub deadline: i64,
    pub token_limit: u64,
    pub round_limit: u32,
    /// All notes set by tools, including those not yet journalled.
    pub notes: Mutex<BTreeMap<String, Value>>,
    /// The tokens used so far by the run loop and by tools.
    pub used_tokens: AtomicU64,
    /// The tokens reserved by the run's model calls in flight.
    pub reserved_tokens: AtomicU64,
    /// The untrusted flag at the start of the latest write.
    pub is_untrusted: AtomicBool,
    pub pending_side_effects: Mutex<PendingSideEffects>,
    /// The id of the latest proposal that this attempt made.
    pub last_proposal_id: Mutex<Option<Arc<str>>>,
}

/// The origin of a run that makes a single call and uses no model.
pub(crate) enum DirectCall {
    Call,
    Edit(Box<Proposal>),
    Approval(Box<Proposal>),
}

impl DirectCall {
    pub(crate) fn get_proposal(&self) -> Option<&Proposal> {
        match self {
            Self::Call => None,
            Self::Edit(proposal) | Self::Approval(proposal) => Some(proposal),
        }
    }
}

/// Side effects of tool calls that are not yet journalled.
#[derive(Default)]
pub(crate) struct PendingSideEffects {
    /// The spend of tools' model calls.
    pub spend: Option<Spend>,
    pub read_permissions: PermissionSet,
    pub notes: BTreeMap<String, Value>,
    pub follow_ups: Vec<FollowUp>,
    pub child: Option<Arc<ChildResult>>,
}

impl RunContext {
    pub(crate) async fn new(
        journal: &JournalWriter,
        run: &Run,
        policy: &Policy,
        facts: &SiteFacts,
        timeout: Duration,
    ) -> Result<Self, Error> {
        let engine = journal.engine.clone();
        let site = &journal.lease.site;
        let load_proposal = async |id: &ProposalId| {
            retry_on_unavailable(|| engine.repository.load_required(site, id.as_str()))
                .await
                .map(|(proposal, _)| Box::new(proposal))
        };
        let direct_call = match &run.origin {
            Origin::Call => Some(DirectCall::Call),
            Origin::Edit(id) => Some(DirectCall::Edit(load_proposal(id).await?)),
            Origin::Approval(id) => Some(DirectCall::Approval(load_proposal(id).await?)),
            _ => None,
        };
        let model = match policy.get_model(&engine) {
            Err(error) if direct_call.is_some() => Arc::new(Model::missing(&error)),
            model => model?.clone(),
        };
        let agent = &policy.agent;
        let source_proposal = direct_call.as_ref().and_then(DirectCall::get_proposal);
        let task_name = run.task.as_ref().map(|task| &task.name);
        let scope = RunScope {
            site: site.clone(),
            run: run.id.clone(),
            actor: journal.actor.as_ref().unwrap_or(&agent.user).clone(),
            people: run.people.clone(),
            agent_name: agent.form.name.clone(),
            task_name: task_name
                .or(source_proposal.and_then(|proposal| proposal.internal.task_name.as_ref()))
                .cloned(),
            facts: facts.clone(),
            web_hosts: agent
                .form
                .web_hosts
                .iter()
                .filter(|host| policy.is_web_host_allowed(host))
                .cloned()
                .collect(),
        };
        let budgets = policy.list_agents().map(|agent| agent.form.budget.tokens_per_run);
        let token_limit = budgets
            .chain([run.internal.token_limit])
            .flatten()
            .fold(engine.limits.run_tokens, u64::min);
        Ok(Self {
            scope,
            catalog: policy.catalog.clone(),
            lease: journal.lease.clone(),
            agent: run.agent.clone(),
            thread: run.thread.clone(),
            task: run.task.clone(),
            parent: run.parent.clone(),
            agent_users: policy
                .list_service_users()
                .filter(|_| direct_call.is_none())
                .cloned()
                .collect(),
            direct_call,
            origin: run.origin.clone(),
            depth: run.depth,
            round_limit: policy
                .list_agents()
                .filter_map(|agent| agent.form.budget.rounds)
                .fold(u32::MAX, u32::min),
            notes: journal.state.notes.clone().into(),
            is_private: run.is_private(),
            active_run: journal.active_run.clone(),
            model,
            budget_counters: journal.budget_counters.clone_without_charges(),
            deadline: engine.now_millis().saturating_add(to_millis(timeout)),
            token_limit,
            used_tokens: journal.state.spend.usage.tokens().into(),
            reserved_tokens: 0.into(),
            is_untrusted: false.into(),
            pending_side_effects: Mutex::default(),
            last_proposal_id: Mutex::default(),
            engine,
        })
    }

    pub(crate) fn to_site_context(&self) -> SiteContext {
        SiteContext { engine: self.engine.clone(), id: self.scope.site.clone() }
    }

    /// Lists the users who must all be authorized. People precede service users, because a person's
    /// missing permission is the more useful denial reason.
    pub(crate) fn list_principals(&self) -> impl Iterator<Item = &UserId> {
        self.scope.people.iter().chain(&self.agent_users)
    }

    /// Records permissions that a read has used. Skipped for a private run, whose result is not
    /// shared.
    pub(crate) fn record_read_permissions(
        &self,
        update_permissions: impl FnOnce(&mut PermissionSet),
    ) {
        if !self.is_private {
            update_permissions(&mut self.pending_side_effects.lock().read_permissions);
        }
    }

    pub(crate) fn collect_notes(&self, output: &mut CallOutput) {
        for (key, value) in std::mem::take(&mut output.notes) {
            if self.notes.lock().insert(key.clone(), value.clone()).as_ref() != Some(&value) {
                self.pending_side_effects.lock().notes.insert(key, value);
            }
        }
    }

    /// Removes the dismissed findings from `effects`. If the store fails, the run's end removes them.
    pub(crate) async fn remove_dismissed_findings(&self, effects: &mut [Effect]) {
        match self.engine.repository.load_dismissal_index(&self.scope.site).await {
            Ok(index) => {
                let checks = effects.iter_mut().filter_map(|effect| match effect {
                    Effect::Found(findings) => Some(findings),
                    _ => None,
                });
                index.remove_dismissed(checks, &self.engine.secrets);
            }
            Err(error) => tracing::warn!(%error, "failed to load the dismissal index"),
        }
    }

    pub(crate) fn is_dry_run(&self) -> bool {
        self.task.as_ref().is_some_and(|task| task.dry_run)
    }

    /// Where the run's drafts go when it ends.
    pub(crate) fn get_draft_target(&self) -> DraftTarget {
        match &self.direct_call {
            Some(direct_call) => direct_call
                .get_proposal()
                .map_or(DraftTarget::Drafts, |proposal| proposal.internal.draft_target.clone()),
            None => self.task.as_ref().map(|task| task.drafts.clone()).unwrap_or_default(),
        }
    }

    /// Returns the scope under which the run's proposals are stored.
    pub(crate) fn get_proposal_scope(&self) -> Arc<str> {
        match (
            self.direct_call.as_ref().and_then(DirectCall::get_proposal),
            &self.thread,
            &self.task,
        ) {
            (Some(source_proposal), ..) => source_proposal.internal.scope.clone(),
            (_, Some(thread), _) => thread.into(),
            (_, _, Some(task)) => (&task.id).into(),
            _ => self.parent.as_ref().unwrap_or(&self.scope.run).into(),
        }
    }

    pub(crate) fn sanitize_label(&self, label: String) -> Arc<str> {
        truncate_chars(&self.engine.secrets.to_masked(label), 200).into()
    }
}
