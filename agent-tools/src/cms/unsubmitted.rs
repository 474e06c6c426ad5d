//! Detects a person's unsubmitted work in a draft, which no agent changes or submits without
//! approval.

use super::entity::{DraftAuthor, Entity, Status};
use super::paging::truncate_text;
use super::write::Write;
use crate::context::Context;
use crate::error::ToolError;
use crate::id::UserId;
use crate::preview::Preview;

/// Text in a draft that a person has saved and not submitted.
pub(crate) struct UnsubmittedWork {
    /// Empty if the host does not name the authors.
    authors: Vec<DraftAuthor>,
}

impl UnsubmittedWork {
    /// Returns the unsubmitted work that `entity` holds, or may hold.
    pub(crate) fn find<H>(cx: &Context<H>, entity: &Entity) -> Option<Self> {
        let is_own_revision = cx.call.run_drafts.iter().any(|draft| {
            draft.id == entity.id && draft.revision.as_ref() == Some(&entity.revision)
        });
        if entity.is_published() || is_own_revision {
            return None;
        }
        match &entity.unsubmitted_by {
            Some(authors) => (!authors.is_empty()).then(|| Self { authors: authors.clone() }),
            None => (entity.status == Status::Draft).then(|| Self { authors: Vec::new() }),
        }
    }

    fn is_only_by(&self, user: &UserId) -> bool {
        !self.authors.is_empty() && self.authors.iter().all(|author| author.id == *user)
    }

    /// An edit needs no approval if the work's only author requested it, in a chat or by their own
    /// call. A task's owner has not seen which drafts a run will touch.
    pub(crate) fn needs_approval_to_edit<H>(&self, cx: &Context<H>) -> bool {
        match cx.on_behalf_of() {
            [requester] if cx.thread().is_some() => !self.is_only_by(requester),
            _ => !self.is_only_by(cx.actor()),
        }
    }

    /// Submitting or publishing needs approval unless the work's only author makes the call, since
    /// a model also does these without being asked.
    pub(crate) fn needs_approval_to_release<H>(&self, cx: &Context<H>) -> bool {
        !self.is_only_by(cx.actor())
    }

    /// Returns a predicate phrase for the subject "the draft".
    fn describe_authors(&self) -> String {
        if self.authors.is_empty() {
            return "may hold a person's unsubmitted work".into();
        }
        let names: Vec<_> = self.authors.iter().map(|author| author.name.as_str()).collect();
        format!("holds unsubmitted work by {}", truncate_text(&names.join(", ")))
    }

    /// Names the authors in the title of `preview`, which every client shows.
    pub(crate) fn annotate_preview(&self, mut preview: Preview) -> Preview {
        preview.title = format!("{} (it {})", preview.title, self.describe_authors());
        preview
    }

    /// Refuses a call that nobody approved. The preview normally makes it a proposal first, so this
    /// catches a draft that was withdrawn from review between the two.
    pub(crate) fn require_approval<H>(&self, cx: &Context<H>) -> Result<(), ToolError> {
        if cx.approved().is_some() {
            return Ok(());
        }
        Err(ToolError::refused(format!("Nothing changed: the draft {}.", self.describe_authors())))
    }

    /// Returns `write` with the reason why its draft is not submitted. The receipt stores that
    /// reason, so a retry after a crash reports it again.
    pub(crate) fn withhold_draft(&self, write: &Write) -> Write {
        Write { left_because: Some(format!("It {}.", self.describe_authors())), ..write.clone() }
    }
}
