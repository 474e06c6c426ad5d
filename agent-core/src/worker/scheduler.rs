//! The scheduler, which creates exactly one run for each due slot of a task.

use site_agent_schedule::Zone;

use crate::domain::error::Error;
use crate::domain::origin::Origin;
use crate::domain::run::Run;
use crate::domain::run_status::RunStatus;
use crate::domain::store_error::StoreError;
use crate::domain::task::{Task, ZoneRules};
use crate::repository::records::task::{TIME_ZONE_CHECK_INTERVAL_MS, TimeZoneCheck};
use crate::repository::stored_record::StoredRecord;
use crate::runtime::engine::Engine;
use crate::runtime::policy::Policy;
use crate::service::context::SiteContext;
use crate::service::task::enqueue::{enqueue_task_run, load_unfinished_runs};
use crate::service::task::schedule::apply_time_zone;
use crate::store::Record;

pub(crate) async fn has_due_tasks(engine: &Engine) -> Result<bool, StoreError> {
    Ok(!engine.repository.list_due(Task::KIND, engine.now_millis(), 1).await?.is_empty())
}

pub(crate) async fn check_time_zone(site: &SiteContext, record: &Record) -> Result<(), Error> {
    let zone = &site.engine.host.get_site_facts(&site.id).await?.zone;
    let rules = Some(ZoneRules::from_zone(zone));
    if TimeZoneCheck::from_record(record)?.rules != rules {
        apply_time_zone(site, zone).await?;
    }
    let next_check =
        TimeZoneCheck { rules, due_at: site.engine.now_millis() + TIME_ZONE_CHECK_INTERVAL_MS };
    Ok(site.engine.repository.save(&[next_check.replace(&site.id, record.revision)]).await?)
}

/// Stores the run in the same commit that advances the task from the revision that was read, so
/// only one of several concurrent workers succeeds.
pub(crate) async fn fire_task(
    site: &SiteContext,
    record: &Record,
    zone: Option<&Zone>,
) -> Result<(), Error> {
    let engine = &site.engine;
    let mut task = Task::from_record(record)?;
    let save_task = async |task: &Task| {
        Ok(engine.repository.save(&[task.replace(&site.id, record.revision)]).await?)
    };
    let zone = zone.unwrap_or(&task.timing.rules.zone).clone();
    let now = engine.clock.now();
    task.apply_time_zone(&zone);
    let Some(slot) = task.next_run.filter(|slot| *slot <= now) else {
        return save_task(&task).await;
    };
    // Scheduling from `now` coalesces all missed slots into one run.
    task.timing.last_slot = Some(slot);
    task.schedule_after(now, &zone);

    let policy = match Policy::load(engine, &site.id, &task.form.agent).await {
        Err(Error::NotFound { .. }) => {
            task.pause_with_reason("Its agent was deleted.".into());
            return save_task(&task).await;
        }
        policy => policy?,
    };
    if let (Some(switch), None) = (policy.find_disabled_switch(), task.next_run) {
        task.pause_with_reason(format!("Its last run was due while {switch}."));
    }
    let is_queued_automatically =
        |run: &Run| run.status == RunStatus::Queued && run.origin != Origin::ByHand;
    let unfinished = load_unfinished_runs(site, &task.id).await?;
    if policy.find_disabled_switch().is_some()
        || unfinished.runs.iter().any(is_queued_automatically)
    {
        return save_task(&task).await;
    }
    let run = engine.create_run(&policy.agent, Origin::Schedule(slot), vec![task.owner.clone()]);
    let changes = vec![task.replace(&site.id, record.revision), unfinished.add_run(site, &run)];
    enqueue_task_run(site, run, task.to_task_run(false), changes).await.map(drop)
}
