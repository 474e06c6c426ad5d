//! What a person is shown before they approve a call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::id::ProposalId;

/// A proposal's card. Its text is plain: escape it when you show it.
///
/// See [`Tool::preview`](crate::Tool::preview).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Preview {
    /// How to show it: `call` unless set. The library's own are `text`, `settings`, `task`,
    /// `specialist`, `install`, `structure` and `page`.
    pub kind: String,
    /// What would be done, in a line.
    pub title: String,
    /// The values that would change.
    pub changes: Vec<FieldChange>,
    /// Whatever else a card of this kind shows.
    pub details: Value,
    /// The state that it was made against. If that is another when it is accepted, it is stale.
    pub revision: Option<String>,
    /// What it is about, such as a page's id. A newer proposal on the same subject, in the same
    /// thread or task, supersedes it.
    pub subject: Option<String>,
    /// Proposals of the same thread or task that must be applied first. If one of them ends in any
    /// other way, this one is cancelled.
    pub depends_on: Vec<ProposalId>,
    /// For a tool that [may ask](crate::Tool::may_ask): whether this call waits for a person.
    #[serde(skip)]
    pub asks: bool,
}

impl Preview {
    /// A preview that shows only its title and the call.
    pub fn new(title: impl Into<String>) -> Self {
        Self {
            kind: "call".into(),
            title: title.into(),
            changes: Vec::new(),
            details: Value::Null,
            revision: None,
            subject: None,
            depends_on: Vec::new(),
            asks: false,
        }
    }

    /// Sets [`kind`](Self::kind).
    pub fn kind(self, kind: &str) -> Self {
        Self { kind: kind.to_owned(), ..self }
    }

    /// Adds to [`changes`](Self::changes).
    pub fn change(
        mut self,
        field: impl Into<String>,
        before: impl Into<Value>,
        after: impl Into<Value>,
    ) -> Self {
        let field = field.into();
        let before = before.into();
        let after = after.into();
        self.changes.push(FieldChange { field, before, after });
        self
    }

    /// Sets [`details`](Self::details).
    pub fn details(self, details: Value) -> Self {
        Self { details, ..self }
    }

    /// Sets [`revision`](Self::revision).
    pub fn revision(self, revision: impl ToString) -> Self {
        Self { revision: Some(revision.to_string()), ..self }
    }

    /// Sets [`subject`](Self::subject).
    pub fn subject(self, subject: impl Into<String>) -> Self {
        Self { subject: Some(subject.into()), ..self }
    }

    /// Adds to [`depends_on`](Self::depends_on).
    pub fn depends_on(mut self, proposal: ProposalId) -> Self {
        self.depends_on.push(proposal);
        self
    }

    /// Sets [`asks`](Self::asks).
    pub fn asks(self, asks: bool) -> Self {
        Self { asks, ..self }
    }
}

/// One value before and after.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FieldChange {
    /// Its name.
    pub field: String,
    /// What it was, or `null` if there was none.
    pub before: Value,
    /// What it becomes, or `null` if it goes.
    pub after: Value,
}

/// Where a proposal stands. Only a pending one can be accepted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ProposalStatus {
    /// It waits for a person. Nothing has run.
    Pending,
    /// It was accepted, and its call is running.
    Applying,
    /// Its call ran.
    Applied,
    /// Its call failed, or its outcome is unknown.
    Failed,
    /// A person said no.
    Declined,
    /// Nobody decided in time.
    Expired,
    /// A newer proposal, or an edit, has taken its place.
    Superseded,
    /// What it was made against has changed.
    Stale,
    /// A proposal that it depends on ended without being applied.
    Cancelled,
}

impl ProposalStatus {
    /// Whether it can no longer change.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Pending | Self::Applying)
    }
}

/// An earlier proposal, as [a tool sees it](crate::Context::proposals).
#[derive(Debug, Clone, PartialEq)]
pub struct Proposed {
    /// Its id.
    pub id: ProposalId,
    /// The tool that it calls.
    pub tool: String,
    /// The call's arguments, as JSON.
    pub arguments: String,
    /// Its preview.
    pub preview: Preview,
    /// Where it stands.
    pub status: ProposalStatus,
}
