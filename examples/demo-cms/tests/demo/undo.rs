//! Undoing runs in the CMS.

use demo_cms::{Cms, Role, scripted};
use serde_json::json;
use site_agent_core::{Access, AgentForm, AgentId, RunId, Site, Undone};
use site_agent_testkit::Script;
use site_agent_tools::action;
use site_agent_tools::cms::Status;

use crate::{assert_error_contains, open_sample_site, request_proposal};

const ADMIN: Role = Role::Admin;

async fn undo_run(site: &Site, run: &RunId) -> Vec<Undone> {
    site.undo(ADMIN, run).await.unwrap().into_iter().map(|item| item.outcome).collect()
}

/// Accepts the proposal that `request` creates, and returns the id of the run that applied it.
async fn apply_request(site: &Site, request: &str) -> RunId {
    let accepted =
        site.accept(ADMIN, &request_proposal(site, ADMIN, request).await.id).await.unwrap();
    accepted.ending.unwrap().run.unwrap()
}

/// Serializes every page as a viewer and an admin see it, without revision history.
async fn snapshot_pages(cms: &Cms) -> String {
    let mut snapshot = String::new();
    for role in [Role::Viewer, ADMIN] {
        for page in cms.list_pages(role).await.unwrap() {
            let mut page = cms.get_page(role, &page.id).await.unwrap();
            page.revisions.clear();
            page.revision = 0;
            snapshot += &format!(
                "{page:?}\n{:?}\n",
                cms.serve_page(&page.summary.path, None).await.unwrap()
            );
        }
    }
    snapshot
}

#[tokio::test]
async fn undo_in_reverse_order_restores_the_site() {
    let mut requests = [
        "Draft a post about ladders",
        "Shorten /visit",
        "Shorten /visit",
        "Shorten /membership",
        "Comment on the stale pages",
        "Publish /van",
        "Change the tagline to Hello",
        "Change the tagline to Goodbye",
        "Install reading-time",
        "Add /contact to the menu",
    ];
    for seed in 0..3 {
        let (cms, site, _data_directory) = open_sample_site(scripted()).await;
        let agent = site.set_access(ADMIN, AgentId::site_agent(), action::PUBLISH, Access::Ask);
        let mut agent = agent.await.unwrap();
        agent.form.role = "editor".into();
        site.edit_agent(ADMIN, &agent.id, agent.revision, agent.form).await.unwrap();
        fastrand::Rng::with_seed(seed).shuffle(&mut requests);
        let mut applied_runs = Vec::new();
        for request in requests {
            let before = snapshot_pages(&cms).await;
            let run = site.ask(ADMIN, request).await.unwrap();
            let id = match run.result.proposals.first() {
                Some(proposal_id) => {
                    site.accept(ADMIN, proposal_id).await.unwrap().ending.unwrap().run.unwrap()
                }
                None => run.id,
            };
            assert_ne!(snapshot_pages(&cms).await, before, "{request}: {}", run.answer);
            applied_runs.push((request, id, before));
        }
        for (request, run, before) in applied_runs.into_iter().rev() {
            let outcomes = undo_run(&site, &run).await;
            assert!(
                outcomes.iter().all(|outcome| *outcome == Undone::Reversed),
                "{request}: {outcomes:?}"
            );
            assert_eq!(snapshot_pages(&cms).await, before, "{request}");
        }
    }
}

#[tokio::test]
async fn undo_refuses_entities_that_were_changed_or_are_depended_on() {
    let (cms, site, _data_directory) = open_sample_site(scripted()).await;
    let draft = site.ask(ADMIN, "Draft a post about ladders").await.unwrap().id;
    cms.approve(Role::Editor, "/ladders").await.unwrap();
    let tagline = apply_request(&site, "Change the tagline to Hello").await;
    cms.set_setting(ADMIN, "tagline", "Mine").await.unwrap();
    let form = apply_request(&site, "Set up a contact form").await;
    cms.submit_form("contact", &[("name", "Ada")]).await.unwrap();
    let module = apply_request(&site, "Install word-count").await;
    let dependent = apply_request(&site, "Install reading-time").await;

    let before = snapshot_pages(&cms).await;
    for run in [&draft, &tagline, &form, &module] {
        assert_eq!(undo_run(&site, run).await, [Undone::ChangedSince]);
    }
    assert_eq!(snapshot_pages(&cms).await, before);
    for run in [&dependent, &module] {
        assert_eq!(undo_run(&site, run).await, [Undone::Reversed]);
    }
}

#[tokio::test]
async fn undo_of_a_delegating_run_removes_the_specialists_draft() {
    let script =
        Script::new().call("delegate", json!({"specialist": "Writer", "instruction": "Go"}));
    let script = script.call("create_entity", json!({"title": "Owls", "body": "Hoot"}));
    let (cms, site, _data_directory) = open_sample_site(script.say("Drafted.").say("Done.")).await;
    let mut form = AgentForm::new("Writer");
    form.actions.extend(
        [action::DRAFT_CONTENT, action::SUBMIT_FOR_REVIEW].map(|name| (name.into(), Access::Allow)),
    );
    site.create_specialist(ADMIN, AgentId::site_agent(), form).await.unwrap();
    let run = site.ask(ADMIN, "Go").await.unwrap();
    assert_eq!(cms.get_page(ADMIN, "/owls").await.unwrap().summary.status, Status::InReview);
    assert_eq!(undo_run(&site, &run.id).await, [Undone::Reversed]);
    assert_error_contains(cms.get_page(ADMIN, "/owls").await, "there is no page");
}
