//! The admin's web components, as built in `ui/`.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::LazyLock;

use http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, ETAG, IF_NONE_MATCH};
use http::request::Parts;
use http::{HeaderValue, Response, StatusCode};

use crate::api::response::{Body, build_response};
use crate::api::table::Route;

const BUNDLE: &str = include_str!("../../../ui/dist/agent-ui.js");
const PREVIEW: &str = include_str!("../../../ui/src/preview.html");

/// Only the document's own inline script runs. It renders the previewed page in a frame that allows
/// no scripts.
const PREVIEW_POLICY: &str = "sandbox allow-scripts; default-src 'none'; \
    script-src 'unsafe-inline'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; \
    font-src 'self'; base-uri 'none'";

pub(super) fn list_routes() -> Vec<Route> {
    vec![
        Route::public("/agent-ui.js", get_bundle),
        Route::public("/agent-preview.html", get_preview),
    ]
}

/// The URL is not versioned, so `no-cache` makes a browser revalidate its copy on each load.
fn get_bundle(head: &Parts) -> Response<Body> {
    static BUNDLE_ETAG: LazyLock<String> = LazyLock::new(|| {
        format!("\"{:x}\"", BuildHasherDefault::<DefaultHasher>::new().hash_one(BUNDLE))
    });
    // A substring match, because a compressing proxy prefixes the ETag with `W/`.
    let client_etags = head.headers.get(IF_NONE_MATCH).and_then(|etags| etags.to_str().ok());
    let (status, body) = match client_etags.is_some_and(|etags| etags.contains(&*BUNDLE_ETAG)) {
        true => (StatusCode::NOT_MODIFIED, ""),
        false => (StatusCode::OK, BUNDLE),
    };
    let mut response = build_response(status, "text/javascript; charset=utf-8", body);
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    response.headers_mut().insert(ETAG, HeaderValue::from_static(&BUNDLE_ETAG));
    response
}

fn get_preview(_: &Parts) -> Response<Body> {
    let mut response = build_response(StatusCode::OK, "text/html; charset=utf-8", PREVIEW);
    let policy = HeaderValue::from_static(PREVIEW_POLICY);
    response.headers_mut().insert(CONTENT_SECURITY_POLICY, policy);
    response
}
