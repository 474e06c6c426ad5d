//! The record of a connected tool server.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use site_agent_tools::Risk;

use crate::connection::{ConnectedTool, Connection, RemoteTool};
use crate::domain::sealed::Sealed;
use crate::repository::stored_record::StoredRecord;
use crate::util::id::generate_id;

/// Stored separately from agents and settings, so that no response or export contains a secret.
#[derive(Serialize, Deserialize)]
pub(crate) struct ConnectionRecord {
    pub name: Arc<str>,
    pub origin: String,
    pub has_token: bool,
    /// The encrypted [`Server`](crate::connection::Server).
    pub server: Sealed,
    pub tools: Vec<PinnedTool>,
    pub skipped: Vec<String>,
}

impl StoredRecord for ConnectionRecord {
    const KIND: &'static str = "connection";

    fn id(&self) -> Arc<str> {
        self.name.clone()
    }
}

/// A snapshot of a remote tool as an admin reviewed it. The server cannot change it afterwards.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct PinnedTool {
    pub remote: RemoteTool,
    pub name: String,
    pub action: String,
    pub risk: Risk,
}

impl PinnedTool {
    /// Generates a unique action name, so the tool starts disabled for every agent.
    pub(crate) fn new(connection: &str, remote: RemoteTool, risk: Risk) -> Self {
        let name = format!("{connection}__{}", remote.name);
        let id = generate_id();
        Self { action: format!("{name}@{}", &id[id.len() - 8..]), name, remote, risk }
    }
}

impl From<ConnectionRecord> for Connection {
    fn from(record: ConnectionRecord) -> Self {
        let ConnectionRecord { name, origin, has_token, tools, skipped, .. } = record;
        let tools =
            tools.into_iter().map(|PinnedTool { remote, name, action, risk }| ConnectedTool {
                name,
                description: remote.description,
                schema: remote.schema,
                action,
                risk,
                claims_read_only: remote.claims_read_only,
            });
        Self { name: name.to_string(), origin, has_token, tools: tools.collect(), skipped }
    }
}
