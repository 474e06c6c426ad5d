//! The library's error type. A failed run is not an error: see [`Run`](crate::Run).

use site_agent_tools::HostError;

use crate::domain::store_error::StoreError;
use crate::model::ProviderError;
use crate::util::secrets::InvalidSecret;
use crate::util::text::truncate_chars;

/// Why a call to the library failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The work is turned off.
    #[error("{0}")]
    Off(Switch),
    /// No model has been set up, or the one chosen no longer is.
    #[error("{0}")]
    NoModel(String),
    /// The user lacks a permission.
    #[error("this needs the permission `{0}`; ask an admin")]
    Forbidden(String),
    /// The entity does not exist on this site, or the user may not see it.
    #[error("there is no {what} `{id}` on this site")]
    NotFound {
        /// The kind of entity, such as `run`.
        what: &'static str,
        /// Its id.
        id: String,
    },
    /// A value failed validation, and nothing was changed.
    #[error("`{field}` {problem}")]
    Invalid {
        /// The field that holds it.
        field: &'static str,
        /// What is wrong, and what would be accepted.
        problem: String,
    },
    /// The current state does not allow the request. Nothing was changed unless the message says
    /// so.
    #[error("{0}")]
    Refused(RefusedError),
    /// An hourly limit has been reached.
    #[error("the limit of {limit} is reached; try again in {} minutes", retry_after.as_secs().div_ceil(60))]
    TooMany {
        /// A description of the limit.
        limit: String,
        /// The time until the limit has capacity again.
        retry_after: std::time::Duration,
    },
    /// The record was modified concurrently.
    #[error("someone else changed this in the meantime; load it again and repeat your edit")]
    Conflict,
    /// [`Builder::build`](crate::Builder::build) was given an invalid configuration.
    #[error("{0}")]
    Setup(String),
    /// One of the host's methods failed.
    #[error("the host failed: {0}")]
    Host(#[source] HostError),
    /// A model failed its check.
    #[error(transparent)]
    Model(#[from] ProviderError),
    /// The store failed.
    #[error(transparent)]
    Store(StoreError),
}

impl Error {
    /// An [`Error::Refused`] with this `code` and `message`.
    pub fn refused(code: RefusedCode, message: impl Into<String>) -> Self {
        Self::Refused(RefusedError { code, message: message.into() })
    }

    pub(crate) fn invalid(field: &'static str, problem: impl Into<String>) -> Self {
        Self::Invalid { field, problem: problem.into() }
    }

    pub(crate) fn not_found(what: &'static str, id: &str) -> Self {
        Self::NotFound { what, id: truncate_chars(id, 80) }
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Conflict => Self::Conflict,
            other => Self::Store(other),
        }
    }
}

impl From<InvalidSecret> for Error {
    fn from(InvalidSecret(problem): InvalidSecret) -> Self {
        Self::invalid("secret", problem)
    }
}

/// Why the current state does not allow a request.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct RefusedError {
    /// The cause, to match on.
    pub code: RefusedCode,
    /// A human-readable description, as plain text.
    pub message: String,
}

/// The causes of [`Error::Refused`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum RefusedCode {
    /// The site has reached its limit of agents, tasks, webhooks or dismissals, or a trigger chain
    /// its maximum depth.
    LimitReached,
    /// A run must end first.
    RunUnfinished,
    /// The run is part of another, which is the one to act on.
    ChildRun,
    /// The agent cannot be deleted: it is the Site agent, or it has specialists.
    AgentInUse,
    /// The agent accepts no chat messages.
    ChatDisabled,
    /// No trigger accepts the call, or the trigger's task, owner or agent does not allow it.
    TriggerUnavailable,
    /// The user is neither the proposal's owner nor an admin that it was sent to.
    NotApprover,
    /// The proposal has ended, or its thread or agent was deleted.
    ProposalClosed,
    /// A proposal that this one depends on must be applied first.
    DependencyPending,
    /// A permission or a setting forbids the proposal's call. It is still pending, and an admin may
    /// be able to apply it.
    CallForbidden,
    /// The proposal's call failed, or its arguments are invalid.
    CallFailed,
    /// A stored secret cannot be decrypted.
    SecretUnreadable,
}

/// What is turned off.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Switch {
    /// Every site's agents.
    #[error("agents are turned off for this whole instance")]
    Instance,
    /// This site's agents.
    #[error("agents are turned off for this site; an admin can turn them on by setting its mode")]
    Site,
    /// This agent.
    #[error("this agent is turned off; a manager can turn it on in its settings")]
    Agent,
}

/// Rejects `text` if it is blank or longer than `max_chars` characters.
pub(crate) fn check_text(field: &'static str, text: &str, max_chars: usize) -> Result<(), Error> {
    if text.trim_start().is_empty() {
        return Err(Error::invalid(field, "is empty"));
    }
    check_length(field, text, max_chars)
}

pub(crate) fn check_length(field: &'static str, text: &str, max_chars: usize) -> Result<(), Error> {
    if text.len() > max_chars && text.chars().nth(max_chars).is_some() {
        let char_count = text.chars().count();
        let problem =
            format!("is longer than the limit of {max_chars} characters: it has {char_count}");
        return Err(Error::invalid(field, problem));
    }
    Ok(())
}
