use serde_json::{Value, json};

use super::site::{build_entity, create_site, update_entity};
use crate::fake::{Fake, build_page};

#[tokio::test]
async fn get_entity_shows_blocks_by_index_and_terms_by_name() {
    let result = create_site().call("get_entity", json!({"id": "/recipe"})).await;
    assert!(result.vouched);
    let output = result.json();
    assert_eq!(output["fields"], json!({"tags": ["Rye"]}));
    assert_eq!(output["value"]["0"], json!({"heading": {"text": "Rye loaf", "size": "h2"}}));
    assert_eq!(output["value"]["3"]["steps"]["1"], json!({"item": "<p>Bake.</p>"}));
}

#[tokio::test]
async fn get_entity_shows_times_in_site_zone_and_declared_empty_fields() {
    let output = create_site().call("get_entity", json!({"id": "/event"})).await.json();
    assert_eq!(output["fields"]["starts"], "2027-07-01 19:30");
    assert_eq!(output["fields"]["deadline"], "");
    assert_eq!(output["text"], "Come.");
}

#[tokio::test]
async fn get_entity_accepts_each_spelling_of_a_path() {
    let cms = create_site();
    for path in
        ["body/2/data/1/1", "/body/2/value/data/1/1", "body/2/table/data/1/1", "Body[2].data[1][1]"]
    {
        let output = cms.call("get_entity", json!({"id": "1", "field": path})).await.json();
        assert_eq!(
            (&output["field"], &output["text"]),
            (&json!("body/2/data/1/1"), &json!("45min"))
        );
    }
    let missing = cms.call("get_entity", json!({"id": "1", "field": "body/9"})).await;
    assert_eq!(missing.error(), "`body` has no `9`. Its indexes are 0 to 4.");
}

#[tokio::test]
async fn get_entity_shows_every_long_field_that_fits() {
    let long_text = "word ".repeat(200);
    let page = build_page(1, "/a", &long_text)
        .field("intro", &long_text)
        .field("appendix", long_text.repeat(20));
    let output = Fake::with_revisions([page]).call("get_entity", json!({"id": "1"})).await.json();
    assert_eq!(
        (&output["text"], &output["fields"]["intro"]),
        (&json!(long_text), &json!(long_text))
    );
    assert_eq!(output["fields_not_shown"], json!(["appendix"]));
}

#[tokio::test]
async fn get_entity_pages_through_every_block_at_any_limit() {
    let mut rng = fastrand::Rng::with_seed(21);
    let texts = Vec::from_iter((0..60).map(|_| "é\"".repeat(rng.usize(1..300))));
    let blocks = texts.iter().map(|text| json!({"type": "paragraph", "value": text}));
    let cms = create_site();
    cms.state().revisions.push(build_entity(1, "recipe", &Value::from_iter(blocks).to_string()));
    let mut read_count = 0;
    let mut offset = json!(0);
    while !offset.is_null() {
        let args = json!({"id": "1", "offset": offset});
        let output = cms.call_with_limit(rng.usize(600..4_000), "get_entity", args).await.json();
        for (index, block) in output["value"].as_object().unwrap() {
            let expected = json!({"paragraph": texts[index.parse::<usize>().unwrap()]});
            assert!(
                *block == expected
                    || *block == format!("Too long. Read it with `field`: body/{index}")
            );
            read_count += 1;
        }
        offset = output["next_offset"].clone();
    }
    assert_eq!(read_count, texts.len());
}

#[tokio::test]
async fn get_entity_reads_several_and_names_those_that_do_not_fit() {
    let pages = (1..=4).map(|id| build_page(id, &format!("/{id}"), &"x".repeat(900)));
    let cms = Fake::with_revisions(pages);
    let args = json!({"ids": ["/1", "2", "3", "4"]});
    assert_eq!(cms.get_target("get_entity", args.clone()).as_deref(), Some("/1 2 3 4"));
    let output = cms.call_with_limit(3_000, "get_entity", args).await.json();
    assert_eq!(output["items"][1]["text"], "x".repeat(900));
    assert_eq!(output["ids_not_shown"], json!(["3", "4"]));
    assert_eq!(cms.call("get_entity", json!({})).await.error(), "Give `id`, or up to 20 `ids`.");
}

#[tokio::test]
async fn update_entity_sets_long_text_whole_only_after_it_was_shown_whole() {
    let cms = Fake::with_revisions([build_page(1, "/a", &"word ".repeat(400))]);
    let edits = json!([{"value": "Short."}]);
    cms.call_with_limit(1_000, "get_entity", json!({"id": "1"})).await.json();
    assert!(
        update_entity(&cms, "/a", edits.clone()).await.error().contains("too long to set whole")
    );
    cms.call("get_entity", json!({"id": "1"})).await.json();
    update_entity(&cms, "/a", edits).await.json();
    assert_eq!(cms.state().revisions[1].text("body"), "Short.");
}

#[tokio::test]
async fn get_content_types_describes_fields_and_readable_terms() {
    let cms = create_site();
    let output = cms.call("get_content_types", json!({"kind": "Event"})).await.json();
    let fields = &output["kinds"]["event"];
    assert_eq!(fields["venue (required, max 20)"], "one line");
    assert_eq!(fields["audience"], "one of: Adults | Children");
    assert_eq!(output["terms"], json!({"tags": ["Rye", "Sourdough"]}));

    let names = cms.call_with_limit(300, "get_content_types", json!({})).await.json();
    assert_eq!(names["kinds"], json!(["page", "recipe", "event", "note", "memo"]));
    let unknown = cms.call("get_content_types", json!({"kind": "gig"})).await;
    assert!(unknown.error().starts_with("There is no kind `gig`. Use one of: `page`"));
}
