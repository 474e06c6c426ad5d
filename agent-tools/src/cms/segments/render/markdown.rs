//! Renders Markdown, with the syntax by which site generators define ids and include content.

use std::borrow::Cow;

use pulldown_cmark::{CodeBlockKind, CowStr, Event, Options, Parser, Tag, TagEnd, TextMergeStream};

use super::markup::{
    ARGUMENTS, HEADING_IDS, MARKDOWN_HEADING, MARKDOWN_IMAGE, OPAQUE, render_anchor,
    render_include, render_start_tag,
};
use super::templates::{MaskedText, list_arguments, render_attribute_list};
use crate::cms::segments::edits::apply_edits;

const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_FOOTNOTES)
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_HEADING_ATTRIBUTES);

/// The first characters of an admonition or a tab in MkDocs, whose content is indented.
const CONTAINER_PREFIXES: [&str; 4] = ["!!! ", "??? ", "???+ ", "=== \""];
const MAX_CONTAINER_DEPTH: usize = 3;

/// Renders `masked`. Its tokens remain, except in link destinations.
pub(in crate::cms::segments) fn render_markdown(masked: &MaskedText<'_>) -> String {
    let mut is_in_code_block = false;
    let events = TextMergeStream::new(Parser::new_ext(&masked.text, OPTIONS));
    let events = events.flat_map(|mut event| {
        let mut marker = None;
        match &mut event {
            Event::Start(Tag::CodeBlock(kind)) => {
                is_in_code_block = true;
                if let CodeBlockKind::Fenced(info) = kind {
                    marker = extract_attribute_lists(info);
                }
            }
            Event::Start(Tag::Heading { attrs, .. }) => {
                // The parser keeps the quotes of `{id="a"}`.
                let id =
                    attrs.iter().find_map(|(key, value)| value.as_ref().filter(|_| &**key == "id"));
                marker = id.map(|id| render_anchor(id.trim_matches(['"', '\''])));
                attrs.push((MARKDOWN_HEADING.into(), None));
            }
            Event::End(TagEnd::CodeBlock) => is_in_code_block = false,
            Event::Start(Tag::Link { dest_url, .. }) => restore_destination(masked, dest_url),
            Event::Start(Tag::Image { dest_url, .. }) => {
                restore_destination(masked, dest_url);
                marker = Some(format!("<{MARKDOWN_IMAGE}>"));
            }
            Event::Html(line) if is_component(line) => marker = Some(render_include()),
            Event::Html(html) | Event::InlineHtml(html) => marker = render_comment_directive(html),
            Event::Text(text) if !is_in_code_block => {
                marker = render_text_directive(text).or_else(|| extract_attribute_lists(text));
            }
            _ => {}
        }
        marker.map(|html| Event::InlineHtml(html.into())).into_iter().chain([event])
    });
    let mut html = String::with_capacity(masked.text.len() * 3 / 2);
    html.extend(["<", HEADING_IDS, ">"]);
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

/// A destination that is valid CommonMark is percent-encoded like any other, with its tags.
fn restore_destination(masked: &MaskedText<'_>, destination: &mut CowStr<'_>) {
    if let Some(source) = masked.restore_source(destination).filter(|url| !url.contains(' ')) {
        *destination = source.into();
    }
}

/// Whether `line` is a Vue or JSX component with no children, such as `<ApiIndex />`.
fn is_component(line: &str) -> bool {
    matches!(line.trim().as_bytes(), [b'<', b'A'..=b'Z', b'a'..=b'z', .., b'/', b'>'])
}

/// Returns the marker for a comment that a generator expands, such as `<!--@include: a.md-->` or
/// `<!-- md:option title -->`.
fn render_comment_directive(html: &str) -> Option<String> {
    let comment = html.trim().strip_prefix("<!--")?.strip_suffix("-->")?.trim();
    if comment.starts_with("@include") {
        return Some(render_include());
    }
    let (name, arguments) = comment.split_once(' ')?;
    let has_namespace = name.trim_end_matches(':').contains(':');
    has_namespace.then(|| render_start_tag(OPAQUE, [(ARGUMENTS, &*list_arguments(arguments))]))
}

/// Returns the marker for a line that is a snippet or tab of MkDocs, or a MyST target: `(id)=`.
fn render_text_directive(text: &str) -> Option<String> {
    if text.starts_with("--8<--") {
        return Some(render_include());
    }
    if let Some(label) = text.strip_prefix("=== \"") {
        // An icon such as `:image: ` is not part of the tab's id.
        let label = label.rsplit(": ").next().unwrap_or(label);
        return Some(render_start_tag(OPAQUE, [(ARGUMENTS, label)]));
    }
    text.strip_prefix('(')?.strip_suffix(")=").map(render_anchor)
}

/// Removes attribute lists such as `{#prices}` from `text`, and returns their anchors.
fn extract_attribute_lists(text: &mut CowStr<'_>) -> Option<String> {
    let mut anchors = String::new();
    let mut edits = Vec::new();
    for (start, _) in text.match_indices('{') {
        let rest = &text[start + 1..];
        let Some(length) = rest.find(['{', '}']) else { break };
        let is_list = ["#", ".", "id="].iter().any(|prefix| rest.trim_start().starts_with(prefix));
        if is_list && rest[length..].starts_with('}') {
            let list_anchors = render_attribute_list(&rest[..length]);
            if !list_anchors.is_empty() {
                anchors += &list_anchors;
                edits.push((start..start + length + 2, String::new()));
            }
        }
    }
    if edits.is_empty() {
        return None;
    }
    *text = apply_edits(text, 0..text.len(), edits).into();
    Some(anchors)
}

/// Removes the indentation of the content of MkDocs containers, which CommonMark reads as code.
pub(in crate::cms::segments) fn dedent_containers(source: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(source);
    if !CONTAINER_PREFIXES.iter().any(|prefix| source.contains(prefix)) {
        return text;
    }
    for _ in 0..MAX_CONTAINER_DEPTH {
        let mut edits = Vec::new();
        let mut follows_container = false;
        for (event, range) in Parser::new_ext(&text, OPTIONS).into_offset_iter() {
            let Event::Start(tag) = event else { continue };
            match tag {
                Tag::Paragraph => {
                    let paragraph = &text[range];
                    follows_container =
                        CONTAINER_PREFIXES.iter().any(|prefix| paragraph.starts_with(prefix));
                }
                Tag::CodeBlock(CodeBlockKind::Indented) if follows_container => {
                    let mut offset = text[..range.start].rfind('\n').map_or(0, |index| index + 1);
                    for line in text[offset..range.end].split_inclusive('\n') {
                        if line.starts_with("    ") {
                            edits.push((offset..offset + 4, String::new()));
                        }
                        offset += line.len();
                    }
                    follows_container = false;
                }
                Tag::Emphasis | Tag::Strong | Tag::Link { .. } => {}
                _ => follows_container = false,
            }
        }
        if edits.is_empty() {
            break;
        }
        text = apply_edits(&text, 0..text.len(), edits).into();
    }
    text
}
