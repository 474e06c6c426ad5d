//! A person's unsubmitted draft, on a host that names its authors and on one that does not.

use chrono::Utc;
use demo_cms::{Cms, Role, SITE};
use serde_json::{Value, json};
use site_agent_core::{
    Access, Agents, Ask, DraftPlace, MemoryStore, Mode, ResultKind, Run, RunStatus, Site, TaskForm,
};
use site_agent_testkit::{Script, Turn};
use site_agent_tools::cms::{self, Content, Drafts, Entity, Status, View, Write, field};
use site_agent_tools::{Idempotency, action};

use crate::faulty::{Fault, FaultyCms};
use crate::open_sample_cms;

const PATH: &str = "/visit";
const UNFINISHED: &str = "Prices are not confirmed.";
/// The second fault is in no method that these tests use.
const HOSTS: [(Fault, &str); 2] = [
    (Fault::OmitsAuthors, "may hold a person's unsubmitted work"),
    (Fault::UndoDoesNothing, "holds unsubmitted work by"),
];

async fn create_site(cms: &Cms, fault: Fault, model: Script) -> Site {
    let builder =
        Agents::builder(FaultyCms { cms: cms.clone(), fault }, MemoryStore::new()).provider(model);
    let site = builder.tools(cms::drafts()).tools(cms::review()).build().unwrap().site(SITE);
    site.set_mode(Role::Admin, Mode::Write).await.unwrap();
    site
}

async fn get_latest(cms: &Cms) -> Entity {
    cms.get(&SITE.into(), View::Latest, PATH).await.unwrap().unwrap()
}

async fn save_authors_draft(cms: &Cms) {
    let page = get_latest(cms).await;
    let body = format!("{}\n\n{UNFINISHED}", page.text(field::BODY));
    let idempotency =
        Idempotency { key: format!("person:{}", page.revision), digest: String::new() };
    let write = Write::new(SITE.into(), Role::Author.user(), Utc::now(), idempotency);
    cms.update(&write, &page.field(field::BODY, body)).await.unwrap();
}

fn create_title_edit(revision: u32) -> Value {
    let edits = json!([{"field": "title", "replace": format!("Title after {revision}")}]);
    json!({"id": PATH, "revision": revision.to_string(), "edits": edits})
}

#[track_caller]
fn assert_left_as_draft(run: &Run, expected_reason: &str) {
    let [draft] = &run.result.drafts[..] else { panic!("expected one draft: {run:?}") };
    assert_eq!(draft.place, DraftPlace::Drafts);
    assert!(
        draft.left_because.as_ref().is_some_and(|reason| reason.contains(expected_reason)),
        "{draft:?}"
    );
}

#[tokio::test]
async fn editing_another_users_draft_is_a_proposal_and_accepting_it_submits_nothing() {
    for (fault, expected_text) in HOSTS {
        let (cms, _data_directory) = open_sample_cms().await;
        save_authors_draft(&cms).await;
        let model = Script::new().call("update_entity", create_title_edit(2)).say("Proposed.");
        let site = create_site(&cms, fault, model).await;
        let run = site.ask(Role::Editor, "Rename it").await.unwrap();
        assert_eq!(
            (run.status, get_latest(&cms).await.revision),
            (RunStatus::NeedsApproval, "2".into())
        );

        let applied = site.accept(Role::Editor, &run.result.proposals[0]).await.unwrap();
        assert!(applied.preview.title.contains(expected_text), "{}", applied.preview.title);
        let latest = get_latest(&cms).await;
        assert_eq!((latest.title.as_str(), latest.status), ("Title after 2", Status::Draft));
        let approval = site.run(Role::Editor, &applied.ending.unwrap().run.unwrap()).await.unwrap();
        assert_left_as_draft(&approval, expected_text);
    }
}

#[tokio::test]
async fn authors_own_draft_is_edited_without_approval_and_stays_a_draft() {
    let (cms, _data_directory) = open_sample_cms().await;
    save_authors_draft(&cms).await;
    let model = Script::new()
        .call("update_entity", create_title_edit(2))
        .call("update_entity", create_title_edit(3));
    let model = model.say("Edited.").call("update_entity", create_title_edit(4)).say("Proposed.");
    let site = create_site(&cms, HOSTS[1].0, model).await;
    let run = site.ask(Role::Author, "Rename it twice").await.unwrap();
    assert_eq!(run.status, RunStatus::Succeeded);
    assert_left_as_draft(&run, HOSTS[1].1);

    // The agent's revisions on top do not hide the author's work from an unattended run.
    let mut form = TaskForm::new("Rename", "Rename it.");
    form.result = ResultKind::Drafts;
    let task = site.create_task(Role::Author, form).await.unwrap();
    assert_eq!(
        site.run_task(Role::Author, &task.id).await.unwrap().status,
        RunStatus::NeedsApproval
    );
    assert_eq!(get_latest(&cms).await.status, Status::Draft);
}

#[tokio::test]
async fn submitting_a_persons_draft_needs_approval_with_its_text_in_view() {
    for (fault, _) in HOSTS {
        let (cms, _data_directory) = open_sample_cms().await;
        save_authors_draft(&cms).await;
        let model = Script::new().call("submit_for_review", json!({"id": PATH})).say("Proposed.");
        let site = create_site(&cms, fault, model).await;
        let run = site.ask(Role::Author, "Check my draft").await.unwrap();
        assert_eq!(get_latest(&cms).await.status, Status::Draft);

        let applied = site.accept(Role::Author, &run.result.proposals[0]).await.unwrap();
        assert!(json!(applied.preview.changes).to_string().contains(UNFINISHED));
        assert_eq!(get_latest(&cms).await.status, Status::InReview);
    }
}

#[tokio::test]
async fn a_runs_own_revisions_need_no_approval_and_go_to_review() {
    for (fault, _) in HOSTS {
        let (cms, _data_directory) = open_sample_cms().await;
        let model = Script::new()
            .call("update_entity", create_title_edit(1))
            .call("update_entity", create_title_edit(2));
        let site = create_site(&cms, fault, model.say("Edited.")).await;
        let run = site.ask(Role::Editor, "Rename it twice").await.unwrap();
        assert_eq!(
            (run.status, &run.result.drafts[0].place),
            (RunStatus::Succeeded, &DraftPlace::Review)
        );
    }
}

#[tokio::test]
async fn automatic_submission_skips_a_draft_that_a_user_saved_after_the_run() {
    for (fault, _) in HOSTS {
        let (cms, _data_directory) = open_sample_cms().await;
        let stalled_turn = Turn::say("").delay(std::time::Duration::from_hours(1));
        let model = Script::new().call("update_entity", create_title_edit(1)).then(stalled_turn);
        let site = create_site(&cms, fault, model.clone()).await;
        let id = site.start(Role::Editor, "Rename it").await.unwrap();
        while model.seen().len() < 2 {
            tokio::task::yield_now().await;
        }
        save_authors_draft(&cms).await;
        site.stop(Role::Editor, &id).await.unwrap();

        let run = site.wait(Role::Editor, &id).await.unwrap();
        assert_left_as_draft(&run, "Someone changed it after this run");
        assert_eq!(get_latest(&cms).await.status, Status::Draft);
    }
}

#[tokio::test]
async fn page_operations_on_a_persons_draft_name_the_author_and_submit_nothing() {
    let content = json!({"heading": "Come and see us"});
    let operation =
        json!({"op": "update_block_content", "page": PATH, "module": "m1", "content": content});
    let model = Script::new().call("propose_page_changes", json!({"operations": [operation]}));
    let (cms, site, _data_directory) = crate::open_sample_site(model.say("Proposed.")).await;
    save_authors_draft(&cms).await;
    let proposal = crate::request_proposal(
        &site,
        Role::Editor,
        Ask::new("Change the heading").agent("builder"),
    )
    .await;
    assert!(proposal.preview.title.contains(HOSTS[1].1), "{}", proposal.preview.title);
    site.accept(Role::Editor, &proposal.id).await.unwrap();
    assert_eq!(get_latest(&cms).await.status, Status::Draft);
}

#[tokio::test]
async fn publish_entity_rejects_a_time_instead_of_publishing_now() {
    let arguments = json!({"id": PATH, "revision": "1", "at": "2027-06-01T08:00:00Z"});
    let model = Script::new().call("publish_entity", arguments).say("I cannot schedule it.");
    let (_cms, site, _data_directory) = crate::open_sample_site(model).await;
    site.set_access(Role::Admin, "site", action::PUBLISH, Access::Allow).await.unwrap();
    let run = site.ask(Role::Editor, "Publish it in June").await.unwrap();
    assert!(run.result.not_done[0].reason.contains("'at'"), "{:?}", run.result.not_done);
}
