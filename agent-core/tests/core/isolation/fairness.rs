//! How users and tasks share a lane.

use futures_util::TryStreamExt;
use futures_util::future::join_all;
use site_agent_core::schedule::Schedule;

use crate::fixture::*;

fn set_chat_runs(count: u32) -> impl FnOnce(Builder<Process>) -> Builder<Process> {
    move |builder| builder.limits(|limits| limits.chat_runs = count)
}

#[tokio::test(start_paused = true)]
async fn chat_starts_at_once_when_another_user_has_filled_the_lane() {
    let fixture = Fixture::for_durability().await;
    let node = fixture.start_node_with(set_chat_runs(8));
    for _ in 0..20 {
        node.start_run("think 60").await;
    }
    sleep(SECOND).await;
    assert_eq!(fixture.count_requests(), 8);
    let run = timeout(6 * SECOND, node.site.ask("manager", "think 5")).await.unwrap().unwrap();
    assert_eq!(run.status, RunStatus::Succeeded);
}

#[tokio::test(start_paused = true)]
async fn default_chat_lane_holds_256_runs() {
    let fixture = Fixture::for_durability().await;
    let node = fixture.start_node();
    join_all((0..257).map(|_| node.start_run("think 5"))).await;
    sleep(SECOND).await;
    assert_eq!(fixture.count_requests(), 256);
}

#[tokio::test(start_paused = true)]
async fn events_report_a_wait_in_the_queue_and_its_end() {
    let fixture = Fixture::for_durability().await;
    let node = fixture.start_node_with(set_chat_runs(1));
    let ids = [node.start_run("think 10").await, node.start_run("think 10").await];
    let list_queue_events = async |id| {
        let events = node.site.events("editor", id, 0).await.unwrap();
        let mut events: Vec<_> = events.try_collect().await.unwrap();
        events.retain(|event| matches!(event, Event::Queued | Event::Started));
        events
    };
    let events = join_all(ids.iter().map(list_queue_events)).await;
    assert_eq!(events, [vec![], vec![Event::Queued, Event::Started]]);
}

async fn count_queued_prechecks(fixture: &Fixture) -> usize {
    store::Store::due(&fixture.store, "precheck", i64::MAX, 100).await.unwrap().len()
}

/// Returns a fixture whose background lane is full for five minutes, and a daily task whose
/// precheck has run once.
async fn fill_background_lane() -> (Fixture, Task) {
    let fixture = Fixture::for_tasks().await;
    let configure = |form: &mut TaskForm| {
        form.precheck = Some(Precheck::new("check_pages"));
        form.send_when = SendWhen::SomethingToReport;
        form.schedule = Some(Schedule::daily("8:00").unwrap());
    };
    let task = fixture.create_task("editor", "Sum it up.", configure).await;
    fixture.run_task(&task).await;
    for _ in 0..3 {
        let slow_task = fixture.create_task("editor", &"wait\n".repeat(5), |_| {}).await;
        fixture.site.start_task("editor", &slow_task.id).await.unwrap();
    }
    sleep(SECOND).await;
    (fixture, task)
}

#[tokio::test(start_paused = true)]
async fn precheck_without_changes_does_not_wait_for_tasks_that_wait_for_a_model() {
    let (fixture, task) = fill_background_lane().await;
    let manual_run = timeout(SECOND, fixture.run_task(&task)).await.unwrap();
    assert_eq!(manual_run.status, RunStatus::Succeeded);

    fixture.clock.set(task.next_run.unwrap());
    fixture.agents.tick().await.unwrap();
    sleep(SECOND).await;
    let last_run = fixture.site.task("editor", &task.id).await.unwrap().last_run.unwrap();
    assert_ne!(last_run.id, manual_run.id);
    assert_eq!(last_run.status, RunStatus::Succeeded);
}

#[tokio::test(start_paused = true)]
async fn triggered_prechecks_do_not_wait_for_tasks_that_wait_for_a_model() {
    let (fixture, task) = fill_background_lane().await;
    let trigger =
        Trigger::new("After", On::AgentResult { agent: "desk".into() }, "").task(&task.id);
    fixture.create_agent("Desk", |_| {}).await;
    fixture.edit_agent("admin", "site", |form| form.triggers = vec![trigger]).await.unwrap();
    let source = fixture.create_task("manager", "say Hi", |form| form.agent = "desk".into()).await;
    // This process has capacity for `source`, and no worker.
    let other_site = fixture.open_site();
    for _ in 0..3 {
        other_site.run_task("manager", &source.id).await.unwrap();
    }
    let request_count = fixture.count_requests();
    fixture.agents.tick().await.unwrap();
    sleep(SECOND).await;
    let runs = fixture.list_task_runs(&task).await;
    assert_eq!(Vec::from_iter(runs.iter().map(|run| run.status)), [RunStatus::Succeeded; 4]);
    assert_eq!(fixture.count_requests(), request_count);
    assert_eq!(count_queued_prechecks(&fixture).await, 0);
}

#[tokio::test(start_paused = true)]
async fn precheck_of_a_crashed_process_does_not_wait_for_the_lane() {
    for fault_point in ["after enqueue", "after claim"] {
        let (fixture, task) = fill_background_lane().await;
        let node = fixture.start_node();
        node.process.inject_fault(fault_point, Fault::Freeze);
        let task_id = task.id.clone();
        tokio::spawn(async move { node.site.start_task("editor", &task_id).await });
        sleep(31 * SECOND).await;
        assert_eq!(count_queued_prechecks(&fixture).await, 1, "{fault_point}");
        fixture.agents.tick().await.unwrap();
        sleep(SECOND).await;
        let runs = fixture.list_task_runs(&task).await;
        let statuses = Vec::from_iter(runs.iter().map(|run| run.status));
        assert_eq!(statuses, [RunStatus::Succeeded; 2], "{fault_point}");
    }
}

#[tokio::test(start_paused = true)]
async fn retried_precheck_does_not_wait_for_the_lane() {
    let (fixture, task) = fill_background_lane().await;
    fixture.clock.set(task.next_run.unwrap());
    // `Host::site` fails in this process, which defers the run.
    let process = fixture.create_process();
    process.set_fault_injector(|point| (point == "site").then_some(Fault::Fail));
    let agents = fixture.create_process_builder(process.clone(), process).build().unwrap();
    agents.tick().await.ok();
    sleep(SECOND).await;
    agents.drain().await;
    let runs = fixture.list_task_runs(&task).await;
    let deferred_run = runs.iter().find(|run| run.held_until.is_some()).unwrap();

    fixture.clock.set(deferred_run.held_until.unwrap());
    fixture.agents.tick().await.unwrap();
    sleep(SECOND).await;
    assert_eq!(fixture.get_run(&deferred_run.id).await.status, RunStatus::Succeeded);
}

#[tokio::test(start_paused = true)]
async fn precheck_with_changes_is_queued_until_the_lane_has_capacity() {
    let (fixture, task) = fill_background_lane().await;
    let request_count = fixture.count_requests();
    fixture.set_published_text("/about", "lorem");
    let id = fixture.site.start_task("editor", &task.id).await.unwrap();
    sleep(30 * SECOND).await;
    assert_eq!(fixture.get_run(&id).await.status, RunStatus::Queued);
    assert_eq!(fixture.count_requests(), request_count);
    assert_eq!(count_queued_prechecks(&fixture).await, 0);

    let run = with_timeout(fixture.site.wait("editor", &id)).await.unwrap();
    assert_eq!((run.status, run.attempts, run.tool_calls), (RunStatus::Succeeded, 1, 1));
    assert_eq!(run.result.report.unwrap().new, 1);
}

#[tokio::test(start_paused = true)]
async fn ask_returns_when_its_queued_run_is_stopped() {
    let fixture = Fixture::for_durability().await;
    let node = fixture.start_node_with(set_chat_runs(1));
    node.start_run("think 300").await;
    let stop_queued_run = async {
        sleep(SECOND).await;
        let runs = fixture.list_runs().await;
        let queued_run = runs.iter().find(|run| run.status == RunStatus::Queued).unwrap();
        node.site.stop("editor", &queued_run.id).await.unwrap();
    };
    let (run, ()) = tokio::join!(timeout(5 * SECOND, node.ask("hello")), stop_queued_run);
    assert_eq!(run.unwrap().status, RunStatus::Stopped);
}

#[tokio::test(start_paused = true)]
async fn remove_site_does_not_wait_for_another_sites_runs() {
    let fixture = Fixture::for_durability().await;
    fixture.enable_other_site().await;
    let node = fixture.start_node_with(set_chat_runs(1));
    node.start_run("think 300").await;
    let other_site = node.agents.site("other");
    let first_id = other_site.start("editor", "hello").await.unwrap();
    let thread = other_site.run("editor", &first_id).await.unwrap().thread;
    other_site.start("editor", Ask::new("hello").thread(thread)).await.unwrap();
    timeout(5 * SECOND, node.agents.remove_site("other")).await.unwrap().unwrap();
}
