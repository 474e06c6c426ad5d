//! Compaction: replaces all messages but the request and the latest rounds with a summary.
//!
//! The model writes only the prose. The thread's first message, the run's effects and the pending
//! proposals are added from stored state. The untrusted flag and the budgets are not part of the
//! transcript.

use std::fmt::Write;
use std::sync::Arc;

use site_agent_tools::Effect;

use crate::domain::journal::{Compaction, EntryKind};
use crate::domain::reason::{Cause, Reason};
use crate::executor::interrupt::Interrupt;
use crate::executor::llm::completion::request_completion;
use crate::executor::llm::excerpt::create_excerpt;
use crate::executor::llm::transcript::{BYTES_PER_TOKEN, estimate_tokens, measure_message_bytes};
use crate::executor::runner::Runner;
use crate::executor::state::remove_context_notes;
use crate::model::{Message, Prompt, Stop};
use crate::repository::retry::retry_on_unavailable;
use crate::runtime::prompt::{EXCERPTS_PREFIX, build_summary_prompt, format_summary};
use crate::service::proposal::resolve::load_scope_proposals;
use crate::util::text::truncate_chars;

const MIN_SUMMARY_TOKENS: u64 = 100;
const MAX_SUMMARY_TOKENS: u64 = 4_000;
const MAX_PROGRESS_ITEMS: usize = 30;

/// Why the transcript is to be compacted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CompactionLevel {
    /// The window is filling up. Skipped unless it frees a fifth of the message capacity.
    Proactive,
    /// The thread has many uncompacted runs or images, regardless of their token count.
    LongHistory,
    /// The request overflowed the window, so any reduction is worthwhile.
    Required,
    /// Also drops tool results that the model has not seen yet.
    Aggressive,
}

impl Runner<'_> {
    /// The tokens that the prompt leaves for messages.
    fn compute_message_capacity(&self) -> u64 {
        self.model_client
            .get_context_window()
            .saturating_sub(self.model_client.estimate_request_tokens(&Default::default()).expected)
    }

    /// Returns the level of compaction that is due, if any. Half of the message capacity must be
    /// free in the first round, and a quarter afterwards.
    pub(crate) fn get_compaction_level(&self) -> Option<CompactionLevel> {
        let state = &self.journal.state;
        if self.has_summary_failed {
            return None;
        }
        if self.is_history_long && state.compactions == 0 {
            return Some(CompactionLevel::LongHistory);
        }
        let min_free_tokens =
            self.compute_message_capacity() / if state.rounds == 0 { 2 } else { 4 };
        let request_tokens = self.model_client.estimate_request_tokens(&state.transcript).expected;
        (request_tokens.saturating_add(min_free_tokens) > self.model_client.get_context_window())
            .then_some(CompactionLevel::Proactive)
    }

    /// Returns whether the transcript was compacted.
    pub(crate) async fn compact_transcript(
        &mut self,
        level: CompactionLevel,
    ) -> Result<bool, Interrupt> {
        let context_window = self.model_client.get_context_window();
        let transcript = &self.journal.state.transcript;
        let run_messages = transcript.list_after_request();
        let unseen_count =
            run_messages.iter().rev().position(|message| matches!(message, Message::Reply(_)));
        let unseen_count = unseen_count
            .filter(|_| level != CompactionLevel::Aggressive)
            .map_or(0, |index| index + 1);
        let kept_count =
            count_whole_round_messages(run_messages, self.compute_message_capacity() / 4)
                .max(unseen_count);
        let dropped_messages = transcript.list_compactable(kept_count);
        let freed_tokens =
            estimate_tokens(dropped_messages.iter().map(measure_message_bytes).sum());
        if freed_tokens == 0
            || level == CompactionLevel::Proactive
                && freed_tokens < self.compute_message_capacity() / 5
        {
            return Ok(false);
        }

        let max_summary_bytes = ((self.compute_message_capacity() / 12)
            .clamp(MIN_SUMMARY_TOKENS, MAX_SUMMARY_TOKENS)
            * BYTES_PER_TOKEN) as usize;
        let model_summary = self
            .summarize_messages(
                &dropped_messages,
                context_window / 2 * BYTES_PER_TOKEN,
                max_summary_bytes,
            )
            .await;
        self.record_side_effects();
        let is_optional =
            matches!(level, CompactionLevel::Proactive | CompactionLevel::LongHistory);
        let model_summary = match model_summary {
            Ok(Some(model_summary)) => model_summary,
            // The request still fits, so nothing is dropped and a later run tries again.
            Ok(None) | Err(Interrupt::End(_))
                if is_optional && self.cx.active_run.cancel_reason.get().is_none() =>
            {
                self.has_summary_failed = true;
                return Ok(false);
            }
            Ok(None) => {
                EXCERPTS_PREFIX.to_owned() + &create_excerpt(&dropped_messages, max_summary_bytes)
            }
            Err(interrupt) => return Err(interrupt),
        };
        let first_message = truncate_chars(&self.first_message, max_summary_bytes / 2);
        let summary =
            format_summary(&first_message, &self.describe_progress().await?, model_summary);
        let summary = self.cx.engine.secrets.to_masked(summary);
        remove_context_notes(&mut self.cx.notes.lock());
        self.journal.record(EntryKind::Compacted(Arc::new(Compaction {
            summary,
            first_message,
            kept_count,
        })));
        self.model_client.reset_cache();
        Ok(true)
    }

    /// Returns `None` if the model declines to summarize `dropped_messages`, so that a retry would
    /// not help. Any other failure is an error, because a summary replaces the messages
    /// permanently.
    async fn summarize_messages(
        &self,
        dropped_messages: &[Message],
        max_input_bytes: u64,
        max_summary_bytes: usize,
    ) -> Result<Option<String>, Interrupt> {
        let prompt =
            Prompt { system: build_summary_prompt(max_summary_bytes / 8), ..Prompt::default() };
        let excerpt = create_excerpt(dropped_messages, max_input_bytes as usize);
        match request_completion(&self.cx, prompt, &excerpt).await {
            Ok(reply) if reply.stop != Stop::Refused && !reply.text.trim().is_empty() => {
                Ok(Some(truncate_chars(reply.text.trim(), max_summary_bytes)))
            }
            Ok(_)
            | Err(Interrupt::End(Reason {
                cause: Cause::Refused | Cause::ContextWindow | Cause::ReplyLength,
                ..
            })) => Ok(None),
            Err(interrupt) => Err(interrupt),
        }
    }

    /// Lists the run's effects and pending proposals, which must not depend on the model's summary.
    async fn describe_progress(&self) -> Result<String, Interrupt> {
        let cx = &self.cx;
        let mut text = String::new();
        let effects = &self.journal.state.result.effects;
        for effect in &effects[effects.len().saturating_sub(MAX_PROGRESS_ITEMS)..] {
            let verb = match effect {
                Effect::Drafted(_) => "drafted",
                Effect::Submitted(_) | Effect::AddedToWorkstream { .. } => "handed over",
                Effect::Commented { .. } => "commented on",
                Effect::Published(_) => "published",
                _ => "changed",
            };
            let id =
                effect.entity().map(|entity| truncate_chars(&entity.id, 80)).unwrap_or_default();
            let _ = writeln!(text, "For this request you have already {verb} {id:?}.");
        }
        let proposals = retry_on_unavailable(|| {
            load_scope_proposals(&cx.engine, &cx.scope.site, cx.get_proposal_scope())
        });
        let pending_proposals =
            proposals.await?.into_iter().filter(|(proposal, _)| !proposal.status.is_final());
        for (proposal, _) in pending_proposals.take(MAX_PROGRESS_ITEMS) {
            let _ =
                writeln!(text, "Proposal {} ({}) waits for a person.", proposal.id, proposal.tool);
        }
        Ok(text)
    }
}

/// Counts the trailing `messages` that fit in `max_tokens` and start with a reply, so that no tool
/// result is separated from its call.
fn count_whole_round_messages(messages: &[Message], max_tokens: u64) -> usize {
    let mut byte_count = 0;
    let mut kept_count = 0;
    for (count, message) in (1..).zip(messages.iter().rev()) {
        byte_count += measure_message_bytes(message);
        if estimate_tokens(byte_count) > max_tokens {
            break;
        }
        if matches!(message, Message::Reply(_)) {
            kept_count = count;
        }
    }
    kept_count
}
