//! Decides whether a run that ended without an error completed its work.

use site_agent_tools::{Risk, action};

use crate::domain::builtin::Builtin;
use crate::domain::reason::{Cause, Reason};
use crate::domain::settings::Mode;
use crate::domain::task_form::ResultKind;
use crate::executor::not_done::FailedCall;
use crate::executor::runner::Runner;
use crate::executor::tool::availability::list_available_tools;
use crate::runtime::tool_catalog::RegisteredTool;
use crate::runtime::tool_permissions::is_result_tool;

/// The actions whose tools are checks.
const CHECK_ACTIONS: [&str; 2] = [action::RUN_CHECKS, action::MEASURE_PERFORMANCE];

impl Runner<'_> {
    /// Returns why the run did not succeed although it ended without an error.
    ///
    /// In a chat the user sees the not-done list beside the answer, so only an unfinished
    /// delegation counts there.
    pub(crate) fn find_incomplete_reason(&self) -> Option<Reason> {
        let failed_calls = self.journal.state.not_done.list_failed_calls();
        if let Some(child) = failed_calls.iter().find_map(|failed| failed.child_reason.as_ref()) {
            let message = format!("A specialist did not finish. {}", child.message);
            let is_transient = child.retryable && child.cause == Cause::Model;
            return Some(Reason::new(child.cause, message).retryable(is_transient));
        }
        if self.cx.is_private {
            return None;
        }
        self.find_writing_off_reason().or_else(|| {
            let failed = failed_calls.iter().find(|failed| self.is_essential(failed))?;
            let subject = if failed.is_precheck { "The task's check" } else { "A call to" };
            let message = format!("{subject} `{}` did not succeed.", failed.summary.tool);
            Some(Reason::new(Cause::Incomplete, message))
        })
    }

    /// Returns a reason if the run's task must write, has not, and no tool for that is available.
    pub(crate) fn find_writing_off_reason(&self) -> Option<Reason> {
        let task = self.cx.task.as_ref().filter(|_| self.cx.parent.is_none())?;
        let output_kind = match task.result {
            ResultKind::Drafts => "drafts",
            ResultKind::Comments => "comments",
            ResultKind::Report | ResultKind::Answer => return None,
        };
        let can_write =
            list_available_tools(&self.policy, &self.cx).any(|tool| self.is_output_tool(tool));
        if can_write || !self.journal.state.result.effects.is_empty() {
            return None;
        }
        let setting = match self.policy.settings.mode {
            Mode::Write => "the agent has no tool for them turned on",
            Mode::ReadOnly | Mode::Off => "an admin has set this site to read-only",
        };
        let message = format!("The task cannot produce {output_kind}: {setting}.");
        Some(Reason::new(Cause::WritingOff, message))
    }

    /// Whether `tool` can write the run's expected output.
    fn is_output_tool(&self, tool: &RegisteredTool) -> bool {
        let definition = tool.get_definition();
        let is_in_scope = match self.cx.task.as_deref() {
            Some(task) => is_result_tool(task, definition),
            None => true,
        };
        is_in_scope
            && definition.finalizer_role.is_none()
            && (definition.risk > Risk::Read || tool.can_raise_risk())
    }

    /// Whether `failed` makes the run incomplete.
    fn is_essential(&self, failed: &FailedCall) -> bool {
        let state = &self.journal.state;
        let mut succeeded_tools = (state.outcomes.iter())
            .filter(|(_, outcome)| !outcome.status.is_error())
            .filter_map(|(_, outcome)| self.cx.catalog.get(&outcome.output.name))
            .filter(|tool| tool.builtin != Some(Builtin::SendReport))
            .peekable();
        let result = &state.result;
        let lacks_drafts = self.cx.parent.is_none()
            && self.cx.task.as_ref().is_some_and(|task| task.result == ResultKind::Drafts)
            && result.effects.is_empty()
            && result.proposals.is_empty()
            && result.planned.is_empty();
        if failed.is_precheck || lacks_drafts || succeeded_tools.peek().is_none() {
            return true;
        }
        let Some(tool) = self.cx.catalog.get(&failed.summary.tool) else { return false };
        let definition = tool.get_definition();
        if CHECK_ACTIONS.contains(&definition.action.as_str()) {
            return failed.is_partial || succeeded_tools.all(|other| other.name != tool.name);
        }
        let publishes = self.cx.task.as_ref().is_some_and(|task| task.publishes);
        definition.risk > Risk::Read
            && self.is_output_tool(tool)
            && (definition.risk < Risk::Live || publishes)
    }
}
