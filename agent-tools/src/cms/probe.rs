//! The interface for checking external links.

use std::time::Duration;

use async_trait::async_trait;

use crate::host::HostError;

/// Sends HEAD requests to other sites. `site-agent-providers` has one; a host with an outbound
/// policy of its own can write another.
#[async_trait]
pub trait LinkProber: Send + Sync + 'static {
    /// Returns one result for each of `urls`, in order. They are distinct `http` and `https` URLs
    /// with no fragment, written by the site's authors, so apply the outbound policy to each and to
    /// every redirect, and limit the rate for each host. Some working pages answer HEAD with an
    /// error, so confirm a 404 or 410 with a GET, without reading its body.
    ///
    /// Return before the timeout `within` expires, with [`Probe::NotTried`] for the remaining URLs.
    async fn probe(&self, urls: &[&str], within: Duration) -> Result<Vec<Probe>, HostError>;
}

/// The result of probing one URL. It holds no text, so another site cannot inject a prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Probe {
    /// The status code after redirects.
    Status(u16),
    /// DNS says that the name does not exist.
    NoSuchHost,
    /// The redirects do not end.
    TooManyRedirects,
    /// The look-up, the connection or TLS failed.
    Unreachable,
    /// The request timed out.
    TimedOut,
    /// The outbound policy forbids the URL, or one that it redirects to.
    Refused,
    /// The timeout expired before the request was sent.
    NotTried,
}
