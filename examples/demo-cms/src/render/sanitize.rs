//! Rebuilds HTML from an allowlist of elements and attributes. All text is escaped again, so no
//! markup of the input reaches the output as it was written.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use site_agent_tools::authoring::escape;

use super::{PERMALINK_PREFIX, render_image, render_link};
use crate::cms::serving::resolve_url;

const ALLOWED_ELEMENTS: &str = "a b blockquote caption code dd del details div dl dt em figcaption \
    figure h1 h2 h3 h4 h5 h6 i li mark ol p pre s small span strong sub summary sup table tbody td \
    tfoot th thead tr u ul";
/// The tokenizer reads the content of these elements as text, which no reader should see.
const HIDDEN_ELEMENTS: [&str; 7] =
    ["iframe", "noembed", "noframes", "noscript", "script", "style", "title"];
/// Deeper elements keep only their text. It bounds the search for an end tag's element.
const MAX_DEPTH: usize = 100;

/// Whether `url` is relative, or has a scheme that cannot run code.
pub(super) fn is_safe_url(url: &str) -> bool {
    resolve_url("/", url)
        .is_some_and(|url| matches!(url.scheme(), "http" | "https" | "mailto" | "tel"))
}

/// The result has balanced tags, so it cannot close an element of the surrounding page.
pub(super) fn sanitize_html(html: &str) -> String {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut output = String::new();
    let mut open_elements = Vec::new();
    let mut is_hidden = false;
    for token in Tokenizer::new_with_emitter(html, emitter).flatten() {
        match token {
            Token::String(text) if !is_hidden => output += &escape(&String::from_utf8_lossy(&text)),
            Token::StartTag(tag) => {
                let name = String::from_utf8_lossy(&tag.name);
                is_hidden = HIDDEN_ELEMENTS.contains(&&*name);
                match ALLOWED_ELEMENTS.split(' ').find(|allowed| *allowed == name) {
                    Some(name) if open_elements.len() < MAX_DEPTH => {
                        output += &render_start_tag(name, &tag);
                        open_elements.push(name);
                    }
                    _ => output += &render_void_element(&name, &tag),
                }
            }
            Token::EndTag(tag) => {
                is_hidden = false;
                let index = open_elements.iter().rposition(|name| name.as_bytes() == &tag.name[..]);
                if let Some(index) = index {
                    output.extend(open_elements.drain(index..).rev().map(format_end_tag));
                }
            }
            _ => {}
        }
    }
    output.extend(open_elements.into_iter().rev().map(format_end_tag));
    output
}

fn format_end_tag(name: &str) -> String {
    format!("</{name}>")
}

fn get_attribute(tag: &StartTag<()>, name: &str) -> Option<String> {
    tag.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value).into_owned())
}

fn get_safe_url(tag: &StartTag<()>, name: &str) -> Option<String> {
    get_attribute(tag, name).filter(|url| !url.is_empty() && is_safe_url(url))
}

/// Returns the URL of the media item that `tag` refers to. An id from another CMS has none.
fn get_media_url(tag: &StartTag<()>) -> Option<String> {
    get_safe_url(tag, "id").filter(|id| id.starts_with('/'))
}

fn render_start_tag(name: &str, tag: &StartTag<()>) -> String {
    let id = get_attribute(tag, "id");
    let (href, id) = match (name, get_attribute(tag, "linktype").as_deref()) {
        ("a", Some("page")) => (id.map(|id| format!("{PERMALINK_PREFIX}{id}")), None),
        ("a", Some(_)) => (get_media_url(tag), None),
        ("a", None) => (get_safe_url(tag, "href"), id),
        _ => (None, id),
    };
    let attributes = [("href", href), ("id", id)].into_iter();
    let attributes =
        attributes.filter_map(|(key, value)| Some(format!(" {key}=\"{}\"", escape(&value?))));
    format!("<{name}{}>", String::from_iter(attributes))
}

/// Pages load nothing from other origins, so an embed becomes a link.
fn render_void_element(name: &str, tag: &StartTag<()>) -> String {
    let alt_text = get_attribute(tag, "alt").unwrap_or_default();
    let render_image_or_alt_text = |url: Option<String>| match url {
        Some(url) => render_image(&url, &alt_text),
        None => escape(&alt_text),
    };
    match name {
        "br" | "hr" => format!("<{name}>"),
        "img" => render_image_or_alt_text(get_safe_url(tag, "src")),
        "embed" | "iframe" => match get_safe_url(tag, "url").or(get_safe_url(tag, "src")) {
            Some(url) => render_link(&url, ""),
            None => render_image_or_alt_text(get_media_url(tag)),
        },
        _ => String::new(),
    }
}
