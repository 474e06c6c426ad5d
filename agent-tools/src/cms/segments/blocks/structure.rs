//! Finds blocks that their editor could not open.

use super::leaf::Field;
use crate::cms::segments::defects::check_row_lengths;
use crate::cms::segments::json::Json;

/// Editor.js's own tools that have no segments.
const TEXTLESS_TOOLS: [&str; 2] = ["delimiter", "code"];

pub(super) fn check_editor_js(root: &Json<'_>, fields: &[Field]) -> Vec<String> {
    if !root.get("blocks").is_some_and(|blocks| blocks.source.starts_with('[')) {
        return vec![r#"it needs the form {"blocks": [...]}"#.into()];
    }
    root.get_items("blocks")
        .iter()
        .filter_map(|block| check_editor_js_block(block, fields))
        .collect()
}

fn check_editor_js_block(block: &Json<'_>, fields: &[Field]) -> Option<String> {
    let data = block.get("data").filter(|data| data.source.starts_with('{'));
    let Some((tool, data)) = block.get_string("type").zip(data) else {
        return Some("a block needs the keys `type` and `data`".into());
    };
    let (key, first_character, noun) = match &*tool {
        "paragraph" | "header" | "quote" => ("text", '"', "string"),
        "list" | "checklist" => ("items", '[', "list"),
        "table" => ("content", '[', "list"),
        _ if TEXTLESS_TOOLS.contains(&&*tool) => return None,
        _ if fields.iter().any(|field| field.names.first() == Some(&tool)) => return None,
        // The description includes the data, so that a change to it is a new defect.
        _ => return Some(format!("agents cannot write the block type `{tool}`: {}", data.source)),
    };
    if !data.get(key).is_some_and(|value| value.source.starts_with(first_character)) {
        return Some(format!("a `{tool}` block needs the {noun} `data.{key}`"));
    }
    check_row_lengths(data.get_items("content").iter().map(|row| row.items.len()))
}

pub(super) fn check_stream_field(root: &Json<'_>) -> Vec<String> {
    let mut defects = Vec::from_iter(check_typed_table(root));
    for block in &root.items {
        match block.get_string("type").and(block.get("value")) {
            Some(value) => defects.extend(check_typed_table(value)),
            None => defects.push("a block needs the keys `type` and `value`".into()),
        }
    }
    defects
}

/// Checks `value` if it is one of Wagtail's `TypedTableBlock`.
fn check_typed_table(value: &Json<'_>) -> Option<String> {
    let row_lengths = value.get_items("rows").iter().map(|row| row.get_items("values").len());
    check_row_lengths(std::iter::once(value.get("columns")?.items.len()).chain(row_lengths))
}
