//! The API as an actix-web scope.
//!
//! ```
//! use actix_web::{App, HttpMessage, HttpRequest};
//! use site_agent_admin::api::Caller;
//! use site_agent_core::{Agents, HostError};
//! # struct Session { user: String }
//!
//! async fn sign_in(request: HttpRequest) -> Result<Option<Caller>, HostError> {
//!     let extensions = request.extensions();
//!     Ok(extensions.get::<Session>().map(|session| Caller::new("main", &*session.user)))
//! }
//!
//! # fn serve(agents: Agents) {
//! let app = App::new().service(site_agent_admin::actix::scope("/api", agents, sign_in));
//! # }
//! ```

use std::convert::Infallible;

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse, Scope, web};
use futures_util::StreamExt;
use site_agent_core::HostError;

use crate::api::caller::{Caller, OriginalPath};
use crate::api::response::Body;
use crate::api::service::Api;

/// A scope that serves the API below `path`. The host can add its own services to it.
///
/// `sign_in` returns the authenticated caller of a request, or `None` if there is none.
pub fn scope<F, Fut>(path: &str, api: impl Into<Api>, sign_in: F) -> Scope
where
    F: Fn(HttpRequest) -> Fut + Clone + 'static,
    Fut: Future<Output = Result<Option<Caller>, HostError>>,
{
    let api = api.into();
    web::scope(path).default_service(web::to(move |request: HttpRequest, body: web::Payload| {
        let api = api.clone();
        let sign_in = sign_in.clone();
        async move {
            let mut scoped_request = http_request(&request, body)?;
            scoped_request.extensions_mut().insert(OriginalPath(request.path().into()));
            Ok::<_, actix_web::Error>(response(api.handle(scoped_request, sign_in(request)).await))
        }
    }))
}

/// Converts `request` to the types of `http` 1, which actix-web does not use. In a scope's default
/// service, the resulting path is relative to the scope.
///
/// # Errors
///
/// Returns a 400 error if `http` rejects the path.
pub fn http_request<B>(request: &HttpRequest, body: B) -> actix_web::Result<http::Request<B>> {
    // The unprocessed path is partly percent-decoded, so it is used only for its segment count.
    let segment_count = request.match_info().unprocessed().matches('/').count();
    let full_path = request.uri().path();
    let start = full_path.rmatch_indices('/').take(segment_count).last().map(|(start, _)| start);
    let path = start.map_or("/", |start| &full_path[start..]);
    let mut uri = http::Uri::builder().path_and_query(format!("{path}?{}", request.query_string()));
    if let Some(authority) = request.uri().authority() {
        uri =
            uri.scheme(request.uri().scheme_str().unwrap_or("https")).authority(authority.as_str());
    }
    let result = uri.build().and_then(|uri| {
        let head = http::Request::builder().method(request.method().as_str()).uri(uri);
        let headers = request.headers().iter();
        headers
            .fold(head, |head, (name, value)| head.header(name.as_str(), value.as_bytes()))
            .body(body)
    });
    result.map_err(actix_web::error::ErrorBadRequest)
}

/// Converts an `http` 1 response to an actix-web response.
pub fn response(response: http::Response<impl Into<Body>>) -> HttpResponse {
    let (head, body) = response.into_parts();
    let status = StatusCode::from_u16(head.status.as_u16());
    let mut response = HttpResponse::build(status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR));
    for (name, value) in &head.headers {
        response.append_header((name.as_str(), value.as_bytes()));
    }
    match body.into() {
        Body::Whole(bytes) => response.body(bytes),
        // Disables compression middleware, which would buffer events.
        Body::Stream(chunks) => response
            .insert_header(("content-encoding", "identity"))
            .streaming(chunks.map(Ok::<_, Infallible>)),
    }
}
