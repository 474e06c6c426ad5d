//! The rules of `HostKit::content`.

use serde_json::json;
use site_agent_tools::cms::schema::Schema;
use site_agent_tools::cms::{Format, Status};

use crate::host::{Fault, TypedHost};
use crate::site::build_entity;
use crate::{assert_violation, build_kit};

const SCHEMA_RULE: &str = "schema_describes_existing_entities";

/// Returns the sample site with one more entity, which has one field.
fn build_host_with_value(kind: &str, name: &str, text: &str) -> TypedHost {
    let host = TypedHost::with_sample_site();
    host.revisions.lock().push(build_entity(6, kind).field(name, text));
    host
}

#[tokio::test]
async fn content_rules_write_nothing() {
    let host = TypedHost::with_sample_site();
    let before = host.revisions.lock().clone();
    build_kit(host.clone()).content().assert().await;
    assert_eq!(*host.revisions.lock(), before);
}

#[tokio::test]
async fn content_reports_each_read_fault() {
    let list_rule = "list_page_returns_each_entity_once";
    let terms_rule = "terms_are_found_by_id_and_name";
    for (fault, rule, expected) in [
        (
            Fault::GetEachOmitsField,
            "get_each_returns_the_same_values_as_get",
            r#"["notes"] of `2`"#,
        ),
        (Fault::PageSkipsEntity, list_rule, "returns `3` 0 times"),
        (Fault::PageRepeatsEntity, list_rule, "returns `2` 2 times"),
        (Fault::PagesNeverEnd, list_rule, "still returns a `next_cursor`"),
        (Fault::PageIncludesDrafts, list_rule, "returns `6` in Published, and `list` does not"),
        (Fault::TermFilterMatchesNothing, list_rule, "omits `2`"),
        (Fault::TermsIgnoreIds, terms_rule, "`loaf.jpg` of `media` by `m1`"),
        (Fault::TermsIgnoreNames, terms_rule, "by `loaf.jpg`"),
        (Fault::TermsFoldOnlyAscii, terms_rule, "`Crème` of `tags` by `CRÈME`"),
        (Fault::TermsUseOnlyTheFirstKey, terms_rule, "every member of `tags`"),
        (Fault::TermsAreEmpty, terms_rule, "no member of `media`"),
    ] {
        let host = TypedHost::with_fault(fault);
        let mut draft = build_entity(6, "article");
        draft.status = Status::Draft;
        host.revisions.lock().push(draft);
        assert_violation(build_kit(host).content(), rule, expected).await;
    }
}

#[tokio::test]
async fn content_reports_values_that_do_not_match_the_schema() {
    for (kind, name, text, expected) in [
        ("event", "starts", "2027-07-01 19:30", "is not an RFC 3339 time"),
        ("event", "deadline", "1 July", "is not a date"),
        ("event", "doors", "7pm", "is not a time"),
        ("event", "capacity", "1.5", "is not an integer"),
        ("event", "price", "free", "is not a number"),
        ("event", "is_free", "1", "is not `true` or `false`"),
        ("event", "audience", "adults", "is not one of the options"),
        ("event", "venue", "A\nB", "is not one line"),
        ("event", "article", "[1]", "is not one id"),
        ("event", "tags", "7,8", "is not a JSON array or object"),
        ("event", "notes", r#"[{"text": "Hi"}]"#, "holds JSON, but is declared as"),
        ("event", "notes", "<p>Hi</p>", "holds markup, but is declared as plain text"),
        ("event", "notes", "See [this](/2).", "holds markup, but is declared as plain text"),
        ("event", "extra", r#"{"text": "Hi"}"#, "holds JSON, but is not declared"),
        ("event", "description", "<p>Hi</p>", "holds markup, but is plain text"),
        ("article", "body", r#"[{"text": "Hi"}]"#, "is not an array of objects with `type`"),
        ("note", "prose", r#"{"blocks": []}"#, "does not parse as ProseMirror JSON"),
    ] {
        let kit = build_kit(build_host_with_value(kind, name, text)).content();
        assert_violation(kit, SCHEMA_RULE, &format!("`{kind}/{name}` of `6` {expected}")).await;
    }
}

#[tokio::test]
async fn content_names_hidden_text_unless_it_is_opaque() {
    let build_blocks = |block_type, value| json!([{"type": block_type, "value": value}]);
    let paragraph =
        json!({"type": "paragraph", "content": [{"type": "text", "text": "Be warned"}]});
    let callout = json!({"type": "doc", "content": [{"type": "callout", "content": [paragraph]}]});
    let alert = json!({"blocks": [{"type": "alert", "data": {"message": "Closed today"}}]});
    for (path, value) in [
        ("article/body/quote", build_blocks("quote", json!({"text": "Best bread"}))),
        ("article/body/quote", build_blocks("quote", json!("本日は休業です"))),
        ("article/body/button", build_blocks("button", json!({"url": "/order"}))),
        ("article/body/image/credit", build_blocks("image", json!({"credit": "By Ada"}))),
        (
            "article/body/columns/tip",
            build_blocks("columns", build_blocks("tip", json!("Add salt"))),
        ),
        ("article/body/paragraph", build_blocks("paragraph", json!("See [this](/2)."))),
        ("note/editor/alert/message", alert),
        ("note/prose/callout/paragraph", callout),
        ("note/stream/outro", build_blocks("outro", json!("<p>Bye</p>"))),
    ] {
        let steps = Vec::from_iter(path.split('/'));
        let host = build_host_with_value(steps[0], steps[1], &value.to_string());
        let expected = format!("`{path}` of `6` holds");
        // A prefix of a name matches nothing.
        let kit = build_kit(host.clone()).content().opaque([&path[..path.len() - 1]]);
        assert_violation(kit, SCHEMA_RULE, &expected).await;
        build_kit(host.clone()).content().opaque([path]).assert().await;
        build_kit(host).content().opaque([format!("*/{}", steps[1])]).assert().await;
    }
}

#[tokio::test]
async fn content_reports_a_kind_that_the_schema_lacks() {
    let kit = build_kit(build_host_with_value("recipe", "body", "Mix.")).content();
    assert_violation(kit, SCHEMA_RULE, "`recipe` is the kind of `6`, but not in `schema`").await;
}

#[tokio::test]
async fn content_reports_hidden_text_of_a_host_without_a_schema() {
    for (text, expected) in [(r#"[{"text": "Hi"}]"#, "holds JSON"), ("[A](/a)", "holds Markdown")] {
        let mut page = build_entity(1, "page").field("body", text);
        page.format = Format::Html;
        let kit = build_kit(TypedHost::new(Schema::default(), vec![page])).content();
        assert_violation(kit, SCHEMA_RULE, &format!("`page/body` of `1` {expected}")).await;
    }
}

#[tokio::test]
async fn visible_text_must_be_in_the_segments() {
    let build_text_kit = |text| build_kit(TypedHost::with_sample_site()).visible_text(text);
    build_text_kit("RYE BREAD\nUse dark flour. “A loaf”").assert().await;
    let kit = build_text_kit("Use dark flour. Closed on Sundays.");
    let expected = "has the visible words: Closed on Sundays";
    assert_violation(kit, "segments_contain_the_visible_text", expected).await;
}
