//! What `propose_page_changes` takes, refuses and saves.

use serde_json::{Value, json};
use site_agent_tools::cms::Status;

use crate::run::{PROPOSE, Run};
use crate::{
    assert_contains, build_card_module, build_create_page, build_quote_type, build_section,
    build_stacked_layout,
};

/// A run on a site with the published page `/rooms`: `s1` holds `m1`, and `s2` holds `m2`.
pub async fn start_with_rooms_page() -> Run {
    let run = Run::new();
    let cards =
        ["One", "Two"].map(|text| build_card_module(json!({"heading": text, "body": "Text"})));
    run.apply(json!([build_create_page("rooms"), build_stacked_layout(cards)])).await;
    run.host.publish_last();
    run
}

fn build_update_content(module: &str, content: Value) -> Value {
    json!({"op": "update_block_content", "page": "/rooms", "module": module, "content": content})
}

fn build_layout(sections: Value) -> Value {
    json!({"op": "replace_layout", "page": "/rooms", "layout": {"sections": sections}})
}

fn build_replace_seo(title: &str) -> Value {
    json!({"op": "replace_seo", "page": "/rooms", "seo": {"title": title, "description": "Rooms."}})
}

#[tokio::test]
async fn propose_page_changes_lists_ten_operations_and_rejects_seven_forbidden_ones() {
    let run = start_with_rooms_page().await;
    let tool = run.tools.iter().find(|tool| tool.definition.name == PROPOSE).unwrap();
    let schema = site_agent_tools::portable_schema(&tool.definition.schema).unwrap();
    let choices = schema["properties"]["operations"]["items"]["anyOf"].as_array().unwrap();
    let names =
        choices.iter().map(|choice| choice["properties"]["op"]["enum"][0].as_str().unwrap());
    assert_eq!(
        Vec::from_iter(names).join(" "),
        "create_page ensure_draft patch_page replace_layout update_block_content create_block_schema \
         update_block_schema delete_block_schema patch_theme replace_seo"
    );
    for (names, reason) in [
        ("publish", "puts anything live"),
        ("archive unpublish", "takes anything down"),
        ("delete_page discard_draft delete_section delete_subtree", "destroys an author's work"),
    ] {
        for name in names.split(' ') {
            let error = run
                .expect_rejection(json!([build_create_page("new"), {"op": name, "page": "/rooms"}]))
                .await;
            assert_contains(
                &error,
                &format!("operations[1]: `{name}` is forbidden: an agent never {reason}"),
            );
        }
    }
}

#[tokio::test]
async fn propose_page_changes_errors_name_the_location_and_the_fix() {
    let run = start_with_rooms_page().await;
    let new_page = |content| {
        json!([build_create_page("new"), build_stacked_layout([build_card_module(content)])])
    };
    let field = |name: &str, value: Value| new_page(json!({"heading": "Hi", name: value}));
    let theme = |theme| json!([{"op": "patch_theme", "page": "/rooms", "theme": theme}]);
    let spans =
        json!({"rows": [{"columns": [{"span": 6, "modules": []}, {"span": 5, "modules": []}]}]});
    for (operations, expected) in [
        (json!([]), "give 1 to 50"),
        (json!([{"op": "rename"}]), "there is no operation `rename`. Use `create_page`"),
        (json!([7]), "operations[0]: it needs `op`"),
        (
            json!([build_create_page("a"), build_create_page("b")]),
            "operations[1]: a chain creates one page",
        ),
        (json!([build_create_page("a"), build_replace_seo("Rooms")]), "this chain is about `/a`"),
        (json!([build_create_page("Rooms/")]), "`/rooms` is taken"),
        (json!([build_create_page("!!")]), "give a slug such as"),
        (json!([build_create_page("admin")]), "the site: `/admin` is reserved."),
        (
            json!([{"op": "create_page", "slug": "a", "title": "A"}]),
            "Give `owner`, one of `inn`, `spa`",
        ),
        (
            json!([{"op": "create_page", "owner": "inn", "slug": "a", "title": "A", "type": "x"}]),
            "one of: `page`",
        ),
        (json!([{"op": "patch_page", "page": "/rooms", "title": "B"}]), "unknown field `title`"),
        (
            json!([build_stacked_layout([build_card_module(json!({}))]), build_create_page("a")]),
            "put create_page before this step",
        ),
        (
            json!([build_layout(json!([{"id": "s1"}, {"id": "s2"}, spans]))]),
            "sections[2].rows[0]: the spans of its columns add up to 11",
        ),
        (
            json!([build_layout(json!([{"rows": [{"columns": [{"span": "x"}]}]}]))]),
            "layout.sections[0].rows[0].columns[0].span: invalid type",
        ),
        (
            json!([build_layout(json!([{"id": "s1"}, {"id": "s2"}, {"id": "s1"}]))]),
            "`s1` is in the layout twice",
        ),
        (
            json!([build_layout(json!([{"id": "s1", "background": "#fff"}, {"id": "s2"}]))]),
            "name a theme colour",
        ),
        (
            json!([build_layout(json!([{"id": "s1", "css": "color: red"}]))]),
            "raw CSS is not allowed",
        ),
        (
            json!([build_create_page("a"), build_stacked_layout([json!({"type": "menu"})])]),
            "no block type `menu`. Use one of `card`, or",
        ),
        (new_page(json!({})), "modules[0].content.heading: it is required"),
        (field("title", json!("x")), "there is no such field. The fields are `heading`"),
        (field("style", json!("color: red")), "raw CSS is not allowed"),
        (field("heading", json!("x".repeat(41))), "41 characters; the most is 40"),
        (field("heading", json!("<SCRIPT>go()</script>")), "scripts are not allowed"),
        (field("body", json!("<b onclick=go()>Hi</b>")), "is HTML. Write Markdown only"),
        (field("body", json!("[a](java&#115;cript:go())")), "scripts are not allowed"),
        (field("body", json!("![a](https://other.test/a.png)")), "belongs in an image field"),
        (field("link", json!("//other.test")), "is not a link"),
        (
            field("photo", json!("https://other.test/a.png")),
            "content.photo: the owner has no picture",
        ),
        (field("size", json!("huge")), "one of `Small`, `Large`"),
        (field("price", json!("cheap")), "it takes a number"),
        (field("items", json!([{}, {}, {}, {}])), "4 items; the most is 3"),
        (field("items", json!([{"text": "a"}])), "items[0].text: there is no such field"),
        (json!([build_update_content("m9", json!({}))]), "no module `m9`. It has `m1`, `m2`"),
        (json!([build_update_content("m1", json!({"heading": " One "}))]), "change nothing"),
        (
            json!([build_replace_seo(&"x".repeat(61))]),
            "seo.title: it has 61 characters; the most is 60",
        ),
        (
            theme(json!({"colors": {"primary": "red;}body{"}})),
            "a colour such as #1a2b3c, and never CSS",
        ),
        (theme(json!({"fonts": {"body": "a'; x: url(b)"}})), "one font family"),
        (theme(json!({"grid": {"gutter": 900}})), "a number from 0 to 64"),
        (theme(json!({"colors": {"text": "#777"}})), "has a contrast of 4.4, and needs 4.5"),
        (theme(json!({"css": "p {}"})), "raw CSS is not allowed"),
    ] {
        assert_contains(&run.expect_rejection(operations).await, expected);
    }
}

#[tokio::test]
async fn replace_layout_cannot_remove_or_retype_existing_modules() {
    let run = start_with_rooms_page().await;
    let build_section_with_id = |id: &str, module| {
        let mut section = build_section(module);
        section["id"] = id.into();
        section
    };
    let retyped =
        build_section_with_id("s2", json!({"id": "m2", "type": "quote", "content": {"text": "x"}}));
    let emptied = build_section_with_id("s2", build_card_module(json!({"heading": "Other"})));
    assert_contains(
        &run.expect_rejection(json!([build_layout(json!([{"id": "s1"}]))])).await,
        "leaves out `s2`, `m2`",
    );
    assert_contains(
        &run.expect_rejection(json!([build_layout(json!([{"id": "s1"}, emptied]))])).await,
        "leaves out `m2`",
    );
    let steps = json!([
        build_quote_type("<p>{{text}}</p>", ""),
        build_layout(json!([{"id": "s1"}, retyped]))
    ]);
    assert_contains(&run.expect_rejection(steps).await, "another type would destroy");

    let before = run.host.last();
    let added = build_section(build_card_module(json!({"heading": "New"})));
    run.apply(json!([build_layout(
        json!([{"id": "s2"}, added, build_section_with_id("s1", json!({"id": "m1"}))])
    )]))
    .await;
    let after = run.host.last();
    let ids = after.layout.modules().map(|module| &*module.id);
    assert_eq!(Vec::from_iter(ids), ["m2", "m3", "m1"]);
    assert_eq!(after.layout.sections[0], before.layout.sections[1]);
    assert_eq!(after.layout.modules().last(), before.layout.modules().next());
}

#[tokio::test]
async fn propose_page_changes_needs_approval_unless_everything_is_new() {
    let run = start_with_rooms_page().await;
    let published = run.host.data().revisions[0].clone();
    let set_member_auth = json!({"op": "patch_page", "page": "/rooms", "memberAuthRequired": true});
    let theme =
        json!({"op": "patch_theme", "page": "/rooms", "theme": {"grid": {"gutter": "8px"}}});
    let draft = json!({"op": "ensure_draft", "page": "/rooms"});
    for step in [
        draft,
        set_member_auth,
        theme,
        build_replace_seo("Rooms"),
        build_update_content("m1", json!({"body": null})),
    ] {
        let error = run.call(PROPOSE, json!({"operations": [step]})).await.unwrap_err();
        assert_contains(&error, "needs an editor's approval");
        assert!(run.apply(json!([step])).await.asks);
    }
    let draft = run.host.last();
    assert!(
        draft.member_auth_required && draft.theme.grid["gutter"] == 8 && draft.seo.title == "Rooms"
    );
    assert_eq!(json!(draft.layout.modules().next().unwrap().content), json!({"heading": "One"}));
    assert_eq!(run.host.data().revisions[0], published);
    assert!(
        run.host.data().revisions[1..].iter().all(|(entity, _)| entity.status == Status::Draft)
    );

    assert!(
        !run.apply(json!([build_create_page("new"), build_quote_type("<p>{{text}}</p>", "")]))
            .await
            .asks
    );
    let id = run.host.data().types.keys().find(|id| id.starts_with("quote_")).unwrap().clone();
    let change = json!({"op": "update_block_schema", "block_type": id, "label": "Other"});
    assert!(run.apply(json!([build_create_page("newer"), change])).await.asks);
}

#[tokio::test]
async fn preview_lists_each_value_before_and_after() {
    let run = start_with_rooms_page().await;
    let preview = run
        .propose(json!([build_update_content("m2", json!({"heading": "Deux", "body": "Text"}))]))
        .await;
    assert_eq!((&*preview.kind, &*preview.title), ("page", "Change the draft of “A page”"));
    let expected = json!([{"field": "module m2.heading", "before": "Two", "after": "Deux"}]);
    assert_eq!(json!(preview.changes), expected);
    assert_contains(preview.details["html"].as_str().unwrap(), "<h3>Deux</h3>");
}

#[tokio::test]
async fn propose_page_changes_retry_after_lost_response_saves_once() {
    let run = Run::new();
    let quote = json!({"type": "quote", "content": {"text": "Hi"}});
    let args = json!({"operations": [build_create_page("new"), build_quote_type("<p>{{text}}</p>", ""), build_stacked_layout([quote])]});
    run.host.data().lose_next_reply = true;
    let error = run.call_as(Some("key"), None, PROPOSE, args.clone()).await.unwrap_err();
    assert_contains(&error, "the connection was lost");
    let saved = run.host.data().clone();
    let result = run.call_as(Some("key"), None, PROPOSE, args).await.unwrap();
    assert_eq!((&result["status"], run.thread().report.effects.len()), (&json!("applied"), 1));
    assert_eq!((saved.revisions.len(), &saved), (1, &*run.host.data()));
}

#[tokio::test]
async fn approved_preview_is_stale_after_page_changes() {
    let run = start_with_rooms_page().await;
    let operations = json!([build_update_content("m1", json!({"heading": "Mine"}))]);
    let preview = run.preview(&operations).await.unwrap();
    run.apply(json!([build_replace_seo("Theirs")])).await;
    assert_ne!(run.preview(&operations).await.unwrap().revision, preview.revision);
    let stale_result =
        run.call_as(None, Some(&preview), PROPOSE, json!({"operations": operations})).await;
    assert_contains(&stale_result.unwrap_err(), "changed meanwhile");
}

#[tokio::test]
async fn proposal_depends_on_pending_proposals_unless_it_supersedes_them() {
    let run = start_with_rooms_page().await;
    let build_added_section = |text| {
        build_layout(
            json!([{"id": "s1"}, {"id": "s2"}, build_section(build_card_module(json!({"heading": text})))]),
        )
    };
    let first = run.propose(json!([build_added_section("Three")])).await;
    let second = run.propose(json!([build_update_content("m3", json!({"body": "More"}))])).await;
    assert_eq!((first.depends_on.len(), &second.depends_on[..]), (0, &["p1".into()][..]));

    let conflicting = run.preview(&json!([build_added_section("Drei")])).await.unwrap();
    assert_eq!((conflicting.subject, conflicting.depends_on.len()), (first.subject, 0));

    let pending = std::mem::take(&mut run.thread().proposals);
    for proposal in pending {
        let args = serde_json::from_str(&proposal.arguments).unwrap();
        run.call_as(None, Some(&proposal.preview), PROPOSE, args).await.unwrap();
    }
    assert_eq!(json!(run.host.last()), second.details["page"]);
}

#[tokio::test]
async fn member_tokens_require_member_auth() {
    let run = start_with_rooms_page().await;
    let set_member_auth = |is_required| json!({"op": "patch_page", "page": "/rooms", "member_auth_required": is_required});
    let greeting =
        build_update_content("m1", json!({"items": [{"label": "Hi {{member.first_name}}"}]}));
    assert_contains(
        &run.expect_rejection(json!([greeting])).await,
        "needs a page with `member_auth_required`",
    );
    let unknown = build_update_content("m1", json!({"heading": "{{ member.password }}"}));
    assert_contains(
        &run.expect_rejection(json!([unknown, set_member_auth(true)])).await,
        "The tokens are `{{member.first_name}}`",
    );
    assert_contains(
        &run.expect_rejection(json!([
            set_member_auth(true),
            build_replace_seo("{{member.first_name}}")
        ]))
        .await,
        "is public",
    );
    for body in ["\\{\\{member.first_name}}", "&#123;&#123;member.first_name}}"] {
        assert_contains(
            &run.expect_rejection(json!([build_update_content("m1", json!({"body": body}))])).await,
            "member data needs",
        );
    }
    let in_css =
        build_quote_type("<p>{{text}}</p>", "p::after { content: '{{member.first_name}}' }");
    assert_contains(
        &run.expect_rejection(json!([build_create_page("a"), in_css])).await,
        "cannot hold fields or member data",
    );
    let split_token = json!({"text": "{", "items": [{"label": "{member.first_name}}"}]});
    let concatenating_type = build_quote_type("{{text}}{{#each items}}{{label}}{{/each}}", "");
    let joined = json!([
        build_create_page("a"),
        concatenating_type,
        build_stacked_layout([json!({"type": "quote", "content": split_token})])
    ]);
    assert!(
        !run.next().preview(&joined).await.unwrap().details["html"]
            .to_string()
            .contains("{{member")
    );
    run.apply(json!([greeting, set_member_auth(true)])).await;
    assert_contains(
        &run.expect_rejection(json!([set_member_auth(false)])).await,
        "module m1.label: member data needs",
    );
}

#[tokio::test]
async fn propose_page_changes_enforces_permissions_and_locks() {
    let run = start_with_rooms_page().await;
    let with_block_type =
        json!([build_create_page("new"), build_quote_type("<p>{{text}}</p>", "")]);
    for (denied, operations, expected) in [
        (("content.update", "1"), json!([build_replace_seo("A")]), "`content.update`"),
        (("content.read_drafts", "1"), json!([build_replace_seo("A")]), "`content.read_drafts`"),
        (("pages.author", "inn"), json!([build_replace_seo("A")]), "no owner `inn`. Use `spa`."),
        (("content.create", "/new"), json!([build_create_page("New")]), "`content.create`"),
        (("pages.block_types", "inn"), with_block_type, "`pages.block_types`"),
    ] {
        run.thread().denied = vec![denied];
        assert_contains(&run.expect_rejection(operations).await, expected);
    }
    run.host.data().revisions[0].0.locked = true;
    assert_contains(&run.expect_rejection(json!([build_replace_seo("A")])).await, "locked");
}

#[tokio::test]
async fn propose_page_changes_rejects_oversized_input() {
    let run = Run::new();
    let build_modules = |count, body: &str| {
        build_stacked_layout(vec![build_card_module(json!({"heading": "A", "body": body})); count])
    };
    assert_contains(
        &run.expect_rejection(json!([build_create_page("a"), build_modules(501, "")])).await,
        "at most 2000 parts",
    );
    assert_contains(
        &run.expect_rejection(json!([
            build_create_page("a"),
            build_modules(60, &"x".repeat(9_000))
        ]))
        .await,
        "512 KiB",
    );
    let error =
        run.expect_rejection(json!([build_create_page("a"), build_modules(100, "<hr>")])).await;
    assert!(error.ends_with("and 88 more.") && error.len() < 3_000, "{error}");
}

#[tokio::test]
async fn theme_kit_upgrade_rejects_page_colors_with_low_contrast() {
    let run = start_with_rooms_page().await;
    let theme = json!({"colors": {"text": "#222222"}});
    run.apply(json!([{"op": "patch_theme", "page": "/rooms", "theme": theme}])).await;
    run.host.add_kit("#00aa00");
    run.host.data().kits[1].theme.colors.insert("background".into(), "#000000".into());
    assert_contains(
        &run.expect_rejection(json!([build_replace_seo("Rooms")])).await,
        "on the newest kit",
    );
}
