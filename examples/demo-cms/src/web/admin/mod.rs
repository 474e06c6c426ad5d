//! The CMS's admin. Its agent features are the library's custom elements.

mod forms;
mod screens;
mod settings_form;

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use http::header::{CACHE_CONTROL, LOCATION, SET_COOKIE};
use http::{Method, Request, Response, StatusCode};
use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde_json::{Value, json};

use self::forms::Outcome;
use super::{SESSION_COOKIE, Web, create_response_builder, extract_token};
use crate::Role;

/// A strict Content Security Policy, which the library's elements work under.
const CSP: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types lit-html";
const HTML: &str = "text/html; charset=utf-8";
const MAX_NOTICES: usize = 20;

macro_rules! templates {
    ($($name:literal),*) => {
        [$((concat!($name, ".html"), include_str!(concat!("templates/", $name, ".html")))),*]
    };
}

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    let sources = templates![
        "layout",
        "agents",
        "dashboard",
        "other",
        "page",
        "pages",
        "parts",
        "review",
        "settings"
    ];
    for (name, source) in sources {
        environment.add_template(name, source).expect("an embedded admin template is malformed");
    }
    environment
});

type Fields = HashMap<String, String>;
type HttpResult = Result<Response<Vec<u8>>>;

/// A template's name and its context values.
struct Screen {
    template: &'static str,
    title: String,
    values: Value,
}

pub(super) fn is_admin_path(path: &str) -> bool {
    path == "/admin" || path.starts_with("/admin/") || path.starts_with("/cms/")
}

pub(super) async fn handle_request(web: &Web, request: &Request<Vec<u8>>) -> HttpResult {
    let path = request.uri().path();
    let query = request.uri().query().unwrap_or_default();
    match path {
        "/admin/admin.css" => {
            return build_response(StatusCode::OK, "text/css", include_str!("admin.css"));
        }
        "/admin/admin.js" => {
            return build_response(StatusCode::OK, "text/javascript", include_str!("admin.js"));
        }
        _ => {}
    }
    let link_token =
        parse_fields(query.as_bytes()).remove("token").filter(|_| path == "/admin/sign-in");
    let Some(role) =
        get_role(web, link_token.as_deref().or(extract_token(request.headers()))).await?
    else {
        let message = "Open one of the sign-in links that the server printed.";
        return build_response(StatusCode::UNAUTHORIZED, "text/plain", message);
    };
    if let Some(token) = link_token {
        let cookie = format!("{SESSION_COOKIE}={}; Path=/; HttpOnly; SameSite=Lax", token.trim());
        let mut response = build_redirect("/admin")?;
        response.headers_mut().insert(SET_COOKIE, cookie.parse()?);
        return Ok(response);
    }

    let result = match *request.method() {
        Method::POST => match forms::submit_form(web, role, request).await {
            Ok(Outcome::Saved(location)) => return build_redirect(location),
            Ok(Outcome::Rejected(status, screen)) => {
                return build_response(status, HTML, render_screen(web, role, screen).await?);
            }
            Err(error) => Err(error),
        },
        _ => screens::build_screen(web, role, path, query).await,
    };
    let (status, screen) = match result {
        Ok(Some(screen)) => (StatusCode::OK, screen),
        Ok(None) => (
            StatusCode::NOT_FOUND,
            screens::build_error_screen(&anyhow!("there is no such screen")),
        ),
        Err(error) => (StatusCode::BAD_REQUEST, screens::build_error_screen(&error)),
    };
    build_response(status, HTML, render_screen(web, role, screen).await?)
}

/// Redirects staff to the admin page of a draft. Reports link to a draft by its public path, which
/// returns 404 until it is published.
pub(super) async fn redirect_to_draft(
    web: &Web,
    request: &Request<()>,
) -> Result<Option<Response<Vec<u8>>>> {
    let Some(role) = get_role(web, extract_token(request.headers())).await? else {
        return Ok(None);
    };
    let page = web.cms.get_page(role, request.uri().path()).await.ok();
    page.map(|page| build_redirect(&format!("/cms/page?id={}", page.summary.id))).transpose()
}

async fn get_role(web: &Web, token: Option<&str>) -> Result<Option<Role>> {
    let user = web.cms.sign_in(token.unwrap_or_default()).await?;
    Ok(Role::ALL.into_iter().find(|role| Some(role.user()) == user))
}

async fn render_screen(web: &Web, role: Role, screen: Screen) -> Result<String> {
    let mut notices = web.cms.list_notices(role).await?;
    notices.reverse();
    notices.truncate(MAX_NOTICES);
    let layout = json!({
        "title": screen.title,
        "site": web.demo.site.session(role).await?.site_name,
        "role": role.name(),
        "is_staff": role > Role::Viewer,
        "scripted": web.demo.is_scripted,
        "notices": notices,
    });
    let values = context!(layout => Serde(&layout), screen => Serde(&screen.values));
    Ok(TEMPLATES.get_template(screen.template)?.render(values)?)
}

fn parse_fields(encoded: &[u8]) -> Fields {
    url::form_urlencoded::parse(encoded).into_owned().collect()
}

fn build_redirect(location: &str) -> HttpResult {
    Ok(Response::builder()
        .status(StatusCode::SEE_OTHER)
        .header(LOCATION, location)
        .body(Vec::new())?)
}

fn build_response(status: StatusCode, media_type: &str, body: impl Into<Vec<u8>>) -> HttpResult {
    Ok(create_response_builder(status, media_type, CSP)
        .header(CACHE_CONTROL, "no-store")
        .body(body.into())?)
}
