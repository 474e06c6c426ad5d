//! Recovery from a wall clock that is temporarily wrong.
//!
//! A forward jump is indistinguishable from downtime while it lasts, so due tasks fire. Deletion
//! waits until the new time has lasted an hour, and a correction reschedules the work that was
//! scheduled in the meantime.

use std::sync::Arc;

use chrono::DateTime;
use tokio::time::Instant;

use crate::domain::delivery::Delivery;
use crate::domain::error::Error;
use crate::domain::store_error::StoreError;
use crate::domain::task::ClockCorrection;
use crate::repository::records::instance::{LatestTick, SiteIndexEntry};
use crate::repository::records::queue::{DeferredRun, ScheduledRetry};
use crate::repository::stored_record::StoredRecord;
use crate::runtime::clock_monitor::{CONFIRMATION_MS, Observations, StableClock, TOLERANCE_MS};
use crate::runtime::engine::Engine;
use crate::service::context::SiteContext;
use crate::service::task::schedule::replan_tasks;
use crate::util::clock::to_millis;

/// The maximum number of records of one kind that a correction examines.
const MAX_RESCHEDULED_RECORDS: usize = 100_000;

/// Called at each tick. Repairs schedules if the clock was corrected, and returns the current time
/// for retention, which excludes unconfirmed forward jumps.
pub(crate) async fn observe_clock(engine: &Arc<Engine>) -> Result<i64, Error> {
    if !engine.clock.is_wall_clock() {
        return Ok(engine.now_millis());
    }
    let mut monitor = engine.clock_monitor.0.lock().await;
    let observations = match &mut *monitor {
        Some(observations) => observations,
        None => {
            // A new process treats the time since the last stored tick as a clock jump.
            let latest_tick = load_latest_tick(engine).await?;
            let accepted_offset = latest_tick.unwrap_or(i64::MAX).min(engine.now_millis());
            let stable_clock = StableClock { accepted_offset, candidate: None };
            monitor.insert(Observations {
                started_at: Instant::now(),
                stable_clock,
                recorded_tick: None,
            })
        }
    };
    let wall_time = engine.now_millis();
    let stable_time =
        observations.stable_clock.observe(wall_time, to_millis(observations.started_at.elapsed()));
    // A backward jump counts as a correction only once it is confirmed.
    let now = wall_time.max(stable_time);
    let own_tick = observations.recorded_tick;
    if own_tick.is_none_or(|own_tick| (now - own_tick).abs() > TOLERANCE_MS) {
        let stored_tick = load_latest_tick(engine).await?;
        // A running process prefers its own readings. Otherwise it would repeatedly revert the
        // schedules of a server whose clock is permanently ahead.
        let wrong_time = own_tick.or(stored_tick).filter(|tick| *tick > now + TOLERANCE_MS);
        if let Some(wrong_time) = wrong_time {
            repair_schedules(engine, wrong_time, now, own_tick.is_some()).await?;
        }
        if wrong_time.is_some() || stored_tick < Some(now) {
            engine.repository.save(&[LatestTick(now).put(&engine.instance_site_id)]).await?;
        }
        observations.recorded_tick = Some(now);
    }
    Ok(wall_time.min(stable_time))
}

async fn load_latest_tick(engine: &Engine) -> Result<Option<i64>, StoreError> {
    let stored =
        engine.repository.load_decodable::<LatestTick>(&engine.instance_site_id, "").await?;
    Ok(stored.map(|(tick, _)| tick.0))
}

/// Reschedules the work that was scheduled while the clock read approximately `wrong_time`.
async fn repair_schedules(
    engine: &Arc<Engine>,
    wrong_time: i64,
    now: i64,
    is_witnessed: bool,
) -> Result<(), Error> {
    tracing::warn!(ahead_ms = wrong_time - now, "the clock was ahead; repairing schedules");
    let to_date_time = |time| DateTime::from_timestamp_millis(time).unwrap_or_default();
    let correction = ClockCorrection {
        now: to_date_time(now),
        scheduled_after: to_date_time(now + TOLERANCE_MS),
        is_observed_locally: is_witnessed,
    };
    for entry in engine
        .repository
        .list_all_decodable::<SiteIndexEntry>(&engine.instance_site_id, None, |_| true)
        .await?
    {
        replan_tasks(&SiteContext { engine: engine.clone(), id: entry.site }, &correction).await?;
    }
    let earliest_wrong_time = (wrong_time - CONFIRMATION_MS).max(now + TOLERANCE_MS);
    for kind in [DeferredRun::KIND, ScheduledRetry::KIND, Delivery::KIND] {
        // Corrupt records have the index time `i64::MAX`, and are excluded.
        for record in
            engine.repository.list_due(kind, i64::MAX - 1, MAX_RESCHEDULED_RECORDS).await?
        {
            if record.at >= Some(earliest_wrong_time) {
                match engine.repository.set_index_time(record, now).await {
                    Ok(()) | Err(StoreError::Conflict) => {}
                    Err(error) => return Err(error.into()),
                }
            }
        }
    }
    Ok(())
}
