//! Accepting, declining and editing proposals.

use ProposalStatus::*;

use crate::fixture::*;

#[tokio::test(start_paused = true)]
async fn proposal_runs_only_when_accepted_and_as_acceptor() {
    let fixture = Fixture::for_agents().await;
    let proposal = fixture
        .create_proposal("editor", &format!("{}\nsay It is live.", plan_draft("/faq")))
        .await;
    let run = fixture.get_run(&proposal.run).await;
    assert_eq!(
        (run.status, proposal.status, &*run.result.drafts),
        (RunStatus::NeedsApproval, Pending, &[][..])
    );
    assert_eq!(
        (&proposal.preview.changes[0].after, fixture.host.writes().len()),
        (&json!("Hello"), 0)
    );
    assert_eq!(fixture.list_inbox("editor").await, std::slice::from_ref(&proposal.id));

    let applied = fixture.site.accept("editor", &proposal.id).await.unwrap();
    assert_eq!((applied.status, applied.ending.unwrap().effects.len()), (Applied, 2));
    assert_eq!(fixture.host.writes(), ["draft /faq", "submit /faq"]);
    assert_eq!(fixture.host.page("main", "/faq").unwrap().author, Some("editor".into()));
    assert_refused(
        fixture.site.accept("editor", &proposal.id).await,
        RefusedCode::ProposalClosed,
        "was applied",
    );
    assert!(fixture.list_inbox("editor").await.is_empty());

    fixture.continue_thread(&run, "And now?").await;
    assert_contains(fixture.get_last_request().asked(), "(draft_page) was applied");
    fixture.continue_thread(&run, "And now?").await;
    assert!(
        !fixture.get_last_request().asked().contains("applied"),
        "the proposal update was sent to the model twice"
    );
}

#[tokio::test(start_paused = true)]
async fn decline_leaves_page_unchanged() {
    let fixture = Fixture::for_agents().await;
    let proposal = fixture.create_proposal("editor", &plan_draft("/faq")).await;
    assert_eq!(fixture.site.decline("editor", &proposal.id).await.unwrap().status, Declined);
    assert_refused(
        fixture.site.accept("editor", &proposal.id).await,
        RefusedCode::ProposalClosed,
        "was declined",
    );
    assert!(fixture.host.writes().is_empty());
}

#[tokio::test(start_paused = true)]
async fn accept_refuses_stale_proposal() {
    let fixture = Fixture::for_agents().await;
    let proposal = fixture.create_proposal("editor", &plan_draft("/about")).await;
    fixture.host.edit_page("main", "/about", |page| page.draft = Some("Mine".into()));
    assert_refused(
        fixture.site.accept("editor", &proposal.id).await,
        RefusedCode::ProposalClosed,
        "has changed since it was proposed",
    );
    assert_eq!(
        (fixture.get_proposal_status(&proposal.id).await, fixture.host.writes().len()),
        (Stale, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn accept_refused_by_permission_or_setting_leaves_proposal_pending() {
    let fixture = Fixture::for_agents().await;
    let id = fixture.create_proposal("editor", &plan_draft("/faq")).await.id;
    let assert_accept_refused = async |expected_text| {
        assert_refused(
            fixture.site.accept("editor", &id).await,
            RefusedCode::CallForbidden,
            expected_text,
        );
        assert_eq!(
            (fixture.get_proposal_status(&id).await, fixture.host.writes().len()),
            (Pending, 0)
        );
    };
    fixture.host.deny("editor", "content.draft", Some("/faq"));
    assert_accept_refused("lacks the permission `content.draft` on `/faq`").await;
    fixture.host.grant("editor", "content.draft");
    for (mode, expected_text) in
        [(Mode::ReadOnly, "read-only"), (Mode::Off, "turned off for this site")]
    {
        fixture.site.set_mode("admin", mode).await.unwrap();
        assert_accept_refused(expected_text).await;
    }
    fixture.site.set_mode("admin", Mode::Write).await.unwrap();
    fixture.set_access("draft_page", Access::Off).await;
    assert_accept_refused("turned off for this agent").await;
    fixture.set_access("draft_page", Access::Ask).await;
    assert_eq!(fixture.site.accept("editor", &id).await.unwrap().problem, None);
}

#[tokio::test(start_paused = true)]
async fn read_only_site_refuses_proposing_tool() {
    let fixture = Fixture::for_agents().await;
    fixture.site.set_mode("admin", Mode::ReadOnly).await.unwrap();
    let run = fixture.ask("admin", CALL_SET_TAGLINE).await;
    assert_eq!(fixture.list_step_statuses(&run).await, [StepStatus::Refused]);
    assert!(!fixture.get_last_request().tools.contains(&"set_tagline".into()));
}

#[tokio::test(start_paused = true)]
async fn edit_proposal_creates_revalidated_replacement() {
    let fixture = Fixture::for_agents().await;
    let old_proposal = fixture.create_proposal("editor", &plan_draft("/faq")).await.id;
    fixture.host.deny("editor", "content.draft", Some("/legal"));
    for (arguments, expected_code, expected_text) in [
        (r#"{"path":"/legal","body":""}"#, RefusedCode::CallForbidden, "lacks"),
        (r#"{"path":"/faq"}"#, RefusedCode::CallFailed, "body"),
    ] {
        assert_refused(
            fixture.site.edit_proposal("editor", &old_proposal, arguments).await,
            expected_code,
            expected_text,
        );
        assert_eq!(fixture.get_proposal_status(&old_proposal).await, Pending);
    }
    // Even an action that has since been allowed does not run on an edit.
    fixture.set_access("draft_page", Access::Allow).await;
    let replacement = fixture
        .site
        .edit_proposal("editor", &old_proposal, r#"{"path":"/help","body":"Mine"}"#)
        .await
        .unwrap();
    assert_eq!(
        (replacement.replaces.as_ref(), fixture.host.writes().len()),
        (Some(&old_proposal), 0)
    );
    assert_refused(
        fixture.site.accept("editor", &old_proposal).await,
        RefusedCode::ProposalClosed,
        "replaced",
    );
    fixture.site.accept("editor", &replacement.id).await.unwrap();
    assert_eq!(fixture.host.page("main", "/help").unwrap().draft.unwrap(), "Mine");
}

#[tokio::test(start_paused = true)]
async fn edit_proposal_by_admin_is_limited_to_owner_permissions() {
    let fixture = Fixture::for_agents().await;
    let id = fixture.create_proposal("author", &plan_draft("/faq")).await.id;
    fixture.site.ask_an_admin("author", &id).await.unwrap();
    fixture.host.deny("author", "content.draft", Some("/about"));
    assert_refused(
        fixture.site.edit_proposal("admin", &id, r#"{"path":"/about","body":""}"#).await,
        RefusedCode::CallForbidden,
        "lacks",
    );
    let replacement =
        fixture.site.edit_proposal("admin", &id, r#"{"path":"/faq","body":""}"#).await.unwrap();
    assert_eq!(
        fixture.site.accept("admin", &replacement.id).await.unwrap().ending.unwrap().output,
        None
    );
}

#[tokio::test(start_paused = true)]
async fn proposal_expires_after_30_minutes_in_chat_and_7_days_otherwise() {
    let fixture = Fixture::for_agents().await;
    let chat_proposal = fixture.create_proposal("editor", CALL_SET_TAGLINE).await;
    let forwarded = fixture.create_proposal("editor", CALL_SET_TAGLINE).await;
    fixture.site.ask_an_admin("editor", &forwarded.id).await.unwrap();
    let task = fixture
        .create_task("editor", &plan_draft("/faq"), |form| form.result = ResultKind::Drafts)
        .await;
    let task_proposal =
        fixture.get_only_proposal(&fixture.site.run_task("editor", &task.id).await.unwrap()).await;
    assert_eq!(fixture.list_notice_audiences("agent.approval_needed"), [to_audience("editor")]);

    fixture.clock.advance(29 * MINUTE);
    assert_eq!(fixture.list_inbox("editor").await.len(), 3);
    fixture.clock.advance(MINUTE);
    assert_eq!(
        fixture.list_inbox("editor").await,
        [task_proposal.id.clone(), forwarded.id.clone()]
    );
    assert_refused(
        fixture.site.accept("editor", &chat_proposal.id).await,
        RefusedCode::ProposalClosed,
        "has expired",
    );
    fixture.clock.advance(7 * DAY - 31 * MINUTE);
    assert_eq!(fixture.list_inbox("editor").await.len(), 2);
    fixture.clock.advance(MINUTE);
    fixture.work_until_idle().await;
    assert_eq!(fixture.list_audit_rows("proposal.expired").await.len(), 3);
    assert_refused(
        fixture.site.accept("admin", &forwarded.id).await,
        RefusedCode::ProposalClosed,
        "has expired",
    );
    fixture.clock.advance(401 * DAY);
    fixture.work_until_idle().await;
    assert_not_found(fixture.site.proposal("admin", &forwarded.id).await);
}

#[tokio::test(start_paused = true)]
async fn newer_proposal_supersedes_same_subject_in_same_thread() {
    let fixture = Fixture::for_agents().await;
    let other_thread_proposal = fixture.create_proposal("author", &plan_draft("/faq")).await;
    let old_proposal = fixture.create_proposal("editor", &plan_draft("/faq")).await;
    let run = fixture.get_run(&old_proposal.run).await;
    fixture.continue_thread(&run, &[plan_draft("/help"), plan_draft("/faq")].join("\n")).await;
    let proposals =
        fixture.site.proposals("editor", ProposalFilter::Thread(run.thread.unwrap())).await;
    let statuses: Vec<_> = proposals.unwrap().iter().map(|proposal| proposal.status).collect();
    assert_eq!(statuses, [Pending, Pending, Superseded]);
    assert_refused(
        fixture.site.accept("editor", &old_proposal.id).await,
        RefusedCode::ProposalClosed,
        "replaced",
    );
    assert_eq!(fixture.get_proposal_status(&other_thread_proposal.id).await, Pending);
}

#[tokio::test(start_paused = true)]
async fn proposal_waits_for_dependencies_and_is_cancelled_with_them() {
    let fixture = Fixture::for_agents().await;
    let plan = ["a", "b", "c", "d"].map(|step| format!("call add_step {}", json!({"text": step})));
    let ids = fixture.ask("editor", plan.join("\n")).await.result.proposals;
    assert_refused(
        fixture.site.accept("editor", &ids[1]).await,
        RefusedCode::DependencyPending,
        "must be applied first",
    );
    fixture.site.accept("editor", &ids[0]).await.unwrap();
    fixture.site.decline("editor", &ids[1]).await.unwrap();
    assert!(fixture.list_inbox("editor").await.is_empty());
    assert_refused(
        fixture.site.accept("editor", &ids[3]).await,
        RefusedCode::ProposalClosed,
        "cancelled",
    );
    assert_eq!(fixture.list_written_texts("steps"), ["a"]);
}

#[tokio::test(start_paused = true)]
async fn ask_an_admin_lets_admin_accept_setup_proposal() {
    let fixture = Fixture::for_agents().await;
    let id = fixture.create_proposal("viewer", CALL_SET_TAGLINE).await.id;
    assert_refused(
        fixture.site.accept("viewer", &id).await,
        RefusedCode::CallForbidden,
        "agents.admin",
    );
    assert_not_found(fixture.site.accept("manager", &id).await);
    assert_refused(
        fixture.site.accept("admin", &id).await,
        RefusedCode::NotApprover,
        "only the proposal's owner",
    );
    assert_eq!(
        (
            fixture.list_inbox("admin").await.len(),
            fixture.list_audit_rows("proposal.denied").await.len()
        ),
        (0, 1)
    );

    for _ in 0..2 {
        fixture.site.ask_an_admin("viewer", &id).await.unwrap();
    }
    assert_eq!(
        (fixture.list_inbox("admin").await, fixture.list_inbox("manager").await),
        (vec![id.clone()], vec![])
    );
    fixture.site.accept("admin", &id).await.unwrap();
    sleep(SECOND).await;
    assert_eq!(fixture.list_written_texts("tagline"), ["Maps"]);
    assert_eq!(fixture.list_notice_audiences("agent.approval_requested"), [Audience::Admins]);
    assert_eq!(fixture.list_notice_audiences("agent.proposal_decided"), [to_audience("viewer")]);

    fixture.host.deny("viewer", "content.read", None);
    assert_eq!(
        fixture.list_step_statuses(&fixture.ask("viewer", CALL_SET_TAGLINE).await).await,
        [StepStatus::Refused]
    );
}

#[tokio::test(start_paused = true)]
async fn accept_after_thread_deletion_requires_ask_an_admin() {
    let fixture = Fixture::for_agents().await;
    let own_proposal = fixture.create_proposal("editor", &plan_draft("/faq")).await;
    let forwarded = fixture.create_proposal("editor", CALL_SET_TAGLINE).await;
    fixture.site.ask_an_admin("editor", &forwarded.id).await.unwrap();
    for proposal in [&own_proposal, &forwarded] {
        fixture.site.delete_thread("editor", proposal.thread.as_ref().unwrap()).await.unwrap();
    }
    assert_refused(
        fixture.site.accept("editor", &own_proposal.id).await,
        RefusedCode::ProposalClosed,
        "conversation is gone",
    );
    fixture.site.accept("admin", &forwarded.id).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn accept_ignores_concurrency_limit_and_budget() {
    let fixture =
        Fixture::for_agents_with(|builder| builder.limits(|limits| limits.chat_runs = 1)).await;
    let proposal = fixture.create_proposal("editor", &plan_draft("/faq")).await;
    let running_id = fixture.site.start("author", "wait").await.unwrap();
    sleep(SECOND).await;
    fixture
        .edit_agent("admin", "site", |form| form.budget.tokens_per_month = Some(1))
        .await
        .unwrap();
    fixture.site.accept("editor", &proposal.id).await.unwrap();
    assert_eq!(fixture.get_run(&running_id).await.status, RunStatus::Running);
}

#[tokio::test(start_paused = true)]
async fn admin_inbox_pages_through_own_and_forwarded_proposals() {
    let fixture = Fixture::for_agents().await;
    let mut created_ids = Vec::new();
    for by in ["admin", "viewer", "admin", "editor", "viewer"] {
        created_ids.insert(0, fixture.create_proposal(by, CALL_SET_TAGLINE).await.id);
        fixture.site.ask_an_admin(by, &created_ids[0]).await.unwrap();
    }
    let mut listed = Vec::new();
    let mut paging = Paging { cursor: None, limit: Some(2) };
    while listed.is_empty() || paging.cursor.is_some() {
        let page = fixture.site.inbox("admin", &paging).await.unwrap();
        listed.extend(page.items.into_iter().map(|proposal| proposal.id));
        paging.cursor = page.next;
    }
    assert_eq!(listed, created_ids);
}

#[tokio::test(start_paused = true)]
async fn allowed_live_tool_creates_proposal_in_chat() {
    let fixture = Fixture::for_agents().await;
    fixture.edit_agent("admin", "site", |form| form.role = "editor".into()).await.unwrap();
    fixture.set_access("publish_page", Access::Allow).await;
    assert_contains(
        fixture.create_proposal("admin", CALL_PUBLISH_PAGE).await.why,
        "only a task that says it publishes",
    );
    assert!(fixture.host.writes().is_empty());
}

#[tokio::test(start_paused = true)]
async fn admin_accept_error_is_hidden_from_owner() {
    let fail_rename =
        async |_: Context<FakeHost>, _: Value| Err::<(), _>("taken by /merger".into());
    let create_tool = move || {
        Tool::new("rename", fail_rename).proposes("content.read").permission("agents.admin")
    };
    let fixture = Fixture::for_agents_with(move |builder| builder.tool(create_tool())).await;
    let run = fixture.ask("author", "call rename {}").await;
    let id = &fixture.get_only_proposal(&run).await.id;
    fixture.site.ask_an_admin("author", id).await.unwrap();
    assert_refused(fixture.site.accept("admin", id).await, RefusedCode::CallFailed, "/merger");

    let proposal = fixture.site.proposal("author", id).await.unwrap();
    assert_eq!(proposal.status, ProposalStatus::Failed);
    assert_contains(proposal.problem.unwrap(), "An admin tried");
    fixture.continue_thread(&run, "What happened?").await;
    let export = fixture.site.export_person("author", "author").await.unwrap();
    let visible_to_owner = format!(
        "{} {:?} {:?}",
        to_json(&export),
        fixture.get_last_request().messages,
        fixture.host.notices()
    );
    assert!(!visible_to_owner.contains("merger"), "{visible_to_owner}");
}
