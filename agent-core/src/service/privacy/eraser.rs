//! Removes one person from records in memory.

use std::collections::HashSet;

use serde_json::{Value, json};
use site_agent_tools::{Audience, Finding, ProposalId, RunId, UserId};

use crate::domain::agent::AgentForm;
use crate::domain::delivery::{Delivery, Destination};
use crate::domain::dismissal::Dismissal;
use crate::domain::origin::Origin;
use crate::domain::proposal::Proposal;
use crate::domain::recipients::Recipients;
use crate::domain::run::Run;
use crate::domain::task::Task;
use crate::repository::records::audit::AuditRecord;

/// The placeholder that replaces an erased user's id.
pub(crate) const ERASED_USER_ID: &str = "(erased)";

/// Removes `person` from values. Each `erase_*` method reports whether it changed the value.
pub(crate) struct Eraser<'a> {
    pub(crate) person: &'a UserId,
    /// The runs whose payloads contain the person's data.
    pub(crate) payload_runs: HashSet<RunId>,
    /// The person's proposals, and those that may quote such a payload.
    pub(crate) proposals: HashSet<ProposalId>,
}

/// The effect of erasure on a record.
#[derive(PartialEq)]
pub(crate) enum RecordUpdate {
    Unchanged,
    Changed,
    Removed,
}

impl From<bool> for RecordUpdate {
    fn from(changed: bool) -> Self {
        if changed { Self::Changed } else { Self::Unchanged }
    }
}

impl Eraser<'_> {
    pub(crate) fn erase_user_ids<'u>(
        &self,
        users: impl IntoIterator<Item = &'u mut UserId>,
    ) -> bool {
        users
            .into_iter()
            .filter(|user| *user == self.person)
            .map(|user| *user = ERASED_USER_ID.into())
            .count()
            > 0
    }

    fn erase_from_audiences(&self, audiences: &mut Vec<Audience>) -> bool {
        audiences
            .extract_if(
                ..,
                |audience| matches!(audience, Audience::Person(id) if id == self.person),
            )
            .count()
            > 0
    }

    fn erase_from_recipients(&self, recipients: Option<&mut Recipients>) -> bool {
        recipients.is_some_and(|recipients| self.erase_from_audiences(&mut recipients.people))
    }

    pub(crate) fn erase_from_form(&self, form: &mut AgentForm) -> bool {
        let mut changed = self.erase_from_recipients(Some(&mut form.delivery));
        for trigger in &mut form.triggers {
            if self.erase_user_ids(&mut trigger.owner) {
                trigger.paused = true;
                changed = true;
            }
        }
        changed
    }

    pub(crate) fn erase_from_task(&self, task: &mut Task) -> RecordUpdate {
        let was_owner = self.erase_user_ids([&mut task.owner]);
        let was_recipient = self.erase_from_recipients(task.form.recipients.as_mut());
        task.revision += u64::from(was_recipient);
        if was_owner {
            task.pause_with_reason(
                "Its owner was erased. Whoever resumes it becomes its owner.".into(),
            );
        }
        (was_owner || was_recipient).into()
    }

    pub(crate) fn erase_from_proposal(&self, proposal: &mut Proposal) -> RecordUpdate {
        if proposal.owner == *self.person || self.proposals.contains(&proposal.id) {
            return RecordUpdate::Removed;
        }
        let was_decider =
            self.erase_user_ids(proposal.ending.as_mut().and_then(|ending| ending.by.as_mut()));
        // Another user's task proposal may list the person as a recipient.
        let [person_json, erased_json] = [self.person.clone(), ERASED_USER_ID.into()]
            .map(|user| json!(Audience::Person(user)).to_string());
        let preview_json = json!(proposal.preview).to_string();
        let was_recipient = preview_json.contains(&person_json);
        if was_recipient
            && let Ok(preview) =
                serde_json::from_str(&preview_json.replace(&person_json, &erased_json))
        {
            proposal.preview = preview;
            let arguments = serde_json::from_str::<Value>(&proposal.arguments).unwrap_or_default();
            proposal.arguments = arguments.to_string().replace(&person_json, &erased_json);
        }
        (was_decider || was_recipient).into()
    }

    /// The finding stays dismissed, because the index identifies it by a digest.
    pub(crate) fn erase_from_dismissal(&self, dismissal: &mut Dismissal) -> RecordUpdate {
        let has_payload = self.payload_runs.contains(&dismissal.run);
        if has_payload {
            let [target, key, message] = [ERASED_USER_ID; 3].map(String::from);
            dismissal.finding = Finding { target, key, message };
        }
        (self.erase_user_ids([&mut dismissal.by]) || has_payload).into()
    }

    pub(crate) fn erase_from_audit_record(&self, record: &mut AuditRecord) -> RecordUpdate {
        let row = &mut record.row;
        let was_target = row.event.starts_with("person.")
            && row.target.take_if(|target| *self.person == **target).is_some();
        (self.erase_user_ids([&mut row.actor].into_iter().chain(&mut row.on_behalf_of))
            || was_target)
            .into()
    }

    /// Whether `run`, or its parent, processed a payload that contains the person's data.
    pub(crate) fn has_payload(&self, run: &Run) -> bool {
        self.payload_runs.contains(run.parent.as_ref().unwrap_or(&run.id))
    }

    /// Whether `run` was for or about the person, or contains the call of one of `self.proposals`.
    pub(crate) fn is_affected_run(&self, run: &Run) -> bool {
        run.people.contains(self.person)
            || self.has_payload(run)
            || matches!(&run.origin, Origin::Approval(id) | Origin::Edit(id) if self.proposals.contains(id))
    }

    pub(crate) fn erase_from_delivery(&self, delivery: &mut Delivery) -> RecordUpdate {
        match &mut delivery.to {
            Destination::Bell(id) | Destination::Email(id) if id == self.person => {
                RecordUpdate::Removed
            }
            Destination::Notice(notice) if notice.to == Audience::Person(self.person.clone()) => {
                RecordUpdate::Removed
            }
            Destination::Notice(notice)
                if notice.proposal.as_ref().is_some_and(|id| self.proposals.contains(id)) =>
            {
                RecordUpdate::Removed
            }
            Destination::People(audiences) => self.erase_from_audiences(audiences).into(),
            _ => RecordUpdate::Unchanged,
        }
    }
}
