//! demo-cms and its agents on actix-web: pages, the API under `/api`, MCP at `/mcp`, and a worker.

use actix_web::web::{self, Bytes};
use actix_web::{App, HttpRequest, HttpServer};
use demo_cms::web::Web;
use site_agent_admin::actix::{http_request, response, scope};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (site, listener) = Web::open().await?;
    let worker = site.run_worker()?;

    let app = move || {
        let sign_in_site = site.clone();
        let pages_site = site.clone();
        let sign_in = move |request: HttpRequest| {
            let site = sign_in_site.clone();
            async move {
                let request = http_request(&request, ()).map_err(|error| error.to_string())?;
                site.sign_in(request.into_parts().0.headers).await
            }
        };
        let pages = move |request: HttpRequest, body: Bytes| {
            let site = pages_site.clone();
            async move {
                actix_web::Result::<_>::Ok(response(
                    site.handle_request(http_request(&request, body.into())?).await,
                ))
            }
        };
        App::new()
            .service(scope("/api", site.api.clone(), sign_in.clone()))
            .service(scope("/mcp", site.api.mcp(), sign_in))
            .default_service(web::to(pages))
    };

    // Without `tcp_nodelay`, a small event can wait for the one before it to be acknowledged.
    let server = HttpServer::new(app).tcp_nodelay(true).shutdown_signal(worker);
    Ok(server.listen(listener)?.run().await?)
}
