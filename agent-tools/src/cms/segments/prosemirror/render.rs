//! Renders a ProseMirror document, with its heading levels and the text of its code.

use crate::cms::segments::json::Json;
use crate::cms::segments::render::segments::render_segment;
use crate::cms::segments::render::siblings::find_heading_level;
use crate::cms::segments::segment::Segment;

/// Renders `segment`, which is one of the document `root`.
pub(super) fn render_block(root: &Json<'_>, segment: &Segment) -> String {
    let mut indexes = segment.path().split('/').filter_map(|step| step.parse::<usize>().ok());
    let node = indexes.try_fold(root, |node, index| node.get_items("content").get(index));
    let attributes = node.and_then(|node| node.get("attrs")).into_iter();
    let properties = attributes.flat_map(|attributes| &attributes.properties);
    let level = find_heading_level(properties.map(|(key, value)| (&**key, value.source)));
    render_segment(segment, level, extract_code)
}

/// Returns the text of a code block or of a text node with the code mark.
fn extract_code(source: &str) -> String {
    let Ok(node) = Json::parse(source) else { return String::new() };
    let nodes = std::iter::once(&node).chain(node.get_items("content"));
    nodes.filter_map(|node| node.get_string("text")).collect()
}
