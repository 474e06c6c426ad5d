//! Starts a round of each worker service, and drains before shutdown.
//!
//! Each round is a Tokio task of its own, so a slow service delays no other.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};

use crate::domain::error::Error;
use crate::runtime::active_runs::CancelReason;
use crate::runtime::engine::Engine;
use crate::service::outbox::dispatcher::wake_outbox;
use crate::worker::claim::fill_lanes;
use crate::worker::clock_correction::observe_clock;
use crate::worker::due_work::{DueKind, process_due_records};
use crate::worker::health::record_heartbeat;
use crate::worker::precheck::start_queued_prechecks;
use crate::worker::retention::delete_expired_records;

/// How long a tick waits for the rounds that it has started.
const TICK_TIMEOUT: Duration = Duration::from_secs(2);
/// The time that cancelled runs have to commit their state after `Limits::drain_time` elapses.
const FINAL_COMMIT_TIMEOUT: Duration = Duration::from_secs(4);

/// A part of the worker's background work.
#[derive(Debug, Clone, Copy)]
enum Service {
    Scheduler(DueKind),
    /// Starts queued runs, and stores the heartbeat.
    Claim,
    Prechecks,
    Retention,
}

const SERVICES: [Service; 7] = [
    Service::Scheduler(DueKind::TimeZoneChecks),
    Service::Scheduler(DueKind::Tasks),
    Service::Scheduler(DueKind::DeferredRuns),
    Service::Scheduler(DueKind::Retries),
    Service::Claim,
    Service::Prechecks,
    Service::Retention,
];

impl Service {
    fn get_round_semaphore(self, engine: &Engine) -> &Arc<Semaphore> {
        match self {
            Self::Scheduler(kind) => &kind.get_state(engine).listing_round,
            Self::Claim => &engine.concurrency.claim_round,
            Self::Prechecks => &engine.concurrency.precheck_round,
            Self::Retention => &engine.concurrency.retention_round,
        }
    }

    async fn run_round(
        self,
        engine: &Arc<Engine>,
        round_permit: OwnedSemaphorePermit,
        drain_epoch: u64,
    ) -> Result<(), Error> {
        match self {
            Self::Scheduler(kind) => {
                // The clock reading is stored before anything is scheduled from it.
                observe_clock(engine).await?;
                process_due_records(engine, kind, round_permit, drain_epoch).await
            }
            Self::Claim => {
                let result = fill_lanes(engine, drain_epoch).await;
                let heartbeat_result = record_heartbeat(engine, result.is_ok()).await;
                result.and(heartbeat_result)
            }
            Self::Prechecks => start_queued_prechecks(engine, drain_epoch).await,
            Self::Retention => delete_expired_records(engine, observe_clock(engine).await?).await,
        }
    }
}

/// Starts a round of each service whose previous round has ended. Errors are logged, and returned
/// by the handles.
pub(crate) fn start_rounds(engine: &Arc<Engine>) -> Vec<JoinHandle<Result<(), Error>>> {
    let drain_epoch = engine.concurrency.get_drain_epoch();
    let start_round = |service: Service| {
        let round_permit = service.get_round_semaphore(engine).clone().try_acquire_owned().ok()?;
        let engine = engine.clone();
        Some(tokio::spawn(async move {
            let result = service.run_round(&engine, round_permit, drain_epoch).await;
            result.inspect_err(|error| tracing::error!(%error, ?service, "a worker round failed"))
        }))
    };
    wake_outbox(engine);
    SERVICES.into_iter().filter_map(start_round).collect()
}

/// Implements [`Agents::tick`](crate::Agents::tick).
pub(crate) async fn run_tick(engine: &Arc<Engine>) -> Result<(), Error> {
    let deadline = Instant::now() + TICK_TIMEOUT;
    let mut first_failure = Ok(());
    for round in start_rounds(engine) {
        if let Ok(Ok(result)) = timeout_at(deadline, round).await {
            first_failure = first_failure.and(result);
        }
    }
    first_failure
}

/// Waits until no service is in a round.
pub(crate) async fn wait_for_rounds(engine: &Engine) {
    for service in SERVICES {
        drop(service.get_round_semaphore(engine).acquire().await);
        if let Service::Scheduler(kind) = service {
            kind.get_state(engine).due_records.wait_until_idle().await;
        }
    }
}

/// Implements [`Agents::drain`](crate::Agents::drain).
pub(crate) async fn drain_runs(engine: &Arc<Engine>) {
    let concurrency = &engine.concurrency;
    concurrency.drain_epoch.fetch_or(1, Release);
    if timeout(engine.limits.drain_time, concurrency.wait_until_idle()).await.is_err() {
        engine.active_runs.cancel_runs(|_| true, CancelReason::Drain);
        if timeout(FINAL_COMMIT_TIMEOUT, concurrency.wait_until_idle()).await.is_err() {
            tracing::warn!("the drain timed out; another worker resumes the unfinished work");
        }
    }
    let _ = concurrency
        .drain_epoch
        .try_update(Release, Relaxed, |epoch| (epoch % 2 == 1).then_some(epoch + 1));
}
