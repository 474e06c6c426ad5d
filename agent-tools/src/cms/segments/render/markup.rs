//! Writes HTML, and names the markers that express what HTML has no syntax for.

/// A void element for content whose rendered form is unknown, such as a template tag.
pub(in crate::cms) const OPAQUE: &str = "x-opaque";
/// An attribute of [`OPAQUE`]: the template tag's source.
pub(in crate::cms) const SOURCE: &str = "source";
/// An attribute of [`OPAQUE`]: values from which an id can be derived, one per line.
pub(in crate::cms) const ARGUMENTS: &str = "arguments";
/// A boolean attribute of [`OPAQUE`]: the content can have any headings and ids.
pub(in crate::cms) const INCLUDE: &str = "include";
/// A void element after which a renderer can derive an id from each heading's text.
pub(in crate::cms) const HEADING_IDS: &str = "x-heading-ids";
/// A void element before a Markdown image, whose empty alt text is missing rather than decorative.
pub(in crate::cms) const MARKDOWN_IMAGE: &str = "x-markdown-image";
/// A boolean attribute of a heading that is written in Markdown's own syntax.
pub(in crate::cms) const MARKDOWN_HEADING: &str = "x-markdown";
/// A boolean attribute of a link whose text the host supplies.
pub(in crate::cms) const BARE_LINK: &str = "x-bare";
/// A boolean attribute of a heading whose level the host supplies.
pub(in crate::cms) const UNKNOWN_LEVEL: &str = "x-unknown-level";

pub(in crate::cms) fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

pub(in crate::cms) fn render_start_tag<'a>(
    name: &str,
    attributes: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> String {
    let mut html = format!("<{name}");
    for (key, value) in attributes {
        html.extend([" ", key, "=\"", &escape_html(value), "\""]);
    }
    html + ">"
}

pub(in crate::cms) fn render_include() -> String {
    render_start_tag(OPAQUE, [(INCLUDE, "")])
}

pub(in crate::cms) fn render_anchor(id: &str) -> String {
    render_start_tag("span", [("id", id)]) + "</span>"
}

pub(in crate::cms) fn render_bare_link(target: &str) -> String {
    render_start_tag("a", [("href", target), (BARE_LINK, "")]) + "</a>"
}

/// `alt_text` is empty if the image needs none here, and `None` if it is missing.
pub(in crate::cms) fn render_image(target: &str, alt_text: Option<&str>) -> String {
    render_start_tag("img", [("src", target)].into_iter().chain(alt_text.map(|text| ("alt", text))))
}

/// Wraps `html` in a heading, unless it is blank or has a heading of its own.
pub(in crate::cms) fn render_heading(html: String, level: Option<u8>) -> String {
    let is_heading_tag = |bytes: &[u8]| matches!(bytes, [b'<', b'h' | b'H', b'1'..=b'6']);
    if html.trim().is_empty() || html.as_bytes().windows(3).any(is_heading_tag) {
        return html;
    }
    match level {
        Some(level) => format!("<{HEADING_IDS}><h{level}>{html}</h{level}>"),
        None => format!("<{HEADING_IDS}><h2 {UNKNOWN_LEVEL}>{html}</h2>"),
    }
}

/// Parses `h1` to `h6`.
pub(in crate::cms) fn parse_heading_level(name: &str) -> Option<u8> {
    match name.as_bytes() {
        [b'h' | b'H', digit @ b'1'..=b'6'] => Some(digit - b'0'),
        _ => None,
    }
}
