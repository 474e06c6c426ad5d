//! The API as an axum router.
//!
//! ```
//! use axum::Router;
//! use axum::http::request::Parts;
//! use site_agent_admin::api::Caller;
//! use site_agent_core::{Agents, HostError};
//! # #[derive(Clone)]
//! # struct Session { user: String }
//!
//! async fn sign_in(request: Parts) -> Result<Option<Caller>, HostError> {
//!     let session = request.extensions.get::<Session>();
//!     Ok(session.map(|session| Caller::new("main", &*session.user)))
//! }
//!
//! fn app(agents: Agents) -> Router {
//!     Router::new().nest("/api", site_agent_admin::axum::router(agents, sign_in))
//! }
//! ```

use std::convert::Infallible;

use axum::Router;
use axum::extract::{OriginalUri, Request};
use axum::http::request::Parts;
use axum::routing::any;
use futures_util::StreamExt;
use site_agent_core::HostError;

use crate::api::caller::{Caller, OriginalPath};
use crate::api::response::Body;
use crate::api::service::Api;

/// A router to nest or merge. It registers only the API's own paths.
///
/// `sign_in` returns the authenticated caller of a request, or `None` if there is none. It receives
/// the extensions that the host's layers have added.
pub fn router<S, F, Fut>(api: impl Into<Api>, sign_in: F) -> Router<S>
where
    S: Clone + Send + Sync + 'static,
    F: Fn(Parts) -> Fut + Clone + Send + Sync + 'static,
    Fut: Future<Output = Result<Option<Caller>, HostError>> + Send,
{
    let api = api.into();
    let paths = api.paths();
    let handler = any(move |request: Request| async move {
        let (mut head, body) = request.into_parts();
        let full_uri =
            head.extensions.get::<OriginalUri>().map_or(&head.uri, |original| &original.0);
        head.extensions.insert(OriginalPath(full_uri.path().into()));
        let caller = sign_in(head.clone());
        api.handle(Request::from_parts(head, body.into_data_stream()), caller).await.map(into_body)
    });
    paths.into_iter().fold(Router::new(), |router, path| router.route(path, handler.clone()))
}

fn into_body(body: Body) -> axum::body::Body {
    match body {
        Body::Whole(bytes) => bytes.into(),
        Body::Stream(chunks) => axum::body::Body::from_stream(chunks.map(Ok::<_, Infallible>)),
    }
}
