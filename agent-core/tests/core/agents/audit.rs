//! Audit rows, the listener and the fleet.

use crate::fixture::*;

/// Produces audit rows of every outcome, and returns the chat run.
async fn generate_activity(fixture: &Fixture) -> Run {
    fixture.set_access("draft_page", Access::Ask).await;
    let plan = [
        CALL_READ_PAGE,
        CALL_READ_COMMENTS,
        CALL_READ_PAGE,
        CALL_PUBLISH_PAGE,
        &plan_draft("/faq"),
        CALL_SET_TAGLINE,
        "say Hush.",
    ];
    let run = fixture.ask("editor", plan.join("\n")).await;
    fixture.site.accept("editor", &run.result.proposals[0]).await.unwrap();
    fixture.site.decline("editor", &run.result.proposals[1]).await.unwrap();
    fixture.clock.advance(MINUTE);
    fixture.site.set_mode("admin", Mode::ReadOnly).await.unwrap();
    run
}

async fn list_all_rows(fixture: &Fixture, filter: &AuditFilter, limit: usize) -> Vec<AuditRow> {
    let mut rows = Vec::new();
    let mut paging = Paging { cursor: None, limit: Some(limit) };
    loop {
        let page = fixture.site.audit("manager", filter, &paging).await.unwrap();
        assert!(page.items.len() <= limit);
        rows.extend(page.items);
        let Some(next) = page.next else { return rows };
        paging.cursor = Some(next);
    }
}

#[tokio::test(start_paused = true)]
async fn audit_records_calls_decisions_and_changes_without_content() {
    let fixture = Fixture::for_agents().await;
    generate_activity(&fixture).await;
    let rows = list_all_rows(&fixture, &AuditFilter::default(), 200).await;
    let format_row = |row: &AuditRow| {
        let [tool, target] = [&row.tool, &row.target].map(|field| field.as_deref().unwrap_or("-"));
        format!("{} {:?} {} {tool} {target}", row.event, row.outcome, row.actor)
    };
    let expected = [
        "agent.updated Done admin - site",
        "tool.called Refused agent:main:site publish_page /about",
        "proposal.created Proposed agent:main:site draft_page /faq",
        "proposal.created Proposed agent:main:site set_tagline -",
        "tool.called Done agent:main:site read_page /about",
        "tool.called Done agent:main:site read_comments /about",
        "tool.called Done agent:main:site read_page /about",
        "run.completed Done agent:main:site - -",
        "tool.called Done editor draft_page /faq",
        "tool.called Done editor submit_page /faq",
        "run.completed Done editor - -",
        "proposal.accepted Done editor draft_page -",
        "proposal.declined Done editor set_tagline -",
        "site.settings_changed Done admin - main",
    ];
    assert_eq!(rows.iter().rev().skip(2).map(format_row).collect::<Vec<_>>(), expected);
    for row in rows.iter().filter(|row| row.actor.as_str().starts_with("agent:")) {
        assert_eq!((row.on_behalf_of[0].as_str(), row.run.is_some()), ("editor", true));
    }
    assert!(
        ["Hello", "Maps", "maps", "Hush"].iter().all(|content| !to_json(&rows).contains(content))
    );
    assert_forbidden(
        fixture.site.audit("editor", &AuditFilter::default(), &MAX_PAGE).await,
        "agents.manage",
    );
}

#[tokio::test(start_paused = true)]
async fn audit_filters_and_pages_return_each_row_once() {
    let fixture = Fixture::for_agents().await;
    let run = generate_activity(&fixture).await;
    fixture
        .site
        .stop("manager", &fixture.site.start("author", "wait").await.unwrap())
        .await
        .unwrap();
    fixture.work_until_idle().await;
    let stopped_run_id = fixture.list_runs().await.pop().unwrap().id;
    let boundary = fixture.clock.now() - 30 * SECOND;
    for (filter, expected_count) in [
        (json!({}), 18),
        (json!({"run": run.id}), 9),
        (json!({"run": stopped_run_id}), 2),
        (json!({"run": run.id, "agent": "desk"}), 0),
        (json!({"agent": "site"}), 16),
        (json!({"person": "editor"}), 12),
        (json!({"event": "proposal"}), 4),
        (json!({"tool": "read_page"}), 2),
        (json!({"outcome": "refused"}), 1),
        (json!({"since": boundary}), 3),
        (json!({"until": boundary}), 15),
    ] {
        let filter = serde_json::from_value(filter).unwrap();
        let all = list_all_rows(&fixture, &filter, 200).await;
        assert_eq!(all.len(), expected_count, "{filter:?}");
        for limit in 1..=6 {
            assert_eq!(list_all_rows(&fixture, &filter, limit).await, all, "{filter:?} by {limit}");
        }
    }
}

#[derive(Clone, Default)]
struct RecordingListener {
    rows: Arc<Mutex<Vec<AuditRow>>>,
    events: Arc<Mutex<Vec<String>>>,
    is_down: Arc<Mutex<bool>>,
}

#[async_trait]
impl Listener for RecordingListener {
    async fn audited(&self, _: &SiteId, row: &AuditRow) -> Result<(), HostError> {
        if *self.is_down.lock() {
            return Err("the listener is unavailable".into());
        }
        self.rows.lock().push(row.clone());
        Ok(())
    }

    async fn agent_changed(
        &self,
        site: &SiteId,
        change: AgentChange,
        agent: &Agent,
    ) -> Result<(), HostError> {
        self.events.lock().push(format!("{site} {change:?} {}", agent.id));
        Ok(())
    }

    async fn run_completed(&self, site: &SiteId, run: &Run) -> Result<(), HostError> {
        self.events.lock().push(format!("{site} {:?}", run.status));
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn listener_receives_events_without_worker_and_after_outage() {
    let recorder = RecordingListener::default();
    let listener = recorder.clone();
    let fixture = Fixture::for_agents_with(move |builder| builder.listener(listener.clone())).await;
    fixture.create_agent("Desk", |_| {}).await;
    fixture.site.delete_agent("admin", "desk").await.unwrap();
    let run = generate_activity(&fixture).await;
    sleep(SECOND).await;
    fixture.site.delete_thread("editor", &run.thread.unwrap()).await.unwrap();
    sleep(SECOND).await;
    assert_eq!(recorder.rows.lock().last().unwrap().event, "thread.deleted");
    let mut events = recorder.events.lock().clone();
    events.sort();
    let expected = ["Created desk", "Deleted desk", "NeedsApproval", "Succeeded", "Updated site"];
    assert_eq!(events, expected.map(|event| format!("main {event}")));

    *recorder.is_down.lock() = true;
    fixture.ask("editor", CALL_READ_PAGE).await;
    fixture.work_until_idle().await;
    *recorder.is_down.lock() = false;
    fixture.clock.advance(2 * MINUTE);
    fixture.work_until_idle().await;
    let stored = list_all_rows(&fixture, &AuditFilter::default(), 200).await;
    let mut received = recorder.rows.lock().clone();
    received.sort_by(|left, right| right.id.cmp(&left.id));
    assert_eq!(received, stored[..stored.len() - 2], "the two setup rows precede the listener");
    assert!(
        !fixture.dump_store("main").await.concat().contains("kind: \"delivery\""),
        "a completed delivery is still stored"
    );
}

#[tokio::test(start_paused = true)]
async fn fleet_reports_status_failures_and_usage_without_content() {
    let fixture = Fixture::for_agents().await;
    fixture.create_writer(|_| {}).await;
    fixture.ask("editor", plan_delegation("writer", "say Hush.")).await;
    let other = fixture.enable_other_site().await;
    let failed_run = other.ask("editor", "fail").await.unwrap();
    other.set_mode("admin", Mode::Off).await.unwrap();

    let first_page = fixture.agents.fleet(&Paging { cursor: None, limit: Some(1) }).await.unwrap();
    let second_page =
        fixture.agents.fleet(&Paging { cursor: first_page.next, limit: None }).await.unwrap();
    let other = &first_page.items[0];
    let main = &second_page.items[0];
    assert_eq!(
        (other.mode, &other.failures[0].run, other.failures[0].cause),
        (Mode::Off, &failed_run.id, Cause::Model)
    );
    assert_eq!((main.agents, main.failures.len(), main.tokens), (2, 0, 3 * REPLY_TOKENS));
    assert!(second_page.next.is_none() && !to_json(&second_page).contains("Hush"));
}

#[tokio::test(start_paused = true)]
async fn set_enabled_writes_audit_row_for_each_change() {
    let fixture = Fixture::for_agents().await;
    for (by, enabled) in [("ada", true), ("bo", false), ("cy", false), ("di", true)] {
        fixture.agents.set_enabled(by, enabled).await.unwrap();
    }
    let rows = fixture.agents.audit(&MAX_PAGE).await.unwrap().items;
    let rows = Vec::from_iter(rows.iter().map(|row| (row.actor.as_str(), &*row.event)));
    assert_eq!(rows, [("di", "instance.turned_on"), ("bo", "instance.turned_off")]);
}

#[tokio::test(start_paused = true)]
async fn listener_delivery_is_retried_for_about_one_day() {
    for (outage_hours, expects_delivery) in [(24, true), (100, false)] {
        let recorder = RecordingListener::default();
        let listener = recorder.clone();
        let fixture =
            Fixture::for_agents_with(move |builder| builder.listener(listener.clone())).await;
        *recorder.is_down.lock() = true;
        fixture.ask("editor", CALL_READ_PAGE).await;
        for hour in 0..outage_hours + 24 {
            *recorder.is_down.lock() = hour < outage_hours;
            fixture.work_until_idle().await;
            fixture.clock.advance(60 * MINUTE);
        }
        assert_eq!(!recorder.rows.lock().is_empty(), expects_delivery, "{outage_hours}");
    }
}
