//! The record of a proposal.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use site_agent_tools::{
    AgentId, Preview, ProposalId, ProposalStatus, RunId, TaskId, ThreadId, UserId,
};

use crate::domain::proposal::{Proposal, ProposalEnding, ProposalInternal};
use crate::repository::stored_record::{StoredRecord, deserialize_with, serialize_with};
use crate::store::Tags;
use crate::util::serialization::is_default;

/// The tag of open proposals that were sent to the admins.
pub(crate) const ADMIN_INBOX_TAG: &str = "admins";

/// The stored form of [`Proposal`]. The compiler checks that it lists every field.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Proposal")]
struct ProposalFormat {
    id: ProposalId,
    status: ProposalStatus,
    agent: AgentId,
    run: RunId,
    thread: Option<ThreadId>,
    task: Option<TaskId>,
    owner: UserId,
    sent_to_admins: bool,
    tool: String,
    arguments: String,
    preview: Preview,
    why: String,
    untrusted: bool,
    replaces: Option<ProposalId>,
    created_at: DateTime<Utc>,
    expires_at: DateTime<Utc>,
    ending: Option<ProposalEnding>,
    problem: Option<String>,
    #[serde(rename = "kept", default, skip_serializing_if = "is_default")]
    internal: ProposalInternal,
}

impl StoredRecord for Proposal {
    const KIND: &'static str = "proposal";

    fn id(&self) -> Arc<str> {
        (&self.id).into()
    }

    /// Only open proposals have the tags by which an inbox is listed.
    fn get_tags(&self) -> Tags {
        let is_open = !self.status.is_final();
        Tags {
            agent: (is_open && self.sent_to_admins).then(|| ADMIN_INBOX_TAG.into()),
            parent: Some(self.internal.scope.clone()),
            owner: is_open.then(|| (&self.owner).into()),
        }
    }

    fn get_index_time(&self) -> Option<i64> {
        match self.status {
            ProposalStatus::Pending => Some(self.expires_at.timestamp_millis()),
            _ => self.internal.delete_at,
        }
    }

    fn encode(&self) -> serde_json::Result<String> {
        serialize_with(|serializer| ProposalFormat::serialize(self, serializer))
    }

    fn decode(body: &[u8]) -> serde_json::Result<Self> {
        deserialize_with(body, |deserializer| ProposalFormat::deserialize(deserializer))
    }
}
