//! Every route. A handler parses its request, makes one call to core and returns the result.

mod agents;
mod catalogs;
mod chat;
mod connections;
mod files;
mod findings;
mod oversight;
mod proposals;
mod runs;
mod site;
mod tasks;
mod triggers;

use std::sync::LazyLock;

use http::request::Parts;
use http::{Response, StatusCode};
use serde_json::json;

use super::caller::OriginalPath;
use super::openapi::build_document;
use super::response::{Body, JSON, build_response};
use super::table::{Route, RouteTable};

pub(super) static ROUTE_TABLE: LazyLock<RouteTable> = LazyLock::new(|| {
    let groups = [
        vec![Route::public("/openapi.json", get_openapi)],
        files::list_routes(),
        site::list_routes(),
        agents::list_routes(),
        chat::list_routes(),
        tasks::list_routes(),
        runs::list_routes(),
        findings::list_routes(),
        proposals::list_routes(),
        triggers::list_routes(),
        catalogs::list_routes(),
        connections::list_routes(),
        oversight::list_routes(),
    ];
    RouteTable::new(groups.into_iter().flatten().collect())
});

/// Substitutes the mount path for the server URL, because some clients cannot resolve a URL that is
/// relative to the document.
fn get_openapi(head: &Parts) -> Response<Body> {
    static DOCUMENT: LazyLock<String> = LazyLock::new(|| build_document(&ROUTE_TABLE).to_string());
    let full_path = head.extensions.get::<OriginalPath>();
    let mount_path = full_path.and_then(|full_path| full_path.0.strip_suffix(head.uri.path()));
    let url = json!(match mount_path {
        None => ".",
        Some("") => "/",
        Some(path) => path,
    });
    let document = DOCUMENT.replacen(r#""url":".""#, &format!(r#""url":{url}"#), 1);
    build_response(StatusCode::OK, JSON, document)
}
