use serde_json::{Value, json};
use site_agent_tools::Effect;
use site_agent_tools::permission::{READ, UPDATE};

use crate::fake::{Fake, build_draft, build_page};

fn build_edit_args(revision: &str, edit: Value) -> Value {
    json!({"id": "/a", "revision": revision, "edits": [edit]})
}

fn list_write_calls() -> [(&'static str, Value); 6] {
    [
        ("create_entity", json!({"title": "New", "body": "Text"})),
        ("update_entity", build_edit_args("2", json!({"find": "Old", "replace": "New"}))),
        ("submit_for_review", json!({"id": "/a"})),
        ("add_to_workstream", json!({"id": "/a", "workstream": "Spring"})),
        ("add_comment", json!({"comments": [{"id": "1", "text": "A"}, {"id": "/a", "text": "B"}]})),
        ("publish_entity", json!({"id": "/a", "revision": "2"})),
    ]
}

#[tokio::test]
async fn create_entity_saves_draft_with_revision_note() {
    let cms = Fake::with_revisions([]);
    let created = cms.call("create_entity", json!({"title": "Open day", "body": "Come."})).await;
    assert_eq!(created.json(), json!({"id": "100", "revision": "1", "status": "draft"}));
    assert!(matches!(&created.effects[..], [Effect::Drafted(draft)] if draft.title == "Open day"));
    assert_eq!(cms.state().notes, ["Drafted by Site agent for task Weekly news"]);
}

#[tokio::test]
async fn create_entity_uses_authorized_path_and_site_locale() {
    let cms = Fake::with_revisions([]);
    let args = |tag| json!({"title": "T", "body": "", "path": "news/%2e%2e/legal/", "locale": tag});
    assert_eq!(cms.get_target("create_entity", args("FR")).as_deref(), Some("/legal"));
    cms.call("create_entity", args("FR")).await;
    let saved = cms.state().revisions[0].clone();
    assert_eq!((&*saved.path, saved.locale.as_deref()), ("/legal", Some("fr")));
    assert!(cms.call("create_entity", args("de")).await.error().contains("en-GB, fr"));
    let encoded_twice = json!({"title": "T", "body": "", "path": "/news/%252e%252e/legal"});
    assert!(cms.call("create_entity", encoded_twice).await.error().contains("must be plain"));
}

#[tokio::test]
async fn update_entity_by_path_enforces_permissions_on_id() {
    for (permission, expected_error) in
        [(READ, "Nothing that you may read"), (UPDATE, "lack the permission `content.update`")]
    {
        let cms = Fake::with_revisions([build_page(1, "/a", "Old")]);
        cms.state().denied.push((permission, "1"));
        let outcome =
            cms.call("update_entity", build_edit_args("1", json!({"replace": "New"}))).await;
        assert!(outcome.error().contains(expected_error), "{}", outcome.error());
        assert_eq!(cms.state().revisions.len(), 1);
    }
}

#[tokio::test]
async fn update_entity_changes_only_matched_text() {
    let rest = "Unseen words. ".repeat(100);
    let cms = Fake::with_revisions([build_page(1, "/a", &format!("One\r\ntwo. {rest}"))]);
    let edits =
        json!([{"find": "One\ntwo", "replace": "1\n2"}, {"field": "title", "replace": "T"}]);
    cms.call("update_entity", json!({"id": "1", "revision": "1", "edits": edits})).await.json();
    let saved = cms.state().revisions[1].clone();
    assert_eq!((saved.text("body"), &*saved.title), (&*format!("1\r\n2. {rest}"), "T"));
}

#[tokio::test]
async fn update_entity_rejects_invalid_edits_and_saves_nothing() {
    let cms = Fake::with_revisions([build_page(1, "/a", &format!("aaa {}", "word ".repeat(100)))]);
    for (args, expected_error) in [
        (build_edit_args("1", json!({"replace": "The part I saw"})), "too long to set whole"),
        (build_edit_args("1", json!({"find": "word", "replace": ""})), "more than once"),
        (build_edit_args("1", json!({"find": "aa", "replace": ""})), "more than once"),
        (build_edit_args("1", json!({"find": "absent", "replace": ""})), "Copy it exactly"),
        (build_edit_args("1", json!({"find": "aaa", "replace": "aaa"})), "change nothing"),
        (build_edit_args("1", json!({"field": "title", "replace": " "})), "without a title"),
        (
            build_edit_args("1", json!({"field": "status", "replace": "live"})),
            "title, body, description",
        ),
        (build_edit_args("1", json!({"field": "title", "search": "A", "replace": "B"})), "search"),
        (build_edit_args("0", json!({"find": "aaa", "replace": ""})), "not the newest revision"),
    ] {
        let outcome = cms.call("update_entity", args).await;
        assert!(outcome.error().contains(expected_error), "{}", outcome.error());
        assert_eq!((outcome.effects.len(), cms.state().revisions.len()), (0, 1));
    }
}

#[tokio::test]
async fn locked_entity_rejects_every_write_except_add_comment() {
    for (tool, args) in list_write_calls().into_iter().skip(1) {
        let mut locked = build_draft(1, "/a", "Old");
        locked.locked = true;
        let outcome = Fake::with_revisions([locked]).call(tool, args).await;
        match tool {
            "add_comment" => assert_eq!(outcome.json()["saved"], 2),
            _ => assert!(outcome.error().contains("locked"), "{tool}"),
        }
    }
}

#[tokio::test]
async fn write_retry_returns_same_result_and_effects_after_entity_is_deleted() {
    for (tool, args) in list_write_calls() {
        let cms = Fake::with_revisions([build_draft(1, "/a", "Old")]);
        let first = cms.call_with_key("key", 1_000, tool, args.clone()).await;
        assert!(first.result.is_ok() && !first.effects.is_empty(), "{tool}");
        let write_count = cms.state().notes.len();
        for _ in 0..2 {
            let retry = cms.call_with_key("key", 1_000, tool, args.clone()).await;
            assert_eq!((&retry.result, &retry.effects), (&first.result, &first.effects));
            cms.state().revisions.clear();
        }
        let other = cms
            .call_with_key("key", 1_000, "create_entity", json!({"title": "X", "body": ""}))
            .await;
        assert!(other.error().contains("used for another write"));
        assert_eq!((cms.state().notes.len(), other.effects.len()), (write_count, 0));
    }
}

#[tokio::test]
async fn write_with_lost_response_is_outcome_unknown_until_retried() {
    for (tool, args) in list_write_calls() {
        let cms = Fake::with_revisions([build_draft(1, "/a", "Old")]);
        cms.state().lose_next_reply = true;
        let first_attempt = cms.call_with_key("key", 1_000, tool, args.clone()).await;
        assert!(first_attempt.result.unwrap_err().is_outcome_unknown());
        let retry = cms.call_with_key("key", 1_000, tool, args).await;
        assert_eq!(retry.effects.len(), cms.state().notes.len(), "{tool}");
    }
}

#[tokio::test]
async fn add_comment_reports_first_failed_comment() {
    let cms = Fake::with_revisions([build_page(1, "/a", "")]);
    let notes = json!({"comments": [{"id": "1", "text": "A"}, {"id": "9", "text": "B"}]});
    let outcome = cms.call("add_comment", notes).await;
    assert_eq!((&outcome.json()["saved"], outcome.effects.len()), (&json!(1), 2));
    assert!(
        matches!(&outcome.effects[1], site_agent_tools::Effect::NotDone(reason) if reason.starts_with("Comment 2"))
    );
    assert!(outcome.json()["error"].as_str().unwrap().starts_with("Comment 2"));
}
