//! `propose_page_changes` checks its own arguments, and still gets them coerced.

use serde_json::json;

use crate::run::Run;
use crate::{assert_contains, build_card_module, build_create_page, build_stacked_layout};

#[tokio::test]
async fn propose_page_changes_coerces_nested_argument_types() {
    let run = Run::new();
    let mut operations = json!([
        build_create_page("news"),
        build_stacked_layout([build_card_module(json!({"heading": "News"}))])
    ]);
    let expected = run.next().preview(&operations).await.unwrap();
    operations[1]["layout"]["sections"][0]["rows"][0]["columns"][0]["span"] = json!("12");
    assert_eq!(run.next().preview(&operations).await.as_ref(), Ok(&expected));
    assert_eq!(run.next().preview(&json!(operations.to_string())).await, Ok(expected));

    let forbidden = json!(r#"[{"op": "publish"}]"#);
    assert_contains(&run.expect_rejection(forbidden).await, "`publish` is forbidden");
}
