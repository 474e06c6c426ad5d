//! CSRF protection. It needs no token: a page cannot set `Sec-Fetch-Site` or `Origin`, and a client
//! that sends neither header is not a browser with ambient cookies.

use http::header::{HOST, ORIGIN};
use http::request::Parts;

use super::problem::{Code, Problem};

pub(super) fn check_request(head: &Parts, trusted_origins: &[String]) -> Result<(), Problem> {
    if head.method.is_safe() || is_same_origin(head) {
        return Ok(());
    }
    check_trusted_origin(head, trusted_origins)
}

fn is_same_origin(head: &Parts) -> bool {
    // Browsers send this header to HTTPS and loopback URLs. It stays valid when a proxy rewrites
    // `Host`.
    if let Some(fetch_site) = head.headers.get("sec-fetch-site") {
        return fetch_site == "same-origin" || fetch_site == "none";
    }
    let Some(origin) = head.headers.get(ORIGIN) else { return true };
    let origin = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
    let host = head.headers.get(HOST).and_then(|host| host.to_str().ok());
    let host = host.or(head.uri.authority().map(|authority| authority.as_str()));
    origin.zip(host).is_some_and(|((_, origin), host)| origin.eq_ignore_ascii_case(host))
}

pub(super) fn check_trusted_origin(
    head: &Parts,
    trusted_origins: &[String],
) -> Result<(), Problem> {
    let origin = head.headers.get(ORIGIN);
    if origin.is_some_and(|origin| trusted_origins.iter().any(|expected| origin == expected)) {
        return Ok(());
    }
    let detail = "the request came from a page whose origin the host does not trust";
    Err(Problem::new(Code::CrossSite, detail))
}
