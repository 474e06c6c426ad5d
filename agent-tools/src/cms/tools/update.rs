//! `update_entity`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::edit::{Edit, apply_edits};
use super::idempotency::{self, WriteOutput};
use crate::cms::content::Content;
use crate::cms::diff::build_diff_preview;
use crate::cms::entity::Entity;
use crate::cms::paging::truncate_text;
use crate::cms::unsubmitted::UnsubmittedWork;
use crate::cms::values::validate::validate_entity;
use crate::cms::write::{Drafts, Write};
use crate::context::Context;
use crate::error::ToolError;
use crate::preview::Preview;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

const MAX_EDITS: usize = 100;

/// Edit a page as a draft. Get `revision` from get_entity.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct UpdateArgs {
    pub id: String,
    pub revision: String,
    pub edits: Vec<Edit>,
}

pub(super) fn build_tool<H: Drafts>() -> AnyTool<H> {
    Tool::draft("update_entity", update_entity::<H>)
        .action(action::DRAFT_CONTENT)
        .needs(permission::UPDATE, |args| &args.id)
        .preview(preview_update::<H>)
        .may_ask()
        .label(|_| "Editing a draft".into())
        .idempotent()
        .into()
}

/// Returns the entity before and after the edits, which it has validated.
pub(super) async fn load_and_edit<H: Content>(
    cx: &Context<H>,
    args: &UpdateArgs,
) -> Result<(Entity, Entity), ToolError> {
    let original =
        idempotency::load_editable_entity(cx, permission::UPDATE, &args.id, Some(&args.revision))
            .await?;
    let edited = edit_entity(cx, &original, &args.edits).await?;
    Ok((original, edited))
}

/// Returns `original` with `edits` applied and validated.
pub(super) async fn edit_entity<H: Content>(
    cx: &Context<H>,
    original: &Entity,
    edits: &[Edit],
) -> Result<Entity, ToolError> {
    if !(1..=MAX_EDITS).contains(&edits.len()) {
        return Err(format!("Give 1 to {MAX_EDITS} edits.").into());
    }
    let mut edited = apply_edits(cx, original, edits)?;
    if edited.title.trim().is_empty() && edited.title != original.title {
        return Err("Nothing saved: the edits leave the page without a title.".into());
    }
    validate_entity(cx, Some(original), &mut edited).await?;
    if edited == *original {
        return Err("The edits change nothing, so nothing was saved.".into());
    }
    Ok(edited)
}

async fn preview_update<H: Drafts>(cx: Context<H>, args: UpdateArgs) -> Result<Preview, ToolError> {
    let (original, edited) = load_and_edit(&cx, &args).await?;
    let title = format!("Edit a draft of “{}”", truncate_text(&original.title));
    let preview = build_diff_preview(&cx, title, Some(&original), &edited).await?;
    let preview = preview.subject(format!("draft:{}", original.id)).revision(&original.revision);
    Ok(match UnsubmittedWork::find(&cx, &original) {
        Some(work) => work.annotate_preview(preview).asks(work.needs_approval_to_edit(&cx)),
        None => preview,
    })
}

async fn update_entity<H: Drafts>(
    cx: Context<H>,
    args: UpdateArgs,
) -> Result<WriteOutput, ToolError> {
    let write = Write::of(&cx)?;
    let attempt = async {
        let (original, edited) = load_and_edit(&cx, &args).await?;
        let work = UnsubmittedWork::find(&cx, &original);
        if let Some(work) = work.as_ref().filter(|work| work.needs_approval_to_edit(&cx)) {
            work.require_approval(&cx)?;
        }
        let withheld_write = work.map(|work| work.withhold_draft(&write));
        cx.host()
            .update(withheld_write.as_ref().unwrap_or(&write), &edited)
            .await
            .map_err(idempotency::map_write_error)
    };
    let receipt = idempotency::run_idempotent(&cx, &write, attempt).await?;
    cx.label(format!("Editing a draft of “{}”", truncate_text(&receipt.entity.title)));
    Ok(idempotency::complete_draft(&cx, receipt))
}
