//! A thread's checklist, whose item statuses are derived from proposals.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use site_agent_tools::{ProposalId, ProposalStatus, RunId, ThreadId};

use crate::domain::proposal::Proposal;

/// A manually set status, and the item's proposal at that time. A later proposal overrides it.
type ManualStatus = (ChecklistItemStatus, Option<ProposalId>);

/// The steps towards a goal. The agent works on one proposal at a time.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Checklist {
    /// The goal, as plain text.
    pub goal: String,
    /// The steps, in order.
    pub items: Vec<ChecklistItem>,
}

/// One step of a [`Checklist`].
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ChecklistItem {
    /// Its position, from 1.
    pub number: usize,
    /// What is to be done, as plain text.
    pub text: String,
    /// Its status.
    pub status: ChecklistItemStatus,
    /// Its latest proposal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposal: Option<ProposalId>,
}

/// The status of a [`ChecklistItem`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChecklistItemStatus {
    /// It is still to do.
    Open,
    /// Its proposal awaits approval.
    Waiting,
    /// Its proposal was applied.
    Applied,
    /// The user or the agent marked it as done.
    Ticked,
    /// It was skipped, or its proposal was declined.
    Skipped,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredChecklist {
    pub thread: ThreadId,
    /// Distinguishes its proposals from those of a checklist that it replaced.
    pub id: Arc<str>,
    pub goal: String,
    pub items: Vec<(String, Option<ManualStatus>)>,
    /// A run, and the item to which its next proposal belongs.
    #[serde(rename = "working_on")]
    pub active_item: Option<(RunId, usize)>,
}

impl StoredChecklist {
    /// `proposals` are the thread's, newest first.
    pub(crate) fn to_checklist(&self, proposals: &[(Proposal, u64)]) -> Checklist {
        let build_item =
            |(index, (text, manual_status)): (usize, &(String, Option<ManualStatus>))| {
                let item_key = Some((self.id.clone(), index));
                let proposal = proposals
                    .iter()
                    .map(|(proposal, _)| proposal)
                    .find(|proposal| proposal.internal.checklist_item == item_key);
                let proposal_id = proposal.map(|proposal| proposal.id.clone());
                let status = match (proposal.map(|proposal| proposal.status), manual_status) {
                    (Some(ProposalStatus::Pending | ProposalStatus::Applying), _) => {
                        ChecklistItemStatus::Waiting
                    }
                    (Some(ProposalStatus::Applied), _) => ChecklistItemStatus::Applied,
                    (_, Some((status, previous_proposal_id)))
                        if *previous_proposal_id == proposal_id =>
                    {
                        *status
                    }
                    (Some(ProposalStatus::Declined), _) => ChecklistItemStatus::Skipped,
                    _ => ChecklistItemStatus::Open,
                };
                ChecklistItem {
                    number: index + 1,
                    text: text.clone(),
                    status,
                    proposal: proposal_id,
                }
            };
        Checklist {
            goal: self.goal.clone(),
            items: self.items.iter().enumerate().map(build_item).collect(),
        }
    }

    /// Sets the manual status of the item with this one-based `number`. The error completes the
    /// phrase "the item".
    pub(crate) fn set_item_status(
        &mut self,
        number: usize,
        status: ChecklistItemStatus,
        proposals: &[(Proposal, u64)],
    ) -> Result<(), String> {
        let item_count = self.items.len();
        let item =
            self.to_checklist(proposals).items.into_iter().find(|item| item.number == number);
        let item = item.ok_or_else(|| format!("must be from 1 to {item_count}"))?;
        if matches!(item.status, ChecklistItemStatus::Waiting | ChecklistItemStatus::Applied) {
            return Err("has a card that is waiting or applied, and follows that".into());
        }
        self.items[number - 1].1 = Some((status, item.proposal));
        Ok(())
    }
}
