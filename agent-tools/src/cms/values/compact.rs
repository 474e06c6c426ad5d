//! Renders values as compact JSON for the model.

use site_agent_schedule::Zone;

use super::node::Node;
use super::references::Referents;
use crate::cms::schema::date::format_local_time;
use crate::cms::schema::field::FieldType;
use crate::cms::segments::json::{encode_array, encode_object, encode_string};

/// Every key in its output is a step of a path, and every value is one that an edit accepts.
pub(crate) struct CompactRenderer<'a> {
    pub referents: &'a Referents,
    pub zone: &'a Zone,
}

impl CompactRenderer<'_> {
    /// Returns JSON text. A block is `{type: value}`, and a list of blocks is keyed by index.
    pub(crate) fn render_item(&self, node: &Node<'_>) -> String {
        let value = self.render_value(node);
        match &node.block {
            Some(block) => encode_object([(&block.block_type, value)]),
            None => value,
        }
    }

    pub(crate) fn render_value(&self, node: &Node<'_>) -> String {
        let is_block = |item: &Node<'_>| {
            item.block.is_some()
                || (item.get_child("type").is_some()
                    && ["value", "data", "content"].iter().any(|key| item.get_child(key).is_some()))
        };
        let items = node.children.iter().map(|child| (&child.key, self.render_item(child)));
        if node.is_object() || node.children.iter().any(is_block) {
            return encode_object(items);
        }
        if node.is_array() {
            return encode_array(items.map(|(_, item)| item));
        }
        match self.render_scalar(node) {
            text if node.is_string() || text != node.get_text() => encode_string(&text),
            _ => node.source.to_owned(),
        }
    }

    /// Returns the text of a value that is not an array or an object.
    pub(crate) fn render_scalar(&self, node: &Node<'_>) -> String {
        let text = node.get_text();
        let converted = match (node.get_type(), node.get_reference()) {
            (_, Some(reference)) => self.referents.get_key(&reference).map(str::to_owned),
            (Some(FieldType::DateTime), _) => format_local_time(&text, self.zone),
            _ => None,
        };
        converted.unwrap_or_else(|| text.into_owned())
    }
}
