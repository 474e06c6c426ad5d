//! Triggers that fire on host events and on other agents' results.

use crate::fixture::*;

fn build_saved_event(number: u32) -> HostEvent {
    HostEvent::new("page.saved", json!({"section": "News", "number": number})).target("/about")
}

fn build_save_trigger() -> Trigger {
    Trigger::new("Saved", On::event("page.saved"), "Go")
}

fn build_result_trigger(agent: &str) -> Trigger {
    Trigger::new("Next", On::AgentResult { agent: agent.into() }, "Go")
}

async fn create_fixture_with_trigger(trigger: Trigger) -> Fixture {
    let fixture = Fixture::for_agents().await;
    fixture.create_agent("Desk", |form| form.triggers = vec![trigger]).await;
    fixture
}

async fn count_started_runs(fixture: &Fixture, event: HostEvent) -> usize {
    fixture.site.emit(event).await.unwrap().len()
}

#[tokio::test(start_paused = true)]
async fn emit_queues_runs_only_for_matching_triggers() {
    let fixture = create_fixture_with_trigger(Trigger::new(
        "News",
        On::event("page.saved").only("section", "news"),
        "Go",
    ))
    .await;
    assert_eq!(
        count_started_runs(&fixture, HostEvent::new("page.saved", json!({"section": "shop"})))
            .await,
        0
    );
    assert!(fixture.enable_other_site().await.emit(build_saved_event(1)).await.unwrap().is_empty());
    let id = fixture.site.emit(build_saved_event(1)).await.unwrap().remove(0);
    sleep(MINUTE).await;
    assert_eq!(
        (fixture.get_run(&id).await.status, fixture.count_requests()),
        (RunStatus::Queued, 0)
    );
    fixture.work_until_idle().await;
    let run = fixture.get_run(&id).await;
    assert_eq!(
        (run.status, run.origin, run.untrusted),
        (RunStatus::Succeeded, Origin::Event("page.saved".into()), true)
    );

    assert_invalid(
        fixture.site.emit(HostEvent::new("page.lost", json!({}))).await,
        "event",
        "page.saved",
    );
    let unknown_field_filter = On::event("page.saved").only("colour", "red");
    assert_invalid(
        fixture
            .edit_agent("admin", "desk", |form| form.triggers[0].on = unknown_field_filter)
            .await,
        "triggers",
        "section",
    );
    fixture.edit_agent("admin", "desk", |form| form.enabled = false).await.unwrap();
    assert_eq!(count_started_runs(&fixture, build_saved_event(2)).await, 0);
}

#[tokio::test(start_paused = true)]
async fn emit_checks_permissions_of_actor_owner_and_agent() {
    let fixture =
        create_fixture_with_trigger(build_save_trigger().permission("content.draft")).await;
    assert_eq!(
        count_started_runs(&fixture, build_saved_event(1)).await
            + count_started_runs(&fixture, build_saved_event(1).actor("viewer")).await,
        0
    );
    for user in ["manager", "agent:main:desk"] {
        fixture.host.deny(user, "content.read", Some("/about"));
        assert_eq!(count_started_runs(&fixture, build_saved_event(1).actor("author")).await, 0);
        fixture.host.grant(user, "content.read");
    }
    assert_eq!(count_started_runs(&fixture, build_saved_event(1).actor("author")).await, 1);
    assert_eq!(fixture.list_audit_rows("trigger.refused").await.len(), 4);
}

#[tokio::test(start_paused = true)]
async fn emit_deduplicates_events_but_not_distinct_long_payloads() {
    let fixture = create_fixture_with_trigger(build_save_trigger()).await;
    let build_event_with_target =
        |target| HostEvent::new("page.saved", json!({"body": "x".repeat(20_000)})).target(target);
    let build_event_with_suffix =
        |suffix| HostEvent::new("page.saved", json!(["x".repeat(20_000), suffix]));
    for event in [
        build_saved_event(1),
        build_saved_event(1),
        build_saved_event(2).id("a"),
        build_saved_event(3).id("a"),
        build_event_with_suffix(1),
        build_event_with_suffix(2),
        build_event_with_target("/a"),
        build_event_with_target("/b"),
    ] {
        fixture.site.emit(event).await.unwrap();
    }
    fixture.work_until_idle().await;
    assert_eq!(fixture.list_runs().await.len(), 6);
    assert!(
        fixture
            .list_requests()
            .iter()
            .any(|request| request.contains("\"/b\"") && request.asked().len() < 17_000)
    );
    for event in [build_saved_event(1), build_saved_event(2).id("a")] {
        fixture.site.emit(event).await.unwrap();
    }
    assert_eq!(
        fixture.list_runs().await.len(),
        7,
        "only the event without an id starts another run"
    );
}

#[tokio::test(start_paused = true)]
async fn emit_ignores_writes_of_agent_and_its_specialists() {
    let fixture = create_fixture_with_trigger(build_save_trigger()).await;
    let specialist =
        fixture.site.create_specialist("admin", "desk", AgentForm::new("Aide")).await.unwrap();
    let own_run = fixture.ask("editor", Ask::new("Hi").agent("desk")).await;
    for event in [
        build_saved_event(1).actor("agent:main:desk"),
        build_saved_event(2).actor(specialist.user),
        build_saved_event(3).run(&own_run.id),
    ] {
        assert_eq!(count_started_runs(&fixture, event).await, 0);
    }
    assert_eq!(
        count_started_runs(&fixture, build_saved_event(4).actor("agent:main:site")).await,
        1
    );
}

#[tokio::test(start_paused = true)]
async fn mutual_event_triggers_stop_at_depth_limit() {
    for event_names_run in [true, false] {
        let fixture = create_fixture_with_trigger(build_save_trigger()).await;
        fixture.create_agent("Echo", |form| form.triggers = vec![build_save_trigger()]).await;
        let mut event = build_saved_event(0).actor("agent:main:echo");
        for number in 1..10 {
            let Some(id) = fixture.site.emit(event).await.unwrap().pop() else { break };
            fixture.work_until_idle().await;
            let user = format!("agent:main:{}", fixture.get_run(&id).await.agent);
            event = if event_names_run {
                build_saved_event(number).run(&id)
            } else {
                build_saved_event(number).actor(user)
            };
        }
        assert_eq!(
            fixture.list_runs().await.iter().map(|run| run.depth).collect::<Vec<_>>(),
            [1, 2, 3]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn agent_result_trigger_chains_to_depth_limit_and_ignores_chat() {
    let fixture = create_fixture_with_trigger(build_result_trigger("site")).await;
    fixture
        .edit_agent("admin", "site", |form| form.triggers = vec![build_result_trigger("desk")])
        .await
        .unwrap();
    fixture.ask("editor", "Hi").await;
    fixture.work_until_idle().await;
    assert_eq!(fixture.list_runs().await.len(), 1);

    let task =
        fixture.create_task("editor", &format!("{CALL_READ_PAGE}\nsay Maps sell."), |_| {}).await;
    fixture.site.run_task("editor", &task.id).await.unwrap();
    fixture.work_until_idle().await;
    let runs = fixture.list_runs().await;
    let chain: Vec<_> =
        runs[1..].iter().map(|run| (run.agent.as_str(), run.depth, run.untrusted)).collect();
    assert_eq!(
        chain,
        [("site", 0, false), ("desk", 1, true), ("site", 2, true), ("desk", 3, true)]
    );
    assert_contains(fixture.list_requests()[3].asked(), "Maps sell.");

    fixture.host.deny("agent:main:desk", "content.read", Some("/about"));
    fixture.site.run_task("editor", &task.id).await.unwrap();
    fixture.work_until_idle().await;
    assert_eq!(
        fixture.list_runs().await.len(),
        6,
        "`desk` lacks `content.read` on the page that the source run read"
    );
}

#[tokio::test(start_paused = true)]
async fn runs_over_hourly_limit_wait_in_bounded_queue() {
    let fixture =
        Fixture::for_agents_with(|builder| builder.limits(|limits| limits.waiting_runs = 3)).await;
    fixture
        .create_agent("Desk", |form| {
            form.triggers = vec![build_save_trigger()];
            form.runs_per_hour = Some(2);
        })
        .await;
    for number in 0..5 {
        assert_eq!(count_started_runs(&fixture, build_saved_event(number)).await, 1);
    }
    for number in 5..7 {
        assert_rate_limited(fixture.site.emit(build_saved_event(number)).await, "");
    }
    assert_eq!(fixture.list_audit_rows("trigger.refused").await.len(), 2);
    for (minutes, expected_requests) in [(0, 2), (59, 2), (2, 4), (61, 5)] {
        fixture.clock.advance(minutes * MINUTE);
        fixture.work_until_idle().await;
        assert_eq!(fixture.count_requests(), expected_requests);
    }
}

#[tokio::test(start_paused = true)]
async fn deferred_run_does_nothing_after_stop_or_trigger_pause() {
    let fixture = create_fixture_with_trigger(build_save_trigger()).await;
    fixture.edit_agent("admin", "desk", |form| form.runs_per_hour = Some(1)).await.unwrap();
    for number in 0..3 {
        fixture.site.emit(build_saved_event(number)).await.unwrap();
    }
    fixture.work_until_idle().await;
    let deferred_id = fixture.list_runs().await.remove(1).id;
    fixture.site.stop("manager", &deferred_id).await.unwrap();
    assert_eq!(
        with_timeout(fixture.site.wait("manager", &deferred_id)).await.unwrap().status,
        RunStatus::Stopped
    );
    fixture.edit_agent("admin", "desk", |form| form.triggers[0].paused = true).await.unwrap();
    fixture.clock.advance(DAY);
    fixture.work_until_idle().await;
    assert_eq!(
        (fixture.list_runs().await[2].status, fixture.count_requests()),
        (RunStatus::Stopped, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn custom_event_kind_uses_matcher_and_masks_secrets() {
    let mail_kind = EventKind::new("mail.received", "An e-mail arrives", "content.read")
        .fields(["domain"])
        .matcher(|filter, mail| {
            mail["from"].as_str().unwrap().ends_with(filter["domain"].as_str().unwrap())
        });
    let fixture = Fixture::for_agents_with(move |builder| builder.event(mail_kind.clone())).await;
    let trigger =
        Trigger::new("Mail", On::event("mail.received").only("domain", "@a.example"), "Go");
    fixture.create_agent("Desk", |form| form.triggers = vec![trigger]).await;
    for (from, expected_runs) in
        [(json!("x@b.example"), 0), (json!(null), 0), (json!("x@a.example"), 1)]
    {
        let event = HostEvent::new("mail.received", json!({"from": from, "password": "hunter2"}));
        assert_eq!(count_started_runs(&fixture, event).await, expected_runs);
    }
    assert!(!fixture.dump_store("main").await.concat().contains("hunter2"));
}

#[tokio::test(start_paused = true)]
async fn disabled_instance_ignores_emit_and_refuses_accept() {
    let fixture = create_fixture_with_trigger(build_save_trigger()).await;
    let proposal = fixture.create_proposal("admin", CALL_SET_TAGLINE).await;
    fixture.start_node().agents.set_enabled("operator", false).await.unwrap();
    assert_eq!(count_started_runs(&fixture, build_saved_event(1)).await, 0);
    assert_refused(
        fixture.site.accept("admin", &proposal.id).await,
        RefusedCode::CallForbidden,
        "this whole instance",
    );
}
