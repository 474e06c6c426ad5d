//! Previews schedules, and replans tasks after a change of time zone or clock.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;
use site_agent_schedule::{Schedule, Zone};
use site_agent_tools::{UserId, permission};

use crate::domain::error::Error;
use crate::domain::task::{ClockCorrection, Task};
use crate::repository::records::task::TimeZoneCheck;
use crate::repository::retry::retry_on_conflict;
use crate::repository::stored_record::StoredRecord;
use crate::service::context::SiteContext;
use crate::service::settings::load_settings;

const PREVIEW_RUN_COUNT: usize = 3;

/// When a schedule would run.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SchedulePreview {
    /// The schedule in English.
    pub words: String,
    /// The site's time zone.
    pub zone: Zone,
    /// Its next runs: three, unless it ends before.
    pub next_runs: Vec<DateTime<Utc>>,
}

/// Implements [`Site::preview_schedule`](crate::Site::preview_schedule).
pub(crate) async fn preview_schedule(
    site: &SiteContext,
    by: &UserId,
    schedule: Schedule,
) -> Result<SchedulePreview, Error> {
    site.require_permission(by, permission::USE).await?;
    let now = site.engine.clock.now();
    let zone = site.engine.host.get_site_facts(&site.id).await?.zone;
    let schedule = anchor_schedule(schedule, now, &zone)?;
    let next_runs = schedule.runs_after(now, &zone).take(PREVIEW_RUN_COUNT).collect();
    Ok(SchedulePreview { words: schedule.to_string(), zone, next_runs })
}

/// Sets a missing start date of `schedule` from `now`, as when it is saved.
pub(crate) fn anchor_schedule(
    schedule: Schedule,
    now: DateTime<Utc>,
    zone: &Zone,
) -> Result<Schedule, Error> {
    let anchored = schedule.starting_after(now, zone);
    anchored.map_err(|error| Error::invalid("schedule", format!("cannot be used: {error}")))
}

/// Implements [`Site::refresh_schedules`](crate::Site::refresh_schedules).
pub(crate) async fn refresh_schedules(site: &SiteContext) -> Result<(), Error> {
    load_settings(site).await?;
    apply_time_zone(site, &site.engine.host.get_site_facts(&site.id).await?.zone).await
}

pub(crate) async fn apply_time_zone(site: &SiteContext, zone: &Zone) -> Result<(), Error> {
    let SiteContext { engine, id: site_id } = site;
    for mut candidate in engine
        .repository
        .list_all_decodable(site_id, None, |task: &Task| task.next_run.is_some())
        .await?
    {
        if candidate.apply_time_zone(zone) {
            retry_on_conflict(|| async {
                if let Some((mut task, revision)) =
                    engine.repository.load::<Task>(site_id, candidate.id.as_str()).await?
                    && task.apply_time_zone(zone)
                {
                    engine.repository.save(&[task.replace(site_id, revision)]).await?;
                }
                Ok(())
            })
            .await?;
        }
    }
    Ok(())
}

pub(crate) async fn replan_tasks(
    site: &SiteContext,
    correction: &ClockCorrection,
) -> Result<(), Error> {
    let SiteContext { engine, id: site_id } = site;
    let tasks = engine
        .repository
        .list_all_decodable(site_id, None, |task: &Task| task.form.schedule.is_some())
        .await?;
    for candidate in &tasks {
        retry_on_conflict(|| async {
            if let Some((mut task, revision)) =
                engine.repository.load::<Task>(site_id, candidate.id.as_str()).await?
                && task.apply_clock_correction(correction)
            {
                engine.repository.save(&[task.replace(site_id, revision)]).await?;
            }
            Ok(())
        })
        .await?;
    }
    if !tasks.is_empty() {
        engine.repository.save(&[TimeZoneCheck::restart(engine.now_millis(), site_id)]).await?;
    }
    Ok(())
}
