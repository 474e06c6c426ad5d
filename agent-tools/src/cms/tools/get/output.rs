//! Fits an entity's content into a result.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::RawValue;

use crate::cms::entity::{Entity, field};
use crate::cms::paging::{
    MAX_SHORT_TEXT_BYTES, NEXT_OFFSET_BYTES, measure_json_bytes, truncate_to_json_bytes,
};
use crate::cms::segments::json::{encode_object, encode_string};
use crate::cms::tools::list::Row;
use crate::cms::tools::shown::record_shown;
use crate::cms::values::compact::CompactRenderer;
use crate::cms::values::node::{Node, parse_fields};
use crate::cms::values::path::Path;
use crate::cms::values::references::Referents;
use crate::context::Context;
use crate::error::ToolError;

/// The bytes reserved for the keys and the path around the selected value.
const SELECTION_BYTES: usize = 60;

#[derive(Serialize)]
pub(super) struct EntityOutput {
    #[serde(flatten)]
    row: Row,
    kind: String,
    revision: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    locked: bool,
    /// The other fields that fit, whole.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    fields: BTreeMap<String, Box<RawValue>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    fields_not_shown: Vec<String>,
    /// The path of `text` or `value`.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Box<RawValue>>,
    /// An offset in the bytes of `text`, or an index in the items of `value`.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
}

pub(super) struct Reader<'a, H> {
    pub cx: &'a Context<H>,
    pub referents: &'a Referents,
    pub offset: usize,
}

impl<H> Reader<'_, H> {
    fn get_renderer(&self) -> CompactRenderer<'_> {
        CompactRenderer { referents: self.referents, zone: &self.cx.facts().zone }
    }

    /// Shows the value at `path`, by default the body, and the other fields that fit.
    pub(super) fn read_entity(
        &self,
        entity: &Entity,
        path: Option<&str>,
        max_bytes: usize,
    ) -> Result<EntityOutput, ToolError> {
        let is_whole_entity = path.is_none() && self.offset == 0;
        let path = path.or(entity.has_field(field::BODY).then_some(field::BODY));
        let Some(path) = path else {
            return self.build_output(entity, None, Some(0), max_bytes);
        };
        let path = Path::parse(entity, path)?;
        let selection = path.resolve()?;
        if selection.get_location().is_secret() {
            return Err(ToolError::refused(
                "That value is named like a secret, so it is not shown.",
            ));
        }
        let node = selection.node;
        let rendered = self.get_renderer().render_item(node);
        let selected_bytes = is_whole_entity.then_some(rendered.len());
        let mut output =
            self.build_output(entity, Some(&path.field.key), selected_bytes, max_bytes)?;
        output.field = Some(selection.get_location().format_path());
        let remaining_bytes = measure_remaining_bytes(&output, max_bytes)?;
        if !node.is_container() {
            let text = self.get_renderer().render_scalar(node);
            self.add_text(&mut output, &text, max_bytes)?;
        } else if self.offset == 0 && rendered.len() <= remaining_bytes {
            output.value = Some(RawValue::from_string(rendered)?);
        } else {
            self.add_items(&mut output, node, remaining_bytes)?;
            return Ok(output);
        }
        if self.offset == 0 && output.next_offset.is_none() {
            record_shown(self.cx, node.source);
        }
        Ok(output)
    }

    /// Shows `text`, which is not one of the entity's values, under `name`.
    pub(super) fn read_text(
        &self,
        entity: &Entity,
        name: &str,
        text: &str,
        max_bytes: usize,
    ) -> Result<EntityOutput, ToolError> {
        let mut output = self.build_output(entity, None, None, max_bytes)?;
        output.field = Some(name.to_owned());
        self.add_text(&mut output, text, max_bytes)?;
        Ok(output)
    }

    /// Builds the output with the fields other than `selected_name`, shortest first. They take a
    /// quarter of `max_bytes`, or whatever `selected_bytes` leaves. Without that, only short
    /// fields are shown.
    fn build_output(
        &self,
        entity: &Entity,
        selected_name: Option<&str>,
        selected_bytes: Option<usize>,
        max_bytes: usize,
    ) -> Result<EntityOutput, ToolError> {
        let mut others = parse_fields(entity);
        others.retain(|node| node.key != field::TITLE && Some(&*node.key) != selected_name);
        others.sort_by_key(|node| node.source.len());
        let mut output = EntityOutput {
            row: Row::new(entity, &self.cx.facts().zone),
            kind: entity.kind.clone(),
            revision: entity.revision.clone(),
            locked: entity.locked,
            fields: BTreeMap::new(),
            fields_not_shown: others.iter().map(|node| node.key.clone()).collect(),
            field: None,
            text: None,
            value: None,
            next_offset: None,
        };
        let available_bytes = measure_remaining_bytes(&output, max_bytes)?;
        let spare_bytes = selected_bytes.map_or(0, |selected_bytes| {
            available_bytes.saturating_sub(selected_bytes + SELECTION_BYTES)
        });
        let mut remaining_bytes = spare_bytes.max(available_bytes / 4);
        output.fields_not_shown.clear();
        for node in others {
            let rendered = self.get_renderer().render_value(&node);
            let is_eligible = selected_bytes.is_some() || node.source.len() <= MAX_SHORT_TEXT_BYTES;
            match remaining_bytes.checked_sub(rendered.len() + 1).filter(|_| is_eligible) {
                Some(bytes) => {
                    remaining_bytes = bytes;
                    record_shown(self.cx, node.source);
                    output.fields.insert(node.key, RawValue::from_string(rendered)?);
                }
                None => output.fields_not_shown.push(node.key),
            }
        }
        Ok(output)
    }

    fn add_text(
        &self,
        output: &mut EntityOutput,
        text: &str,
        max_bytes: usize,
    ) -> Result<(), ToolError> {
        if self.offset > text.len() {
            return Err(format!("`offset` is past the end, which is {}.", text.len()).into());
        }
        let offset = text.floor_char_boundary(self.offset);
        let rest = &text[offset..];
        let chunk = truncate_to_json_bytes(rest, measure_remaining_bytes(output, max_bytes)?);
        if chunk.len() < rest.len() {
            if chunk.is_empty() || text.len() <= MAX_SHORT_TEXT_BYTES {
                return Err(
                    format!("The page does not fit in a result of {max_bytes} bytes.").into()
                );
            }
            output.next_offset = Some(offset + chunk.len());
        }
        output.text = Some(chunk.to_owned());
        Ok(())
    }

    /// Shows the parts of `node` from the offset on. One that is too large for any result is
    /// replaced by a note with its path.
    fn add_items(
        &self,
        output: &mut EntityOutput,
        node: &Node<'_>,
        mut remaining_bytes: usize,
    ) -> Result<(), ToolError> {
        let list = node.get_block_list();
        let mut path = output.field.take().unwrap_or_default();
        if !std::ptr::eq(list, node) {
            path = format!("{path}/{}", list.key);
            remaining_bytes = remaining_bytes.saturating_sub(list.key.len() + 1);
        }
        let item_count = list.children.len();
        if self.offset > item_count {
            return Err(format!("`offset` is past the end, which is {item_count}.").into());
        }
        let mut items = Vec::new();
        for (index, child) in list.children.iter().enumerate().skip(self.offset) {
            let key_bytes = encode_string(&child.key).len() + 2;
            let mut rendered = self.get_renderer().render_item(child);
            if key_bytes + rendered.len() <= remaining_bytes {
                record_shown(self.cx, child.source);
            } else if items.is_empty() {
                let note = format!("Too long. Read it with `field`: {path}/{}", child.key);
                rendered = encode_string(&note);
            } else {
                output.next_offset = Some(index);
                break;
            }
            remaining_bytes = remaining_bytes.saturating_sub(key_bytes + rendered.len());
            items.push((&child.key, rendered));
        }
        output.value = Some(RawValue::from_string(encode_object(items))?);
        output.field = Some(path);
        Ok(())
    }
}

/// Returns the bytes that `output` leaves for a text or a value.
fn measure_remaining_bytes(output: &EntityOutput, max_bytes: usize) -> Result<usize, ToolError> {
    let overhead = r#","value":{}"#.len() + NEXT_OFFSET_BYTES;
    Ok(max_bytes.saturating_sub(measure_json_bytes(output)? + overhead))
}
