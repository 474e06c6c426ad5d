//! Stateless streamable HTTP, so that any instance can handle any request.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::StreamExt;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use site_agent_core::{Site, UserId};

use super::server::Server;
use crate::api::response::Body;

/// The caller must have checked the request's origin and authenticated `user`.
pub(crate) async fn handle_request(
    site: Site,
    user: UserId,
    request: Request<Vec<u8>>,
) -> Response<Body> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts();
    let server = Server { site, user };
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(server.clone()), sessions, config);
    let response = service.handle(request.map(|body| Full::new(Bytes::from(body)))).await;
    response.map(|body| Body::Stream(body.into_data_stream().map(|Ok(chunk)| chunk).boxed()))
}
