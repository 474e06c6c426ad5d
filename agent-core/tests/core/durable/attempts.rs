//! Limits on the number and duration of attempts.

use crate::fixture::*;

/// Makes `node` claim the run once its lease has expired, and crash at `point`.
async fn crash_again(node: Node, point: &'static str) {
    sleep(MINUTE).await;
    node.process.inject_fault(point, Fault::Freeze);
    let agents = node.agents.clone();
    tokio::spawn(async move { agents.tick().await });
    with_timeout(node.process.wait_until_frozen()).await;
}

#[tokio::test(start_paused = true)]
async fn run_survives_two_crashes_and_fails_after_three_with_drafts_submitted() {
    for (crash_count, expected_cause) in [(2, None), (3, Some(Cause::Attempts))] {
        let fixture = Fixture::for_durability().await;
        let id = fixture.start_and_crash("look", "draft a; look b").await;
        for _ in 1..crash_count {
            crash_again(fixture.start_node(), "look").await;
        }
        let run = fixture.finish_run(&id).await;
        assert_eq!(run.reason.as_ref().map(|reason| reason.cause), expected_cause);
        assert!(
            run.reason
                .is_none_or(|reason| reason.retryable && reason.message.contains("3 attempts"))
        );
        assert_eq!(fixture.list_writes(), ["draft a", "submit a"]);
        assert_eq!(fixture.get_usage().await.reserved, 0);
    }
}

#[tokio::test(start_paused = true)]
async fn run_that_crashes_before_first_commit_fails_after_max_attempts() {
    let fixture = Fixture::for_durability().await;
    let id = fixture.start_and_crash("site", "hello").await;
    for _ in 0..2 {
        crash_again(fixture.start_node(), "site").await;
    }
    assert_eq!(fixture.finish_run(&id).await.reason.unwrap().cause, Cause::Attempts);
    assert_eq!(fixture.count_requests(), 0);
}

#[tokio::test(start_paused = true)]
async fn draft_submission_that_always_crashes_is_abandoned() {
    let fixture = Fixture::for_durability().await;
    let id = fixture.start_and_crash("before submit", "draft a").await;
    for _ in 0..3 {
        crash_again(fixture.start_node(), "before submit").await;
    }
    assert_eq!(fixture.finish_run(&id).await.status, RunStatus::Failed);
    assert_eq!(fixture.list_writes(), ["draft a"]);
}

#[tokio::test(start_paused = true)]
async fn attempt_times_out_after_ten_minutes() {
    let fixture = Fixture::for_durability().await;
    let run = fixture.start_node().ask("draft a; think 700").await;
    assert_eq!((run.status, run.reason.unwrap().cause), (RunStatus::StoppedByBudget, Cause::Time));
    assert_eq!(fixture.clock.elapsed().as_secs(), 600);
    assert_eq!(fixture.list_writes(), ["draft a", "submit a"]);
}

#[tokio::test(start_paused = true)]
async fn all_attempts_time_out_after_thirty_minutes() {
    let fixture = Fixture::for_durability().await;
    let start_node =
        || fixture.start_node_with(|builder| builder.limits(|limits| limits.attempts = 10));
    let plan = ["a", "b", "c", "d"].map(|id| format!("think 540; draft {id}")).join("; ");
    let id = fixture.start_and_crash("after draft", &plan).await;
    for _ in 0..2 {
        // Each worker's first draft call is the retry of the previous worker's last one.
        let node = start_node();
        let mut draft_count = 0;
        node.process.set_fault_injector(move |point| {
            draft_count += usize::from(point == "after draft");
            (draft_count == 2).then_some(Fault::Freeze)
        });
        tokio::spawn(node.agents.worker().until_idle());
        with_timeout(node.process.wait_until_frozen()).await;
    }
    sleep(MINUTE).await;
    let last_attempt_started_at = Instant::now();
    start_node().work_until_idle().await;
    assert_eq!(fixture.get_run(&id).await.reason.unwrap().cause, Cause::Time);
    assert_eq!(last_attempt_started_at.elapsed().as_secs(), 30 * 60 - 3 * 540);
}

#[tokio::test(start_paused = true)]
async fn time_without_worker_does_not_count_toward_timeout() {
    let fixture = Fixture::for_durability().await;
    let id = fixture.start_and_crash("look", "look a; think 500").await;
    fixture.clock.advance(3 * DAY);
    assert_eq!(fixture.finish_run(&id).await.status, RunStatus::Succeeded);
}

#[tokio::test(start_paused = true)]
async fn transient_host_error_does_not_fail_resumed_run() {
    let fixture = Fixture::for_durability().await;
    let id = fixture.start_and_crash("after draft", "draft a").await;
    let node = fixture.start_node();
    node.process.inject_fault("site", Fault::Fail);
    node.work_until_idle().await;
    assert_eq!(fixture.get_run(&id).await.status, RunStatus::Succeeded);
    assert_eq!(fixture.list_writes(), ["draft a", "submit a"]);
}

#[tokio::test(start_paused = true)]
async fn corrupt_journal_fails_run_and_unblocks_thread() {
    let fixture = Fixture::for_durability().await;
    let id = fixture.start_and_crash("look", "look a").await;
    let node = fixture.start_node();
    node.process.set_fault_injector(|point| (point == "journal").then_some(Fault::Corrupt));
    node.work_until_idle().await;
    let run = fixture.get_run(&id).await;
    assert_eq!((run.status, run.reason.unwrap().cause), (RunStatus::Failed, Cause::CannotStart));
    let next_run_id =
        fixture.open_site().start("editor", Ask::new("hello").thread(run.thread)).await.unwrap();
    sleep(SECOND).await;
    assert!(fixture.get_run(&next_run_id).await.status.is_finished());
}
