//! The error type of tool calls.

use crate::host::HostError;

/// Why a call failed. The model reads the message, so say what to do instead.
///
/// `?` makes one from any error or string. From a write, that promises that nothing was changed;
/// if you cannot tell, return [`outcome_unknown`](Self::outcome_unknown).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolError {
    message: String,
    failure: ToolErrorKind,
}

impl ToolError {
    /// A write that may or may not have happened, such as a commit that lost its connection. It
    /// is treated like a crash: run again under the same key if the tool is
    /// [idempotent](crate::Tool::idempotent), and otherwise the run fails.
    pub fn outcome_unknown(cause: impl ToString) -> Self {
        Self { message: cause.to_string(), failure: ToolErrorKind::Unknown }
    }

    /// A permission is missing. The call is audited and displayed as refused.
    pub fn refused(reason: impl ToString) -> Self {
        Self { message: reason.to_string(), failure: ToolErrorKind::Refused }
    }

    /// The state that the call was based on has changed. A proposal that fails with this error
    /// becomes stale.
    pub fn stale(reason: impl ToString) -> Self {
        Self { message: reason.to_string(), failure: ToolErrorKind::Stale }
    }

    /// Whether this came from [`outcome_unknown`](Self::outcome_unknown).
    pub fn is_outcome_unknown(&self) -> bool {
        self.failure == ToolErrorKind::Unknown
    }

    /// The message that the model receives.
    pub fn message(&self) -> &str {
        &self.message
    }

    #[doc(hidden)]
    pub fn failure(&self) -> ToolErrorKind {
        self.failure
    }
}

// `ToolError` must not implement `Error`: this conversion would then overlap with `From<T> for T`.
impl<E: Into<HostError>> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self { message: error.into().to_string(), failure: ToolErrorKind::Failed }
    }
}

/// The kinds of [`ToolError`].
#[doc(hidden)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolErrorKind {
    Failed,
    Refused,
    Stale,
    Unknown,
}
