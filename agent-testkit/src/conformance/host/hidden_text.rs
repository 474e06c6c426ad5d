//! Finds the values of an entity that the tools would misread, or not read at all.

use chrono::{DateTime, NaiveDate, NaiveTime};
use serde_json::Value;
use site_agent_tools::cms::schema::{Field, FieldType, Schema};
use site_agent_tools::cms::segments::{PlaceholderKind, RichTextFormat, extract_segments};
use site_agent_tools::cms::{Entity, Format, field};

use super::values::{Node, is_structured, list_nodes, read_text, split_block};

/// The keys of a JSON document whose strings are not for readers, even if they have several words.
const TECHNICAL_KEYS: [&str; 6] = ["type", "id", "class", "rel", "style", "code"];
/// The keys of a JSON document that a schema path omits.
const WRAPPER_KEYS: [&str; 7] = ["blocks", "content", "data", "value", "attrs", "marks", "text"];

/// Returns the schema path of each such value, and a predicate that describes the fault.
pub(super) fn find_unreadable_values(schema: &Schema, entity: &Entity) -> Vec<(String, String)> {
    let mut problems = Vec::new();
    for node in list_nodes(schema, entity) {
        let text = read_text(&node.value);
        if text.trim().is_empty() {
            continue;
        }
        let reason = match node.field {
            Some(field) => check_declared_value(field, &node.value, &text),
            None => check_undeclared_value(entity, &node, &text),
        };
        if let Some(reason) = reason {
            problems.push((node.schema_path, format!("{reason}: {text:.80}")));
        } else if let Some(FieldType::RichText(format)) = node.field.map(|field| &field.field_type)
            && format.is_json()
        {
            problems.extend(find_text_outside_segments(&**format, node));
        }
    }
    problems
}

fn check_declared_value(field: &Field, value: &Value, text: &str) -> Option<String> {
    let is_container = value.is_array() || value.is_object();
    if is_structured(field) && !is_container {
        return Some("is not a JSON array or object".into());
    }
    if !is_structured(field) && (is_container || is_json_text(text)) {
        return Some("holds JSON, but is declared as a scalar or as text".into());
    }
    let (is_valid, expected) = match &field.field_type {
        FieldType::Line | FieldType::Text if has_html(text) || has_markdown_link(text) => {
            return Some("holds markup, but is declared as plain text".into());
        }
        FieldType::RichText(format) => return check_rich_text(&**format, text),
        FieldType::Line => (!text.trim().contains('\n'), "one line"),
        FieldType::Number => (text.parse().is_ok_and(f64::is_finite), "a number"),
        FieldType::Integer => (text.parse::<i64>().is_ok(), "an integer"),
        FieldType::Boolean => (text.parse::<bool>().is_ok(), "`true` or `false`"),
        FieldType::Date => (text.parse::<NaiveDate>().is_ok(), "a date"),
        FieldType::Time => (text.parse::<NaiveTime>().is_ok(), "a time"),
        FieldType::DateTime => (DateTime::parse_from_rfc3339(text).is_ok(), "an RFC 3339 time"),
        FieldType::Choice(options) => {
            (options.iter().any(|option| option == text), "one of the options")
        }
        FieldType::Link => (!has_html(text) && !has_markdown_link(text), "a URL"),
        FieldType::Entity(_) | FieldType::Term(_) => (!text.starts_with('['), "one id"),
        FieldType::List(_) => (value.is_array(), "an array"),
        FieldType::Object(_) => (value.is_object(), "an object"),
        FieldType::Blocks(_) => (
            value
                .as_array()
                .is_some_and(|blocks| blocks.iter().all(|block| split_block(block).is_some())),
            "an array of objects with `type` and `value`",
        ),
        _ => return None,
    };
    (!is_valid).then(|| format!("is not {expected}"))
}

fn check_rich_text(format: &dyn RichTextFormat, text: &str) -> Option<String> {
    let format_name = format.get_name();
    match extract_segments(format, text) {
        Err(error) => Some(format!("does not parse as {format_name} ({error})")),
        Ok(_) if format_name == "HTML" && is_markdown(text) => {
            Some("holds Markdown, but is declared as HTML".into())
        }
        Ok(_) => None,
    }
}

/// The tools read an undeclared field as text, and nothing of an undeclared value inside one.
fn check_undeclared_value(entity: &Entity, node: &Node<'_>, text: &str) -> Option<String> {
    let is_plain_text = [field::TITLE, field::DESCRIPTION, field::SEO_TITLE].contains(&&*node.path);
    let reason = if !node.is_top_level() {
        has_readable_string(&node.value).then_some("holds prose or a link, but is not declared")
    } else if is_json_text(text) {
        Some("holds JSON, but is not declared")
    } else if is_plain_text {
        (has_html(text) || has_markdown_link(text))
            .then_some("holds markup, but is plain text unless it is declared")
    } else {
        (entity.format == Format::Html && is_markdown(text))
            .then_some("holds Markdown, but is not declared and `Entity::format` is `Html`")
    };
    reason.map(Into::into)
}

/// Puts a marker in each string of a JSON document that has prose or a link, and reports those
/// whose marker is in no segment. This needs no knowledge of `format`.
fn find_text_outside_segments(
    format: &dyn RichTextFormat,
    node: Node<'_>,
) -> Vec<(String, String)> {
    let mut document = node.value;
    let mut marked_strings = Vec::new();
    mark_strings(&mut document, &node.schema_path, &mut marked_strings);
    let mut readable_text = String::new();
    for segment in extract_segments(format, &document.to_string()).unwrap_or_default() {
        readable_text += &segment.plain_text();
        for placeholder in segment.placeholders() {
            readable_text.extend(placeholder.target.as_deref());
            readable_text.extend(placeholder.alt_text.as_deref());
            if placeholder.kind == PlaceholderKind::Code {
                readable_text += &placeholder.source;
            }
        }
    }
    let strings = marked_strings.into_iter().enumerate();
    let hidden = strings.filter(|(index, _)| !readable_text.contains(&format_marker(*index)));
    let format_name = format.get_name();
    let describe = |text| format!("holds prose or a link that {format_name} omits: {text:.80}");
    hidden.map(|(_, (path, text))| (path, describe(text))).collect()
}

fn format_marker(index: usize) -> String {
    format!("marker{index}end")
}

/// Records the schema path and original text of each string that it marks.
fn mark_strings(value: &mut Value, path: &str, marked_strings: &mut Vec<(String, String)>) {
    match value {
        Value::String(text) if is_prose_or_link(text) => {
            let marker = format_marker(marked_strings.len());
            marked_strings.push((path.to_owned(), text.clone()));
            text.insert_str(0, &marker);
        }
        Value::Array(items) => {
            items.iter_mut().for_each(|item| mark_strings(item, path, marked_strings));
        }
        Value::Object(properties) => {
            let path = match properties.get("type").and_then(Value::as_str) {
                None | Some("doc" | "text") => path.to_owned(),
                Some(block_type) => format!("{path}/{block_type}"),
            };
            for (key, child) in properties {
                if WRAPPER_KEYS.contains(&key.as_str()) {
                    mark_strings(child, &path, marked_strings);
                } else if !TECHNICAL_KEYS.contains(&key.as_str()) {
                    mark_strings(child, &format!("{path}/{key}"), marked_strings);
                }
            }
        }
        _ => {}
    }
}

fn has_readable_string(value: &Value) -> bool {
    let mut marked_strings = Vec::new();
    mark_strings(&mut value.clone(), "", &mut marked_strings);
    !marked_strings.is_empty()
}

/// A heuristic that excludes identifiers, CSS classes, colors and dates.
fn is_prose_or_link(text: &str) -> bool {
    let is_word = |token: &&str| {
        let word = token.trim_matches(|character: char| character.is_ascii_punctuation());
        !word.is_empty() && word.chars().all(char::is_alphabetic)
    };
    let word_count = text.split_whitespace().filter(is_word).count();
    // Chinese, Japanese and Thai have no spaces between words.
    let non_ascii_letters =
        text.chars().filter(|character| character.is_alphabetic() && !character.is_ascii());
    let is_path =
        text.strip_prefix('/').is_some_and(|rest| rest.starts_with(char::is_alphanumeric));
    word_count >= 2
        || non_ascii_letters.count() >= 4
        || is_path
        || ["http://", "https://", "mailto:"].iter().any(|scheme| text.contains(scheme))
        || has_html(text)
        || has_markdown_link(text)
}

/// Whether `text` is a JSON array or object with a string in it. `[1]` is also ordinary text.
fn is_json_text(text: &str) -> bool {
    text.trim_start().starts_with(['[', '{'])
        && text.contains('"')
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

/// A lone start tag is not enough, since prose can mention one.
fn has_html(text: &str) -> bool {
    let has_end_tag = text.split("</").skip(1).any(|rest| {
        rest.split_once('>').is_some_and(|(name, _)| {
            !name.is_empty() && name.chars().all(|character| character.is_ascii_alphanumeric())
        })
    });
    has_end_tag || ["<a href=", "<img src="].iter().any(|tag| text.contains(tag))
}

fn has_markdown_link(text: &str) -> bool {
    text.contains('[') && ["](/", "](http", "](mailto:"].iter().any(|start| text.contains(start))
}

fn is_markdown(text: &str) -> bool {
    has_markdown_link(text) && !has_html(text)
}
