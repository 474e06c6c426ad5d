//! A site with typed content.

use std::sync::Arc;

use serde_json::{Value, json};
use site_agent_tools::cms::schema::{Collection, ContentType, Field, Schema, Term};
use site_agent_tools::cms::segments::{
    Html, JsonBlocks, LinkForm, Markdown, PlaceholderKind, ProseMirror, SegmentKind,
};
use site_agent_tools::cms::{Entity, Status};

use crate::fake::{CallResult, Fake, build_page};

/// Its keys are not sorted, and it has values that the schema does not declare.
pub const RECIPE_BODY: &str = r#"[{"type": "heading", "value": {"text": "Rye loaf", "size": "h2"}, "id": "a"}, {"type": "paragraph", "value": "<p data-key=\"k\">Use <b>dark</b>\u00a0rye from <a linktype=\"page\" id=\"2\">the mill</a>.</p>", "id": "b"}, {"type": "table", "value": {"data": [["Loaves", "Time"], ["2", "45min"]], "cell": [], "scale": 1.50}, "id": "c"}, {"type": "steps", "value": [{"type": "item", "value": "<p>Mix the rye.</p>", "id": "d"}, {"type": "item", "value": "<p>Bake.</p>", "id": "e"}], "id": "f"}, {"type": "map", "value": {"zoom": 12345678901234567890123}, "id": "g"}]"#;
pub const EDITOR_JS_BODY: &str = r#"{"time": 1, "blocks": [{"id": "x", "type": "header", "data": {"text": "News", "level": 2}}, {"id": "y", "type": "paragraph", "data": {"text": "Open <b>all</b> day"}}], "version": "2"}"#;
pub const PROSEMIRROR_BODY: &str = r#"{"type":"doc","content":[{"type":"paragraph","content":[{"type":"text","text":"Open "},{"type":"text","marks":[{"type":"strong"}],"text":"all"},{"type":"text","text":" day"}]}]}"#;

pub fn build_schema() -> Schema {
    let page_link = LinkForm::new(PlaceholderKind::Link, "a", "id").when("linktype", "page");
    let html = Html::new().link_form(page_link.prefix(LinkForm::ENTITY_PREFIX));
    let heading = [
        Field::line("text").required().role(SegmentKind::Heading),
        Field::choice("size", ["h2", "h3"]),
    ];
    let blocks = [
        Field::object("heading", heading),
        Field::rich_text("paragraph", html.clone()),
        Field::object("table", [Field::list("data", Field::list("", Field::line("")))]),
        Field::blocks("steps", [Field::rich_text("item", html).label("Step")]),
        Field::object("image", [Field::media("file").required(), Field::line("caption")]),
    ];
    let event = [
        Field::date_time("starts").required(),
        Field::date("deadline"),
        Field::time("doors"),
        Field::line("venue").label("Where").required().max(20),
        Field::integer("capacity"),
        Field::number("price"),
        Field::boolean("is_free"),
        Field::choice("audience", ["Adults", "Children"]),
        Field::link("tickets"),
        Field::entity("recipe", &["recipe"]),
        Field::terms("tags", "tags").max(2),
        Field::line("code").read_only(),
        Field::rich_text("body", Markdown::new()),
    ];
    Schema::new([
        ContentType::new(
            "page",
            [Field::text("description"), Field::rich_text("body", Markdown::new())],
        ),
        ContentType::new("recipe", [Field::terms("tags", "tags"), Field::blocks("body", blocks)]),
        ContentType::new("event", event),
        ContentType::new("note", [Field::rich_text("body", JsonBlocks::editor_js())]),
        ContentType::new("memo", [Field::rich_text("body", ProseMirror::new())]),
    ])
}

pub fn build_entity(id: usize, kind: &str, body: &str) -> Entity {
    let mut entity =
        Entity::new(id, format!("/{kind}"), kind, Status::Published, 1).field("body", body);
    entity.kind = kind.into();
    entity
}

/// Has `/recipe`, `/mill`, `/event`, `/note` and `/memo`. Its zone is America/New_York.
pub fn create_site() -> Arc<Fake> {
    let event = build_entity(3, "event", "Come.").field("starts", "2027-07-01T23:30:00Z");
    let cms = Fake::with_revisions([
        build_entity(1, "recipe", RECIPE_BODY).field("tags", "[7]"),
        build_page(2, "/mill", "The mill."),
        event.field("venue", "Hall").field("code", "E3"),
        build_entity(4, "note", EDITOR_JS_BODY),
        build_entity(5, "memo", PROSEMIRROR_BODY),
    ])
    .in_zone("America/New_York");
    let tags = Collection::Taxonomy("tags".into());
    let mut state = cms.state();
    state.schema = build_schema();
    state.terms = [(7, "Rye"), (8, "Sourdough"), (9, "Staff only")]
        .map(|(id, name)| (tags.clone(), Term::new(id, name)))
        .into();
    state.terms.push((Collection::Media, Term::new("m1", "loaf.jpg")));
    state.denied.push(("content.read", "tags/9"));
    state.checks_routes = true;
    drop(state);
    cms
}

pub fn build_update_args(path: &str, edits: Value) -> Value {
    json!({"id": path, "revision": "1", "edits": edits})
}

pub async fn update_entity(cms: &Arc<Fake>, path: &str, edits: Value) -> CallResult {
    cms.call("update_entity", build_update_args(path, edits)).await
}

/// Applies `edits` on a new site, and returns the saved entity.
pub async fn save_edits(path: &str, edits: Value) -> Entity {
    let cms = create_site();
    update_entity(&cms, path, edits).await.json();
    cms.state().revisions.pop().unwrap()
}

/// Asserts that each list of edits is refused with its message, and that nothing is saved.
pub async fn assert_refused(path: &str, cases: Vec<(Value, &str)>) {
    let cms = create_site();
    for (edit, expected) in cases {
        let outcome = update_entity(&cms, path, json!([edit])).await;
        let error = outcome.result.expect_err(&edit.to_string());
        assert!(error.message().contains(expected), "{edit}: {}", error.message());
        assert_eq!(cms.state().revisions.len(), 5);
    }
}
