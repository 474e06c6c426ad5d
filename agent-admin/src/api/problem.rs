//! Errors as RFC 9457 problems.

use std::fmt::Display;
use std::time::Duration;

use http::header::{ALLOW, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderName, HeaderValue, Response, StatusCode};
use schemars::JsonSchema;
use serde::Serialize;
use site_agent_core::Error;

use super::response::{Body, build_json_response};

pub(super) const MEDIA_TYPE: &str = "application/problem+json";
/// Bounds `detail` and `field`, because a parser's message quotes the input.
const MAX_TEXT_BYTES: usize = 500;

pub(super) type ApiResult<T> = Result<T, Problem>;

/// Why a request failed.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Problem {
    /// The name of the status.
    title: &'static str,
    /// The HTTP status.
    status: u16,
    /// The kind of problem, for programs.
    code: Code,
    /// The cause and the fix, as plain text.
    pub detail: String,
    /// The field that was refused, such as `schedule` or `budget.tokens_per_run`.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
    #[serde(skip)]
    header: Option<Box<(HeaderName, HeaderValue)>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ProblemCode")]
pub(crate) enum Code {
    Malformed,
    NotSignedIn,
    Forbidden,
    CrossSite,
    NotFound,
    WrongMethod,
    Conflict,
    Off,
    NoModel,
    Refused,
    TooLarge,
    NotJson,
    Invalid,
    TooMany,
    Unavailable,
    InProgress,
}

impl Code {
    fn to_status(self) -> StatusCode {
        match self {
            Self::Malformed => StatusCode::BAD_REQUEST,
            Self::NotSignedIn => StatusCode::UNAUTHORIZED,
            Self::Forbidden | Self::CrossSite => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::WrongMethod => StatusCode::METHOD_NOT_ALLOWED,
            Self::Conflict | Self::Off | Self::NoModel | Self::Refused => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::NotJson => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
            Self::TooMany => StatusCode::TOO_MANY_REQUESTS,
            Self::Unavailable | Self::InProgress => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

impl Problem {
    pub(crate) fn new(code: Code, detail: impl Display) -> Self {
        let status = code.to_status();
        let title = status.canonical_reason().unwrap_or_default();
        let detail = truncate_text(&detail.to_string());
        Self { title, status: status.as_u16(), code, detail, field: None, header: None }
    }

    /// A 422 whose detail is the name of `field` followed by `reason`.
    pub(crate) fn invalid(field: &str, reason: impl Display) -> Self {
        let field = truncate_text(field);
        let problem = Self::new(Code::Invalid, format!("`{field}` {reason}"));
        Self { field: Some(field), ..problem }
    }

    pub(crate) fn too_many(detail: impl Display, retry_after: Duration) -> Self {
        let header = (RETRY_AFTER, (retry_after.as_secs() + 1).into());
        Self { header: Some(Box::new(header)), ..Self::new(Code::TooMany, detail) }
    }

    pub(crate) fn wrong_method(allowed: &str) -> Self {
        let problem = Self::new(Code::WrongMethod, format!("this path takes {allowed}"));
        Self { header: allowed.parse().ok().map(|methods| Box::new((ALLOW, methods))), ..problem }
    }

    pub(crate) fn into_response(self) -> Response<Body> {
        let mut response = build_json_response(self.code.to_status(), MEDIA_TYPE, &self);
        response.headers_mut().extend(self.header.map(|header| *header));
        if self.code == Code::NotSignedIn {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

fn truncate_text(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned()
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let code = match &error {
            Error::Invalid { field, problem } => return Self::invalid(field, problem),
            Error::Forbidden(_) => Code::Forbidden,
            Error::NotFound { .. } => Code::NotFound,
            Error::Conflict => Code::Conflict,
            Error::Refused(_) => Code::Refused,
            Error::TooMany { retry_after, .. } => return Self::too_many(&error, *retry_after),
            Error::Off(_) => Code::Off,
            Error::NoModel(_) => Code::NoModel,
            // The message may contain internals of the host or the database, so it is only logged.
            _ => {
                tracing::error!(%error, "a request failed");
                return Self::new(Code::Unavailable, "the server failed; its log has the cause");
            }
        };
        Self::new(code, error)
    }
}
