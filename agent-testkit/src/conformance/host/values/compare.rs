//! Compares what a host returns with what it was given, ignoring harmless normalization.

use chrono::{DateTime, NaiveTime};
use serde_json::Value;
use site_agent_tools::cms::schema::{Collection, Field, FieldType, Schema};
use site_agent_tools::cms::{Entity, field};

use super::nodes::{
    find_field, get_declared_fields, list_field_names, parse_value, read_text, split_block,
};

/// The undeclared fields that the generator writes, as one word.
pub(super) const STANDARD_FIELDS: [&str; 3] = [field::BODY, field::DESCRIPTION, field::SEO_TITLE];

/// Describes each value of `expected` that `actual` does not have. `actual` may have additional
/// fields and properties, such as defaults.
pub(crate) fn find_differences(schema: &Schema, expected: &Entity, actual: &Entity) -> Vec<String> {
    let declared_fields = get_declared_fields(schema, &expected.kind);
    let mut differences = Vec::new();
    for name in list_field_names(expected) {
        let field = find_field(declared_fields, name);
        let expected_value = parse_value(field, expected.text(name));
        let actual_value = parse_value(field, actual.text(name));
        if field.is_some() || name == field::TITLE {
            compare_values(name, field, &expected_value, &actual_value, &mut differences);
        } else if !is_undeclared_field_stored(schema, name, expected, actual) {
            differences.push(describe_difference(name, &expected_value, &actual_value));
        }
    }
    differences
}

fn is_undeclared_field_stored(
    schema: &Schema,
    name: &str,
    expected: &Entity,
    actual: &Entity,
) -> bool {
    let expected_text = expected.text(name).trim();
    let actual_text = actual.text(name).trim();
    let has_schema = !schema.list_types().is_empty();
    let is_same_json = serde_json::from_str::<Value>(expected_text)
        .is_ok_and(|value| serde_json::from_str(actual_text).ok() == Some(value));
    if is_same_json || expected_text == actual_text {
        true
    } else if STANDARD_FIELDS.contains(&name) {
        // A host can convert a body to its own format, or split it into fields of its own.
        let is_split = !has_schema && !actual.fields.contains_key(name);
        actual_text.contains(expected_text)
            || (is_split && actual.fields.values().any(|text| text.contains(expected_text)))
    } else {
        // Without a schema, a host cannot declare that it derives a field.
        !has_schema && (!actual_text.is_empty() || !actual.fields.contains_key(name))
    }
}

fn compare_values(
    path: &str,
    field: Option<&Field>,
    expected: &Value,
    actual: &Value,
    differences: &mut Vec<String>,
) {
    let field_type = field.map(|field| &field.field_type);
    let is_equivalent = match (expected, actual) {
        // The host can derive a read-only value, but must not lose it.
        _ if field.is_some_and(|field| field.is_read_only) => {
            is_empty(expected) || !is_empty(actual)
        }
        _ if is_empty(expected) && is_empty(actual) => true,
        (Value::Array(expected), Value::Array(actual)) if field.is_some_and(is_term_set) => {
            sort_ids(expected) == sort_ids(actual)
        }
        (Value::Array(expected), Value::Array(actual)) => {
            return compare_items(path, field_type, expected, actual, differences);
        }
        (Value::Object(properties), Value::Object(_)) => {
            for (key, value) in properties {
                let property = match field_type {
                    Some(FieldType::Object(fields)) => find_field(fields, key),
                    _ if is_assigned_by_host(expected, key) => continue,
                    _ => None,
                };
                let path = format!("{path}/{key}");
                compare_values(&path, property, value, &actual[key], differences);
            }
            true
        }
        (Value::Array(_) | Value::Object(_), _) | (_, Value::Array(_) | Value::Object(_)) => false,
        _ => is_same_scalar(field_type, expected, actual),
    };
    if !is_equivalent {
        differences.push(describe_difference(path, expected, actual));
    }
}

fn compare_items(
    path: &str,
    field_type: Option<&FieldType>,
    expected: &[Value],
    actual: &[Value],
    differences: &mut Vec<String>,
) {
    let list_types = |items: &[Value]| {
        Vec::from_iter(items.iter().filter_map(|item| item["type"].as_str().map(str::to_owned)))
    };
    let expected_types = list_types(expected);
    let actual_types = list_types(actual);
    if expected_types != actual_types && !matches!(field_type, Some(FieldType::List(_))) {
        return differences.push(format!(
            "`{path}` has the blocks {actual_types:?}, expected {expected_types:?}"
        ));
    }
    if expected.len() != actual.len() {
        return differences.push(format!(
            "`{path}` has a length of {}, expected {}",
            actual.len(),
            expected.len()
        ));
    }
    for (index, (expected, actual)) in expected.iter().zip(actual).enumerate() {
        let path = format!("{path}/{index}");
        match (field_type, split_block(expected)) {
            (Some(FieldType::Blocks(block_types)), Some((name, value))) => {
                let block_type = find_field(block_types, name);
                let block_path = format!("{path}:{name}");
                compare_values(&block_path, block_type, value, &actual["value"], differences);
                // Other keys of a block, such as its settings, are undeclared values.
                let mut envelope = expected.clone();
                envelope["value"] = actual["value"].clone();
                compare_values(&block_path, None, &envelope, actual, differences);
            }
            (Some(FieldType::List(item)), _) => {
                compare_values(&path, Some(item), expected, actual, differences);
            }
            _ => compare_values(&path, None, expected, actual, differences),
        }
    }
}

/// Whether `key` is a block's id, or the time at which an Editor.js document was saved.
fn is_assigned_by_host(object: &Value, key: &str) -> bool {
    let has_key = |key: &str| object.get(key).is_some();
    match key {
        "id" => has_key("type") && (has_key("value") || has_key("data")),
        "time" => has_key("blocks"),
        _ => false,
    }
}

/// Tags are usually rows of a join table, which has no order.
fn is_term_set(field: &Field) -> bool {
    matches!(&field.field_type, FieldType::List(item)
        if matches!(item.field_type, FieldType::Term(Collection::Taxonomy(_))))
}

fn sort_ids(ids: &[Value]) -> Vec<String> {
    let mut ids = Vec::from_iter(ids.iter().map(read_text));
    ids.sort();
    ids
}

pub(super) fn is_same_scalar(
    field_type: Option<&FieldType>,
    expected: &Value,
    actual: &Value,
) -> bool {
    fn is_same_parsed<T: PartialEq, E>(
        texts: [&str; 2],
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> bool {
        matches!(texts.map(parse), [Ok(expected), Ok(actual)] if expected == actual)
    }
    let expected_text = read_text(expected);
    let actual_text = read_text(actual);
    let texts = [expected_text.trim(), actual_text.trim()];
    texts[0] == texts[1]
        || match field_type {
            Some(FieldType::Number | FieldType::Integer) => {
                is_same_parsed(texts, str::parse::<f64>)
            }
            Some(FieldType::Time) => is_same_parsed(texts, str::parse::<NaiveTime>),
            Some(FieldType::DateTime) => is_same_parsed(texts, DateTime::parse_from_rfc3339),
            _ => expected.is_number() && expected.as_f64() == actual.as_f64(),
        }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(properties) => properties.is_empty(),
        scalar => read_text(scalar).trim().is_empty(),
    }
}

fn describe_difference(path: &str, expected: &Value, actual: &Value) -> String {
    let actual = if is_empty(actual) { "empty".into() } else { actual.to_string() };
    format!("`{path}` is {actual:.120}, expected {:.120}", expected.to_string())
}
