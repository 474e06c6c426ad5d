//! `propose_page_changes` and `preview_page`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::chain::{Chain, PROPOSE_TOOL_NAME, ProposeArgs, Purpose};
use super::read::configure_read_tool;
use crate::authoring::block::Values;
use crate::authoring::host::Authoring;
use crate::cms::tools::arguments::non_empty;
use crate::cms::tools::idempotency;
use crate::cms::write::{Write, WriteError};
use crate::context::Context;
use crate::effect::{Effect, EntityRef};
use crate::error::ToolError;
use crate::preview::Preview;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

/// Look at a page, or at what `operations` would make of it. Saves nothing.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PreviewPageArgs {
    /// An id or path
    page: Option<String>,
    /// As for propose_page_changes
    operations: Option<Vec<Values>>,
}

pub(super) fn build_propose_tool<H: Authoring>() -> AnyTool<H> {
    Tool::draft(PROPOSE_TOOL_NAME, apply_changes::<H>)
        .action(action::BUILD_PAGES)
        .permission(permission::AUTHOR)
        .label(|_| "Working on a page".into())
        .preview(preview_changes::<H>)
        .may_ask()
        .idempotent()
        .third_party()
        .checks_arguments()
        .into()
}

pub(super) fn build_preview_tool<H: Authoring>() -> AnyTool<H> {
    configure_read_tool(Tool::read("preview_page", preview_page::<H>))
        .label(|_| "Previewing a page".into())
        .into()
}

async fn preview_changes<H: Authoring>(
    cx: Context<H>,
    args: ProposeArgs,
) -> Result<Preview, ToolError> {
    let chain = Chain::resolve(&cx, args.operations, Purpose::Propose).await?;
    let preview = chain.to_preview(chain.render_html(&cx).await?);
    Ok(match chain.find_unsubmitted_work(&cx) {
        Some(work) => work.annotate_preview(preview),
        None => preview,
    })
}

async fn apply_changes<H: Authoring>(
    cx: Context<H>,
    args: ProposeArgs,
) -> Result<Value, ToolError> {
    let write = Write::of(&cx)?;
    let changes_only_types = args.operations.iter().all(is_block_type_operation);
    let mut notes = Vec::new();
    let attempt = async {
        let chain = Chain::resolve(&cx, args.operations, Purpose::Apply).await?;
        match cx.approved() {
            Some(preview) if preview.revision.as_ref() != Some(&chain.result.revision) => {
                return Err(build_stale_error());
            }
            None if chain.needs_approval() => {
                return Err(ToolError::refused("This needs an editor's approval."));
            }
            _ => {}
        }
        notes = chain.list_notes();
        let withheld_write =
            chain.find_unsubmitted_work(&cx).map(|work| work.withhold_draft(&write));
        cx.host().apply(withheld_write.as_ref().unwrap_or(&write), &chain.plan).await.map_err(
            |error| match error {
                WriteError::Stale => build_stale_error(),
                error => idempotency::map_write_error(error),
            },
        )
    };
    let receipt = idempotency::run_idempotent(&cx, &write, attempt).await?;
    let entity: EntityRef = receipt.entity().clone();
    cx.vouch();
    if changes_only_types {
        cx.label("Changing block types");
        cx.report(Effect::Changed(entity));
        return Ok(json!({"status": "applied"}));
    }
    cx.label(format!("Saving a draft of “{}”", entity.title));
    let result =
        json!({"status": "applied", "draft": entity.id, "published": false, "notes": notes});
    receipt.report_draft(&cx);
    Ok(result)
}

fn is_block_type_operation(operation: &Value) -> bool {
    operation["op"].as_str().is_some_and(|op| op.to_lowercase().contains("block_schema"))
}

fn build_stale_error() -> ToolError {
    ToolError::stale("The page or its block types have changed meanwhile, so nothing was saved.")
}

async fn preview_page<H: Authoring>(
    cx: Context<H>,
    args: PreviewPageArgs,
) -> Result<Value, ToolError> {
    let mut operations: Vec<_> = args.operations.into_iter().flatten().map(Value::Object).collect();
    match non_empty(&args.page) {
        Some(page) if operations.is_empty() => {
            operations.push(json!({"op": "ensure_draft", "page": page}))
        }
        Some(page) => {
            for operation in
                operations.iter_mut().filter(|operation| !is_block_type_operation(operation))
            {
                if operation["op"] != "create_page" && operation["page"].is_null() {
                    operation["page"] = page.into();
                }
            }
        }
        None if operations.is_empty() => return Err("Give `page` or `operations`.".into()),
        None => {}
    }
    let chain = Chain::resolve(&cx, operations, Purpose::View).await?;
    let capture = match chain.render_html(&cx).await? {
        None => Ok(None),
        Some(html) => cx.host().capture(cx.site(), &html).await,
    };
    let capture = match capture {
        Ok(None) => "unavailable",
        Ok(Some(image)) => {
            cx.show(image);
            "shown"
        }
        Err(error) => {
            tracing::warn!(%error, "a page's preview could not be captured");
            "failed"
        }
    };
    cx.note("capture", capture);
    Ok(json!({"valid": true, "saved": false, "capture": capture, "notes": chain.list_notes()}))
}
