//! `stage_image`: an image from the chat, for a page to use.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::run_state;
use crate::authoring::host::{Inspiration, Staged};
use crate::authoring::value;
use crate::cms::tools::arguments::non_empty;
use crate::context::Context;
use crate::digest::compute_sha256_hex;
use crate::error::ToolError;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

const MAX_ALT_CHARS: usize = 250;

/// Get a media id for a picture that the person attached, if they want it on the page.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct StageImageArgs {
    /// Its place among this chat's pictures, from 1
    image: usize,
    /// What it shows
    alt: String,
    owner: Option<String>,
}

pub(super) fn build_tool<H: Inspiration>() -> AnyTool<H> {
    // Staging the same bytes again changes nothing, so no key is needed.
    Tool::draft("stage_image", stage_image::<H>)
        .action(action::STAGE_IMAGES)
        .permission(permission::AUTHOR)
        .label(|_| "Staging a picture".into())
        .idempotent()
        .third_party()
        .vouches()
        .after_run(discard_unused_images::<H>)
        .into()
}

async fn stage_image<H: Inspiration>(
    cx: Context<H>,
    args: StageImageArgs,
) -> Result<Value, ToolError> {
    let thread = cx.thread().ok_or("Only a chat has pictures.")?.clone();
    let owner = run_state::resolve_owner(&cx, non_empty(&args.owner)).await?.id;
    let alt = value::normalize_line(&args.alt, MAX_ALT_CHARS)
        .map_err(|reason| format!("`alt`: {reason}."))?;
    if alt.is_empty() {
        return Err("`alt` is empty. Say what the picture shows.".into());
    }
    let images = cx.images().await?;
    let image = args.image.checked_sub(1).and_then(|index| images.get(index)).cloned();
    let image = image.ok_or_else(|| match images.len() {
        0 => "Nobody has attached a picture to this chat.".into(),
        count => format!("`image` must be from 1 to {count}."),
    })?;
    let digest = compute_sha256_hex(&image.bytes());
    let media = cx.host().stage(cx.site(), &Staged { thread, owner, digest, alt, image }).await?;
    Ok(json!({"id": media.id}))
}

async fn discard_unused_images<H: Inspiration>(
    cx: Context<H>,
    succeeded: bool,
) -> Result<(), ToolError> {
    let Some(thread) = cx.thread().filter(|_| !succeeded) else { return Ok(()) };
    let proposals = cx.proposals().await?;
    let pending = proposals.iter().filter(|proposal| !proposal.status.is_final());
    let lists = pending.filter_map(|proposal| proposal.preview.details["media"].as_array());
    let keep: Vec<_> = lists.flatten().filter_map(Value::as_str).collect();
    Ok(cx.host().discard_staged(cx.site(), thread, &keep).await?)
}
