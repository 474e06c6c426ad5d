//! Records which long values the model has been shown whole, and so may overwrite.

use crate::call::CONTEXT_NOTE_PREFIX;
use crate::cms::paging::MAX_SHORT_TEXT_BYTES;
use crate::cms::values::node::Location;
use crate::context::Context;
use crate::digest::compute_sha256_hex;

fn format_note_key(source: &str) -> String {
    format!("{CONTEXT_NOTE_PREFIX}{}", &compute_sha256_hex(source.as_bytes())[..16])
}

pub(super) fn record_shown<H>(cx: &Context<H>, source: &str) {
    if source.len() > MAX_SHORT_TEXT_BYTES {
        cx.note(&format_note_key(source), true);
    }
}

/// A short value is always shown whole. A person who accepts or edits a proposal sees its diff.
pub(super) fn may_overwrite<H>(cx: &Context<H>, location: Location<'_, '_, '_>) -> bool {
    location.node.source.len() <= MAX_SHORT_TEXT_BYTES
        || cx.call.services.is_from_proposal()
        || location.list_nodes().any(|node| cx.noted(&format_note_key(node.source)).is_some())
}
