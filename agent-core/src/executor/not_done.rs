//! Tracks failed calls until a later call completes their work, without I/O.

use std::collections::HashSet;

use serde_json::Value;
use site_agent_tools::Effect;

use crate::domain::journal::{CallOutcome, ChildResult};
use crate::domain::reason::Reason;
use crate::domain::run_result::NotDone;
use crate::domain::step::StepStatus;
use crate::model::ToolCall;
use crate::util::text::truncate_chars;

const MAX_REASON_CHARS: usize = 300;

/// A call with its outcome.
pub(crate) struct AnsweredCall<'a> {
    pub call: &'a ToolCall,
    pub outcome: &'a CallOutcome,
    pub round: u32,
    pub is_precheck: bool,
    /// Whether it is an internal call that submits a draft.
    pub is_handover: bool,
}

/// Which successful call, in a later round, does the work of a failed one.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Recovery {
    /// The same tool with the same arguments.
    SameCall,
    /// The same tool on the same target.
    SameTarget,
    /// The same tool. The failed call had no target, or one that was not found.
    SameTool,
    /// Any tool. The failed call named one that does not exist.
    AnyTool,
}

/// A call whose work is not done.
pub(crate) struct FailedCall {
    pub summary: NotDone,
    pub is_precheck: bool,
    /// Whether it returned a result, and reported that a part of its work failed.
    pub is_partial: bool,
    /// For a delegation, why the child run did not succeed.
    pub child_reason: Option<Reason>,
    arguments: Value,
    round: u32,
    recovery: Recovery,
}

#[derive(Default)]
pub(crate) struct NotDoneTracker {
    failed_calls: Vec<FailedCall>,
    /// `Some` between a child run's entry and the outcome of its call, with the child's reason.
    child_reason: Option<Option<Reason>>,
}

impl NotDoneTracker {
    pub(crate) fn list_failed_calls(&self) -> &[FailedCall] {
        &self.failed_calls
    }

    pub(crate) fn has_failed_child(&self) -> bool {
        self.failed_calls.iter().any(|failed| failed.child_reason.is_some())
    }

    pub(crate) fn list_summaries(&self) -> Vec<NotDone> {
        self.failed_calls.iter().map(|failed| failed.summary.clone()).collect()
    }

    /// Adds a child run's not-done items. The outcome of the delegating call is recorded next.
    pub(crate) fn add_child(&mut self, child: &ChildResult, round: u32) {
        self.child_reason = Some(child.reason.clone());
        self.failed_calls.extend(child.not_done.iter().map(|summary| FailedCall {
            summary: summary.clone(),
            is_precheck: false,
            is_partial: false,
            child_reason: None,
            arguments: Value::Null,
            round,
            recovery: if summary.target.is_some() {
                Recovery::SameTarget
            } else {
                Recovery::SameTool
            },
        }));
    }

    pub(crate) fn record(&mut self, answered: &AnsweredCall<'_>) {
        let outcome = answered.outcome;
        let child_reason = self.child_reason.take();
        if outcome.status.is_error() {
            let child_reason = child_reason.flatten();
            let reason = match &child_reason {
                Some(reason) => reason.message.clone(),
                None if answered.is_handover => describe_handover_failure(outcome),
                None => truncate_chars(&outcome.output.content, MAX_REASON_CHARS),
            };
            return self.add_failure(answered, reason, child_reason);
        }
        if !self.failed_calls.is_empty() {
            self.remove_recovered(answered, child_reason.is_some());
        }
        let failed_parts = outcome.effects.iter().filter_map(|effect| match effect {
            Effect::NotDone(reason) => Some(reason.as_str()),
            _ => None,
        });
        let reason = failed_parts.collect::<Vec<_>>().join(" ");
        if !reason.is_empty() {
            self.add_failure(answered, truncate_chars(&reason, MAX_REASON_CHARS), None);
        }
    }

    fn add_failure(
        &mut self,
        answered: &AnsweredCall<'_>,
        reason: String,
        child_reason: Option<Reason>,
    ) {
        let AnsweredCall { call, outcome, round, .. } = *answered;
        let target = outcome.get_target();
        let is_partial = outcome.status == StepStatus::Done;
        let is_read = outcome.read_target.is_some();
        let arguments = parse_arguments(call);
        // A repeated call, or a later retry on the same target, replaces the previous entry.
        let mut is_precheck = answered.is_precheck;
        self.failed_calls.retain(|previous| {
            let is_retry = previous.round < round
                && previous.recovery == Recovery::SameTarget
                && previous.summary.target.as_deref() == target;
            let is_replaced =
                previous.summary.tool == call.name && (previous.arguments == arguments || is_retry);
            is_precheck |= is_replaced && previous.is_precheck;
            !is_replaced
        });
        let recovery = if is_precheck || is_partial && is_read {
            Recovery::SameCall
        } else if outcome.is_unknown_tool {
            Recovery::AnyTool
        } else if target.is_none() || is_partial || is_read && outcome.is_stale {
            Recovery::SameTool
        } else {
            Recovery::SameTarget
        };
        let summary = NotDone {
            tool: truncate_chars(&call.name, 80),
            label: outcome.label.to_string(),
            target: target.map(str::to_owned),
            reason,
        };
        self.failed_calls.push(FailedCall {
            summary,
            is_precheck,
            is_partial,
            child_reason,
            arguments,
            round,
            recovery,
        });
    }

    fn remove_recovered(&mut self, success: &AnsweredCall<'_>, is_delegation: bool) {
        let arguments = parse_arguments(success.call);
        // A model names an entity by its id or by its path.
        let entities = success.outcome.effects.iter().filter_map(Effect::entity);
        let targets: HashSet<&str> = entities
            .flat_map(|entity| [Some(entity.id.as_str()), entity.link.as_deref()])
            .chain([success.outcome.get_target()])
            .flatten()
            .collect();
        // Without a target to match, one success recovers one failure of each earlier round. That
        // covers a series of corrected retries, but not a batch of different calls.
        let mut matched_rounds = HashSet::new();
        self.failed_calls.retain(|failed| {
            let is_same_tool = failed.summary.tool == success.call.name;
            let is_same_target =
                failed.summary.target.as_deref().is_some_and(|target| targets.contains(target));
            let is_recovered = match failed.recovery {
                _ if failed.round >= success.round => false,
                _ if is_same_tool && failed.arguments == arguments => true,
                Recovery::SameCall => false,
                Recovery::SameTarget => is_same_target && (is_same_tool || is_delegation),
                Recovery::SameTool => is_same_tool && matched_rounds.insert(failed.round),
                Recovery::AnyTool => !success.is_handover && matched_rounds.insert(failed.round),
            };
            !is_recovered
        });
    }
}

/// Describes why a draft was not submitted. A tool's stale-revision message is written for the
/// model, so it is replaced.
pub(crate) fn describe_handover_failure(outcome: &CallOutcome) -> String {
    if outcome.is_stale {
        return "Someone changed it after this run saved it.".into();
    }
    truncate_chars(&outcome.output.content, MAX_REASON_CHARS)
}

/// Arguments that are not JSON are compared as text.
fn parse_arguments(call: &ToolCall) -> Value {
    let text = Some(call.arguments.trim()).filter(|text| !text.is_empty()).unwrap_or("{}");
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}
