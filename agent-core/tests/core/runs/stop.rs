//! `Site::stop`.

use crate::fixture::*;

/// Starts a run on `site`, and stops it through `stopping_site` after 500 ms. Returns the run, its
/// steps, and the whole seconds from the stop until it finished.
async fn start_and_stop(site: &Site, stopping_site: &Site) -> (Run, Vec<Step>, u64) {
    let id = start_run(site).await;
    let started_at = Instant::now();
    stopping_site.stop("editor", &id).await.unwrap();
    let (run, steps) = wait_for_run(site, &id).await;
    (run, steps, started_at.elapsed().as_secs())
}

#[tokio::test(start_paused = true)]
async fn stop_cancels_model_call_from_any_process_and_submits_drafts() {
    for same_process in [true, false] {
        let fixture = Fixture::new();
        let model =
            Script::new().call("draft_page", FAQ_ARGUMENTS).then(Turn::say("So").delay(HOUR));
        let site = fixture.enable_site(model).await;
        let second_instance = fixture.open_second_instance().await;
        let (run, _, stop_seconds) =
            start_and_stop(&site, if same_process { &site } else { &second_instance }).await;
        assert_ended(&run, RunStatus::Stopped, Cause::Stopped, "A person stopped");
        assert_eq!((stop_seconds, &run.result.drafts[0].place), (0, &DraftPlace::Review));
    }
}

#[tokio::test(start_paused = true)]
async fn stop_interrupts_retry_delay() {
    let error =
        ProviderError::new(ErrorKind::RateLimited, "wait").retry_after(Duration::from_secs(60));
    let site =
        enable_site(create_builder(Script::new().then(Turn::default().then_fail(error)))).await;
    let (run, _, stop_seconds) = start_and_stop(&site, &site).await;
    assert_eq!((run.status, stop_seconds), (RunStatus::Stopped, 0));
}

#[tokio::test(start_paused = true)]
async fn stop_cancels_read_and_gives_write_two_seconds() {
    for (risk, tool_seconds, step_status, status, expected_seconds) in [
        (Risk::Read, 60, StepStatus::Failed, RunStatus::Stopped, 0),
        (Risk::Draft, 2, StepStatus::Done, RunStatus::Stopped, 1),
        (Risk::Draft, 60, StepStatus::Unknown, RunStatus::Failed, 2),
    ] {
        let fixture = Fixture::new();
        let log = CallLog::default();
        let model = script_turn(
            Turn::call("slow", json!({"secs": tool_seconds})).and_call("draft_page", FAQ_ARGUMENTS),
        );
        let site =
            enable_site(fixture.create_builder(model.clone()).tool(log.create_tool("slow", risk)))
                .await;
        let (run, steps, stop_seconds) = start_and_stop(&site, &site).await;

        assert_eq!(
            (steps[0].status, run.status, stop_seconds),
            (step_status, status, expected_seconds)
        );
        assert_step(&steps[1], StepStatus::Failed, "Not run");
        sleep(HOUR).await;
        assert_eq!(
            log.entries().concat(),
            if step_status == StepStatus::Done { "+-" } else { "+" }
        );
        assert!(fixture.host.writes().is_empty());
        site.ask("editor", Ask::new("And?").thread(run.thread)).await.unwrap();
        assert_valid_transcript(&model.seen()[1]);
    }
}

#[tokio::test(start_paused = true)]
async fn stop_during_authorization_prevents_write() {
    for host in [FaultyHost::AuthorizeIsSlow, FaultyHost::AuthorizeHangs] {
        let log = CallLog::default();
        let site = enable_site(host.create_builder(Script::new().call("write", "{}"), &log)).await;
        let (run, _, stop_seconds) = start_and_stop(&site, &site).await;
        assert_eq!((run.status, log.entries().len(), stop_seconds), (RunStatus::Stopped, 0, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn stop_is_allowed_for_owner_and_managers() {
    let site = enable_site(create_builder(Script::new().then(Turn::say("So").delay(HOUR)))).await;
    let id = start_run(&site).await;
    assert_not_found(site.stop("author", &id).await);
    sleep(Duration::from_secs(5)).await;
    assert_eq!(site.run("editor", &id).await.unwrap().status, RunStatus::Running);
    site.stop("manager", &id).await.unwrap();
    let (run, _) = wait_for_run(&site, &id).await;
    assert_eq!(run.status, RunStatus::Stopped);
    site.stop("editor", &id).await.unwrap();
    assert_eq!(site.run("editor", &id).await.unwrap(), run);
}

#[tokio::test(start_paused = true)]
async fn stop_ends_queued_run_without_model_call() {
    let model = Script::new().then(Turn::say("First.").delay(Duration::from_secs(60)));
    let site = enable_site(create_builder(model).limits(|limits| limits.chat_runs = 1)).await;
    let first = start_run(&site).await;
    let (run, _, stop_seconds) = start_and_stop(&site, &site).await;
    assert_eq!((run.status, stop_seconds), (RunStatus::Stopped, 0));
    assert_succeeded(&wait_for_run(&site, &first).await.0);
}
