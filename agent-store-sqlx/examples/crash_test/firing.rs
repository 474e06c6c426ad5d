//! Daily tasks, under a clock that the harness drives.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Result, ensure};
use chrono::{DateTime, Days, TimeDelta, Utc};
use site_agent_core::schedule::Schedule;
use site_agent_core::store::Store;
use site_agent_core::{Origin, Paging, RunStatus, TaskForm};
use site_agent_testkit::FakeClock;

use crate::cms;
use crate::database::Database;
use crate::process::{Supervisor, wait_until};

const TASK_COUNT: usize = 5;
const PROCESS_COUNT: usize = 4;
const TICKERS_PER_PROCESS: usize = 4;
const FIRST_SLOT: &str = "2027-01-01T08:00:00Z";

pub async fn run(database: &Database, days: u64) -> Result<()> {
    let (store, site) = cms::set_up(&database.url).await?;
    let get_slot_time = |day| anyhow::Ok(FIRST_SLOT.parse::<DateTime<Utc>>()? + Days::new(day));
    let mut now = String::from("2027-01-01T00:00:00Z");
    let setup_site =
        cms::create_builder(store.clone()).clock(FakeClock::at(&now)).build()?.site("main");
    for index in 0..TASK_COUNT {
        let mut form = TaskForm::new(format!("Task {index}"), "Look around.");
        form.schedule = Some(Schedule::daily("8:00")?);
        setup_site.create_task("editor", form).await?;
    }

    let supervisor = Supervisor::new(&database.url);
    let format_role = |now: &str| format!("tickers {TICKERS_PER_PROCESS} {now}");
    let mut children = supervisor.spawn_many(PROCESS_COUNT, &format_role(&now))?;
    let mut busy_kill_count = 0;
    for day in 0..days {
        // A child reads its clock line between ticks. One that still had yesterday's time could
        // claim today's run, and the jump of its clock would then exceed the run's timeout.
        let time_before_slot = (get_slot_time(day)? - TimeDelta::seconds(1)).to_rfc3339();
        children.iter_mut().try_for_each(|child| child.send_line(&time_before_slot))?;
        let activity = format!("clock {time_before_slot}");
        wait_until("the tickers to set their clocks", async || {
            Ok(children.iter().all(|child| child.count_active(&activity) > 0))
        })
        .await?;
        now = get_slot_time(day)?.to_rfc3339();
        children.iter_mut().try_for_each(|child| child.send_line(&now))?;
        tokio::time::sleep(Duration::from_millis(fastrand::u64(5..100))).await;
        let target = &mut children[fastrand::usize(..PROCESS_COUNT)];
        target.kill()?;
        busy_kill_count += (target.count_active("tick") + target.count_active("run")).min(1);
        *target = supervisor.spawn(&format_role(&now))?;

        // Slots that pass while a run is queued are coalesced, so wait for this day's runs first.
        let tomorrow = Some(get_slot_time(day + 1)?);
        wait_until(&format!("the runs of day {day} to end"), async || {
            let tasks = site.tasks("admin", &Paging::default()).await?.items;
            Ok(tasks.iter().all(|task| task.next_run == tomorrow)
                && store.queued(cms::ANY_VERSION).await? == 0)
        })
        .await?;
    }

    let runs = cms::list_all_runs(&site).await?;
    let fired = runs.iter().filter_map(|run| match (&run.task, &run.origin) {
        (Some(task), Origin::Schedule(slot)) => Some((&task.id, *slot)),
        _ => None,
    });
    let slot_count = TASK_COUNT * days as usize;
    let fired = fired.collect::<HashSet<_>>().len();
    let succeeded_count = runs.iter().filter(|run| run.status == RunStatus::Succeeded).count();
    println!("{days} kills, of which {busy_kill_count} in a tick or a run");
    println!("{slot_count} slots: {fired} fired, {} runs, {succeeded_count} succeeded", runs.len());
    println!("{} commits lost the race for a slot", supervisor.get_messages("conflict").len());
    for run in runs.iter().filter(|run| run.status != RunStatus::Succeeded) {
        println!("run {} of {:?} is {:?}: {:?}", run.id, run.origin, run.status, run.reason);
    }
    ensure!(
        [fired, runs.len(), succeeded_count] == [slot_count; 3],
        "expected {slot_count} fired slots, runs and successes; got {fired}, {} and {succeeded_count}",
        runs.len()
    );
    Ok(())
}
