//! A task's definition, and the copy of it that a run carries.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use site_agent_schedule::Schedule;
use site_agent_tools::{AgentId, TaskId};

use crate::domain::recipients::Recipients;

/// A task's editable fields.
///
/// ```
/// use site_agent_core::schedule::Schedule;
/// use site_agent_core::{Audience, Recipients, SendWhen, TaskForm};
///
/// let mut form = TaskForm::new("Quality check", "Check every published page.");
/// form.schedule = Some(Schedule::weekdays("8am")?);
/// form.recipients = Some(Recipients::to([Audience::Role("editor".into())]));
/// form.send_when = SendWhen::SomethingToReport;
/// # Ok::<(), site_agent_core::schedule::ScheduleError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TaskForm {
    /// Its display name.
    pub name: String,
    /// The agent that does it.
    #[serde(default = "AgentId::site_agent")]
    pub agent: AgentId,
    /// What to do, in plain language. The agent's own instructions still apply.
    pub instruction: String,
    /// When, in the site's time zone. Without one, it runs only manually.
    #[serde(default)]
    pub schedule: Option<Schedule>,
    /// What it produces, which decides the tools that it gets.
    #[serde(default)]
    pub result: ResultKind,
    /// Where its drafts go.
    #[serde(default)]
    pub drafts: DraftTarget,
    /// Who gets its report. `None` is the agent's [defaults](crate::AgentForm::delivery), or the
    /// task's owner if those name nobody.
    #[serde(default)]
    pub recipients: Option<Recipients>,
    /// When they get it.
    #[serde(default)]
    pub send_when: SendWhen,
    /// A paused task does not run on its schedule, and keeps its history.
    #[serde(default)]
    pub paused: bool,
    /// Whether it may use live tools that an admin has set to `Allow`, for as long as it has read
    /// nothing untrusted. Only a task that produces drafts can.
    #[serde(default)]
    pub publishes: bool,
    /// A check to run before the model is asked.
    #[serde(default)]
    pub precheck: Option<Precheck>,
}

impl TaskForm {
    /// A report by the Site agent, with no schedule.
    pub fn new(name: impl Into<String>, instruction: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            agent: AgentId::site_agent(),
            instruction: instruction.into(),
            schedule: None,
            result: ResultKind::default(),
            drafts: DraftTarget::default(),
            recipients: None,
            send_when: SendWhen::default(),
            paused: false,
            publishes: false,
            precheck: None,
        }
    }
}

/// What a task produces. Every kind can read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResultKind {
    /// A report. It cannot write.
    #[default]
    Report,
    /// Drafts. It gets the writing tools, except those of the action `comment`.
    Drafts,
    /// Comments on content. It gets the tools of the action `comment`.
    Comments,
    /// A short answer. It cannot write.
    Answer,
}

/// Where the library puts a task's drafts when its run ends. The model cannot change this.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DraftTarget {
    /// In the review queue.
    #[default]
    Review,
    /// They stay drafts.
    Drafts,
    /// In the workstream of this name, which is created if it is missing.
    Workstream(String),
}

/// When a task's report is sent. It is always stored with the run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SendWhen {
    /// After every run that did not fail and was not stopped by a user.
    #[default]
    Always,
    /// When the run changed something, or a problem is new or fixed. A run that made no check
    /// also sends if the model calls `send_report`, or if its precheck could not be made.
    SomethingToReport,
}

/// A call to a read tool that reports findings. It is made before the model is asked, and the
/// model is shown its result. If no problem is new or fixed, a task that sends only when there is
/// [something to report](SendWhen::SomethingToReport) ends there, and costs no tokens.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Precheck {
    /// The tool.
    pub tool: String,
    /// Its arguments.
    #[serde(default)]
    pub arguments: serde_json::Map<String, serde_json::Value>,
}

impl Precheck {
    /// A call to `tool` without arguments.
    pub fn new(tool: impl Into<String>) -> Self {
        Self { tool: tool.into(), arguments: serde_json::Map::new() }
    }

    pub(crate) fn format_arguments(&self) -> String {
        serde_json::Value::Object(self.arguments.clone()).to_string()
    }
}

/// A task snapshot, taken when a run of it was queued. It outlives the task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TaskRun {
    /// The task.
    pub id: TaskId,
    /// Its name.
    pub name: String,
    /// Its instruction.
    pub instruction: String,
    /// What it produces.
    pub result: ResultKind,
    /// Where its drafts go.
    pub drafts: DraftTarget,
    /// When its report is sent.
    pub send_when: SendWhen,
    /// Whether it may publish.
    pub publishes: bool,
    /// Its precheck.
    pub precheck: Option<Precheck>,
    /// Whether this run only shows what it would write and send.
    pub dry_run: bool,
}
