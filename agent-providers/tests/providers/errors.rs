//! Error classification, limits, and redaction of keys.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use site_agent_core::model::ErrorKind::{self, *};
use site_agent_providers::http::{Bytes, HttpClient, HttpError, HttpRequest, HttpResponse};
use site_agent_providers::{HttpModel, ModelApi};

use crate::fixtures;
use crate::support::{
    KEY, TestConversation, build_response, delay_response, encode_sse, json_response, sse_response,
    stall_body,
};

fn build_error(message: &str) -> Value {
    json!({"error": {"message": message}})
}

fn build_error_with_field(field: &str, code: impl Into<Value>) -> Value {
    json!({"error": {"message": "No.", field: code.into()}})
}

#[tokio::test]
async fn error_responses_are_classified_by_status_and_body() {
    let quota = |id| build_error_with_field("details", json!([{"violations": [{"quotaId": id}]}]));
    let cases: [(ErrorKind, &[(u16, Value)]); 10] = [
        (RateLimited, &[(429, build_error("Slow down")), (429, quota("RequestsPerMinute"))]),
        (
            Overloaded,
            &[(529, build_error("Overloaded")), (500, json!("?")), (409, build_error("Busy"))],
        ),
        (Connection, &[(408, build_error("Timed out"))]),
        (BadReply, &[(400, build_error_with_field("code", "tool_use_failed"))]),
        (
            QuotaSpent,
            &[
                (402, build_error("Insufficient Balance")),
                (429, build_error_with_field("type", "insufficient_quota")),
                (429, build_error_with_field("code", "project_spend_limit_exceeded")),
                (
                    429,
                    build_error_with_field(
                        "details",
                        json!({"error_code": "enforced_spend_limit_reached"}),
                    ),
                ),
                (429, quota("RequestsPerDayPerProject")),
                (400, build_error("Your credit balance is too low")),
            ],
        ),
        (
            BadKey,
            &[
                (401, json!({"detail": "Who?"})),
                (403, build_error("Forbidden")),
                (400, build_error_with_field("details", json!([{"reason": "API_KEY_INVALID"}]))),
            ],
        ),
        (
            ContextTooLong,
            &[
                (400, build_error("Prompt is too long: 201000 tokens")),
                (400, build_error_with_field("code", "context_length_exceeded")),
                (
                    400,
                    build_error(
                        "The input token count (9) exceeds the maximum number of tokens (8)",
                    ),
                ),
                (400, json!({"error": "This model's maximum prompt length is 8"})),
                (413, build_error("Too many bytes")),
            ],
        ),
        (
            Blocked,
            &[
                (400, build_error_with_field("code", "content_filter")),
                (403, build_error("Input was flagged")),
            ],
        ),
        (
            NoToolSupport,
            &[
                (400, build_error("gemma does not support tools")),
                (500, build_error("tools param requires --jinja flag")),
            ],
        ),
        (
            BadRequest,
            &[
                (500, build_error("image input is not supported - hint: provide the mmproj")),
                (500, json!({"error": "this model is missing data required for image input"})),
                (404, build_error("No such model")),
                (422, json!({"message": {"detail": []}})),
            ],
        ),
    ];
    for (kind, responses) in cases {
        for (status, body) in responses {
            let error = TestConversation::new("openai-chat")
                .send_with_response(json_response(*status, body))
                .await
                .unwrap_err();
            let retryable = matches!(kind, RateLimited | Overloaded | Connection | BadReply);
            assert_eq!((error.kind, error.retryable), (kind, retryable), "{body}");
            assert_eq!(error.is_body_too_large, *status == 413, "{body}");
        }
    }
}

#[tokio::test]
async fn in_band_errors_with_status_200_are_classified() {
    for &api in ModelApi::ALL {
        for (body, kind) in [
            (build_error_with_field("type", "overloaded_error"), Overloaded),
            (build_error_with_field("type", "rate_limit_error"), RateLimited),
            (build_error_with_field("code", "insufficient_quota"), QuotaSpent),
            (build_error_with_field("code", 400), BadRequest),
        ] {
            let mut events = fixtures::build_events(api, "sig");
            events.insert(3, body.clone());
            for response in [sse_response(&events), json_response(200, &body)] {
                let error =
                    TestConversation::new(api).send_with_response(response).await.unwrap_err();
                assert_eq!((error.kind, &*error.message), (kind, "No."), "{api} {body}");
            }
        }
    }
    let failed = json!({"instructions": "prompt is too long", "error": {"code": "server_error"}});
    for (api, event, kind) in [
        ("openai", json!({"type": "response.failed", "response": failed}), Overloaded),
        ("openai", json!({"type": "error", "code": "invalid_prompt", "message": "No."}), Blocked),
        ("gemini", json!({"promptFeedback": {"blockReason": "SAFETY"}}), Blocked),
        ("anthropic", json!("[DONE]"), Connection),
    ] {
        assert_eq!(
            TestConversation::new(api)
                .send_with_response(sse_response(&[event]))
                .await
                .unwrap_err()
                .kind,
            kind,
            "{api}"
        );
    }
}

#[tokio::test]
async fn html_response_error_contains_only_page_title() {
    let page = "<!DOCTYPE html><TITLE>Bad gateway</TITLE><script>x</script>";
    for &api in ModelApi::ALL {
        for (status, kind) in [(502, Overloaded), (200, BadReply)] {
            let error = TestConversation::new(api)
                .send_with_response(build_response(status, "text/html", page))
                .await
                .unwrap_err();
            assert_eq!(error.kind, kind);
            assert!(error.message.contains("proxy: Bad gateway") && !error.message.contains('<'));
        }
        assert_eq!(
            TestConversation::new(api)
                .send_with_response(json_response(200, &json!({})))
                .await
                .unwrap_err()
                .kind,
            BadReply
        );
    }
}

#[tokio::test]
async fn retry_headers_and_retry_delay_set_retry_fields() {
    let get_error = async |body: Value, headers: &[(&'static str, &str)]| {
        let mut response = json_response(429, &body);
        for (name, value) in headers {
            response.headers.insert(*name, value.parse().unwrap());
        }
        TestConversation::new("gemini").send_with_response(response).await.unwrap_err()
    };
    let past = httpdate::fmt_http_date(SystemTime::UNIX_EPOCH);
    for (headers, millis) in [
        (&[("retry-after", "1.5")][..], Some(1500)),
        (&[("retry-after", "9"), ("retry-after-ms", "250")], Some(250)),
        (&[("retry-after", &past)], Some(0)),
        (&[("retry-after", "-1")], None),
        (&[("retry-after", "1e99")], None),
    ] {
        assert_eq!(
            get_error(build_error("No."), headers).await.retry_after,
            millis.map(Duration::from_millis)
        );
    }
    let future_date_error =
        get_error(build_error("No."), &[("retry-after", "Fri, 01 Jan 9999 00:00:00 GMT")]).await;
    assert!(future_date_error.retry_after.unwrap() > Duration::from_secs(86_400));
    let body_delay_error =
        get_error(build_error_with_field("details", json!([{"retryDelay": "34.5s"}])), &[]).await;
    assert_eq!(body_delay_error.retry_after, Some(Duration::from_millis(34_500)));
    assert!(!get_error(build_error("No."), &[("x-should-retry", "false")]).await.retryable);
    assert!(
        !get_error(build_error("insufficient_quota"), &[("x-should-retry", "true")])
            .await
            .retryable
    );
}

#[tokio::test(start_paused = true)]
async fn stall_timeout_fails_idle_stream_but_not_slow_stream() {
    for &api in ModelApi::ALL {
        let events = fixtures::build_events(api, "sig");
        let error = TestConversation::new(api)
            .send_with_response(stall_body(sse_response(&events[..3])))
            .await
            .unwrap_err();
        assert_eq!(
            (error.kind, &*error.message),
            (Connection, "the server sent nothing for 300s (`stall_timeout`)")
        );

        TestConversation::new(api)
            .send_with_response(delay_response(299, sse_response(&events)))
            .await
            .unwrap();

        let body = stream::iter(events).then(async |event| {
            tokio::time::sleep(Duration::from_secs(4)).await;
            Ok(encode_sse(&[event]).into())
        });
        let model = HttpModel::new(api, "m").key(KEY).stall_timeout(Duration::from_secs(5));
        let slow = HttpResponse { body: body.boxed(), ..sse_response(&[]) };
        assert_eq!(
            TestConversation::with_model(model).send_with_response(slow).await.unwrap().usage,
            fixtures::expected_usage()
        );
    }
}

#[tokio::test]
async fn endless_response_fails_at_size_limit() {
    for (status, content_type, expected) in [
        (200, "text/event-stream", "limit of 16777216 bytes"),
        (200, "application/json", "limit of 16777216 bytes"),
        (400, "text/plain", "xxx…"),
    ] {
        let body = stream::repeat(Bytes::from("x".repeat(4096))).map(Ok).boxed();
        let endless = HttpResponse { body, ..build_response(status, content_type, "") };
        let error =
            TestConversation::new("openai-chat").send_with_response(endless).await.unwrap_err();
        assert!(error.message.ends_with(expected) && !error.retryable, "{error}");
    }
}

#[tokio::test]
async fn key_is_absent_from_errors_urls_and_debug_output() {
    for &api in ModelApi::ALL {
        let model = HttpModel::new(api, "m").key(KEY).header("x-proxy", "Bearer sk-proxy").unwrap();
        let mut conversation = TestConversation::with_model(model);
        let echoed = format!("Refused {KEY} and sk-proxy");
        let broken = stream::iter([Err(echoed.clone().into())]).boxed();
        for response in [
            json_response(401, &build_error(&echoed)),
            json_response(401, &build_error(&format!("{}{KEY}", "x".repeat(990)))),
            sse_response(&[build_error(&echoed)]),
            build_response(502, "text/html", format!("<title>{echoed}</title>")),
            HttpResponse { body: broken, ..sse_response(&[]) },
        ] {
            let error = conversation.send_with_response(response).await.unwrap_err();
            let sent = conversation.get_last_request();
            let debug_output =
                format!("{error:?} {:?} {} {:?}", conversation.model, sent.url, sent.headers);
            assert!(
                debug_output.contains("[key]") && !debug_output.contains("sk-"),
                "{debug_output}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn request_is_resent_only_on_stale_connection() {
    let mut conversation = TestConversation::new("llama.cpp");
    let count_requests =
        |conversation: &TestConversation| conversation.client.sent.lock().unwrap().len();
    conversation.send().await.unwrap_err();
    assert_eq!(count_requests(&conversation), 1);
    conversation
        .send_with_response(sse_response(&fixtures::build_events(ModelApi::OpenAiChat, "sig")))
        .await
        .unwrap();
    assert_eq!(conversation.send().await.unwrap_err().kind, Connection);
    assert_eq!(count_requests(&conversation), 4);
    conversation.send().await.unwrap_err();
    assert_eq!(count_requests(&conversation), 5);
}

#[tokio::test(start_paused = true)]
async fn request_is_not_resent_if_connection_fails_after_500_ms() {
    /// Responds to the first request, and fails each later one after the delay.
    struct FailingClient(Duration, AtomicUsize);
    #[async_trait::async_trait]
    impl HttpClient for FailingClient {
        async fn send(&self, _: HttpRequest) -> Result<HttpResponse, HttpError> {
            if self.1.fetch_add(1, Ordering::Relaxed) == 0 {
                return Ok(sse_response(&fixtures::build_events(ModelApi::OpenAiChat, "sig")));
            }
            tokio::time::sleep(self.0).await;
            Err("connection reset".into())
        }
    }
    for (millis, requests) in [(490, 3), (510, 2), (60_000, 2)] {
        let client = Arc::new(FailingClient(Duration::from_millis(millis), AtomicUsize::new(0)));
        let mut conversation = TestConversation::new("llama.cpp");
        conversation.model = conversation.model.client(client.clone());
        conversation.send().await.unwrap();
        conversation.send().await.unwrap_err();
        assert_eq!(client.1.load(Ordering::Relaxed), requests, "{millis}");
    }
}
