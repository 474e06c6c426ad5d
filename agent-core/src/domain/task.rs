//! Tasks: saved instructions that run on a schedule or manually, and their scheduling state.

use chrono::{DateTime, NaiveDate, TimeDelta, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use site_agent_schedule::Zone;
use site_agent_tools::{RunId, TaskId, UserId};

use crate::domain::run_status::RunStatus;
use crate::domain::task_form::{TaskForm, TaskRun};

/// A run whose clock was wrong by less than this still counts for its slot.
const MAX_TOLERATED_CLOCK_ERROR: TimeDelta = TimeDelta::days(1);

/// A saved task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
#[schemars(rename = "TaskRecord")]
pub struct Task {
    /// Its id.
    pub id: TaskId,
    /// Incremented whenever its form changes. An edit must give the revision that it is based on.
    pub revision: u64,
    /// The user whose permissions it runs with: whoever last edited it, other than to pause or
    /// rename it.
    pub owner: UserId,
    /// Its definition.
    pub form: TaskForm,
    /// When it is next due.
    pub next_run: Option<DateTime<Utc>>,
    /// Its last run, excluding dry runs.
    pub last_run: Option<LastRun>,
    /// The number of consecutive failed runs.
    pub failures: u32,
    /// Why it was paused automatically, as plain text.
    pub paused_because: Option<String>,
    #[serde(skip)]
    pub(crate) timing: ScheduleState,
}

impl Task {
    /// Sets the next run to the first slot after `now`.
    pub(crate) fn schedule_after(&mut self, now: DateTime<Utc>, zone: &Zone) {
        self.timing.planned_at = Some(now);
        let after = now.max(self.timing.last_slot.unwrap_or(now));
        let schedule = self.form.schedule.as_ref().filter(|_| !self.form.paused);
        self.set_next_run(schedule.and_then(|schedule| schedule.next_after(after, zone)), zone);
    }

    fn set_next_run(&mut self, next_run: Option<DateTime<Utc>>, zone: &Zone) {
        self.next_run = next_run;
        self.timing.day = next_run.map(|time| time.with_timezone(zone).date_naive());
        self.timing.rules = ZoneRules::from_zone(zone);
    }

    /// Moves the next run to its day's slot in `zone`, so that a time zone change neither skips a
    /// day nor runs one twice. Returns whether the zone rules changed.
    pub(crate) fn apply_time_zone(&mut self, zone: &Zone) -> bool {
        if self.timing.rules == ZoneRules::from_zone(zone) {
            return false;
        }
        let next_run =
            self.form.schedule.as_ref().zip(self.timing.day).and_then(|(schedule, day)| {
                let day_before = day.pred_opt()?.and_time(Default::default()).and_utc();
                schedule
                    .runs_after(day_before, zone)
                    .find(|run| run.with_timezone(zone).date_naive() >= day)
            });
        self.set_next_run(next_run, zone);
        true
    }

    /// The snapshot of the task that a run carries.
    pub(crate) fn to_task_run(&self, dry_run: bool) -> TaskRun {
        let TaskForm { name, instruction, result, drafts, send_when, publishes, precheck, .. } =
            self.form.clone();
        let id = self.id.clone();
        TaskRun { id, name, instruction, result, drafts, send_when, publishes, precheck, dry_run }
    }

    pub(crate) fn pause_with_reason(&mut self, reason: String) {
        self.form.paused = true;
        self.paused_because = Some(reason);
        self.next_run = None;
        self.timing.day = None;
        self.revision += 1;
    }

    /// Reschedules the task if it was scheduled by the incorrect clock. Returns whether it was.
    pub(crate) fn apply_clock_correction(&mut self, correction: &ClockCorrection) -> bool {
        let ClockCorrection {
            now,
            scheduled_after: planned_after,
            is_observed_locally: is_witnessed,
        } = *correction;
        let Some(planned_at) = self.timing.planned_at.filter(|time| *time > planned_after) else {
            return false;
        };
        if !is_witnessed && self.timing.last_slot.is_none() {
            return false;
        }
        if is_witnessed && planned_at - now > MAX_TOLERATED_CLOCK_ERROR {
            self.timing.last_slot.take_if(|slot| *slot > now);
        }
        self.schedule_after(now, &self.timing.rules.zone.clone());
        true
    }
}

/// The inputs from which `next_run` was computed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ScheduleState {
    pub(crate) rules: ZoneRules,
    /// The day of the next run, on the site's calendar.
    pub(crate) day: Option<NaiveDate>,
    /// The last consumed schedule slot. It is not repeated even if a clock is behind.
    pub(crate) last_slot: Option<DateTime<Utc>>,
    /// The clock's time when `next_run` was computed.
    #[serde(default)]
    planned_at: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ZoneRules {
    pub(crate) zone: Zone,
    tzdata: String,
}

impl ZoneRules {
    pub(crate) fn from_zone(zone: &Zone) -> Self {
        Self { zone: zone.clone(), tzdata: Zone::tzdata_version().into() }
    }
}

/// A task's last run, in brief.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct LastRun {
    /// The run.
    pub id: RunId,
    /// How it ended.
    pub status: RunStatus,
    /// When it ended.
    pub at: DateTime<Utc>,
    /// Its report's [summary](crate::Report::summary).
    pub summary: String,
}

/// A backward jump of the clock to `now`.
pub(crate) struct ClockCorrection {
    pub now: DateTime<Utc>,
    /// Tasks scheduled after this time were scheduled by the incorrect clock.
    pub scheduled_after: DateTime<Utc>,
    /// Whether this process observed the jump. If it only found a later time in the store, its own
    /// clock may be the incorrect one, so no slot may be repeated or added before the last.
    pub is_observed_locally: bool,
}
