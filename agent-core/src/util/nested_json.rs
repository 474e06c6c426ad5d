//! Reads JSON that is stored in a JSON string, and distinguishes it from a page's text.

use std::iter::repeat_n;
use std::ops::Range;

use serde::de::IgnoredAny;

/// The contents of a JSON string, with the source offset of each byte.
///
/// Unlike `serde_json`, it accepts truncated and malformed strings. A `\u` escape of a character
/// outside ASCII becomes `?`, since it has no effect on JSON syntax.
pub(crate) struct UnescapedString {
    pub text: String,
    /// Has one more element than `text` has bytes, for the end.
    source_offsets: Vec<usize>,
}

impl UnescapedString {
    /// `range` is that of the string's contents in `json`, without the quotes.
    pub(crate) fn new(json: &str, range: Range<usize>) -> Self {
        let mut text = String::new();
        let mut source_offsets = Vec::new();
        let mut characters = json[range.clone()].char_indices();
        while let Some((offset, mut character)) = characters.next() {
            if character == '\\' {
                character = unescape_next(characters.by_ref().map(|(_, character)| character));
            }
            text.push(character);
            source_offsets.extend(repeat_n(range.start + offset, character.len_utf8()));
        }
        source_offsets.push(range.end);
        Self { text, source_offsets }
    }

    pub(crate) fn to_source_range(&self, range: &Range<usize>) -> Range<usize> {
        self.source_offsets[range.start]..self.source_offsets[range.end]
    }
}

/// Consumes the escape sequence that follows a backslash.
fn unescape_next(mut characters: impl Iterator<Item = char>) -> char {
    match characters.next() {
        Some('n') => '\n',
        Some('r') => '\r',
        Some('t') => '\t',
        Some('u') => {
            let code = u8::from_str_radix(&String::from_iter(characters.take(4)), 16).ok();
            code.filter(u8::is_ascii).map_or('?', char::from)
        }
        other => other.unwrap_or('?'),
    }
}

/// The length in bytes of the objects, arrays and strings at the start of `text`. It is 0 for text
/// that starts with prose, a shortcode or a link. A truncated value or a malformed object has no
/// known end, so it extends to the end of `text`.
pub(crate) fn measure_json_prefix(text: &str) -> usize {
    let mut length = 0;
    loop {
        let rest = text[length..].trim_start_matches(is_separator);
        if !rest.starts_with(['{', '[', '"']) {
            return length;
        }
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        match values.next() {
            Some(Ok(_)) => length = text.len() - rest.len() + values.byte_offset(),
            Some(Err(error)) if error.is_eof() || starts_with_object_key(rest) => {
                return text.len();
            }
            _ => return length,
        }
    }
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || matches!(character, ',' | '\u{feff}')
}

/// Whether `text` starts with a brace, a key and a colon, possibly inside arrays. It accepts the
/// comments and keys of JSON5. No template language's tag starts that way.
fn starts_with_object_key(text: &str) -> bool {
    let is_bracket = |character| "[]{}".contains(character) || is_separator(character);
    let rest = text.trim_start_matches(is_bracket);
    let brackets = text[..text.len() - rest.len()].trim_end();
    if !brackets.ends_with('{') || brackets.ends_with("{{") {
        return false;
    }
    let key = skip_comments(rest);
    let after_key = match key.chars().next() {
        Some(quote @ ('"' | '\'')) => key[1..].split_once(quote).map_or("", |(_, rest)| rest),
        _ => key.trim_start_matches(|c: char| c.is_alphanumeric() || matches!(c, '_' | '$' | '-')),
    };
    after_key.len() < key.len() && after_key.trim_start().starts_with(':')
}

fn skip_comments(mut text: &str) -> &str {
    loop {
        let terminator = match text.get(..2) {
            Some("//") => "\n",
            Some("/*") => "*/",
            _ => return text,
        };
        text = text.split_once(terminator).map_or("", |(_, rest)| rest.trim_start());
    }
}
