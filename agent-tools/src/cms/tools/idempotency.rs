//! The idempotency handling and the result type that all writes share.

use futures_util::TryFutureExt;
use serde::Serialize;

use crate::cms::access;
use crate::cms::content::{Content, View};
use crate::cms::entity::{Entity, Status};
use crate::cms::write::{Receipt, Receipts, Write, WriteError};
use crate::context::Context;
use crate::effect::{Effect, EntityRef};
use crate::error::ToolError;

/// Returns the stored receipt of `write`, or else runs `attempt`, which validates the call and
/// passes it to the host.
///
/// An attempt that loses a race fails validation, because the winner has changed the revision. So
/// the key is looked up again before an error is returned.
pub(crate) async fn run_idempotent<H: Receipts>(
    cx: &Context<H>,
    write: &Write,
    attempt: impl Future<Output = Result<Receipt, ToolError>>,
) -> Result<Receipt, ToolError> {
    let key = &write.idempotency.key;
    let load_receipt = || cx.host().receipt(cx.site(), key).map_err(ToolError::outcome_unknown);
    let receipt = match load_receipt().await? {
        Some(receipt) => receipt,
        None => match attempt.await {
            Ok(receipt) => receipt,
            Err(error) if error.is_outcome_unknown() => return Err(error),
            Err(refusal) => load_receipt().await?.ok_or(refusal)?,
        },
    };
    if receipt.digest != write.idempotency.digest {
        return Err(format!("The idempotency key `{key}` was used for another write.").into());
    }
    Ok(receipt)
}

pub(crate) fn map_write_error(error: WriteError) -> ToolError {
    match error {
        WriteError::Unknown(cause) => ToolError::outcome_unknown(cause),
        WriteError::Stale => ToolError::stale(error),
        WriteError::Locked => ToolError::refused(error),
        WriteError::Rejected(reason) => reason.into(),
    }
}

/// Like [`map_write_error`], for a check that cannot have changed anything.
pub(super) fn map_plan_error(error: WriteError) -> ToolError {
    match error {
        WriteError::Unknown(cause) => cause.into(),
        refusal => map_write_error(refusal),
    }
}

/// Loads the newest revision of `id`. Fails if it is locked or differs from `expected_revision`.
pub(super) async fn load_editable_entity<H: Content>(
    cx: &Context<H>,
    permission: &str,
    id: &str,
    expected_revision: Option<&str>,
) -> Result<Entity, ToolError> {
    let entity = access::load_entity(cx, permission, View::Latest, id).await?;
    if entity.locked {
        return Err(map_write_error(WriteError::Locked));
    }
    if expected_revision.is_some_and(|revision| revision.trim() != entity.revision) {
        return Err(map_write_error(WriteError::Stale));
    }
    Ok(entity)
}

/// A write's result, which holds none of the site's text.
#[derive(Serialize)]
pub(super) struct WriteOutput {
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    revision: Option<String>,
    status: Status,
    /// The entities that share its pending change, and so have the same status.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    shared_ids: Vec<String>,
}

impl WriteOutput {
    pub(super) fn new(entity: EntityRef, status: Status) -> Self {
        Self { id: entity.id, revision: entity.revision, status, shared_ids: Vec::new() }
    }
}

/// Reports `effect` for each entity of the receipt.
pub(super) fn complete_write<H>(
    cx: &Context<H>,
    Receipt { entity, shared_entities, .. }: Receipt,
    status: Status,
    effect: impl Fn(EntityRef) -> Effect,
) -> WriteOutput {
    for entity in std::iter::once(&entity).chain(&shared_entities) {
        cx.report(effect(entity.clone()));
    }
    cx.vouch();
    let shared_ids = shared_entities.into_iter().map(|entity| entity.id).collect();
    WriteOutput { shared_ids, ..WriteOutput::new(entity, status) }
}

/// Like [`complete_write`], for a write that saved a draft.
pub(super) fn complete_draft<H>(cx: &Context<H>, receipt: Receipt) -> WriteOutput {
    receipt.report_draft(cx);
    cx.vouch();
    WriteOutput::new(receipt.entity, Status::Draft)
}
