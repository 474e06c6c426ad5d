//! Records of agents, their revisions and their service users.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use site_agent_tools::{AgentId, UserId};

use crate::domain::agent::{Agent, AgentForm};
use crate::domain::agent_revision::AgentRevision;
use crate::domain::trigger::Trigger;
use crate::repository::stored_record::{StoredRecord, deserialize_with, serialize_with};
use crate::store::Tags;
use crate::util::serialization::is_default;

/// The tag of agents that have an automatic trigger.
pub(crate) const EVENT_LISTENER_TAG: &str = "listens";

pub(crate) fn format_revision_id(agent: &AgentId, revision: u64) -> String {
    format!("{agent}:{revision:020}")
}

impl StoredRecord for AgentRevision {
    const KIND: &'static str = "revision";

    fn id(&self) -> Arc<str> {
        format_revision_id(&self.agent, self.revision).into()
    }

    fn get_tags(&self) -> Tags {
        Tags { agent: Some((&self.agent).into()), ..Tags::default() }
    }
}

/// The index entry that maps a service user to its agent.
#[derive(Serialize, Deserialize)]
pub(crate) struct AgentUser {
    pub user: UserId,
    pub agent: AgentId,
}

impl StoredRecord for AgentUser {
    const KIND: &'static str = "agent_user";

    fn id(&self) -> Arc<str> {
        (&self.user).into()
    }
}

/// The stored form of [`Agent`]. The compiler checks that it lists every field.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Agent")]
struct AgentFormat {
    id: AgentId,
    revision: u64,
    user: UserId,
    parent: Option<AgentId>,
    specialists: Vec<AgentId>,
    deleted: bool,
    form: AgentForm,
    #[serde(rename = "by_admin", default, skip_serializing_if = "is_default")]
    admin_enabled_actions: BTreeSet<String>,
}

impl StoredRecord for Agent {
    const KIND: &'static str = "agent";

    fn id(&self) -> Arc<str> {
        (&self.id).into()
    }

    fn get_tags(&self) -> Tags {
        let is_listening = !self.deleted && self.form.triggers.iter().any(Trigger::is_automatic);
        Tags { parent: is_listening.then(|| EVENT_LISTENER_TAG.into()), ..Tags::default() }
    }

    fn encode(&self) -> serde_json::Result<String> {
        serialize_with(|serializer| AgentFormat::serialize(self, serializer))
    }

    fn decode(body: &[u8]) -> serde_json::Result<Self> {
        deserialize_with(body, |deserializer| AgentFormat::deserialize(deserializer))
    }
}
