//! Each limit, tested at the limit, just above it and far above it.

use serde_json::{Value, json};

use crate::run::Run;
use crate::{
    assert_contains, build_card_module, build_create_page, build_quote_type, build_section,
    build_stacked_layout,
};

/// `operations` builds a page with the given count of the limited item.
async fn assert_limit(
    limit: usize,
    expected_error: &str,
    operations: impl Fn(usize) -> Vec<Value>,
) {
    let run = Run::new();
    let page =
        |count| Value::from_iter([build_create_page("a")].into_iter().chain(operations(count)));
    for count in [limit + 1, limit * 3] {
        assert_contains(&run.expect_rejection(page(count)).await, expected_error);
    }
    run.apply(page(limit)).await;
}

fn build_custom_type(fields: Value, html: &str) -> Value {
    json!({"op": "create_block_schema", "alias": "own", "fields": fields, "html": html})
}

fn build_single_column_section(modules: Vec<Value>) -> Value {
    json!({"rows": [{"columns": [{"span": 12, "modules": modules}]}]})
}

fn build_layout(sections: Vec<Value>) -> Value {
    json!({"op": "replace_layout", "layout": {"sections": sections}})
}

#[tokio::test]
async fn propose_page_changes_limits_operations_parts_input_size_and_markup_size() {
    let require_members = json!({"op": "patch_page", "member_auth_required": true});
    assert_limit(50, "1 to 50", |count| vec![require_members.clone(); count - 1]).await;
    let module = build_card_module(json!({"heading": "A"}));
    let parts = |count: usize| {
        vec![build_layout(vec![build_single_column_section(vec![module.clone(); count - 3])])]
    };
    assert_limit(2_000, "2000 parts", parts).await;
    let text = build_card_module(json!({"heading": "A", "body": "x".repeat(19_300)}));
    assert_limit(27, "512 KiB", |count| vec![build_stacked_layout(vec![text.clone(); count])])
        .await;
    let large_templates = |count| {
        let modules = vec![json!({"type": "quote", "content": {"text": "A"}}); count];
        vec![
            build_quote_type(&"x".repeat(8_192), ""),
            build_layout(vec![build_single_column_section(modules)]),
        ]
    };
    assert_limit(512, "4 MiB", large_templates).await;
}

#[tokio::test]
async fn propose_page_changes_applies_default_limits_to_fields_without_max() {
    let build_filled_field = |kind: &str, value: Value| {
        let inner = if kind == "list" { json!([{"name": "b", "kind": "line"}]) } else { json!([]) };
        let fields = json!([{"name": "a", "kind": kind, "fields": inner}]);
        vec![
            build_custom_type(fields, "<hr>"),
            build_stacked_layout([json!({"type": "own", "content": {"a": value}})]),
        ]
    };
    for (kind, limit) in [("line", 300), ("text", 20_000), ("markdown", 20_000)] {
        let expected_error = format!("the most is {limit}");
        assert_limit(limit, &expected_error, |count| {
            build_filled_field(kind, "é".repeat(count).into())
        })
        .await;
    }
    assert_limit(50, "the most is 50", |count| {
        build_filled_field("list", vec![json!({"b": "B"}); count].into())
    })
    .await;
}

#[tokio::test]
async fn create_block_schema_limits_fields_template_and_css() {
    let fields =
        |count| (0..count).map(|index| json!({"name": format!("f{index}"), "kind": "line"}));
    assert_limit(30, "1 to 30", |count| vec![build_custom_type(fields(count).collect(), "<hr>")])
        .await;
    let html = |html: String| vec![build_quote_type(&html, "")];
    assert_limit(6, "more than 6 times", |count| html("{{text}}".repeat(count))).await;
    assert_limit(8_192, "1 to 8192", |bytes| html("x".repeat(bytes))).await;
    assert_limit(32, "32 deep", |depth| html("<b>".repeat(depth) + &"</b>".repeat(depth))).await;
    let css =
        |bytes: usize| vec![build_quote_type("<hr>", &format!("{}{{}}", "p".repeat(bytes - 2)))];
    assert_limit(8_192, "the most is 8192", css).await;
}

#[tokio::test]
async fn replace_layout_counts_descendants_of_sections_referenced_by_id() {
    let run = Run::new();
    let module = build_card_module(json!({"heading": "A"}));
    run.apply(json!([
        build_create_page("a"),
        build_layout(vec![build_single_column_section(vec![module.clone(); 1_995])])
    ]))
    .await;
    let mut extended = build_layout(vec![json!({"id": "s1"}), build_section(module)]);
    extended["page"] = "/a".into();
    assert_contains(&run.expect_rejection(json!([extended])).await, "2000 parts");
}

/// At these sizes, quadratic work would not finish.
#[tokio::test]
async fn replace_layout_does_not_clone_duplicated_parts() {
    let items = vec![json!({"b": "B"}); 20_000];
    let list = json!([{"name": "a", "kind": "list", "max": 20_000, "fields": [{"name": "b", "kind": "line"}]}]);
    let large = build_stacked_layout([json!({"type": "own", "content": {"a": items}})]);
    for duplicates in [
        vec![json!({"id": "s1"}); 2_000],
        vec![build_single_column_section(vec![json!({"id": "m1"}); 1_990])],
    ] {
        let operations = json!([
            build_create_page("a"),
            build_custom_type(list.clone(), "<hr>"),
            large,
            build_layout(duplicates)
        ]);
        assert_contains(&Run::new().expect_rejection(operations).await, "in the layout twice");
    }

    let field = |index| json!({"name": format!("f{index}"), "kind": "", "required": true});
    let modules =
        build_layout(vec![build_single_column_section(vec![json!({"type": "own"}); 1_990])]);
    let operations = json!([
        build_create_page("a"),
        build_custom_type((0..10_000).map(field).collect(), "<hr>"),
        modules
    ]);
    assert!(Run::new().expect_rejection(operations).await.ends_with("give 1 to 30."));
}

#[tokio::test]
async fn preview_omits_html_above_1_mib() {
    let preview = async |count| {
        let modules = vec![json!({"type": "quote", "content": {"text": "A"}}); count];
        let types = build_quote_type(&"x".repeat(8_000), "");
        let operations = json!([
            build_create_page("a"),
            types,
            build_layout(vec![build_single_column_section(modules)])
        ]);
        let card_preview =
            serde_json::to_value(Run::new().preview(&operations).await.unwrap()).unwrap();
        assert_eq!(
            card_preview.to_string().contains("too large to preview"),
            card_preview["details"]["html"].is_null()
        );
        card_preview["details"]["html"].as_str().map(str::len)
    };
    assert!(preview(127).await.unwrap() > 1_000_000);
    assert_eq!((preview(132).await, preview(500).await), (None, None));
}

#[tokio::test]
async fn patch_theme_requires_minimum_text_contrast() {
    for (text, is_valid) in [("#767676", true), ("#777777", false), ("#ffffff", false)] {
        let colors = json!({"text": text, "background": "#ffffff", "surface": "#ffffff"});
        let operations =
            json!([build_create_page("a"), {"op": "patch_theme", "theme": {"colors": colors}}]);
        match Run::new().preview(&operations).await {
            Ok(_) => assert!(is_valid, "{text}"),
            Err(error) => assert!(!is_valid && error.contains("needs 4.5"), "{error}"),
        }
    }
}

#[tokio::test]
async fn plan_pages_accepts_at_most_5_pages() {
    for (count, expected_run_count) in [(5, 5), (6, 0), (600, 0)] {
        let page =
            |index| json!({"slug": format!("p{index}"), "title": "A page", "purpose": "To tell"});
        let pages = Vec::from_iter((0..count).map(page));
        let run = Run::new();
        let plan = json!({"owner": "inn", "brief": "Hi", "pages": pages});
        match run.call("plan_pages", plan).await {
            Ok(_) => assert!(expected_run_count > 0, "{count} pages were accepted"),
            Err(error) => assert_contains(&error, "a set of up to 5"),
        }
        assert_eq!(run.thread().report.follow_ups.len(), expected_run_count);
    }
}
