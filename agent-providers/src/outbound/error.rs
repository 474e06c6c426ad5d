//! Errors of outbound requests.

use std::error::Error;

pub(super) const MAX_REDIRECTS: usize = 10;

/// Why a request produced no response. The message omits the URL's path and query, which may
/// contain secrets.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FetchError {
    /// The policy forbids the URL or a redirect target.
    #[error("the address is refused: {0}")]
    Refused(String),
    /// DNS has no address for the name.
    #[error("there is no such host")]
    NoSuchHost,
    /// The look-up, the connection or TLS failed.
    #[error("the server cannot be reached: {0}")]
    Unreachable(String),
    /// The complete response did not arrive within the timeout.
    #[error("the server did not answer within the time limit")]
    TimedOut,
    /// The redirect limit was exceeded.
    #[error("there are more than {MAX_REDIRECTS} redirects")]
    TooManyRedirects,
    /// The body exceeds this limit, in bytes.
    #[error("the answer is over the limit of {0} bytes")]
    TooLarge(usize),
}

/// Uses only the sources of `error`, because reqwest's own message contains the URL.
pub(crate) fn convert_reqwest_error(error: &reqwest::Error) -> FetchError {
    let causes = || std::iter::successors(error.source(), |&error| error.source());
    match causes().find_map(<dyn Error>::downcast_ref::<FetchError>) {
        Some(fetch_error) => fetch_error.clone(),
        None if error.is_timeout() => FetchError::TimedOut,
        None => {
            FetchError::Unreachable(causes().last().map(ToString::to_string).unwrap_or_default())
        }
    }
}
