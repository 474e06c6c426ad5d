//! Renders StreamField blocks as HTML that is not yet sanitized.

use serde_json::Value;
use site_agent_tools::authoring::escape;

use super::{
    PERMALINK_PREFIX, convert_markdown, get_text, render_each, render_figure, render_heading,
    render_image, render_link, render_rows, render_scalar, wrap, wrap_nonempty,
};

/// Renders each block in `value`, at any depth.
pub(super) fn render_blocks(value: &Value) -> String {
    match (value["type"].as_str(), value) {
        (Some(block_type), _) => render_block(block_type, &value["value"]),
        (None, Value::Object(properties)) => properties.values().map(render_blocks).collect(),
        (None, _) => render_each(value, render_blocks),
    }
}

fn render_block(block_type: &str, value: &Value) -> String {
    let escape_text = |keys| escape(get_text(value, keys));
    let escape_property = |key: &str| render_scalar(&value[key]);
    let render_items = || {
        render_each(value, |item| {
            let item = item.get("value").unwrap_or(item);
            wrap("li", &(get_text(item, &["text"]).to_owned() + &render_blocks(item)))
        })
    };
    match block_type {
        "heading" | "heading_block" => render_heading(
            value.get("size").unwrap_or(&value["level"]),
            &escape_text(&["heading_text", "text"]),
        ),
        "paragraph" if value.is_object() => convert_markdown(get_text(value, &["body"])),
        "markdown" => convert_markdown(get_text(value, &["body"])),
        "paragraph" | "paragraph_block" | "rich_text" | "richtext" | "html" | "raw_html" => {
            wrap("div", get_text(value, &["body", "html"]))
        }
        "text" => wrap("p", &escape_text(&["body"])),
        "code" => wrap("pre", &escape_text(&["code"])),
        "quote" | "block_quote" => render_figure(
            &wrap("blockquote", &escape_text(&["text"])),
            &(escape_property("attribution") + &escape_property("attribute_name")),
        ),
        "image" | "image_block" => {
            let url = get_text(value, &["image", "media_id"]);
            let credit = wrap_nonempty("small", &escape_property("attribution"));
            let caption = format!("{} {credit}", escape_property("caption"));
            render_figure(&render_image(url, get_text(value, &["alt_text", "alt"])), caption.trim())
        }
        "embed" | "embed_block" | "url" | "external_url" | "document" => {
            let url = get_text(value, &["url", "value", "document"]);
            wrap("p", &render_link(url, &escape_property("label")))
        }
        "page" => {
            wrap("p", &render_link(&format!("{PERMALINK_PREFIX}{}", escape_property("page")), ""))
        }
        "details_block" => {
            let summary = wrap("summary", &escape_property("summary"));
            wrap("details", &(summary + get_text(value, &["content"])))
        }
        "table" if value["tsv"].is_string() => {
            let lines = get_text(value, &["tsv"]).lines();
            let rows = Value::from_iter(lines.map(|line| Value::from_iter(line.split('\t'))));
            let caption = wrap_nonempty("caption", &escape_property("caption"));
            wrap("table", &(caption + &render_rows(&rows, true, render_scalar)))
        }
        "typed_table_row" => wrap("p", &["label", "value", "notes"].map(escape_property).join(" ")),
        "table" | "table_block" => {
            let has_header = value["first_row_is_table_header"] == true;
            let caption = wrap_nonempty("caption", &escape_property("table_caption"));
            wrap("table", &(caption + &render_rows(&value["data"], has_header, render_scalar)))
        }
        "typed_table_block" => render_typed_table(value),
        "list" | "ingredients_list" => wrap("ul", &render_items()),
        "steps_list" => wrap("ol", &render_items()),
        _ => {
            let heading = wrap_nonempty("h2", &escape_property("heading"));
            heading + &wrap_nonempty("p", &escape_property("title")) + &render_blocks(value)
        }
    }
}

fn render_typed_table(table: &Value) -> String {
    let columns = &table["columns"];
    let render_cell = |(index, cell): (usize, &Value)| match cell.as_str() {
        Some(html) if columns[index]["type"] == "rich_text" => wrap("td", html),
        _ => wrap("td", &render_scalar(cell)),
    };
    let header = render_each(columns, |column| wrap("th", &render_scalar(&column["heading"])));
    let rows = render_each(&table["rows"], |row| {
        let cells = row["values"].as_array().into_iter().flatten().enumerate();
        wrap("tr", &String::from_iter(cells.map(render_cell)))
    });
    let caption = wrap_nonempty("caption", &render_scalar(&table["caption"]));
    wrap("table", &(caption + &wrap("tr", &header) + &rows))
}
