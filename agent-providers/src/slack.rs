//! Slack's incoming webhooks.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::TryStreamExt;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Method};
use serde_json::{Value, json};
use site_agent_core::channel::{PageProblems, SendError, Slack, SlackMessage};
use url::{Origin, Url};

use crate::http::default_client::{NO_CLIENT_MESSAGE, create_default_client};
use crate::http::headers::parse_retry_after;
use crate::http::interface::{HttpClient, HttpRequest, HttpResponse, format_error_chain};

const SLACK_ORIGINS: [&str; 2] = ["https://hooks.slack.com", "https://hooks.slack-gov.com"];
const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_URL_BYTES: usize = 2_000;
const MAX_TITLE_CHARS: usize = 300;
/// Slack rejects a longer section.
const MAX_SECTION_CHARS: usize = 3_000;
const MAX_CODE_BYTES: usize = 64;

/// Posts reports to Slack's incoming webhooks.
///
/// ```
/// use site_agent_core::channel::Slack;
/// use site_agent_providers::SlackWebhooks;
///
/// let slack = SlackWebhooks::new();
/// assert!(slack.check("https://hooks.slack.com/services/T0/B0/secret").is_ok());
/// assert!(slack.check("https://intranet.example.org/services/T0/B0/secret").is_err());
/// ```
#[derive(Clone)]
#[must_use]
pub struct SlackWebhooks {
    client: Option<Arc<dyn HttpClient>>,
    other_origins: Vec<Origin>,
}

impl Default for SlackWebhooks {
    fn default() -> Self {
        Self { client: create_default_client(), other_origins: Vec::new() }
    }
}

impl SlackWebhooks {
    /// Posts only to `hooks.slack.com` and `hooks.slack-gov.com`, over HTTPS. So an admin of one
    /// site cannot make the server call into its own network.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also accepts any webhook with the scheme, host and port of `url`, such as a relay's.
    pub fn allow_origin(mut self, url: &Url) -> Self {
        self.other_origins.push(url.origin());
        self
    }

    /// Sends requests through `client`. Without the `client` feature, this is required.
    pub fn client(self, client: impl HttpClient) -> Self {
        Self { client: Some(Arc::new(client)), ..self }
    }

    fn validate_webhook(&self, webhook: &str) -> Result<Url, String> {
        let is_accepted = |url: &Url| {
            // Slack's other paths start workflows, which take another payload.
            let is_slack_webhook = SLACK_ORIGINS.contains(&&*url.origin().ascii_serialization())
                && url.path().strip_prefix("/services/").is_some_and(|rest| !rest.is_empty());
            let has_credentials = !url.username().is_empty() || url.password().is_some();
            !has_credentials && (is_slack_webhook || self.other_origins.contains(&url.origin()))
        };
        parse_http_url(webhook).filter(is_accepted).ok_or_else(|| {
            let origin = SLACK_ORIGINS[0];
            format!("it is not an incoming webhook; those start with {origin}/services/")
        })
    }
}

impl fmt::Debug for SlackWebhooks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("SlackWebhooks");
        fields.field("other_origins", &self.other_origins).finish_non_exhaustive()
    }
}

#[async_trait]
impl Slack for SlackWebhooks {
    fn check(&self, webhook: &str) -> Result<(), String> {
        self.validate_webhook(webhook).map(drop)
    }

    async fn post(&self, webhook: &str, message: &SlackMessage) -> Result<(), SendError> {
        let url = self.validate_webhook(webhook).map_err(|reason| {
            SendError::permanent(format!("the Slack address cannot be used: {reason}"))
        })?;
        let client = self.client.as_ref().ok_or_else(|| SendError::permanent(NO_CLIENT_MESSAGE))?;
        let json = HeaderValue::from_static("application/json");
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, json)]);
        let body = vec![build_payload(message).to_string().into()];
        let exchange = async {
            match client.send(HttpRequest::new(Method::POST, url.clone(), headers, body)).await {
                Ok(response) if response.status.is_success() => Ok(()),
                Ok(response) => Err(read_error_response(response).await),
                Err(error) => {
                    // A host's own client may quote the URL.
                    let cause = format_error_chain(&error).replace(url.as_str(), "[webhook]");
                    Err(SendError::temporary(format!("Slack cannot be reached: {cause}")))
                }
            }
        };
        let timeout_error =
            |_| SendError::temporary(format!("the Slack request timed out after {TIMEOUT:?}"));
        tokio::time::timeout(TIMEOUT, exchange).await.map_err(timeout_error)?
    }
}

fn parse_http_url(text: &str) -> Option<Url> {
    let url = Url::parse(Some(text.trim()).filter(|text| text.len() <= MAX_URL_BYTES)?).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}

fn build_payload(message: &SlackMessage) -> Value {
    let title =
        escape_text(&Vec::from_iter(message.title.split_whitespace()).join(" "), MAX_TITLE_CHARS);
    let omitted_count =
        Some(message.omitted_problem_count).filter(|count| *count > 0 && !message.pages.is_empty());
    let text_objects = [
        build_plain_text(&title),
        build_plain_text(&escape_text(message.summary.trim(), MAX_SECTION_CHARS)),
    ]
    .into_iter()
    .chain(message.pages.iter().flat_map(build_page_texts))
    .chain(omitted_count.map(|count| build_plain_text(&format!("And {count} more."))))
    .chain(build_link(message.link.as_deref(), "Read the report"));
    // Slack rejects an empty or oversized section.
    let has_valid_length = |object: &Value| {
        let char_count = object["text"].as_str().map_or(0, |text| text.chars().count());
        (1..=MAX_SECTION_CHARS).contains(&char_count)
    };
    let to_section = |object: Value| json!({"type": "section", "text": object});
    let blocks = text_objects.filter(has_valid_length).map(to_section);
    json!({
        "text": title,
        "blocks": Value::from_iter(blocks),
        "mrkdwn": false,
        "unfurl_links": false,
        "unfurl_media": false,
    })
}

fn build_page_texts(page: &PageProblems) -> [Value; 2] {
    let target = escape_text(&page.target, MAX_TITLE_CHARS);
    let lines = Vec::from_iter(page.problems.iter().map(|problem| format!("• {problem}")));
    [
        build_link(page.link.as_deref(), &target).unwrap_or_else(|| build_plain_text(&target)),
        build_plain_text(&escape_text(&lines.join("\n"), MAX_SECTION_CHARS)),
    ]
}

/// `mrkdwn` has no escape for `*`, `_`, `~` or backticks, so only links use it.
fn build_plain_text(escaped_text: &str) -> Value {
    json!({"type": "plain_text", "text": escaped_text, "emoji": false})
}

fn build_link(url: Option<&str>, escaped_label: &str) -> Option<Value> {
    let url = escape_text(&parse_http_url(url?)?.as_str().replace('|', "%7C"), usize::MAX);
    Some(json!({"type": "mrkdwn", "text": format!("<{url}|{escaped_label}>"), "verbatim": true}))
}

/// Escapes mentions and links, and truncates the result to `max_chars` without splitting an entity.
fn escape_text(text: &str, max_chars: usize) -> String {
    let mut escaped = String::new();
    let mut char_count = 0;
    let mut buffer = [0; 4];
    let mut rest = text.chars().peekable();
    while let Some(character) = rest.next() {
        let chunk = match character {
            '&' => "&amp;",
            '<' => "&lt;",
            '>' => "&gt;",
            _ => character.encode_utf8(&mut buffer),
        };
        char_count += chunk.chars().count();
        if char_count + usize::from(rest.peek().is_some()) > max_chars {
            return escaped + "…";
        }
        escaped += chunk;
    }
    escaped
}

async fn read_error_response(mut response: HttpResponse) -> SendError {
    let mut body = Vec::new();
    while body.len() <= MAX_CODE_BYTES
        && let Ok(Some(chunk)) = response.body.try_next().await
    {
        body.extend_from_slice(&chunk);
    }
    // Slack answers with a code such as `no_service`. Any other page might quote the URL.
    let body = String::from_utf8_lossy(&body);
    let is_code = |text: &str| {
        (1..=MAX_CODE_BYTES).contains(&text.len())
            && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'_'))
    };
    let code = if is_code(body.trim()) { format!(" `{}`", body.trim()) } else { String::new() };
    let status = response.status.as_u16();
    let message = format!("Slack answered HTTP {status}{code}");
    match (status, parse_retry_after(&response.headers)) {
        (408 | 429 | 500.., Some(delay)) => SendError::temporary(message).retry_after(delay),
        (408 | 429 | 500.., None) => SendError::temporary(message),
        (300..400, _) => SendError::permanent(message + ", a redirect, which is never followed"),
        _ => SendError::permanent(message + "; check the webhook and its channel"),
    }
}
