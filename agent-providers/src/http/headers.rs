//! Header values that the adapters share.

use std::time::Duration;

#[cfg(any(feature = "client", feature = "outbound"))]
pub(crate) const USER_AGENT: &str = concat!("site-agent/", env!("CARGO_PKG_VERSION"));

/// Parses the `Retry-After` header, which holds seconds or an HTTP date.
#[cfg(any(feature = "_model", feature = "outbound", feature = "slack"))]
pub(crate) fn parse_retry_after(headers: &http::HeaderMap) -> Option<Duration> {
    let value = headers.get("retry-after")?.to_str().ok()?.trim();
    parse_seconds(value).or_else(|| {
        let date = httpdate::parse_http_date(value).ok()?;
        Some(date.duration_since(std::time::SystemTime::now()).unwrap_or_default())
    })
}

pub(crate) fn parse_seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}
