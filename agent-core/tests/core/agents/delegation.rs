//! Specialists and their child runs.

use crate::fixture::*;

async fn create_serial_fixture() -> Fixture {
    let fixture = Fixture::for_agents_with(|builder| {
        builder.limits(|limits| {
            limits.chat_runs = 1;
            limits.background_runs = 1;
        })
    })
    .await;
    fixture.create_writer(|_| {}).await;
    fixture
}

async fn get_child_run(fixture: &Fixture, parent: &Run) -> Run {
    fixture.get_run(&parent.result.children[0]).await
}

async fn list_token_usage(fixture: &Fixture) -> Vec<u64> {
    fixture
        .site
        .usage("admin", fixture.clock.now())
        .await
        .unwrap()
        .iter()
        .map(|usage| usage.tokens)
        .collect()
}

#[tokio::test(start_paused = true)]
async fn child_run_uses_parent_permit_and_is_charged_to_both() {
    let fixture = create_serial_fixture().await;
    let run = fixture
        .ask("editor", plan_delegation("writer", &format!("{}\nsay Drafted.", plan_draft("/faq"))))
        .await;
    assert_contains(&fixture.list_steps(&run).await[0].output, "Drafted.");
    assert_eq!(
        (run.status, &run.result.drafts[0].place),
        (RunStatus::Succeeded, &DraftPlace::Review)
    );
    assert_eq!(fixture.host.page("main", "/faq").unwrap().author, Some("agent:main:writer".into()));
    assert_eq!(list_token_usage(&fixture).await, [4 * REPLY_TOKENS, 2 * REPLY_TOKENS]);
    assert_eq!(run.usage.tokens(), 4 * REPLY_TOKENS);

    assert_not_found(fixture.site.run("manager", &run.result.children[0]).await);
    fixture.site.delete_thread("editor", &run.thread.unwrap()).await.unwrap();
    assert!(!fixture.dump_store("main").await.concat().contains("Drafted."));
}

#[tokio::test(start_paused = true)]
async fn specialist_uses_own_model_and_budget_and_runs_tasks() {
    let create_cheap_model = || FnProvider::new(|_| Turn::say("Cheap.").usage(Usage::new(1, 9)));
    let fixture =
        Fixture::for_agents_with(move |builder| builder.model("cheap", create_cheap_model())).await;
    fixture.create_writer(|form| form.model = Some("cheap".into())).await;
    let task = fixture.create_task("editor", "Go", |form| form.agent = "writer".into()).await;
    assert_eq!(fixture.site.run_task("editor", &task.id).await.unwrap().answer, "Cheap.");
    assert_eq!(list_token_usage(&fixture).await, [10, 10]);

    fixture
        .edit_agent("admin", "writer", |form| form.budget.tokens_per_month = Some(20))
        .await
        .unwrap();
    let run = fixture.ask("editor", plan_delegation("writer", "Go")).await;
    assert_eq!(
        (run.status, get_child_run(&fixture, &run).await.status),
        (RunStatus::StoppedByBudget, RunStatus::StoppedByBudget)
    );
    assert_eq!(fixture.list_step_statuses(&run).await, [StepStatus::Failed]);
    assert_contains(&run.result.not_done[0].reason, "20 tokens a month (`writer`)");
    assert_contains(run.reason.unwrap().message, "A specialist did not finish.");

    fixture
        .edit_agent("admin", "writer", |form| form.budget.tokens_per_month = None)
        .await
        .unwrap();
    fixture
        .edit_agent("admin", "site", |form| form.budget.tokens_per_month = Some(20))
        .await
        .unwrap();
    let run = fixture.site.run_task("editor", &task.id).await.unwrap();
    assert_contains(run.reason.unwrap().message, "20 tokens a month (`site`)");
}

#[tokio::test(start_paused = true)]
async fn delegate_is_limited_to_one_level_and_own_specialists() {
    let fixture = create_serial_fixture().await;
    let nested = fixture.site.create_specialist("admin", "writer", AgentForm::new("Aide")).await;
    assert_invalid(nested, "parent", "none of its own");
    fixture.create_agent("Desk", |_| {}).await;
    let run = fixture.ask("editor", plan_delegation("desk", "Go")).await;
    assert_contains(&fixture.list_steps(&run).await[0].output, "yours are");
    let run =
        fixture.ask("editor", plan_delegation("writer", &plan_delegation("writer", "Go"))).await;
    assert_contains(
        &fixture.list_steps(&get_child_run(&fixture, &run).await).await[0].output,
        "no tool `delegate`",
    );
}

#[tokio::test(start_paused = true)]
async fn specialist_is_limited_by_parent_and_person_permissions() {
    let fixture = create_serial_fixture().await;
    let plan = plan_delegation("writer", &plan_draft("/faq"));
    let get_refusal_reason =
        async |by| fixture.ask(by, &plan).await.result.refusals.remove(0).reason;
    assert_contains(get_refusal_reason("viewer").await, "the person this run is for lacks");
    fixture.edit_agent("admin", "site", |form| form.role = "viewer".into()).await.unwrap();
    assert_contains(get_refusal_reason("admin").await, "this agent lacks");
    fixture.edit_agent("admin", "site", |form| form.role = "author".into()).await.unwrap();
    fixture.set_access("draft_page", Access::Off).await;
    assert_contains(get_refusal_reason("admin").await, "turned off");
    let raised = fixture.site.set_access("admin", "writer", "draft_page", Access::Ask).await;
    assert_invalid(raised, "actions", "more than the specialist's parent");

    fixture.set_access("draft_page", Access::Ask).await;
    let run = fixture.ask("editor", &plan).await;
    assert_eq!((run.status, fixture.host.writes().len()), (RunStatus::NeedsApproval, 0));
    fixture.site.accept("editor", &run.result.proposals[0]).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn untrusted_flag_propagates_between_parent_and_child() {
    let fixture = create_serial_fixture().await;
    for (plan, is_untrusted) in [
        (plan_delegation("writer", CALL_READ_PAGE), false),
        (plan_delegation("writer", CALL_READ_COMMENTS), true),
        ([CALL_READ_COMMENTS, &plan_delegation("writer", CALL_READ_PAGE)].join("\n"), true),
    ] {
        let run = fixture.ask("editor", plan).await;
        assert_eq!(
            (run.untrusted, get_child_run(&fixture, &run).await.untrusted),
            (is_untrusted, is_untrusted)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn report_requires_permissions_for_child_reads() {
    let fixture = create_serial_fixture().await;
    fixture.host.deny("viewer", "content.read", Some("/about"));
    let recipients = Some(Recipients::to([to_audience("author"), to_audience("viewer")]));
    let task = fixture
        .create_task("editor", &plan_delegation("writer", CALL_READ_PAGE), |form| {
            form.recipients = recipients
        })
        .await;
    fixture.site.run_task("editor", &task.id).await.unwrap();
    assert_eq!(fixture.list_notice_audiences("agent.report"), [to_audience("author")]);
}

#[tokio::test(start_paused = true)]
async fn stop_cancels_child_run_from_any_process() {
    for from_other_process in [false, true] {
        let fixture = create_serial_fixture().await;
        let plan = plan_delegation(
            "writer",
            &[&plan_draft("/faq"), "wait", &plan_draft("/late")].join("\n"),
        );
        let id = fixture.site.start("editor", plan).await.unwrap();
        sleep(5 * SECOND).await;
        let site = if from_other_process { fixture.open_site() } else { fixture.site.clone() };
        site.stop("editor", &id).await.unwrap();
        sleep(5 * SECOND).await;
        let run = fixture.get_run(&id).await;
        assert_eq!(
            (run.status, get_child_run(&fixture, &run).await.status),
            (RunStatus::Stopped, RunStatus::Stopped)
        );
        assert_eq!((run.result.drafts.len(), fixture.host.writes().len()), (1, 2));
    }
}

#[tokio::test(start_paused = true)]
async fn drain_releases_parent_and_child_without_extra_attempt() {
    for drain_after in [5 * SECOND, 55 * SECOND] {
        let fixture = create_serial_fixture().await;
        let draining_agents = fixture.start_node().agents;
        let plan = plan_delegation("writer", &format!("wait\n{}", plan_draft("/faq")));
        draining_agents.site("main").start("editor", plan).await.unwrap();
        sleep(drain_after).await;
        draining_agents.drain().await;
        assert!(fixture.host.writes().is_empty());
        fixture.work_until_idle().await;
        let outcomes: Vec<_> =
            fixture.list_runs().await.iter().map(|run| (run.status, run.attempts)).collect();
        assert_eq!(
            (outcomes, fixture.host.writes().len()),
            (vec![(RunStatus::Succeeded, 1); 2], 2)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn report_figures_come_from_tools_only() {
    let report_figures = async |cx: Context<FakeHost>, args: Value| {
        let table = Figures::new("Visits", ["From", "Count"]);
        let name = args["from"].as_str().unwrap_or_default();
        cx.report(Effect::Measured(table.row(name, [&args["count"]])));
        cx.report(Effect::Linked(EntityRef::new("visits", "Visits").link("/admin/visits")));
        Ok(())
    };
    let fixture = Fixture::for_agents_with(move |builder| {
        builder.tool(Tool::read("count", report_figures).permission("content.read"))
    })
    .await;
    fixture.create_writer(|_| {}).await;
    let plan_count =
        |from: &str, count: u32| format!("call count {}", json!({"from": from, "count": count}));
    let markup_label = "x|y\n# [z](https://evil.example)";
    let plan = [
        plan_count("a", 1),
        plan_delegation("writer", &plan_count("b", 2)),
        plan_count("a", 3),
        plan_count(markup_label, 4),
    ];
    let task = fixture.create_task("editor", &(plan.join("\n") + "\nsay 999 visits"), |_| {}).await;
    let result = fixture.site.run_task("editor", &task.id).await.unwrap().result;

    assert_eq!(result.figures[0].rows, [["b", "2"], ["a", "3"], [markup_label, "4"]]);
    assert_eq!((result.links.len(), result.effects.len()), (1, 0));
    let report = result.report.unwrap();
    assert_contains(
        &report.markdown,
        "## Visits\n\n| From | Count |\n|---|--:|\n| b | 2 |\n| a | 3 |\n",
    );
    let html = report.html();
    assert!(html.matches("<tr>").count() == 4 && !html.contains("<a "), "{html}");
    assert!(html.find("From the agent") < html.find("999"));
}
