//! The effects that tools report. A run's result is computed from these, never from model output.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One thing that a tool did or found. Report it with [`Context::report`](crate::Context::report).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effect {
    /// A draft was created or changed. It goes to review when the run ends.
    Drafted(EntityRef),
    /// A draft entered the review queue.
    Submitted(EntityRef),
    /// A draft was added to a workstream.
    AddedToWorkstream {
        /// The draft.
        entity: EntityRef,
        /// The workstream's name.
        workstream: String,
    },
    /// A comment was left.
    Commented {
        /// What it was left on.
        entity: EntityRef,
        /// The comment's id.
        comment: String,
    },
    /// Something went live.
    Published(EntityRef),
    /// Anything else was changed, such as a setting.
    Changed(EntityRef),
    /// A check ran. Report it even when it found nothing: that is how problems count as fixed.
    /// The run omits the findings that an editor has dismissed.
    Found(Findings),
    /// Something was counted or measured. A task's report shows it as the tool gave it.
    Measured(Figures),
    /// The person is offered a link, such as to a screen of the admin.
    Linked(EntityRef),
    /// A draft that the run saved must not be handed over, because it holds a person's unsubmitted
    /// work. Report it after [`Drafted`](Self::Drafted). It holds for the rest of the run.
    LeftAsDraft {
        /// The draft's id.
        id: String,
        /// Why, as a sentence of plain text.
        reason: String,
    },
    /// The call returned a result, but this part of its work failed. It is a sentence of plain text.
    NotDone(String),
}

impl Effect {
    /// The entity that was changed, if any.
    pub fn entity(&self) -> Option<&EntityRef> {
        match self {
            Self::Drafted(entity)
            | Self::Submitted(entity)
            | Self::AddedToWorkstream { entity, .. }
            | Self::Commented { entity, .. }
            | Self::Published(entity)
            | Self::Changed(entity) => Some(entity),
            Self::Found(_)
            | Self::Measured(_)
            | Self::Linked(_)
            | Self::LeftAsDraft { .. }
            | Self::NotDone(_) => None,
        }
    }
}

/// A page, post or other thing of the host's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct EntityRef {
    /// The host's id, as tools take it.
    pub id: String,
    /// What people call it.
    pub title: String,
    /// Where a person can open it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    /// Its revision after the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
}

impl EntityRef {
    /// An entity with no link or revision.
    pub fn new(id: impl ToString, title: impl Into<String>) -> Self {
        Self { id: id.to_string(), title: title.into(), link: None, revision: None }
    }

    /// Sets [`link`](Self::link).
    pub fn link(self, link: impl Into<String>) -> Self {
        Self { link: Some(link.into()), ..self }
    }

    /// Sets [`revision`](Self::revision).
    pub fn revision(self, revision: impl ToString) -> Self {
        Self { revision: Some(revision.to_string()), ..self }
    }
}

/// A table for a report. All of it is plain text.
///
/// Within a run, tables of the same title and columns are one, where a later row replaces an
/// earlier one of the same name.
///
/// ```
/// use site_agent_tools::Figures;
///
/// let orders = Figures::new("Orders in May", ["Product", "Sold"]).row("Town map", [42]);
/// assert_eq!(orders.rows, [["Town map", "42"]]);
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Figures {
    /// What it is about, with any period.
    pub title: String,
    /// The headings, the first for the rows' names.
    pub columns: Vec<String>,
    /// Each row's name, and then its values.
    pub rows: Vec<Vec<String>>,
    /// In a step, an event or a thread's list of runs, the number of rows past the first 50. The
    /// run's own result has every row.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub omitted_row_count: usize,
}

pub(crate) fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Figures {
    /// Creates a table with no rows.
    pub fn new<'a>(title: impl Into<String>, columns: impl IntoIterator<Item = &'a str>) -> Self {
        let columns = columns.into_iter().map(Into::into).collect();
        Self { title: title.into(), columns, rows: Vec::new(), omitted_row_count: 0 }
    }

    /// Adds a row.
    pub fn row(
        mut self,
        name: impl Into<String>,
        values: impl IntoIterator<Item: ToString>,
    ) -> Self {
        let values = values.into_iter().map(|value| value.to_string());
        self.rows.push([name.into()].into_iter().chain(values).collect());
        self
    }
}

/// Everything that one check found, whatever part of it the model was shown.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Findings {
    /// The check's stable name, such as `missing_alt_text`. Findings of one name are compared from
    /// run to run, so an argument that changes what counts as a problem must change the name.
    pub check: String,
    /// What it looked at.
    pub covered: Coverage,
    /// The problems.
    pub items: Vec<Finding>,
}

/// What a check looked at. An earlier problem counts as fixed only if its target was covered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Coverage {
    /// The whole site, so a target that is not mentioned is sound or gone.
    Everything,
    /// Only these targets.
    Only(Vec<String>),
    /// As `within`, but it could not decide about some [keys](Finding::key), such as the address
    /// of a site that did not answer.
    Except {
        /// The targets.
        within: Box<Coverage>,
        /// The keys that are undecided on any target.
        keys: Vec<String>,
    },
}

impl Coverage {
    /// Returns a predicate that is true if the check covered the finding's target and key.
    pub fn includes(&self) -> Box<dyn Fn(&Finding) -> bool + '_> {
        match self {
            Self::Everything => Box::new(|_| true),
            Self::Only(targets) => {
                let targets: HashSet<_> = targets.iter().collect();
                Box::new(move |finding| targets.contains(&finding.target))
            }
            Self::Except { within, keys } => {
                let is_within = within.includes();
                let keys = keys.iter().collect::<HashSet<_>>();
                Box::new(move |finding| is_within(finding) && !keys.contains(&finding.key))
            }
        }
    }
}

/// One problem. Its check, `target` and `key` identify it from run to run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// Where it is, such as a page's path.
    pub target: String,
    /// Tells it from others on the same target, such as the image's address. Leave out anything
    /// that changes with unrelated edits, such as a line number.
    pub key: String,
    /// What is wrong, as plain text.
    pub message: String,
}
