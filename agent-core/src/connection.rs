//! External tool servers that an admin connects to a site, and the interface to their protocol.
//!
//! `site-agent-providers` has a [`Connector`] for MCP.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use site_agent_tools::{HostError, Risk, ToolError};

/// The host's permission that a call to a connected tool needs. The target is the tool's name.
pub const PERMISSION: &str = "connections.use";

/// A client for external tool servers. Any site's admin chooses the URL, so apply an outbound
/// policy to it.
#[async_trait]
pub trait Connector: Send + Sync + 'static {
    /// Lists the server's tools. The error is shown to an admin.
    async fn tools(&self, server: &Server) -> Result<Vec<RemoteTool>, HostError>;

    /// Calls `tool`. Once the request may have been sent, report a failure as
    /// [`outcome_unknown`](ToolError::outcome_unknown).
    async fn call(
        &self,
        server: &Server,
        tool: &RemoteTool,
        arguments: Map<String, Value>,
    ) -> Result<Value, ToolError>;
}

/// A server's URL and credentials. The library masks the token, and a URL path long enough to
/// contain one, in whatever a [`Connector`] returns.
#[derive(Clone, Serialize, Deserialize)]
pub struct Server {
    pub(crate) url: String,
    pub(crate) token: Option<String>,
}

impl Server {
    /// Its `http` or `https` URL.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Its bearer token.
    pub fn token(&self) -> Option<&str> {
        self.token.as_deref()
    }

    pub(crate) fn get_origin(&self) -> String {
        url::Url::parse(&self.url).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Server").field(&self.get_origin()).finish()
    }
}

/// A tool as its server describes it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RemoteTool {
    /// Its name on the server.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub schema: Value,
    /// Whether the server declares the tool read-only.
    pub claims_read_only: bool,
}

/// What an admin enters to connect a server.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectionForm {
    /// Up to 24 letters, digits and dashes. It starts the names of the server's tools.
    pub name: String,
    /// The server's URL. It is write-only.
    pub url: String,
    /// A bearer token. It is write-only.
    #[serde(default)]
    pub token: Option<String>,
}

impl std::fmt::Debug for ConnectionForm {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ConnectionForm").field("name", &self.name).finish_non_exhaustive()
    }
}

/// A connected server.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Connection {
    /// Its name on this site.
    pub name: String,
    /// The scheme, host and port of its URL.
    pub origin: String,
    /// Whether it has a token.
    pub has_token: bool,
    /// Its tools, as they were when it was last connected or refreshed.
    pub tools: Vec<ConnectedTool>,
    /// Why each of its other tools cannot be used.
    pub skipped: Vec<String>,
}

/// A tool of a connected server.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ConnectedTool {
    /// Its name on this site, such as `crm__find_contact`.
    pub name: String,
    /// The server's description, which the model is shown.
    pub description: String,
    /// The JSON Schema of its arguments, whose descriptions the model is shown too.
    pub schema: Value,
    /// The action that controls access to it. It gets a new action, which is off, whenever the
    /// tool, its risk or the server's URL changes.
    pub action: String,
    /// Its risk: `live` until an admin changes it.
    pub risk: Risk,
    /// Whether the server declares the tool read-only. This is only a hint for the admin.
    pub claims_read_only: bool,
}
