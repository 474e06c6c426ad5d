//! Renders JSON blocks, with the heading levels and alt texts that they store next to a value.

use super::leaf::{Field, Leaf};
use crate::cms::segments::error::SegmentError;
use crate::cms::segments::json::Json;
use crate::cms::segments::placeholder::PlaceholderKind;
use crate::cms::segments::render::markup::{OPAQUE, render_heading, render_image};
use crate::cms::segments::render::siblings::{find_heading_level, is_decorative};
use crate::cms::segments::segment::SegmentKind;

pub(super) fn render_blocks(
    fields: &[Field],
    root: &Json<'_>,
    leaves: &[Leaf<'_>],
) -> Result<String, SegmentError> {
    let mut html = String::new();
    for leaf in leaves.iter().filter(|leaf| !leaf.text.trim().is_empty()) {
        let leaf_html = match render_described_image(fields, root, leaf)? {
            Some(image) => image,
            None => leaf.field.format.render_html(&leaf.text)?,
        };
        if leaf.field.kind == SegmentKind::Heading {
            let parent = list_enclosing_objects(root, leaf.value).pop();
            let siblings = parent.into_iter().flat_map(|parent| list_siblings(parent, leaf.value));
            html += &render_heading(leaf_html, find_heading_level(siblings));
        } else {
            html.extend(["<div>", &leaf_html, "</div>"]);
        }
    }
    // A block with no declared value is still content.
    let has_leaf = |block: &Json<'_>| {
        let index = leaves.partition_point(|leaf| leaf.value.range.start < block.range.start);
        leaves.get(index).is_some_and(|leaf| leaf.value.range.end <= block.range.end)
    };
    if !root.items.iter().chain(root.get_items("blocks")).all(has_leaf) {
        html += &format!("<{OPAQUE}>");
    }
    Ok(html)
}

/// Renders `leaf` if it is an image's URL and its block has a field for the alt text.
fn render_described_image(
    fields: &[Field],
    root: &Json<'_>,
    leaf: &Leaf<'_>,
) -> Result<Option<String>, SegmentError> {
    let alt_fields = fields.iter().filter(|field| field.kind == SegmentKind::AltText);
    let mut owners = alt_fields.filter_map(|field| {
        let (key, prefix) = field.names.split_last()?;
        let relative_names = leaf.field.names.strip_prefix(prefix)?;
        // A pattern of one name does not say which blocks have that key.
        let depth = if prefix.is_empty() { 0 } else { relative_names.len().checked_sub(1)? };
        let owner = list_enclosing_objects(root, leaf.value).into_iter().nth_back(depth)?;
        (!prefix.is_empty() || owner.get(key).is_some()).then_some((owner, key))
    });
    let Some((owner, key)) = owners.next() else { return Ok(None) };
    let segments = leaf.field.format.read_segments(&leaf.text)?;
    let mut placeholders = segments.iter().flat_map(|segment| segment.placeholders());
    let is_image = placeholders.any(|placeholder| {
        placeholder.kind == PlaceholderKind::Image
            && placeholder.target.as_ref() == Some(&leaf.text)
    });
    Ok(is_image.then(|| {
        let alt_text = owner.get_string(key).filter(|text| !text.trim().is_empty());
        let fallback = is_decorative(list_siblings(owner, leaf.value)).then_some("");
        render_image(&leaf.text, alt_text.as_deref().or(fallback))
    }))
}

/// Returns the objects between `value` and the nearest array around it, outermost first.
fn list_enclosing_objects<'a>(root: &'a Json<'a>, value: &Json<'_>) -> Vec<&'a Json<'a>> {
    let mut objects = Vec::new();
    let mut current = Some(root);
    let precedes = |child: &Json<'_>| child.range.end <= value.range.start;
    while let Some(json) = current.filter(|json| json.range != value.range) {
        current = if json.items.is_empty() {
            objects.push(json);
            let index = json.properties.partition_point(|(_, child)| precedes(child));
            json.properties.get(index).map(|(_, child)| child)
        } else {
            objects.clear();
            json.items.get(json.items.partition_point(precedes))
        };
    }
    objects
}

fn list_siblings<'a>(
    parent: &'a Json<'a>,
    value: &'a Json<'a>,
) -> impl Iterator<Item = (&'a str, &'a str)> {
    let siblings = parent.properties.iter().filter(|(_, sibling)| sibling.range != value.range);
    siblings.map(|(key, sibling)| (&**key, sibling.source))
}
