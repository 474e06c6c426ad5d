//! The HTTP client interface for pages of other sites.

use async_trait::async_trait;

use crate::host::HostError;

/// An HTTP client that is safe to use with a user-supplied URL.
#[async_trait]
pub trait Fetch: Send + Sync + 'static {
    /// Sends one `GET`, with a timeout and never to a private IP address. It follows no redirect,
    /// since the caller decides which hosts may be visited. Any status is `Ok`, and the body is
    /// truncated at `max_bytes`.
    async fn get(&self, url: &str, max_bytes: usize) -> Result<Fetched, HostError>;
}

/// An HTTP response.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Fetched {
    /// The HTTP status.
    pub status: u16,
    /// The headers' names and values.
    pub headers: Vec<(String, String)>,
    /// The body, decompressed.
    pub body: Vec<u8>,
}

impl Fetched {
    /// Returns the first header called `name`, compared case-insensitively.
    pub fn header(&self, name: &str) -> Option<&str> {
        let header = self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        header.map(|(_, value)| value.as_str())
    }
}
