//! Quotas on what one person or one trigger can accumulate.

use crate::fixture::*;

#[tokio::test(start_paused = true)]
async fn task_limit_applies_to_create_duplicate_and_import() {
    let fixture =
        Fixture::for_agents_with(|builder| builder.limits(|limits| limits.tasks = 3)).await;
    let create_task =
        |site: Site| async move { site.create_task("editor", TaskForm::new("A", "Go")).await };
    let handles = (0..6).map(|_| tokio::spawn(create_task(fixture.open_site())));
    let mut tasks = Vec::new();
    for handle in handles.collect::<Vec<_>>() {
        match handle.await.unwrap() {
            Ok(task) => tasks.push(task),
            refused => assert_refused(refused, RefusedCode::LimitReached, "limit of 3 tasks"),
        }
    }
    assert_eq!(tasks.len(), 3);
    assert_refused(
        fixture.site.duplicate_task("editor", &tasks[0].id).await,
        RefusedCode::LimitReached,
        "limit of 3 tasks",
    );
    create_task(fixture.enable_other_site().await).await.unwrap();

    fixture.site.delete_task("editor", &tasks[0].id).await.unwrap();
    let mut template = AgentTemplate::new(AgentForm::new("Kit"));
    template.tasks = vec![TaskForm::new("B", "Go"); 2];
    assert_refused(
        fixture.site.import_agent("admin", template.clone()).await,
        RefusedCode::LimitReached,
        "limit of 3 tasks",
    );
    template.tasks.pop();
    fixture.site.import_agent("admin", template).await.unwrap();
    assert_refused(
        create_task(fixture.site.clone()).await,
        RefusedCode::LimitReached,
        "limit of 3 tasks",
    );
}

#[tokio::test(start_paused = true)]
async fn refusal_audit_rows_are_rate_limited_per_actor() {
    let fixture = Fixture::for_agents_with(|builder| {
        builder.limits(|limits| limits.refusal_rows_per_hour = 2)
    })
    .await;
    let build_gated_trigger = |on| Trigger::new("Gated", on, "Go").permission("agents.admin");
    let triggers =
        vec![build_gated_trigger(On::event("page.saved")), build_gated_trigger(On::Endpoint)];
    fixture.edit_agent("admin", "site", |form| form.triggers = triggers).await.unwrap();
    let emit_event = async |number: u32| {
        let event = HostEvent::new("page.saved", json!(number)).actor(format!("visitor-{number}"));
        assert!(fixture.site.emit(event).await.unwrap().is_empty());
    };
    for number in 0..20 {
        emit_event(number).await;
    }
    assert_eq!(fixture.list_audit_rows("trigger.refused").await.len(), 2);
    let [limit_row] = &fixture.list_audit_rows("audit.limit_reached").await[..] else {
        panic!("expected one `audit.limit_reached` row")
    };
    assert_contains(limit_row.target.as_ref().unwrap(), "2 refusals an hour");

    // The limit is per actor, so the author's refusal is still recorded.
    for person in ["viewer", "viewer", "viewer", "viewer", "author"] {
        let call = Invoke::endpoint("site", json!({}));
        assert_forbidden(fixture.site.invoke(person, call).await, "agents.admin");
    }
    assert_eq!(fixture.list_audit_rows("trigger.refused").await.len(), 5);
    fixture.clock.advance(62 * MINUTE);
    emit_event(20).await;
    assert_eq!(fixture.list_audit_rows("trigger.refused").await.len(), 6);
}

#[tokio::test(start_paused = true)]
async fn pages_filtered_by_agent_are_full() {
    let fixture = Fixture::for_agents().await;
    fixture.create_agent("Desk", |_| {}).await;
    for agent in ["desk", "site", "site"].repeat(3) {
        fixture.create_task("editor", "Go", |form| form.agent = agent.into()).await;
        fixture.ask("editor", Ask::new("Hi").agent(agent)).await;
    }
    let site = &fixture.site;
    let desk_id = AgentId::from("desk");
    let build_paging = |cursor| Paging { cursor, limit: Some(2) };
    let tasks = site.tasks_of("editor", &desk_id, &build_paging(None)).await.unwrap();
    let threads = site.threads_with("editor", &desk_id, &build_paging(None)).await.unwrap();
    let runs =
        site.runs("editor", RunFilter::Agent(desk_id.clone()), &build_paging(None)).await.unwrap();
    assert_eq!([tasks.items.len(), threads.items.len(), runs.items.len()], [2; 3]);

    let last_page = site.tasks_of("editor", &desk_id, &build_paging(tasks.next)).await.unwrap();
    assert_eq!((last_page.items.len(), last_page.next), (1, None));
    assert!(last_page.items[0].id < tasks.items[1].id);
}

struct PermissiveSlack;

#[async_trait]
impl channel::Slack for PermissiveSlack {
    fn check(&self, _: &str) -> Result<(), String> {
        Ok(())
    }

    async fn post(&self, _: &str, _: &channel::SlackMessage) -> Result<(), channel::SendError> {
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn webhooks_are_sealed_limited_and_listed_with_users() {
    let fixture =
        Fixture::for_agents_with(|builder| builder.slack(PermissiveSlack).sealer(FakeSealer)).await;
    let add_webhook =
        async || fixture.site.add_webhook("admin", "https://hooks.example/hush").await;
    let used = add_webhook().await.unwrap();
    let unused = add_webhook().await.unwrap();
    let recipients = Recipients { slack: Some(used.clone()), ..Recipients::default() };
    fixture.create_task("admin", "Go", |form| form.recipients = Some(recipients)).await;
    assert!(!fixture.dump_store("main").await.concat().contains("hush"));

    assert_forbidden(fixture.site.webhooks("manager").await, "agents.admin");
    let listed = fixture
        .site
        .webhooks("admin")
        .await
        .unwrap()
        .into_iter()
        .map(|webhook| (webhook.id, webhook.used_by));
    assert_eq!(Vec::from_iter(listed), [(unused, vec![]), (used, vec!["Weekly job".into()])]);
    let add_webhook_of_length =
        async |bytes| fixture.site.add_webhook("admin", &"x".repeat(bytes)).await;
    for bytes in [2_001, 200_000] {
        assert_invalid(add_webhook_of_length(bytes).await, "slack", "2000");
    }
    add_webhook_of_length(2_000).await.unwrap();
    for _ in 3..100 {
        add_webhook().await.unwrap();
    }
    assert_refused(add_webhook().await, RefusedCode::LimitReached, "limit of 100 webhooks");
}

#[tokio::test(start_paused = true)]
async fn instance_usage_sums_all_sites_and_reports_limit() {
    let fixture = Fixture::for_agents_with(|builder| {
        builder.limits(|limits| limits.instance_tokens_per_month = Some(1 << 30))
    })
    .await;
    let main_run = fixture.ask("editor", CALL_READ_PAGE).await;
    let other_run = fixture.enable_other_site().await.ask("editor", "Hi").await.unwrap();
    let usage = fixture.agents.usage(fixture.clock.now()).await.unwrap();
    assert_eq!(
        (usage.tokens, usage.limit),
        (main_run.usage.tokens() + other_run.usage.tokens(), Some(1 << 30))
    );
}
