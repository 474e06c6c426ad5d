//! Agents and their settings.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use site_agent_tools::engine::{ApprovalPolicy, ToolDefinition};
use site_agent_tools::{AgentId, AgentProfile, Risk, UserId};

use crate::domain::recipients::Recipients;
use crate::domain::trigger::Trigger;

/// An AI worker on one site.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Agent {
    /// Its id within the site, derived from its initial name.
    pub id: AgentId,
    /// Incremented whenever its form changes. An edit must give the revision that it is based on.
    pub revision: u64,
    /// The service user that it acts as. The host chooses it.
    pub user: UserId,
    /// The agent whose specialist it is.
    pub parent: Option<AgentId>,
    /// Its own specialists.
    pub specialists: Vec<AgentId>,
    /// Whether it is soft-deleted: retained only so that its work still has an author.
    pub deleted: bool,
    /// Its definition.
    pub form: AgentForm,
    /// The actions that an admin enabled. Live calls are allowed only for these, even if a live
    /// tool is added to another action later.
    #[serde(skip)]
    pub(crate) admin_enabled_actions: BTreeSet<String>,
}

impl Agent {
    pub(crate) fn new(id: AgentId, parent: Option<AgentId>, form: AgentForm) -> Self {
        Self {
            id,
            revision: 1,
            user: "".into(),
            parent,
            specialists: Vec::new(),
            deleted: false,
            form,
            admin_enabled_actions: BTreeSet::new(),
        }
    }

    /// The setting for a call to `tool` that has this `risk`.
    pub(crate) fn get_access(&self, tool: &ToolDefinition, risk: Risk) -> Access {
        let default = if tool.third_party { Access::Off } else { Access::Allow };
        if is_live_call(tool, risk) && !self.admin_enabled_actions.contains(&tool.action) {
            return Access::Off;
        }
        self.form.actions.get(&tool.action).copied().unwrap_or(default)
    }

    pub(crate) fn to_profile(&self) -> AgentProfile {
        let mut profile = AgentProfile::new(&self.id, &self.form.name, &self.form.role);
        profile.avatar.clone_from(&self.form.avatar);
        profile
    }
}

/// An agent's definition: all its editable fields.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AgentForm {
    /// Its display name.
    pub name: String,
    /// Its avatar image, as the host's media id or a URL.
    #[serde(default)]
    pub avatar: Option<String>,
    /// What it is for. A specialist's parent reads this to decide what to delegate to it.
    #[serde(default)]
    pub description: String,
    /// Its instructions, included in the prompt of every run.
    #[serde(default)]
    pub instructions: String,
    /// The [skills](crate::Builder::skill) in its prompt, by name.
    #[serde(default)]
    pub skills: Vec<String>,
    /// Its service user's role. Assigning one requires `agents.grant_role` on it.
    #[serde(default = "get_default_role")]
    pub role: String,
    /// Disabling it stops its runs and its specialists' runs, and suspends their tasks and
    /// triggers.
    #[serde(default = "get_default_enabled")]
    pub enabled: bool,
    /// The actions that differ from their defaults: `Allow` for the host's own reads, drafts and
    /// setup proposals, and `Off` for live and third-party tools.
    #[serde(default)]
    pub actions: BTreeMap<String, Access>,
    /// One of the registered models. `None` is its parent's, or the site's.
    #[serde(default)]
    pub model: Option<String>,
    /// Its own limits.
    #[serde(default)]
    pub budget: Budget,
    /// Runs per hour for each of its triggers, and for all its chats together. It can only lower
    /// the instance's limits.
    #[serde(default)]
    pub runs_per_hour: Option<u32>,
    /// The default recipients of its tasks' reports.
    #[serde(default)]
    pub delivery: Recipients,
    /// Who may chat with it.
    #[serde(default)]
    pub chat: ChatAccess,
    /// Its triggers.
    #[serde(default)]
    pub triggers: Vec<Trigger>,
    /// The host names from which it may read pages. Only an admin adds one.
    #[serde(default)]
    pub web_hosts: Vec<String>,
}

impl AgentForm {
    /// An agent with the role `author` and every default.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            avatar: None,
            description: String::new(),
            instructions: String::new(),
            skills: Vec::new(),
            role: get_default_role(),
            enabled: true,
            actions: BTreeMap::new(),
            model: None,
            budget: Budget::default(),
            runs_per_hour: None,
            delivery: Recipients::default(),
            chat: ChatAccess::default(),
            triggers: Vec::new(),
            web_hosts: Vec::new(),
        }
    }
}

pub(crate) fn get_default_role() -> String {
    "author".into()
}

fn get_default_enabled() -> bool {
    true
}

/// Whether an agent may use the tools of one action.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// They are neither shown to the model nor run.
    Off,
    /// Each call becomes a [proposal](crate::Proposal).
    Ask,
    /// Calls run. For a live tool this applies only in a run of a task with `publishes` set that
    /// has read no untrusted text, and means `Ask` everywhere else.
    Allow,
}

/// An agent's own limits. `None` inherits the instance's [`Limits`](crate::Limits).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Budget {
    /// Tokens in one run. It can only lower the instance's limit.
    pub tokens_per_run: Option<u64>,
    /// Tokens in a calendar month (UTC). What a specialist uses counts for its parent too.
    pub tokens_per_month: Option<u64>,
    /// Replies with tool calls in one run. The instance's limit on calls also applies.
    pub rounds: Option<u32>,
    /// The timeout of a chat run, in seconds. Like `background_seconds`, it replaces the instance's
    /// time limit for a run, up to its limit for all attempts.
    pub chat_seconds: Option<u32>,
    /// The timeout of any other run, in seconds.
    pub background_seconds: Option<u32>,
}

/// Who may chat with an agent. Besides managers, only they can give it tasks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChatAccess {
    /// Everyone with `agents.use`.
    #[default]
    Everyone,
    /// Those who also hold this host permission.
    Needs(String),
    /// Nobody.
    Nobody,
}

/// Whether the agent itself changes the live site. A setup tool does not count: its call is always
/// a proposal, which a user applies.
pub(crate) fn is_live_call(tool: &ToolDefinition, risk: Risk) -> bool {
    risk == Risk::Live && !matches!(tool.approval_policy, ApprovalPolicy::Always(_))
}
