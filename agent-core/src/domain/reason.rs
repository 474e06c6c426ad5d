//! The reasons for which a run fails or stops.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::run_status::RunStatus;

/// Why a run did not succeed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Reason {
    /// The kind of reason.
    pub cause: Cause,
    /// A human-readable description, as plain text. It names any limit that was reached.
    pub message: String,
    /// Whether an unchanged retry may succeed.
    pub retryable: bool,
}

/// The kinds of [`Reason`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// The limit on tool calls or rounds was reached.
    ToolCalls,
    /// The run timed out.
    Time,
    /// The run's token limit was reached.
    RunTokens,
    /// A monthly budget was exhausted, or the host's meter rejected the call.
    MonthlyTokens,
    /// The conversation exceeded the model's context window.
    ContextWindow,
    /// The answer was truncated at the model's output token limit.
    ReplyLength,
    /// A user stopped it.
    Stopped,
    /// Its agent, site or instance was turned off.
    TurnedOff,
    /// The model could not be used.
    Model,
    /// The model refused.
    Refused,
    /// The model gave no answer, or kept writing its tool calls as text.
    EmptyReply,
    /// A write was interrupted, and may or may not have happened.
    OutcomeUnknown,
    /// It had one call and no model, and the call failed or was refused.
    Call,
    /// Every attempt was interrupted.
    Attempts,
    /// The task's owner no longer exists, or may no longer use agents.
    OwnerLacksRight,
    /// Its agent or model no longer exists, the host failed, or its stored data cannot be read.
    CannotStart,
    /// The model answered, but in an unattended run a check or a write was
    /// [not done](crate::RunResult::not_done), or no call succeeded.
    Incomplete,
    /// The task produces drafts or comments, and the site's mode or the agent's actions allow none.
    WritingOff,
}

impl Cause {
    pub(crate) fn to_run_status(self) -> RunStatus {
        match self {
            Self::ToolCalls
            | Self::Time
            | Self::RunTokens
            | Self::MonthlyTokens
            | Self::ContextWindow
            | Self::ReplyLength => RunStatus::StoppedByBudget,
            Self::Stopped | Self::TurnedOff | Self::WritingOff => RunStatus::Stopped,
            _ => RunStatus::Failed,
        }
    }
}

impl Reason {
    pub(crate) fn new(cause: Cause, message: impl Into<String>) -> Self {
        use Cause::{Attempts, EmptyReply, OutcomeUnknown, Stopped, Time};
        let retryable = matches!(cause, Attempts | EmptyReply | OutcomeUnknown | Stopped | Time);
        Self { cause, message: message.into(), retryable }
    }

    pub(crate) fn retryable(self, retryable: bool) -> Self {
        Self { retryable, ..self }
    }
}
