//! The record of a run.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use site_agent_tools::{AgentId, RunId, ThreadId, UserId, permission};

use crate::domain::agent::Agent;
use crate::domain::data_subject::DataSubject;
use crate::domain::findings::StoredFindings;
use crate::domain::origin::Origin;
use crate::domain::permission_set::PermissionSet;
use crate::domain::reason::{Cause, Reason};
use crate::domain::run_result::{RunResult, UndoItem};
use crate::domain::run_status::RunStatus;
use crate::domain::task_form::TaskRun;
use crate::model::Usage;
use crate::util::id::generate_id;
use crate::util::markdown::markdown_to_html;

/// An agent's work on one chat message, task, trigger or accepted proposal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
#[schemars(rename = "RunRecord")]
pub struct Run {
    /// Its id.
    pub id: RunId,
    /// The agent that does it.
    pub agent: AgentId,
    /// What started it.
    pub origin: Origin,
    /// The id of the agent's [trigger](crate::Trigger) that it came through.
    pub trigger: Option<String>,
    /// The length of the trigger chain that led to it.
    pub depth: u32,
    /// The run that delegated to it.
    pub parent: Option<RunId>,
    /// The users on whose behalf it runs. It can do nothing that one of them could not.
    pub people: Vec<UserId>,
    /// Its chat thread.
    pub thread: Option<ThreadId>,
    /// Its task.
    pub task: Option<Box<TaskRun>>,
    /// In a chat, the user's message, as plain text.
    pub message: String,
    /// The number of images attached to the message.
    pub images: usize,
    /// Its status.
    pub status: RunStatus,
    /// Until when it is deferred, by an hourly limit or for a retry after a transient failure.
    pub held_until: Option<DateTime<Utc>>,
    /// Why it did not succeed or, while it waits for a retry, why the last attempt failed.
    pub reason: Option<Reason>,
    /// The model's final reply, as Markdown that is safe to render. It is not evidence of what
    /// was done: [`result`](Self::result) is.
    pub answer: String,
    /// What it did, computed from what its tools reported.
    pub result: RunResult,
    /// The outcome of [undoing](crate::Site::undo) it, if it was undone.
    pub undone: Vec<UndoItem>,
    /// Whether it, or its thread before it, read untrusted text.
    pub untrusted: bool,
    /// The tokens that it used. Like the metrics below, this is set when it ends.
    pub usage: Usage,
    /// The cost of those tokens, in millionths of the host's currency.
    pub cost: u64,
    /// How many calls the model made.
    pub tool_calls: u32,
    /// The number of replies that contained tool calls.
    pub rounds: u32,
    /// How many times its earlier messages were replaced with a summary.
    pub compactions: u32,
    /// What its tools [noted](crate::Context::note), such as the version of a theme kit.
    pub notes: BTreeMap<String, serde_json::Value>,
    /// How often it was started: more than once after a crash.
    pub attempts: u32,
    /// When it was queued.
    pub created_at: DateTime<Utc>,
    /// When a worker first claimed it.
    pub started_at: Option<DateTime<Utc>>,
    /// When it ended.
    pub finished_at: Option<DateTime<Utc>>,
    /// The versions of the code that last executed it.
    pub versions: Versions,
    /// In a list, the long fields that are empty or shortened. A key is the field's path, such as
    /// `answer` or `result.effects`. Its value is the field's full length: the bytes of a text, or
    /// the elements of a list. [`Site::run`](crate::Site::run) omits nothing.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub omitted: BTreeMap<String, usize>,
    #[serde(skip)]
    pub(crate) internal: RunInternal,
}

impl Run {
    pub(crate) fn new(
        agent: &Agent,
        origin: Origin,
        people: Vec<UserId>,
        now: DateTime<Utc>,
        versions: Versions,
    ) -> Self {
        let timeout_seconds = match origin {
            Origin::Chat => agent.form.budget.chat_seconds,
            _ => agent.form.budget.background_seconds.filter(|_| !origin.is_direct()),
        };
        Self {
            id: generate_id().into(),
            agent: agent.id.clone(),
            origin,
            trigger: None,
            depth: 0,
            parent: None,
            people,
            message: String::new(),
            held_until: None,
            undone: Vec::new(),
            internal: RunInternal {
                parent_agent: agent.parent.clone(),
                timeout_seconds,
                ..RunInternal::default()
            },
            thread: None,
            task: None,
            status: RunStatus::Queued,
            reason: None,
            answer: String::new(),
            result: RunResult::default(),
            untrusted: false,
            usage: Usage::default(),
            cost: 0,
            tool_calls: 0,
            images: 0,
            rounds: 0,
            compactions: 0,
            notes: BTreeMap::new(),
            attempts: 0,
            created_at: now,
            started_at: None,
            finished_at: None,
            versions,
            omitted: BTreeMap::new(),
        }
    }

    /// The [`answer`](Self::answer) as HTML that is safe to put in a page.
    pub fn answer_html(&self) -> String {
        markdown_to_html(&self.answer)
    }

    /// The queue slot in which it is serialized with other runs.
    pub(crate) fn get_slot(&self) -> Arc<str> {
        match (&self.thread, &self.task) {
            _ if self.parent.is_some() => (&self.id).into(),
            (Some(thread), _) => thread.into(),
            (_, Some(task)) => (&task.id).into(),
            _ => (&self.id).into(),
        }
    }

    /// Whether it starts with its task's precheck. A child run never does.
    pub(crate) fn has_precheck(&self) -> bool {
        self.parent.is_none() && self.task.as_ref().is_some_and(|task| task.precheck.is_some())
    }

    /// Whether only its own users and admins may read its content.
    pub(crate) fn is_private(&self) -> bool {
        self.thread.is_some() || self.origin.is_direct() || self.internal.is_private
    }

    /// Removes all messages and results, keeping only the metadata and metrics.
    pub(crate) fn without_content(mut self) -> Self {
        self.redact_content();
        Self {
            result: RunResult::default(),
            undone: Vec::new(),
            omitted: BTreeMap::new(),
            internal: Default::default(),
            ..self
        }
    }

    /// Removes the conversation's text and the findings. Effects and usage are retained.
    pub(crate) fn redact_content(&mut self) {
        self.message.clear();
        self.answer.clear();
        self.notes.clear();
        self.result.report = None;
        self.result.findings.clear();
        self.internal.findings.clear();
        self.result.refusals.clear();
        self.result.planned.clear();
        self.result.links.clear();
        self.result.not_done.clear();
        self.result.drafts.iter_mut().for_each(|draft| draft.left_because = None);
        if let Some(reason) = self.reason.as_mut().filter(|reason| reason.cause == Cause::Call) {
            reason.message.clear();
        }
    }

    /// The permission that lets someone read a run that is not theirs.
    pub(crate) fn get_reader_permission(&self) -> &'static str {
        if self.is_private() { permission::ADMIN } else { permission::MANAGE }
    }
}

/// The fields of a run that are stored but not exposed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct RunInternal {
    /// If its agent is a specialist, the parent agent, which is also charged.
    pub parent_agent: Option<AgentId>,
    /// The parent run's remaining tokens when it delegated.
    #[serde(rename = "tokens")]
    pub token_limit: Option<u64>,
    /// The agent's override of the run timeout.
    #[serde(rename = "seconds")]
    pub timeout_seconds: Option<u32>,
    /// Whether its parent is private.
    #[serde(rename = "private")]
    pub is_private: bool,
    /// The permissions that its writes used.
    #[serde(rename = "wrote")]
    pub write_permissions: PermissionSet,
    /// The people whose data its payload contains.
    #[serde(rename = "about", default, skip_serializing_if = "Vec::is_empty")]
    pub data_subjects: Vec<DataSubject>,
    /// The findings that `RunResult::findings` counts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<StoredFindings>,
    /// Whether `findings`, `write_permissions` and the fields in `Run::omitted` are in a
    /// `RunDetail` instead.
    #[serde(skip)]
    pub is_abridged: bool,
}

/// The versions of the code that executed a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Versions {
    /// This library's version.
    pub library: String,
    /// The version of the library's fixed prompt.
    pub prompt: u32,
    /// A digest of the registered tools' names, descriptions and schemas.
    pub tools: String,
    /// The versions of the agent's skills, by name.
    pub skills: BTreeMap<String, String>,
    /// The host's [`worker_version`](crate::Builder::worker_version).
    pub worker: u32,
}
