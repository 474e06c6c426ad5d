//! Block types and values that are stored without having passed the validators.

use cssparser::{Parser, Token};
use serde_json::{Value, json};
use site_agent_fuzz::fake::Fake;
use site_agent_fuzz::html::assert_inert;
use site_agent_fuzz::run::Run;
use site_agent_tools::authoring::Scene;

const INJECTION_PAYLOAD: &str = "\"'><script>{{member.name}}</script>[a](javascript:x)";
const ALL_CONTEXTS_TEMPLATE: &str =
    "<a href=\"{{link}}\" title=\"{{text}}\">{{text}}</a><div>{{body}}</div>";

fn build_fields() -> Value {
    json!([
        {"name": "text", "kind": "line"},
        {"name": "body", "kind": "markdown"},
        {"name": "link", "kind": "link"},
        {"name": "tint", "kind": "color"},
        {"name": "photo", "kind": "image"},
        {"name": "items", "kind": "list", "fields": [{"name": "label", "kind": "line"}]},
    ])
}

/// Builds a page with one module, with `value` in each field.
async fn build_scene(html: &str, css: &str, value: &str) -> Scene {
    let host = Fake::new();
    let block_type = json!({"id": "own", "fields": build_fields(), "html": html, "css": css});
    host.data().types = [("own".into(), serde_json::from_value(block_type).unwrap())].into();
    let content = json!({"text": value, "body": value, "link": value, "tint": value,
        "photo": "lobby", "items": [{"label": value}]});
    let column = json!({"span": 12, "modules": [{"id": value, "type": "own", "content": content}]});
    let sections = json!([{"rows": [{"columns": [column]}]}]);
    let page = json!({"owner": "inn", "title": value, "layout": {"sections": sections}});
    Scene::load(&host, &"main".into(), serde_json::from_value(page).unwrap()).await.unwrap()
}

/// Returns the template as it would be stored, or the validation error.
async fn canonicalize_template(html: &str) -> Result<String, String> {
    static RUN: std::sync::LazyLock<Run> = std::sync::LazyLock::new(Run::new);
    let create = json!([{"op": "create_block_schema", "owner": "inn", "alias": "own",
        "fields": build_fields(), "html": html}]);
    let card = RUN.next().preview(&create).await?;
    Ok(card.changes[0].after["html"].as_str().unwrap().to_owned())
}

pub async fn check_template(html: &str) {
    let rendered = build_scene(html, "", INJECTION_PAYLOAD).await.sections_html(Scene::module_html);
    assert_inert(&rendered).assert_same_site_images();
    assert!(!rendered.contains("{{"), "a member's token in {rendered:?}");
    if let Ok(stored) = canonicalize_template(html).await {
        assert_eq!(canonicalize_template(&stored).await, Ok(stored));
    }
}

pub async fn check_styles(css: &str) {
    let rendered = build_scene("<p></p>", css, "").await.styles();
    assert_inert(&rendered);
    let Some(sheet) = rendered.strip_prefix("<style>") else { return };
    let sheet = sheet.strip_suffix("</style>\n").unwrap();
    assert!(!sheet.to_ascii_lowercase().contains("</style"));
    let mut parser = Parser::new(sheet);
    while *parser.next().unwrap() != Token::CurlyBracketBlock {}
    assert!(parser.next().is_err(), "a rule outside the block's scope in {sheet:?}");
}

/// Users may embed external images in Markdown, so this checks only for executable content.
pub async fn check_field_value(text: &str) {
    let scene = build_scene(ALL_CONTEXTS_TEMPLATE, "", text).await;
    assert_inert(&scene.sections_html(Scene::module_html));
    assert_inert(&scene.outline());
}
