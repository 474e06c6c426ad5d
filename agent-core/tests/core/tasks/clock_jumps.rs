//! Wall clock jumps, and ids that were generated while the clock was ahead.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use chrono::{DateTime, TimeDelta, Utc};
use site_agent_core::store::{Batch, Change, Expect, Key, Record, Store};

use crate::fixture::*;

/// Advances with Tokio's clock, plus an offset.
#[derive(Clone)]
struct WallClock {
    started: Instant,
    offset_days: Arc<AtomicI64>,
}

impl Clock for WallClock {
    fn now(&self) -> DateTime<Utc> {
        let offset = TimeDelta::days(self.offset_days.load(Relaxed));
        parse_time("2027-01-01T12:00:00Z") + self.started.elapsed() + offset
    }

    fn is_wall_clock(&self) -> bool {
        true
    }
}

/// A site with one thread and a daily task, whose worker has ticked once.
struct JumpScenario {
    fixture: Fixture,
    clock: WallClock,
    task: Task,
}

impl JumpScenario {
    async fn new() -> Self {
        let fixture = Fixture::for_tasks().await;
        let task = fixture.create_daily_task("say Done.").await;
        fixture.site.ask("editor", "Hello").await.unwrap();
        let clock = WallClock { started: Instant::now(), offset_days: Arc::default() };
        let mut scenario = Self { fixture, clock, task };
        scenario.restart();
        scenario.work_at_offset(0).await;
        scenario
    }

    fn restart(&mut self) {
        let builder = Agents::builder(self.fixture.host.clone(), self.fixture.store.clone());
        let builder = builder.provider(FnProvider::new(|_| Turn::say("Done.")));
        self.fixture.agents = builder.clock(self.clock.clone()).build().unwrap();
    }

    async fn work_at_offset(&self, days: i64) {
        self.clock.offset_days.store(days, Relaxed);
        self.fixture.agents.worker().until_idle().await.unwrap();
    }

    async fn count_threads(&self) -> usize {
        self.fixture.site.threads("editor", &Paging::default()).await.unwrap().items.len()
    }
}

#[tokio::test(start_paused = true)]
async fn short_forward_jump_deletes_nothing_and_correction_restores_schedule() {
    let scenario = JumpScenario::new().await;
    scenario.work_at_offset(365).await;
    sleep(Duration::from_secs(6)).await;
    scenario.work_at_offset(0).await;

    assert_eq!(scenario.count_threads().await, 1);
    assert_eq!(
        scenario.fixture.reload_task(&scenario.task).await.next_run,
        Some(parse_time("2027-01-02T08:00:00Z"))
    );
    let health = scenario.fixture.agents.health().await.unwrap();
    assert!(health.last_tick < Some(parse_time("2027-01-02T00:00:00Z")));
}

#[tokio::test(start_paused = true)]
async fn jump_between_restarts_deletes_nothing_and_keeps_task_scheduled() {
    let mut scenario = JumpScenario::new().await;
    for offset_days in [365, 0] {
        scenario.restart();
        scenario.work_at_offset(offset_days).await;
    }
    assert_eq!(scenario.count_threads().await, 1);
    // The slot of 2 January has fired, and a new process cannot tell which clock was wrong.
    assert_eq!(
        scenario.fixture.reload_task(&scenario.task).await.next_run,
        Some(parse_time("2027-01-03T08:00:00Z"))
    );
}

#[tokio::test(start_paused = true)]
async fn jump_lasting_one_hour_is_accepted() {
    let scenario = JumpScenario::new().await;
    scenario.work_at_offset(365).await;
    sleep(HOUR).await;
    scenario.work_at_offset(365).await;
    assert_eq!(scenario.count_threads().await, 0);
}

#[tokio::test(start_paused = true)]
async fn short_backward_jump_repeats_no_slot() {
    let scenario = JumpScenario::new().await;
    sleep(DAY).await;
    for offset_days in [0, -365, 0] {
        scenario.work_at_offset(offset_days).await;
    }
    assert_eq!(scenario.fixture.list_task_runs(&scenario.task).await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn runs_counted_during_jump_do_not_consume_hourly_limit() {
    let fixture = Fixture::for_tasks().await;
    fixture.clock.advance(365 * DAY);
    for _ in 0..60 {
        fixture.site.ask("editor", "Hello").await.unwrap();
    }
    fixture.clock.set(parse_time("2027-01-01T12:00:10Z"));
    assert_eq!(fixture.site.ask("editor", "Hello").await.unwrap().status, RunStatus::Succeeded);
}

/// Stores a copy of a record under an id with a far-future timestamp, and returns that id.
async fn copy_to_future_id(fixture: &Fixture, kind: &'static str, id: &str) -> String {
    let future_id = format!("1{}", &id[1..]);
    let key = Key { site: "main".into(), kind, id: id.into() };
    let record = fixture.store.get(&key).await.unwrap().unwrap();
    let body = str::from_utf8(&record.body).unwrap().replace(id, &future_id).into();
    let copy = Record { key: Key { id: future_id.as_str().into(), ..key }, body, ..record };
    let changes = [Change::Put(copy, Expect::Any)];
    fixture.store.commit(Batch { changes: &changes, ..Batch::default() }).await.unwrap();
    future_id
}

#[tokio::test(start_paused = true)]
async fn new_runs_and_proposals_sort_after_future_ids() {
    let fixture = Fixture::for_tasks().await;
    fixture.site.set_access("admin", "site", "draft_page", Access::Ask).await.unwrap();
    let first =
        fixture.site.ask("editor", r#"call draft_page {"path":"/faq","body":"A"}"#).await.unwrap();
    let future_run = copy_to_future_id(&fixture, "run", first.id.as_str()).await;
    let future_proposal =
        copy_to_future_id(&fixture, "proposal", first.result.proposals[0].as_str()).await;

    let text = "call draft_page {\"path\":\"/faq\",\"body\":\"B\"}";
    let second = fixture.site.ask("editor", Ask::new(text).thread(first.thread)).await.unwrap();
    assert!(second.id.as_str() > future_run.as_str());
    let get_status =
        async |id: &ProposalId| fixture.site.proposal("editor", id).await.unwrap().status;
    assert_eq!(get_status(&second.result.proposals[0]).await, ProposalStatus::Pending);
    assert_eq!(get_status(&future_proposal.into()).await, ProposalStatus::Superseded);
}
