//! Previews that show each changed field by its label, as a reader sees it.

mod rows;

use std::collections::{HashMap, HashSet};

use self::rows::diff_rows;
use super::content::Content;
use super::document::Document;
use super::entity::Entity;
use super::paging::truncate_text;
use super::schema::reference::Reference;
use super::segments::defects::list_presentational_tags;
use super::segments::markdown_events::find_body_start;
use super::values::node::{Node, list_field_names, parse_field};
use super::values::references::Referents;
use super::values::rows::{HIDDEN_TEXT, Row, RowRenderer};
use crate::context::Context;
use crate::error::ToolError;
use crate::preview::{FieldChange, Preview};
use crate::secret::ends_in_secret_name;

/// A preview with one change for each run of paragraphs or values in which `after` differs from
/// `before`.
pub(super) async fn build_diff_preview<H: Content>(
    cx: &Context<H>,
    title: String,
    before: Option<&Entity>,
    after: &Entity,
) -> Result<Preview, ToolError> {
    let versions = Vec::from_iter(before.into_iter().chain([after]));
    let referents = Referents::load(cx, &versions, list_link_references(&versions)).await?;
    let renderer = RowRenderer { referents: &referents, zone: &cx.facts().zone };
    let details = serde_json::json!({"id": after.id, "path": after.path});
    let mut preview = Preview::new(title).kind("text").details(details);
    let mut seen_names = HashSet::new();
    let names = versions.iter().rev().flat_map(|entity| list_field_names(entity));
    for name in names.filter(|name| seen_names.insert(*name)) {
        if before.map_or("", |before| before.text(name)) != after.text(name) {
            let old = before.and_then(|before| parse_field(before, name));
            preview.changes.extend(diff_field(&renderer, old, parse_field(after, name)));
        }
    }
    preview
        .changes
        .extend(before.into_iter().flat_map(|before| diff_heading_levels(before, after)));
    Ok(preview)
}

/// Returns a change for each heading that has the same text at another level.
fn diff_heading_levels(before: &Entity, after: &Entity) -> Vec<FieldChange> {
    let [old_headings, new_headings] = [before, after].map(|entity| Document::of(entity).headings);
    let old_pairs: HashSet<_> =
        old_headings.iter().map(|heading| (&heading.text, heading.level)).collect();
    let old_levels: HashMap<_, _> =
        old_headings.iter().map(|heading| (&heading.text, heading.level)).collect();
    let changed =
        new_headings.iter().filter(|heading| !old_pairs.contains(&(&heading.text, heading.level)));
    let changes = changed.filter_map(|heading| {
        Some(FieldChange {
            field: format!("Level of the heading “{}”", truncate_text(&heading.text)),
            before: (*old_levels.get(&heading.text)?).into(),
            after: heading.level.into(),
        })
    });
    changes.collect()
}

fn list_link_references(entities: &[&Entity]) -> Vec<Reference> {
    let typed_entities = entities.iter().filter(|entity| entity.content_type.is_some());
    let segments: Vec<_> =
        typed_entities.flat_map(|entity| entity.extract_segments().unwrap_or_default()).collect();
    let placeholders = segments.iter().flat_map(|segment| segment.placeholders());
    placeholders.filter_map(|link| Reference::from_target(link.target.as_deref()?)).collect()
}

fn diff_field(
    renderer: &RowRenderer<'_>,
    old: Option<Node<'_>>,
    new: Option<Node<'_>>,
) -> Vec<FieldChange> {
    let versions = [old.as_ref(), new.as_ref()];
    let [old_rows, new_rows] =
        versions.map(|node| node.map(|node| renderer.render_field(node)).unwrap_or_default());
    let [(old_settings, old_rows), (new_settings, new_rows)] = [old_rows, new_rows]
        .map(|rows| rows.into_iter().partition::<Vec<_>, _>(|row| row.is_setting));
    let mut changes = diff_rows(&old_rows, &new_rows);
    changes.extend(diff_rows(&old_settings, &new_settings));
    // A reviewer must also see a change that is only in the markup.
    let label = new.as_ref().or(old.as_ref()).map(|node| node.format_label()).unwrap_or_default();
    let to_row = |text: &str| Row {
        label: format!("{label} (markup)"),
        text: text.into(),
        is_setting: true,
    };
    let [old_markup, new_markup] = versions.map(|node| match node {
        Some(node) if ends_in_secret_name(node.key.as_bytes()) => {
            let is_new = new.as_ref().is_some_and(|new| std::ptr::eq(new, node));
            Vec::from_iter((changes.is_empty() && is_new).then(|| to_row(HIDDEN_TEXT)))
        }
        Some(node) if changes.is_empty() => node.source.lines().map(to_row).collect(),
        Some(node) => list_invisible_markup(node).iter().map(|tag| to_row(tag)).collect(),
        None => Vec::new(),
    });
    changes.extend(diff_rows(&old_markup, &new_markup));
    changes
}

/// Returns the front matter and the HTML tags in `field` that affect a page and are in no row.
fn list_invisible_markup(field: &Node<'_>) -> Vec<String> {
    let mut tags = Vec::new();
    field.visit(&mut |location| {
        if location.node.is_string() && !location.is_secret() {
            let text = location.node.get_text();
            tags.extend(text[..find_body_start(&text)].lines().map(str::to_owned));
            tags.extend(list_presentational_tags(&text).into_iter().map(str::to_owned));
        }
    });
    tags
}
