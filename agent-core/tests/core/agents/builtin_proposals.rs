//! Proposals from the built-in tools for tasks, specialists and checklists.

use crate::fixture::*;

fn plan_task_proposal(arguments: Value) -> String {
    format!("call propose_task {arguments}")
}

async fn list_tasks(fixture: &Fixture) -> Vec<Task> {
    fixture.site.tasks("admin", &MAX_PAGE).await.unwrap().items
}

#[tokio::test(start_paused = true)]
async fn propose_task_changes_tasks_only_when_accepted() {
    let fixture = Fixture::for_agents().await;
    let propose_and_accept = async |arguments: Value| {
        let tasks_before = list_tasks(&fixture).await;
        let proposal = fixture.create_proposal("editor", &plan_task_proposal(arguments)).await;
        assert_eq!((&*proposal.preview.kind, list_tasks(&fixture).await), ("task", tasks_before));
        fixture.site.accept("editor", &proposal.id).await.unwrap();
        list_tasks(&fixture).await.pop()
    };
    let schedule = schedule::Schedule::daily("8:00").unwrap();
    let task =
        propose_and_accept(json!({"name": "Links", "instruction": "Check", "schedule": schedule}))
            .await
            .unwrap();
    assert_eq!(task.form.recipients, Some(Recipients::to([to_audience("editor")])));
    assert!(task.next_run.is_some() && task.owner.as_str() == "editor");
    let changed =
        propose_and_accept(json!({"action": "change", "task": task.id, "instruction": "Fix"}))
            .await;
    assert_eq!(changed.unwrap().form.instruction, "Fix");
    assert!(
        propose_and_accept(json!({"action": "pause", "task": task.id})).await.unwrap().form.paused
    );
    assert_eq!(propose_and_accept(json!({"action": "delete", "task": task.id})).await, None);
}

#[tokio::test(start_paused = true)]
async fn propose_task_accepts_recipients_only_from_edit_proposal() {
    let fixture = Fixture::for_agents().await;
    let form =
        json!({"name": "A", "instruction": "B", "recipients": {"people": [{"role": "viewer"}]}});
    let run = fixture.ask("admin", plan_task_proposal(json!({"form": form}))).await;
    assert_eq!(fixture.list_step_statuses(&run).await, [StepStatus::Failed]);

    let proposal = fixture
        .create_proposal("editor", &plan_task_proposal(json!({"name": "A", "instruction": "B"})))
        .await;
    let edited = json!({"form": form}).to_string();
    let proposal = fixture.site.edit_proposal("editor", &proposal.id, &edited).await.unwrap();
    fixture.site.accept("editor", &proposal.id).await.unwrap();
    let recipients = list_tasks(&fixture).await.remove(0).form.recipients.unwrap();
    assert_eq!(recipients.people, [Audience::Role("viewer".into())]);
}

#[tokio::test(start_paused = true)]
async fn propose_task_is_limited_to_own_tasks_and_becomes_stale() {
    let fixture = Fixture::for_agents().await;
    let task = fixture.create_task("editor", "Sort the payroll", |_| {}).await;
    let delete_plan = plan_task_proposal(json!({"action": "delete", "task": task.id}));
    let run = fixture.ask("author", format!("call list_tasks {{}}\n{delete_plan}")).await;
    assert!(run.result.proposals.is_empty() && !fixture.get_last_request().contains("payroll"));
    fixture.ask("editor", "call list_tasks {}").await;
    assert!(fixture.get_last_request().contains("payroll"));

    let proposal = fixture.create_proposal("editor", &delete_plan).await;
    fixture.site.set_task_paused("editor", &task.id, true).await.unwrap();
    assert_refused(
        fixture.site.accept("editor", &proposal.id).await,
        RefusedCode::ProposalClosed,
        "has changed",
    );
}

#[tokio::test(start_paused = true)]
async fn propose_specialist_requires_manager_and_grants_only_named_tools() {
    let fixture = Fixture::for_agents().await;
    let plan_specialist = |tool: &str| {
        let arguments =
            json!({"name": "Aide", "description": "Reads", "instructions": "", "tools": [tool]});
        format!("call propose_specialist {arguments}")
    };
    assert!(
        fixture.ask("admin", plan_specialist("publish_page")).await.result.proposals.is_empty()
    );
    let proposal = fixture.create_proposal("author", &plan_specialist("read_page")).await;
    assert_refused(
        fixture.site.accept("author", &proposal.id).await,
        RefusedCode::CallForbidden,
        "agents.manage",
    );
    assert_eq!(fixture.site.agents("admin").await.unwrap().len(), 1);

    fixture.site.ask_an_admin("author", &proposal.id).await.unwrap();
    fixture.site.accept("admin", &proposal.id).await.unwrap();
    fixture.ask("author", plan_delegation("aide", "Go")).await;
    assert_eq!(
        fixture.list_requests().iter().nth_back(1).unwrap().tools,
        ["read_page", "submit_page"]
    );
}

#[tokio::test(start_paused = true)]
async fn keep_checklist_allows_one_pending_proposal_at_a_time() {
    use ChecklistItemStatus::*;
    let fixture = Fixture::for_agents().await;
    fixture.set_access("draft_page", Access::Ask).await;
    let start_plan =
        r#"call keep_checklist {"goal":"Launch","items":["Home","FAQ","Menu"],"work_on":1}"#;
    let second_item_plan = format!("call keep_checklist {{\"work_on\":2}}\n{}", plan_draft("/faq"));
    let run =
        fixture.ask("editor", [start_plan, &plan_draft("/"), &second_item_plan].join("\n")).await;
    let thread = run.thread.clone().unwrap();
    let list_item_statuses = async || {
        let checklist = fixture.site.checklist("editor", &thread).await.unwrap().unwrap();
        checklist.items.iter().map(|item| item.status).collect::<Vec<_>>()
    };
    assert_contains(&fixture.list_steps(&run).await[3].output, "one at a time");
    assert_eq!(list_item_statuses().await, [Waiting, Open, Open]);
    assert_invalid(
        fixture.site.tick_item("editor", &thread, 1, Ticked).await,
        "item",
        "follows that",
    );

    fixture.site.accept("editor", &fixture.get_only_proposal(&run).await.id).await.unwrap();
    let proposal =
        fixture.get_only_proposal(&fixture.continue_thread(&run, &second_item_plan).await).await;
    assert_contains(fixture.get_last_request().asked(), r#""goal":"Launch""#);
    fixture.site.decline("editor", &proposal.id).await.unwrap();
    fixture.site.tick_item("editor", &thread, 3, Ticked).await.unwrap();
    assert_eq!(list_item_statuses().await, [Applied, Skipped, Ticked]);
}
