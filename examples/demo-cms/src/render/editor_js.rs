//! Renders an Editor.js document as HTML that is not yet sanitized.

use serde_json::Value;
use site_agent_tools::authoring::escape;

use super::{
    get_text, render_each, render_figure, render_heading, render_image, render_link, render_rows,
    wrap,
};

pub(super) fn render_document(document: &Value) -> String {
    render_each(&document["blocks"], |block| {
        render_block(get_text(block, &["type"]), &block["data"])
    })
}

fn render_block(block_type: &str, data: &Value) -> String {
    let get_html = |key| get_text(data, &[key]);
    let file_url = get_text(data.get("file").unwrap_or(data), &["url", "source", "link"]);
    match block_type {
        "paragraph" => wrap("p", get_html("text")),
        "header" => render_heading(&data["level"], get_html("text")),
        "list" if data["style"] == "ordered" => render_list("ol", &data["items"]),
        "list" | "checklist" => render_list("ul", &data["items"]),
        "quote" => render_figure(&wrap("blockquote", get_html("text")), get_html("caption")),
        "warning" => wrap("h2", get_html("title")) + &wrap("p", get_html("message")),
        "table" => {
            let render_cell = |cell: &Value| get_text(cell, &[]).to_owned();
            wrap("table", &render_rows(&data["content"], data["withHeadings"] == true, render_cell))
        }
        "image" => render_figure(&render_image(file_url, ""), get_html("caption")),
        "embed" | "linkTool" | "attaches" => {
            render_figure(&render_link(file_url, &escape(get_html("title"))), get_html("caption"))
        }
        "code" => wrap("pre", &escape(get_html("code"))),
        "raw" => wrap("div", get_html("html")),
        "delimiter" => "<hr>".into(),
        _ => String::new(),
    }
}

fn render_list(tag: &str, items: &Value) -> String {
    let html = render_each(items, |item| {
        let nested_list = render_list(tag, &item["items"]);
        wrap("li", &format!("{}{nested_list}", get_text(item, &["content", "text"])))
    });
    super::wrap_nonempty(tag, &html)
}
