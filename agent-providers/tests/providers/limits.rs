//! Replies at and beyond the size limits.

use serde_json::{Value, json};
use site_agent_providers::ModelApi;

use crate::fixtures::build_chat_call;
use crate::support::{TestConversation, build_response, json_response, sse_response};

/// Builds a reply with `count` calls, as a non-streaming body and as stream events.
fn build_reply_with_calls(api: ModelApi, count: usize) -> (Value, Vec<Value>) {
    let map_indexes = |call: &dyn Fn(usize) -> Value| Vec::from_iter((0..count).map(call));
    match api {
        ModelApi::Anthropic => {
            let call = |index| json!({"type": "tool_use", "id": format!("c{index}"), "name": "a", "input": {}});
            let mut events = map_indexes(
                &|index| json!({"type": "content_block_start", "index": index, "content_block": call(index)}),
            );
            events.push(json!({"type": "message_stop"}));
            (json!({"content": map_indexes(&call)}), events)
        }
        ModelApi::OpenAiResponses => {
            let call = |index| json!({"type": "function_call", "call_id": format!("c{index}"), "name": "a"});
            let mut events = map_indexes(
                &|index| json!({"type": "response.output_item.done", "item": call(index)}),
            );
            events.push(json!({"type": "response.completed", "response": {}}));
            (json!({"output": map_indexes(&call)}), events)
        }
        ModelApi::OpenAiChat => {
            let call = |index| json!({"index": index, "id": format!("c{index}"), "function": {"name": "a"}});
            let mut events = map_indexes(&|index| build_chat_call(call(index)));
            events.push(json!("[DONE]"));
            (json!({"choices": [{"message": {"tool_calls": map_indexes(&call)}}]}), events)
        }
        _ => {
            let call = |_| json!({"functionCall": {"name": "a"}});
            let event = |parts: Vec<Value>, end| json!({"candidates": [{"content": {"parts": parts}, "finishReason": end}]});
            let mut events = map_indexes(&|index| event(vec![call(index)], ""));
            events.push(event(Vec::new(), "STOP"));
            (event(map_indexes(&call), "STOP"), events)
        }
    }
}

#[tokio::test]
async fn reply_is_limited_to_1000_parts() {
    for &api in ModelApi::ALL {
        for count in [1_000, 1_001, 10_000] {
            let (body, events) = build_reply_with_calls(api, count);
            for response in [json_response(200, &body), sse_response(&events)] {
                match TestConversation::new(api).send_with_response(response).await {
                    Ok(reply) => assert_eq!((count, reply.calls.len()), (1_000, 1_000), "{api}"),
                    Err(error) => {
                        assert!(count > 1_000 && error.message.contains("1000 parts"), "{error}");
                    }
                }
            }
        }
    }
}

#[tokio::test]
async fn reply_of_16_mib_is_accepted() {
    let start = r#"{"choices":[{"message":{"content":""#;
    let end = r#""}}]}"#;
    let text = "x".repeat((16 << 20) - start.len() - end.len());
    let body = build_response(200, "application/json", [start, &text, end].concat());
    assert!(
        TestConversation::new("openai-chat").send_with_response(body).await.unwrap().text == text
    );
}

/// At this size, quadratic work would not finish.
#[tokio::test]
async fn argument_fragments_that_resemble_new_calls_are_joined() {
    let fragment =
        |text: &str| build_chat_call(json!({"function": {"name": "a", "arguments": text}}));
    let mut events = vec![fragment(&format!(r#"{{"text":"{}}}"#, "x".repeat(100_000)))];
    events.extend(vec![fragment("{}"); 50_000]);
    events.extend([fragment(r#""}"#), json!("[DONE]")]);
    let reply = TestConversation::new("openai-chat")
        .send_with_response(sse_response(&events))
        .await
        .unwrap();
    assert_eq!((reply.calls.len(), reply.calls[0].object_arguments().len()), (1, 200_012));
}
