use fastrand::Rng;
use serde_json::{Value, json};

use super::site::*;

fn generate_value(rng: &mut Rng, depth: usize) -> Value {
    let keys =
        ["type", "value", "heading", "text", "0", "1", "data", "item", "content", "file", "é"];
    let texts =
        ["", " ", "rye", "<b>", "m1", "[1]", "{\"a\":", "h2", "paragraph", "語\n", "\0", "7"];
    match rng.u8(..if depth == 0 { 4 } else { 7 }) {
        0 => Value::Null,
        1 => rng.i8(..).into(),
        2 | 3 => rng.choice(texts).into(),
        4 => (0..rng.u8(..3)).map(|_| generate_value(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..3))
            .map(|_| (rng.choice(keys).unwrap(), generate_value(rng, depth - 1)))
            .collect(),
    }
}

#[tokio::test]
async fn update_entity_saves_only_valid_documents_for_random_edits() {
    let mut rng = Rng::with_seed(21);
    let steps =
        ["0", "1", "2", "3", "9", "data", "text", "blocks", "content", "value", "size", "type"];
    let mut saved_count = 0;
    let cms = create_site();
    for _ in 0..400 {
        let path = (0..rng.u8(..4)).map(|_| format!("/{}", rng.choice(steps).unwrap()));
        let field = format!("body{}", String::from_iter(path));
        let edit = match rng.u8(..4) {
            0 => {
                json!({"field": field, "find": rng.choice(["a", "rye", " ", "\u{200b}"]), "replace": rng.choice(["", "\"", "<"]), "all": rng.bool()})
            }
            1 => {
                json!({"field": field, "op": rng.choice(["insert", "move", "remove"]), "before": rng.usize(..3), "value": generate_value(&mut rng, 3)})
            }
            _ => json!({"field": field, "value": generate_value(&mut rng, 3)}),
        };
        let entity_path = rng.choice(["/recipe", "/note", "/memo"]).unwrap();
        if update_entity(&cms, entity_path, json!([edit])).await.result.is_ok() {
            let saved = cms.state().revisions.pop().unwrap();
            let body = saved.text("body");
            assert!(
                body.is_empty() || serde_json::from_str::<Value>(body).is_ok(),
                "{edit}: {body}"
            );
            assert!(saved.extract_segments().is_ok(), "{edit}: {body}");
            saved_count += 1;
        }
    }
    assert!(saved_count >= 20, "{saved_count}");
}

#[test]
fn entity_splice_segments_changes_only_the_given_segment() {
    for (kind, body) in
        [("recipe", RECIPE_BODY), ("note", EDITOR_JS_BODY), ("memo", PROSEMIRROR_BODY)]
    {
        let mut original = build_entity(1, kind, body);
        original.attach_schema(&build_schema());
        let segments = original.extract_segments().unwrap();
        let mut unchanged = original.clone();
        unchanged.splice_segments(&segments).unwrap();
        assert_eq!(unchanged, original);
        for (index, segment) in segments.iter().enumerate() {
            let mut changed = segment.clone();
            changed.set_text(&format!("New {}", segment.text())).unwrap();
            let mut entity = original.clone();
            entity.splice_segments(std::slice::from_ref(&changed)).unwrap();
            let mut expected = Vec::from_iter(segments.iter().map(|segment| segment.text()));
            expected[index] = changed.text();
            let actual = entity.extract_segments().unwrap();
            assert_eq!(Vec::from_iter(actual.iter().map(|segment| segment.text())), expected);
        }
    }
}
