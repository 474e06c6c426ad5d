//! The site as visitors see it.

use anyhow::Result;
use http::header::REFERER;
use http::{Request, Response, StatusCode};

use crate::Cms;
use crate::cms::paths::normalize_path;
use crate::import::get_image_type;

/// A page may contain model output, so scripts and cross-origin loads are blocked.
const CSP: &str = "default-src 'none'; img-src 'self'; style-src 'self' 'unsafe-inline'";
const TEXT: &str = "text/plain; charset=utf-8";

pub(super) async fn serve_public_page(
    cms: &Cms,
    request: &Request<()>,
) -> Result<Response<Vec<u8>>> {
    if !request.method().is_safe() {
        return build_response(StatusCode::METHOD_NOT_ALLOWED, TEXT, "Pages can only be read.");
    }
    let path = normalize_path(request.uri().path());
    if let Some(id) = path.strip_prefix("/pictures/")
        && let Some((media_type, bytes)) = cms.get_image(id).await?
    {
        return build_response(StatusCode::OK, &media_type, bytes);
    }
    if let Some((media_type, bytes)) = cms.get_image_file(&path).await? {
        return build_response(StatusCode::OK, &media_type, bytes);
    }
    let referrer = request.headers().get(REFERER).and_then(|value| value.to_str().ok());
    match cms.serve_page(&path, referrer).await? {
        Some(html) => build_response(StatusCode::OK, "text/html; charset=utf-8", html),
        None => build_response(StatusCode::NOT_FOUND, TEXT, "There is no page here."),
    }
}

fn build_response(
    status: StatusCode,
    media_type: &str,
    body: impl Into<Vec<u8>>,
) -> Result<Response<Vec<u8>>> {
    Ok(super::create_response_builder(status, media_type, CSP).body(body.into())?)
}

impl Cms {
    /// Returns the media type and bytes of the image at `path`. One whose bytes are not stored,
    /// such as the sample site's, is a placeholder.
    async fn get_image_file(&self, path: &str) -> Result<Option<(String, Vec<u8>)>> {
        if get_image_type(path).is_none() {
            return Ok(None);
        }
        let query = sqlx::query_as(
            "SELECT coalesce(media_type, 'image/svg+xml'), coalesce(pictures.bytes, ?2)
             FROM routes LEFT JOIN picture_paths USING (path) LEFT JOIN pictures ON id = picture
             WHERE path = coalesce((SELECT target FROM routes WHERE path = ?1), ?1)
               AND target IS NULL",
        );
        let query = query.bind(path).bind(&include_bytes!("placeholder.svg")[..]);
        Ok(query.fetch_optional(&self.pool).await?)
    }
}
