//! Triggers: the ways, besides chat and schedules, to start an agent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use site_agent_tools::{AgentId, TaskId, UserId};

/// One way to start an agent. It is part of the agent's [form](crate::AgentForm::triggers).
///
/// ```
/// use site_agent_core::{On, Trigger};
///
/// let on = On::event("page.published").only("section", "news");
/// let trigger = Trigger::new("Check the news", on, "Check this page for broken links.");
/// assert!(!trigger.paused);
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Trigger {
    /// Its id. Leave it empty for a new one.
    #[serde(default)]
    pub id: String,
    /// Its display name, also shown in a "Send to…" menu.
    pub name: String,
    /// What starts it.
    pub on: On,
    /// What the agent is to do with the payload. With a task, it is added to the task's own.
    #[serde(default)]
    pub instruction: String,
    /// One of the agent's tasks to run, with its result kind and recipients. Without one it starts
    /// a plain run.
    #[serde(default)]
    pub task: Option<TaskId>,
    /// A host permission required of whoever fires it: the caller, the sender, or the event's
    /// actor.
    #[serde(default)]
    pub permission: Option<String>,
    /// A paused trigger starts nothing, and its runs that have not begun are stopped.
    #[serde(default)]
    pub paused: bool,
    /// The user whose permissions it runs with: whoever last edited it, other than to pause or
    /// rename it. The library sets this.
    #[serde(default)]
    pub owner: Option<UserId>,
}

impl Trigger {
    /// A trigger that starts a plain run.
    pub fn new(name: impl Into<String>, on: On, instruction: impl Into<String>) -> Self {
        Self {
            id: String::new(),
            name: name.into(),
            on,
            instruction: instruction.into(),
            task: None,
            permission: None,
            paused: false,
            owner: None,
        }
    }

    /// Sets [`task`](Self::task).
    pub fn task(self, task: &TaskId) -> Self {
        Self { task: Some(task.clone()), ..self }
    }

    /// Sets [`permission`](Self::permission).
    pub fn permission(self, permission: impl Into<String>) -> Self {
        Self { permission: Some(permission.into()), ..self }
    }

    pub(crate) fn accepts_item(&self, gesture: Gesture, kind: &str) -> bool {
        let ((On::SendTo { kinds }, Gesture::SendTo) | (On::Drop { kinds }, Gesture::Drop)) =
            (&self.on, gesture)
        else {
            return false;
        };
        let matches_kind =
            |accepted_kind: &String| accepted_kind.trim().eq_ignore_ascii_case(kind.trim());
        !self.paused && (kinds.is_empty() || kinds.iter().any(matches_kind))
    }

    pub(crate) fn is_automatic(&self) -> bool {
        !self.paused && matches!(self.on, On::Event { .. } | On::AgentResult { .. })
    }
}

/// What starts a [`Trigger`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum On {
    /// A user [drops](Gesture::Drop) something on the agent.
    Drop {
        /// The kinds of entity that it accepts. An empty list accepts all.
        #[serde(default)]
        kinds: Vec<String>,
    },
    /// A user picks it from a ["Send to…"](Gesture::SendTo) menu.
    SendTo {
        /// The kinds of entity that it accepts. An empty list accepts all.
        #[serde(default)]
        kinds: Vec<String>,
    },
    /// The host [emits](crate::Site::emit) an event.
    Event {
        /// One of the host's [kinds of event](crate::EventKind).
        event: String,
        /// The expected value of each payload field: a value, a list of alternatives, or a prefix
        /// followed by `*`. Matching is case-insensitive.
        #[serde(default)]
        filter: Map<String, Value>,
    },
    /// An authenticated user [invokes](crate::Site::invoke) the agent.
    Endpoint,
    /// Another agent finishes a task or a triggered run. Chats are private, and start nothing.
    AgentResult {
        /// That agent.
        agent: AgentId,
    },
}

impl On {
    /// Every event of this kind.
    pub fn event(event: impl Into<String>) -> Self {
        Self::Event { event: event.into(), filter: Map::new() }
    }

    /// Adds to an event's filter. It does nothing to any other kind.
    pub fn only(mut self, field: &str, value: impl Into<Value>) -> Self {
        if let Self::Event { filter, .. } = &mut self {
            filter.insert(field.to_owned(), value.into());
        }
        self
    }
}

/// How a user sends an item to an agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Gesture {
    /// From a "Send to…" menu.
    SendTo,
    /// By dropping it on the agent.
    Drop,
}
