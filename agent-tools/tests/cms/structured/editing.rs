use serde_json::{Value, json};

use super::site::*;
use crate::fake::{Fake, build_page};

fn list_block_ids(blocks: &Value) -> Vec<&str> {
    blocks.as_array().unwrap().iter().map(|block| block["id"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn update_entity_sets_one_cell_and_leaves_every_other_value() {
    for edit in [
        json!({"field": "body/2/data/1/1", "value": "50min"}),
        json!({"field": "body/2", "value": {"table": {"data": {"1": {"1": "50min"}}}}}),
        json!({"find": "45min", "replace": "50min"}),
        json!({"field": "body/2", "value": {"data": [["Loaves", "Time"], ["2", "50min"]], "cell": [], "scale": 1.5}}),
    ] {
        let saved = save_edits("/recipe", json!([edit])).await;
        let expected = RECIPE_BODY.replace("45min", "50min");
        assert_eq!(saved.text("body").replace(", ", ","), expected.replace(", ", ","));
    }
}

#[tokio::test]
async fn update_entity_uses_the_indexes_that_were_read_for_every_edit() {
    let edits = json!([
        {"op": "remove", "field": "body/0"},
        {"op": "insert", "field": "body", "before": 2, "value": {"image": {"file": "m1"}}},
        {"op": "move", "field": "body/3", "before": 1},
        {"op": "move", "field": "body/3/0"},
        {"op": "insert", "field": "body/3", "value": "<p>Cool.</p>"},
        {"field": "body/2/data/0/0", "value": "Rolls"},
    ]);
    let saved = save_edits("/recipe", edits).await;
    let body: Value = serde_json::from_str(saved.text("body")).unwrap();
    let ids = list_block_ids(&body);
    assert_eq!([ids[0], ids[1], ids[3], ids[4]], ["f", "b", "c", "g"]);
    assert_eq!((ids[2].len(), &body[2]["value"]), (36, &json!({"file": "m1"})));
    assert_eq!(list_block_ids(&body[0]["value"])[..2], ["e", "d"]);
    assert_eq!(body[0]["value"][2]["value"], "<p>Cool.</p>");
    assert_eq!(body[3]["value"]["data"][0][0], "Rolls");
    assert!(saved.text("body").contains(r#""scale": 1.50"#));
    assert!(saved.text("body").contains("12345678901234567890123"));
}

#[tokio::test]
async fn update_entity_replaces_a_phrase_across_marks_in_every_format() {
    let edits = json!([{"find": "dark rye", "replace": "dark spelt"}]);
    assert!(save_edits("/recipe", edits).await.text("body").contains("<b>dark"));
    for (path, body) in [("/note", EDITOR_JS_BODY), ("/memo", PROSEMIRROR_BODY)] {
        let saved = save_edits(path, json!([{"find": "all day", "replace": "all night"}])).await;
        assert_eq!(saved.text("body"), body.replace("day", "night"));
    }
    let edit = json!({"field": "body/blocks/1", "find": "all day", "replace": "all night"});
    assert!(save_edits("/note", json!([edit])).await.text("body").contains("</b> night"));
}

#[tokio::test]
async fn update_entity_replaces_everywhere_in_text_and_not_in_markup() {
    let body = "Acme is at [Acme](/Acme). ![The Acme logo](Acme.png) `Acme`";
    let cms = Fake::with_revisions([build_page(1, "/a", body).field("description", "By Acme")]);
    update_entity(&cms, "/a", json!([{"find": "Acme", "replace": "Zed", "all": true}]))
        .await
        .json();
    let saved = cms.state().revisions[1].clone();
    assert_eq!(saved.text("body"), "Zed is at [Zed](/Acme). ![The Zed logo](Acme.png) `Acme`");
    assert_eq!(saved.text("description"), "By Zed");
}

#[tokio::test]
async fn update_entity_edits_the_blocks_of_json_documents() {
    let block = json!({"type": "paragraph", "id": "x", "data": {"text": "New"}});
    let edits = json!([
        {"op": "insert", "value": block, "before": 1},
        {"field": "body/blocks/0/data/level", "value": "3"},
    ]);
    let body: Value = serde_json::from_str(save_edits("/note", edits).await.text("body")).unwrap();
    assert_eq!(body["blocks"][0]["data"]["level"], 3);
    assert_eq!(body["blocks"][1]["data"]["text"], "New");
    assert_eq!(list_block_ids(&body["blocks"])[1].len(), 36);

    let node = json!({"type": "paragraph", "content": [{"type": "text", "text": "New"}]});
    let saved = save_edits("/memo", json!([{"op": "insert", "value": node}])).await;
    assert_eq!(serde_json::from_str::<Value>(saved.text("body")).unwrap()["content"][1], node);
}

#[tokio::test]
async fn update_entity_refuses_edits_that_would_damage_structure() {
    let insert = |value| json!({"op": "insert", "value": value});
    assert_refused(
        "/recipe",
        vec![
            (json!({"field": "body/3", "value": []}), "cannot be set whole"),
            (insert(json!({"video": "x"})), "one of `heading`, `paragraph`"),
            (insert(json!({"heading": {"size": "h3"}})), "body/5: `text` is required"),
            (
                insert(json!({"heading": {"text": "A", "color": "red"}})),
                "cannot write the field `color`",
            ),
            (json!({"op": "insert", "before": 6, "value": {"paragraph": "x"}}), "has 5 items"),
            (json!({"op": "remove", "field": "body/0/text"}), "not an item of a list"),
            (json!({"field": "body/4/zoom", "value": 3}), "cannot write the block type `map`"),
            (json!({"field": "body/0/text", "value": ["A"]}), "it takes \"one line\""),
            (json!({"find": "e", "replace": "x"}), "more than once"),
            (json!({"find": "rye", "replace": "<i>rye</i>", "all": true}), "`replace` has markup"),
            (json!({"op": "insert", "field": "body/2/data", "value": ["3"]}), "every row needs"),
            (insert(json!({"heading": null})), "body/5: it is required"),
            (insert(json!({"paragraph": {}})), "it takes \"HTML\""),
            (insert(json!({"type": "paragraph", "value": "A", "size": "h2"})), "one key"),
            (
                json!({"field": "body/0", "value": {"heading": {"text": "A"}, "size": "h3"}}),
                "the field `heading`",
            ),
            (json!({"field": "body/0/size", "value": []}), "it takes \"one of"),
            (json!({"op": "move", "field": "body/1", "value": "A"}), "Only `op: insert` takes"),
            (json!({"field": "body/0"}), "Give `find` and `replace`"),
        ],
    )
    .await;
    assert_refused(
        "/memo",
        vec![
            (insert(json!({"type": "text", "text": "A"})), "a `doc` cannot hold a `text`"),
            (insert(json!({"type": "paragraph", "text": "A"})), "belongs in `text` nodes"),
            (json!({"op": "remove", "field": "body/content/0"}), "a `doc` needs a node"),
            (insert(json!({"type": "para"})), "the type `para`"),
            (insert(json!({"type": "horizontalRule"})), "as the document does"),
            (json!({"field": "body/content/0/content/0/marks", "value": ["em"]}), "a mark needs"),
            (json!({"value": "Plain text"}), "it takes \"ProseMirror JSON\""),
        ],
    )
    .await;
    assert_refused(
        "/note",
        vec![
            (insert(json!({"paragraph": "A"})), "needs the keys `type` and `data`"),
            (insert(json!({"type": "linkTool", "data": {"link": "javascript:x()"}})), "a script"),
            (insert(json!({"type": "paragraph", "data": {"content": "A"}})), "`data.text`"),
            (insert(json!({"type": "heading", "data": {"text": "A"}})), "block type `heading`"),
            (json!({"field": "body/blocks", "value": []}), "cannot be set whole"),
            (json!({"find": "</b>", "replace": ""}), "`<b>` is not closed"),
        ],
    )
    .await;
}

#[tokio::test]
async fn create_entity_saves_every_field_in_canonical_form() {
    let cms = create_site();
    let fields = json!({
        "starts": "14 March 2027 7:30 pm", "deadline": "1.3.2027", "doors": "7pm", "venue": "Hall",
        "capacity": "40", "price": 4.5, "is_free": "No", "audience": "children",
        "recipe": "/recipe", "tags": "sourdough, Rye",
    });
    let args = json!({"title": "Bake day", "kind": "Event", "body": "Come.", "fields": fields});
    cms.call("create_entity", args).await.json();
    let saved = cms.state().revisions.pop().unwrap();
    let expected = json!({
        "starts": "2027-03-14T19:30:00-04:00", "deadline": "2027-03-01", "doors": "19:00:00",
        "venue": "Hall", "capacity": "40", "price": "4.5", "is_free": "false",
        "audience": "Children", "recipe": "1", "tags": "[8,7]", "body": "Come.",
    });
    assert_eq!((&*saved.kind, json!(saved.fields)), ("event", expected));
}

#[tokio::test]
async fn create_entity_accepts_blocks_in_stored_and_compact_form() {
    let heading = json!({"size": "H2", "text": "Buns"});
    let bodies = [
        json!([{"heading": heading}, {"steps": ["<p>Mix.</p>"]}]),
        json!({"0": {"heading": heading}, "1": {"steps": {"0": {"item": "<p>Mix.</p>"}}}}),
        json!(
            json!([{"type": "heading", "value": heading}, {"steps": ["<p>Mix.</p>"]}]).to_string()
        ),
    ];
    let mut saved_bodies = Vec::new();
    for body in bodies {
        let cms = create_site();
        cms.call(
            "create_entity",
            json!({"title": "T", "kind": "recipe", "fields": {"body": body}}),
        )
        .await
        .json();
        saved_bodies.push(cms.state().revisions.pop().unwrap().text("body").to_owned());
    }
    assert!(
        saved_bodies[0]
            .starts_with(r#"[{"type":"heading","value":{"text":"Buns","size":"h2"},"id":""#)
    );
    assert!(saved_bodies.iter().all(|body| *body == saved_bodies[0]), "{saved_bodies:#?}");
}

#[tokio::test]
async fn update_entity_keeps_the_formatting_inside_a_replaced_phrase() {
    for (body, find, replace, expected) in [
        (
            "Open **Monday** in [the hall](/b).",
            "Open Monday in the hall.",
            "Shut Monday in the yard!",
            "Shut **Monday** in [the yard](/b)!",
        ),
        ("Price: **10** EUR", "Price: 10 EUR", "Cost: 10 USD net", "Cost: **10** USD net"),
        (
            "1 [egg](/b) [beaten](/c)",
            "1 egg beaten",
            "2 eggs whisked",
            "2 [eggs](/b) [whisked](/c)",
        ),
        ("It’s a\nline here", "It's a line here", "It's a line there", "It’s a\nline there"),
        (
            "| A | B |\n|---|---|\n| one | two |",
            "one",
            "x | y",
            "| A | B |\n|---|---|\n| x \\| y | two |",
        ),
    ] {
        let cms = Fake::with_revisions([build_page(1, "/a", body)]);
        update_entity(&cms, "/a", json!([{"find": find, "replace": replace}])).await.json();
        assert_eq!(cms.state().revisions[1].text("body"), expected);
    }
}

#[tokio::test]
async fn update_entity_counts_an_occurrence_that_spans_a_mark() {
    let cms = Fake::with_revisions([build_page(1, "/a", "Acme **Cloud** or Acme Cloud")]);
    let outcome =
        update_entity(&cms, "/a", json!([{"find": "Acme Cloud", "replace": "Zed"}])).await;
    assert!(outcome.error().contains("more than once"));
}
