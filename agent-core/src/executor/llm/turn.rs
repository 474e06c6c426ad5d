//! Runs one model turn, compacting the transcript if needed, and records the reply.

use std::sync::Arc;

use crate::domain::journal::EntryKind;
use crate::domain::reason::Cause;
use crate::domain::usage::{Reservation, Spend};
use crate::executor::interrupt::Interrupt;
use crate::executor::journal_writer::JournalWriter;
use crate::executor::llm::client::ModelReply;
use crate::executor::llm::compaction::CompactionLevel;
use crate::executor::llm::ledger::Ledger;
use crate::executor::llm::text_call::contains_tool_call;
use crate::executor::llm::transcript::Transcript;
use crate::executor::runner::Runner;
use crate::model::Reply;
use crate::service::budget::BudgetCounters;
use crate::store::Then;

/// The maximum number of compactions for one request that overflows the context window.
const MAX_OVERFLOW_COMPACTIONS: u32 = 2;

impl Runner<'_> {
    /// Commits the pending entries, calls the model and records its reply.
    pub(crate) async fn run_model_turn(&mut self) -> Result<(), Interrupt> {
        if self.journal.state.transcript.omit_images() {
            self.model_client.reset_cache();
        }
        if let Some(level) = self.get_compaction_level() {
            Box::pin(self.compact_transcript(level)).await?;
        }
        let mut overflow_count = 0;
        let budget_reason = loop {
            match self.model_client.request_reply(&self.cx, self.journal).await {
                Err(Interrupt::End(reason)) if reason.cause == Cause::ContextWindow => {
                    overflow_count += 1;
                    if !Box::pin(self.shrink_request(overflow_count)).await? {
                        return Err(reason.into());
                    }
                }
                result => {
                    let ModelReply { reply, cost, budget_reason } = result?;
                    // Truncated calls are answered by the gate, and the run continues.
                    let budget_reason = budget_reason.filter(|_| reply.calls.is_empty());
                    for note in self.model_client.take_image_notes() {
                        self.journal.record(EntryKind::Note((*note).into()));
                    }
                    let context_tokens = self.model_client.compute_context_tokens(&reply.usage);
                    self.record_reply(reply, cost);
                    if let Some(tokens) = context_tokens {
                        self.journal.record(EntryKind::ContextTokens(tokens));
                    }
                    break budget_reason;
                }
            }
        };
        self.journal.release_reservation().await?;
        budget_reason.map_or(Ok(()), |reason| Err(Interrupt::End(*reason)))
    }

    /// Shrinks a request that has overflowed the context window `overflow_count` times, by
    /// compaction or else by omitting images. Returns `false` if neither is possible.
    async fn shrink_request(&mut self, overflow_count: u32) -> Result<bool, Interrupt> {
        if overflow_count <= MAX_OVERFLOW_COMPACTIONS {
            self.model_client.record_context_overflow(&self.journal.state.transcript);
            if overflow_count == 1 && self.compact_transcript(CompactionLevel::Required).await?
                || self.compact_transcript(CompactionLevel::Aggressive).await?
            {
                return Ok(true);
            }
        }
        Ok(self.model_client.start_image_trial(&self.journal.state.transcript))
    }

    /// Masks the secrets in `reply`, then records it.
    pub(crate) fn record_reply(&mut self, mut reply: Reply, cost: u64) {
        let secrets = &self.cx.engine.secrets;
        let state = &mut self.journal.state;
        state.transcript.make_ids_unique(&mut reply.calls);
        secrets.mask(&mut reply.text);
        self.unmasked_arguments.clear();
        for (position, call) in (state.answered_count + 1..).zip(&mut reply.calls) {
            if let Some(arguments) = secrets.mask_json(&mut call.arguments) {
                self.unmasked_arguments.push((position, arguments));
            }
        }
        if contains_tool_call(&reply.text, |name| self.cx.catalog.get(name).is_some()) {
            self.journal.record(EntryKind::TextCall);
        }
        self.journal.record(EntryKind::Reply(Arc::new(reply), cost));
    }
}

impl JournalWriter {
    /// A settlement normally waits for the run's next commit. On a low budget it is committed at
    /// once, because the run's tools and summaries, and other runs, may need its tokens first.
    async fn release_reservation(&mut self) -> Result<(), Interrupt> {
        if self.budget_counters.is_low() {
            Box::pin(self.commit_settlements()).await?;
        }
        Ok(())
    }
}

impl Ledger for JournalWriter {
    fn get_budget_counters(&self) -> &BudgetCounters {
        &self.budget_counters
    }

    fn get_unreserved_tokens(&self) -> u64 {
        self.budget_counters.get_unreserved_tokens()
    }

    fn get_transcript(&self) -> &Transcript {
        &self.state.transcript
    }

    fn is_streamed(&self) -> bool {
        true
    }

    fn get_call_number(&self) -> String {
        self.get_next_entry_number().to_string()
    }

    fn reserve(&mut self, reservation: Reservation) -> impl Future<Output = Result<(), Interrupt>> {
        JournalWriter::reserve(self, reservation)
    }

    async fn record_spend(&mut self, spend: Spend) -> Result<(), Interrupt> {
        self.record(EntryKind::Spent(Arc::new(spend)));
        self.release_reservation().await
    }

    async fn commit_settlements(&mut self) -> Result<(), Interrupt> {
        if !self.pending_entries.is_empty() {
            self.commit(Then::Keep).await?;
        }
        Ok(())
    }
}
