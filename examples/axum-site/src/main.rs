//! demo-cms and its agents on axum: pages, the API under `/api`, MCP at `/mcp`, and a worker.

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::Request;
use axum::http::request::Parts;
use axum::serve::ListenerExt;
use demo_cms::web::Web;
use site_agent_admin::axum::router;
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (web, listener) = Web::open().await?;
    let worker = web.run_worker()?;

    let sign_in = {
        let web = web.clone();
        move |request: Parts| web.clone().sign_in(request.headers)
    };
    let app = Router::new()
        .nest("/api", router(web.api.clone(), sign_in.clone()))
        .nest("/mcp", router(web.api.mcp(), sign_in))
        .fallback(|parts: Parts, body: Bytes| async move {
            web.handle_request(Request::from_parts(parts, body.into())).await.map(Body::from)
        });

    // Without this, a small event can wait for the one before it to be acknowledged.
    let listener = TcpListener::from_std(listener)?.tap_io(|socket| drop(socket.set_nodelay(true)));
    Ok(axum::serve(listener, app).with_graceful_shutdown(worker).await?)
}
