//! The response body type, and response constructors.

use bytes::Bytes;
use futures_util::stream::BoxStream;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response, StatusCode};
use serde::Serialize;

pub(super) const JSON: &str = "application/json";

/// The body of a response.
pub enum Body {
    /// A fully buffered body.
    Whole(Bytes),
    /// Chunks to send as they are produced, without buffering.
    Stream(BoxStream<'static, Bytes>),
}

impl<T: Into<Bytes>> From<T> for Body {
    fn from(bytes: T) -> Self {
        Self::Whole(bytes.into())
    }
}

impl std::fmt::Debug for Body {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Whole(bytes) => bytes.fmt(f),
            Self::Stream(_) => f.write_str("Stream"),
        }
    }
}

pub(super) fn build_response(
    status: StatusCode,
    media_type: &'static str,
    body: impl Into<Body>,
) -> Response<Body> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

pub(super) fn build_json_response(
    status: StatusCode,
    media_type: &'static str,
    value: &impl Serialize,
) -> Response<Body> {
    // Serialization cannot fail: the API's types have only string keys and infallible fields.
    build_response(status, media_type, serde_json::to_vec(value).unwrap_or_default())
}
