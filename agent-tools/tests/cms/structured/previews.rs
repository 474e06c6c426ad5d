use serde_json::{Value, json};

use super::site::{build_update_args, create_site};
use crate::previews::list_changes;

async fn preview_edits(path: &str, edits: Value) -> Value {
    let preview = create_site().preview("update_entity", &build_update_args(path, edits)).await;
    list_changes(&preview.unwrap())
}

#[tokio::test]
async fn update_entity_preview_shows_labels_and_reader_text() {
    let edits = json!([
        {"find": "<b>dark</b>", "replace": "<i>light</i>"},
        {"field": "body/2/data/1/1", "value": "1h"},
        {"op": "insert", "value": {"image": {"file": "m1"}}},
        {"field": "tags", "value": ["Rye", "Sourdough"]},
    ]);
    let format_paragraph =
        |word| format!("Use {word}\u{a0}rye from the mill (A title of a fair length).");
    let expected = json!([
        ["Tags", "Rye", "Rye, Sourdough"],
        ["Body › 2. Paragraph", format_paragraph("dark"), format_paragraph("light")],
        ["Body › 3. Table › Data › 2 › 2", "45min", "1h"],
        ["Body › 6. Image › File", null, "loaf.jpg"],
    ]);
    assert_eq!(preview_edits("/recipe", edits).await, expected);

    let edits = json!([
        {"field": "starts", "value": "2027-07-02T10:00"},
        {"field": "venue", "value": "Yard"},
        {"field": "is_free", "value": true},
    ]);
    let expected = json!([
        ["Starts", "2027-07-01 19:30", "2027-07-02 10:00"],
        ["Where", "Hall", "Yard"],
        ["Is free", null, "Yes"],
    ]);
    assert_eq!(preview_edits("/event", edits).await, expected);
}

#[tokio::test]
async fn update_entity_preview_shows_changes_that_a_reader_does_not_see() {
    let emphasis = json!([{"find": "mill", "replace": "*mill*"}]);
    let expected = json!([["Body (markup)", "The mill.", "The *mill*."]]);
    assert_eq!(preview_edits("/mill", emphasis).await, expected);

    let hidden = json!([{"value": "<div hidden>New</div>"}]);
    let expected = json!([["Body", "The mill.", "New"], ["Body (markup)", null, "<div hidden>"]]);
    assert_eq!(preview_edits("/mill", hidden).await, expected);

    let front_matter = json!([{"value": "---\nredirect: /b\n---\nNew"}]);
    assert_eq!(preview_edits("/mill", front_matter).await[1][2], "---\n\nredirect: /b\n\n---");

    let level = json!([{"field": "body/blocks/0/data/level", "value": 3}]);
    assert_eq!(
        preview_edits("/note", level).await[1],
        json!(["Level of the heading “News”", 2, 3])
    );
}

#[tokio::test]
async fn update_entity_preview_follows_blocks_whose_index_changes() {
    let edits = json!([
        {"op": "move", "field": "body/0", "before": 4},
        {"field": "body/2/data/1/0", "value": "3"},
    ]);
    let changes = preview_edits("/recipe", edits).await;
    let moved =
        json!(["Moved: “Rye loaf”", "Body › 1. Heading › Text", "Body › 4. Heading › Text"]);
    assert_eq!(changes, json!([moved, ["Body › 2. Table › Data › 2 › 1", "2", "3"]]));
}
