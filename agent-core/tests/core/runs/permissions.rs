//! An agent gives nobody additional permissions.

use crate::fixture::*;

#[tokio::test(start_paused = true)]
async fn ask_requires_agents_use_permission() {
    let result = enable_site(create_builder(Script::new())).await.ask("stranger", "Go").await;
    assert_forbidden(result, "agents.use");
}

#[tokio::test(start_paused = true)]
async fn call_requires_target_permission_of_person_and_agent() {
    for (user, subject) in [("editor", "the person this run is for"), (AGENT_USER, "this agent")] {
        let fixture = Fixture::new();
        fixture.host.deny(user, "content.draft", Some("/faq"));
        let other_arguments = json!({"path": "/news", "body": "Hi"});
        let calls = Turn::call("draft_page", FAQ_ARGUMENTS).and_call("draft_page", other_arguments);
        let (run, steps) = run_script(fixture.create_builder(script_turn(calls))).await;

        let expected_reason = format!("{subject} lacks the permission `content.draft` on `/faq`");
        assert_step(&steps[0], StepStatus::Refused, &expected_reason);
        assert_contains(&run.result.refusals[0].reason, &expected_reason);
        assert_eq!(fixture.host.writes(), ["draft /news", "submit /news"]);
    }
}

#[tokio::test(start_paused = true)]
async fn permission_revoked_mid_run_refuses_next_call() {
    let fixture = Fixture::new();
    let second_read = Turn::call("read_page", ABOUT_ARGUMENTS).delay(SECOND);
    let site = fixture
        .enable_site(
            Script::new().call("read_page", ABOUT_ARGUMENTS).then(second_read).say("Done."),
        )
        .await;
    let id = start_run(&site).await;
    fixture.host.deny("editor", "content.read", None);
    assert_eq!(
        get_statuses(&wait_for_run(&site, &id).await.1),
        [StepStatus::Done, StepStatus::Refused]
    );
}

#[tokio::test(start_paused = true)]
async fn tool_without_permission_requires_its_own_name() {
    let tool = Tool::read("count", |_: ToolContext, _: NoArgs| async { Ok(1) });
    let (_, steps) = run_script(create_builder(script_call("count", "{}")).tool(tool)).await;
    assert_step(&steps[0], StepStatus::Refused, "permission `count`");
}

#[tokio::test(start_paused = true)]
async fn needs_each_requires_permission_on_every_target() {
    let tool = create_constant_tool("many", json!("ok"))
        .needs_each("content.read", |args| serde_json::from_value(args["ids"].clone()).unwrap());
    let calls = Turn::call("many", json!({"ids": ["a", "b"]}))
        .and_call("many", json!({"ids": ["a", "x"]}))
        .and_call("many", json!({"ids": ["x"]}))
        .and_call("many", json!({"ids": "its target cannot be read"}));
    let fixture = Fixture::new();
    fixture.host.deny("editor", "content.read", Some("x"));
    let (_, steps) = run_script(fixture.create_builder(script_turn(calls)).tool(tool)).await;
    assert_eq!(steps[0].status, StepStatus::Done);
    assert_eq!(get_statuses(&steps[1..]), [StepStatus::Refused; 3]);
}

#[tokio::test(start_paused = true)]
async fn allowed_filters_by_person_and_agent_permissions() {
    let list_allowed = |cx: ToolContext, _: Value| async move {
        cx.allowed("content.read", &["a", "b", "c"]).await
    };
    let fixture = Fixture::new();
    fixture.host.deny("editor", "content.read", Some("a"));
    fixture.host.deny(AGENT_USER, "content.read", Some("c"));
    let (_, steps) = run_script(
        fixture
            .create_builder(script_call("list", "{}"))
            .tool(create_read_tool("list", list_allowed)),
    )
    .await;
    assert_eq!(steps[0].output, "[false,true,false]");
}

#[tokio::test(start_paused = true)]
async fn authorize_error_timeout_or_panic_denies_call() {
    for host in
        [FaultyHost::AuthorizeFails, FaultyHost::AuthorizeHangs, FaultyHost::AuthorizePanics]
    {
        let log = CallLog::default();
        let calls = Turn::call("look", "{}").and_call("write", "{}");
        let (run, steps) = run_script(host.create_builder(script_turn(calls), &log)).await;
        assert_step(&steps[0], StepStatus::Refused, "could not be checked");
        assert_step(&steps[1], StepStatus::Refused, "could not be checked");
        assert!(log.entries().is_empty(), "{host:?}");
        assert_succeeded(&run);
    }
}

#[tokio::test(start_paused = true)]
async fn host_site_error_fails_run_before_model_call() {
    let (run, _) = run_script(
        FaultyHost::SiteFails("no such site").create_builder(Script::new(), &CallLog::default()),
    )
    .await;
    assert_ended(&run, RunStatus::Failed, Cause::CannotStart, "no such site");
}
