//! Lease renewal and expiry, and access to a run from another process.

use std::future::pending;

use crate::fixture::*;

#[tokio::test(start_paused = true)]
async fn heartbeat_renews_lease_during_long_model_call() {
    let fixture = Fixture::for_durability().await;
    tokio::spawn(fixture.start_node().agents.worker().run(pending::<()>()));
    let node = fixture.start_node();
    node.process.inject_fault("before renew", Fault::Fail);
    let run = node.ask("think 500").await;
    assert_eq!((run.status, run.attempts, fixture.count_requests()), (RunStatus::Succeeded, 1, 1));
}

#[tokio::test(start_paused = true)]
async fn crashed_run_is_claimed_only_after_lease_expires() {
    let fixture = Fixture::for_durability().await;
    let id = fixture.start_and_crash("after draft", "draft a").await;
    tokio::spawn(fixture.start_node().agents.worker().run(pending::<()>()));
    sleep(29 * SECOND).await;
    assert_eq!(fixture.get_run(&id).await.status, RunStatus::Running);
    sleep(3 * SECOND).await;
    assert_eq!(fixture.get_run(&id).await.status, RunStatus::Succeeded);
}

#[tokio::test(start_paused = true)]
async fn worker_with_lost_lease_starts_no_write_and_ask_still_returns() {
    let fixture = Fixture::for_durability().await;
    let first = fixture.start_node();
    first.process.inject_fault("look", Fault::Freeze);
    let take_over = async {
        first.process.wait_until_frozen().await;
        tokio::spawn(fixture.start_node().agents.worker().run(pending::<()>()));
        // The second worker takes over before the first resumes with its `mail` call pending.
        sleep(45 * SECOND).await;
        first.process.unfreeze();
    };
    let (run, ()) = tokio::join!(first.ask("think 20; look a, mail b"), take_over);
    assert_eq!((run.status, run.attempts), (RunStatus::Succeeded, 2));
    assert_eq!(fixture.list_writes(), ["mail b"]);
}

#[tokio::test(start_paused = true)]
async fn worker_blocked_in_commit_loses_lease() {
    let fixture = Fixture::for_durability().await;
    let node = fixture.start_node();
    let id = node.start_run("draft a; think 5").await;
    sleep(SECOND).await;
    node.process.inject_fault("before commit", Fault::Hang);
    assert_eq!(fixture.finish_run(&id).await.status, RunStatus::Succeeded);
    assert_eq!(fixture.list_writes(), ["draft a", "submit a"]);
}

#[tokio::test(start_paused = true)]
async fn dropping_ask_future_does_not_cancel_run() {
    let fixture = Fixture::for_durability().await;
    timeout(SECOND, fixture.start_node().ask("think 10; draft a")).await.unwrap_err();
    sleep(MINUTE).await;
    let run = &fixture.list_runs().await[0];
    assert_eq!((run.status, run.attempts), (RunStatus::Succeeded, 1));
}

#[tokio::test(start_paused = true)]
async fn ask_first_finishes_crashed_run_in_same_thread() {
    let fixture = Fixture::for_durability().await;
    let first = fixture.get_run(&fixture.start_and_crash("after draft", "draft a").await).await;
    let message = Ask::new("draft b").thread(first.thread);
    let second = with_timeout(fixture.open_site().ask("editor", message)).await.unwrap();
    assert_eq!([fixture.get_run(&first.id).await.status, second.status], [RunStatus::Succeeded; 2]);
    assert_eq!(fixture.list_writes(), ["draft a", "submit a", "draft b", "submit b"]);
}

async fn collect_stored_events(mut events: Events) -> Vec<Event> {
    let mut stored_events = Vec::new();
    while let Some(event) = with_timeout(events.next()).await {
        stored_events.extend(Some(event.unwrap()).filter(|event| event.id().is_some()));
    }
    stored_events
}

#[tokio::test(start_paused = true)]
async fn events_resume_from_any_id_across_crash_in_another_process() {
    let fixture = Fixture::for_durability().await;
    let id = fixture.start_and_crash("after draft", "look a; draft b; think 5; look c").await;
    let site = fixture.open_site();
    let follow_events =
        async |after| collect_stored_events(site.events("editor", &id, after).await.unwrap()).await;
    let (events, run) = tokio::join!(follow_events(0), fixture.finish_run(&id));

    let labels = events.iter().map(|event| match event {
        Event::StepFinished { step, .. } => step.tool.clone(),
        Event::Message { text, .. } => text.clone(),
        Event::Ended { run: ended, .. } if **ended == run => "ended".into(),
        other => panic!("{other:?}"),
    });
    assert_eq!(
        labels.collect::<Vec<_>>(),
        ["look", "draft", "look", "All done.", "submit", "ended"]
    );
    for (index, event) in events[..5].iter().enumerate() {
        assert_eq!(follow_events(event.id().unwrap()).await, events[index + 1..]);
    }
}

#[tokio::test(start_paused = true)]
async fn stop_from_another_process_cancels_model_call() {
    let fixture = Fixture::for_durability().await;
    let id = fixture.start_node().start_run("draft a; think 300; draft b").await;
    sleep(5 * SECOND).await;
    fixture.open_site().stop("editor", &id).await.unwrap();
    sleep(2 * SECOND).await;
    assert_eq!(fixture.get_run(&id).await.status, RunStatus::Stopped);
    assert_eq!(fixture.list_writes(), ["draft a", "submit a"]);
    assert_eq!(fixture.get_usage().await.reserved, 0);
}

#[tokio::test(start_paused = true)]
async fn stop_request_survives_worker_crash() {
    let fixture = Fixture::for_durability().await;
    let id = fixture.start_and_crash("look", "draft a; look b; draft c").await;
    fixture.open_site().stop("editor", &id).await.unwrap();
    sleep(10 * MINUTE).await;
    assert_eq!(fixture.finish_run(&id).await.reason.unwrap().cause, Cause::Stopped);
    assert_eq!(fixture.list_writes(), ["draft a", "submit a"]);
}
