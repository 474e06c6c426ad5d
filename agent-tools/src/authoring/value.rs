//! The canonical form of single values.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::Value;
use site_agent_schedule::Zone;

use super::block::{Field, Shape};
use crate::cms::schema::field::{self as schema, FieldType};
use crate::cms::schema::reference::Collection;
use crate::cms::schema::scalar::{SCRIPT_ERROR, check_length, normalize_scalar, validate_link};
use crate::cms::segments::{Markdown, RichTextFormat};
use crate::cms::validation::quote_input;

const MAX_LINE_CHARS: u32 = 300;
const MAX_TEXT_CHARS: u32 = 20_000;

pub(super) const CSS_ERROR: &str =
    "raw CSS is not allowed. Use patch_theme, or the `css` of a block type of the owner's";

/// Normalizes `input` as a value of `field`, which is not a list. It applies a page builder's own
/// restrictions, and then the validation of the content field's type.
pub(super) fn normalize_value(field: &Field, shape: Shape, input: &Value) -> Result<Value, String> {
    let type_error = || format!("it takes {}", shape.describe());
    let text = match input {
        Value::String(text) => text.trim().to_owned(),
        Value::Number(_) | Value::Bool(_) => input.to_string(),
        _ => return Err(type_error()),
    };
    let get_max_chars = |default| field.max.unwrap_or(default) as usize;
    let field_type = match shape {
        Shape::Line => {
            return normalize_line(&text, get_max_chars(MAX_LINE_CHARS)).map(Value::from);
        }
        Shape::Text => {
            return normalize_plain_text(&text, get_max_chars(MAX_TEXT_CHARS)).map(Value::from);
        }
        Shape::Markdown => {
            return normalize_markdown(&text, get_max_chars(MAX_TEXT_CHARS)).map(Value::from);
        }
        Shape::Color => return normalize_color(&text).map(Value::from).ok_or_else(type_error),
        Shape::List => return Err(type_error()),
        Shape::Number => FieldType::Number,
        Shape::Toggle => FieldType::Boolean,
        Shape::Choice => FieldType::Choice(field.options.clone()),
        Shape::Link => FieldType::Link,
        Shape::Image => FieldType::Term(Collection::Media),
    };
    normalize_scalar(&schema::Field::new(&field.name, field_type), &text, &Zone::default())
}

fn normalize_text(input: &str, maximum: usize) -> Result<String, String> {
    let mut text = input.replace("\r\n", "\n").replace('\r', "\n");
    text.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
    let text = text.trim();
    check_length(&schema::Field::text("").max(maximum), text.chars().count(), "characters")?;
    Ok(text.to_owned())
}

fn normalize_plain_text(input: &str, maximum: usize) -> Result<String, String> {
    let text = normalize_text(input, maximum)?;
    reject_script_and_style(&text)?;
    Ok(text)
}

pub(super) fn normalize_line(input: &str, maximum: usize) -> Result<String, String> {
    let collapse_whitespace = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    normalize_plain_text(&collapse_whitespace(input), maximum)
        .map(|text| collapse_whitespace(&text))
}

/// Text is escaped when it is shown, so a script in it would be harmless and also useless.
fn reject_script_and_style(text: &str) -> Result<(), String> {
    let lower = text.to_ascii_lowercase();
    if lower.contains("<script") {
        Err(SCRIPT_ERROR.into())
    } else if lower.contains("<style") {
        Err(CSS_ERROR.into())
    } else {
        Ok(())
    }
}

pub(super) fn parse_markdown(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
}

/// Returns the visible text of Markdown `text`, with escapes and entities resolved.
pub(super) fn extract_markdown_text(text: &str) -> String {
    let words = parse_markdown(text).map(|event| match event {
        Event::Text(words) | Event::Code(words) => words,
        Event::Start(Tag::Link { title, .. }) => title,
        _ => " ".into(),
    });
    words.fold(String::new(), |all, words| all + &*words)
}

fn normalize_markdown(input: &str, maximum: usize) -> Result<String, String> {
    let text = normalize_text(input, maximum)?;
    for event in parse_markdown(&text) {
        match event {
            Event::Html(html) | Event::InlineHtml(html) => {
                reject_script_and_style(&html)?;
                return Err(format!("{} is HTML. Write Markdown only", quote_input(html.trim())));
            }
            Event::Start(Tag::Image { .. }) => {
                return Err("an image belongs in an image field, not in Markdown".into());
            }
            Event::Start(Tag::Link { link_type, dest_url, .. })
                if link_type != pulldown_cmark::LinkType::Email =>
            {
                validate_link(&dest_url)?;
            }
            _ => {}
        }
    }
    Markdown::new().find_defects(&text).into_iter().next().map_or(Ok(text), Err)
}

pub(super) fn parse_rgb(input: &str) -> Option<[u8; 3]> {
    let digits = input.strip_prefix('#').filter(|digits| matches!(digits.len(), 3 | 6))?;
    let (red, green, blue, _) = cssparser::color::parse_hash_color(digits.as_bytes()).ok()?;
    Some([red, green, blue])
}

pub(super) fn format_hex_color([red, green, blue]: [u8; 3]) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

pub(super) fn normalize_color(input: &str) -> Option<String> {
    parse_rgb(input).map(format_hex_color)
}

/// Whether `name` can name a field or be an alias.
pub(super) fn is_name(name: &str) -> bool {
    name.len() <= 40
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
}

/// Splits at the first `{{token}}` into the text before it, its content, and the rest. An unclosed
/// token extends to the end.
pub(super) fn split_token(text: &str) -> Option<(&str, &str, Option<&str>)> {
    let (before, open) = text.split_once("{{")?;
    Some(match open.split_once("}}") {
        Some((token, rest)) => (before, token, Some(rest)),
        None => (before, open, None),
    })
}

/// Returns the content of each token in `text` that appears to refer to member data.
pub(super) fn find_member_tokens(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    let tokens = std::iter::from_fn(move || {
        let (_, token, after) = split_token(rest?)?;
        rest = after;
        Some(token)
    });
    tokens.filter(|token| token.to_ascii_lowercase().contains("member"))
}
