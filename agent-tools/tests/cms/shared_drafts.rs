//! Entities that share a pending change, and entities with no revision.

use std::sync::Arc;

use serde_json::{Value, json};
use site_agent_tools::Effect;
use site_agent_tools::cms::{DraftAuthor, Entity, Status, WriteError};
use site_agent_tools::engine::ToolErrorKind;

use crate::fake::{Fake, build_draft, build_page};

/// `/menu` shares its pending change with `/fr/menu`, and with `/de/menu`, which has no draft.
fn create_site() -> Arc<Fake> {
    let mut draft = build_draft(1, "/menu", "Soup");
    draft.shares_draft_with = ["1", "2", "3", "deleted"].map(String::from).into();
    let mut translation = build_draft(2, "/fr/menu", "Soupe");
    translation.locale = Some("fr".into());
    let pages = [(1, "/menu", "Tea"), (2, "/fr/menu", "Thé"), (3, "/de/menu", "Tee")];
    let pages = pages.map(|(id, path, body)| build_page(id, path, body));
    Fake::with_revisions(pages.into_iter().chain([draft, translation]))
}

fn build_arguments() -> Value {
    json!({"id": "1", "revision": "2"})
}

fn edit_translation(cms: &Fake, edit: impl FnOnce(&mut Entity)) {
    edit(cms.state().revisions.last_mut().unwrap());
}

async fn approve(cms: &Arc<Fake>, tool: &str) {
    let preview = cms.preview(tool, &build_arguments()).await.unwrap();
    cms.state().approved = Some(Arc::new(preview));
}

#[tokio::test]
async fn publish_entity_shows_shared_drafts_and_needs_approval() {
    let cms = create_site();
    let preview = cms.preview("publish_entity", &build_arguments()).await.unwrap();
    assert_eq!(preview.title, "Publish “Soup”, together with /fr/menu [fr]");
    assert!(preview.asks);
    let change = preview.changes.last().unwrap();
    assert_eq!(change.field, "/fr/menu [fr]: Body");
    assert_eq!((&change.before, &change.after), (&json!("Thé"), &json!("Soupe")));

    let outcome = cms.call("publish_entity", build_arguments()).await;
    assert!(outcome.error().contains("a person must approve"), "{}", outcome.error());
    assert_eq!(cms.state().revisions.len(), 5);
}

#[tokio::test]
async fn publish_entity_reports_every_entity_also_after_a_lost_reply() {
    let cms = create_site();
    approve(&cms, "publish_entity").await;
    cms.state().lose_next_reply = true;
    let publish =
        async || cms.call_with_key("key", 16_000, "publish_entity", build_arguments()).await;
    assert!(publish().await.result.unwrap_err().is_outcome_unknown());
    let outcome = publish().await;
    assert_eq!(outcome.json()["shared_ids"], json!(["2"]));
    std::assert_matches!(
        &outcome.effects[..],
        [Effect::Published(first), Effect::Published(second)] if first.id == "1" && second.id == "2"
    );
}

#[tokio::test]
async fn approval_is_stale_when_a_shared_draft_is_edited_or_added() {
    let changes: [fn(&Fake); 2] = [
        |cms| edit_translation(cms, |draft| draft.revision = "3".into()),
        |cms| cms.state().revisions.push(build_draft(3, "/de/menu", "Suppe")),
    ];
    for tool in ["publish_entity", "submit_for_review"] {
        for change in changes {
            let cms = create_site();
            approve(&cms, tool).await;
            change(&cms);
            let error = cms.call(tool, build_arguments()).await.result.unwrap_err();
            assert_eq!(error.failure(), ToolErrorKind::Stale, "{tool}");
        }
    }
}

#[tokio::test]
async fn missing_permission_on_a_shared_draft_refuses_without_naming_it() {
    for (tool, permission) in [
        ("publish_entity", "content.read"),
        ("publish_entity", "content.read_drafts"),
        ("publish_entity", "content.publish"),
        ("submit_for_review", "content.submit"),
    ] {
        let cms = create_site();
        cms.state().denied.push((permission, "2"));
        let expected = format!(
            "Nothing changed: the draft shares its pending change with an entity on which you lack \
             the permission `{permission}`."
        );
        assert_eq!(cms.preview(tool, &build_arguments()).await.unwrap_err().message(), expected);
        assert_eq!(cms.call(tool, build_arguments()).await.error(), expected);
    }
}

#[tokio::test]
async fn submit_for_review_asks_only_for_a_persons_work_in_a_shared_draft() {
    let cms = create_site();
    assert!(!cms.preview("submit_for_review", &build_arguments()).await.unwrap().asks);

    let author = DraftAuthor::new("ann", "Ann");
    edit_translation(&cms, |draft| draft.unsubmitted_by = Some(vec![author]));
    let preview = cms.preview("submit_for_review", &build_arguments()).await.unwrap();
    assert!(preview.asks);
    assert!(preview.title.ends_with("/fr/menu [fr] (it holds unsubmitted work by Ann)"));
    let outcome = cms.call("submit_for_review", build_arguments()).await;
    assert!(outcome.error().contains("unsubmitted work by Ann"), "{}", outcome.error());

    approve(&cms, "submit_for_review").await;
    let effects = cms.call("submit_for_review", build_arguments()).await.effects;
    std::assert_matches!(&effects[..], [Effect::Submitted(_), Effect::Submitted(_)]);
}

#[tokio::test]
async fn locked_or_too_many_shared_drafts_are_refused() {
    let cms = create_site();
    edit_translation(&cms, |draft| draft.locked = true);
    assert!(cms.call("submit_for_review", build_arguments()).await.error().contains("locked"));
    cms.state().revisions[3].shares_draft_with = (2..203).map(|id| id.to_string()).collect();
    let outcome = cms.call("submit_for_review", build_arguments()).await;
    assert!(outcome.error().contains("201 other entities"), "{}", outcome.error());
}

#[tokio::test]
async fn check_against_compares_the_content_where_the_revision_is_empty() {
    let stored = Entity::new(1, "/a", "A", Status::Published, "").field("body", "bc");
    let cms = Fake::with_revisions([stored.clone()]);
    let mut loaded = stored.clone();
    let output = cms.call("get_entity", json!({"id": "1"})).await.json();
    loaded.revision = output["revision"].as_str().unwrap().into();
    assert_eq!(loaded.revision.len(), 16);
    loaded.check_against(Some(&stored)).unwrap();
    stored.check_against(Some(&stored.clone().field("summary", ""))).unwrap();

    let changes: [fn(&mut Entity); 6] = [
        |entity| entity.title = "B".into(),
        |entity| entity.path = "/b".into(),
        |entity| entity.status = Status::Draft,
        |entity| entity.fields = [("body".into(), "b".into())].into(),
        |entity| entity.fields = [("bodyb".into(), "c".into())].into(),
        |entity| entity.shares_draft_with = vec!["2".into()],
    ];
    for change in changes {
        let mut newest = stored.clone();
        change(&mut newest);
        for entity in [&loaded, &stored] {
            std::assert_matches!(entity.check_against(Some(&newest)), Err(WriteError::Stale));
        }
    }
}
