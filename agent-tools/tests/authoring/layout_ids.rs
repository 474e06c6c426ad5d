//! Editing one row or column, while the others are named only by their ids.

use serde_json::{Value, json};

use crate::run::Run;
use crate::{assert_contains, build_card_module, build_create_page};

fn build_replace_rows(rows: Value) -> Value {
    let sections = json!([{"id": "s1", "rows": rows}]);
    json!({"op": "replace_layout", "page": "/a", "layout": {"sections": sections}})
}

/// `r1` has `c1` and `c2`, and `r2` has `c3`. Each holds one module.
async fn start_with_two_rows() -> Run {
    let run = Run::new();
    let column = |span: u16| json!({"span": span, "modules": [build_card_module(json!({"heading": "Old"}))]});
    let layout =
        build_replace_rows(json!([{"columns": [column(8), column(4)]}, {"columns": [column(12)]}]));
    run.apply(json!([build_create_page("a"), layout])).await;
    run.next();
    run
}

#[tokio::test]
async fn replace_layout_preserves_and_moves_rows_and_columns_by_id() {
    let run = start_with_two_rows().await;
    let before = run.host.last().layout.sections.remove(0).rows;
    let extended_column = json!({"id": "c1", "modules": [{"id": "m1"}, build_card_module(json!({"heading": "New"}))]});
    run.apply(json!([build_replace_rows(
        json!([{"id": "r2"}, {"id": "r1", "columns": [{"id": "c2"}, extended_column]}])
    )]))
    .await;
    let after = run.host.last().layout.sections.remove(0).rows;
    assert_eq!((&after[0], &after[1].columns[0]), (&before[1], &before[0].columns[1]));
    let extended_column = &after[1].columns[1];
    assert_eq!((extended_column.span, extended_column.modules.len()), (8, 2));
    assert_eq!(extended_column.modules[0], before[0].columns[0].modules[0]);
}

#[tokio::test]
async fn replace_layout_rejects_duplicate_ids_missing_ids_and_invalid_spans() {
    let run = start_with_two_rows().await;
    for (second_row, expected_error) in [
        (json!({"id": "r1"}), "`r1` is in the layout twice"),
        (json!({"columns": [{"id": "c1"}, {"id": "c3"}]}), "`c1` is in the layout twice"),
        (json!({"id": "r2", "columns": [{"id": "c3", "span": 12}]}), "it leaves out"),
        (json!({"columns": [{"id": "c3"}, {"span": 1}]}), "add up to 13"),
        (json!({"id": "r9"}), "add up to 0"),
    ] {
        assert_contains(
            &run.expect_rejection(json!([build_replace_rows(json!([{"id": "r1"}, second_row]))]))
                .await,
            expected_error,
        );
    }
}
