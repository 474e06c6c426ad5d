//! An agent's saved revisions, and the differences between them.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use site_agent_tools::{AgentId, FieldChange, UserId};

use crate::domain::agent::{Agent, AgentForm};

/// An agent's form, as someone saved it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AgentRevision {
    /// The agent.
    pub agent: AgentId,
    /// Its [revision](Agent::revision) after the save.
    pub revision: u64,
    /// Who saved it.
    pub by: UserId,
    /// When it was saved.
    pub at: DateTime<Utc>,
    /// What they saved.
    pub form: AgentForm,
}

impl AgentRevision {
    pub(crate) fn new(now: DateTime<Utc>, agent: &Agent, by: &UserId) -> Self {
        let Agent { id, revision, form, .. } = agent.clone();
        Self { agent: id, revision, by: by.clone(), at: now, form }
    }
}

/// The top-level fields in which two values differ.
pub(crate) fn diff_fields<T: Serialize>(before: Option<&T>, after: Option<&T>) -> Vec<FieldChange> {
    let [before, after] =
        [before, after].map(|value| serde_json::to_value(value).unwrap_or_default());
    let fields =
        [&before, &after].into_iter().filter_map(Value::as_object).flat_map(|object| object.keys());
    let to_change = |field: &String| FieldChange {
        field: field.clone(),
        before: before[field].clone(),
        after: after[field].clone(),
    };
    let changes = fields.collect::<BTreeSet<_>>().into_iter().map(to_change);
    changes.filter(|change| change.before != change.after).collect()
}
