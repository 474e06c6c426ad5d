//! The drafts that one call submits, adds to a workstream or publishes.

use std::collections::BTreeSet;

use super::idempotency::{load_editable_entity, map_write_error};
use crate::cms::access;
use crate::cms::content::{Content, View};
use crate::cms::diff::build_diff_preview;
use crate::cms::entity::Entity;
use crate::cms::paging::truncate_text;
use crate::cms::revision::compute_digest;
use crate::cms::unsubmitted::UnsubmittedWork;
use crate::cms::write::{Write, WriteError};
use crate::context::Context;
use crate::error::ToolError;
use crate::permission;
use crate::preview::{FieldChange, Preview};

/// Each shared draft costs several calls of the host, and a section of the preview.
const MAX_SHARED_DRAFTS: usize = 200;

/// A draft, and the drafts that share its pending change. The run may read them all, and holds
/// the call's permission on each.
pub(super) struct Release {
    pub draft: Entity,
    shared_drafts: Vec<Entity>,
    is_publishing: bool,
}

impl Release {
    /// Loads the draft `id`. Fails if it differs from `expected_revision`.
    pub(super) async fn load<H: Content>(
        cx: &Context<H>,
        permission: &str,
        id: &str,
        expected_revision: Option<&str>,
    ) -> Result<Self, ToolError> {
        let draft = load_editable_entity(cx, permission, id, expected_revision).await?;
        if draft.is_published() {
            return Err(ToolError::stale(format!(
                "`{id}` is published and has no draft that you may see."
            )));
        }
        let shared_drafts = load_shared_drafts(cx, permission, &draft).await?;
        Ok(Self { draft, shared_drafts, is_publishing: permission == permission::PUBLISH })
    }

    fn list_drafts(&self) -> impl Iterator<Item = &Entity> {
        std::iter::once(&self.draft).chain(&self.shared_drafts)
    }

    /// Returns a revision that changes when any draft is edited, added or removed.
    fn compute_revision(&self) -> String {
        if self.shared_drafts.is_empty() {
            return self.draft.revision.clone();
        }
        compute_digest(self.list_drafts().flat_map(|draft| [&draft.id, &draft.revision]))
    }

    /// Whether the call would publish a draft that it does not name.
    fn publishes_shared_drafts(&self) -> bool {
        self.is_publishing && !self.shared_drafts.is_empty()
    }

    /// Returns the first unsubmitted work that the call must not release without approval.
    fn find_protected_work<H>(&self, cx: &Context<H>) -> Option<UnsubmittedWork> {
        let mut works = self.list_drafts().filter_map(|draft| UnsubmittedWork::find(cx, draft));
        works.find(|work| work.needs_approval_to_release(cx))
    }

    /// Builds a preview of how each draft differs from what visitors see.
    pub(super) async fn build_preview<H: Content>(
        &self,
        cx: &Context<H>,
        title: String,
    ) -> Result<Preview, ToolError> {
        let mut preview = build_published_diff(cx, title, &self.draft).await?;
        for (index, draft) in self.shared_drafts.iter().enumerate() {
            let name = format_name(draft);
            let shared = build_published_diff(cx, name.clone(), draft).await?;
            preview.title += if index == 0 { ", together with " } else { ", " };
            preview.title += &shared.title;
            preview.changes.extend(shared.changes.into_iter().map(|change| FieldChange {
                field: format!("{name}: {}", change.field),
                ..change
            }));
        }
        let asks = self.publishes_shared_drafts() || self.find_protected_work(cx).is_some();
        Ok(preview.revision(self.compute_revision()).asks(asks))
    }

    /// Returns `write` with the shared drafts. Fails if the drafts differ from those that were
    /// approved, or need an approval that the call lacks.
    pub(super) fn authorize_write<H>(
        &self,
        cx: &Context<H>,
        write: &Write,
    ) -> Result<Write, ToolError> {
        let approved_revision = cx.approved().and_then(|preview| preview.revision.as_deref());
        if approved_revision.is_some_and(|revision| revision != self.compute_revision()) {
            return Err(map_write_error(WriteError::Stale));
        }
        if let Some(work) = self.find_protected_work(cx) {
            work.require_approval(cx)?;
        }
        if self.publishes_shared_drafts() && cx.approved().is_none() {
            return Err(ToolError::refused(
                "Nothing changed: other drafts would go live with this one, so a person must \
                 approve the call.",
            ));
        }
        Ok(Write { shared_drafts: self.shared_drafts.clone(), ..write.clone() })
    }
}

/// Loads the drafts that share the pending change of `draft`, in the order of their ids.
async fn load_shared_drafts<H: Content>(
    cx: &Context<H>,
    permission: &str,
    draft: &Entity,
) -> Result<Vec<Entity>, ToolError> {
    let ids = BTreeSet::from_iter(draft.shares_draft_with.iter().filter(|id| **id != draft.id));
    if ids.len() > MAX_SHARED_DRAFTS {
        let count = ids.len();
        return Err(format!(
            "Nothing changed: {count} other entities share this pending change, and the limit is \
             {MAX_SHARED_DRAFTS}."
        )
        .into());
    }
    let mut drafts = Vec::new();
    for id in ids {
        // `Content::get_each` need not set `unsubmitted_by`.
        let entity = access::load_unchecked(cx, View::Latest, id).await?;
        drafts.extend(entity.filter(|entity| !entity.is_published()));
    }
    if drafts.is_empty() {
        return Ok(drafts);
    }
    let ids = Vec::from_iter(drafts.iter().map(|draft| draft.id.as_str()));
    for permission in [permission::READ, permission::READ_DRAFTS, permission] {
        if cx.allowed(permission, &ids).await?.contains(&false) {
            // The entity is not named, since the run may be unable to read it.
            return Err(ToolError::refused(format!(
                "Nothing changed: the draft shares its pending change with an entity on which you \
                 lack the permission `{permission}`."
            )));
        }
    }
    if drafts.iter().any(|draft| draft.locked) {
        return Err(ToolError::refused(
            "Nothing changed: the draft shares its pending change with an entity that a person has \
             locked.",
        ));
    }
    let schema = cx.host().schema(cx.site()).await?;
    drafts.iter_mut().for_each(|draft| draft.attach_schema(&schema));
    Ok(drafts)
}

/// Translations can have the same title and path, so the name includes the locale.
fn format_name(draft: &Entity) -> String {
    let locale = draft.locale.as_ref().map(|tag| format!(" [{tag}]")).unwrap_or_default();
    format!("{}{locale}", truncate_text(&draft.path))
}

/// Builds the preview of one draft. Its title names the authors of any unsubmitted work.
async fn build_published_diff<H: Content>(
    cx: &Context<H>,
    title: String,
    draft: &Entity,
) -> Result<Preview, ToolError> {
    let published = access::load_published(cx, &[&draft.id]).await?.pop();
    let preview = build_diff_preview(cx, title, published.as_ref(), draft).await?;
    Ok(match UnsubmittedWork::find(cx, draft) {
        Some(work) => work.annotate_preview(preview),
        None => preview,
    })
}
