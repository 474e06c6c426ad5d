//! Audit rows, which record who did what without any content, and their filter.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use site_agent_tools::{AgentId, ProposalId, RunId, UserId};

use crate::domain::step::StepStatus;
use crate::util::id::generate_id;

/// One call, decision, refusal or change of settings. It holds no arguments, results or text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AuditRow {
    /// Rows that were stored later have greater ids. A run's reads are stored when it ends.
    pub id: String,
    /// When it happened.
    pub at: DateTime<Utc>,
    /// What happened, such as `tool.called`, `proposal.accepted` or `agent.updated`.
    pub event: String,
    /// Its outcome.
    pub outcome: StepStatus,
    /// Who did it: an agent's service user, or a human user.
    pub actor: UserId,
    /// The users whom the agent acted for.
    pub on_behalf_of: Vec<UserId>,
    /// The agent that acted, or that it is about.
    pub agent: Option<AgentId>,
    /// Its run.
    pub run: Option<RunId>,
    /// The tool that was called or proposed.
    pub tool: Option<String>,
    /// What was acted on.
    pub target: Option<String>,
    /// The proposal that it is about.
    pub proposal: Option<ProposalId>,
}

impl AuditRow {
    pub(crate) fn new(
        now: DateTime<Utc>,
        actor: &UserId,
        event: &str,
        target: Option<String>,
    ) -> Self {
        Self {
            id: generate_id().to_string(),
            at: now,
            event: event.to_owned(),
            outcome: StepStatus::Done,
            actor: actor.clone(),
            on_behalf_of: Vec::new(),
            agent: None,
            run: None,
            tool: None,
            target,
            proposal: None,
        }
    }

    pub(crate) fn involves_user(&self, user_id: &UserId) -> bool {
        self.actor == *user_id || self.on_behalf_of.contains(user_id)
    }
}

/// Which audit rows to list. A row must match every field that is set.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AuditFilter {
    /// Those by or about this agent.
    pub agent: Option<AgentId>,
    /// Those of this run.
    pub run: Option<RunId>,
    /// Those where this user acted, or was acted for.
    pub person: Option<UserId>,
    /// Those of this event, or of a family such as `proposal`.
    pub event: Option<String>,
    /// Those of this tool.
    pub tool: Option<String>,
    /// Those with this outcome.
    pub outcome: Option<StepStatus>,
    /// Those from this time on.
    pub since: Option<DateTime<Utc>>,
    /// Those before this time.
    pub until: Option<DateTime<Utc>>,
}

impl AuditFilter {
    /// One run's rows.
    pub fn run(run: &RunId) -> Self {
        Self { run: Some(run.clone()), ..Self::default() }
    }

    pub(crate) fn matches_row(&self, row: &AuditRow) -> bool {
        let matches_event =
            |event: &String| row.event == *event || row.event.split('.').next() == Some(event);
        (self.agent.is_none() || self.agent == row.agent)
            && (self.tool.is_none() || self.tool == row.tool)
            && self.person.as_ref().is_none_or(|person| row.involves_user(person))
            && self.event.as_ref().is_none_or(matches_event)
            && self.outcome.is_none_or(|outcome| outcome == row.outcome)
            && self.since.is_none_or(|since| row.at >= since)
            && self.until.is_none_or(|until| row.at < until)
    }
}
