//! Maps server errors to the `ErrorKind`s that core acts on.
//!
//! One table serves every API, because gateways forward the errors of their upstream providers.

use std::time::Duration;

use http::{HeaderMap, StatusCode};
use serde_json::Value;
use site_agent_core::model::{ErrorKind, ProviderError};

use super::encode::non_blank;
use super::retry_hint::find_retry_delay;
use crate::http::headers::{parse_retry_after, parse_seconds};

/// Lowercase substrings of an error that take precedence over its HTTP status. The first match
/// wins.
const KIND_PATTERNS: &[(ErrorKind, &[&str])] = &[
    (ErrorKind::BadReply, &["tool_use_failed"]),
    (ErrorKind::BadRequest, &["data_residency_mismatch"]),
    // llama.cpp and Ollama reject an image for a text-only model with status 500.
    (ErrorKind::BadRequest, &["image input is not supported", "required for image input"]),
    (
        ErrorKind::QuotaSpent,
        &[
            "insufficient_quota",
            "billing_error",
            "credit_balance_exhausted",
            "credit balance is too low",
            "api usage limits",
            "usage_limit_exceeded",
            "spend_limit_exceeded",
            "spend_limit_reached",
            "perday",
            "limit: 0",
        ],
    ),
    (
        ErrorKind::NoToolSupport,
        &[
            "does not support tools",
            "does not support function calling",
            "function calling is not enabled",
            "tool calling` is not supported",
            "no endpoints found that support tool use",
            "--enable-auto-tool-choice",
            "requires --jinja",
        ],
    ),
    (
        ErrorKind::ContextTooLong,
        &[
            "prompt is too long",
            "context_length_exceeded",
            "exceeds the context window",
            "exceed context limit",
            "exceeds the maximum number of tokens",
            "maximum context length",
            "maximum prompt length",
            "reduce the length of the messages",
            "exceeds the available context size",
        ],
    ),
    (ErrorKind::BadKey, &["api_key_invalid", "incorrect api key", "authentication_error"]),
    (
        ErrorKind::Blocked,
        &["content_filter", "policy_violation", "bio_policy", "invalid_prompt", "was flagged"],
    ),
];

/// The equivalent HTTP status of an in-stream error that has only a name.
const STATUS_PATTERNS: &[(u16, &[&str])] = &[
    (429, &["rate_limit", "resource_exhausted", "too_many_requests"]),
    (403, &["permission_error"]),
    (413, &["request_too_large"]),
    (400, &["invalid_", "not_found", "image_"]),
];

/// Classifies a response with a non-2xx `status`.
pub(super) fn classify_response(
    status: StatusCode,
    headers: &HeaderMap,
    body: &str,
) -> ProviderError {
    let mut error = match ErrorBody::parse(body) {
        _ if status.is_redirection() => {
            let message =
                "the server returned a redirect, which is never followed; correct `base_url`";
            ProviderError::new(ErrorKind::BadRequest, message)
        }
        Some(report) => report.into_provider_error(Some(status.as_u16())),
        None => {
            ErrorBody::from_message(summarize_body(body)).into_provider_error(Some(status.as_u16()))
        }
    };
    error.message = format!("{} (HTTP {})", error.message, status.as_u16());

    let get_header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    error.retry_after = get_header("retry-after-ms")
        .and_then(|millis| Some(parse_seconds(millis)? / 1000))
        .or_else(|| parse_retry_after(headers))
        .or(error.retry_after);
    if let Some(should_retry) =
        get_header("x-should-retry").and_then(|should_retry| should_retry.parse::<bool>().ok())
    {
        error.retryable = should_retry && error.kind != ErrorKind::QuotaSpent;
    }
    error
}

/// Classifies an error sent with status 200, as the body or as a stream event.
pub(super) fn classify_in_band_error(json: &str) -> ProviderError {
    ErrorBody::parse(json)
        .unwrap_or_else(|| ErrorBody::from_message("no reason given".into()))
        .into_provider_error(None)
}

/// Classifies a body or event that does not match the API's schema. It may be an error in another
/// format; otherwise `reason` is the message.
pub(super) fn classify_invalid_body(body: &str, reason: &str) -> ProviderError {
    match ErrorBody::parse(body) {
        Some(report) => report.into_provider_error(None),
        None if is_html(body) => ProviderError::new(ErrorKind::BadReply, summarize_body(body)),
        None => ProviderError::new(ErrorKind::BadReply, reason),
    }
}

/// Whether the server rejected replayed reasoning signatures.
pub(super) fn is_signature_rejection(error: &ProviderError) -> bool {
    let patterns = ["signature", "bound to a different conversation", "encrypted content"];
    error.kind == ErrorKind::BadRequest && contains_any(&error.message.to_lowercase(), &patterns)
}

fn contains_any(text: &str, patterns: &[&str]) -> bool {
    patterns.iter().any(|pattern| text.contains(pattern))
}

fn is_html(body: &str) -> bool {
    body.trim_start().starts_with('<')
}

/// Summarizes a `body` that is not a JSON error.
fn summarize_body(body: &str) -> String {
    if !is_html(body) {
        return non_blank(body).unwrap_or("no reason given").trim().to_owned();
    }
    let start = body.to_ascii_lowercase().find("<title>").map(|offset| offset + "<title>".len());
    let title = start.and_then(|start| body[start..].split('<').next()).unwrap_or("untitled");
    format!("the response is an HTML page, possibly from a proxy: {}", title.trim())
}

/// An error as the server reported it.
struct ErrorBody {
    message: String,
    /// The message with the error's codes and details, in lower case.
    search_text: String,
    status: Option<u16>,
    retry_after: Option<Duration>,
}

impl ErrorBody {
    fn from_message(message: String) -> Self {
        Self { search_text: message.to_lowercase(), message, status: None, retry_after: None }
    }

    fn parse(json: &str) -> Option<Self> {
        // A `Value` needs many times the memory of its text, and no real error exceeds 1 MiB.
        let root: Value = serde_json::from_str(&json[..json.floor_char_boundary(1 << 20)]).ok()?;
        let nested = ["/error", "/0/error", "/response/error", "/choices/0/error"];
        let nested =
            nested.iter().filter_map(|path| root.pointer(path)).find(|value| value.is_object());
        let error = nested.unwrap_or(&root);
        let to_text = |value: &Value| match value {
            Value::Null => None,
            Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
            other => Some(other.to_string()),
        };
        let get_field = |name: &str| to_text(&error[name]);
        let message = ["message", "error", "detail"].into_iter().find_map(get_field);
        let mut message = message.or_else(|| nested.and_then(to_text))?;
        // OpenRouter's own message says only that the upstream provider failed.
        if let Some(cause) = to_text(&error["metadata"]["raw"]) {
            message = format!("{message}: {cause}");
        }
        let codes = ["code", "type", "status", "details"].into_iter().filter_map(get_field);
        let search_text =
            codes.fold(message.clone(), |text, code| text + " " + &code).to_lowercase();
        let status = get_field("code").and_then(|code| code.parse().ok());
        let mut details = error["details"].as_array().into_iter().flatten();
        let retry_after = details
            .find_map(|detail| parse_seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?));
        Some(Self {
            message,
            search_text,
            status: status.filter(|code| (400..600).contains(code)),
            retry_after,
        })
    }

    fn into_provider_error(self, status: Option<u16>) -> ProviderError {
        let find_status_by_name =
            || STATUS_PATTERNS.iter().find(|(_, names)| contains_any(&self.search_text, names));
        let status = status.or(self.status).or_else(|| Some(find_status_by_name()?.0));
        let matched =
            KIND_PATTERNS.iter().find(|(_, patterns)| contains_any(&self.search_text, patterns));
        let kind = match (matched, status) {
            (Some(&(kind, _)), _) => kind,
            (_, Some(401 | 403)) => ErrorKind::BadKey,
            (_, Some(402)) => ErrorKind::QuotaSpent,
            (_, Some(408)) => ErrorKind::Connection,
            (_, Some(413)) => ErrorKind::ContextTooLong,
            (_, Some(429)) => ErrorKind::RateLimited,
            (_, Some(409 | 500..) | None) => ErrorKind::Overloaded,
            _ => ErrorKind::BadRequest,
        };
        let mut error = ProviderError::new(kind, self.message);
        error.is_body_too_large = status == Some(413);
        error.retry_after = self.retry_after.or_else(|| find_retry_delay(&self.search_text));
        error
    }
}
