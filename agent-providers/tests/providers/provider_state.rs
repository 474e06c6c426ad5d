//! Signed reasoning is replayed only where it is valid, and histories remain valid without it.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use site_agent_core::model::{Message, Reply};
use site_agent_providers::http::HttpResponse;
use site_agent_providers::{HttpModel, ModelApi};

use crate::fixtures::{self, get_history};
use crate::support::{
    TestConversation, build_call, build_path_schema, build_tool, json_response, sse_response,
};

async fn run_one_round(api: ModelApi) -> TestConversation {
    let mut conversation = TestConversation::new(api);
    let reply = conversation
        .send_with_response(sse_response(&fixtures::build_events(api, "SIGNED")))
        .await
        .unwrap();
    assert!(!reply.echo.as_ref().unwrap().get().contains("/é"), "arguments are in the echo");
    conversation.record_reply(&reply, "ok");
    conversation
}

#[tokio::test]
async fn reply_is_replayed_unchanged_before_and_after_restart() {
    for &api in ModelApi::ALL {
        let mut conversation = run_one_round(api).await;
        let request = conversation.capture_request().await;
        let received = fixtures::build_body(api, "SIGNED");
        let sent = get_history(api, &request);
        match api {
            ModelApi::Anthropic => assert_eq!(sent[1]["content"], received["content"]),
            ModelApi::OpenAiResponses => assert_eq!(json!(sent[1..5]), received["output"]),
            ModelApi::OpenAiChat => assert_eq!(sent[2], received["choices"][0]["message"]),
            _ => assert_eq!(sent[1], received["candidates"][0]["content"]),
        }
        let before = conversation.get_last_request().bytes;
        conversation.clear_cache();
        conversation.capture_request().await;
        assert_eq!(conversation.get_last_request().bytes, before, "{api}");
    }
}

#[tokio::test]
async fn signatures_are_not_sent_to_another_api_server_or_model() {
    for &api in ModelApi::ALL {
        let others = ModelApi::ALL.iter().filter(|&&other| other != api);
        let other_server_model = HttpModel::new(api, "m").base_url("http://other.test").unwrap();
        let models = others.map(|&other| HttpModel::new(other, "m"));
        for model in models.chain([HttpModel::new(api, "newer"), other_server_model]) {
            let mut conversation = run_one_round(api).await;
            conversation.switch_model(model);
            let request = conversation.capture_request().await.to_string();
            assert!(!request.contains("SIGNED") && !request.contains("fc_1"), "{request}");
            assert!(request.contains("/é") && request.contains("Voilà"), "{request}");
        }
    }
}

/// Builds a handler whose signatures cover the account, tools, system prompt and all earlier
/// messages. It rejects any signature that does not match.
fn build_prefix_checking_handler(
    api: ModelApi,
    account: u8,
) -> impl FnOnce(&Value) -> HttpResponse {
    move |request| {
        let messages = get_history(api, request);
        let sign = |count: usize| {
            let mut hasher = DefaultHasher::new();
            let prefix = json!([account, request["tools"], request["system"], messages[..count]]);
            prefix.to_string().hash(&mut hasher);
            format!("SIGNED{}", hasher.finish())
        };
        for (index, message) in messages.iter().map(Value::to_string).enumerate() {
            if message.contains("SIGNED") && !message.contains(&sign(index)) {
                let message = "The block is bound to a different conversation";
                return json_response(400, &json!({"error": {"message": message}}));
            }
        }
        sse_response(&fixtures::build_events(api, &sign(messages.len())))
    }
}

/// Runs one round, and returns the number of signatures in its request.
async fn run_signed_round(
    conversation: &mut TestConversation,
    api: ModelApi,
    account: u8,
) -> usize {
    let reply =
        conversation.send_with_handler(build_prefix_checking_handler(api, account)).await.unwrap();
    conversation.record_reply(&reply, &"long ".repeat(1000));
    conversation.get_last_request().json.to_string().matches("SIGNED").count()
}

#[tokio::test]
async fn prefix_bound_signatures_are_sent_only_with_unchanged_prefix() {
    let changes: [fn(&mut TestConversation); 4] = [
        |conversation| conversation.prompt.system.push_str(" Today is Monday."),
        |conversation| conversation.prompt.tools.push(build_tool("list", &build_path_schema())),
        |conversation| conversation.messages[0] = Message::user("A summary"),
        |conversation| _ = conversation.messages.drain(1..4),
    ];
    for api in [ModelApi::Anthropic, ModelApi::OpenAiChat] {
        for change in changes {
            let mut conversation = TestConversation::new(api);
            assert_eq!(run_signed_round(&mut conversation, api, 1).await, 0);
            assert_eq!(run_signed_round(&mut conversation, api, 1).await, 1);
            conversation.clear_cache();
            assert_eq!(run_signed_round(&mut conversation, api, 1).await, 2);
            change(&mut conversation);
            conversation.clear_cache();
            assert_eq!(run_signed_round(&mut conversation, api, 1).await, 0);
            conversation.clear_cache();
            assert_eq!(run_signed_round(&mut conversation, api, 1).await, 1);
        }
    }
}

#[tokio::test]
async fn rejected_signatures_are_omitted_from_retry() {
    let api = ModelApi::Anthropic;
    let mut conversation = TestConversation::new("anthropic");
    run_signed_round(&mut conversation, api, 1).await;
    assert!(
        conversation
            .send_with_handler(build_prefix_checking_handler(api, 2))
            .await
            .unwrap_err()
            .retryable
    );
    assert_eq!(run_signed_round(&mut conversation, api, 2).await, 0);
    assert_eq!(run_signed_round(&mut conversation, api, 2).await, 1);

    let rejection = json_response(400, &json!({"error": {"message": "Invalid signature"}}));
    assert!(
        !TestConversation::new(api).send_with_response(rejection).await.unwrap_err().retryable,
        "none was sent"
    );
}

#[tokio::test]
async fn masked_text_and_arguments_are_replayed_masked() {
    for &api in ModelApi::ALL {
        let mut conversation = TestConversation::new(api);
        let mut reply = conversation
            .send_with_response(sse_response(&fixtures::build_events(api, "SIGNED")))
            .await
            .unwrap();
        reply.text = "•".repeat(20);
        reply.calls[0].arguments = r#"{"path":"[masked]"}"#.into();
        conversation.record_reply(&reply, "ok");
        let request = conversation.capture_request().await.to_string();
        assert!(["SIGNED", &reply.text, "[masked]"].iter().all(|part| request.contains(part)));
        assert!(!request.contains("Voilà") && !request.contains("/é"), "{request}");
    }
}

#[tokio::test]
async fn reasoning_is_dropped_if_calls_are_removed_or_state_is_invalid() {
    let changes: [fn(&mut Reply); 2] =
        [|reply| reply.calls.clear(), |reply| reply.echo = to_raw_value(&[1]).ok()];
    for &api in ModelApi::ALL {
        for change in changes {
            let mut conversation = TestConversation::new(api);
            let mut reply = conversation
                .send_with_response(sse_response(&fixtures::build_events(api, "SIGNED")))
                .await
                .unwrap();
            change(&mut reply);
            conversation.record_reply(&reply, "ok");
            assert!(!conversation.capture_request().await.to_string().contains("SIGNED"));
        }
    }
}

#[tokio::test]
async fn unencrypted_reasoning_is_dropped_with_item_ids() {
    let mut conversation = TestConversation::new("openai");
    let reply = conversation
        .send_with_response(json_response(
            200,
            &fixtures::build_body(ModelApi::OpenAiResponses, ""),
        ))
        .await
        .unwrap();
    conversation.record_reply(&reply, "ok");
    let request = conversation.capture_request().await;
    let items = get_history(ModelApi::OpenAiResponses, &request);
    assert!(items.iter().all(|item| item.get("id").is_none()), "{request}");
    assert_eq!(items[1]["phase"], "commentary");
}

#[tokio::test]
async fn gemini_signature_is_replayed_on_empty_text_part() {
    let parts = json!([{"text": "Hello"}, {"text": "", "thoughtSignature": "SIGNED"}]);
    let body = json!({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]});
    let mut conversation = TestConversation::new("gemini");
    let reply = conversation.send_with_response(json_response(200, &body)).await.unwrap();
    conversation.record_reply(&reply, "");
    conversation.messages.push(Message::user("More"));
    assert_eq!(conversation.capture_request().await["contents"][1]["parts"], parts);
}

/// Returns the request that follows an invalid round from another provider and a user message.
async fn encode_foreign_round(mut conversation: TestConversation) -> Value {
    let calls = vec![
        build_call("functions.a:0", "get page!", "{\"cut"),
        build_call("call_b", "list", "{}"),
    ];
    conversation.record_reply(&Reply { calls, ..Reply::default() }, "ok");
    conversation.messages.push(Message::user("Go on"));
    conversation.capture_request().await
}

#[tokio::test]
async fn foreign_history_is_normalized_for_each_api() {
    let mut conversation = TestConversation::new("anthropic");
    conversation.prompt.tools.clear();
    let request = encode_foreign_round(conversation).await;
    let tool_use = &request["messages"][1]["content"][0];
    let next_content = &request["messages"][2]["content"];
    assert!(
        tool_use["id"].as_str().unwrap().chars().all(|character| character.is_ascii_alphanumeric())
    );
    assert_eq!((&tool_use["name"], &tool_use["input"]), (&json!("unknown_tool"), &json!({})));
    assert_eq!(
        (&next_content[0]["tool_use_id"], &next_content[2]["text"]),
        (&tool_use["id"], &json!("Go on"))
    );
    assert!(request["tools"][0].is_object() && request["tool_choice"]["type"] == "none");

    let request = encode_foreign_round(TestConversation::new("gemini")).await;
    let calls = &request["contents"][1]["parts"];
    let outputs = &request["contents"][2]["parts"];
    assert_eq!(calls[0]["thoughtSignature"], "skip_thought_signature_validator");
    assert_eq!(calls[1], json!({"functionCall": {"name": "list", "args": {}}}));
    assert_eq!(outputs[0]["functionResponse"]["name"], calls[0]["functionCall"]["name"]);
    assert_eq!(outputs.as_array().unwrap().len(), 2);

    let request = encode_foreign_round(TestConversation::new("mistral")).await;
    let messages = get_history(ModelApi::OpenAiChat, &request);
    let roles: Vec<_> = messages.iter().map(|message| &message["role"]).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "tool", "assistant", "user"]);
    for index in 0..2 {
        let id = messages[2]["tool_calls"][index]["id"].as_str().unwrap();
        assert!(id.len() == 9 && messages[3 + index]["tool_call_id"] == id);
    }
    assert!(request.get("stream_options").is_none());

    let build_conversation =
        |url| TestConversation::with_model(HttpModel::openai_chat("m").base_url(url).unwrap());
    let request = encode_foreign_round(build_conversation("https://api.deepseek.com")).await;
    assert_eq!(request["messages"][2]["reasoning_content"], "");
    let google = build_conversation("https://generativelanguage.googleapis.com/v1beta/openai");
    assert!(encode_foreign_round(google).await.to_string().contains("skip_thought_signature"));
}

#[tokio::test]
async fn chat_replays_native_call_ids_and_reasoning() {
    let call = json!({"id": "functions.a:0", "function": {"name": "a"}, "extra_content": {"k": 1}});
    let message = json!({"reasoning_content": "Hm", "tool_calls": [call]});
    for (preset, reasoning) in
        [("deepseek", json!("Hm")), ("vllm", json!("Hm")), ("groq", json!(null))]
    {
        let mut conversation = TestConversation::new(preset);
        let reply = conversation
            .send_with_response(json_response(200, &json!({"choices": [{"message": message}]})))
            .await;
        conversation.record_reply(&reply.unwrap(), "ok");
        let sent = &conversation.capture_request().await["messages"];
        assert_eq!(sent[2]["reasoning_content"], reasoning, "{preset}");
        assert_eq!(sent[2]["tool_calls"][0]["extra_content"], call["extra_content"]);
        assert_eq!([&sent[2]["tool_calls"][0]["id"], &sent[3]["tool_call_id"]], [&call["id"]; 2]);
    }
}

#[tokio::test]
async fn evicted_history_retains_its_signatures() {
    for api in [ModelApi::Anthropic, ModelApi::OpenAiChat] {
        let mut conversation = TestConversation::new(api);
        for size in [10, 5 << 20, 10, 10] {
            let reply = conversation
                .send_with_handler(build_prefix_checking_handler(api, 0))
                .await
                .unwrap();
            conversation.record_reply(&reply, &"x".repeat(size));
        }
        let request = conversation.capture_request().await.to_string();
        let sent = conversation.get_last_request().bytes;
        assert!(request.matches("SIGNED").count() >= 4, "{api}");
        conversation.clear_cache();
        conversation.capture_request().await;
        assert!(conversation.get_last_request().bytes == sent, "{api}");
    }
}
