//! Records of threads, their checklists and their retention.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use site_agent_tools::{AgentId, ProposalId, SiteId, ThreadId, UserId};

use crate::domain::checklist::StoredChecklist;
use crate::domain::thread::Thread;
use crate::repository::stored_record::{StoredRecord, deserialize_with, serialize_with};
use crate::store::{Change, Tags};
use crate::util::serialization::is_default;

/// The stored form of [`Thread`]. The compiler checks that it lists every field.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Thread")]
struct ThreadFormat {
    id: ThreadId,
    agent: AgentId,
    owner: UserId,
    title: String,
    updated_at: DateTime<Utc>,
    #[serde(rename = "told", default, skip_serializing_if = "is_default")]
    reported_proposals: Vec<ProposalId>,
    #[serde(default, skip_serializing_if = "is_default")]
    alias: Option<Arc<str>>,
}

impl StoredRecord for Thread {
    const KIND: &'static str = "thread";

    fn id(&self) -> Arc<str> {
        (&self.id).into()
    }

    fn get_tags(&self) -> Tags {
        Tags { agent: None, parent: self.alias.clone(), owner: Some((&self.owner).into()) }
    }

    fn get_index_time(&self) -> Option<i64> {
        Some(self.updated_at.timestamp_millis())
    }

    fn encode(&self) -> serde_json::Result<String> {
        serialize_with(|serializer| ThreadFormat::serialize(self, serializer))
    }

    fn decode(body: &[u8]) -> serde_json::Result<Self> {
        deserialize_with(body, |deserializer| ThreadFormat::deserialize(deserializer))
    }
}

impl StoredRecord for StoredChecklist {
    const KIND: &'static str = "checklist";

    fn id(&self) -> Arc<str> {
        (&self.thread).into()
    }
}

/// The state of a paginated scan for expired threads. The store's index serves only the instance's
/// retention period, so a site with its own period needs a scan.
#[derive(Serialize, Deserialize)]
pub(crate) struct ThreadSweep {
    #[serde(rename = "due")]
    pub(crate) due_at: i64,
    pub(crate) cursor: Option<String>,
}

impl StoredRecord for ThreadSweep {
    const KIND: &'static str = "sweep";

    fn id(&self) -> Arc<str> {
        "".into()
    }

    fn get_index_time(&self) -> Option<i64> {
        Some(self.due_at)
    }
}

impl ThreadSweep {
    /// Returns the change to commit when the site's retention period changes.
    pub(crate) fn restart(site: &SiteId) -> Change {
        Self { due_at: 0, cursor: None }.put(site)
    }
}
