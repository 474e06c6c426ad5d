//! Converts the model's value to a field's text. It keeps whatever the value leaves unchanged, and
//! leaves most validation to a later pass.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::{Map, Value};

use super::node::Node;
use super::path::ResolvedPath;
use crate::cms::schema::describe::describe_type;
use crate::cms::schema::field::{Field, FieldType, find_field};
use crate::cms::segments::json::{encode_array, encode_object, encode_string};
use crate::cms::validation::{format_list, quote_input};
use crate::digest::compute_sha256_hex;

/// A replacement in the text of an entity's field.
pub(crate) type TextEdit = (Range<usize>, String);

pub(crate) struct Encoder {
    /// Block ids are derived from it, so that a preview, its write and a retry agree.
    seed: String,
}

impl Encoder {
    /// `seed` must differ between any two writes to one entity.
    pub(crate) fn new(seed: &str) -> Self {
        Self { seed: compute_sha256_hex(seed.as_bytes()) }
    }

    /// Returns the edits that set the value at a path. An object's other properties stay.
    pub(crate) fn set_value(
        &mut self,
        target: &ResolvedPath<'_, '_, '_>,
        value: &Value,
    ) -> Result<Vec<TextEdit>, String> {
        let node = target.node;
        let is_object = node.is_object() || matches!(node.get_type(), Some(FieldType::Object(_)));
        if !target.missing_steps.is_empty() && !is_object {
            return Err(target.describe_missing());
        }
        let nest =
            |value, step: &&str| Value::Object(Map::from_iter([((*step).to_owned(), value)]));
        let value = target.missing_steps.iter().rev().fold(value.clone(), nest);
        let is_whole_field = target.get_location().ancestors.is_empty();
        if is_whole_field && node.is_object() && is_null_or_empty(&value) {
            return Ok(vec![(node.range.clone(), String::new())]);
        }
        let mut edits = Vec::new();
        self.merge_value(node, &value, &mut edits)
            .map_err(|reason| format!("`{}`: {reason}.", target.get_location().format_path()))?;
        Ok(edits)
    }

    fn merge_value(
        &mut self,
        node: &Node<'_>,
        value: &Value,
        edits: &mut Vec<TextEdit>,
    ) -> Result<(), String> {
        let value = unwrap_block(node, value);
        let is_container = node.is_container();
        let parsed = parse_embedded_json(is_container, value);
        let value = parsed.as_ref().unwrap_or(value);
        if node.is_json && serde_json::from_str::<Value>(node.source).is_ok_and(|old| old == *value)
        {
            return Ok(());
        }
        if node.field.is_some_and(|field| field.is_read_only) {
            return Err(format!("`{}` is read-only. Omit it", node.key));
        }
        let has_id = |item: &Node<'_>| {
            item.block.is_some() || ["type", "id"].iter().all(|key| item.get_child(key).is_some())
        };
        let source = match value {
            Value::Object(properties) if node.is_object() || !node.children.is_empty() => {
                return self.merge_properties(node, properties, edits);
            }
            _ if node.is_array() && node.children.iter().any(has_id) => {
                return Err("it has blocks, so it cannot be set whole. Set a value in a block, \
                            or use `op` to insert, move or remove one"
                    .into());
            }
            Value::Array(items) if node.is_array() => self.merge_items(node, items)?,
            _ if node.field.is_none() => encode_as_type_of(node, value)?,
            _ if node.is_json
                && !value.is_null()
                && is_null_or_empty(value)
                && !node.is_string() =>
            {
                (if node.is_array() { "[]" } else { "null" }).to_owned()
            }
            _ if node.is_json => self.encode_value(node.field, value)?,
            _ if is_null_or_empty(value) => String::new(),
            _ if node.get_type().is_some_and(FieldType::is_structured) => {
                self.encode_value(node.field, value)?
            }
            Value::String(text) => text.clone(),
            Value::Array(_) | Value::Object(_) => return Err(describe_mismatch(node.field)),
            scalar => scalar.to_string(),
        };
        edits.push((node.range.clone(), source));
        Ok(())
    }

    /// For an array, the keys of `properties` are indexes.
    fn merge_properties(
        &mut self,
        node: &Node<'_>,
        properties: &Map<String, Value>,
        edits: &mut Vec<TextEdit>,
    ) -> Result<(), String> {
        let mut has_properties = !node.children.is_empty();
        for (key, value) in properties {
            if let Some(child) = node.get_child(key) {
                self.merge_value(child, value, edits)?;
                continue;
            }
            if node.is_array() {
                return Err(format!("it has no index {}. Use `op: insert`", quote_input(key)));
            }
            let source =
                self.encode_value(node.field.and_then(|field| field.get_property(key)), value)?;
            let separator = if std::mem::replace(&mut has_properties, true) { "," } else { "" };
            let end = node.range.end - 1;
            edits.push((end..end, format!("{separator}{}:{source}", encode_string(key))));
        }
        Ok(())
    }

    /// An item that equals an old one keeps its source, and so its key order.
    fn merge_items(&mut self, node: &Node<'_>, items: &[Value]) -> Result<String, String> {
        let parse_item = |child: &Node<'_>| {
            Some((serde_json::from_str::<Value>(child.source).ok()?, child.source.to_owned()))
        };
        let old_items: HashMap<_, _> = node.children.iter().filter_map(parse_item).collect();
        let sources = items.iter().map(|item| match old_items.get(item) {
            Some(source) => Ok(source.clone()),
            None => self.encode_item(node.field, item),
        });
        Ok(encode_array(sources.collect::<Result<Vec<_>, _>>()?))
    }

    /// Returns the JSON text of a new value of `field`.
    fn encode_value(&mut self, field: Option<&Field>, value: &Value) -> Result<String, String> {
        let field_type = field.map(|field| &field.field_type);
        let parsed = parse_embedded_json(field_type.is_some_and(FieldType::is_structured), value);
        let items: Vec<Value> = match (field_type, parsed.as_ref().unwrap_or(value)) {
            (_, Value::Null) => return Ok("null".into()),
            (_, Value::Array(items)) => items.clone(),
            (Some(FieldType::List(item)), Value::String(text)) => match item.field_type {
                FieldType::Term(_) => text.split(',').map(|name| name.trim().into()).collect(),
                _ => vec![value.clone()],
            },
            // The compact form of a list of blocks is keyed by index.
            (_, Value::Object(properties))
                if is_keyed_by_index(properties)
                    && field_type
                        .is_none_or(|field_type| !matches!(field_type, FieldType::Object(_))) =>
            {
                (0..properties.len()).map(|index| properties[&index.to_string()].clone()).collect()
            }
            (
                None | Some(FieldType::Object(_) | FieldType::RichText(_)),
                Value::Object(properties),
            ) => {
                return self.encode_properties(field, properties);
            }
            (Some(field_type), _) if field_type.is_structured() => {
                return Err(describe_mismatch(field));
            }
            (_, scalar) => return Ok(scalar.to_string()),
        };
        let sources = items.iter().map(|item| self.encode_item(field, item));
        Ok(encode_array(sources.collect::<Result<Vec<_>, _>>()?))
    }

    /// Writes declared properties in the schema's order, and a node's `type` first.
    fn encode_properties(
        &mut self,
        field: Option<&Field>,
        properties: &Map<String, Value>,
    ) -> Result<String, String> {
        let mut properties = Vec::from_iter(properties);
        properties.sort_by_key(|(key, _)| match field.map(|field| &field.field_type) {
            Some(FieldType::Object(fields)) => fields.iter().position(|field| field.name == **key),
            _ => (*key != "type").then_some(0),
        });
        let sources = properties.into_iter().map(|(key, value)| {
            Ok((key, self.encode_value(field.and_then(|field| field.get_property(key)), value)?))
        });
        Ok(encode_object(sources.collect::<Result<Vec<_>, String>>()?))
    }

    /// Returns the JSON text of a new item of `list`.
    fn encode_item(&mut self, list: Option<&Field>, item: &Value) -> Result<String, String> {
        match list.map(|field| &field.field_type) {
            Some(FieldType::List(field)) => self.encode_value(Some(field), item),
            Some(FieldType::Blocks(block_types)) => {
                let (field, value) = find_block_type(block_types, item)?;
                let value = self.encode_value(Some(field), value)?;
                let block_type = encode_string(&field.name);
                let id = encode_string(&self.generate_id());
                Ok(encode_object([("type", block_type), ("value", value), ("id", id)]))
            }
            _ => self.encode_value(None, item),
        }
    }

    /// Returns the JSON text of an item to insert into `list`.
    pub(crate) fn encode_inserted_item(
        &mut self,
        list: &Node<'_>,
        item: &Value,
    ) -> Result<String, String> {
        let has_objects = matches!(list.get_type(), Some(FieldType::Blocks(_)))
            || list.children.iter().any(|child| child.is_container());
        let mut item = parse_embedded_json(has_objects, item).unwrap_or_else(|| item.clone());
        let is_declared =
            matches!(list.get_type(), Some(FieldType::Blocks(_) | FieldType::List(_)));
        let has_ids = list.children.iter().any(|child| child.get_child("id").is_some());
        if let Some(block) = item.as_object_mut().filter(|item| item.contains_key("type"))
            && has_ids
            && !is_declared
        {
            block.insert("id".into(), self.generate_id().into());
        }
        self.encode_item(list.field, &item)
    }

    /// Returns a version 4 UUID.
    fn generate_id(&mut self) -> String {
        self.seed = compute_sha256_hex(self.seed.as_bytes());
        let hex = &self.seed;
        format!(
            "{}-{}-4{}-8{}-{}",
            &hex[..8],
            &hex[8..12],
            &hex[12..15],
            &hex[15..18],
            &hex[18..30]
        )
    }
}

fn is_null_or_empty(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(str::is_empty)
}

fn is_keyed_by_index(properties: &Map<String, Value>) -> bool {
    !properties.is_empty()
        && (0..properties.len()).all(|index| properties.contains_key(&index.to_string()))
}

/// Models often send an array or object as a string of JSON.
fn parse_embedded_json(expects_container: bool, value: &Value) -> Option<Value> {
    let text = value.as_str().filter(|_| expects_container)?;
    serde_json::from_str(text).ok().filter(|value: &Value| value.is_array() || value.is_object())
}

/// Returns the value inside `{type: value}` or `{"type", "value"}`, if `node` is such a block's.
fn unwrap_block<'v>(node: &Node<'_>, value: &'v Value) -> &'v Value {
    let Some(block) = &node.block else { return value };
    let name = &block.block_type;
    let inner =
        split_block(value).filter(|(block_type, _)| block_type == name).map(|(_, inner)| inner);
    // An object block can have a property with the name of the block's type.
    let is_property =
        node.get_child(name).is_some() && inner.is_some_and(|inner| !inner.is_object());
    inner.filter(|_| !is_property).unwrap_or(value)
}

/// Returns the type and value of `{type: value}` or of `{"type", "value"}`, which may have an id.
fn split_block(block: &Value) -> Option<(&str, &Value)> {
    let properties = block.as_object()?;
    if properties.len() == 1 {
        return properties.iter().next().map(|(name, value)| (name.as_str(), value));
    }
    let has_other_keys = properties.keys().any(|key| !matches!(&**key, "type" | "value" | "id"));
    block["type"].as_str().zip(block.get("value")).filter(|_| !has_other_keys)
}

/// Accepts what [`split_block`] does, and a bare value if there is one block type.
fn find_block_type<'f, 'v>(
    block_types: &'f [Field],
    block: &'v Value,
) -> Result<(&'f Field, &'v Value), String> {
    let named = split_block(block);
    match (
        named.and_then(|(name, value)| Some((find_field(block_types, name)?, value))),
        block_types,
    ) {
        (Some(found), _) => Ok(found),
        (None, [only]) => Ok((only, block)),
        (None, _) => Err(format!(
            "a block is an object with one key, its type, which is one of {}. get_content_types \
             shows their values",
            format_list(block_types.iter().map(|field| &field.name))
        )),
    }
}

/// No field describes a value in a JSON document, so a new value keeps the old one's JSON type.
fn encode_as_type_of(node: &Node<'_>, value: &Value) -> Result<String, String> {
    let old: Value = serde_json::from_str(node.source).unwrap_or_default();
    let converted = match (&old, value) {
        (Value::Null, _) => Some(value.clone()),
        (Value::String(_), Value::Number(_) | Value::Bool(_)) => Some(value.to_string().into()),
        (Value::Number(_) | Value::Bool(_), Value::String(text)) => serde_json::from_str(text).ok(),
        _ => Some(value.clone()),
    };
    let has_same_type =
        |new: &Value| old.is_null() || std::mem::discriminant(new) == std::mem::discriminant(&old);
    let converted = converted.filter(has_same_type).map(|new| new.to_string());
    converted.ok_or_else(|| "the new value must have the JSON type of the old one".into())
}

fn describe_mismatch(field: Option<&Field>) -> String {
    let description = field.map(|field| describe_type(&field.field_type)).unwrap_or_default();
    format!("it takes {description:.2000}")
}
