//! `create_entity` for a host with no drafts.

use super::intent::WriteIntent;
use super::pending::find_superseded;
use crate::cms::access::load_unchecked;
use crate::cms::content::View;
use crate::cms::entity::{Status, site_path, slug};
use crate::cms::paging::truncate_text;
use crate::cms::tools::arguments::non_empty;
use crate::cms::tools::create::{
    CreateArgs, PlannedCreation, build_creation_preview, plan_creation,
};
use crate::cms::tools::idempotency::WriteOutput;
use crate::cms::write::LiveWrites;
use crate::context::Context;
use crate::error::ToolError;
use crate::preview::Preview;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

pub(in crate::cms::tools) fn build_tool<H: LiveWrites>() -> AnyTool<H> {
    Tool::new("create_entity", create_entity::<H>)
        .description(
            "Propose a new page or post. It goes live when a person accepts. `path` defaults to \
             /title-as-slug.",
        )
        .action(action::DRAFT_CONTENT)
        .needs_each(permission::PUBLISH, |args| resolve_path(args).into_iter().collect())
        .proposes(permission::CREATE)
        .preview(preview_create::<H>)
        .label(|args| format!("Proposing “{}”", truncate_text(&args.title)))
        .idempotent()
        .into()
}

/// Returns the new entity's path. It depends only on `args`, so that the gate authorizes it and a
/// retry finds the entity there.
fn resolve_path(args: &CreateArgs) -> Option<String> {
    let derive_path = || Some(slug(&args.title)).filter(|slug| !slug.is_empty());
    non_empty(&args.path).map(str::to_owned).or_else(derive_path).map(|path| site_path(&path))
}

async fn plan_published_entity<H: LiveWrites>(
    cx: &Context<H>,
    mut args: CreateArgs,
) -> Result<PlannedCreation, ToolError> {
    if non_empty(&args.path).is_none() {
        args.path = Some(resolve_path(&args).ok_or("Give a `path`: none follows from `title`.")?);
    }
    let mut planned = plan_creation(cx, &args).await?;
    planned.entity.status = Status::Published;
    Ok(planned)
}

async fn preview_create<H: LiveWrites>(
    cx: Context<H>,
    args: CreateArgs,
) -> Result<Preview, ToolError> {
    let has_explicit_path = non_empty(&args.path).is_some();
    let planned = plan_published_entity(&cx, args).await?;
    let path = truncate_text(&planned.entity.path);
    if load_unchecked(&cx, View::Latest, &planned.entity.path).await?.is_some() {
        return Err(ToolError::stale(format!("The path `{path}` is taken. Give another `path`.")));
    }
    let title = format!("Create “{}”: it goes live at once", truncate_text(&planned.entity.title));
    let mut preview = build_creation_preview(&cx, title, &planned).await?;
    if let Some(pending) = find_superseded(&cx, &preview).await? {
        // Two different entities can have the same title.
        if !has_explicit_path {
            return Err(format!(
                "Not proposed: proposal {} for `{path}` still waits. Give that `path` to replace \
                 it, or another to add this as well.",
                pending.id
            )
            .into());
        }
        preview.title += " (it replaces an earlier proposal for this path)";
    }
    WriteIntent::bind_preview(&cx, preview, None, &planned.entity).await
}

async fn create_entity<H: LiveWrites>(
    cx: Context<H>,
    args: CreateArgs,
) -> Result<WriteOutput, ToolError> {
    let plan = async { Ok(plan_published_entity(&cx, args).await?.entity) };
    WriteIntent::apply(&cx, |_| plan).await
}
