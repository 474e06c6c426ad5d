//! Renders a page's fields as script-free HTML, for visitors and for the admin.

mod editor_js;
mod prosemirror;
mod sanitize;
mod stream_field;

use chrono::DateTime;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::Value;
use site_agent_tools::authoring::escape;
use site_agent_tools::cms::{Entity, field};
use sqlx::SqliteExecutor;

use crate::cms::content_types::{BodyFormat, STARTS, TAGS, VENUE};
use sanitize::{is_safe_url, sanitize_html};

/// A page is also served at this prefix and its id, which a link can use without a query.
pub(crate) const PERMALINK_PREFIX: &str = "/by-id/";

/// Renders every field of `page` except its title and description.
pub(crate) async fn render_content(
    db: impl SqliteExecutor<'_>,
    page: &Entity,
) -> sqlx::Result<String> {
    let starts = DateTime::parse_from_rfc3339(page.text(STARTS));
    let starts = starts.map(|time| time.format("%A %-d %B %Y, %H:%M (UTC%:z)").to_string());
    let details = [
        ("When", starts.unwrap_or_default()),
        ("Where", page.text(VENUE).to_owned()),
        ("Tags", list_tag_names(db, page).await?.join(", ")),
    ];
    let details = details.iter().filter(|(_, text)| !text.is_empty());
    let details = details.map(|(label, text)| wrap("dt", label) + &wrap("dd", &escape(text)));
    let body = page.text(field::BODY);
    let parse_body = || serde_json::from_str::<Value>(body).unwrap_or_default();
    let body_html = match BodyFormat::from_kind(&page.kind) {
        BodyFormat::Markdown => convert_markdown(body),
        BodyFormat::Html => sanitize_html(body),
        BodyFormat::StreamField => sanitize_html(&stream_field::render_blocks(&parse_body())),
        BodyFormat::EditorJs => sanitize_html(&editor_js::render_document(&parse_body())),
        BodyFormat::ProseMirror => sanitize_html(&prosemirror::render_node(&parse_body())),
    };
    Ok(wrap_nonempty("dl", &String::from_iter(details)) + &body_html)
}

pub(crate) async fn list_tag_names(
    db: impl SqliteExecutor<'_>,
    page: &Entity,
) -> sqlx::Result<Vec<String>> {
    if page.text(TAGS).is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_scalar(
        "SELECT name FROM json_each(iif(json_valid(?1), ?1, '[]')) AS item
         JOIN tags ON tags.id = item.value ORDER BY item.key",
    );
    query.bind(page.text(TAGS)).fetch_all(db).await
}

/// `markdown` may be model output, so raw HTML and URLs that could run code are dropped.
pub(crate) fn render_markdown(html: &mut String, markdown: &str) {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_HEADING_ATTRIBUTES;
    let events = Parser::new_ext(markdown, options).filter_map(|mut event| {
        match &mut event {
            Event::Html(_) | Event::InlineHtml(_) => return None,
            // `{onclick=…}` would become an attribute.
            Event::Start(Tag::Heading { attrs, .. }) => attrs.clear(),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. })
                if !is_safe_url(dest_url) =>
            {
                *dest_url = "".into();
            }
            _ => {}
        }
        Some(event)
    });
    pulldown_cmark::html::push_html(html, events);
}

fn convert_markdown(markdown: &str) -> String {
    let mut html = String::new();
    render_markdown(&mut html, markdown);
    html
}

/// Returns the first of `keys` that is a string in `value`, or `value` itself if it is a string.
fn get_text<'a>(value: &'a Value, keys: &[&str]) -> &'a str {
    value.as_str().or_else(|| keys.iter().find_map(|key| value[key].as_str())).unwrap_or_default()
}

/// Escapes a string, or formats a number.
fn render_scalar(value: &Value) -> String {
    match value {
        Value::String(text) => escape(text),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

fn render_each(array: &Value, render_item: impl Fn(&Value) -> String) -> String {
    array.as_array().into_iter().flatten().map(render_item).collect()
}

fn wrap(tag: &str, html: &str) -> String {
    format!("<{tag}>{html}</{tag}>")
}

fn wrap_nonempty(tag: &str, html: &str) -> String {
    if html.is_empty() { String::new() } else { wrap(tag, html) }
}

/// `level` is such as `3`, `"3"` or `"h3"`. The default is 2.
fn render_heading(level: &Value, html: &str) -> String {
    let level = render_scalar(level).trim_start_matches('h').parse().unwrap_or(2u8);
    wrap(&format!("h{}", level.clamp(1, 6)), html)
}

fn render_link(url: &str, html: &str) -> String {
    let url = escape(url);
    format!("<a href=\"{url}\">{}</a>", if html.is_empty() { &url } else { html })
}

fn render_image(url: &str, alt_text: &str) -> String {
    format!("<img src=\"{}\" alt=\"{}\">", escape(url), escape(alt_text))
}

fn render_figure(html: &str, caption_html: &str) -> String {
    wrap("figure", &format!("{html}{}", wrap_nonempty("figcaption", caption_html)))
}

/// Renders `rows`, which is an array of arrays of cells.
fn render_rows(rows: &Value, has_header: bool, render_cell: impl Fn(&Value) -> String) -> String {
    let render_row = |(index, row)| {
        let tag = if has_header && index == 0 { "th" } else { "td" };
        wrap("tr", &render_each(row, |cell| wrap(tag, &render_cell(cell))))
    };
    rows.as_array().into_iter().flatten().enumerate().map(render_row).collect()
}
