//! Rejects JSON fields that a JSON Schema does not declare, and duplicate ones.
//!
//! Serde cannot report these: it buffers tagged and flattened types and discards their extra
//! fields, and `deny_unknown_fields` is unsuitable for types that are also stored formats. Types
//! and values are left to deserialization, which accepts more spellings than the schemas list.

use std::collections::HashSet;

use schemars::Schema;
use schemars::transform::transform_subschemas;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::deserialize::format_field_path;
use super::problem::{Code, Problem};

const COMPOSITION_KEYWORDS: [&str; 4] = ["$ref", "allOf", "anyOf", "oneOf"];

/// A schemars transform that sets `additionalProperties: false` on objects that leave it unset.
pub(crate) fn close_objects(schema: &mut Schema) {
    if schema.get("type").is_some_and(allows_object) {
        // A flattened enum spreads one object's fields over subschemas, so none can be closed.
        if is_composed(schema.as_value()) {
            return;
        }
        schema.ensure_object().entry("additionalProperties").or_insert(false.into());
    }
    transform_subschemas(&mut close_objects, schema);
}

/// Checks `json` at every depth that `schema` describes. `$ref` pointers resolve against `schema`.
pub(crate) fn check_fields(schema: &Value, json: &RawValue) -> Result<(), Problem> {
    FieldChecker { root_schema: schema }.check_value(&[schema], json, "")
}

struct FieldChecker<'a> {
    root_schema: &'a Value,
}

impl<'a> FieldChecker<'a> {
    fn check_value(
        &self,
        schemas: &[&'a Value],
        json: &RawValue,
        path: &str,
    ) -> Result<(), Problem> {
        match json.get().as_bytes().first() {
            _ if schemas.is_empty() => Ok(()),
            Some(b'{') => self.check_object(schemas, &parse_json(json)?, path),
            Some(b'[') => self.check_array(schemas, json, path),
            _ => Ok(()),
        }
    }

    fn check_object(
        &self,
        schemas: &[&'a Value],
        object: &Entries<'_>,
        path: &str,
    ) -> Result<(), Problem> {
        let schemas = self.expand_schemas(schemas, object);
        let is_closed = schemas.iter().any(|schema| limits_fields(schema))
            && !schemas.iter().any(|schema| accepts_any_field(schema));
        let mut seen_names = HashSet::new();
        for (name, value) in &object.0 {
            let field_path = format!("{path}.{name}");
            if !seen_names.insert(name) {
                return Err(Problem::invalid(format_field_path(&field_path), "is given twice"));
            }
            let field_schemas =
                Vec::from_iter(schemas.iter().filter_map(|schema| get_field_schema(schema, name)));
            if is_closed && field_schemas.is_empty() {
                let field = format_field_path(&field_path);
                return Err(Problem::invalid(field, "is not a known field"));
            }
            self.check_value(&field_schemas, value, &field_path)?;
        }
        Ok(())
    }

    fn check_array(
        &self,
        schemas: &[&'a Value],
        json: &RawValue,
        path: &str,
    ) -> Result<(), Problem> {
        let mut schemas = self.expand_schemas(schemas, &Entries(Vec::new()));
        schemas.retain(|schema| schema.get("items").or(schema.get("prefixItems")).is_some());
        if schemas.is_empty() {
            return Ok(());
        }
        for (index, item) in parse_json::<Vec<&RawValue>>(json)?.into_iter().enumerate() {
            let item_schemas = schemas
                .iter()
                .filter_map(|schema| schema["prefixItems"].get(index).or(schema.get("items")));
            self.check_value(&Vec::from_iter(item_schemas), item, &format!("{path}[{index}]"))?;
        }
        Ok(())
    }

    /// Returns `schemas` and all that they compose, except variants whose tag `object` contradicts.
    fn expand_schemas(&self, schemas: &[&'a Value], object: &Entries<'_>) -> Vec<&'a Value> {
        let mut pending = schemas.to_vec();
        let mut expanded: Vec<&Value> = Vec::new();
        while let Some(schema) = pending.pop() {
            let is_visited = expanded.iter().any(|visited| std::ptr::eq(*visited, schema));
            if is_visited || has_other_tag(schema, object) {
                continue;
            }
            expanded.push(schema);
            for subschemas in COMPOSITION_KEYWORDS.iter().filter_map(|key| schema.get(key)) {
                pending.extend(subschemas.as_array().into_iter().flatten());
            }
            let pointer = schema["$ref"].as_str().and_then(|uri| uri.strip_prefix('#'));
            pending.extend(pointer.and_then(|pointer| self.root_schema.pointer(pointer)));
        }
        expanded
    }
}

/// Whether `object` has a different value in a field that `schema` fixes to one constant.
fn has_other_tag(schema: &Value, object: &Entries<'_>) -> bool {
    let mut properties = schema["properties"].as_object().into_iter().flatten();
    properties.any(|(tag_name, tag_schema)| {
        let expected = match (tag_schema.get("const"), tag_schema["enum"].as_array()) {
            (Some(constant), _) => constant,
            (None, Some(values)) if values.len() == 1 => &values[0],
            _ => return false,
        };
        let entry = object.0.iter().find(|(name, _)| name == tag_name);
        entry.is_some_and(|(_, tag)| parse_json::<Value>(tag).is_ok_and(|tag| tag != *expected))
    })
}

fn get_field_schema<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    let map_value_schema = schema.get("additionalProperties").filter(|value| value.is_object());
    schema["properties"].get(name).or(map_value_schema)
}

/// Whether `schema` lists its fields. Unlike in JSON Schema, such a list is exhaustive by default.
fn limits_fields(schema: &Value) -> bool {
    schema["additionalProperties"] == false
        || schema["properties"].as_object().is_some_and(|properties| !properties.is_empty())
}

/// Whether `schema` describes a map or a free-form object.
fn accepts_any_field(schema: &Value) -> bool {
    let is_free_form =
        allows_object(&schema["type"]) && !limits_fields(schema) && !is_composed(schema);
    is_free_form
        || ["additionalProperties", "unevaluatedProperties", "patternProperties"]
            .iter()
            .any(|keyword| schema.get(keyword).is_some_and(|value| *value != false))
}

fn allows_object(schema_type: &Value) -> bool {
    *schema_type == "object"
        || schema_type.as_array().is_some_and(|types| types.iter().any(|name| *name == "object"))
}

fn is_composed(schema: &Value) -> bool {
    COMPOSITION_KEYWORDS.iter().any(|keyword| schema.get(keyword).is_some())
}

fn parse_json<'a, T: Deserialize<'a>>(json: &'a RawValue) -> Result<T, Problem> {
    serde_json::from_str(json.get())
        .map_err(|error| Problem::new(Code::Malformed, format!("the body is not JSON: {error}")))
}

/// An object's entries in order, with duplicate keys retained and values unparsed.
struct Entries<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn find_rejection(schema: &Value, value: &Value) -> Option<String> {
        let json = serde_json::value::to_raw_value(value).ok()?;
        check_fields(schema, &json).err().map(|problem| problem.detail)
    }

    #[test]
    fn check_fields_merges_a_flattened_enum_with_its_parent() {
        let mut schema = schemars::json_schema!({
            "type": "object",
            "properties": {"name": true},
            "oneOf": [
                {"type": "object", "properties": {"kind": {"const": "circle"}, "radius": true}},
                {"type": "object", "properties": {"kind": {"enum": ["square"]}, "side": true}},
            ],
        });
        close_objects(&mut schema);
        let schema = schema.to_value();
        assert!(!schema.to_string().contains("additionalProperties"));
        let circle = json!({"name": "a", "kind": "circle", "radius": 1});
        assert_eq!(find_rejection(&schema, &circle), None);
        assert_eq!(
            find_rejection(&schema, &json!({"kind": "circle", "side": 1})).as_deref(),
            Some("`side` is not a known field")
        );
    }

    #[test]
    fn check_fields_accepts_free_form_objects_and_checks_map_values() {
        let schema = json!({"properties": {
            "payload": {"type": "object", "properties": {}},
            "points": {"type": "object", "additionalProperties": {"properties": {"x": true}}},
        }});
        let valid = json!({"payload": {"any": {"depth": 1}}, "points": {"a": {"x": 1}}});
        assert_eq!(find_rejection(&schema, &valid), None);
        assert_eq!(
            find_rejection(&schema, &json!({"points": {"a": {"y": 1}}})).as_deref(),
            Some("`points.a.y` is not a known field")
        );
    }
}
