//! Lists the values of an entity with the fields that declare them.

use serde_json::Value;
use site_agent_tools::cms::schema::{Field, FieldType, Schema};
use site_agent_tools::cms::{Entity, field};

/// A field of an entity, or a value inside one.
pub(crate) struct Node<'a> {
    /// Its path in the entity, such as `body/3/caption`.
    pub path: String,
    /// Its path in the schema, such as `article/body/image/caption`.
    pub schema_path: String,
    /// `None` if the schema does not declare it.
    pub field: Option<&'a Field>,
    /// Whether it or one of its ancestors is read-only.
    pub is_read_only: bool,
    pub value: Value,
}

impl Node<'_> {
    pub(crate) fn is_top_level(&self) -> bool {
        !self.path.contains('/')
    }
}

/// Returns the title, the fields and the values in them, parents first. It omits what is inside a
/// JSON document or an undeclared value.
pub(crate) fn list_nodes<'a>(schema: &'a Schema, entity: &Entity) -> Vec<Node<'a>> {
    let declared_fields = get_declared_fields(schema, &entity.kind);
    let mut nodes = Vec::new();
    for name in list_field_names(entity) {
        let field = find_field(declared_fields, name);
        let node = Node {
            path: name.to_owned(),
            schema_path: format!("{}/{name}", entity.kind),
            field,
            is_read_only: field.is_some_and(|field| field.is_read_only),
            value: parse_value(field, entity.text(name)),
        };
        collect_nodes(node, &mut nodes);
    }
    nodes
}

fn collect_nodes<'a>(node: Node<'a>, nodes: &mut Vec<Node<'a>>) {
    let mut children = Vec::new();
    let mut add_child = |key: &str, name: Option<&str>, field: Option<&'a Field>, value: &Value| {
        let schema_step = name.map(|name| format!("/{name}")).unwrap_or_default();
        children.push(Node {
            path: format!("{}/{key}", node.path),
            schema_path: format!("{}{schema_step}", node.schema_path),
            field,
            is_read_only: node.is_read_only || field.is_some_and(|field| field.is_read_only),
            value: value.clone(),
        });
    };
    match (node.field.map(|field| &field.field_type), &node.value) {
        (Some(FieldType::Object(fields)), Value::Object(properties)) => {
            for (key, value) in properties {
                add_child(key, Some(key), find_field(fields, key), value);
            }
        }
        (Some(FieldType::List(item_field)), Value::Array(items)) => {
            for (index, item) in items.iter().enumerate() {
                add_child(&index.to_string(), None, Some(item_field), item);
            }
        }
        (Some(FieldType::Blocks(block_types)), Value::Array(blocks)) => {
            for (index, (name, value)) in blocks.iter().map_while(split_block).enumerate() {
                add_child(&index.to_string(), Some(name), find_field(block_types, name), value);
            }
        }
        _ => {}
    }
    nodes.push(node);
    for child in children {
        collect_nodes(child, nodes);
    }
}

/// Returns the `type` and `value` of a block.
pub(crate) fn split_block(block: &Value) -> Option<(&str, &Value)> {
    block["type"].as_str().zip(block.get("value"))
}

pub(super) fn list_field_names(entity: &Entity) -> impl Iterator<Item = &str> {
    let names = entity.fields.keys().map(String::as_str).filter(|name| *name != field::TITLE);
    std::iter::once(field::TITLE).chain(names)
}

pub(super) fn get_declared_fields<'a>(schema: &'a Schema, kind: &str) -> &'a [Field] {
    schema.get_type(kind).map_or(&[], |content_type| &content_type.fields)
}

pub(super) fn find_field<'a>(fields: &'a [Field], name: &str) -> Option<&'a Field> {
    fields.iter().find(|field| field.name == name)
}

/// Whether a value of `field` is a JSON array or object.
pub(crate) fn is_structured(field: &Field) -> bool {
    match &field.field_type {
        FieldType::List(_) | FieldType::Object(_) | FieldType::Blocks(_) => true,
        FieldType::RichText(format) => format.is_json(),
        _ => false,
    }
}

/// Parses `text` if `field` is structured. Any other text, and invalid JSON, becomes a string.
pub(super) fn parse_value(field: Option<&Field>, text: &str) -> Value {
    let json = field.is_some_and(is_structured).then(|| serde_json::from_str(text).ok());
    json.flatten().unwrap_or_else(|| text.into())
}

/// Returns `value` as [`Entity::fields`] stores it.
pub(crate) fn read_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        value => value.to_string(),
    }
}
