//! Task scheduling.

use futures_util::future::join_all;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use site_agent_core::schedule::Schedule;

use crate::fixture::*;

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn sixteen_workers_fire_each_slot_once() {
    let fixture = Fixture::for_tasks().await;
    let task = fixture.create_daily_task("say Hi").await;
    let processes: Vec<_> = (0..16).map(|_| fixture.start_node().agents).collect();
    for _ in 0..10 {
        fixture.clock.advance(DAY);
        let workers = processes.iter().map(|agents| tokio::spawn(agents.worker().until_idle()));
        join_all(workers).await.into_iter().for_each(|result| result.unwrap().unwrap());
    }
    let slots: Vec<_> =
        fixture.list_task_runs(&task).await.into_iter().map(|run| run.origin).collect();
    let build_origin = |day| Origin::Schedule(parse_time(&format!("2027-01-{day:02}T08:00:00Z")));
    assert_eq!(slots, (2..12).map(build_origin).collect::<Vec<_>>());
}

#[tokio::test(start_paused = true)]
async fn missed_slots_catch_up_once() {
    let fixture = Fixture::for_tasks().await;
    let task = fixture.create_daily_task("say Hi").await;
    fixture.advance_and_work(19 * HOUR).await;
    assert!(fixture.list_task_runs(&task).await.is_empty());
    fixture.advance_and_work(10 * DAY).await;
    assert_eq!(fixture.list_task_runs(&task).await.len(), 1);
    let task = fixture.reload_task(&task).await;
    assert_eq!(task.next_run, Some(parse_time("2027-01-12T08:00:00Z")));
    assert_eq!(task.last_run.unwrap().status, RunStatus::Succeeded);
}

#[tokio::test(start_paused = true)]
async fn task_runs_do_not_overlap_and_queue_is_bounded() {
    let fixture = Fixture::for_tasks().await;
    let task = fixture.create_daily_task("wait").await;
    for _ in 0..5 {
        fixture.site.start_task("editor", &task.id).await.unwrap();
    }
    assert_invalid_field(fixture.site.start_task("editor", &task.id).await, "task");
    for _ in 0..3 {
        fixture.clock.advance(DAY);
        fixture.start_node().agents.tick().await.unwrap();
    }
    sleep(Duration::from_secs(30)).await;
    let statuses: Vec<_> =
        fixture.list_task_runs(&task).await.iter().map(|run| run.status).collect();
    assert_eq!(statuses.iter().filter(|status| **status == RunStatus::Running).count(), 1);
    assert_eq!(statuses.len(), 6, "the three missed slots are queued as one run");
}

#[tokio::test(start_paused = true)]
async fn resume_or_reschedule_fires_no_past_slot() {
    let fixture = Fixture::for_tasks().await;
    let task = fixture.create_daily_task("say Hi").await;
    fixture.site.set_task_paused("editor", &task.id, true).await.unwrap();
    fixture.advance_and_work(3 * DAY).await;
    let task = fixture.site.set_task_paused("editor", &task.id, false).await.unwrap();
    fixture.advance_and_work(HOUR).await;

    fixture.clock.advance(DAY);
    let rescheduled =
        build_task_form("say Hi", |form| form.schedule = Some(Schedule::daily("9:00").unwrap()));
    let task =
        fixture.site.edit_task("editor", &task.id, task.revision, rescheduled).await.unwrap();
    fixture.advance_and_work(HOUR).await;
    assert!(fixture.list_task_runs(&task).await.is_empty());
    assert_eq!(task.next_run, Some(parse_time("2027-01-06T09:00:00Z")));
}

#[tokio::test(start_paused = true)]
async fn clock_set_back_does_not_repeat_slot() {
    let fixture = Fixture::for_tasks().await;
    let task = fixture.create_daily_task("say Hi").await;
    fixture.advance_and_work(20 * HOUR).await;
    fixture.clock.set(parse_time("2027-01-02T07:59:00Z"));
    fixture.site.set_task_paused("editor", &task.id, true).await.unwrap();
    fixture.site.set_task_paused("editor", &task.id, false).await.unwrap();
    fixture.advance_and_work(HOUR).await;
    assert_eq!(fixture.list_task_runs(&task).await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn mode_off_skips_slots_and_pauses_missed_one_time_task() {
    let fixture = Fixture::for_tasks().await;
    let daily = fixture.create_daily_task("say Hi").await;
    let tomorrow = Schedule::once("2027-01-02".parse().unwrap(), "8:00").unwrap();
    let once = fixture.create_task("editor", "say Hi", |form| form.schedule = Some(tomorrow)).await;
    fixture.site.set_mode("admin", Mode::Off).await.unwrap();
    fixture.advance_and_work(2 * DAY).await;
    assert_turned_off(fixture.site.run_task("editor", &daily.id).await, Switch::Site);
    fixture.site.set_mode("admin", Mode::Write).await.unwrap();
    fixture.advance_and_work(HOUR).await;
    assert!(fixture.list_task_runs(&daily).await.is_empty());
    assert!(fixture.reload_task(&once).await.paused_because.unwrap().contains("turned off"));
    fixture.advance_and_work(DAY).await;
    assert_eq!(fixture.list_task_runs(&daily).await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn zone_change_moves_next_run_without_refresh() {
    let fixture = Fixture::for_tasks().await;
    let task = fixture.create_daily_task("say Hi").await;
    fixture.set_zone("Asia/Tokyo");
    fixture.advance_and_work(HOUR).await;
    assert_eq!(fixture.reload_task(&task).await.next_run, Some(parse_time("2027-01-01T23:00:00Z")));
    fixture.advance_and_work(10 * HOUR).await;

    // That was the run of 2 January, so 8:00 in New York on that day does not fire.
    fixture.set_zone("America/New_York");
    fixture.site.refresh_schedules().await.unwrap();
    assert_eq!(fixture.reload_task(&task).await.next_run, Some(parse_time("2027-01-03T13:00:00Z")));
    assert_eq!(fixture.list_task_runs(&task).await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn next_run_is_recomputed_after_tzdata_update() {
    use site_agent_core::store::{Batch, Change, Expect, Key, Store};
    let fixture = Fixture::for_tasks().await;
    let task = fixture.create_daily_task("say Hi").await;
    fixture.advance_and_work(HOUR).await;
    // Simulates records from older tzdata, in which this zone was one hour further west.
    for (kind, id) in [("task", task.id.as_str()), ("zone", "")] {
        let key = Key { site: "main".into(), kind, id: id.into() };
        let mut record = fixture.store.get(&key).await.unwrap().unwrap();
        let json = String::from_utf8(record.body.to_vec()).unwrap();
        record.body = json.replace(Zone::tzdata_version(), "2020a").replace("T08:", "T09:").into();
        let changes = &[Change::Put(record, Expect::Any)];
        fixture.store.commit(Batch { changes, ..Batch::default() }).await.unwrap();
    }
    assert_eq!(fixture.reload_task(&task).await.next_run, Some(parse_time("2027-01-02T09:00:00Z")));
    fixture.advance_and_work(HOUR).await;
    assert_eq!(fixture.reload_task(&task).await.next_run, Some(parse_time("2027-01-02T08:00:00Z")));
}

#[tokio::test(start_paused = true)]
async fn each_failure_notifies_owner_and_three_consecutive_pause_task() {
    let fixture = Fixture::for_tasks().await;
    let task = fixture.create_daily_task("fail").await;
    for _ in 0..5 {
        fixture.advance_and_work(DAY).await;
    }
    let failures = fixture.list_notices("agent.run_failed");
    assert_eq!((failures.len(), fixture.list_task_runs(&task).await.len()), (3, 3));
    assert_eq!(failures[0].to, Audience::Person("editor".into()));
    assert!(failures[0].text.contains("key was not accepted") && failures[0].run.is_some());
    let task = fixture.reload_task(&task).await;
    assert!(task.form.paused && task.paused_because.unwrap().contains("3 times in a row"));
    assert_eq!(fixture.list_notices("agent.task_paused").len(), 1);

    let resumed = fixture.site.set_task_paused("editor", &task.id, false).await.unwrap();
    assert_eq!((resumed.failures, resumed.paused_because), (0, None));
}

#[tokio::test(start_paused = true)]
async fn success_resets_consecutive_failures() {
    let fixture = Fixture::for_tasks().await;
    let mut task = fixture.create_daily_task("fail").await;
    for instruction in ["fail", "fail", "say Hi", "fail", "fail"] {
        let mut form = task.form.clone();
        form.instruction = instruction.into();
        task = fixture.site.edit_task("editor", &task.id, task.revision, form).await.unwrap();
        fixture.advance_and_work(DAY).await;
    }
    let task = fixture.reload_task(&task).await;
    assert_eq!((task.failures, task.form.paused), (2, false));
}

#[tokio::test(start_paused = true)]
async fn owner_without_permission_pauses_task_before_model_call() {
    let fixture = Fixture::for_tasks().await;
    let task = fixture.create_daily_task("say Hi").await;
    fixture.host.deny("editor", "agents.use", None);
    fixture.advance_and_work(DAY).await;
    assert!(fixture.list_requests().is_empty());
    assert!(fixture.reload_task(&task).await.paused_because.unwrap().contains("owner is gone"));
    assert_eq!(fixture.list_notices("agent.task_paused")[0].to, Audience::Admins);
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn random_ticks_and_zones_never_fire_twice_in_one_day(steps in prop::collection::vec((1..40u32, 0..8usize), 1..25)) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
        let mut days = runtime.unwrap().block_on(async {
            let fixture = Fixture::for_tasks().await;
            let task = fixture.create_daily_task("say Hi").await; let mut days = Vec::new();
            let mut zone = "UTC";
            for (hours, zone_index) in steps {
                zone = ["Pacific/Auckland", "America/Los_Angeles", "Europe/Berlin"].get(zone_index).unwrap_or(&zone);
                fixture.set_zone(zone);
                fixture.advance_and_work(HOUR * hours).await;
                for run in &fixture.list_task_runs(&task).await[days.len()..] {
                    let Origin::Schedule(slot) = run.origin else { panic!("`run.origin` is not a schedule") };
                    days.push(slot.with_timezone(&zone.parse::<Zone>().unwrap()).naive_local());
                }
                assert!(fixture.reload_task(&task).await.next_run.unwrap() > fixture.clock.now());
            }
            days
        });
        prop_assert!(days.iter().all(|day| day.time().to_string() == "08:00:00"));
        let count = days.len();
        days.sort();
        days.dedup();
        prop_assert_eq!(days.len(), count);
    }
}

#[tokio::test(start_paused = true)]
async fn zone_change_is_detected_within_five_minutes() {
    let fixture = Fixture::for_tasks().await;
    let task = fixture.create_daily_task("say Hi").await;
    fixture.advance_and_work(HOUR).await;
    fixture.set_zone("Asia/Tokyo");
    for _ in 0..5 {
        fixture.advance_and_work(MINUTE).await;
    }
    assert_eq!(fixture.reload_task(&task).await.next_run, Some(parse_time("2027-01-01T23:00:00Z")));
}
