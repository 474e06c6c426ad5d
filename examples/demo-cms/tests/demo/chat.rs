//! The requests that the scripted model understands.

use demo_cms::{Role, SITE, scripted};
use serde_json::json;
use site_agent_core::{Access, AgentId, Ask, ChecklistItemStatus, Item, RunStatus};
use site_agent_testkit::{FnProvider, Script, Turn};
use site_agent_tools::cms::Installs;

use crate::{assert_error_contains, open_sample_site, request_proposal};

const ADMIN: Role = Role::Admin;

#[tokio::test]
async fn scripted_model_answers_each_request_from_its_tool() {
    let (_cms, site, _data_directory) = open_sample_site(scripted()).await;
    for (request, expected) in [
        ("Where do I change the logo?", "Open [Settings](</cms/settings>)"),
        ("Show me last month's form submissions", "/cms/submission?since="),
        ("Why can't I publish this?", "/cms/help/content#drafts-and-publishing"),
        ("Where is the library?", "Old Goods Yard"),
        ("What is the tagline?", "Borrow more, buy less"),
        ("Which pages are out of date?", "[Contact the library](</contact>), 2023-11-08"),
        ("Are there broken links?", "/safety-induction leads nowhere"),
        ("Which pages are slowest?", "`/images/shed.jpg`: 2400 kB"),
        ("How many visits did we have?", "`search.example`"),
        ("Which drafts are there?", "“A van for hire” at /van"),
        ("List my tasks", "Broken links: Every Tuesday at 8:00"),
    ] {
        let run = site.ask(ADMIN, request).await.unwrap();
        assert!(run.answer.contains(expected), "{request}: {}", run.answer);
    }
    let selection_request = Ask::new("Check this page").selected(Item::new("page", "/catalogue"));
    assert!(
        site.ask(ADMIN, selection_request)
            .await
            .unwrap()
            .answer
            .contains("Pages checked: 1. Problems: 3.")
    );
}

#[tokio::test]
async fn suggestions_depend_on_site_state_and_role_and_each_succeeds() {
    let (_cms, site, _data_directory) = open_sample_site(scripted()).await;
    let before = site.suggestions(ADMIN).await.unwrap();
    for request in &before {
        let run = site.ask(ADMIN, request.as_str()).await.unwrap();
        let steps = site.steps(ADMIN, &run.id).await.unwrap();
        assert!(
            !run.answer.contains("not done") && steps[0].tool != "search_site",
            "{request}: {}",
            run.answer
        );
        for id in &run.result.proposals {
            site.accept(ADMIN, id).await.unwrap();
        }
    }
    site.ask(ADMIN, "Draft a post about ladders").await.unwrap();
    let after = site.suggestions(ADMIN).await.unwrap();
    let removed = Vec::from_iter(before.iter().filter(|request| !after.contains(request)));
    assert_eq!(removed, ["Set up a contact form", "Turn on the cookie banner"]);
    assert_eq!(after[0], "Which drafts are waiting for review?");
    let viewer_suggestions = site.suggestions(Role::Viewer).await.unwrap();
    assert_eq!(viewer_suggestions, ["Check the site for problems", "Which pages are out of date?"]);
}

#[tokio::test]
async fn recurring_request_creates_a_runnable_task() {
    let (_cms, site, _data_directory) = open_sample_site(scripted()).await;
    for (request, name, schedule) in [
        (
            "Every Friday at 9:30, send me the broken links.",
            "Send me the broken links",
            "Every Friday at 9:30",
        ),
        ("Make a weekly task to check the site", "Check the site", "Every Monday at 8:00"),
        (
            "Draft a post about ladders every day at 7am",
            "Draft a post about ladders",
            "Every day at 7:00",
        ),
    ] {
        let task = request_proposal(&site, ADMIN, request).await;
        let details = &task.preview.details;
        assert_eq!(
            (details["form"]["name"].as_str(), details["when"].as_str()),
            (Some(name), Some(schedule))
        );
        site.accept(ADMIN, &task.id).await.unwrap();
        let run = site.run_task(ADMIN, &task.id.as_str().into()).await.unwrap();
        assert!(!run.result.findings.is_empty() || !run.result.drafts.is_empty(), "{}", run.answer);
    }
    let pause = request_proposal(&site, ADMIN, "Pause the task Stale content").await;
    assert_eq!(pause.preview.title, "Pause the task “Stale content”");
}

#[tokio::test]
async fn launch_checklist_advances_one_proposal_at_a_time() {
    let (_cms, site, _data_directory) = open_sample_site(scripted()).await;
    let form = request_proposal(&site, ADMIN, "Help me launch the site").await;
    let create_next_request = || Ask::new("Next").thread(form.thread.clone());
    assert!(site.ask(ADMIN, create_next_request()).await.unwrap().result.proposals.is_empty());
    site.accept(ADMIN, &form.id).await.unwrap();
    site.accept(ADMIN, &request_proposal(&site, ADMIN, create_next_request()).await.id)
        .await
        .unwrap();
    assert!(site.ask(ADMIN, create_next_request()).await.unwrap().answer.contains("Problems: 11"));
    let checklist = site.checklist(ADMIN, form.thread.as_ref().unwrap()).await.unwrap().unwrap();
    let statuses = Vec::from_iter(checklist.items.iter().map(|item| item.status));
    assert_eq!(
        statuses,
        [ChecklistItemStatus::Applied, ChecklistItemStatus::Applied, ChecklistItemStatus::Ticked]
    );
}

#[tokio::test]
async fn proposed_specialist_accepts_delegation() {
    let (_cms, site, _data_directory) = open_sample_site(scripted()).await;
    site.accept(
        ADMIN,
        &request_proposal(&site, ADMIN, "Set up an accessibility reviewer").await.id,
    )
    .await
    .unwrap();
    let run = site.ask(ADMIN, "Ask the reviewer to check /news").await.unwrap();
    assert!(run.answer.contains("Pages checked: 2."), "{}", run.answer);
}

#[tokio::test]
async fn render_screen_checks_permissions_and_escapes_content() {
    let (cms, _data_directory) = crate::open_sample_cms().await;
    cms.submit_form("volunteer", &[("name", "<script>")]).await.unwrap();
    let render_inbox =
        async |role: Role, query| cms.render_screen(&role.user(), "/cms/submission", query).await;
    assert!(
        render_inbox(Role::Author, "form=volunteer")
            .await
            .unwrap()
            .unwrap()
            .contains("&lt;script&gt;")
    );
    assert!(
        !render_inbox(Role::Author, "before=2001-01-01").await.unwrap().unwrap().contains("<tr>")
    );
    assert_error_contains(render_inbox(Role::Viewer, "").await, "lacks `submissions.read`");
    assert_eq!(cms.render_screen(&ADMIN.user(), "/cms/users", "").await.unwrap(), None);
}

#[tokio::test]
async fn module_tool_is_disabled_until_allowed() {
    let model = FnProvider::new(|model_request| match model_request.outputs().last() {
        None => Turn::call("count_words", r#"{"path": "/catalogue"}"#),
        Some(output) => Turn::say(&output.content),
    });
    let (cms, site, _data_directory) = open_sample_site(model).await;
    let count_words = async || site.ask(ADMIN, "Count").await.unwrap().answer;
    assert!(count_words().await.contains("turned off"));
    site.set_access(ADMIN, AgentId::site_agent(), "count_words", Access::Allow).await.unwrap();
    assert!(count_words().await.contains("not installed"));
    let plan = cms.plan_install(&SITE.into(), "word-count").await.unwrap();
    cms.install(&crate::host::create_write("1"), &plan).await.unwrap();
    assert_eq!(count_words().await, "55");
}

#[tokio::test]
async fn translation_is_saved_as_a_draft_in_its_locale() {
    let translate = json!({"job": "translate", "text": "Hello", "how": "French"});
    let script = Script::new().call("assist_text", json!({"job": "translate", "text": "Hello"}));
    let script = script.call("assist_text", translate).say(" Bonjour ");
    let script =
        script.call("create_entity", json!({"title": "Bonjour", "body": "", "locale": "fr-CA"}));
    let (cms, site, _data_directory) = open_sample_site(script.say("Done.")).await;
    let run = site.ask(ADMIN, "Translate").await.unwrap();
    let steps = site.steps(ADMIN, &run.id).await.unwrap();
    assert_eq!(steps[0].output, "Give the language in `how`.");
    assert_eq!(steps[1].output, r#"{"text":"Bonjour","characters":7}"#);
    cms.approve(Role::Editor, "/bonjour").await.unwrap();
    assert!(cms.serve_page("/bonjour", None).await.unwrap().unwrap().contains(r#"lang="fr""#));
}

#[tokio::test]
async fn context_window_of_8192_tokens_fits_the_tools_and_three_results() {
    let model = FnProvider::new(|model_request| match model_request.outputs().len() {
        0 => Turn::call("search_site", r#"{"query": "tool library members"}"#),
        1 => Turn::call("audit_site", "{}"),
        2 => Turn::call("get_entity", r#"{"id": "/membership"}"#),
        _ if model_request.outputs().iter().any(|output| output.is_error) => {
            Turn::say("A call failed.")
        }
        _ => Turn::say(format!("{} tools", model_request.tools.len())),
    });
    let (_cms, site, _data_directory) = open_sample_site(model.context_window(8_192)).await;
    let run = site.ask(ADMIN, "Go").await.unwrap();
    assert_eq!(
        (run.status, run.answer.ends_with("tools")),
        (RunStatus::Succeeded, true),
        "{:?}",
        run.reason
    );
}
