//! The workflow tools: `submit_for_review`, `add_to_workstream` and `publish_entity`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::non_empty;
use super::idempotency::{self, WriteOutput};
use super::release::Release;
use crate::cms::entity::Status;
use crate::cms::paging::truncate_text;
use crate::cms::write::{Publishing, Review, Workstreams, Write};
use crate::context::Context;
use crate::effect::Effect;
use crate::error::ToolError;
use crate::preview::Preview;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

/// Send a draft to review.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SubmitArgs {
    id: String,
    revision: Option<String>,
}

/// Add a draft to a workstream.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WorkstreamArgs {
    id: String,
    revision: Option<String>,
    workstream: String,
}

/// Make a draft live.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PublishArgs {
    id: String,
    // Required, so that a person who approves the call approves one text.
    revision: String,
}

pub(super) fn build_submit_tool<H: Review>() -> AnyTool<H> {
    Tool::draft("submit_for_review", submit_draft::<H>)
        .action(action::SUBMIT_FOR_REVIEW)
        .needs(permission::SUBMIT, |args| &args.id)
        .preview(preview_submit::<H>)
        .may_ask()
        .label(|_| "Sending a draft to review".into())
        .idempotent()
        .submits_drafts()
        .into()
}

pub(super) fn build_workstream_tool<H: Workstreams>() -> AnyTool<H> {
    Tool::draft("add_to_workstream", add_to_workstream::<H>)
        .action(action::DRAFT_CONTENT)
        .needs(permission::UPDATE, |args| &args.id)
        .preview(preview_add_to_workstream::<H>)
        .may_ask()
        .label(|args| {
            format!("Adding a draft to the workstream “{}”", truncate_text(&args.workstream))
        })
        .idempotent()
        .files_drafts()
        .into()
}

pub(super) fn build_publish_tool<H: Publishing>() -> AnyTool<H> {
    Tool::new("publish_entity", publish_draft::<H>)
        .action(action::PUBLISH)
        .needs(permission::PUBLISH, |args| &args.id)
        .preview(preview_publish::<H>)
        .may_ask()
        .label(|_| "Publishing a draft".into())
        .idempotent()
        .into()
}

async fn preview_submit<H: Review>(cx: Context<H>, args: SubmitArgs) -> Result<Preview, ToolError> {
    let revision = non_empty(&args.revision);
    let release = Release::load(&cx, permission::SUBMIT, &args.id, revision).await?;
    let title = format!("Send “{}” to review", truncate_text(&release.draft.title));
    Ok(release.build_preview(&cx, title).await?.subject(format!("submit:{}", release.draft.id)))
}

async fn preview_add_to_workstream<H: Workstreams>(
    cx: Context<H>,
    args: WorkstreamArgs,
) -> Result<Preview, ToolError> {
    let revision = non_empty(&args.revision);
    let release = Release::load(&cx, permission::UPDATE, &args.id, revision).await?;
    let title = format!(
        "Add “{}” to the workstream “{}”",
        truncate_text(&release.draft.title),
        truncate_text(&args.workstream)
    );
    Ok(release.build_preview(&cx, title).await?.subject(format!("workstream:{}", release.draft.id)))
}

async fn preview_publish<H: Publishing>(
    cx: Context<H>,
    args: PublishArgs,
) -> Result<Preview, ToolError> {
    let release = Release::load(&cx, permission::PUBLISH, &args.id, Some(&args.revision)).await?;
    let title = format!("Publish “{}”", truncate_text(&release.draft.title));
    Ok(release.build_preview(&cx, title).await?.subject(format!("publish:{}", release.draft.id)))
}

async fn submit_draft<H: Review>(
    cx: Context<H>,
    args: SubmitArgs,
) -> Result<WriteOutput, ToolError> {
    let write = Write::of(&cx)?;
    let attempt = async {
        let revision = non_empty(&args.revision);
        let release = Release::load(&cx, permission::SUBMIT, &args.id, revision).await?;
        let write = release.authorize_write(&cx, &write)?;
        cx.host().submit(&write, &release.draft).await.map_err(idempotency::map_write_error)
    };
    let receipt = idempotency::run_idempotent(&cx, &write, attempt).await?;
    cx.label(format!("Sending “{}” to review", truncate_text(&receipt.entity.title)));
    Ok(idempotency::complete_write(&cx, receipt, Status::InReview, Effect::Submitted))
}

async fn add_to_workstream<H: Workstreams>(
    cx: Context<H>,
    args: WorkstreamArgs,
) -> Result<WriteOutput, ToolError> {
    let write = Write::of(&cx)?;
    let workstream = args.workstream.trim();
    let attempt = async {
        if workstream.is_empty() {
            return Err("The workstream's name is empty.".into());
        }
        let revision = non_empty(&args.revision);
        let release = Release::load(&cx, permission::UPDATE, &args.id, revision).await?;
        let write = release.authorize_write(&cx, &write)?;
        cx.host()
            .add_to_workstream(&write, &release.draft, workstream)
            .await
            .map_err(idempotency::map_write_error)
    };
    let receipt = idempotency::run_idempotent(&cx, &write, attempt).await?;
    let effect = |entity| Effect::AddedToWorkstream { entity, workstream: workstream.to_owned() };
    Ok(idempotency::complete_write(&cx, receipt, Status::Draft, effect))
}

async fn publish_draft<H: Publishing>(
    cx: Context<H>,
    args: PublishArgs,
) -> Result<WriteOutput, ToolError> {
    let write = Write::of(&cx)?;
    let attempt = async {
        let release =
            Release::load(&cx, permission::PUBLISH, &args.id, Some(&args.revision)).await?;
        let write = release.authorize_write(&cx, &write)?;
        cx.host().publish(&write, &release.draft).await.map_err(idempotency::map_write_error)
    };
    let receipt = idempotency::run_idempotent(&cx, &write, attempt).await?;
    cx.label(format!("Publishing “{}”", truncate_text(&receipt.entity.title)));
    Ok(idempotency::complete_write(&cx, receipt, Status::Published, Effect::Published))
}
