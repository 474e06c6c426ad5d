//! Renders segments, for formats that are not HTML and have no renderer of their own.

use super::markup::{
    OPAQUE, escape_html, render_bare_link, render_heading, render_image, render_start_tag,
};
use super::templates::render_inline_tag;
use crate::cms::segments::inline::Inline;
use crate::cms::segments::link_form::LinkForm;
use crate::cms::segments::placeholder::{Placeholder, PlaceholderKind};
use crate::cms::segments::segment::{Segment, SegmentKind};

/// Renders one block. `level` applies if it is a heading, and `get_code` returns the text of a
/// code placeholder's source.
pub(in crate::cms::segments) fn render_segment(
    segment: &Segment,
    level: Option<u8>,
    get_code: fn(&str) -> String,
) -> String {
    let mut html = String::new();
    for inline in segment.inlines() {
        let number = match inline {
            Inline::Text(text) => {
                html += &escape_html(text);
                continue;
            }
            Inline::Open(number) | Inline::Close(number) | Inline::Atom(number) => *number,
        };
        let Some(placeholder) = segment.get_placeholder(number) else { continue };
        match (inline, placeholder.kind, placeholder.target.as_deref()) {
            (Inline::Open(_), PlaceholderKind::Link, Some(target)) => {
                html += &render_start_tag("a", [("href", target)]);
            }
            (Inline::Close(_), PlaceholderKind::Link, Some(_)) => html += "</a>",
            (Inline::Open(_), PlaceholderKind::Code, _) => html += "<code>",
            (Inline::Close(_), PlaceholderKind::Code, _) => html += "</code>",
            (Inline::Atom(_), ..) => html += &render_atom(placeholder, get_code),
            _ => {}
        }
    }
    match segment.kind() {
        SegmentKind::Heading => render_heading(html, level),
        _ => format!("<p>{html}</p>"),
    }
}

fn render_atom(placeholder: &Placeholder, get_code: fn(&str) -> String) -> String {
    let source = &placeholder.source;
    match (placeholder.kind, placeholder.target.as_deref()) {
        (PlaceholderKind::Link, Some(target)) => render_bare_link(target),
        (PlaceholderKind::Image, Some(target)) => {
            // Markup with no alt attribute takes its alt text from the media library.
            let uses_library =
                target.starts_with(LinkForm::MEDIA_PREFIX) && !source.contains("alt");
            render_image(target, placeholder.alt_text.as_deref().or(uses_library.then_some("")))
        }
        (PlaceholderKind::Embed, Some(target)) => render_start_tag("embed", [("src", target)]),
        (PlaceholderKind::Code, _) => format!("<code>{}</code>", escape_html(&get_code(source))),
        (PlaceholderKind::LineBreak, _) => "<br>".into(),
        (PlaceholderKind::Template, _) => render_inline_tag(source),
        _ => format!("<{OPAQUE}>"),
    }
}
