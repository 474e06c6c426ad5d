//! Replies made of several messages (Responses phases) or several requests (Gemini continuations).

use serde_json::{Value, json};
use site_agent_core::model::{ErrorKind, Message, Stop, Usage};
use site_agent_core::{Agents, Limits, MemoryStore, Run, RunStatus};
use site_agent_providers::http::HttpResponse;
use site_agent_testkit::{FakeHost, turn_on};

use crate::support::{TestConversation, json_response, sse_response};

/// Builds a Responses reply from pairs of a phase and a text.
fn build_phased_response(messages: &[(Option<&str>, &str)], is_stream: bool) -> HttpResponse {
    let mut items = Vec::new();
    let mut events = Vec::new();
    for (phase, text) in messages {
        let item = json!({"type": "message", "phase": phase, "content": [{"text": text}]});
        events.push(json!({"type": "response.output_text.delta", "delta": text}));
        events.push(json!({"type": "response.output_item.done", "item": item}));
        items.push(item);
    }
    let body = json!({"status": "completed", "output": items});
    events.push(json!({"type": "response.completed", "response": body}));
    if is_stream { sse_response(&events) } else { json_response(200, &body) }
}

#[tokio::test]
async fn responses_commentary_is_excluded_from_answer_and_replayed_with_its_phase() {
    let messages = [(Some("commentary"), "I will check that."), (Some("final_answer"), "# Fees")];
    for (is_stream, expected_deltas) in [(true, "I will check that.\n\n# Fees"), (false, "# Fees")]
    {
        let mut conversation = TestConversation::new("openai");
        let response = build_phased_response(&messages, is_stream);
        let reply = conversation.send_with_response(response).await.unwrap();
        assert_eq!((reply.stop, &*reply.text), (Stop::Done, "# Fees"));
        assert_eq!(conversation.streamed_text, expected_deltas);

        conversation.record_reply(&reply, "");
        conversation.messages.push(Message::user("Thanks"));
        let request = conversation.capture_request().await;
        for (index, (phase, text)) in (1..).zip(messages) {
            let item = &request["input"][index];
            assert_eq!((item["phase"].as_str(), item["content"].as_str()), (phase, Some(text)));
        }
    }
}

#[tokio::test]
async fn responses_messages_are_separate_paragraphs_and_commentary_alone_is_paused() {
    for (phase, expected_stop) in [(None, Stop::Done), (Some("commentary"), Stop::Paused)] {
        for is_stream in [true, false] {
            let response = build_phased_response(&[(phase, "One."), (phase, "Two.")], is_stream);
            let reply = TestConversation::new("openai").send_with_response(response).await.unwrap();
            assert_eq!((reply.stop, &*reply.text), (expected_stop, "One.\n\nTwo."));
        }
    }
}

/// Runs one message through core with the model of `conversation`.
async fn run_message(conversation: &TestConversation, set_limits: impl FnOnce(&mut Limits)) -> Run {
    let builder = Agents::builder(FakeHost::new(), MemoryStore::new()).tools(FakeHost::tools());
    let site =
        turn_on(builder.provider(conversation.model.clone()).limits(set_limits), "admin").await;
    site.ask("admin", "Hi").await.unwrap()
}

#[tokio::test]
async fn responses_commentary_followed_by_reasoning_up_to_the_limit_is_retried() {
    for is_stream in [true, false] {
        let commentary =
            json!({"type": "message", "phase": "commentary", "content": [{"text": "Wait."}]});
        let body = json!({
            "status": "incomplete",
            "incomplete_details": {"reason": "max_output_tokens"},
            "output": [commentary, {"type": "reasoning", "encrypted_content": "x"}],
        });
        let events = [
            json!({"type": "response.output_text.delta", "delta": "Wait."}),
            json!({"type": "response.incomplete", "response": body}),
        ];
        let conversation = TestConversation::new("openai");
        let client = &conversation.client;
        client.queue_response(move |_| {
            if is_stream { sse_response(&events) } else { json_response(200, &body) }
        });
        client.queue_response(move |_| build_phased_response(&[(None, "Done.")], is_stream));
        let run = run_message(&conversation, |_| {}).await;
        assert_eq!((run.status, &*run.answer), (RunStatus::Succeeded, "Done."));
        assert_eq!(conversation.get_last_request().json["max_output_tokens"], 2 * 16_384);
    }
}

#[tokio::test]
async fn responses_truncated_answer_after_commentary_is_kept() {
    let item =
        |phase, text| json!({"type": "message", "phase": phase, "content": [{"text": text}]});
    let output = [item("commentary", "Wait."), item("final_answer", "Half")];
    let response = json_response(200, &json!({"status": "incomplete", "output": output}));
    let reply = TestConversation::new("openai").send_with_response(response).await.unwrap();
    assert_eq!((reply.stop, &*reply.text), (Stop::Length, "Half"));
}

fn build_gemini_body(text: &str, continuation_token: Option<&str>) -> Value {
    json!({
        "candidates": [{
            "content": {"parts": [{"text": text}]},
            "finishReason": continuation_token.map_or("STOP", |_| "CONTINUATION"),
            "continuationToken": continuation_token,
        }],
        "usageMetadata": {"promptTokenCount": 5, "candidatesTokenCount": 10},
    })
}

#[tokio::test]
async fn gemini_continuation_resends_request_with_token_and_sums_usage() {
    let response_builders: [fn(Value) -> HttpResponse; 2] =
        [|body| json_response(200, &body), |body| sse_response(&[body])];
    for build_response in response_builders {
        let mut conversation = TestConversation::new("gemini");
        conversation
            .client
            .queue_response(move |_| build_response(build_gemini_body("Hel", Some("t1"))));
        let response = build_response(build_gemini_body("lo", None));
        let reply = conversation.send_with_response(response).await.unwrap();
        assert_eq!(
            (reply.stop, &*reply.text, reply.usage),
            (Stop::Done, "Hello", Usage::new(10, 20))
        );
        assert_eq!(conversation.streamed_text, "Hello");

        let mut expected_request = conversation.client.sent.lock().unwrap()[0].json.clone();
        expected_request["continuationToken"] = json!("t1");
        expected_request["generationConfig"]["maxOutputTokens"] = json!(100 - 10);
        assert_eq!(conversation.get_last_request().json, expected_request);
        conversation.record_reply(&reply, "");
        assert_eq!(conversation.capture_request().await.get("continuationToken"), None);
    }
}

#[tokio::test]
async fn gemini_continuation_is_bounded_and_reports_usage_on_failure() {
    let queue_continuations = |count| {
        let conversation = TestConversation::new("gemini");
        for _ in 0..count {
            conversation
                .client
                .queue_response(|_| json_response(200, &build_gemini_body("a", Some("t"))));
        }
        conversation
    };
    let reply = queue_continuations(9).send().await.unwrap();
    assert_eq!((reply.stop, &*reply.text), (Stop::Length, "aaaaa"));

    let mut conversation = queue_continuations(2);
    assert_eq!(conversation.send().await.unwrap_err().kind, ErrorKind::Connection);
    assert_eq!(conversation.progress.usage, Usage::new(10, 20));
}

/// Queues a Gemini response with `part`, which is billed for `input_tokens`.
fn queue_gemini_part(
    conversation: &TestConversation,
    part: Value,
    input_tokens: u64,
    continuation_token: Option<&str>,
) {
    let mut body = build_gemini_body("", continuation_token);
    body["candidates"][0]["content"]["parts"] = json!([part]);
    body["usageMetadata"]["promptTokenCount"] = json!(input_tokens);
    conversation.client.queue_response(move |_| json_response(200, &body));
}

#[tokio::test]
async fn gemini_continuation_charges_every_request_and_counts_one_against_the_window() {
    let conversation = TestConversation::new("gemini");
    let call = json!({"functionCall": {"name": "read_page", "args": {"path": "/hours"}}});
    // The window of 128,000 tokens lowers the output limit from the second reply on.
    for last_part in [call.clone(), call, json!({"text": "Done."})] {
        queue_gemini_part(&conversation, json!({"text": "So. "}), 122_000, Some("t"));
        queue_gemini_part(&conversation, last_part, 122_000, None);
    }
    let run = run_message(&conversation, |_| {}).await;
    assert_eq!((run.status, &*run.answer), (RunStatus::Succeeded, "So. Done."), "{:?}", run.reason);
    assert_eq!((run.usage, run.compactions), (Usage::new(6 * 122_000, 60), 0));
    let output_limit = &conversation.get_last_request().json["generationConfig"]["maxOutputTokens"];
    assert!((5_000..6_000).contains(&output_limit.as_u64().unwrap()), "{output_limit}");
}

#[tokio::test]
async fn gemini_continuation_stops_before_its_repeated_input_exceeds_a_budget() {
    let budget_setters: [fn(&mut Limits); 2] =
        [|limits| limits.run_tokens = 130_000, |limits| limits.agent_tokens_per_month = 130_000];
    for set_budget in budget_setters {
        let conversation = TestConversation::new("gemini");
        let call = json!({"functionCall": {"name": "read_page", "args": {"path": "/hours"}}});
        queue_gemini_part(&conversation, call, 30_000, None);
        for _ in 0..5 {
            queue_gemini_part(&conversation, json!({"text": "a"}), 30_000, Some("t"));
        }
        let run = run_message(&conversation, set_budget).await;
        assert_eq!((run.status, &*run.answer), (RunStatus::StoppedByBudget, "aaa"));
        assert_eq!(run.usage, Usage::new(120_000, 40));
    }
}
