//! A scheduled or triggered run is retried after a transient failure.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use site_agent_core::schedule::Schedule;

use crate::fixture::*;

fn replace_model(fixture: &mut Fixture, model: impl Into<Model>) {
    let builder = Agents::builder(fixture.host.clone(), fixture.store.clone());
    let builder = builder.model("default", model).tools(FakeHost::tools());
    fixture.agents = builder.clock(fixture.clock.clone()).build().unwrap();
    fixture.site = fixture.agents.site("main");
}

/// A daily task whose model drafts a page, and then fails for as long as `is_down` holds.
struct OutageScenario {
    fixture: Fixture,
    task: Task,
    is_down: Arc<AtomicBool>,
}

impl OutageScenario {
    async fn new(error_kind: ErrorKind) -> Self {
        let mut fixture = Fixture::for_tasks().await;
        let is_down = Arc::new(AtomicBool::new(true));
        let is_model_down = is_down.clone();
        let model = FnProvider::new(move |request| match request.outputs().len() {
            0 => Turn::call("draft_page", r#"{"path":"/news","body":"Text"}"#),
            _ if is_model_down.load(Relaxed) => Turn::fail(error_kind),
            _ => Turn::say("Drafted."),
        });
        replace_model(&mut fixture, model);
        let task = fixture
            .create_task("editor", "Write the news.", |form| {
                form.schedule = Some(Schedule::daily("13:00").unwrap());
                form.result = ResultKind::Drafts;
            })
            .await;
        Self { fixture, task, is_down }
    }

    async fn get_only_run(&self) -> Run {
        let [run] = self.fixture.list_task_runs(&self.task).await.try_into().unwrap();
        run
    }
}

#[tokio::test(start_paused = true)]
async fn scheduled_run_resumes_after_outage_without_repeating_writes() {
    let scenario = OutageScenario::new(ErrorKind::RateLimited).await;
    scenario.fixture.advance_and_work(HOUR).await;
    let run = scenario.get_only_run().await;
    assert_eq!(
        (run.status, run.held_until),
        (RunStatus::Queued, Some(parse_time("2027-01-01T13:01:00Z")))
    );
    assert_eq!(run.reason.unwrap().cause, Cause::Model);

    scenario.fixture.advance_and_work(HOUR).await;
    scenario.is_down.store(false, Relaxed);
    scenario.fixture.advance_and_work(HOUR).await;
    let run = scenario.get_only_run().await;
    assert_eq!((run.status, run.reason, run.held_until), (RunStatus::Succeeded, None, None));
    assert_eq!(scenario.fixture.host.writes(), ["draft /news", "submit /news"]);
    assert_eq!(scenario.fixture.list_notices("agent.report").len(), 1);
    assert_eq!(scenario.fixture.list_notices("agent.run_failed").len(), 0);
}

#[tokio::test(start_paused = true)]
async fn scheduled_run_delegates_again_after_outage_of_its_specialist() {
    let mut scenario = OutageScenario::new(ErrorKind::RateLimited).await;
    let is_model_down = scenario.is_down.clone();
    let model = FnProvider::new(move |request| {
        let is_specialist = request.system.contains("Your name is Writer");
        match (is_specialist, request.messages.last()) {
            (_, Some(Message::Output(_))) => Turn::say("That is all."),
            (false, _) => {
                Turn::call("delegate", r#"{"specialist":"writer","instruction":"Write."}"#)
            }
            (true, _) if is_model_down.load(Relaxed) => Turn::fail(ErrorKind::RateLimited),
            (true, _) => Turn::call("draft_page", r#"{"path":"/news","body":"Text"}"#),
        }
    });
    replace_model(&mut scenario.fixture, model);
    scenario.fixture.create_writer(|_| {}).await;
    scenario.fixture.advance_and_work(HOUR).await;
    assert_eq!(scenario.get_only_run().await.status, RunStatus::Queued);

    scenario.is_down.store(false, Relaxed);
    scenario.fixture.advance_and_work(HOUR).await;
    let run = scenario.get_only_run().await;
    assert_eq!((run.status, run.result.not_done), (RunStatus::Succeeded, vec![]));
    assert_eq!(scenario.fixture.host.writes(), ["draft /news", "submit /news"]);
}

#[tokio::test(start_paused = true)]
async fn run_failing_every_retry_counts_as_one_failure() {
    let scenario = OutageScenario::new(ErrorKind::Overloaded).await;
    scenario.fixture.advance_and_work(HOUR).await;
    for minutes in [1, 5, 15, 60, 120, 240] {
        assert_eq!(scenario.get_only_run().await.status, RunStatus::Queued);
        scenario.fixture.advance_and_work(Duration::from_mins(minutes)).await;
    }
    assert_eq!(scenario.get_only_run().await.status, RunStatus::Failed);
    assert_eq!(scenario.fixture.reload_task(&scenario.task).await.failures, 1);
    assert_eq!(scenario.fixture.list_notices("agent.run_failed").len(), 1);
    assert_eq!(scenario.fixture.host.writes(), ["draft /news", "submit /news"]);
}

#[tokio::test(start_paused = true)]
async fn permanent_failure_and_manual_run_are_not_retried() {
    let scenario = OutageScenario::new(ErrorKind::BadKey).await;
    scenario.fixture.advance_and_work(HOUR).await;
    assert_eq!(scenario.get_only_run().await.status, RunStatus::Failed);

    let scenario = OutageScenario::new(ErrorKind::RateLimited).await;
    assert_eq!(scenario.fixture.run_task(&scenario.task).await.status, RunStatus::Failed);
}

#[tokio::test(start_paused = true)]
async fn run_awaiting_retry_ends_on_stop_or_task_deletion() {
    for deletes_task in [false, true] {
        let scenario = OutageScenario::new(ErrorKind::RateLimited).await;
        let site = &scenario.fixture.site;
        scenario.fixture.advance_and_work(HOUR).await;
        let id = scenario.get_only_run().await.id;
        if deletes_task {
            site.delete_task("editor", &scenario.task.id).await.unwrap();
            scenario.fixture.advance_and_work(HOUR).await;
        } else {
            site.stop("editor", &id).await.unwrap();
        }
        assert_eq!(site.wait("editor", &id).await.unwrap().status, RunStatus::Stopped);
    }
}

#[tokio::test(start_paused = true)]
async fn triggered_run_is_retried_after_outage() {
    let scenario = OutageScenario::new(ErrorKind::Connection).await;
    let site = &scenario.fixture.site;
    let mut agent = site.agent("admin", "site").await.unwrap();
    agent.form.triggers.push(Trigger::new("Write", On::Endpoint, "Write the news."));
    site.edit_agent("admin", "site", agent.revision, agent.form).await.unwrap();
    let id = site.invoke("editor", Invoke::endpoint("site", json!({}))).await.unwrap();
    scenario.fixture.advance_and_work(Duration::ZERO).await;
    assert!(site.run("editor", &id).await.unwrap().held_until.is_some());

    scenario.is_down.store(false, Relaxed);
    scenario.fixture.advance_and_work(Duration::from_mins(1)).await;
    assert_eq!(site.run("editor", &id).await.unwrap().status, RunStatus::Succeeded);
}
