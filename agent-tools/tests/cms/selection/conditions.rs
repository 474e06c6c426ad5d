//! Each condition other than `contains`, and its errors.

use serde_json::json;
use site_agent_tools::Effect;
use site_agent_tools::cms::schema::Schema;
use site_agent_tools::cms::{Entity, Status};
use site_agent_tools::permission::{READ, READ_DRAFTS};

use super::host::{ListHost, PagedHost, Site, build_entity};

fn build_article(id: u32, block: serde_json::Value) -> Entity {
    build_entity(id, "article", &format!("/articles/{id}")).json_field("body", &json!([block]))
}

fn convert_to_draft(mut entity: Entity) -> Entity {
    entity.status = Status::Draft;
    entity
}

#[tokio::test]
async fn list_entities_filters_by_kind_and_locale() {
    let mut revisions = [(1, "event"), (2, "event"), (3, "page"), (4, "page"), (5, "page")]
        .map(|(id, kind)| build_entity(id, kind, &format!("/{id}")));
    revisions[1].locale = Some("fr".into());
    revisions[3].locale = Some("en-gb".into());
    revisions[4].locale = Some("cy".into());
    let site = Site::with_revisions(revisions);
    for (args, expected) in [
        (json!({"kind": "Event"}), "1 2"),
        (json!({"kind": "page"}), "3 4 5"),
        (json!({"kind": "article"}), ""),
        (json!({"kind": "page", "section": "/1"}), ""),
        (json!({"locale": "fr_FR"}), "2"),
        (json!({"locale": "en"}), "1 3 4"),
        (json!({"locale": "en-gb"}), "1 3 4"),
        (json!({"locale": "cy"}), "5"),
        (json!({"locale": "en-GB", "kind": "event", "term": " ", "contains": ""}), "1"),
    ] {
        assert_eq!(site.list_ids(args.clone()).await, expected, "{args}");
    }
}

#[tokio::test]
async fn list_entities_rejects_unknown_names_and_lists_the_readable_ones() {
    let mut hidden = build_entity(2, "memo", "/2").field("price", "1");
    hidden.locale = Some("de".into());
    let site = Site::with_revisions([build_entity(1, "page", "/1").field("teaser", ""), hidden]);
    site.run.state().denied.extend([(READ, "2"), (READ, "tags/t4")]);
    for (args, expected) in [
        (json!({"kind": "memo"}), "There is no type `memo`. Use one of: event, article, page."),
        (json!({"locale": "de"}), "There is no locale `de`. Use one of: en-GB, fr."),
        (
            json!({"missing": "price", "kind": "page"}),
            "There is no field `price`. Use one of: title, body, description, seo_title, teaser.",
        ),
        (
            json!({"missing": "venue", "kind": "article"}),
            "There is no field `venue`. Use one of: title, seo, seo/summary, seo/api_key, intro, notes, body.",
        ),
        (
            json!({"term": "Merger"}),
            "There is no term `Merger`. Use one of: News, Courses, Bread, Cake, News.",
        ),
        (
            json!({"term": "news"}),
            "Several terms match `news`. Use one of: categories/c1 (News), tags/t3 (News).",
        ),
    ] {
        assert_eq!(site.list(args).await.error(), expected);
    }
    assert!(site.list(json!({"tag": "Bread"})).await.error().contains("tag"));
    assert!(site.list(json!({"links_to": "2"})).await.error().contains("has the id `2`"));
    let no_terms = Site::new(ListHost::default()).list(json!({"term": "Bread"})).await;
    assert_eq!(no_terms.error(), "There is no term `Bread`. The site has none that you may read.");
}

#[tokio::test]
async fn list_entities_finds_terms_at_any_depth() {
    let site = Site::with_revisions([
        build_entity(1, "event", "/1").field("tags", r#"["t1","t2"]"#).field("photo", "m1"),
        build_entity(2, "event", "/2").field("category", "t2").field("venue", "t1"),
        build_article(3, json!({"type": "card", "value": {"tags": ["t1"]}})),
        build_article(4, json!({"type": "text", "value": "<p>t1</p><embed id='m1'/>"})),
    ]);
    for (term, expected) in [
        ("bread", "1 3"),
        ("t1", "1 3"),
        ("Cake", "1"),
        ("categories/t2", "2"),
        ("tags/News", ""),
        ("oven.jpg", "1 4"),
    ] {
        assert_eq!(site.list_ids(json!({"term": term})).await, expected, "{term}");
    }
}

#[tokio::test]
async fn list_entities_finds_missing_fields_only_where_they_apply() {
    let build_document = |block_type| json!({"type": "doc", "content": [{"type": block_type}]});
    let site = Site::with_revisions([
        build_entity(1, "event", "/1").field("venue", "Mill").field("tags", "[]"),
        build_entity(2, "event", "/2").field("venue", " ").field("tags", r#"["t1"]"#),
        build_entity(3, "event", "/3"),
        build_entity(4, "article", "/4")
            .field("seo", r#"{"summary": ""}"#)
            .field("intro", "<p> <br></p>")
            .json_field("notes", &build_document("paragraph")),
        build_entity(5, "article", "/5")
            .field("seo", r#"{"summary": "Text"}"#)
            .field("intro", "<p><img src='/a.png'></p>")
            .json_field("notes", &build_document("map")),
        build_entity(6, "page", "/6"),
        build_entity(7, "page", "/7").field("description", "Text"),
    ]);
    for (field, expected) in [
        ("venue", "2 3"),
        ("tags", "1 3"),
        ("seo", "4"),
        ("seo/summary", "4"),
        ("intro", "4"),
        ("notes", "4"),
        ("description", "6"),
        ("title", ""),
    ] {
        assert_eq!(site.list_ids(json!({"missing": field})).await, expected, "{field}");
    }
}

#[tokio::test]
async fn list_entities_finds_every_spelling_of_a_link() {
    let build_page =
        |id: u32, body: &str| build_entity(id, "page", &format!("/news/{id}")).field("body", body);
    let site = Site::with_revisions([
        build_entity(10, "page", "/café/").field("body", "[Top](#top)"),
        build_page(11, "[a](/caf%C3%A9)"),
        build_page(12, "[a](../café/?ref=1#menu)"),
        build_page(13, "See http://www.example.org/café now"),
        build_entity(14, "event", "/14").field("organiser", "10"),
        build_article(15, json!({"type": "text", "value": "<a linktype='page' id='10'>a</a>"})),
        build_article(16, json!({"type": "card", "value": {"link": "/café"}})),
        build_page(17, &format!("{} [a](/café)", ">".repeat(200))),
        build_page(20, "/café `[a](/café)` [a](/café/menu) [a](https://other.example/café)"),
        build_page(21, "![a](/gone) <Ada@example.org>"),
        build_entity(22, "event", "/22").field("organiser", "99"),
    ]);
    let all = "11 12 13 14 15 16 17";
    for (target, expected) in [
        ("/café", all),
        ("https://example.org/caf%C3%A9/", all),
        ("10", all),
        ("entity:10", all),
        ("/café#menu", "12"),
        ("http://other.example/café/", "20"),
        ("/gone", "21"),
        ("mailto:ada@example.org", "21"),
        ("entity:99", "22"),
    ] {
        assert_eq!(site.list_ids(json!({"links_to": target})).await, expected, "{target}");
    }
    // The id of an unreadable entity must not be derivable from its path.
    site.run.state().denied.push((READ, "10"));
    assert_eq!(site.list_ids(json!({"links_to": "/café"})).await, "11 12 13 16 17");
}

#[tokio::test]
async fn list_entities_latest_uses_the_newest_readable_revision() {
    let site = Site::with_revisions([
        build_entity(1, "page", "/live/1").field("body", "Old"),
        convert_to_draft(build_entity(1, "page", "/moved/1").field("body", "New")),
        build_entity(2, "page", "/live/2").field("body", "Old"),
        convert_to_draft(build_entity(2, "page", "/moved/2").field("body", "New")),
        convert_to_draft(build_entity(3, "page", "/moved/3").field("body", "New")),
    ]);
    site.run.state().denied.extend([(READ_DRAFTS, "2"), (READ_DRAFTS, "3")]);
    for (args, expected_ids, is_vouched) in [
        (json!({"status": "latest"}), "1 2", false),
        (json!({"status": "latest", "contains": "new"}), "1", false),
        (json!({"status": "latest", "contains": "old"}), "2", true),
        (json!({"status": "latest", "section": "/live"}), "2", true),
        (json!({"status": "draft", "contains": "new", "count_by": null}), "1", false),
        (json!({"contains": "old"}), "1 2", true),
    ] {
        assert_eq!(site.list_ids(args.clone()).await, expected_ids, "{args}");
        assert_eq!(site.list(args.clone()).await.vouched, is_vouched, "{args}");
    }
}

#[tokio::test]
async fn list_entities_names_its_conditions_in_a_report() {
    let site = Site::with_revisions([build_entity(1, "event", "/news/1")]);
    let args = json!({"section": "news", "kind": "event", "missing": "venue"});
    let effects = site.list(args).await.effects;
    let [Effect::Measured(table)] = &effects[..] else { panic!("{effects:?}") };
    let table = format!("{table:?}");
    assert!(table.contains("Published pages in /news, type event, without venue"), "{table}");
}

#[tokio::test]
async fn list_entities_fails_rather_than_return_a_wrong_total() {
    let mut inner = ListHost::new([build_entity(1, "page", "/1"), build_entity(2, "page", "/2")]);
    inner.schema = Schema::default();
    inner.deleted_id = Some("2");
    let unloadable = Site::new(inner.clone()).list(json!({"contains": "title"})).await;
    assert_eq!(unloadable.error(), "1 listed page could not be loaded. Call again.");
    let looping = Site::new(PagedHost { inner, page_size: 1, ignores_cursor: true });
    assert!(looping.list(json!({})).await.error().contains("the same `next_cursor` twice"));
}
