//! The interface that a host implements to have its content changed.

use std::collections::BTreeMap;
use std::fmt;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::content::Content;
use super::entity::{Entity, field};
use crate::call::Idempotency;
use crate::context::Context;
use crate::effect::{Effect, EntityRef};
use crate::error::ToolError;
use crate::host::HostError;
use crate::id::{RunId, SiteId, UserId};

/// The author and idempotency key of a write. See [`Receipts`] for how to use it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Write {
    /// The site to change.
    pub site: SiteId,
    /// The run that makes it or, for a specialist, the run that delegated. Keep it with what was
    /// there before, to [undo](crate::Host::undo) it.
    pub run: RunId,
    /// The user to record as the author: the agent's, or the person's who accepted the call.
    pub actor: UserId,
    /// The users on whose behalf the agent acts.
    pub on_behalf_of: Vec<UserId>,
    /// The note for a new revision, such as "Drafted by Site agent for task Weekly news".
    pub note: String,
    /// The time to record.
    pub at: DateTime<Utc>,
    /// The idempotency key and digest, which are the same on every retry.
    pub idempotency: Idempotency,
    /// For a write that submits, files or publishes a draft: the drafts that
    /// [share its pending change](Entity::shares_draft_with), as they were authorized and shown.
    /// [Check](Entity::check_against) each in the write's transaction too.
    pub shared_drafts: Vec<Entity>,
    /// Why the resulting draft must not be submitted. It is copied to the receipt.
    pub(super) left_because: Option<String>,
}

impl Write {
    /// A write in a run of its own, for nobody else, with no note.
    pub fn new(site: SiteId, actor: UserId, at: DateTime<Utc>, idempotency: Idempotency) -> Self {
        let run = idempotency.key.as_str().into();
        Self {
            site,
            run,
            actor,
            on_behalf_of: Vec::new(),
            note: String::new(),
            at,
            idempotency,
            shared_drafts: Vec::new(),
            left_because: None,
        }
    }

    /// The write that a tool's call is to make.
    ///
    /// # Errors
    ///
    /// If the call is a read.
    pub fn of<H>(cx: &Context<H>) -> Result<Self, ToolError> {
        let idempotency = cx.idempotency().ok_or("a write needs an idempotency key")?.clone();
        let task = cx.task_name().map(|task| format!(" for task {task}")).unwrap_or_default();
        Ok(Self {
            run: cx.call.services.parent().unwrap_or(cx.run()).clone(),
            note: format!("Drafted by {}{task}", cx.agent_name()),
            on_behalf_of: cx.on_behalf_of().to_vec(),
            ..Self::new(cx.site().clone(), cx.actor().clone(), cx.now(), idempotency)
        })
    }

    /// The receipt for this write, which left `entity` as it now is. Give it the entity's
    /// [revision](EntityRef::revision): a run submits only the revision that it saved.
    pub fn receipt(&self, entity: EntityRef) -> Receipt {
        // The write may have changed their revisions, so those are omitted.
        let to_ref = |draft: &Entity| EntityRef::new(&draft.id, &draft.title).link(&draft.path);
        Receipt {
            shared_entities: self.shared_drafts.iter().map(to_ref).collect(),
            digest: self.idempotency.digest.clone(),
            entity,
            comment: None,
            left_because: self.left_because.clone(),
        }
    }
}

/// What a write did. Make one with [`Write::receipt`], and store it as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub(super) digest: String,
    pub(super) entity: EntityRef,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) shared_entities: Vec<EntityRef>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) comment: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    left_because: Option<String>,
}

impl Receipt {
    /// Records the id of the comment that the write left.
    pub fn comment(self, id: impl ToString) -> Self {
        Self { comment: Some(id.to_string()), ..self }
    }

    /// The entity as the write left it.
    pub fn entity(&self) -> &EntityRef {
        &self.entity
    }

    /// Reports the draft that the write saved, and whether it must stay a draft.
    pub(crate) fn report_draft<H>(&self, cx: &Context<H>) {
        cx.report(Effect::Drafted(self.entity.clone()));
        if let Some(reason) = self.left_because.clone() {
            cx.report(Effect::LeftAsDraft { id: self.entity.id.clone(), reason });
        }
    }
}

/// Why a write has no receipt. `?` on any error gives [`Unknown`](Self::Unknown).
#[derive(Debug)]
#[non_exhaustive]
pub enum WriteError {
    /// Nothing changed: the entity has a newer revision.
    Stale,
    /// Nothing changed: a person has locked the entity.
    Locked,
    /// Nothing changed, for this reason. The model reads it, so say what to do instead.
    Rejected(String),
    /// The write may or may not have happened. It is tried again under the same key.
    Unknown(HostError),
}

// `WriteError` must not implement `Error`: this would then overlap with `From<T> for T`.
impl<E: Into<HostError>> From<E> for WriteError {
    fn from(error: E) -> Self {
        Self::Unknown(error.into())
    }
}

impl fmt::Display for WriteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stale => f.write_str(
                "That is not the newest revision. Read it again with get_entity, and use its `revision`.",
            ),
            Self::Locked => f.write_str("A person has locked it. Leave it as it is, and say so."),
            Self::Rejected(reason) => f.write_str(reason),
            Self::Unknown(cause) => cause.fmt(f),
        }
    }
}

impl Entity {
    /// Checks that this revision may still be written to, given the newest as the write's own
    /// transaction sees it. Where a revision is empty, a hash of the content is compared, so load
    /// `newest` as [`Content::get`] does.
    ///
    /// # Errors
    ///
    /// [`WriteError::Locked`] if `newest` is locked, and [`WriteError::Stale`] if it is another
    /// revision, [shares its draft](Self::shares_draft_with) with further entities, or is gone.
    pub fn check_against(&self, newest: Option<&Self>) -> Result<(), WriteError> {
        let is_unchanged = |newest: &Self| {
            newest.resolve_revision() == self.resolve_revision()
                && newest.shares_draft_with.iter().all(|id| self.shares_draft_with.contains(id))
        };
        match newest {
            Some(newest) if newest.locked => Err(WriteError::Locked),
            Some(newest) if is_unchanged(newest) => Ok(()),
            _ => Err(WriteError::Stale),
        }
    }
}

/// Makes writes idempotent. Every method that takes a [`Write`] does this in one transaction:
///
/// 1. Except for a comment, refuse if the [`Entity`] given [has changed](Entity::check_against).
/// 2. Make the change.
/// 3. Insert its receipt under the site and `write.idempotency.key`, which must be unique together.
///
/// The tools look the key up before they call the method, and compare the digests. Of two
/// concurrent attempts, the unique key rolls one back, and that one then finds the other's receipt.
#[async_trait]
pub trait Receipts: Content {
    /// The receipt stored under `key`.
    async fn receipt(&self, site: &SiteId, key: &str) -> Result<Option<Receipt>, HostError>;
}

/// The first draft of an entity.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct NewEntity {
    /// Its title, which is not blank. If the content type makes it read-only, it is empty.
    pub title: String,
    /// The [path](super::site_path) that was authorized. Use exactly this or refuse; with none,
    /// choose one.
    pub path: Option<String>,
    /// The name of one of the [schema](Content::schema)'s content types. With no schema, it is as
    /// the model wrote it: refuse one that the site lacks.
    pub kind: Option<String>,
    /// One of the site's locales, unless it is the default.
    pub locale: Option<String>,
    /// The validated values, as in [`Entity::fields`]. With no schema, they are a body in Markdown
    /// and perhaps a description. This is a model's text: sanitise it as you would any author's.
    pub fields: BTreeMap<String, String>,
}

impl NewEntity {
    /// The text of a field or of the title. It is empty if there is no such field.
    pub fn text(&self, name: &str) -> &str {
        if name == field::TITLE {
            &self.title
        } else {
            self.fields.get(name).map_or("", |text| text)
        }
    }
}

/// Saves drafts. Neither method may change what visitors see.
#[async_trait]
pub trait Drafts: Receipts {
    /// Saves `new` as an unpublished entity.
    async fn create(&self, write: &Write, new: &NewEntity) -> Result<Receipt, WriteError>;

    /// Saves the title and fields of `edited` as a new draft revision. Its `revision` is the one
    /// that was edited. A published revision stays live beside the draft.
    async fn update(&self, write: &Write, edited: &Entity) -> Result<Receipt, WriteError>;
}

/// Saves changes in place, for a host with no drafts. It needs no revisions and no [`Receipts`].
///
/// Each change waits as a proposal in the library's store, until a person who may publish accepts
/// it. After a crash, the tools read the entity back to find out whether it was saved.
#[async_trait]
pub trait LiveWrites: Content {
    /// Saves the title and fields of `after`, and returns the entity as [`Content::get`] now would.
    /// `after` has no revision, and holds a model's text: sanitise it as you would any author's.
    ///
    /// - With `before`, update that entity and keep its status. In the same transaction, first
    ///   [check](Entity::check_against) `before` against the stored entity.
    /// - Without, create a published entity at exactly `after.path`, and choose its id. Refuse with
    ///   [`WriteError::Stale`] if an entity has that path.
    async fn save_entity(
        &self,
        write: &Write,
        before: Option<&Entity>,
        after: &Entity,
    ) -> Result<Entity, WriteError>;
}

/// Keeps a review queue.
#[async_trait]
pub trait Review: Receipts {
    /// Puts `draft` in the queue. One that is there already stays, and that is no error.
    async fn submit(&self, write: &Write, draft: &Entity) -> Result<Receipt, WriteError>;
}

/// Groups drafts that go live together.
#[async_trait]
pub trait Workstreams: Receipts {
    /// Adds `draft` to the workstream called `name`, creating that if it is missing.
    async fn add_to_workstream(
        &self,
        write: &Write,
        draft: &Entity,
        name: &str,
    ) -> Result<Receipt, WriteError>;
}

/// Keeps comments for staff.
#[async_trait]
pub trait Comments: Receipts {
    /// Leaves `comment` on `entity`, locked or not, where visitors do not see it, and
    /// [records its id](Receipt::comment). If the actor already has an open comment there on the
    /// same topic, leave none and record no id, so that a weekly task does not repeat itself.
    async fn comment(
        &self,
        write: &Write,
        entity: &Entity,
        comment: &NewComment,
    ) -> Result<Receipt, WriteError>;
}

/// A comment to leave.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewComment {
    /// What it says, as plain text. It is not blank.
    pub text: String,
    /// The same for comments that make the same point, however they are worded.
    pub topic: String,
}

/// Makes drafts live.
#[async_trait]
pub trait Publishing: Receipts {
    /// Publishes exactly this revision of `draft`.
    async fn publish(&self, write: &Write, draft: &Entity) -> Result<Receipt, WriteError>;
}
