//! Renders a ProseMirror document as HTML that is not yet sanitized.

use serde_json::Value;

use super::{
    get_text, render_each, render_heading, render_image, render_link, render_scalar, wrap,
};

pub(super) fn render_node(node: &Value) -> String {
    let html = render_scalar(&node["text"]) + &render_each(&node["content"], render_node);
    let marks = node["marks"].as_array().into_iter().flatten();
    marks.rfold(render_element(node, html), |html, mark| render_element(mark, html))
}

/// Wraps `html` in the element of a node or mark. An unknown one has no element.
fn render_element(node: &Value, html: String) -> String {
    let get_attribute = |name| get_text(&node["attrs"], &[name]);
    // ProseMirror's example schemas write `bullet_list`, and Tiptap writes `bulletList`.
    let tag = match &*get_text(node, &["type"]).replace('_', "").to_lowercase() {
        "heading" => return render_heading(&node["attrs"]["level"], &html),
        "link" => return render_link(get_attribute("href"), &html),
        "image" => return render_image(get_attribute("src"), get_attribute("alt")),
        "hardbreak" => return "<br>".into(),
        "horizontalrule" => return "<hr>".into(),
        "paragraph" => "p",
        "blockquote" => "blockquote",
        "codeblock" => "pre",
        "bulletlist" | "tasklist" => "ul",
        "orderedlist" => "ol",
        "listitem" | "taskitem" => "li",
        "table" => "table",
        "tablerow" => "tr",
        "tablecell" => "td",
        "tableheader" => "th",
        "strong" | "bold" => "strong",
        "em" | "italic" => "em",
        "strike" => "s",
        "code" => "code",
        _ => return html,
    };
    wrap(tag, &html)
}
