//! The condition that an entity contains a phrase.

use std::ops::Range;

use serde::Serialize;

use super::prefilter::Prefilter;
use super::visible_text::{OBJECT_CHARACTER, list_visible_texts};
use crate::cms::entity::Entity;
use crate::cms::paging::{MAX_SHORT_TEXT_BYTES, truncate_text};
use crate::cms::typography::visit_folded_chars;
use crate::cms::values::node::parse_fields;
use crate::error::ToolError;
use crate::secret::{ends_in_secret_name, has_secret_property};

/// The context on each side of a match in a snippet. It is extended to a word boundary, by at most
/// as much again.
const CONTEXT_BYTES: usize = 50;

pub(super) struct TextCondition {
    folded_phrase: String,
    prefilter: Prefilter,
}

/// The occurrences of a phrase in one entity.
#[derive(Serialize)]
pub(crate) struct TextMatch {
    /// The number of occurrences that do not overlap, in all fields.
    #[serde(rename = "matches")]
    pub match_count: usize,
    /// The path of the value that has the first.
    pub field: String,
    /// The text around the first. `None` if it could include a secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snippet: Option<String>,
}

impl TextCondition {
    pub(super) fn new(phrase: &str) -> Result<Self, ToolError> {
        let folded_phrase = fold_text(phrase).trim().to_owned();
        if folded_phrase.is_empty() {
            return Err("`contains` has only invisible characters. Give the text to find.".into());
        }
        Ok(Self { prefilter: Prefilter::new(&folded_phrase), folded_phrase })
    }

    pub(super) fn find(&self, entity: &Entity) -> Option<TextMatch> {
        let mut text_match = None;
        for field in parse_fields(entity) {
            field.visit(&mut |location| {
                // Core masks a secret by the name of its JSON property. A snippet would omit that
                // name, and a count would confirm a guess of the value.
                if location.list_nodes().any(|node| ends_in_secret_name(node.key.as_bytes()))
                    || !self.prefilter.may_match(location.node)
                {
                    return;
                }
                let source = location.node.get_text();
                if location.node.is_string()
                    && source.trim_start().starts_with(['{', '['])
                    && is_json_with_secret(&source)
                {
                    return;
                }
                for text in list_visible_texts(location.node) {
                    let folded = fold_text(&text);
                    for (start, _) in folded.match_indices(&self.folded_phrase) {
                        let folded_range = start..start + self.folded_phrase.len();
                        let first_match = text_match.get_or_insert_with(|| TextMatch {
                            match_count: 0,
                            field: truncate_text(&location.format_path()).into(),
                            snippet: (!has_secret_property(&text))
                                .then(|| build_snippet(&text, unfold_range(&text, folded_range))),
                        });
                        first_match.match_count += 1;
                    }
                }
            });
        }
        text_match
    }
}

fn is_json_with_secret(text: &str) -> bool {
    has_secret_property(text) && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

fn fold_text(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    visit_folded_chars(text, |character, _| folded.push(character));
    folded
}

/// Returns the range of `text` from which [`fold_text`] produces `folded_range`.
fn unfold_range(text: &str, folded_range: Range<usize>) -> Range<usize> {
    let mut range = 0..0;
    let mut folded_offset = 0;
    visit_folded_chars(text, |character, source_range| {
        if folded_offset == folded_range.start {
            range.start = source_range.start;
        }
        if folded_offset < folded_range.end {
            range.end = source_range.end;
        }
        folded_offset += character.len_utf8();
    });
    range
}

fn build_snippet(text: &str, range: Range<usize>) -> String {
    let start = text.floor_char_boundary(range.start.saturating_sub(CONTEXT_BYTES));
    let min_start = text.floor_char_boundary(start.saturating_sub(CONTEXT_BYTES));
    let start = min_start + text[min_start..start].rfind(char::is_whitespace).unwrap_or(0);
    let end = text.ceil_char_boundary(range.end + CONTEXT_BYTES);
    let max_end = text.ceil_char_boundary(end + CONTEXT_BYTES);
    let end = text[end..max_end].find(char::is_whitespace).map_or(max_end, |length| end + length);
    let end = end.min(text.floor_char_boundary(start + MAX_SHORT_TEXT_BYTES - 2 * '…'.len_utf8()));
    // Core masks only a whole secret, so a snippet must not have part of a long word.
    let is_in_word = |character: char| character.is_ascii_graphic();
    let splits_word = |offset: usize| {
        text[..offset].ends_with(is_in_word) && text[offset..].starts_with(is_in_word)
    };
    let mut excerpt = &text[start..end];
    if splits_word(start) {
        excerpt = excerpt.trim_start_matches(is_in_word);
    }
    if splits_word(end) {
        excerpt = excerpt.trim_end_matches(is_in_word);
    }
    let excerpt = excerpt.replace(OBJECT_CHARACTER, " ");
    let excerpt = Vec::from_iter(excerpt.split_whitespace()).join(" ");
    let prefix = if start > 0 { "…" } else { "" };
    let suffix = if end < text.trim_end().len() { "…" } else { "" };
    format!("{prefix}{excerpt}{suffix}")
}
