//! `Ledger`, the interface through which a model call reads its transcript and charges the budgets.

use site_agent_tools::AgentId;

use crate::domain::usage::{ModelCall, Reservation, Spend};
use crate::executor::interrupt::Interrupt;
use crate::executor::llm::transcript::Transcript;
use crate::service::budget::BudgetCounters;
use crate::store::Lease;

/// Supplies the transcript and records the spend, for a run's journal or an auxiliary completion.
pub(crate) trait Ledger: Send {
    fn get_transcript(&self) -> &Transcript;
    fn get_budget_counters(&self) -> &BudgetCounters;
    /// Returns what the monthly budgets had left after the last reservation.
    fn get_unreserved_tokens(&self) -> u64;
    /// Whether reply text is streamed to the run's event subscribers.
    fn is_streamed(&self) -> bool;
    /// Returns the identifier of the next call for the host's `Meter`.
    fn get_call_number(&self) -> String;
    /// Fails with `Cause::MonthlyTokens` if `reservation` exceeds a monthly budget.
    fn reserve(
        &mut self,
        reservation: Reservation,
    ) -> impl Future<Output = Result<(), Interrupt>> + Send;
    /// Settles a call that gave no reply.
    fn record_spend(&mut self, spend: Spend) -> impl Future<Output = Result<(), Interrupt>> + Send;
    /// Commits any buffered settlement, which releases its reservation to other calls.
    fn commit_settlements(&mut self) -> impl Future<Output = Result<(), Interrupt>> + Send;
}

pub(crate) fn build_model_call(
    lease: &Lease,
    agent: &AgentId,
    call_number: &str,
    reservation: &Reservation,
) -> ModelCall {
    let Lease { site, run, .. } = lease.clone();
    ModelCall {
        id: format!("{run}:{call_number}"),
        site,
        agent: agent.clone(),
        run,
        reserved: reservation.count_tokens(),
    }
}
