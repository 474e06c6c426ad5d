//! Describes fields to the model, in few tokens.

use super::field::{Field, FieldType};
use super::reference::Collection;
use super::scalar::LINK_DESCRIPTION;
use crate::cms::segments::json::{encode_object, encode_string};

/// Returns a JSON object with a description of each of `fields`. Its key is the field's name and
/// any constraints, and its value has the shape of the field's values.
pub(crate) fn describe_fields(fields: &[Field]) -> String {
    encode_object(fields.iter().map(|field| {
        let constraints = [
            field.is_required.then(|| "required".to_owned()),
            field.is_read_only.then(|| "read-only".to_owned()),
            field.max_length.map(|maximum| format!("max {maximum}")),
        ];
        let constraints = Vec::from_iter(constraints.into_iter().flatten()).join(", ");
        let suffix = if constraints.is_empty() { constraints } else { format!(" ({constraints})") };
        (format!("{}{suffix}", field.name), describe_type(&field.field_type))
    }))
}

/// Returns JSON text.
pub(crate) fn describe_type(field_type: &FieldType) -> String {
    let description = match field_type {
        FieldType::List(item) => return format!("[{}]", describe_type(&item.field_type)),
        FieldType::Object(fields) => return describe_fields(fields),
        FieldType::Blocks(block_types) => {
            return format!(r#"["blocks, each one key of",{}]"#, describe_fields(block_types));
        }
        FieldType::Line => "one line",
        FieldType::Text => "plain text",
        FieldType::RichText(format) => format.get_name(),
        FieldType::Number => "number",
        FieldType::Integer => "whole number",
        FieldType::Boolean => "true or false",
        FieldType::Date => "YYYY-MM-DD",
        FieldType::Time => "HH:MM",
        FieldType::DateTime => "YYYY-MM-DD HH:MM, local time",
        FieldType::Choice(options) => &format!("one of: {}", options.join(" | ")),
        FieldType::Link => LINK_DESCRIPTION,
        FieldType::Entity(kinds) if kinds.is_empty() => "id or path of a page",
        FieldType::Entity(kinds) => &format!("id or path of: {}", kinds.join(" | ")),
        FieldType::Term(Collection::Media) => "media id",
        FieldType::Term(taxonomy) => &format!("term of {taxonomy}"),
    };
    encode_string(description)
}

/// Appends the taxonomies that `fields` refer to, at any depth.
pub(crate) fn collect_taxonomies<'a>(fields: &'a [Field], taxonomies: &mut Vec<&'a Collection>) {
    for field in fields {
        match &field.field_type {
            FieldType::Term(taxonomy @ Collection::Taxonomy(_)) => {
                if !taxonomies.contains(&taxonomy) {
                    taxonomies.push(taxonomy);
                }
            }
            FieldType::List(item) => collect_taxonomies(std::slice::from_ref(item), taxonomies),
            FieldType::Object(fields) | FieldType::Blocks(fields) => {
                collect_taxonomies(fields, taxonomies);
            }
            _ => {}
        }
    }
}
