//! Proposals for drafts, settings, installs and structure, from request to application.

use demo_cms::{Role, scripted};
use serde_json::json;
use site_agent_core::{
    Access, AgentId, AuditFilter, Mode, Paging, ProposalStatus, Site, StepStatus,
};
use site_agent_tools::action;
use site_agent_tools::cms::{Content, Status};

use crate::{
    assert_error_contains, assert_proposal_closed, get_change_rows, open_sample_site,
    request_proposal,
};

const ADMIN: Role = Role::Admin;

async fn require_draft_approval(site: &Site) {
    site.set_access(ADMIN, AgentId::site_agent(), action::DRAFT_CONTENT, Access::Ask)
        .await
        .unwrap();
}

#[tokio::test]
async fn writes_need_write_mode_and_approval_and_the_audit_log_omits_content() {
    let (cms, site, _data_directory) = open_sample_site(scripted()).await;
    site.set_mode(ADMIN, Mode::ReadOnly).await.unwrap();
    require_draft_approval(&site).await;
    let request = "Create a draft titled ‘Site Agent test’.";
    let get_draft =
        async || cms.get_page(ADMIN, "/site-agent-test").await.ok().map(|page| page.summary);

    let versions =
        site.ask(ADMIN, "What version of the CMS and SQLite am I running?").await.unwrap();
    assert!(
        versions.answer.contains(concat!("demo-cms ", env!("CARGO_PKG_VERSION"))),
        "{}",
        versions.answer
    );
    assert!(versions.answer.contains("SQLite 3."));

    let refused = site.ask(ADMIN, request).await.unwrap();
    assert!(refused.answer.contains("read-only") && refused.result.proposals.is_empty());

    site.set_mode(ADMIN, Mode::Write).await.unwrap();
    let first = request_proposal(&site, ADMIN, request).await;
    let expected_changes = json!([
        ["Title", null, "Site Agent test"],
        ["Body", null, "The site has nothing yet on Site Agent test."],
        ["Type", null, "Page"]
    ]);
    assert_eq!(
        get_change_rows(&first).as_array().unwrap()[..3],
        expected_changes.as_array().unwrap()[..]
    );
    assert_eq!(get_draft().await, None);

    site.decline(ADMIN, &first.id).await.unwrap();
    assert_proposal_closed(site.accept(ADMIN, &first.id).await);
    assert_eq!(get_draft().await, None);

    site.accept(ADMIN, &request_proposal(&site, ADMIN, request).await.id).await.unwrap();
    assert_ne!(get_draft().await.unwrap().status, Status::Published);

    let tagline = request_proposal(&site, ADMIN, "Change the tagline to “Zebras borrow too”").await;
    assert_eq!(
        get_change_rows(&tagline),
        json!([["tagline", "Borrow more, buy less", "Zebras borrow too"]])
    );
    assert!(!cms.serve_page("/", None).await.unwrap().unwrap().contains("Zebras"));
    site.accept(ADMIN, &tagline.id).await.unwrap();
    assert!(cms.serve_page("/", None).await.unwrap().unwrap().contains("Zebras borrow too"));

    let paging = Paging { cursor: None, limit: Some(200) };
    let rows = site.audit(ADMIN, &AuditFilter::default(), &paging).await.unwrap().items;
    let count_events = |event: &str, tool: &str| {
        let rows =
            rows.iter().filter(|row| row.event == event && row.tool.as_deref() == Some(tool));
        rows.filter(|row| event != "tool.called" || row.outcome == StepStatus::Done).count()
    };
    let events = ["proposal.created", "proposal.declined", "proposal.accepted", "tool.called"];
    assert_eq!(events.map(|event| count_events(event, "create_entity")), [2, 1, 1, 1]);
    assert_eq!(events.map(|event| count_events(event, "propose_settings_change")), [1, 0, 1, 1]);
    let rows = serde_json::to_string(&rows).unwrap();
    assert!(
        !["Zebras", "Borrow", "Agent test"].iter().any(|content| rows.contains(content)),
        "{rows}"
    );
}

#[tokio::test]
async fn proposal_is_stale_after_its_page_or_setting_changes() {
    let (cms, site, _data_directory) = open_sample_site(scripted()).await;
    let tagline = request_proposal(&site, ADMIN, "Set the tagline to Hello").await;
    cms.set_setting(Role::Manager, "tagline", "A person's").await.unwrap();
    require_draft_approval(&site).await;
    let edit = request_proposal(&site, ADMIN, "Shorten /visit").await;
    let concurrent_edit = request_proposal(&site, Role::Editor, "Shorten /visit").await;
    site.accept(Role::Editor, &concurrent_edit.id).await.unwrap();
    for stale in [tagline, edit] {
        assert_proposal_closed(site.accept(ADMIN, &stale.id).await);
        assert_eq!(site.proposal(ADMIN, &stale.id).await.unwrap().status, ProposalStatus::Stale);
    }
    assert!(
        cms.get_settings(ADMIN).await.unwrap().iter().any(|setting| setting.value == "A person's")
    );
    assert_eq!(cms.get_page(ADMIN, "/visit").await.unwrap().revisions.len(), 2);
}

#[tokio::test]
async fn install_proposal_lists_dependencies_and_requires_an_admin() {
    let (cms, site, _data_directory) = open_sample_site(scripted()).await;
    let install = request_proposal(&site, Role::Editor, "Install the reading time module").await;
    let dependencies = json!([{"name": "word-count", "version": "1.2.0", "capabilities": ["Read published pages", "Offer agents a tool"]}]);
    assert_eq!(install.preview.details["dependencies"], dependencies);
    let refused = site.accept(Role::Editor, &install.id).await.unwrap_err().to_string();
    assert!(refused.contains("modules.install"), "{refused}");
    site.ask_an_admin(Role::Editor, &install.id).await.unwrap();
    site.accept(ADMIN, &install.id).await.unwrap();
    assert!(cms.serve_page("/visit", None).await.unwrap().unwrap().contains("1 min read"));
}

#[tokio::test]
async fn change_that_the_host_rejects_creates_no_proposal() {
    let (_cms, site, _data_directory) = open_sample_site(scripted()).await;
    for (role, request, expected_reason) in [
        (ADMIN, "Install a shop", "The registry has no"),
        (ADMIN, "Add /van to the menu", "No published page is at"),
        (ADMIN, "Change the logo to https://other.example/a.png", "takes a path on this site"),
        (Role::Viewer, "Turn on the cookie banner", "settings.read"),
    ] {
        let run = site.ask(role, request).await.unwrap();
        assert!(
            run.result.proposals.is_empty() && run.answer.contains(expected_reason),
            "{}",
            run.answer
        );
    }
}

#[tokio::test]
async fn structure_proposal_is_applied_when_a_manager_accepts() {
    let (cms, site, _data_directory) = open_sample_site(scripted()).await;
    assert_error_contains(cms.submit_form("booking", &[]).await, "there is no form `booking`");
    for request in [
        "Add a booking form with name, tool and day",
        "Add /volunteer to the menu as Help out",
        "Add a content type called Recipe",
    ] {
        site.accept(Role::Manager, &request_proposal(&site, Role::Manager, request).await.id)
            .await
            .unwrap();
    }
    cms.submit_form("booking", &[("tool", "A drill"), ("day", "Monday")]).await.unwrap();
    assert!(
        cms.serve_page("/", None)
            .await
            .unwrap()
            .unwrap()
            .contains(r#"<a href="/volunteer">Help out</a>"#)
    );
    let types = cms.render_screen(&ADMIN.user(), "/cms/content_type", "").await.unwrap().unwrap();
    assert!(types.contains("/recipe"));
    assert_eq!(
        cms.schema(&demo_cms::SITE.into()).await.unwrap().get_type("recipe").unwrap().label,
        "Recipe"
    );
    let run = site.ask(Role::Manager, "Add a content type called Event").await.unwrap();
    assert!(run.answer.contains("That type is built in"), "{}", run.answer);
}

#[tokio::test]
async fn draft_page_from_brief_is_charged_to_the_run_and_works_after_approval() {
    let (cms, site, _data_directory) = open_sample_site(scripted()).await;
    let request = "Draft a page from this brief: We lend tents. Book by Friday!";
    let run = site.ask(Role::Author, request).await.unwrap();
    assert_eq!(run.result.drafts[0].entity.title, "We lend tents");
    let usage = site.usage(ADMIN, run.created_at).await.unwrap();
    assert_eq!(usage.iter().map(|agent| agent.tokens).sum::<u64>(), run.usage.tokens());

    require_draft_approval(&site).await;
    site.accept(Role::Author, &request_proposal(&site, Role::Author, request).await.id)
        .await
        .unwrap();
    assert_eq!(
        cms.get_page(ADMIN, "/we-lend-tents-2").await.unwrap().body,
        "We lend tents. Book by Friday!"
    );
}
