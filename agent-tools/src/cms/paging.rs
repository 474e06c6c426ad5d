//! Paginates results to fit the result limit as complete JSON.

use std::borrow::Cow;

use serde::Serialize;

use crate::error::ToolError;

/// Text of up to this many bytes is always shown whole or not at all, so it is safe to overwrite.
pub(crate) const MAX_SHORT_TEXT_BYTES: usize = 300;

/// The bytes reserved for `,"next_offset":` and a number.
pub(crate) const NEXT_OFFSET_BYTES: usize = 26;

/// One page of a list, after the fields of `summary`.
#[derive(Serialize)]
pub(crate) struct Page<H, T> {
    #[serde(flatten)]
    summary: H,
    pub items: Vec<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
}

impl<H: Serialize, T: Serialize> Page<H, T> {
    /// Takes as many of `items`, which starts at `offset`, as fit in `max_bytes` and `max_items`.
    pub(crate) fn with_limits(
        summary: H,
        items: impl Iterator<Item = T>,
        offset: usize,
        max_items: usize,
        max_bytes: usize,
    ) -> Result<Self, ToolError> {
        let mut page = Self { summary, items: Vec::new(), next_offset: None };
        let mut used_bytes = measure_json_bytes(&page)? + NEXT_OFFSET_BYTES;
        for item in items {
            used_bytes += measure_json_bytes(&item)? + 1;
            if used_bytes > max_bytes && page.items.is_empty() {
                let next = offset + 1;
                return Err(format!(
                    "The item at offset {offset} does not fit in {max_bytes} bytes. Go on at offset {next}."
                )
                .into());
            }
            if used_bytes > max_bytes || page.items.len() == max_items {
                page.next_offset = Some(offset + page.items.len());
                break;
            }
            page.items.push(item);
        }
        Ok(page)
    }
}

pub(crate) fn measure_json_bytes(value: &impl Serialize) -> Result<usize, ToolError> {
    Ok(serde_json::to_vec(value)?.len())
}

/// Returns the longest prefix of `text` that takes at most `remaining_bytes` inside a JSON string.
pub fn truncate_to_json_bytes(text: &str, mut remaining_bytes: usize) -> &str {
    for (offset, c) in text.char_indices() {
        let size = match c {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            '\0'..='\x1f' => 6,
            _ => c.len_utf8(),
        };
        match remaining_bytes.checked_sub(size) {
            Some(remaining) => remaining_bytes = remaining,
            None => return &text[..offset],
        }
    }
    text
}

/// Truncates `text` to [`MAX_SHORT_TEXT_BYTES`], with an ellipsis.
pub(crate) fn truncate_text(text: &str) -> Cow<'_, str> {
    if text.len() <= MAX_SHORT_TEXT_BYTES {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(MAX_SHORT_TEXT_BYTES)]).into()
}

/// "1 published page", "42 published pages".
pub(crate) fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
