//! The checks on fields other than a Markdown body.

use std::sync::Arc;

use serde_json::{Value, json};
use site_agent_tools::cms::schema::{Collection, ContentType, Field, Schema, Term};
use site_agent_tools::cms::segments::{
    Html, Inline, JsonBlocks, LinkForm, Markdown, Placeholder, PlaceholderKind, PlainText,
    ProseMirror, RichTextFormat, Segment, SegmentError, SegmentKind, Url,
};
use site_agent_tools::cms::{Document, Rules};
use site_agent_tools::{Coverage, Effect};

use crate::anchors::list_results;
use crate::audit::run_audit;
use crate::fake::{Fake, build_draft, build_page};

/// A site whose page 1 has `fields` and `values`, with a page 2, a draft 3 and a media item 7.
fn build_site(fields: impl IntoIterator<Item = Field>, values: Value) -> Arc<Fake> {
    let mut page = build_page(1, "/page", "");
    for (name, value) in values.as_object().unwrap() {
        page = page.json_field(name, value);
    }
    let mut other = build_page(2, "/other", "## Hours");
    other.kind = "plain".into();
    let cms = Fake::with_revisions([page, other, build_draft(3, "/soon", "")]);
    cms.state().schema = Schema::new([ContentType::new("page", fields)]);
    cms.state().terms = vec![(Collection::Media, Term::new(7, "A file"))];
    cms.state().rules = Some(|| Rules::default().ban(["synergy"]));
    cms
}

async fn check_body(field: Field, body: Value) -> Vec<String> {
    list_results(&build_site([field], json!({"body": body}))).await
}

fn build_block(block_type: &str, value: Value) -> Value {
    json!({"type": block_type, "value": value})
}

#[tokio::test]
async fn audit_site_finds_broken_links_in_every_undeclared_field() {
    let fields = (0..38).map(|index| (format!("block_{index}"), json!(format!("[A](/{index})"))));
    let cms = build_site([], Value::Object(fields.collect()));
    assert_eq!(list_results(&cms).await.len(), 38);
}

#[tokio::test]
async fn audit_site_reads_the_strings_of_an_undeclared_json_field() {
    let blocks = json!([{"html": r#"<a href="/other">Hours</a> <a href="/x">Prices</a>"#}]);
    let cms = build_site([], json!({"blocks": blocks}));
    assert_eq!(list_results(&cms).await, ["broken_internal_link /x"]);
}

#[test]
fn document_of_reads_the_body_first_and_omits_metadata() {
    let page = build_page(1, "/page", "Body <!-- unclosed").field("aside", "*Aside*");
    let page = page.field("seo_title", "Title").field("a", "<div hidden>\nHidden");
    assert_eq!(Document::of(&page).text, "Body <!-- unclosed\nAside\n");
}

#[tokio::test]
async fn audit_site_checks_link_and_reference_fields() {
    let fields = [
        Field::list("links", Field::link("")),
        Field::list("related", Field::entity("", &[])),
        Field::list("files", Field::media("")),
        Field::terms("tags", "tags"),
    ];
    let values = json!({
        "links": ["/other#hours", "/more", "", "https://example.com/"],
        "related": [2, "3", null],
        "files": [7, 8],
        "tags": ["a"],
    });
    let expected =
        ["/more", "entity:3", "media:8"].map(|key| format!("broken_internal_link {key}"));
    assert_eq!(list_results(&build_site(fields, values)).await, expected);
}

#[tokio::test]
async fn audit_site_resolves_the_link_forms_of_a_host() {
    let forms = [
        LinkForm::new(PlaceholderKind::Link, "a", "id").when("linktype", "page").prefix("entity:"),
        LinkForm::new(PlaceholderKind::Link, "file-link", "to").prefix("media:"),
        LinkForm::new(PlaceholderKind::Image, "embed", "id")
            .when("embedtype", "image")
            .prefix("media:"),
    ];
    let body = "<a linktype=page id=2>Hours</a> <a linktype=page id=3>here</a> <a href=#2>Top</a> \
                <a linktype=page id='2#closing'>Closing</a> <file-link to=8>here</file-link> now \
                <embed embedtype=image id=7 /><embed embedtype=image id=9 alt=Rye />";
    let expected = [
        "broken_internal_link #2",
        "broken_internal_link entity:2#closing",
        "broken_internal_link entity:3",
        "broken_internal_link media:8",
        "broken_internal_link media:9",
        "vague_link_text entity:3",
        "vague_link_text media:8",
    ];
    let html = forms.iter().cloned().fold(Html::new(), Html::link_form);
    assert_eq!(check_body(Field::rich_text("body", html), json!(body)).await, expected);
    let markdown = forms.into_iter().fold(Markdown::new(), Markdown::link_form);
    let body = body.replace("id=2>", "id=\"2\">");
    assert_eq!(check_body(Field::rich_text("body", markdown), json!(body)).await, expected);
}

#[tokio::test]
async fn audit_site_reads_editor_js() {
    let body = json!({"blocks": [
        {"type": "header", "data": {"text": "Rye", "level": 2}, "tunes": {"anchor": "own"}},
        {"type": "header", "data": {"text": "Deep", "level": 4}},
        {"type": "header", "data": {"text": "Top", "level": 1}},
        {"type": "warning", "data": {"title": "Note", "message": "<code>synergy</code>"}},
        {"type": "header", "data": {"text": "After a note", "level": 3}},
        {"type": "list", "data": {"items": ["<a href='/x'>A</a> <a href='#rye'>B</a> <a href='#own'>C</a>"]}},
        {"type": "image", "data": {"file": {"url": "/a.png"}, "caption": ""}},
        {"type": "linkTool", "data": {"link": "/here"}},
    ]});
    assert_eq!(
        check_body(Field::rich_text("body", JsonBlocks::editor_js()), body).await,
        [
            "broken_internal_link /here",
            "broken_internal_link /x",
            "undecided #own",
            "skipped_heading_level Deep"
        ]
    );
}

#[tokio::test]
async fn audit_site_reads_stream_field() {
    let format = JsonBlocks::stream_field()
        .field("heading/text", SegmentKind::Heading, PlainText)
        .field("image/file/url", SegmentKind::Paragraph, Url(PlaceholderKind::Image))
        .field("image/alt", SegmentKind::AltText, PlainText);
    let body = json!([
        build_block("heading", json!({"text": "Deep", "size": "h3"})),
        build_block("heading", json!({"text": "h6", "size": ""})),
        build_block("image", json!({"file": {"url": "/a.png"}, "alt": "Synergy"})),
        build_block("image", json!({"file": {"url": "/b.png"}, "alt": null})),
        build_block("image", json!({"file": {"url": "/c.png"}, "alt": "", "decorative": true})),
    ]);
    assert_eq!(
        check_body(Field::rich_text("body", format), body).await,
        ["banned_word synergy", "missing_alt_text /b.png", "skipped_heading_level Deep"]
    );
}

#[tokio::test]
async fn audit_site_reads_prosemirror() {
    let build_text =
        |text: &str, marks: Value| json!({"type": "text", "text": text, "marks": marks});
    let body = json!({"type": "doc", "content": [
        {"type": "blockquote", "content": [
            {"type": "heading", "attrs": {"level": 3}, "content": [build_text("<b>", json!([]))]},
        ]},
        {"type": "paragraph", "content": [
            build_text("here", json!([{"type": "page", "attrs": {"id": 3}}])),
            build_text("synergy", json!([{"type": "code"}])),
            {"type": "image", "attrs": {"src": "/a.png", "alt": null}},
            {"type": "image", "attrs": {"src": "/b.png", "alt": "Rye"}},
        ]},
    ]});
    let form = LinkForm::new(PlaceholderKind::Link, "page", "id").prefix(LinkForm::ENTITY_PREFIX);
    assert_eq!(
        check_body(Field::rich_text("body", ProseMirror::new().link_form(form)), body).await,
        [
            "broken_internal_link entity:3",
            "missing_alt_text /a.png",
            "skipped_heading_level <b>",
            "vague_link_text entity:3"
        ]
    );
}

/// A heading that is one link, written as `text|target`.
struct PipeFormat;

impl RichTextFormat for PipeFormat {
    fn read_segments(&self, source: &str) -> Result<Vec<Segment>, SegmentError> {
        let (text, target) =
            source.split_once('|').ok_or(SegmentError::InvalidDocument("expected `|`".into()))?;
        let mut link = Placeholder::new(PlaceholderKind::Link, source);
        link.target = Some(target.into());
        let inlines = [Inline::Open(1), Inline::Text(text.into()), Inline::Close(1)];
        Ok(vec![Segment::new("0", SegmentKind::Heading, inlines, vec![link])])
    }

    fn write_segments(&self, _: &str, _: &[Segment]) -> Result<String, SegmentError> {
        Err(SegmentError::InvalidDocument("the format is read-only".into()))
    }
}

#[tokio::test]
async fn audit_site_reads_a_format_of_the_host_from_its_segments() {
    assert_eq!(
        check_body(Field::rich_text("body", PipeFormat), json!("Synergy|/x")).await,
        ["banned_word synergy", "broken_internal_link /x"]
    );
}

fn build_blocks_field() -> Field {
    Field::blocks(
        "body",
        [
            Field::object(
                "heading",
                [Field::line("text").role(SegmentKind::Heading), Field::line("size")],
            ),
            Field::object(
                "image",
                [
                    Field::media("file").required(),
                    Field::line("alt").role(SegmentKind::AltText),
                    Field::boolean("is_decorative"),
                    Field::text("caption"),
                ],
            ),
            Field::rich_text("text", Html::new()).required(),
        ],
    )
}

#[tokio::test]
async fn audit_site_reads_typed_blocks_and_names_the_field() {
    let body = json!([
        build_block("heading", json!({"text": "No level"})),
        build_block("heading", json!({"text": "Third", "size": "h3"})),
        build_block("heading", json!({"text": "Fifth", "size": "h5"})),
        build_block("image", json!({"file": 7, "alt": " ", "caption": "Such synergy"})),
        build_block("image", json!({"alt": "Rye"})),
        build_block("text", json!("<p> </p>")),
    ]);
    let cms = build_site([build_blocks_field()], json!({"body": body}));
    let findings = run_audit(&cms, json!({})).await;
    let items = findings.iter().flat_map(|findings| &findings.items);
    assert_eq!(
        Vec::from_iter(items.map(|item| (&*item.key, &*item.message))),
        [
            ("synergy", "The field “Body › 4. Image › Caption” uses the banned word “synergy”"),
            ("body/image/file", "The required field Body › 5. Image › File is empty"),
            ("body/text", "The required field Body › 6. Text is empty"),
            ("media:7", "The image media:7 has no alt text"),
            ("Fifth", "The heading “Fifth” jumps from level 3 to 5"),
        ]
    );
}

#[tokio::test]
async fn audit_site_pairs_each_media_field_with_its_own_alt_text() {
    let fields = [
        build_blocks_field(),
        Field::media("hero_image"),
        Field::line("hero_alt").role(SegmentKind::AltText),
        Field::media("handout"),
    ];
    let body = json!([build_block("image", json!({"file": 7, "is_decorative": true}))]);
    let cms = build_site(fields.clone(), json!({"body": body, "handout": 7}));
    assert_eq!(list_results(&cms).await, [""; 0]);
    let cms = build_site(fields.clone(), json!({"hero_image": 7, "hero_alt": "Rye"}));
    assert_eq!(list_results(&cms).await, [""; 0]);
    let cms = build_site(fields, json!({"hero_image": 7}));
    assert_eq!(list_results(&cms).await, ["missing_alt_text media:7"]);
}

#[tokio::test]
async fn skipped_heading_level_does_not_depend_on_the_order_of_fields() {
    let cms = build_site([], json!({"body": "### A", "intro": "## B"}));
    assert_eq!(list_results(&cms).await, [""; 0]);
    let cms = build_site([], json!({"block_1": "## A", "block_2": "#### B"}));
    assert_eq!(list_results(&cms).await, ["skipped_heading_level B"]);
}

#[tokio::test]
async fn empty_required_field_follows_the_schema() {
    let fields = [
        Field::rich_text("body", ProseMirror::new()).required(),
        Field::rich_text("blocks", JsonBlocks::stream_field()).required(),
        Field::text("description").required(),
        Field::integer("seats").required(),
        Field::link("tickets").required(),
        Field::terms("tags", "tags").required(),
        Field::line("venue").required(),
        Field::object("contact", [Field::line("name").required()]),
    ];
    let values = json!({
        "body": {"type": "doc", "content": [{"type": "paragraph"}]},
        "blocks": [build_block("map", json!(4))],
        "seats": 0,
        "tickets": "/other",
        "tags": [],
        "contact": {"name": ""},
    });
    let expected = ["body", "tags", "venue"].map(|key| format!("empty_required_field {key}"));
    assert_eq!(list_results(&build_site(fields, values)).await, expected);
}

#[tokio::test]
async fn unreadable_value_is_reported_and_excluded_from_coverage() {
    for (field, body, label) in [
        (build_blocks_field(), json!("[{\"type\": "), "Body"),
        (build_blocks_field(), json!({"type": "text"}), "Body"),
        (build_blocks_field(), json!([build_block("text", json!(["a"]))]), "Body › 1. Text"),
        (Field::rich_text("body", ProseMirror::new()), json!({"type": "other"}), "Body"),
        (Field::rich_text("body", PipeFormat), json!("No target"), "Body"),
    ] {
        let cms = build_site([field.required()], json!({"body": body, "aside": "[A](/x)"}));
        let outcome = cms.call("audit_site", json!({})).await;
        let expected = json!([format!("/page: {label}")]);
        assert_eq!(outcome.json()["unreadable_fields"], expected);
        assert_eq!(outcome.json()["total"], 1);
        let not_done = Effect::NotDone("A field of 1 page could not be parsed or checked.".into());
        assert!(outcome.effects.contains(&not_done), "{:?}", outcome.effects);
        for findings in run_audit(&cms, json!({})).await {
            assert_eq!(findings.covered, Coverage::Only(vec!["/other".into()]));
        }
        let draft_result = cms.call("get_checks", json!({"id": "1"})).await.json();
        assert_eq!(draft_result["unreadable_fields"], expected);
    }
}
