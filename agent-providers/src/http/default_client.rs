//! The client that adapters use unless the host supplies one.

use std::sync::Arc;

use super::interface::HttpClient;

/// Creates the built-in client, or returns `None` without the `client` feature.
pub(crate) fn create_default_client() -> Option<Arc<dyn HttpClient>> {
    #[cfg(feature = "client")]
    return Some(Arc::new(crate::client::DefaultClient::default()));
    #[cfg(not(feature = "client"))]
    None
}

/// The error for an adapter that has no client.
pub(crate) const NO_CLIENT_MESSAGE: &str =
    "no HTTP client is configured; enable the `client` feature or call `client`";
