//! Fits a model call's output limit to the run's and the monthly budgets, and reserves its tokens.
//!
//! Only spent tokens can refuse a call. If other calls' reservations leave too little, it waits for
//! them to settle, because a call normally uses a small part of what it reserves.

use std::pin::pin;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::domain::reason::{Cause, Reason};
use crate::domain::usage::{ModelCall, Reservation, to_month_key};
use crate::executor::context::RunContext;
use crate::executor::interrupt::Interrupt;
use crate::executor::llm::ledger::{Ledger, build_model_call};
use crate::executor::llm::transcript::{TokenEstimate, Transcript};
use crate::model::Usage;
use crate::runtime::model_registry::Model;
use crate::service::budget::{Capacity, MonthlyCapacity};
use crate::util::clock::to_millis;

/// A call waits rather than let other calls' reservations lower its output limit below this.
const MIN_CONTENDED_OUTPUT_TOKENS: u64 = 8_192;
const INITIAL_POLL_INTERVAL: Duration = Duration::from_millis(100);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(2);

/// The tokens that a model call needs.
#[derive(Clone, Copy)]
pub(crate) struct TokenDemand {
    pub input: TokenEstimate,
    pub preferred_output: u64,
    pub min_output: u64,
    /// [`Transcript::estimate_dense_tokens`], or 0 while every budget can hold the upper bound.
    dense_tokens: u64,
}

#[derive(Debug, PartialEq)]
enum Fit {
    /// The call can start with this output limit.
    Granted(u64),
    /// The call must wait for other calls to settle.
    Contended,
    Exhausted,
}

impl TokenDemand {
    pub(crate) fn new(input: TokenEstimate, preferred_output: u64, min_output: u64) -> Self {
        Self { input, preferred_output, min_output, dense_tokens: 0 }
    }

    /// Returns the fewest input tokens that a budget must hold.
    fn compute_min_input(&self) -> u64 {
        self.input.expected.saturating_add(self.dense_tokens)
    }

    /// Returns the input tokens to reserve in a monthly budget. The upper bound is about four times
    /// the usual count, so a budget that is nearly spent reserves only the estimate.
    fn fit_input(&self, capacity: Capacity) -> u64 {
        let available_tokens = capacity.unspent.saturating_sub(self.preferred_output);
        available_tokens.max(self.compute_min_input()).min(self.input.upper_bound)
    }

    /// `capacity` is what a budget has left for output.
    fn fit_output(&self, capacity: Capacity) -> Fit {
        let acceptable_tokens = self.min_output.max(MIN_CONTENDED_OUTPUT_TOKENS);
        if capacity.unspent < self.min_output {
            Fit::Exhausted
        } else if capacity.unreserved
            < acceptable_tokens.min(self.preferred_output).min(capacity.unspent)
        {
            Fit::Contended
        } else {
            Fit::Granted(self.preferred_output.min(capacity.unreserved))
        }
    }

    fn compute_run_capacity(&self, cx: &RunContext) -> Capacity {
        load_run_capacity(cx).subtract(self.compute_min_input())
    }
}

/// Returns what the run's token limit has left.
pub(crate) fn load_run_capacity(cx: &RunContext) -> Capacity {
    let unspent = cx.token_limit.saturating_sub(cx.used_tokens.load(Relaxed));
    Capacity { unspent, unreserved: unspent.saturating_sub(cx.reserved_tokens.load(Relaxed)) }
}

/// A committed reservation. It counts against the run's token limit until it is dropped.
pub(crate) struct Grant<'a> {
    pub output_tokens: u64,
    /// The call as the host's `Meter` sees it, if there is a meter.
    pub metered_call: Option<Box<ModelCall>>,
    /// Names the budget whose remainder is the output limit, if there is one.
    pub budget_reason: Option<Box<Reason>>,
    run_reservations: &'a AtomicU64,
    reserved_tokens: u64,
}

impl Drop for Grant<'_> {
    fn drop(&mut self) {
        self.run_reservations.fetch_sub(self.reserved_tokens, Relaxed);
    }
}

/// Reserves the largest output limit that `demand` and the budgets allow. The monthly counters are
/// read only after the store has refused a reservation. `transcript_override` is what is sent in
/// place of the ledger's transcript.
pub(crate) async fn reserve_tokens<'a>(
    cx: &'a RunContext,
    ledger: &mut impl Ledger,
    model: &Model,
    demand: &mut TokenDemand,
    transcript_override: Option<&Transcript>,
) -> Result<Grant<'a>, Interrupt> {
    if load_run_capacity(cx).subtract(demand.input.upper_bound).unreserved < demand.preferred_output
    {
        demand.dense_tokens =
            transcript_override.unwrap_or(ledger.get_transcript()).estimate_dense_tokens();
    }
    let mut monthly_limit: Option<Box<MonthlyLimit>> = None;
    let mut poll_count = 0;
    loop {
        let run_capacity = demand.compute_run_capacity(cx);
        match demand.fit_output(run_capacity) {
            Fit::Exhausted => return Err(create_run_limit_reason(cx).into()),
            Fit::Contended => {}
            Fit::Granted(run_tokens) => {
                let input_tokens = monthly_limit
                    .as_ref()
                    .map_or(demand.input.upper_bound, |limit| limit.input_tokens);
                let (output_tokens, budget_reason) = match monthly_limit.take() {
                    Some(limit) if limit.output_tokens < run_tokens => {
                        (limit.output_tokens, limit.budget_reason)
                    }
                    _ => {
                        let is_lowered = run_tokens < demand.preferred_output
                            && run_tokens == run_capacity.unspent;
                        (run_tokens, is_lowered.then(|| create_run_limit_reason(cx).into()))
                    }
                };
                let reservation = Reservation {
                    month: to_month_key(cx.engine.clock.now()),
                    input_tokens,
                    output_tokens,
                    cost: model.compute_cost(&Usage::new(input_tokens, output_tokens)),
                };
                let metered_call = cx.engine.meter.as_ref().map(|_| {
                    build_model_call(&cx.lease, &cx.agent, &ledger.get_call_number(), &reservation)
                        .into()
                });
                let reserved_tokens = demand.compute_min_input() + output_tokens;
                cx.reserved_tokens.fetch_add(reserved_tokens, Relaxed);
                let grant = Grant {
                    output_tokens,
                    metered_call,
                    budget_reason,
                    run_reservations: &cx.reserved_tokens,
                    reserved_tokens,
                };
                match ledger.reserve(reservation).await {
                    Err(Interrupt::End(Reason { cause: Cause::MonthlyTokens, .. })) => {}
                    result => return result.map(|()| grant),
                }
            }
        }
        demand.dense_tokens =
            transcript_override.unwrap_or(ledger.get_transcript()).estimate_dense_tokens();
        let limit = Box::pin(wait_for_capacity(cx, ledger, demand, &mut poll_count)).await?;
        monthly_limit = Some(limit.into());
    }
}

/// The reservation that the monthly budgets allow.
struct MonthlyLimit {
    input_tokens: u64,
    output_tokens: u64,
    budget_reason: Option<Box<Reason>>,
}

/// Polls until no budget is contended. Fails if a monthly budget is exhausted, or at the run's
/// deadline.
async fn wait_for_capacity(
    cx: &RunContext,
    ledger: &mut impl Ledger,
    demand: &TokenDemand,
    poll_count: &mut u32,
) -> Result<MonthlyLimit, Interrupt> {
    // Two waiting runs would otherwise hold each other's tokens.
    ledger.commit_settlements().await?;
    let counters = ledger.get_budget_counters();
    loop {
        if *poll_count > 0 {
            let interval = INITIAL_POLL_INTERVAL
                .saturating_mul(1 << (*poll_count - 1).min(16))
                .min(MAX_POLL_INTERVAL)
                .mul_f64(0.5 + fastrand::f64() / 2.0);
            if cx.engine.now_millis().saturating_add(to_millis(interval)) >= cx.deadline {
                let message = "The run's time ran out while other model calls had reserved the \
                               rest of its token budget.";
                return Err(Reason::new(Cause::Time, message).into());
            }
            cx.active_run.run_until_cancelled(pin!(tokio::time::sleep(interval))).await?;
        }
        *poll_count = poll_count.saturating_add(1);
        if demand.fit_output(demand.compute_run_capacity(cx)) == Fit::Contended {
            continue;
        }
        let month = to_month_key(cx.engine.clock.now());
        let MonthlyCapacity { capacity, counter_index } =
            counters.load_capacity(&cx.engine, month).await?;
        let input_tokens = demand.fit_input(capacity);
        let capacity = capacity.subtract(input_tokens);
        let create_reason = || counters.create_exhaustion_reason(counter_index);
        match demand.fit_output(capacity) {
            Fit::Contended => {}
            Fit::Exhausted => {
                counters.warn_of_refusal(&cx.engine, counter_index, month).await;
                return Err(create_reason().into());
            }
            Fit::Granted(output_tokens) => {
                let budget_reason =
                    (output_tokens == capacity.unspent).then(|| create_reason().into());
                return Ok(MonthlyLimit { input_tokens, output_tokens, budget_reason });
            }
        }
    }
}

fn create_run_limit_reason(cx: &RunContext) -> Reason {
    let message = format!("The limit of {} tokens a run was reached.", cx.token_limit);
    Reason::new(Cause::RunTokens, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fit_output_stays_within_capacity_and_refuses_only_for_spent_tokens() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..10_000 {
            let preferred_output = random.u64(64..70_000);
            let demand = TokenDemand::new(
                TokenEstimate { expected: 0, upper_bound: 0 },
                preferred_output,
                random.u64(64..=preferred_output),
            );
            let unspent = random.u64(..100_000);
            let unreserved = if random.bool() { unspent } else { random.u64(..=unspent) };
            match demand.fit_output(Capacity { unspent, unreserved }) {
                Fit::Granted(tokens) => {
                    assert_eq!(tokens, preferred_output.min(unreserved));
                    assert!(tokens >= demand.min_output);
                }
                Fit::Contended => assert!(unreserved < unspent && unspent >= demand.min_output),
                Fit::Exhausted => assert!(unspent < demand.min_output),
            }
        }
    }
}
