//! `update_entity` for a host with no drafts.

use super::intent::WriteIntent;
use super::pending::require_pending_edits;
use crate::cms::access::require_permission;
use crate::cms::diff::build_diff_preview;
use crate::cms::entity::Entity;
use crate::cms::paging::truncate_text;
use crate::cms::tools::idempotency::{WriteOutput, load_editable_entity, map_write_error};
use crate::cms::tools::update::{UpdateArgs, edit_entity};
use crate::cms::unsubmitted::UnsubmittedWork;
use crate::cms::write::{LiveWrites, WriteError};
use crate::context::Context;
use crate::error::ToolError;
use crate::preview::Preview;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

pub(in crate::cms::tools) fn build_tool<H: LiveWrites>() -> AnyTool<H> {
    Tool::new("update_entity", update_entity::<H>)
        .description(
            "Propose edits to a page, all in one call. They go live when a person accepts. Get \
             `revision` from get_entity.",
        )
        .action(action::DRAFT_CONTENT)
        .needs(permission::PUBLISH, |args| &args.id)
        .proposes(permission::UPDATE)
        .preview(preview_update::<H>)
        .label(|_| "Proposing an edit".into())
        .idempotent()
        .into()
}

async fn preview_update<H: LiveWrites>(
    cx: Context<H>,
    args: UpdateArgs,
) -> Result<Preview, ToolError> {
    let permission = if cx.approved().is_some() { permission::PUBLISH } else { permission::UPDATE };
    let before = load_editable_entity(&cx, permission, &args.id, Some(&args.revision)).await?;
    let after = edit_entity(&cx, &before, &args.edits).await?;
    let outcome = if before.is_published() { "goes live at once" } else { "stays unpublished" };
    let title = format!("Edit “{}”: the change {outcome}", truncate_text(&before.title));
    let mut preview = build_diff_preview(&cx, title, Some(&before), &after).await?;
    if let Some(work) = UnsubmittedWork::find(&cx, &before) {
        preview = work.annotate_preview(preview);
    }
    let preview = preview.subject(format!("live:{}", before.id));
    let preview = require_pending_edits(&cx, preview, &before.revision, &args.edits).await?;
    WriteIntent::bind_preview(&cx, preview, Some(&before), &after).await
}

async fn update_entity<H: LiveWrites>(
    cx: Context<H>,
    args: UpdateArgs,
) -> Result<WriteOutput, ToolError> {
    WriteIntent::apply(&cx, |stored| plan_update(&cx, &args, stored)).await
}

/// Applies the accepted edits to `stored`. After a crash, it may have changes in other fields.
async fn plan_update<H: LiveWrites>(
    cx: &Context<H>,
    args: &UpdateArgs,
    stored: Option<Entity>,
) -> Result<Entity, ToolError> {
    let mut stored = stored.ok_or_else(|| map_write_error(WriteError::Stale))?;
    require_permission(cx, permission::PUBLISH, &stored.id).await?;
    if stored.locked {
        return Err(map_write_error(WriteError::Locked));
    }
    // The revision seeds the ids of new blocks, which must be those that were approved.
    args.revision.trim().clone_into(&mut stored.revision);
    edit_entity(cx, &stored, &args.edits).await
}
