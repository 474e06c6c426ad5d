//! The text of a value as a reader sees it.

use std::convert::Infallible;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};

use crate::cms::schema::FieldType;
use crate::cms::segments::json::Json;
use crate::cms::segments::{Inline, Placeholder, PlaceholderKind, Segment};
use crate::cms::values::node::Node;

/// Represents an image, a template tag or other markup that a phrase cannot span.
pub(super) const OBJECT_CHARACTER: char = '\u{fffc}';

const CODE_START_TAGS: [&str; 6] = ["<code", "<pre", "<kbd", "<samp", "<tt", "<var"];

/// Returns the text of each paragraph and alt text of `node`, without those of its children.
pub(super) fn list_visible_texts(node: &Node<'_>) -> Vec<String> {
    use FieldType::{Choice, Date, DateTime, Integer, Line, Number, RichText, Text, Time};
    match node.get_type() {
        Some(Line | Text | RichText(_)) if node.get_format().is_some() => {
            let Ok(segments) = node.read_segments() else {
                // The text of a value that cannot be parsed is still in its source.
                return vec![node.get_text().into_owned()];
            };
            let list_texts = |segment: &Segment| {
                let images = segment.placeholders().iter();
                let alt_texts = images.filter_map(|image| image.alt_text.clone());
                Vec::from_iter(std::iter::once(render_segment(segment)).chain(alt_texts))
            };
            segments.iter().flat_map(list_texts).collect()
        }
        Some(Line | Text | RichText(_) | Choice(_) | Number | Integer | Date | Time | DateTime) => {
            vec![node.get_text().into_owned()]
        }
        _ => Vec::new(),
    }
}

fn render_segment(segment: &Segment) -> String {
    let mut output = String::new();
    for inline in segment.inlines() {
        match inline {
            Inline::Text(text) => output += text,
            Inline::Atom(number) => {
                let placeholder = segment.placeholders().get(number.wrapping_sub(1));
                match placeholder.and_then(render_atom) {
                    Some(text) => output += &text,
                    None => output.push(OBJECT_CHARACTER),
                }
            }
            Inline::Open(_) | Inline::Close(_) => {}
        }
    }
    output
}

fn render_atom(placeholder: &Placeholder) -> Option<String> {
    match placeholder.kind {
        PlaceholderKind::LineBreak => Some("\n".into()),
        PlaceholderKind::Code => Some(render_code(&placeholder.source)),
        // A bare URL or email address is its own text.
        PlaceholderKind::Link => {
            let text = placeholder.source.trim_matches(['<', '>']);
            let target = placeholder.target.as_deref()?;
            (target.contains(':') && target.ends_with(text)).then(|| text.into())
        }
        _ => None,
    }
}

/// `source` is an HTML element, a ProseMirror node, or a Markdown code span or block.
fn render_code(source: &str) -> String {
    let has_prefix =
        |tag: &&str| source.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag));
    if CODE_START_TAGS.iter().any(has_prefix) {
        return extract_html_text(source);
    }
    if source.starts_with('{')
        && let Ok(node) = Json::parse(source)
        && node.get("type").is_some()
    {
        let nodes = std::iter::once(&node).chain(node.get_items("content"));
        let text = String::from_iter(nodes.filter_map(|node| node.get_string("text")));
        // Otherwise it is an indented Markdown block of JSON.
        if !text.is_empty() {
            return text;
        }
    }
    let is_fenced = source.starts_with("```") || source.starts_with("~~~");
    let code = source.split_once('\n').filter(|_| is_fenced).map_or(source, |(_, code)| code);
    code.trim_matches('`').into()
}

fn extract_html_text(html: &str) -> String {
    let mut text = String::new();
    let emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| {
        if let CallbackEvent::String { value } = event {
            text += &String::from_utf8_lossy(value);
        }
        None::<Infallible>
    });
    let Ok(()) = Tokenizer::new_with_emitter(html, emitter).finish();
    text
}
