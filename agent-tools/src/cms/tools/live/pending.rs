//! Prevents a proposal from silently superseding a pending one on the same entity.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cms::revision::compute_digest;
use crate::cms::tools::edit::Edit;
use crate::context::Context;
use crate::error::ToolError;
use crate::preview::{Preview, ProposalStatus, Proposed};

/// The key of the [`EditDigest`]s in a preview's details.
const DIGESTS_KEY: &str = "edit_digests";

#[derive(Serialize, Deserialize)]
struct EditDigest {
    /// Identifies the field or phrase that the edit replaces.
    target: String,
    edit: String,
}

impl EditDigest {
    fn new(edit: &Edit) -> Result<Self, ToolError> {
        let mut edit = serde_json::to_value(edit)?;
        // A model may send an empty string for an unused argument.
        if let Value::Object(properties) = &mut edit {
            properties.retain(|_, value| !value.is_null() && *value != "");
        }
        let digest = compute_digest([edit.to_string()]);
        let target = if edit["op"].is_null() {
            compute_digest([edit["field"].to_string(), edit["find"].to_string()])
        } else {
            digest.clone()
        };
        Ok(Self { target, edit: digest })
    }
}

/// Returns the pending proposal that a new one with `preview` would supersede.
pub(super) async fn find_superseded<H>(
    cx: &Context<H>,
    preview: &Preview,
) -> Result<Option<Proposed>, ToolError> {
    if cx.approved().is_some() {
        return Ok(None);
    }
    Ok(cx.proposals().await?.into_iter().rfind(|proposal| {
        proposal.status == ProposalStatus::Pending && proposal.preview.subject == preview.subject
    }))
}

/// Fails unless `edits` repeat or revise every edit of the proposal that they supersede. A revised
/// edit is mentioned in the title of `preview`.
pub(super) async fn require_pending_edits<H>(
    cx: &Context<H>,
    mut preview: Preview,
    revision: &str,
    edits: &[Edit],
) -> Result<Preview, ToolError> {
    let digests = edits.iter().map(EditDigest::new).collect::<Result<Vec<_>, _>>()?;
    preview.details[DIGESTS_KEY] = serde_json::to_value(&digests)?;
    preview.details["revision"] = revision.into();
    let Some(pending) = find_superseded(cx, &preview).await? else { return Ok(preview) };
    let details = &pending.preview.details;
    let mut dropped = Vec::<EditDigest>::deserialize(&details[DIGESTS_KEY]).unwrap_or_default();
    dropped.retain(|old| digests.iter().all(|new| new.edit != old.edit));
    let is_revised = |old: &EditDigest| digests.iter().any(|new| new.target == old.target);
    // A proposal that was made against another revision can no longer be applied.
    if details["revision"] == revision && !dropped.iter().all(is_revised) {
        return Err(format!(
            "Not proposed: proposal {} on this entity still waits, and this call would discard its \
             edits. Send them and the new ones in one call, which replaces it, or ask the person to \
             decide on it first. Its arguments: {}",
            pending.id, pending.arguments
        )
        .into());
    }
    if !dropped.is_empty() {
        preview.title += " (it replaces a different edit that was proposed earlier)";
    }
    Ok(preview)
}
