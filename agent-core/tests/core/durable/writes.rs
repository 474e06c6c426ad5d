//! Writes that time out, panic or are stopped.

use crate::fixture::*;

#[tokio::test(start_paused = true)]
async fn idempotent_write_is_retried_with_same_key_after_hang_or_panic() {
    for plan in ["draft a hang-once", "draft a panic-once"] {
        let fixture = Fixture::for_durability().await;
        let run = fixture.start_node().ask(plan).await;
        assert_eq!((run.status, run.attempts), (RunStatus::Succeeded, 1));
        assert_eq!(fixture.list_writes(), ["draft a", "submit a"]);
        let keys = [1, 1, 2].map(|position| format!("{}:{position}", run.id));
        assert_eq!(fixture.observations.lock().idempotency_keys, keys);
    }
}

#[tokio::test(start_paused = true)]
async fn write_with_unknown_outcome_fails_run_before_next_model_call() {
    for (call, expected_calls) in
        [("mail b hang", 1), ("mail b panic", 1), ("draft b hang", 3), ("draft b panic", 3)]
    {
        let fixture = Fixture::for_durability().await;
        let run = fixture.start_node().ask(&format!("draft a, {call}, mail c; mail d")).await;
        let reason = run.reason.unwrap();
        assert_eq!((run.status, reason.cause), (RunStatus::Failed, Cause::OutcomeUnknown));
        assert!(reason.retryable && reason.message.contains("may or may not"), "{reason:?}");
        assert_eq!(
            fixture.list_writes(),
            ["draft a", call.rsplit_once(' ').unwrap().0, "submit a"]
        );
        assert_eq!(fixture.observations.lock().idempotency_keys.len(), 2 + expected_calls);
        assert_eq!(fixture.count_requests(), 1);

        let steps = fixture.open_site().steps("editor", &run.id).await.unwrap();
        let statuses: Vec<_> = steps.iter().map(|step| step.status).collect();
        use StepStatus::{Done, Failed, Unknown};
        assert_eq!(statuses, [Done, Unknown, Failed, Done]);
    }
}

#[tokio::test(start_paused = true)]
async fn completed_write_stays_done_after_crash_in_next_call() {
    let fixture = Fixture::for_durability().await;
    let run = fixture.finish_run(&fixture.start_and_crash("look", "mail a, look b").await).await;
    assert_eq!((run.status, fixture.list_writes()), (RunStatus::Succeeded, vec!["mail a".into()]));
}

#[tokio::test(start_paused = true)]
async fn stop_waits_for_short_write_and_marks_long_write_unknown() {
    for (plan, cause) in [("mail a slow", Cause::Stopped), ("mail a hang", Cause::OutcomeUnknown)] {
        let fixture = Fixture::for_durability().await;
        let node = fixture.start_node();
        let id = node.start_run(plan).await;
        sleep(SECOND / 2).await;
        node.site.stop("editor", &id).await.unwrap();
        let run = with_timeout(node.site.wait("editor", &id)).await.unwrap();
        assert_eq!(run.reason.unwrap().cause, cause);
        assert!(fixture.clock.elapsed() < 3 * SECOND);
    }
}

#[tokio::test(start_paused = true)]
async fn interrupted_write_is_not_retried_in_read_only_mode() {
    let fixture = Fixture::for_durability().await;
    let id = fixture.start_and_crash("before draft", "draft a").await;
    fixture.open_site().set_mode("admin", Mode::ReadOnly).await.unwrap();
    assert_eq!(fixture.finish_run(&id).await.reason.unwrap().cause, Cause::OutcomeUnknown);
    assert!(fixture.list_writes().is_empty());
}
