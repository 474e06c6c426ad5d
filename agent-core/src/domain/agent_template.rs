//! An agent's definition in a form that is portable between sites.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::agent::AgentForm;
use crate::domain::task_form::TaskForm;

/// An agent's definition, for a kit to ship as JSON.
///
/// It contains nothing site-specific or admin-only: no user, e-mail address, webhook, model or web
/// host, and no enabled live or third-party tool. Its triggers refer to a task by its index in
/// `tasks`, starting at `"0"`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AgentTemplate {
    /// The agent.
    pub form: AgentForm,
    /// Its tasks.
    #[serde(default)]
    pub tasks: Vec<TaskForm>,
    /// Its specialists, which have none of their own.
    #[serde(default)]
    pub specialists: Vec<AgentTemplate>,
}

impl AgentTemplate {
    /// An agent with no tasks or specialists.
    pub fn new(form: AgentForm) -> Self {
        Self { form, tasks: Vec::new(), specialists: Vec::new() }
    }
}
