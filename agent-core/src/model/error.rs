//! Classified errors of model calls.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A failed model call. It never contains an API key.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{kind}: {message}")]
#[non_exhaustive]
pub struct ProviderError {
    /// The class of failure.
    pub kind: ErrorKind,
    /// The provider's error message, if it sent one.
    pub message: String,
    /// Whether the same request may succeed later. It follows from `kind` unless the provider
    /// says otherwise.
    pub retryable: bool,
    /// The delay that the provider requests before a retry.
    pub retry_after: Option<Duration>,
    /// Whether the server rejected the request's size in bytes, as with HTTP 413. Core then retries
    /// without images before it compacts the conversation.
    pub is_body_too_large: bool,
}

impl ProviderError {
    /// An error that is retryable if its kind usually is.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        use ErrorKind::{BadReply, Connection, Overloaded, RateLimited};
        let retryable = matches!(kind, RateLimited | Overloaded | Connection | BadReply);
        Self {
            kind,
            message: message.into(),
            retryable,
            retry_after: None,
            is_body_too_large: false,
        }
    }

    /// Sets [`retry_after`](Self::retry_after).
    pub fn retry_after(self, delay: Duration) -> Self {
        Self { retry_after: Some(delay), ..self }
    }
}

/// The classes of [`ProviderError`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// Too many requests for now. Retryable.
    #[error("the model's rate limit was reached")]
    RateLimited,
    /// The provider, or a proxy in front of it, is busy or failing. Retryable.
    #[error("the model's service is overloaded or failing")]
    Overloaded,
    /// No connection, or a reply that stalled or was truncated. Retryable.
    #[error("the connection to the model failed")]
    Connection,
    /// A reply that cannot be parsed, or a call that the provider found malformed. Retryable.
    #[error("the model's reply cannot be used")]
    BadReply,
    /// The account's credit or quota is exhausted.
    #[error("the account's quota for the model is spent")]
    QuotaSpent,
    /// The API key is missing, invalid or not allowed to use the model.
    #[error("the model's key was not accepted")]
    BadKey,
    /// The conversation does not fit the model's context window.
    #[error("the conversation is too long for the model")]
    ContextTooLong,
    /// The provider blocked the request's content.
    #[error("the model's provider blocked the request")]
    Blocked,
    /// The model or its server cannot call tools.
    #[error("the model cannot call tools; choose one that can")]
    NoToolSupport,
    /// Any other rejection of the request, such as an unknown model or a wrong URL.
    #[error("the model's service refused the request")]
    BadRequest,
}
