//! `SlackWebhooks`, with a fake client or a server on loopback.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use site_agent_core::channel::{PageProblems, SendError, Slack, SlackMessage};
use site_agent_providers::SlackWebhooks;
use site_agent_providers::http::{HttpClient, HttpError, HttpRequest, HttpResponse};

use crate::loopback::serve_responses;
use crate::support::{FakeClient, build_response, stall_body};

const WEBHOOK: &str = "https://hooks.slack.com/services/T0/B0/s3cret";

fn build_message(title: &str, summary: &str, link: Option<&str>) -> SlackMessage {
    SlackMessage {
        title: title.into(),
        summary: summary.into(),
        link: link.map(Into::into),
        ..SlackMessage::default()
    }
}

async fn post_message(
    message: &SlackMessage,
    http_response: HttpResponse,
) -> (Value, Result<(), SendError>) {
    let client = Arc::new(FakeClient::default());
    client.queue_response(|_| http_response);
    let result = SlackWebhooks::new().client(client.clone()).post(WEBHOOK, message).await;
    let sent = client.sent.lock().unwrap().pop().unwrap();
    assert_eq!(sent.headers["content-type"], "application/json");
    (sent.json, result)
}

async fn capture_payload(message: SlackMessage) -> Value {
    let (payload, result) = post_message(&message, build_response(200, "text/plain", "ok")).await;
    result.unwrap();
    payload
}

async fn get_post_error(http_response: HttpResponse) -> SendError {
    post_message(&build_message("Check", "Fine", None), http_response).await.1.unwrap_err()
}

#[tokio::test]
async fn slack_post_lists_problems_under_link_to_each_page() {
    let build_page = |target: &str, link: Option<&str>| PageProblems {
        target: target.into(),
        link: link.map(Into::into),
        problems: vec!["No <!here> alt".into(), "Too *short*".into()],
    };
    let pages = vec![build_page("/a><!here", Some("https://a.test/e?a&b")), build_page("x", None)];
    let message = SlackMessage { pages, omitted_problem_count: 7, ..build_message("A", "B", None) };
    let sent = capture_payload(message).await;
    let blocks = sent["blocks"].as_array().unwrap()[2..].iter();
    let texts =
        Value::from_iter(blocks.map(|block| json!([block["text"]["type"], block["text"]["text"]])));
    let problems = "• No &lt;!here&gt; alt\n• Too *short*";
    let expected = json!([
        ["mrkdwn", "<https://a.test/e?a&amp;b|/a&gt;&lt;!here>"],
        ["plain_text", problems],
        ["plain_text", "x"],
        ["plain_text", problems],
        ["plain_text", "And 7 more."],
    ]);
    assert_eq!(texts, expected);
}

#[tokio::test]
async fn slack_post_escapes_mentions_and_disables_unfurling() {
    let link = Some("https://example.org/runs?a=1&b=|><!here>");
    let sent = capture_payload(build_message(
        "Q&A\n<!channel>",
        "<@U1> *x* @here <https://a.test|b>",
        link,
    ))
    .await;
    let section = |text: Value| json!({"type": "section", "text": text});
    let plain_section =
        |text: &str| section(json!({"type": "plain_text", "text": text, "emoji": false}));
    let link_text = "<https://example.org/runs?a=1&amp;b=%7C%3E%3C!here%3E|Read the report>";
    let expected = json!({
        "text": "Q&amp;A &lt;!channel&gt;",
        "blocks": [
            plain_section("Q&amp;A &lt;!channel&gt;"),
            plain_section("&lt;@U1&gt; *x* @here &lt;https://a.test|b&gt;"),
            section(json!({"type": "mrkdwn", "text": link_text, "verbatim": true})),
        ],
        "mrkdwn": false,
        "unfurl_links": false,
        "unfurl_media": false,
    });
    assert_eq!(sent, expected);
}

#[tokio::test]
async fn slack_post_keeps_any_text_escaped_and_within_limits() {
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..100 {
        let length = rng.choice([0, 1, 100, 1_500, 5_000]).unwrap();
        let text: String =
            (0..length).map(|_| rng.choice(['<', '>', '&', 'é', ' ']).unwrap()).collect();
        let sent = capture_payload(build_message(&text, &text, Some("!channel"))).await;
        for block in sent["blocks"].as_array().unwrap() {
            let text = block["text"]["text"].as_str().unwrap();
            assert!((1..=3_000).contains(&text.chars().count()));
            let without_entities =
                text.replace("&amp;", "").replace("&lt;", "").replace("&gt;", "");
            assert!(!without_entities.contains(['<', '>', '&']), "{text}");
        }
        if length == 5_000 {
            assert!(sent["blocks"][1]["text"]["text"].as_str().unwrap().ends_with('…'));
        }
    }
}

/// `check` sends nothing.
#[test]
fn slack_check_accepts_only_slack_webhooks() {
    let slack = SlackWebhooks::new();
    for valid_url in
        [WEBHOOK, " HTTPS://Hooks.Slack.com/services/a\n", "https://hooks.slack-gov.com/services/a"]
    {
        assert_eq!(slack.check(valid_url), Ok(()));
    }
    for invalid_url in [
        "http://hooks.slack.com/services/s3cret",
        "https://hooks.slack.com:8443/services/s3cret",
        "https://hooks.slack.com.example.org/services/s3cret",
        "https://hooks.slack.com@example.org/services/s3cret",
        "https://s3cret@hooks.slack.com/services/a",
        "https://hooks.slack.com/services/../triggers/s3cret",
        "https://hooks.slack.com/services/",
        "s3cret",
    ] {
        let reason = slack.check(invalid_url).unwrap_err();
        assert!(reason.contains("https://hooks.slack.com/services/") && !reason.contains("s3cret"));
    }
}

#[tokio::test]
async fn slack_post_requires_allowed_origin_and_ignores_redirects() {
    let ok = "HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n";
    let redirect = "HTTP/1.1 307 Moved\r\nlocation: /elsewhere\r\ncontent-length: 0\r\n\r\n";
    let message = build_message("Check", "Fine", None);
    for (http_response, is_accepted) in [(ok, true), (redirect, false)] {
        let (url, server) = serve_responses(vec![http_response.into()]).await;
        assert!(!SlackWebhooks::new().post(&url, &message).await.unwrap_err().retryable);
        let slack = SlackWebhooks::new().allow_origin(&url.parse().unwrap());
        match slack.post(&url, &message).await {
            Ok(()) => assert!(is_accepted),
            Err(error) => assert!(!is_accepted && error.message.contains("redirect"), "{error}"),
        }
        assert!(server.await.unwrap().starts_with("POST /private-path "));
    }
}

#[tokio::test]
async fn slack_post_error_is_temporary_only_for_429_and_5xx() {
    let mut limited = build_response(429, "text/plain", "rate_limited");
    limited.headers.insert("retry-after", 30.into());
    let error = get_post_error(limited).await;
    assert_eq!((error.retryable, error.retry_after), (true, Some(Duration::from_secs(30))));
    for (status, code, retryable) in [
        (500, "rollup_error", true),
        (400, "invalid_payload", false),
        (410, "channel_is_archived", false),
    ] {
        let error = get_post_error(build_response(status, "text/plain", code)).await;
        assert!(error.retryable == retryable && error.message.contains(code), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn slack_post_with_stalled_response_fails_as_temporary() {
    assert!(get_post_error(stall_body(build_response(503, "text/plain", ""))).await.retryable);
}

#[tokio::test]
async fn slack_post_error_omits_webhook_url() {
    struct UrlQuotingClient;

    #[async_trait]
    impl HttpClient for UrlQuotingClient {
        async fn send(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
            Err(format!("no route to {}", request.url).into())
        }
    }

    let slack = SlackWebhooks::new().client(UrlQuotingClient);
    let unreachable = slack.post(WEBHOOK, &build_message("Check", "Fine", None)).await.unwrap_err();
    assert!(unreachable.retryable && unreachable.message.contains("no route"));
    let quoted =
        get_post_error(build_response(404, "text/html", "Cannot POST /services/T0/B0/s3cret"))
            .await;
    assert!(!format!("{unreachable:?} {quoted:?}").contains("s3cret"));
}

#[tokio::test(start_paused = true)]
async fn slack_post_times_out_after_30_seconds() {
    struct SlowClient(u64);
    #[async_trait]
    impl HttpClient for SlowClient {
        async fn send(&self, _: HttpRequest) -> Result<HttpResponse, HttpError> {
            tokio::time::sleep(Duration::from_secs(self.0)).await;
            Ok(build_response(200, "text/plain", "ok"))
        }
    }
    for seconds in [29, 31, 3_000] {
        let slack = SlackWebhooks::new().client(Arc::new(SlowClient(seconds)));
        let posted = slack.post(WEBHOOK, &build_message("Check", "Fine", None)).await;
        assert_eq!(posted.map_err(|error| error.retryable), (seconds < 30).ok_or(true));
    }
}

#[tokio::test]
async fn slack_post_truncates_title_at_300_and_summary_at_3000_chars() {
    for (excess, is_truncated) in [(0, false), (1, true), (1_000_000, true)] {
        let sent = capture_payload(build_message(
            &"é".repeat(300 + excess),
            &"é".repeat(3_000 + excess),
            None,
        ))
        .await;
        for (block, max_chars) in [(0, 300), (1, 3_000)] {
            let text = sent["blocks"][block]["text"]["text"].as_str().unwrap();
            assert_eq!((text.chars().count(), text.ends_with('…')), (max_chars, is_truncated));
        }
    }
}
