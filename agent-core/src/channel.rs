//! The interfaces for sending e-mail and Slack messages.
//!
//! `site-agent-providers` has adapters for SMTP and for Slack's incoming webhooks. Adapters do not
//! retry: the outbox does.

use std::time::Duration;

use async_trait::async_trait;
use site_agent_tools::SiteId;

/// Sends e-mail. Implement it to use the host's own mailer.
#[async_trait]
pub trait Mailer: Send + Sync + 'static {
    /// Sends one message.
    async fn send(&self, email: &Email) -> Result<(), SendError>;
}

/// A report for one recipient.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Email {
    /// The message id: letters, digits and dashes. It is unchanged if the message is resent after a
    /// crash.
    pub id: String,
    /// The site that sends it.
    pub site: SiteId,
    /// The recipient's e-mail address.
    pub to: String,
    /// One line of plain text.
    pub subject: String,
    /// The plain-text part.
    pub text: String,
    /// The HTML part, already sanitised.
    pub html: String,
}

/// Posts to Slack's incoming webhooks. A webhook's URL is a secret: keep it out of errors.
#[async_trait]
pub trait Slack: Send + Sync + 'static {
    /// Validates the `webhook` URL when an admin saves it. The error states what is accepted.
    fn check(&self, webhook: &str) -> Result<(), String>;

    /// Posts one message, with mentions and link unfurling disabled.
    async fn post(&self, webhook: &str, message: &SlackMessage) -> Result<(), SendError>;
}

/// A report's summary, and the first of its new problems.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SlackMessage {
    /// Plain text, not yet escaped.
    pub title: String,
    /// Plain text, not yet escaped.
    pub summary: String,
    /// The URL of the full report.
    pub link: Option<String>,
    /// Up to 10 pages that have new problems.
    pub pages: Vec<PageProblems>,
    /// The number of new problems that `pages` omits.
    pub omitted_problem_count: usize,
}

/// The new problems of one page.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PageProblems {
    /// The page's path. Plain text, not yet escaped.
    pub target: String,
    /// The absolute URL of its edit screen, or else of the page.
    pub link: Option<String>,
    /// Up to 5 lines of plain text, not yet escaped.
    pub problems: Vec<String>,
}

/// Why a message was not sent. It is shown to users on the run.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct SendError {
    /// The cause, without any secret.
    pub message: String,
    /// Whether a retry may succeed.
    pub retryable: bool,
    /// The delay that the service requests before a retry.
    pub retry_after: Option<Duration>,
}

impl SendError {
    /// A transient failure, which is retried.
    pub fn temporary(message: impl ToString) -> Self {
        Self { message: message.to_string(), retryable: true, retry_after: None }
    }

    /// A permanent failure, which is not retried.
    pub fn permanent(message: impl ToString) -> Self {
        Self { retryable: false, ..Self::temporary(message) }
    }

    /// Sets [`retry_after`](Self::retry_after).
    pub fn retry_after(self, delay: Duration) -> Self {
        Self { retry_after: Some(delay), ..self }
    }
}
