//! The authoring tools, on a host in memory.
#![allow(clippy::unwrap_used)]

mod brand;
mod coercion;
mod fake;
mod layout_ids;
mod limits;
mod operations;
mod properties;
mod reading;
mod run;
mod skills;
mod types;

use serde_json::{Value, json};

/// A layout of one full-width section for each module.
fn build_stacked_layout(modules: impl IntoIterator<Item = Value>) -> Value {
    let sections = Vec::from_iter(modules.into_iter().map(build_section));
    json!({"op": "replace_layout", "layout": {"sections": sections}})
}

fn build_section(module: Value) -> Value {
    json!({"rows": [{"columns": [{"span": 12, "modules": [module]}]}]})
}

fn build_create_page(slug: &str) -> Value {
    json!({"op": "create_page", "owner": "inn", "slug": slug, "title": "A page"})
}

fn build_card_module(content: Value) -> Value {
    json!({"type": "card", "content": content})
}

fn build_quote_type(html: &str, css: &str) -> Value {
    let fields = json!([
        {"name": "text", "kind": "line", "required": true},
        {"name": "body", "kind": "markdown"},
        {"name": "link", "kind": "link"},
        {"name": "photo", "kind": "image"},
        {"name": "items", "kind": "list", "fields": [{"name": "label", "kind": "line"}]},
    ]);
    json!({"op": "create_block_schema", "alias": "quote", "fields": fields, "html": html, "css": css})
}

#[track_caller]
fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "`{expected}` was not found in: {text}");
}
