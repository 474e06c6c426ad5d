//! An owner's block types: their templates, styles and lifetime.

use serde_json::{Value, json};

use crate::run::Run;
use crate::{assert_contains, build_create_page, build_quote_type, build_stacked_layout};

const PLAIN_TEMPLATE: &str = "<p>{{text}}</p>";

fn build_quote_layout(content: Value) -> Value {
    build_stacked_layout([json!({"type": "quote", "content": content})])
}

#[tokio::test]
async fn create_block_schema_rejects_unsafe_templates() {
    let run = Run::new();
    for (html, expected) in [
        ("<ScRiPt>go()</script>", "scripts are not allowed"),
        ("<p onclick='go()'>a</p>", "scripts are not allowed"),
        ("<a href='&#106;avascript:go()'>a</a>", "scripts are not allowed"),
        ("<a href='{{text}}'>a</a>", "`href` must be one link field"),
        ("<a href='java{{link}}'>a</a>", "`href` must be one link field"),
        ("<img src='https://other.test/a.png' alt=''>", "`src` must be an image field"),
        ("<img src='{{photo.url}}'>", "needs `alt`"),
        ("<style>p {}</style>", "belong in the type's `css`"),
        ("<p style='color: red'>a</p>", "raw CSS is not allowed"),
        ("<iframe></iframe>", "the element `iframe` is not allowed"),
        ("<svg></svg>", "the element `svg`"),
        ("<h{{text}}>a</h{{text}}>", "is not allowed"),
        ("<p {{text}}>a</p>", "the attribute `{{text}}`"),
        ("<p title='{{body}}'>a</p>", "cannot stand in an attribute"),
        ("<p>{{{text}}}</p>", "there is no field `{text`"),
        ("</div><p>a</p>", "`</div>` closes nothing"),
        ("<div><p>a</div>", "`</p>` must come before `</div>`"),
        ("{{#if link}}<b>{{/if}}a</b>", "`</b>` must come before `{{/if}}`"),
        ("{{#each items}}{{text}}{{/each}}", "no field `text` at that place. There are `label`"),
        ("{{#each items}}a", "`{{/each}}` is missing"),
        ("<p>a</p><img alt='", "not well-formed"),
        (&"<b>".repeat(40), "nested more than 32 deep"),
    ] {
        assert_contains(
            &run.expect_rejection(json!([build_create_page("a"), build_quote_type(html, "")]))
                .await,
            expected,
        );
    }
}

#[tokio::test]
async fn create_block_schema_rejects_unsafe_css() {
    let run = Run::new();
    for (css, expected) in [
        ("p { background: url(https://other.test/a) }", "`url` is not allowed"),
        ("p { background: \\75rl('https://other.test/a') }", "the function `url`"),
        ("p { background: image-set('a.png' 1x) }", "the function `image-set`"),
        ("@import 'a.css';", "`import` is not allowed"),
        ("@media print { @font-face {} }", "`font-face` is not allowed"),
        ("p {} } main { display: none", "unmatched"),
        ("body { display: none }", "`body` is outside the block"),
        (":root { --a: 1 }", "`root` is outside the block"),
        ("p { content: '</style>' }", "it holds HTML"),
        (&"(".repeat(5_000), "nested too deeply"),
    ] {
        assert_contains(
            &run.expect_rejection(json!([
                build_create_page("a"),
                build_quote_type(PLAIN_TEMPLATE, css)
            ]))
            .await,
            expected,
        );
    }
}

#[tokio::test]
async fn block_schema_operations_reject_platform_types_and_unknown_field_kinds() {
    let run = Run::new();
    let build_type_with = |key: &str, value: Value| {
        let mut step = build_quote_type(PLAIN_TEMPLATE, "");
        step[key] = value;
        json!([build_create_page("a"), step])
    };
    let build_operation = |op, id| json!([{"op": op, "owner": "inn", "block_type": id}]);
    for (operations, expected) in [
        (
            build_type_with("owner", json!("platform")),
            "never makes or changes a platform-wide block type",
        ),
        (build_type_with("scope", json!("global")), "platform-wide"),
        (build_operation("update_block_schema", "card"), "platform-wide"),
        (build_operation("delete_block_schema", "card"), "platform-wide"),
        (build_operation("delete_block_schema", "menu"), "there is no type `menu`"),
        (build_type_with("owner", json!("spa")), "belongs to `inn`, and cannot name `spa`"),
        (build_type_with("alias", json!("card")), "there is a type `card` already"),
        (build_type_with("script", json!("go()")), "scripts are not allowed"),
        (
            build_type_with("fields", json!([{"name": "text", "kind": "embed"}])),
            "cannot add the field kind `embed`",
        ),
        (build_type_with("fields", json!([{"name": "text", "kind": "choice"}])), "`options`"),
    ] {
        assert_contains(&run.expect_rejection(operations).await, expected);
    }
}

#[tokio::test]
async fn scene_renders_new_type_by_template_and_by_field_kinds() {
    let html = "<p title={{text}}>{{text}}<!-- a --></p>{{#if link}}<a href='{{link}}'>Go</a>{{else}}-{{/if}}\
                <img src='{{photo.url}}' alt='{{photo.alt}}'>{{#each items}}<i>{{label}}</i>{{/each}}";
    let content =
        json!({"text": "\" onx=\"<b>", "photo": "lobby", "items": [{"label": "A"}, {"label": 2}]});
    let css = "@media (width < 40em) { p:not(.a) { color: var(--colors-primary) } }";
    let run = Run::new();
    let preview = run
        .apply(json!([
            build_create_page("a"),
            build_quote_type(html, css),
            build_quote_layout(content)
        ]))
        .await;
    let id = run.host.last().layout.modules().next().unwrap().block_type.clone();
    assert_eq!(run.host.data().types[&id].owner.as_deref(), Some("inn"));

    let html = preview.details["html"].as_str().unwrap();
    let text = "&quot; onx=&quot;&lt;b&gt;";
    let image = "alt=\"The &quot;lobby&quot;\"";
    assert_contains(html, &format!("<style>@scope (.block-{id}) {{\n{css}\n}}</style>"));
    assert_contains(
        html,
        &format!(
            "<p title=\"{text}\">{text}</p>-<img {image} src=\"/media/lobby\"><i>A</i><i>2</i>"
        ),
    );
    assert_contains(
        html,
        &format!("<h3>{text}</h3><img src=\"/media/lobby\" {image}><ul><li><h3>A</h3>"),
    );
}

#[tokio::test]
async fn block_type_alias_has_stable_id_and_is_scoped_to_its_proposal() {
    let run = Run::new();
    let page = |slug, html| {
        json!([
            build_create_page(slug),
            build_quote_type(html, ""),
            build_quote_layout(json!({"text": "Hi"}))
        ])
    };
    run.apply(page("a", PLAIN_TEMPLATE)).await;
    let types = run.host.data().types.clone();
    run.apply(page("b", " <P>{{ text }}</P>\n")).await;
    assert_eq!(run.host.data().types, types);
    assert_contains(
        &run.expect_rejection(page("c", "<b>{{text}}</b>")).await,
        "which is defined otherwise",
    );
    let without_type = json!([build_create_page("c"), build_quote_layout(json!({"text": "Hi"}))]);
    assert_contains(
        &run.expect_rejection(without_type).await,
        "no block type `quote`. Use one of `card`, `quote_",
    );
}

#[tokio::test]
async fn block_schema_operations_reject_breaking_changes_and_published_types() {
    let run = Run::new();
    let mut unused = build_quote_type(PLAIN_TEMPLATE, "");
    unused["alias"] = "spare".into();
    run.apply(json!([
        build_create_page("a"),
        build_quote_type(PLAIN_TEMPLATE, ""),
        unused,
        build_quote_layout(json!({"text": "Hi"}))
    ]))
    .await;
    let ids = Vec::from_iter(run.host.data().types.keys().skip(2).cloned());
    let used_id = &ids[0];
    let unused_id = &ids[1];
    let delete = |id| json!([{"op": "delete_block_schema", "owner": "inn", "block_type": id}]);
    let update = |key: &str, value: Value| json!([{"op": "update_block_schema", "owner": "inn", "block_type": used_id, key: value}]);
    assert_contains(&run.expect_rejection(delete(used_id)).await, "a draft holds a module");
    let fewer_fields = update("fields", json!([{"name": "text", "kind": "line"}]));
    assert_contains(
        &run.expect_rejection(fewer_fields).await,
        "the change to `body` would break them",
    );
    assert!(run.apply(update("css", json!("p { margin: 0 }"))).await.asks);
    assert!(run.apply(delete(unused_id)).await.asks);
    assert!(!run.host.data().types.contains_key(unused_id));

    run.host.publish_last();
    assert_contains(
        &run.expect_rejection(update("css", json!(""))).await,
        "so a change would go live",
    );
    assert_contains(&run.expect_rejection(delete(used_id)).await, "so a change would go live");
}

#[tokio::test]
async fn scene_sanitizes_stored_content_without_changing_it() {
    let run = crate::operations::start_with_rooms_page().await;
    let body = "[a](../a) [b](JavaScript:go()) <me@inn.test> <img src=x onerror=go()>";
    let content = json!({"heading": "One", "body": body, "link": " java\tscript:go()"});
    let module = json!({"id": "m1", "type": "card", "content": content});
    run.host.data().revisions[0].1.layout.sections[0].rows[0].columns[0].modules[0] =
        serde_json::from_value(module).unwrap();
    let content = json!({"heading": "Uno", "body": body});
    let step =
        json!({"op": "update_block_content", "page": "1", "module": "m1", "content": content});
    let preview = run.apply(json!([step])).await;
    assert_eq!(run.host.last().layout.modules().next().unwrap().content["body"], body);
    let html = preview.details["html"].as_str().unwrap();
    assert_contains(
        html,
        "<a href=\"../a\">a</a> <a href=\"\">b</a> <a href=\"mailto:me@inn.test\">",
    );
    assert!(!html.to_lowercase().contains("script:") && !html.contains("<img"), "{html}");
}
