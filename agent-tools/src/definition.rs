//! A tool's metadata: its schema, risk, permission and approval policy.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How much harm a call can do.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    /// Changes nothing.
    Read,
    /// Changes nothing that a visitor sees.
    Draft,
    /// May change what visitors see. Off until an admin turns it on.
    Live,
}

/// A tool's metadata, without its callbacks.
#[doc(hidden)]
#[derive(Debug, Clone)]
pub struct ToolDefinition {
    pub name: String,
    pub description: String,
    pub schema: Value,
    pub risk: Risk,
    pub can_raise_risk: bool,
    pub action: String,
    pub permission: String,
    pub vouches: bool,
    pub sends_off_site: bool,
    pub idempotent: bool,
    pub third_party: bool,
    pub finalizer_role: Option<FinalizerRole>,
    pub approval_policy: ApprovalPolicy,
    /// The tool validates its arguments itself, with more specific messages than the schema
    /// validator's.
    pub checks_arguments: bool,
    pub has_after_run: bool,
}

/// When a tool's calls become proposals, whatever the settings.
#[doc(hidden)]
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ApprovalPolicy {
    Never,
    ByPreview,
    /// Always. Holds the permission that is required to propose the call.
    Always(String),
}

/// The role of a tool that the library calls when a run ends.
#[doc(hidden)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FinalizerRole {
    Submit,
    AddToWorkstream,
}

impl ToolDefinition {
    pub(crate) fn new(name: &str, schema: Value) -> Self {
        Self {
            name: name.to_owned(),
            description: schema["description"].as_str().unwrap_or_default().to_owned(),
            schema,
            risk: Risk::Live,
            can_raise_risk: false,
            action: name.to_owned(),
            permission: name.to_owned(),
            vouches: false,
            sends_off_site: false,
            idempotent: false,
            third_party: false,
            finalizer_role: None,
            approval_policy: ApprovalPolicy::Never,
            checks_arguments: false,
            has_after_run: false,
        }
    }
}
