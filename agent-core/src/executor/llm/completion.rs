//! Auxiliary model calls outside the run's transcript, for tools and for summaries.

use std::sync::Arc;

use serde_json::Value;
use site_agent_tools::{SiteId, ToolError};

use crate::domain::store_error::StoreError;
use crate::domain::usage::{Reservation, Spend};
use crate::executor::context::RunContext;
use crate::executor::interrupt::Interrupt;
use crate::executor::llm::client::{ModelClient, ModelReply};
use crate::executor::llm::ledger::{Ledger, build_model_call};
use crate::executor::llm::transcript::Transcript;
use crate::model::{Message, Prompt, Reply, Stop};
use crate::repository::CommitOutcome;
use crate::repository::records::usage::OpenReservation;
use crate::repository::stored_record::StoredRecord;
use crate::runtime::engine::Engine;
use crate::service::budget::{BudgetCounters, settle_meter};
use crate::store::{Batch, Change, Expect};
use crate::util::clock::to_millis;
use crate::util::id::generate_id;
use crate::util::text::contains_redaction_marker;

pub(crate) async fn complete_for_tool(
    cx: &RunContext,
    instruction: &str,
    text: &str,
    schema: Option<Value>,
) -> Result<String, ToolError> {
    let output_schema = schema.as_ref().map(serde_json::value::to_raw_value).transpose()?;
    let prompt = Prompt {
        system: cx.engine.secrets.to_masked(instruction),
        tools: Vec::new(),
        output_schema,
    };
    let reply = request_completion(cx, prompt, text).await.map_err(interrupt_to_tool_error)?;
    match reply.stop {
        Stop::Done if reply.text.trim().is_empty() => Err("the model gave no answer".into()),
        // The tool may store this text, so it gets the same guard as a write's arguments.
        Stop::Done if contains_redaction_marker(&reply.text) => {
            Err("the text holds a secret, so it cannot be rewritten".into())
        }
        Stop::Done => Ok(reply.text),
        Stop::Refused => Err("the model refused".into()),
        _ => Err("the model's reply was cut off; work on a shorter text".into()),
    }
}

pub(crate) async fn request_completion(
    cx: &RunContext,
    prompt: Prompt,
    text: &str,
) -> Result<Reply, Interrupt> {
    let transcript = Transcript::from_messages([Message::user(cx.engine.secrets.to_masked(text))]);
    let mut completion = AuxiliaryCompletion {
        client: ModelClient::new(cx.model.clone(), prompt),
        ledger: AuxiliaryLedger {
            cx,
            transcript,
            next_call_number: generate_id(),
            unsettled: None,
            unreserved_tokens: u64::MAX,
        },
    };
    let ModelReply { reply, cost, budget_reason } =
        completion.client.request_reply(cx, &mut completion.ledger).await?;
    completion.ledger.record_spend(Spend { usage: reply.usage, cost }).await?;
    budget_reason.map_or(Ok(reply), |reason| Err(Interrupt::End(*reason)))
}

fn interrupt_to_tool_error(interrupt: Interrupt) -> ToolError {
    match interrupt {
        Interrupt::End(reason) => reason.message.into(),
        Interrupt::Release | Interrupt::Defer(..) | Interrupt::Abandon(_) => {
            ToolError::outcome_unknown("the run was interrupted")
        }
    }
}

/// A model call that is settled even if its future is dropped.
struct AuxiliaryCompletion<'a> {
    client: ModelClient,
    ledger: AuxiliaryLedger<'a>,
}

/// A ledger that charges the budgets directly, because the run loop owns the journal. Each commit
/// creates or deletes an [`OpenReservation`], which makes it idempotent.
struct AuxiliaryLedger<'a> {
    cx: &'a RunContext,
    transcript: Transcript,
    next_call_number: Arc<str>,
    unsettled: Option<(OpenReservation, Stage)>,
    unreserved_tokens: u64,
}

/// The progress of a model call.
#[derive(Clone, Copy)]
enum Stage {
    Reserving,
    InFlight,
    /// This spend is recorded in the run and the meter, but not yet in the budget counters.
    Settling(Spend),
}

impl Ledger for AuxiliaryLedger<'_> {
    fn get_budget_counters(&self) -> &BudgetCounters {
        &self.cx.budget_counters
    }

    fn get_unreserved_tokens(&self) -> u64 {
        self.unreserved_tokens
    }

    fn get_transcript(&self) -> &Transcript {
        &self.transcript
    }

    fn is_streamed(&self) -> bool {
        false
    }

    fn get_call_number(&self) -> String {
        self.next_call_number.to_string()
    }

    async fn reserve(&mut self, reservation: Reservation) -> Result<(), Interrupt> {
        let RunContext { engine, lease, agent, .. } = self.cx;
        let call_number = std::mem::replace(&mut self.next_call_number, generate_id());
        let call = build_model_call(lease, agent, &call_number, &reservation);
        let abandoned_at = self.cx.deadline.saturating_add(to_millis(engine.limits.tool_time));
        let open_reservation = OpenReservation::new(call, reservation, abandoned_at);
        let create_change = open_reservation.replace(&lease.site, 0);
        let (_, stage) = self.unsettled.insert((open_reservation, Stage::Reserving));
        let mut counters = self.cx.budget_counters.clone_without_charges();
        counters.reserve(&reservation);
        match commit_charges(engine, &mut counters, create_change, Some(&reservation)).await {
            Ok(()) => *stage = Stage::InFlight,
            Err(StoreError::OverLimit(index)) => {
                self.unsettled = None;
                return Err(counters.revert_reservation(&reservation, index).into());
            }
            Err(error) => return Err(error.into()),
        }
        self.unreserved_tokens = counters.get_unreserved_tokens();
        Ok(())
    }

    async fn record_spend(&mut self, spend: Spend) -> Result<(), Interrupt> {
        let cx = self.cx;
        *cx.pending_side_effects.lock().spend.get_or_insert_default() += spend;
        if let Some((open_reservation, stage)) = &mut self.unsettled {
            *stage = Stage::Settling(spend);
            commit_settlement(
                &cx.engine,
                &cx.scope.site,
                cx.budget_counters.clone_without_charges(),
                open_reservation,
                spend,
            )
            .await?;
        }
        self.unsettled = None;
        Ok(())
    }

    /// `record_spend` commits each settlement, so none is buffered.
    async fn commit_settlements(&mut self) -> Result<(), Interrupt> {
        Ok(())
    }
}

/// A tool that times out or is cancelled drops its model call. A call in flight is charged what
/// it has used so far.
impl Drop for AuxiliaryCompletion<'_> {
    fn drop(&mut self) {
        let Some((open_reservation, stage)) = self.ledger.unsettled.take() else { return };
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let cx = self.ledger.cx;
        let (spend, metered_call) = match stage {
            Stage::Reserving => (Spend::default(), None),
            Stage::Settling(spend) => (spend, None),
            Stage::InFlight => {
                let spend = self.client.estimate_interrupted_spend();
                *cx.pending_side_effects.lock().spend.get_or_insert_default() += spend;
                cx.used_tokens.fetch_add(
                    spend.usage.tokens().min(1 << 44),
                    std::sync::atomic::Ordering::Relaxed,
                );
                (spend, Some(open_reservation.to_model_call(&cx.scope.site)))
            }
        };
        let engine = cx.engine.clone();
        let site = cx.scope.site.clone();
        let counters = cx.budget_counters.clone_without_charges();
        runtime.spawn(async move {
            settle_meter(&engine, metered_call, spend).await;
            if let Err(error) = commit_settlement(&engine, &site, counters, &open_reservation, spend).await {
                tracing::warn!(%error, "failed to settle a cancelled model call; its tokens stay reserved");
            }
        });
    }
}

/// Commits `change` with the charges of `counters`. A conflict means that an earlier try was
/// applied.
async fn commit_charges(
    engine: &Arc<Engine>,
    counters: &mut BudgetCounters,
    change: Change,
    new_reservation: Option<&Reservation>,
) -> Result<(), StoreError> {
    let charges = counters.build_charges(new_reservation);
    let batch = Batch { changes: &[change], charges: &charges, ..Batch::default() };
    match engine.repository.commit_with_retry(batch).await {
        Ok(CommitOutcome::Applied(totals)) => counters.apply_totals(engine, &totals).await,
        Ok(CommitOutcome::RejectedOnRetry(_)) | Err(StoreError::Conflict) => {}
        Err(error) => return Err(error),
    }
    Ok(())
}

async fn commit_settlement(
    engine: &Arc<Engine>,
    site: &SiteId,
    mut counters: BudgetCounters,
    open_reservation: &OpenReservation,
    spend: Spend,
) -> Result<(), StoreError> {
    counters.settle(&open_reservation.reservation, &spend);
    let delete_change =
        Change::Delete(OpenReservation::key(site, open_reservation.id()), Expect::Revision(1));
    commit_charges(engine, &mut counters, delete_change, None).await
}
