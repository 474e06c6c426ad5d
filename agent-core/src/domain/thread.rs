//! Chat threads.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use site_agent_tools::{AgentId, ProposalId, ThreadId, UserId};

/// One user's conversation with one agent. Only they and admins can read it. Its messages are
/// [its runs](crate::RunFilter::Thread).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Thread {
    /// Its id.
    pub id: ThreadId,
    /// The agent.
    pub agent: AgentId,
    /// The user.
    pub owner: UserId,
    /// The start of the first message.
    pub title: String,
    /// When the last message was sent.
    pub updated_at: DateTime<Utc>,
    /// The proposals whose outcome has been reported to the agent.
    #[serde(skip)]
    pub(crate) reported_proposals: Vec<ProposalId>,
    /// A digest of its owner and its [client-assigned name](crate::Ask::thread_named).
    #[serde(skip)]
    pub(crate) alias: Option<Arc<str>>,
}
