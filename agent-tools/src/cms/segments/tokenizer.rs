//! Splits HTML into tags with their source ranges.

use std::convert::Infallible;
use std::ops::Range;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};

use super::start_tag::{Attribute, StartTag};
use super::template::map_outside_tags;

pub(super) enum Tag {
    Start(StartTag),
    End(String),
    /// A comment, a doctype, or a tag that the input truncates.
    Other,
}

/// Returns the tags of `masked`, which starts at `base_offset` in `source`, with their ranges in
/// `source`. What lies between them is text.
pub(super) fn tokenize_tags(
    source: &str,
    masked: &str,
    base_offset: usize,
) -> Vec<(Range<usize>, Tag)> {
    let mut tags = Vec::new();
    let mut start_tag = StartTag::default();
    let mut offset = 0;
    let mut start_tag_offset = 0;
    let mut is_truncated = false;
    let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, span: Span<usize>| {
        let decode = |name| String::from_utf8_lossy(name).into_owned();
        let mut start = masked.floor_char_boundary(span.start).max(offset);
        let end = masked.ceil_char_boundary(span.end).max(start);
        let tag = match event {
            CallbackEvent::OpenStartTag { name } => {
                start_tag_offset = start;
                let name_length = masked[start..].find(is_tag_name_end).unwrap_or(0);
                let name_end = base_offset + start + name_length;
                start_tag = StartTag { name: decode(name), name_end, ..StartTag::default() };
                return None::<Infallible>;
            }
            CallbackEvent::AttributeName { name } => {
                let (value_range, end) = find_attribute_value(masked, start);
                let value_range = base_offset + value_range.start..base_offset + value_range.end;
                let value = map_outside_tags(&source[value_range.clone()], decode_attribute);
                let range = base_offset + start..base_offset + end;
                start_tag.attributes.push(Attribute {
                    name: decode(name),
                    value,
                    range,
                    value_range,
                });
                return None;
            }
            CallbackEvent::CloseStartTag { self_closing } => {
                // The span of this event is only the `>`.
                start = start_tag_offset;
                Tag::Start(StartTag {
                    is_self_closing: self_closing,
                    ..std::mem::take(&mut start_tag)
                })
            }
            CallbackEvent::EndTag { name } => Tag::End(decode(name)),
            CallbackEvent::Error(error) => {
                is_truncated |= error == html5gum::Error::EofInTag;
                return None;
            }
            CallbackEvent::String { .. } | CallbackEvent::AttributeValue { .. } => return None,
            _ => Tag::Other,
        };
        tags.push((base_offset + start..base_offset + end, tag));
        offset = end;
        None
    });
    emitter.naively_switch_states(true);
    let Ok(()) = Tokenizer::new_with_emitter(masked, emitter).finish();
    if is_truncated && let Some(index) = masked[offset..].find('<') {
        tags.push((base_offset + offset + index..base_offset + masked.len(), Tag::Other));
    }
    tags
}

fn is_tag_name_end(character: char) -> bool {
    character.is_ascii_whitespace() || matches!(character, '/' | '>')
}

/// Returns the range of the value of the attribute at `start`, and the end of the attribute.
fn find_attribute_value(html: &str, start: usize) -> (Range<usize>, usize) {
    let find_from = |offset: usize, is_end: &dyn Fn(char) -> bool| {
        html[offset..].find(is_end).map_or(html.len(), |index| offset + index)
    };
    let second_character = html.ceil_char_boundary(start + 1);
    let name_end = find_from(second_character, &|next| is_tag_name_end(next) || next == '=');
    let Some(value) = html[name_end..].trim_ascii_start().strip_prefix('=') else {
        return (name_end..name_end, name_end);
    };
    let value_start = html.len() - value.trim_ascii_start().len();
    if let Some(quote @ ('"' | '\'')) = html[value_start..].chars().next() {
        let value_end = find_from(value_start + 1, &|next| next == quote);
        return (value_start + 1..value_end, html.len().min(value_end + 1));
    }
    let value_end = find_from(value_start, &|next| next.is_ascii_whitespace() || next == '>');
    (value_start..value_end, value_end)
}

fn decode_attribute(value: &str) -> String {
    if !value.contains('&') {
        return value.into();
    }
    decode_entities(&format!("<a a=\"{}\">", value.replace('"', "&quot;")))
}

/// Returns the decoded text and attribute values of `html`.
pub(super) fn decode_entities(html: &str) -> String {
    let mut decoded = String::new();
    let emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| {
        if let CallbackEvent::String { value } | CallbackEvent::AttributeValue { value } = event {
            decoded += &String::from_utf8_lossy(value);
        }
        None::<Infallible>
    });
    let Ok(()) = Tokenizer::new_with_emitter(html, emitter).finish();
    decoded
}
