//! Generates and edits rich text.

use serde_json::{Value, json};
use site_agent_tools::cms::segments::{RichTextFormat, Segment, extract_segments, splice_segments};

/// Whether the valid documents of `format` depend on the host, so that [`build_document`] can only
/// guess one.
pub(super) fn has_host_defined_blocks(format: &dyn RichTextFormat) -> bool {
    format.is_json() && !matches!(format.get_name(), "ProseMirror JSON" | "Editor.js JSON")
}

/// Returns a document of `format` whose only text is `text`, if one of the known forms is valid.
pub(super) fn build_document(format: &dyn RichTextFormat, text: &str) -> Option<Value> {
    let html = format!("<p>{text}</p>");
    let candidates = if format.is_json() {
        let paragraph = json!({"type": "paragraph", "content": [{"type": "text", "text": text}]});
        let stream_field_documents = ["paragraph", "rich_text", "text", "heading"]
            .into_iter()
            .flat_map(|name| [&*html, text].map(|value| json!([{"type": name, "value": value}])));
        let other_documents = [
            json!({"type": "doc", "content": [paragraph]}),
            json!({"blocks": [{"type": "paragraph", "data": {"text": text}}]}),
        ];
        stream_field_documents.chain(other_documents).collect()
    } else if format.get_name() == "HTML" {
        vec![html.into()]
    } else {
        vec![text.into(), html.into()]
    };
    candidates.into_iter().find(|candidate| {
        let source = super::read_text(candidate);
        let segments = extract_segments(format, &source).unwrap_or_default();
        matches!(&segments[..], [segment] if segment.plain_text() == text)
            && format.find_defects(&source).is_empty()
    })
}

/// Returns the document `source` with one character of its text changed.
pub(super) fn edit_document(format: &dyn RichTextFormat, source: &str) -> Option<String> {
    let segments = extract_segments(format, source).ok()?;
    let changed = segments.into_iter().find_map(edit_segment)?;
    splice_segments(format, source, &[changed]).ok()
}

/// Replaces the first letter, so that the length stays within any limit.
pub(super) fn edit_segment(mut segment: Segment) -> Option<Segment> {
    let text = segment.plain_text();
    let (offset, letter) = text.char_indices().find(|(_, character)| character.is_alphabetic())?;
    let replacement = if letter == 'x' { "y" } else { "x" };
    segment.replace_ranges(&[(offset..offset + letter.len_utf8(), replacement)]).ok()?;
    Some(segment)
}
