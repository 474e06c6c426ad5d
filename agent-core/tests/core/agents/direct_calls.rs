//! `Site::call_tool`: a person's direct tool calls, as an MCP server makes them.

use crate::fixture::*;

async fn call_tool(fixture: &Fixture, by: &str, tool: &str, arguments: &str) -> Step {
    fixture.site.call_tool(by, tool, arguments).await.unwrap().1
}

#[tokio::test(start_paused = true)]
async fn call_tool_runs_with_caller_permissions_and_no_model() {
    let fixture = Fixture::for_agents().await;
    assert_eq!(
        call_tool(&fixture, "viewer", "draft_page", FAQ_ARGUMENTS).await.status,
        StepStatus::Refused
    );
    assert_eq!(call_tool(&fixture, "author", "draft_page", "{}").await.status, StepStatus::Failed);
    let (run, step) = fixture.site.call_tool("author", "draft_page", FAQ_ARGUMENTS).await.unwrap();
    assert_eq!((step.status, fixture.host.writes()), (StepStatus::Done, vec!["draft /faq".into()]));
    assert_eq!(fixture.host.page("main", "/faq").unwrap().author, Some("author".into()));
    assert_not_found(fixture.site.run("manager", &run.id).await);
    assert_eq!(
        (fixture.list_audit_rows("tool.called").await.len(), fixture.count_requests()),
        (2, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn call_tool_obeys_access_and_mode_and_proposes_live_calls() {
    let fixture = Fixture::for_agents().await;
    assert_contains(
        call_tool(&fixture, "admin", "publish_page", ABOUT_ARGUMENTS).await.output,
        "turned off",
    );
    fixture.set_access("publish_page", Access::Allow).await;
    let id = call_tool(&fixture, "editor", "publish_page", ABOUT_ARGUMENTS).await.proposal.unwrap();
    assert!(
        fixture.host.writes().is_empty()
            && fixture.site.proposal("editor", &id).await.unwrap().untrusted
    );
    fixture.site.accept("editor", &id).await.unwrap();
    assert_eq!(fixture.host.writes(), ["publish /about"]);

    for builtin_tool in ["delegate", "propose_task", "file_page", "accept"] {
        assert_not_found(fixture.site.call_tool("admin", builtin_tool, "{}").await);
    }
    fixture.site.set_mode("admin", Mode::ReadOnly).await.unwrap();
    assert_contains(
        call_tool(&fixture, "admin", "draft_page", FAQ_ARGUMENTS).await.output,
        "read-only",
    );
    let tools = fixture.site.callable_tools("admin").await.unwrap();
    assert!(!tools.is_empty() && tools.iter().all(|tool| tool.risk == Risk::Read));
    fixture.site.set_mode("admin", Mode::Off).await.unwrap();
    assert_turned_off(
        fixture.site.call_tool("admin", "read_page", ABOUT_ARGUMENTS).await,
        Switch::Site,
    );
}

#[tokio::test(start_paused = true)]
async fn call_tool_rejects_secrets_large_arguments_and_excess_calls() {
    let fixture = Fixture::for_agents_with(|builder| {
        builder.secret("hunter2").limits(|limits| limits.person_calls_per_hour = 1)
    })
    .await;
    let call_echo = async |text: &str| {
        fixture.site.call_tool("editor", "echo", &json!({"text": text}).to_string()).await
    };
    assert_invalid(call_echo("hunter2").await, "arguments", "hold a secret");
    assert_invalid(call_echo(&"x".repeat(3 << 20)).await, "arguments", "2 MiB");
    call_echo("Hi").await.unwrap();
    assert_rate_limited(call_echo("Hi").await, "an hour");
}

#[tokio::test(start_paused = true)]
async fn unavailable_action_is_not_listed_offered_run_or_accepted() {
    let fixture = Fixture::for_agents().await;
    let proposal = fixture.create_proposal("editor", &plan_draft("/faq")).await;
    fixture.host.set_facts(SiteFacts::new("Plain site").without_action("draft_page"));

    let run = fixture.ask("editor", plan_draft("/faq")).await;
    assert_contains(&run.result.refusals[0].reason, "this site does not have it");
    assert!(!fixture.get_last_request().tools.contains(&"draft_page".into()));
    for tools in [fixture.site.tools("editor").await, fixture.site.callable_tools("editor").await] {
        let names = Vec::from_iter(tools.unwrap().into_iter().map(|tool| tool.name));
        assert!(names.contains(&"read_page".into()) && !names.contains(&"draft_page".into()));
    }
    assert_refused(
        fixture.site.accept("editor", &proposal.id).await,
        RefusedCode::CallForbidden,
        "does not have it",
    );
    assert!(fixture.host.writes().is_empty());
}
