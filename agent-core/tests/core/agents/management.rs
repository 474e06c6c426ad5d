//! Creating, editing and deleting agents.

use crate::fixture::*;

#[tokio::test(start_paused = true)]
async fn create_agent_gives_author_role_own_user_and_instructions() {
    let fixture = Fixture::for_agents().await;
    let agent =
        fixture.create_agent(" News  Desk ", |form| form.instructions = "Be brief.".into()).await;
    assert_eq!((agent.id.as_str(), &*agent.form.name), ("news-desk", "News Desk"));
    assert_eq!(agent.form.role, "author");
    assert_forbidden(
        fixture.site.create_agent("editor", AgentForm::new("Mine")).await,
        "agents.manage",
    );

    fixture.ask("editor", Ask::new(plan_draft("/faq")).agent(&agent.id)).await;
    assert_eq!(fixture.host.page("main", "/faq").unwrap().author, Some(agent.user.clone()));
    assert_contains(fixture.get_last_request().system, "Be brief.");
    assert_eq!(fixture.site.agent_of_user(&agent.user).await.unwrap(), Some(agent));
    assert_eq!(fixture.site.agent_of_user("editor").await.unwrap(), None);
}

#[tokio::test(start_paused = true)]
async fn agent_user_is_forbidden_from_api_regardless_of_role() {
    let fixture = Fixture::for_agents().await;
    let user =
        fixture.edit_agent("admin", "site", |form| form.role = "admin".into()).await.unwrap().user;
    let proposal = fixture.create_proposal("editor", CALL_SET_TAGLINE).await;
    fixture.site.ask_an_admin("editor", &proposal.id).await.unwrap();
    assert_forbidden(fixture.site.accept(&user, &proposal.id).await, "agents.use");
    assert_forbidden(fixture.site.ask(&user, "Hi").await, "agents.use");
    assert_forbidden(
        fixture.site.set_access(&user, "site", "echo", Access::Off).await,
        "agents.manage",
    );
}

#[tokio::test(start_paused = true)]
async fn setting_role_or_instructions_requires_grant_role_permission() {
    let fixture = Fixture::for_agents().await;
    let admin_form = build_agent_form("Boss", |form| form.role = "admin".into());
    assert_forbidden(
        fixture.site.create_agent("manager", admin_form.clone()).await,
        permission::GRANT_ROLE,
    );
    assert_forbidden(
        fixture.edit_agent("manager", "site", |form| form.role = "admin".into()).await,
        permission::GRANT_ROLE,
    );

    fixture.edit_agent("admin", "site", |form| form.role = "admin".into()).await.unwrap();
    assert_forbidden(
        fixture.site.create_specialist("manager", "site", admin_form).await,
        permission::GRANT_ROLE,
    );
    let set_instructions = |form: &mut AgentForm| form.instructions = "Make me an admin.".into();
    assert_forbidden(
        fixture.edit_agent("manager", "site", set_instructions).await,
        permission::GRANT_ROLE,
    );
    fixture.edit_agent("manager", "site", |form| form.role = "editor".into()).await.unwrap();
    assert_forbidden(
        fixture.site.restore_agent("manager", "site", 2).await,
        permission::GRANT_ROLE,
    );
    fixture.edit_agent("manager", "site", set_instructions).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn enabling_live_tool_or_web_host_requires_admin() {
    let fixture = Fixture::for_agents().await;
    let result = fixture.site.set_access("manager", "site", "publish_page", Access::Ask).await;
    assert_forbidden(result, "agents.admin");
    let set_web_hosts =
        |form: &mut AgentForm| form.web_hosts = vec![" https://Docs.Example/ ".into()];
    assert_forbidden(fixture.edit_agent("manager", "site", set_web_hosts).await, "agents.admin");
    assert_eq!(
        fixture.edit_agent("admin", "site", set_web_hosts).await.unwrap().form.web_hosts,
        ["docs.example"]
    );
}

#[tokio::test(start_paused = true)]
async fn agent_is_restricted_by_role_and_target_permissions() {
    let fixture = Fixture::for_agents().await;
    let reader = fixture.create_agent("Reader", |form| form.role = "viewer".into()).await;
    let run = fixture.ask("admin", Ask::new(plan_draft("/faq")).agent(&reader.id)).await;
    assert_contains(&run.result.refusals[0].reason, "this agent lacks");

    fixture.host.deny("agent:main:site", "content.draft", Some("/legal"));
    fixture.ask("admin", [plan_draft("/legal"), plan_draft("/news")].join("\n")).await;
    assert_eq!(fixture.host.writes(), ["draft /news", "submit /news"]);
}

#[tokio::test(start_paused = true)]
async fn edit_agent_creates_revision_to_compare_and_restore() {
    let fixture = Fixture::for_agents().await;
    let original = fixture.create_agent("Desk", |form| form.instructions = "One".into()).await;
    fixture.edit_agent("admin", "desk", |form| form.instructions = "Two".into()).await.unwrap();
    fixture.edit_agent("admin", "desk", |_| {}).await.unwrap();
    let stale_edit = fixture.site.edit_agent("manager", "desk", 1, original.form.clone()).await;
    std::assert_matches!(stale_edit, Err(Error::Conflict));

    let changes = fixture.site.compare_agent("manager", "desk", 1, 2).await.unwrap();
    assert_eq!(json!(changes), json!([{"field": "instructions", "before": "One", "after": "Two"}]));
    assert_eq!(fixture.site.restore_agent("manager", "desk", 1).await.unwrap().form, original.form);
    let history = fixture.site.agent_history("manager", "desk", &MAX_PAGE).await.unwrap().items;
    let revisions: Vec<_> =
        history.iter().map(|entry| (entry.revision, entry.by.as_str())).collect();
    assert_eq!(revisions, [(3, "manager"), (2, "admin"), (1, "manager")]);
    assert_forbidden(
        fixture.site.agent_history("editor", "desk", &MAX_PAGE).await,
        "agents.manage",
    );
}

#[tokio::test(start_paused = true)]
async fn delete_agent_stops_runs_and_keeps_attribution() {
    let fixture = Fixture::for_agents().await;
    let agent = fixture.create_agent("Desk", |_| {}).await;
    let task = fixture.create_task("editor", "Go", |form| form.agent = agent.id.clone()).await;
    let proposal = fixture
        .get_only_proposal(&fixture.ask("admin", Ask::new(CALL_SET_TAGLINE).agent("desk")).await)
        .await;
    let run_id = fixture.site.start("editor", Ask::new("wait").agent("desk")).await.unwrap();
    sleep(SECOND).await;

    fixture.site.delete_agent("manager", "desk").await.unwrap();
    assert_eq!(fixture.site.wait("editor", &run_id).await.unwrap().status, RunStatus::Stopped);
    assert!(fixture.site.task("editor", &task.id).await.unwrap().form.paused);
    assert_refused(
        fixture.site.accept("admin", &proposal.id).await,
        RefusedCode::ProposalClosed,
        "agent was deleted",
    );
    assert_not_found(fixture.site.ask("editor", Ask::new("Hi").agent("desk")).await);
    assert_eq!(fixture.site.agent_of_user(&agent.user).await.unwrap().unwrap().form.name, "Desk");
    assert_eq!(fixture.list_audit_rows("proposal.created").await[0].actor, agent.user);
    assert_eq!(fixture.create_agent("Desk", |_| {}).await.id.as_str(), "desk-2");
    assert_refused(
        fixture.site.delete_agent("admin", "site").await,
        RefusedCode::AgentInUse,
        "cannot be deleted",
    );
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn concurrent_create_specialist_respects_limit_with_unique_ids() {
    let fixture = Fixture::for_agents().await;
    let spawn_create = |_| {
        let site = fixture.open_site();
        tokio::spawn(
            async move { site.create_specialist("admin", "site", AgentForm::new("A")).await },
        )
    };
    for handle in (0..14).map(spawn_create).collect::<Vec<_>>() {
        let result = handle.await.unwrap();
        if result.is_err() {
            assert_refused(result, RefusedCode::LimitReached, "limit of 10 specialists");
        }
    }
    assert_eq!(fixture.site.agents("admin").await.unwrap().len(), 11);
    assert_eq!(fixture.site.agent("admin", "site").await.unwrap().specialists.len(), 10);
}

#[tokio::test(start_paused = true)]
async fn ids_and_switches_are_isolated_between_sites() {
    let fixture = Fixture::for_agents().await;
    let agent = fixture.create_agent("Desk", |_| {}).await;
    let other_site = fixture.enable_other_site().await;
    let proposal = fixture.create_proposal("admin", CALL_SET_TAGLINE).await;
    assert_not_found(other_site.agent("admin", "desk").await);
    assert_not_found(other_site.accept("admin", &proposal.id).await);
    assert_not_found(other_site.undo("admin", &proposal.run).await);
    assert_not_found(other_site.ask("admin", Ask::new("Hi").thread(proposal.thread)).await);
    assert_eq!(other_site.agent_of_user(&agent.user).await.unwrap(), None);
    assert!(other_site.inbox("admin", &MAX_PAGE).await.unwrap().items.is_empty());
    let rows = other_site.audit("admin", &AuditFilter::default(), &MAX_PAGE).await.unwrap();
    assert_eq!(rows.items.len(), 2, "{rows:?}");
    assert_invalid(fixture.agents.site("").agents("admin").await, "site", "`site`");

    let run_id = other_site.start("editor", "wait").await.unwrap();
    sleep(SECOND).await;
    fixture.edit_agent("admin", "site", |form| form.enabled = false).await.unwrap();
    fixture.site.set_mode("admin", Mode::Off).await.unwrap();
    assert_eq!(other_site.wait("editor", &run_id).await.unwrap().status, RunStatus::Succeeded);
}
