//! Enforces monthly token budgets.
//!
//! Tokens are reserved before a model call and settled after it, so concurrent runs in any number
//! of processes cannot reserve more than a budget has left.

use core::fmt::NumBuffer;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;
use site_agent_tools::{Audience, Notice, SiteId};

use crate::domain::delivery::Delivery;
use crate::domain::origin::Origin;
use crate::domain::reason::{Cause, Reason};
use crate::domain::run::Run;
use crate::domain::store_error::StoreError;
use crate::domain::usage::{ModelCall, Reservation, Spend, to_month_key};
use crate::repository::records::usage::BudgetWarningRecord;
use crate::repository::retry::retry_on_unavailable;
use crate::repository::stored_record::StoredRecord;
use crate::runtime::engine::Engine;
use crate::runtime::policy::Policy;
use crate::store::{Charge, Counter, Totals};

const WARNING_THRESHOLD_PERCENT: i128 = 80;
/// Commits that charge the same counter are serialized. Only an instance cap needs a single
/// counter, which has the empty name. Without a cap, sites are hashed to this many shards, whose
/// sum is the total.
const SHARD_COUNT: u64 = 64;
/// A budget with fewer unreserved tokens than this may be unable to fit one large request.
const LOW_BUDGET_TOKENS: u64 = 1_000_000;

/// The tokens that a budget has left.
#[derive(Clone, Copy)]
pub(crate) struct Capacity {
    /// The limit minus the tokens used.
    pub unspent: u64,
    /// `unspent` minus the reservations of model calls in flight.
    pub unreserved: u64,
}

impl Capacity {
    pub(crate) fn subtract(self, tokens: u64) -> Self {
        Self {
            unspent: self.unspent.saturating_sub(tokens),
            unreserved: self.unreserved.saturating_sub(tokens),
        }
    }
}

/// The smallest capacity among a run's monthly budgets.
pub(crate) struct MonthlyCapacity {
    pub capacity: Capacity,
    /// The index of the counter with the fewest unspent tokens.
    pub counter_index: usize,
}

/// The counters that a run is charged to, and its uncommitted charges.
#[derive(Clone)]
pub(crate) struct BudgetCounters {
    /// The agent's, its parent's, then the instance's: every commit locks them in this order.
    counters: Vec<BudgetCounter>,
    /// Uncommitted charges, sorted by month.
    pending_charges: Vec<(u32, Totals)>,
    /// True for an approval run, whose usage is counted but never refused.
    is_unbounded: bool,
    /// The fewest tokens that any budget had unreserved at the last charge.
    unreserved_tokens: u64,
}

#[derive(Clone)]
struct BudgetCounter {
    site: SiteId,
    name: Arc<str>,
    limit: Option<u64>,
    /// A month, and the shards' totals for it, which also count against `limit`.
    shard_totals: (u32, Totals),
    has_warned: bool,
}

impl BudgetCounter {
    fn get_shard_totals(&self, month: u32) -> Totals {
        if self.shard_totals.0 == month { self.shard_totals.1 } else { Totals::default() }
    }

    /// The maximum for this counter in `month`: `limit` minus the shards' totals.
    fn compute_remaining_tokens(&self, month: u32) -> Option<i64> {
        let Totals { reserved, tokens, .. } = self.get_shard_totals(month);
        let limit = i64::try_from(self.limit?).unwrap_or(i64::MAX);
        Some(limit.saturating_sub(reserved.saturating_add(tokens)))
    }

    fn describe(&self) -> String {
        let limit = self.limit.unwrap_or_default();
        match &*self.name {
            "" => format!("The instance's budget of {limit} tokens a month"),
            agent => format!("The agent's budget of {limit} tokens a month (`{agent}`)"),
        }
    }

    fn describe_exhaustion(&self) -> String {
        format!("{} has too little left for another model call.", self.describe())
    }
}

impl BudgetCounters {
    pub(crate) fn new(engine: &Engine, site: &SiteId, run: &Run) -> Self {
        let create_counter = |site: &SiteId, name, limit| BudgetCounter {
            site: site.clone(),
            name,
            limit,
            shard_totals: Default::default(),
            has_warned: false,
        };
        let limits = &engine.limits;
        let agents = [&run.agent].into_iter().chain(&run.internal.parent_agent);
        let mut counters: Vec<_> = agents
            .map(|agent| create_counter(site, agent.into(), Some(limits.agent_tokens_per_month)))
            .collect();
        let name = match limits.instance_tokens_per_month {
            Some(_) => "".into(),
            None => (FixedState::default().hash_one(site) % SHARD_COUNT)
                .format_into(&mut NumBuffer::new())
                .into(),
        };
        counters.push(create_counter(
            &engine.instance_site_id,
            name,
            limits.instance_tokens_per_month,
        ));
        Self {
            counters,
            pending_charges: Vec::new(),
            is_unbounded: matches!(run.origin, Origin::Approval(_)),
            unreserved_tokens: u64::MAX,
        }
    }

    /// Loads this month's usage from before the instance had a cap, so that it counts against the
    /// cap.
    pub(crate) async fn load_shard_totals(&mut self, engine: &Engine) -> Result<(), StoreError> {
        if let Some(instance) = self.counters.last_mut().filter(|counter| counter.limit.is_some()) {
            let month = to_month_key(engine.clock.now());
            let counters = retry_on_unavailable(|| {
                engine.repository.read_counters(&engine.instance_site_id, month)
            })
            .await?;
            let shards = counters.into_iter().filter(|(name, _)| !name.is_empty());
            instance.shard_totals = (month, shards.map(|(_, totals)| totals).sum());
        }
        Ok(())
    }

    /// Returns the same counters with no pending charges.
    pub(crate) fn clone_without_charges(&self) -> Self {
        Self {
            counters: self.counters.clone(),
            pending_charges: Vec::new(),
            is_unbounded: self.is_unbounded,
            unreserved_tokens: self.unreserved_tokens,
        }
    }

    /// Whether an uncommitted settlement may keep another model call waiting.
    pub(crate) fn is_low(&self) -> bool {
        self.unreserved_tokens < LOW_BUDGET_TOKENS
    }

    /// Returns the tokens that could still be reserved after the last charge.
    pub(crate) fn get_unreserved_tokens(&self) -> u64 {
        if self.is_unbounded { u64::MAX } else { self.unreserved_tokens }
    }

    /// Reads what the budgets have left in `month`, ignoring uncommitted charges.
    pub(crate) async fn load_capacity(
        &self,
        engine: &Engine,
        month: u32,
    ) -> Result<MonthlyCapacity, StoreError> {
        let mut capacity = Capacity { unspent: u64::MAX, unreserved: u64::MAX };
        let mut counter_index = 0;
        for (index, counter) in self.counters.iter().enumerate() {
            let Some(limit) = counter.compute_remaining_tokens(month) else { continue };
            let rows =
                retry_on_unavailable(|| engine.repository.read_counters(&counter.site, month))
                    .await?;
            let totals = rows.iter().find(|(name, _)| **name == *counter.name);
            let totals = totals.map(|(_, totals)| *totals).unwrap_or_default();
            let unspent = limit.saturating_sub(totals.tokens).max(0);
            let unreserved = unspent.saturating_sub(totals.reserved).max(0);
            if unspent.unsigned_abs() < capacity.unspent {
                capacity.unspent = unspent.unsigned_abs();
                counter_index = index;
            }
            capacity.unreserved = capacity.unreserved.min(unreserved.unsigned_abs());
        }
        Ok(MonthlyCapacity { capacity, counter_index })
    }

    /// Returns the reason for a run that the counter at `index` stops.
    pub(crate) fn create_exhaustion_reason(&self, index: usize) -> Reason {
        Reason::new(Cause::MonthlyTokens, self.counters[index].describe_exhaustion())
    }

    /// Warns the admins that the counter at `index` has refused a call, which a small budget can do
    /// before it is 80% used.
    pub(crate) async fn warn_of_refusal(&self, engine: &Arc<Engine>, index: usize, month: u32) {
        let counter = &self.counters[index];
        let text = counter.describe_exhaustion();
        // After a failure, the next refusal queues it.
        let _ = queue_budget_warning(engine, &self.counters[0].site, counter, month, text).await;
    }

    pub(crate) fn apply_policy(&mut self, engine: &Engine, policy: &Policy) {
        for (counter, agent) in self.counters.iter_mut().zip(policy.list_agents()) {
            let agent_limit = agent.form.budget.tokens_per_month;
            counter.limit = agent_limit.or(Some(engine.limits.agent_tokens_per_month));
        }
    }

    fn get_pending_totals(&mut self, month: u32) -> &mut Totals {
        let index = self
            .pending_charges
            .binary_search_by_key(&month, |(pending_month, _)| *pending_month)
            .unwrap_or_else(|index| {
                self.pending_charges.insert(index, (month, Totals::default()));
                index
            });
        &mut self.pending_charges[index].1
    }

    pub(crate) fn reserve(&mut self, reservation: &Reservation) {
        self.get_pending_totals(reservation.month).reserved +=
            clamp_amount(reservation.count_tokens());
    }

    pub(crate) fn settle(&mut self, reservation: &Reservation, spend: &Spend) {
        let pending = self.get_pending_totals(reservation.month);
        pending.reserved -= clamp_amount(reservation.count_tokens());
        pending.tokens += clamp_amount(spend.usage.tokens());
        pending.cost += clamp_amount(spend.cost);
    }

    /// Builds the charges to commit. Limits apply only if there is a `new_reservation`: actual
    /// usage is always recorded.
    pub(crate) fn build_charges(&self, new_reservation: Option<&Reservation>) -> Vec<Charge> {
        let build_charge = |counter: &BudgetCounter, &(month, add): &(u32, Totals)| Charge {
            counter: Counter { site: counter.site.clone(), month, name: counter.name.clone() },
            add,
            limit: counter.compute_remaining_tokens(month).filter(|_| {
                !self.is_unbounded
                    && new_reservation.is_some_and(|reservation| reservation.month == month)
            }),
        };
        let pairs = self
            .counters
            .iter()
            .flat_map(|counter| self.pending_charges.iter().map(move |pending| (counter, pending)));
        pairs.map(|(counter, pending)| build_charge(counter, pending)).collect()
    }

    /// Reverts `reservation` after the store refused the charge at `index`.
    pub(crate) fn revert_reservation(&mut self, reservation: &Reservation, index: usize) -> Reason {
        self.settle(reservation, &Spend::default());
        self.create_exhaustion_reason(
            (index / self.pending_charges.len()).min(self.counters.len() - 1),
        )
    }

    /// Applies the `totals` returned by committing [`build_charges`](Self::build_charges), and
    /// queues a warning for each counter that has reached 80%.
    pub(crate) async fn apply_totals(&mut self, engine: &Arc<Engine>, totals: &[Totals]) {
        let site = self.counters[0].site.clone();
        let month_count = self.pending_charges.len();
        if !totals.is_empty() {
            self.unreserved_tokens = u64::MAX;
        }
        for (index, totals) in totals.iter().enumerate().take(month_count * self.counters.len()) {
            let counter = &mut self.counters[index / month_count];
            let month = self.pending_charges[index % month_count].0;
            if let Some(limit) = counter.compute_remaining_tokens(month) {
                let tokens = limit.saturating_sub(totals.tokens).saturating_sub(totals.reserved);
                self.unreserved_tokens = self.unreserved_tokens.min(tokens.max(0).unsigned_abs());
            }
            let used_tokens =
                i128::from(totals.tokens) + i128::from(counter.get_shard_totals(month).tokens);
            let is_near_limit =
                |limit| used_tokens * 100 >= i128::from(limit) * WARNING_THRESHOLD_PERCENT;
            if !counter.has_warned && counter.limit.is_some_and(is_near_limit) {
                let text = format!("{} is {WARNING_THRESHOLD_PERCENT}% used.", counter.describe());
                let result =
                    Box::pin(queue_budget_warning(engine, &site, counter, month, text)).await;
                counter.has_warned = matches!(result, Ok(()) | Err(StoreError::Conflict));
            }
        }
        self.pending_charges.clear();
    }
}

pub(crate) async fn settle_meter(engine: &Engine, call: Option<ModelCall>, spend: Spend) {
    if let (Some(meter), Some(call)) = (&engine.meter, call)
        && let Err(error) =
            engine.host.call("Meter::settle", meter.settle(&call, spend.usage, spend.cost)).await
    {
        tracing::error!(%error, call = call.id, "`Meter::settle` failed for a model call");
    }
}

async fn queue_budget_warning(
    engine: &Arc<Engine>,
    site: &SiteId,
    counter: &BudgetCounter,
    month: u32,
    text: String,
) -> Result<(), StoreError> {
    // With the limit in the id, a budget that has been raised warns again.
    let id = format!("{month}:{}:{}", counter.limit.unwrap_or_default(), counter.name);
    let record = BudgetWarningRecord { id: id.into() };
    let notice = |id| Notice::new(id, "agent.budget_warning", Audience::Admins, text);
    let delivery = Delivery::notice(engine.clock.now(), notice);
    engine.repository.save(&[record.replace(&counter.site, 0), delivery.put(site)]).await?;
    Ok(())
}

/// Caps `value` so that a counter cannot overflow, whatever usage a provider reports.
fn clamp_amount(value: u64) -> i64 {
    value.min(1 << 44) as i64
}
