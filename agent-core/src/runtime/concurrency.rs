//! Limits on the concurrent work of this process.

use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};

use parking_lot::Mutex;
use site_agent_tools::SiteId;
use tokio::sync::Semaphore;

use crate::domain::delivery::Delivery;
use crate::domain::limits::Limits;
use crate::domain::run::Run;
use crate::domain::store_error::StoreError;
use crate::domain::task::Task;
use crate::repository::records::queue::{DeferredRun, QueuedPrecheck, ScheduledRetry};
use crate::repository::records::task::TimeZoneCheck;
use crate::repository::stored_record::StoredRecord;
use crate::runtime::due_records::DueRecords;
use crate::runtime::fair_limiter::{FairLimiter, Owner, Permit};
use crate::store::Lane;

/// The number of sites whose due records of one kind the scheduler handles at once.
const MAX_CONCURRENT_SITES: u32 = 8;
/// The limit of each delivery channel.
const MAX_CONCURRENT_SENDS: u32 = 4;

/// The permits for this process's runs and deliveries, and the state of its background work.
pub(crate) struct ConcurrencyLimiter {
    pub lanes: [Arc<FairLimiter>; 2],
    /// For task runs while they execute their precheck, which needs no model.
    pub prechecks: Arc<FairLimiter>,
    pub queued_prechecks: Arc<DueRecords>,
    /// For work outside any lane: a user's direct call or long operation, and a child run under its
    /// parent's permit. Its permits only let a drain wait for their holders.
    pub unlimited: Arc<FairLimiter>,
    pub tasks: SchedulerState,
    pub time_zone_checks: SchedulerState,
    pub deferred_runs: SchedulerState,
    pub retries: SchedulerState,
    pub outbox: OutboxState,
    /// Each is held during a round of one worker service, so that a slow round is not repeated
    /// concurrently.
    pub claim_round: Arc<Semaphore>,
    pub precheck_round: Arc<Semaphore>,
    pub retention_round: Arc<Semaphore>,
    /// For each lane, the site of the last claimed run.
    pub last_claimed_sites: Mutex<[SiteId; 2]>,
    /// Incremented when a drain begins and when it ends, so it is odd during a drain.
    pub drain_epoch: AtomicU64,
    /// The time of the next retention pass, in Unix milliseconds.
    pub next_pruning: AtomicI64,
    /// Whether this process has seen the migration from format 1 finish.
    pub is_migrated: AtomicBool,
    /// The time of the next worker heartbeat, in Unix seconds.
    pub next_heartbeat: AtomicI64,
}

/// The scheduler's work on one record kind.
pub(crate) struct SchedulerState {
    pub due_records: Arc<DueRecords>,
    pub limiter: Arc<FairLimiter>,
    /// Held while due records are being listed.
    pub listing_round: Arc<Semaphore>,
}

impl SchedulerState {
    fn new(kind: &'static str) -> Self {
        Self {
            due_records: DueRecords::new(kind),
            limiter: FairLimiter::new(MAX_CONCURRENT_SITES),
            listing_round: Arc::new(Semaphore::new(1)),
        }
    }
}

/// The deliveries that this process is sending, or is about to send.
pub(crate) struct OutboxState {
    pub due_records: Arc<DueRecords>,
    /// Indexed by [`Channel`](crate::domain::delivery::Channel).
    pub channels: [Arc<FairLimiter>; 5],
    /// Held while due deliveries are being listed.
    pub listing_round: Arc<Semaphore>,
    /// Whether a delivery may have been stored since the current listing began.
    pub has_unlisted_deliveries: AtomicBool,
    /// The latest store error of a delivery, which ends a flush.
    pub last_error: Mutex<Option<StoreError>>,
}

impl ConcurrencyLimiter {
    pub(crate) fn new(limits: &Limits) -> Self {
        Self {
            lanes: [limits.chat_runs, limits.background_runs].map(FairLimiter::new),
            prechecks: FairLimiter::new(limits.background_runs),
            queued_prechecks: DueRecords::new(QueuedPrecheck::KIND),
            unlimited: FairLimiter::new(u32::MAX),
            tasks: SchedulerState::new(Task::KIND),
            time_zone_checks: SchedulerState::new(TimeZoneCheck::KIND),
            deferred_runs: SchedulerState::new(DeferredRun::KIND),
            retries: SchedulerState::new(ScheduledRetry::KIND),
            outbox: OutboxState {
                due_records: DueRecords::new(Delivery::KIND),
                channels: [MAX_CONCURRENT_SENDS; 5].map(FairLimiter::new),
                listing_round: Arc::new(Semaphore::new(1)),
                has_unlisted_deliveries: AtomicBool::new(false),
                last_error: Mutex::new(None),
            },
            claim_round: Arc::new(Semaphore::new(1)),
            precheck_round: Arc::new(Semaphore::new(1)),
            retention_round: Arc::new(Semaphore::new(1)),
            last_claimed_sites: Mutex::new(["".into(), "".into()]),
            drain_epoch: AtomicU64::new(0),
            next_pruning: AtomicI64::new(i64::MIN),
            is_migrated: AtomicBool::new(false),
            next_heartbeat: AtomicI64::new(i64::MIN),
        }
    }

    pub(crate) fn get_lane(&self, lane: Lane) -> &Arc<FairLimiter> {
        &self.lanes[lane as usize]
    }

    pub(crate) fn get_drain_epoch(&self) -> u64 {
        self.drain_epoch.load(Acquire)
    }

    pub(crate) fn is_draining(&self) -> bool {
        self.get_drain_epoch() % 2 == 1
    }

    /// Whether no drain is in progress, and none has begun since
    /// [`get_drain_epoch`](Self::get_drain_epoch) returned `expected_epoch`.
    pub(crate) fn can_start_work(&self, expected_epoch: u64) -> bool {
        self.get_drain_epoch() == expected_epoch && !self.is_draining()
    }

    /// Waits for a permit of `limiter`. Returns `None` unless work [can start](Self::can_start_work).
    pub(crate) async fn acquire_permit(
        &self,
        limiter: &Arc<FairLimiter>,
        owner: &Owner,
        expected_epoch: u64,
    ) -> Option<Permit> {
        let permit = limiter.acquire(owner).await;
        self.can_start_work(expected_epoch).then_some(permit)
    }

    /// Exchanges a precheck's `permit` for one of the background lane, which a run needs before it
    /// calls a model. Returns `false` if that lane has no capacity for `owner`.
    pub(crate) fn upgrade_permit(&self, permit: &mut Permit, owner: &Owner) -> bool {
        if !permit.is_from(&self.prechecks) {
            return true;
        }
        let lane_permit = self.get_lane(Lane::Background).try_acquire(owner);
        lane_permit.map(|lane_permit| *permit = lane_permit).is_some()
    }

    /// Waits until no run or delivery is in progress in this process.
    pub(crate) async fn wait_until_idle(&self) {
        // A run can start work in any limiter after its own, so the order matters.
        for limiter in [&self.prechecks].into_iter().chain(&self.lanes).chain([&self.unlimited]) {
            limiter.wait_until_idle().await;
        }
        drop(self.outbox.listing_round.acquire().await);
        self.outbox.due_records.wait_until_idle().await;
    }
}

/// Returns whom the permit of `run` counts against.
pub(crate) fn get_run_owner(site: &SiteId, run: &Run) -> Owner {
    Owner { site: site.clone(), user: run.people.last().cloned() }
}
