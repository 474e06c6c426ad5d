//! Proposals: tool calls that await approval, stored as plain data with no suspended future.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use site_agent_tools::{
    AgentId, Effect, Preview, ProposalId, ProposalStatus, RunId, TaskId, ThreadId, UserId,
};

use crate::domain::task_form::DraftTarget;

/// A call that runs only if a user accepts it, and then as that user.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Proposal {
    /// Its id.
    pub id: ProposalId,
    /// Its status.
    pub status: ProposalStatus,
    /// The agent that made it.
    pub agent: AgentId,
    /// The run that made it.
    pub run: RunId,
    /// The thread that it was made in.
    pub thread: Option<ThreadId>,
    /// The task that it was made for.
    pub task: Option<TaskId>,
    /// The user who accepts or declines it.
    pub owner: UserId,
    /// Whether the owner has sent it to the admins, any of whom can then decide too.
    pub sent_to_admins: bool,
    /// The tool that it calls.
    pub tool: String,
    /// The call's exact arguments, as JSON.
    pub arguments: String,
    /// Its preview.
    pub preview: Preview,
    /// Why the call needs approval, as plain text.
    pub why: String,
    /// Whether its run had read untrusted text. Show this with the preview.
    pub untrusted: bool,
    /// The proposal that a user edited to make this one.
    pub replaces: Option<ProposalId>,
    /// When it was made.
    pub created_at: DateTime<Utc>,
    /// When it can no longer be accepted.
    pub expires_at: DateTime<Utc>,
    /// How it ended, once it has.
    pub ending: Option<ProposalEnding>,
    /// Why it failed or is stale, or why the last attempt to accept or edit it was refused. The
    /// reason for an admin's attempt is omitted, and is in that admin's own run.
    pub problem: Option<String>,
    #[serde(skip)]
    pub(crate) internal: ProposalInternal,
}

impl Proposal {
    /// Whether this proposal supersedes `older`, which must be in the same scope.
    pub(crate) fn supersedes(&self, older: &Self) -> bool {
        let has_same_subject = match &self.preview.subject {
            Some(_) => self.preview.subject == older.preview.subject,
            None => (&self.tool, &self.arguments) == (&older.tool, &older.arguments),
        };
        has_same_subject && self.id > older.id && !self.preview.depends_on.contains(&older.id)
    }

    /// The final status that expiry or `others`, the proposals in its scope, give a pending
    /// proposal. Returns `None` if its status is unchanged.
    pub(crate) fn compute_final_status(
        &self,
        others: &[(Self, u64)],
        now: DateTime<Utc>,
    ) -> Option<ProposalStatus> {
        let mut others = others.iter().map(|(other, _)| other);
        let is_failed_dependency = |other: &Self| {
            self.preview.depends_on.contains(&other.id)
                && other.status.is_final()
                && other.status != ProposalStatus::Applied
        };
        if self.status != ProposalStatus::Pending {
            None
        } else if others.clone().any(|other| other.supersedes(self)) {
            Some(ProposalStatus::Superseded)
        } else if others.any(is_failed_dependency) {
            Some(ProposalStatus::Cancelled)
        } else {
            (now >= self.expires_at).then_some(ProposalStatus::Expired)
        }
    }
}

/// How a proposal ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ProposalEnding {
    /// When it ended.
    pub at: DateTime<Utc>,
    /// Who ended it, if anybody did.
    pub by: Option<UserId>,
    /// The run that made its call.
    pub run: Option<RunId>,
    /// What that run did.
    pub effects: Vec<Effect>,
    /// The call's result, truncated, if the owner accepted. The agent receives it with the thread's
    /// next message.
    pub output: Option<String>,
}

/// The fields of a proposal that are stored but not exposed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ProposalInternal {
    /// Its thread, its task, or else its run. Proposals supersede and depend on others in it.
    pub scope: Arc<str>,
    pub task_name: Option<String>,
    #[serde(rename = "drafts")]
    pub draft_target: DraftTarget,
    /// The id of the checklist and the index of the item that the proposal implements.
    #[serde(rename = "item")]
    pub checklist_item: Option<(Arc<str>, usize)>,
    /// Whether `problem` or `output` contains untrusted text.
    #[serde(rename = "marks")]
    pub is_untrusted: bool,
    /// When the record is deleted, in milliseconds since the Unix epoch.
    #[serde(rename = "until")]
    pub delete_at: Option<i64>,
}

/// Describes `status` as a predicate that completes the phrase "the proposal".
pub(crate) fn describe_proposal_status(status: ProposalStatus) -> &'static str {
    match status {
        ProposalStatus::Pending => "waits for a person",
        ProposalStatus::Applying => "is being applied",
        ProposalStatus::Applied => "was applied",
        ProposalStatus::Declined => "was declined",
        ProposalStatus::Expired => "has expired",
        ProposalStatus::Superseded => "was replaced by a newer one",
        ProposalStatus::Stale => "is out of date, because what it would change has changed",
        ProposalStatus::Cancelled => {
            "was cancelled, because one that it depends on was not applied"
        }
        _ => "failed",
    }
}
