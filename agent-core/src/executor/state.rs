//! The run state machine, which folds journal entries and decides the next step without I/O.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use serde_json::Value;
use site_agent_tools::engine::CONTEXT_NOTE_PREFIX;
use site_agent_tools::engine::{FollowUp, parse_coerced};
use site_agent_tools::{Findings, Image, Zone};

use crate::domain::builtin::{SEND_REPORT_TOOL, SendReport};
use crate::domain::journal::{AttemptedCall, CallOutcome, Entry, EntryKind};
use crate::domain::limits::Limits;
use crate::domain::permission_set::PermissionSet;
use crate::domain::reason::{Cause, Reason};
use crate::domain::run_result::{PlannedCall, Refusal, RunResult};
use crate::domain::step::StepStatus;
use crate::domain::usage::{Reservation, Spend};
use crate::executor::llm::transcript::Transcript;
use crate::executor::not_done::{AnsweredCall, NotDoneTracker, describe_handover_failure};
use crate::executor::tool::url_provenance::UrlProvenance;
use crate::model::{Message, Reply, Stop, ToolCall, ToolOutput, Usage};
use crate::runtime::prompt::{
    CONTINUE_PROMPT, EMPTY_REPLY_PROMPT, TEXT_CALL_PROMPT, build_final_answer_prompt,
    build_image_message, build_request_message,
};

/// The maximum consecutive reprompts after an empty or paused reply, or a tool call written as
/// text.
const MAX_REPROMPTS: u32 = 2;

/// The action that the run loop takes next.
#[derive(Debug, PartialEq)]
pub(crate) enum NextStep {
    AskModel,
    ExecuteCalls,
    Reprompt(&'static str),
    /// Record that this limit was reached, which gives the model one last turn.
    ReachLimit(Reason),
    Succeed,
    End(Reason),
}

/// A tool call that has no outcome yet.
#[derive(Clone)]
pub(crate) enum OpenCall {
    /// The call at this index in the model's reply.
    Model(Arc<Reply>, usize),
    /// A call made by the library, which the model does not see.
    Internal(Arc<ToolCall>),
}

impl OpenCall {
    pub(crate) fn get_call(&self) -> &ToolCall {
        match self {
            Self::Model(reply, index) => &reply.calls[*index],
            Self::Internal(call) => call,
        }
    }
}

/// The state of a run, derived from its journal entries.
#[derive(Default)]
pub(crate) struct State {
    pub zone: Zone,
    pub transcript: Transcript,
    pub open_calls: VecDeque<OpenCall>,
    /// The label of the first open call, if it is a write that may have started.
    pub pending_write_label: Option<Arc<str>>,
    /// The number of calls with an outcome, including internal calls.
    pub answered_count: u32,
    /// The number of the model's calls with an outcome.
    pub tool_calls: u32,
    pub internal_calls: Vec<Arc<ToolCall>>,
    pub open_reservation: Option<Reservation>,
    pub spend: Spend,
    pub is_untrusted: bool,
    pub result: RunResult,
    /// The merged findings of all calls. `JournalWriter` maintains them, since they are chunked.
    pub findings: Vec<Findings>,
    /// Whether an entry references a chunk.
    pub has_chunks: bool,
    /// The `text` argument of the last successful `send_report` call.
    pub report_text: Option<String>,
    /// The permissions that the run's reads have used.
    pub read_permissions: PermissionSet,
    /// The permissions that the run's writes have used.
    pub write_permissions: PermissionSet,
    /// Every call outcome, with its timestamp in milliseconds.
    pub outcomes: Vec<(i64, Arc<CallOutcome>)>,
    /// The number of model replies that contained calls.
    pub rounds: u32,
    pub compactions: u32,
    pub url_provenance: UrlProvenance,
    /// The thread's first message, once there has been a compaction.
    pub first_message: Option<String>,
    pub notes: BTreeMap<String, Value>,
    pub follow_ups: Vec<FollowUp>,
    /// Images buffered until the round's last outcome, because no message may separate a call from
    /// its output.
    pending_images: Vec<Image>,
    /// The first call, once it has an outcome.
    pub first_call: Option<AttemptedCall>,
    /// The last reply with non-blank text that is not a tool call.
    pub last_text_reply: Option<Arc<Reply>>,
    /// `Some` once the model loop has ended. The inner value is `None` on success.
    pub ending: Option<Option<Arc<Reason>>>,
    /// The number of lease releases since the run was last queued.
    pub release_count: u64,
    /// The number of deferrals after a transient failure.
    pub deferral_count: usize,
    pub not_done: NotDoneTracker,
    /// The limit on calls or rounds, once it has been reached.
    pub reached_limit: Option<Arc<Reason>>,
    has_had_last_turn: bool,
    is_text_call_next: bool,
    /// Whether the text of the last reply was a tool call.
    was_text_call: bool,
    /// The last reply, if it has no calls and no reprompt has followed it.
    pub final_reply: Option<Arc<Reply>>,
    has_model_refused: bool,
    reprompt_count: u32,
    /// Failure counts by call hash, since the last successful write.
    failure_counts: HashMap<u64, u32>,
    hasher: RandomState,
}

impl State {
    pub(crate) fn new(zone: Zone) -> Self {
        Self { zone, ..Self::default() }
    }

    pub(crate) fn apply(&mut self, entry: &Entry) {
        match &entry.kind {
            EntryKind::Request(request) => {
                self.transcript.push(build_request_message(request, entry.timestamp_ms, &self.zone))
            }
            EntryKind::ImagesPrepared(images) => self.transcript.replace_request_images(images),
            EntryKind::Note(text) => {
                self.final_reply = None;
                self.reprompt_count += 1;
                self.transcript.push(Message::user(&**text));
            }
            EntryKind::Tainted => self.is_untrusted = true,
            EntryKind::Released => self.release_count += 1,
            EntryKind::Deferred => {
                self.deferral_count += 1;
                self.release_count = 0;
            }
            EntryKind::LimitReached(reason) => {
                self.reached_limit = Some(reason.clone());
                self.transcript.push(Message::user(build_final_answer_prompt(&reason.message)));
            }
            EntryKind::TextCall => self.is_text_call_next = true,
            EntryKind::Reserved(reservation) => self.open_reservation = Some(*reservation),
            EntryKind::Reply(reply, cost) => {
                self.apply_spend(Spend { usage: reply.usage, cost: *cost });
                self.apply_reply(reply);
            }
            EntryKind::ContextTokens(tokens) => self.transcript.set_token_count(*tokens),
            EntryKind::Spent(spend) => self.apply_spend(**spend),
            EntryKind::Read(permissions) => self.read_permissions.extend(permissions),
            EntryKind::ChunkedRead(_) => self.has_chunks = true,
            EntryKind::InternalCall(call) => {
                self.internal_calls.push(call.clone());
                self.open_calls.push_back(OpenCall::Internal(call.clone()));
            }
            EntryKind::Intent { label, permissions } => {
                self.pending_write_label = Some(label.clone());
                self.write_permissions.extend(permissions);
            }
            EntryKind::Noted(notes) => self.notes.extend(BTreeMap::clone(notes)),
            EntryKind::FollowUps(follow_ups) => self.follow_ups.extend_from_slice(follow_ups),
            EntryKind::Compacted(compaction) => {
                remove_context_notes(&mut self.notes);
                self.compactions += 1;
                self.first_message = Some(compaction.first_message.clone());
                self.transcript.compact(&compaction.summary, compaction.kept_count);
            }
            EntryKind::Child(child) => {
                self.result.children.push(child.run.clone());
                self.result.proposals.extend_from_slice(&child.proposals);
                self.result.planned.extend_from_slice(&child.planned);
                self.result.refusals.extend_from_slice(&child.refusals);
                self.write_permissions.extend(&child.write_permissions);
                self.not_done.add_child(child, self.rounds);
            }
            EntryKind::Outcome(outcome) => self.apply_outcome(outcome, entry.timestamp_ms),
            EntryKind::Ending(reason) => self.ending = Some(reason.clone()),
            EntryKind::Attempt | EntryKind::End => {}
        }
    }

    pub(crate) fn next(&self, limits: &Limits, round_limit: u32) -> NextStep {
        let end_with = |cause, message: &str| NextStep::End(Reason::new(cause, message));
        if let Some(Some(reason)) = &self.ending {
            return NextStep::End(Reason::clone(reason));
        }
        if let Some(reason) = &self.reached_limit {
            return if self.has_had_last_turn {
                NextStep::End(Reason::clone(reason))
            } else {
                NextStep::AskModel
            };
        }
        if !self.open_calls.is_empty() {
            return NextStep::ExecuteCalls;
        }
        if self.has_model_refused {
            return end_with(Cause::Refused, "The model refused the request.");
        }
        if let Some(limit) = self.find_exceeded_limit(self.tool_calls as usize, limits, round_limit)
        {
            return NextStep::ReachLimit(Reason::new(Cause::ToolCalls, limit));
        }
        let Some(reply) = &self.final_reply else { return NextStep::AskModel };
        let is_blank = reply.text.trim_start().is_empty();
        match reply.stop {
            Stop::Length => {
                end_with(Cause::ReplyLength, "The answer was cut off at the longest reply allowed.")
            }
            _ if self.was_text_call && self.reprompt_count >= MAX_REPROMPTS => end_with(
                Cause::EmptyReply,
                "The model kept writing its tool call as text, so the call was not run. Check that its server is set up for tool calls.",
            ),
            _ if self.was_text_call => NextStep::Reprompt(TEXT_CALL_PROMPT),
            Stop::Done if !is_blank => NextStep::Succeed,
            _ if self.reprompt_count >= MAX_REPROMPTS => {
                end_with(Cause::EmptyReply, "The model gave no answer.")
            }
            Stop::Paused => NextStep::Reprompt(CONTINUE_PROMPT),
            _ => NextStep::Reprompt(EMPTY_REPLY_PROMPT),
        }
    }

    /// Describes the limit that `call_count` or `self.rounds` exceeds, if any.
    pub(crate) fn find_exceeded_limit(
        &self,
        call_count: usize,
        limits: &Limits,
        round_limit: u32,
    ) -> Option<String> {
        if self.rounds > round_limit {
            return Some(format!("The limit of {round_limit} rounds a run was reached."));
        }
        let call_limit = limits.tool_calls;
        (call_count > call_limit as usize)
            .then(|| format!("The limit of {call_limit} tool calls a run was reached."))
    }

    /// Returns the number of failures of calls with the same name and arguments as `call`.
    pub(crate) fn get_failure_count(&self, call: &ToolCall) -> u32 {
        if self.failure_counts.is_empty() {
            return 0;
        }
        self.failure_counts.get(&self.hash_call(call)).copied().unwrap_or(0)
    }

    fn hash_call(&self, call: &ToolCall) -> u64 {
        self.hasher.hash_one((&call.name, &call.arguments))
    }

    fn apply_spend(&mut self, spend: Spend) {
        self.open_reservation = None;
        self.spend += spend;
    }

    fn apply_reply(&mut self, reply: &Arc<Reply>) {
        let has_text = !reply.text.trim_start().is_empty();
        self.has_model_refused = reply.stop == Stop::Refused;
        self.final_reply = reply.calls.is_empty().then(|| reply.clone());
        self.was_text_call = std::mem::take(&mut self.is_text_call_next);
        self.has_had_last_turn = self.reached_limit.is_some();
        if has_text && !self.was_text_call {
            self.last_text_reply = Some(reply.clone());
        }
        if !reply.calls.is_empty() {
            self.reprompt_count = 0;
            self.rounds += 1;
            self.open_calls
                .extend((0..reply.calls.len()).map(|index| OpenCall::Model(reply.clone(), index)));
        }
        // Providers reject a history that contains an empty turn.
        if has_text || !reply.calls.is_empty() {
            self.transcript.push(Message::Reply(reply.clone()));
        }
    }

    fn record_failed_handover(&mut self, call: &ToolCall, outcome: &CallOutcome) {
        let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
        if let Some(id) = arguments["id"].as_str() {
            self.result.leave_as_draft(id, &describe_handover_failure(outcome));
        }
    }

    fn apply_outcome(&mut self, outcome: &Arc<CallOutcome>, timestamp: i64) {
        let Some(open_call) = self.open_calls.pop_front() else { return };
        let is_write = self.pending_write_label.take().is_some();
        self.answered_count += 1;
        self.first_call.get_or_insert_with(|| AttemptedCall {
            outcome: outcome.clone(),
            has_started: is_write,
        });
        self.outcomes.push((timestamp, outcome.clone()));
        self.has_chunks |= outcome.findings.iter().any(|stored| stored.list_roots().count() > 0);
        outcome.effects.iter().for_each(|effect| self.result.add_effect(effect));
        self.not_done.record(&AnsweredCall {
            call: open_call.get_call(),
            outcome,
            // Internal calls follow the model's last round.
            round: self.rounds + u32::from(matches!(open_call, OpenCall::Internal(_))),
            // A precheck is journalled as a reply that used no tokens.
            is_precheck: matches!(&open_call, OpenCall::Model(reply, _) if reply.usage == Usage::default()),
            is_handover: matches!(open_call, OpenCall::Internal(_)) && self.ending.is_some(),
        });
        if self.ending.is_some()
            && outcome.status.is_error()
            && let OpenCall::Internal(call) = &open_call
        {
            self.record_failed_handover(call, outcome);
        }
        if let OpenCall::Model(..) = open_call {
            self.tool_calls += 1;
            self.is_untrusted |= outcome.is_untrusted;
            self.transcript.push(Message::Output(outcome.output.clone()));
            self.pending_images.extend_from_slice(&outcome.images);
            if self.open_calls.is_empty() && !self.pending_images.is_empty() {
                self.transcript.push(build_image_message(std::mem::take(&mut self.pending_images)));
            }
        }
        match outcome.status {
            StepStatus::Done if is_write => self.failure_counts.clear(),
            StepStatus::Done if open_call.get_call().name == SEND_REPORT_TOOL => {
                let report = parse_coerced::<SendReport>(&open_call.get_call().arguments);
                self.report_text = report.ok().map(|report| report.text);
            }
            StepStatus::Done => {}
            StepStatus::Proposed => self.result.proposals.extend(outcome.proposal.clone()),
            StepStatus::Planned => {
                let ToolCall { name: tool, arguments, .. } = open_call.get_call().clone();
                self.result.planned.push(PlannedCall {
                    tool,
                    label: outcome.label.to_string(),
                    arguments,
                });
            }
            StepStatus::Failed => {
                *self.failure_counts.entry(self.hash_call(open_call.get_call())).or_default() += 1
            }
            StepStatus::Refused => {
                let tool = outcome.output.name.clone();
                let reason = outcome.output.content.clone();
                let refusal = Refusal { tool, reason };
                if !self.result.refusals.contains(&refusal) {
                    self.result.refusals.push(refusal);
                }
            }
            // Overrides any other ending, because a user must inspect the site before a retry.
            StepStatus::Unknown => {
                let reason = Reason::new(Cause::OutcomeUnknown, &outcome.output.content);
                self.ending = Some(Some(Arc::new(reason)));
            }
        }
    }

    pub(crate) fn list_trusted_outputs(&self) -> impl Iterator<Item = &Arc<ToolOutput>> {
        let outcomes = self.outcomes.iter().map(|(_, outcome)| outcome);
        outcomes
            .filter(|outcome| !outcome.is_untrusted && !outcome.output.is_error)
            .map(|outcome| &outcome.output)
    }
}

/// The time that a run has spent under a lease, derived from its entries' timestamps.
#[derive(Default)]
pub(crate) struct LeasedTime {
    pub attempt_ms: i64,
    pub total_ms: i64,
    leased_since: Option<i64>,
}

impl LeasedTime {
    pub(crate) fn apply(&mut self, entry: &Entry) {
        match (&entry.kind, self.leased_since) {
            // The previous attempt did not release its lease, so it crashed.
            (EntryKind::Attempt, Some(_)) => self.attempt_ms = 0,
            (EntryKind::Attempt, None) => {}
            (_, None) => return,
            (_, Some(since)) => {
                let elapsed_ms = entry.timestamp_ms.saturating_sub(since).max(0);
                self.attempt_ms = self.attempt_ms.saturating_add(elapsed_ms);
                self.total_ms = self.total_ms.saturating_add(elapsed_ms);
            }
        }
        if matches!(entry.kind, EntryKind::Deferred) {
            self.attempt_ms = 0;
        }
        self.leased_since = (!matches!(entry.kind, EntryKind::Released | EntryKind::Deferred))
            .then_some(entry.timestamp_ms);
    }
}

/// Removes the notes that describe the model's context.
pub(crate) fn remove_context_notes(notes: &mut BTreeMap<String, Value>) {
    notes.retain(|key, _| !key.starts_with(CONTEXT_NOTE_PREFIX));
}

#[cfg(test)]
mod tests;
