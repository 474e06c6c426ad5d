//! The schema and content of the test site.

use serde_json::json;
use site_agent_tools::cms::schema::{Collection, ContentType, Field, Schema, Term};
use site_agent_tools::cms::segments::{Html, JsonBlocks, Markdown, ProseMirror, SegmentKind};
use site_agent_tools::cms::{Entity, Status};

/// The default type has required fields and no `body`.
pub fn build_schema() -> Schema {
    let event = [
        Field::line("title").max(12),
        Field::date_time("starts").required(),
        Field::date_time("ends"),
        Field::line("venue").required().max(5),
        Field::text("notes"),
        Field::date("deadline"),
        Field::time("doors"),
        Field::integer("capacity"),
        Field::number("price"),
        Field::boolean("is_free"),
        Field::choice("audience", ["Adults", "Children"]),
        Field::link("tickets"),
        Field::entity("article", &["article"]),
        Field::terms("tags", "tags").max(2),
        Field::line("code").read_only(),
    ];
    let columns = [Field::line("label"), Field::rich_text("aside", Markdown::new())];
    let blocks = [
        Field::rich_text("paragraph", Html::new()),
        Field::object("image", [Field::media("file").required(), Field::line("caption")]),
        Field::list("table", Field::list("", Field::line(""))),
        Field::blocks("columns", columns).max(1),
    ];
    let stream = JsonBlocks::stream_field().field("intro", SegmentKind::Paragraph, Html::new());
    let documents = [
        Field::rich_text("editor", JsonBlocks::editor_js()),
        Field::rich_text("prose", ProseMirror::new()),
        Field::rich_text("stream", stream),
    ];
    Schema::new([
        ContentType::new("event", event),
        ContentType::new("article", [Field::blocks("body", blocks).max(3)]),
        ContentType::new("note", documents),
        build_person_type(),
    ])
}

/// The host derives the title from `name`.
pub fn build_person_type() -> ContentType {
    ContentType::new("person", [Field::line("title").read_only(), Field::line("name").required()])
}

pub fn list_terms(collection: &Collection) -> Vec<Term> {
    match collection {
        Collection::Media => vec![Term::new("m1", "loaf.jpg")],
        _ => vec![Term::new(7, "Rye"), Term::new(8, "Crème"), Term::new(9, "Straße")],
    }
}

pub fn build_entity(id: usize, kind: &str) -> Entity {
    let mut entity = Entity::new(id, format!("/{id}"), "Rye bread", Status::Published, 1);
    entity.kind = kind.into();
    entity
}

pub fn build_entities() -> Vec<Entity> {
    let body = json!([
        {"type": "paragraph", "value": "<p>Use <b>dark</b> flour.</p>", "id": "a", "width": 2},
        {"type": "image", "value": {"file": "m1", "caption": "A loaf", "focus": "top"}, "id": "b"},
        {"type": "map", "value": {"zoom": 12, "class": "wide dark"}, "id": "c"},
    ]);
    let editor = json!({"time": 1, "blocks": [{"type": "header", "data": {"text": "Open today"}}]});
    let link = json!({"type": "link", "attrs": {"href": "/2", "rel": "noopener nofollow"}});
    let text = json!({"type": "text", "text": "Our next event", "marks": [link]});
    let prose = json!({"type": "doc", "content": [{"type": "paragraph", "content": [text]}]});
    let stream = json!([{"type": "intro", "value": "<p>Hello there</p>", "id": "a"}]);
    vec![
        build_entity(1, "article").json_field("body", &body).field("legacy_key", "k1"),
        build_entity(2, "event")
            .field("starts", "2027-07-01T23:30:00Z")
            .field("venue", "Hall")
            .field("notes", "Bring [1] <b> tag, if 2 < 3.")
            .field("tags", "[7]")
            .field("code", "E2"),
        build_entity(3, "note")
            .json_field("editor", &editor)
            .json_field("prose", &prose)
            .json_field("stream", &stream),
        build_entity(4, "person").field("name", "Rye bread"),
        build_entity(5, "article").field("body", "[]"),
    ]
}
