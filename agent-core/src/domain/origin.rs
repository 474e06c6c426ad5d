//! The origin of a run: the event or user action that started it.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use site_agent_tools::{ProposalId, RunId};

/// What started a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Origin {
    /// A user's message.
    Chat,
    /// A task's slot, which was due at this time.
    Schedule(DateTime<Utc>),
    /// A user who ran a task manually.
    ByHand,
    /// The host's event of this name.
    Event(String),
    /// A call to the agent's endpoint.
    Endpoint,
    /// A "Send to…" menu.
    SendTo,
    /// Something that was dropped on the agent.
    Drop,
    /// The result of this run of another agent.
    AgentResult(RunId),
    /// Its [parent](crate::Run::parent).
    Delegation,
    /// A follow-up that a tool requested in this earlier run of the same thread.
    FollowUp(RunId),
    /// A user who accepted this proposal.
    Approval(ProposalId),
    /// A user who edited this proposal.
    Edit(ProposalId),
    /// A user's [direct call](crate::Site::call_tool).
    Call,
}

impl Origin {
    /// Whether the run is one call, made as a user, with no model.
    pub fn is_direct(&self) -> bool {
        matches!(self, Self::Approval(_) | Self::Edit(_) | Self::Call)
    }

    /// Whether a model generated any part of the request.
    pub(crate) fn is_model_generated(&self) -> bool {
        matches!(self, Self::Delegation | Self::FollowUp(_))
    }
}
