//! Retention of threads, runs, audit rows and usage.

use site_agent_core::store::{Batch, Change, Expect, Key, Record, Store, Tags};

use crate::fixture::*;

/// Advances the clock by `duration`, and then runs a worker for ten seconds.
async fn advance_and_run_worker(fixture: &Fixture, duration: Duration) {
    fixture.clock.advance(duration);
    fixture.start_node().agents.worker().run(sleep(10 * SECOND)).await;
}

async fn count_threads(fixture: &Fixture) -> usize {
    fixture.open_site().threads("editor", &MAX_PAGE).await.unwrap().items.len()
}

async fn count_audit_rows(fixture: &Fixture, run: &RunId) -> usize {
    fixture
        .open_site()
        .audit("admin", &AuditFilter::run(run), &Paging::default())
        .await
        .unwrap()
        .items
        .len()
}

async fn has_journal(fixture: &Fixture, run: &RunId) -> bool {
    !fixture.store.journal(&"main".into(), run, 0).await.unwrap().is_empty()
}

#[tokio::test(start_paused = true)]
async fn retention_removes_content_after_90_days_and_runs_after_400_but_keeps_usage() {
    let fixture = Fixture::for_durability().await;
    let run = fixture.start_node().ask("draft a").await;
    let march = fixture.clock.now();
    let usage = fixture.get_usage().await;

    advance_and_run_worker(&fixture, 89 * DAY).await;
    assert_eq!((count_threads(&fixture).await, fixture.get_run(&run.id).await), (1, run.clone()));
    assert!(has_journal(&fixture, &run.id).await);

    advance_and_run_worker(&fixture, 2 * DAY).await;
    let retained = fixture.get_run(&run.id).await;
    assert_eq!((count_threads(&fixture).await, &*retained.answer), (0, ""));
    assert_eq!(
        (retained.status, retained.usage, &retained.result),
        (run.status, run.usage, &run.result)
    );
    assert!(!has_journal(&fixture, &run.id).await);

    advance_and_run_worker(&fixture, 308 * DAY).await;
    assert_eq!(
        (fixture.list_runs().await.len(), count_audit_rows(&fixture, &run.id).await),
        (1, 3)
    );

    advance_and_run_worker(&fixture, 2 * DAY).await;
    assert_eq!(
        (fixture.list_runs().await.len(), count_audit_rows(&fixture, &run.id).await),
        (0, 0)
    );
    assert_eq!(fixture.open_site().usage("admin", march).await.unwrap(), [usage]);
}

#[tokio::test(start_paused = true)]
async fn active_thread_retains_its_oldest_run() {
    let fixture = Fixture::for_durability().await;
    let first = fixture.start_node().ask("look first").await;
    for _ in 0..6 {
        advance_and_run_worker(&fixture, 80 * DAY).await;
        fixture
            .open_site()
            .ask("editor", Ask::new("hello").thread(first.thread.clone()))
            .await
            .unwrap();
    }
    assert_eq!(fixture.get_run(&first.id).await, first);
    assert!(fixture.get_last_request().contains("look first"));

    advance_and_run_worker(&fixture, 91 * DAY).await;
    advance_and_run_worker(&fixture, MINUTE).await;
    assert!(fixture.list_runs().await.iter().all(|run| run.id != first.id));
    assert!(!has_journal(&fixture, &first.id).await);
}

#[tokio::test(start_paused = true)]
async fn retention_skips_unfinished_run() {
    let fixture = Fixture::for_durability().await;
    let id = fixture.start_and_crash("look", "draft a; look b").await;
    advance_and_run_worker(&fixture, 500 * DAY).await;
    assert_eq!(count_threads(&fixture).await, 1);
    assert_eq!(fixture.finish_run(&id).await.status, RunStatus::Succeeded);
    assert_eq!(fixture.list_writes(), ["draft a", "submit a"]);
}

#[tokio::test(start_paused = true)]
async fn keep_threads_limit_applies_in_batches_per_tick() {
    let fixture = Fixture::for_durability().await;
    let node = fixture
        .start_node_with(|builder| builder.limits(|limits| limits.keep_threads = 120 * MINUTE));
    for _ in 0..120 {
        node.ask("hello").await;
        fixture.clock.advance(MINUTE);
    }
    fixture.clock.advance(121 * MINUTE);
    for expected_threads in [70, 20, 0] {
        node.agents.tick().await.unwrap();
        assert_eq!(count_threads(&fixture).await, expected_threads);
    }
}

#[tokio::test(start_paused = true)]
async fn corrupt_record_does_not_block_retention() {
    let fixture = Fixture::for_durability().await;
    let run = fixture.start_node().ask("draft a").await;
    let key = Key { site: "main".into(), kind: "run", id: "damaged".into() };
    let record = Record { key, revision: 0, tags: Tags::default(), at: Some(0), body: "{".into() };
    let changes = &[Change::Put(record, Expect::Any)];
    fixture.store.commit(Batch { changes, ..Batch::default() }).await.unwrap();
    advance_and_run_worker(&fixture, 401 * DAY).await;
    assert_not_found(fixture.open_site().run("admin", &run.id).await);
    assert_eq!(count_audit_rows(&fixture, &run.id).await, 0);
}

#[tokio::test(start_paused = true)]
async fn keep_threads_hours_can_shorten_but_not_extend_retention() {
    let fixture = Fixture::for_durability().await;
    let set_retention = async |hours| {
        let settings = fixture.open_site().settings().await.unwrap();
        let mut form = settings.form();
        form.keep_threads_hours = hours;
        fixture.open_site().edit_settings("admin", settings.revision, form).await
    };
    let other_site = fixture.start_node().agents.site("other");
    other_site.set_mode("admin", Mode::Write).await.unwrap();
    other_site.ask("editor", "hello").await.unwrap();
    let inactive_run = fixture.start_node().ask("hello").await;
    let active_run = fixture.start_node().ask("hello").await;
    for _ in 0..120 {
        fixture.start_node().ask("hello").await;
        fixture.clock.advance(2 * MINUTE);
    }
    fixture.clock.advance(DAY);
    fixture.open_site().ask("editor", Ask::new("hello").thread(active_run.thread)).await.unwrap();
    for hours in [0, 90 * 24 + 1] {
        assert_invalid(
            set_retention(Some(hours)).await,
            "keep_threads_hours",
            "limit of 2160 hours",
        );
    }

    set_retention(Some(2)).await.unwrap();
    advance_and_run_worker(&fixture, MINUTE).await;
    assert_eq!(
        (count_threads(&fixture).await, has_journal(&fixture, &inactive_run.id).await),
        (1, false)
    );
    advance_and_run_worker(&fixture, 130 * MINUTE).await;
    assert_eq!(count_threads(&fixture).await, 0);
    assert_eq!(other_site.threads("editor", &Paging::default()).await.unwrap().items.len(), 1);

    set_retention(None).await.unwrap();
    fixture.start_node().ask("hello").await;
    advance_and_run_worker(&fixture, DAY).await;
    assert_eq!(count_threads(&fixture).await, 1);
}
