//! One reply in each API's format: signed reasoning, text and two calls.

use serde_json::{Value, json};
use site_agent_core::model::{ToolCall, Usage};
use site_agent_providers::ModelApi;

use crate::support::build_call;

pub const TEXT: &str = "Voilà: \"two\" pages 🙂\n";
const TEXT_DELTAS: [&str; 2] = ["Voilà: \"two\"", " pages 🙂\n"];
const ARGUMENT_DELTAS: [&str; 2] = [r#"{"path":"#, r#""/é"}"#];

pub fn expected_calls() -> [ToolCall; 2] {
    [build_call("call_a", "get_page", r#"{"path":"/é"}"#), build_call("call_b", "list", "{}")]
}

pub fn expected_usage() -> Usage {
    Usage { cache_read_tokens: 60, reasoning_tokens: 5, ..Usage::new(100, 20) }
}

/// Builds the non-streaming response body.
pub fn build_body(api: ModelApi, signature: &str) -> Value {
    let arguments = ARGUMENT_DELTAS.concat();
    match api {
        ModelApi::Anthropic => json!({
            "type": "message",
            "content": [
                {"type": "thinking", "thinking": "Hm…", "signature": signature},
                {"type": "text", "text": TEXT},
                {"type": "redacted_thinking", "data": "opaque"},
                {"type": "tool_use", "id": "call_a", "name": "get_page", "input": {"path": "/é"}},
                {"type": "tool_use", "id": "call_b", "name": "list", "input": {}},
            ],
            "stop_reason": "tool_use",
            "usage": {
                "input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 20,
                "output_tokens_details": {"thinking_tokens": 5},
            },
        }),
        ModelApi::OpenAiResponses => json!({
            "status": "completed",
            "error": null,
            "output": [
                {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": signature},
                {
                    "type": "message", "id": "msg_1", "role": "assistant", "status": "completed",
                    "phase": "commentary",
                    "content": [{"type": "output_text", "text": TEXT, "annotations": []}],
                },
                {
                    "type": "function_call", "id": "fc_1", "call_id": "call_a", "name": "get_page",
                    "arguments": arguments,
                },
                {
                    "type": "function_call", "id": "fc_2", "call_id": "call_b", "name": "list",
                    "arguments": "{}",
                },
            ],
            "usage": {
                "input_tokens": 100, "input_tokens_details": {"cached_tokens": 60},
                "output_tokens": 20, "output_tokens_details": {"reasoning_tokens": 5},
            },
        }),
        ModelApi::OpenAiChat => json!({
            "choices": [{
                "finish_reason": "tool_calls",
                "message": {
                    "role": "assistant",
                    "content": TEXT,
                    "reasoning_details":
                        [{"type": "reasoning.text", "index": 0, "text": "Hm…", "signature": signature}],
                    "tool_calls": [
                        {
                            "id": "call_a", "type": "function",
                            "function": {"name": "get_page", "arguments": arguments},
                        },
                        {
                            "id": "call_b", "type": "function",
                            "function": {"name": "list", "arguments": "{}"},
                        },
                    ],
                },
            }],
            "usage": {
                "prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 60},
                "completion_tokens": 20, "completion_tokens_details": {"reasoning_tokens": 5},
            },
        }),
        _ => json!({
            "candidates": [{
                "finishReason": "STOP",
                "content": {"role": "model", "parts": [
                    {"text": TEXT},
                    {
                        "functionCall": {"id": "call_a", "name": "get_page", "args": {"path": "/é"}},
                        "thoughtSignature": signature,
                    },
                    {"functionCall": {"id": "call_b", "name": "list", "args": {}}},
                ]},
            }],
            "usageMetadata": {
                "promptTokenCount": 100, "cachedContentTokenCount": 60,
                "candidatesTokenCount": 15, "thoughtsTokenCount": 5,
            },
        }),
    }
}

/// Builds the same reply as stream events.
pub fn build_events(api: ModelApi, signature: &str) -> Vec<Value> {
    let body = build_body(api, signature);
    match api {
        ModelApi::Anthropic => {
            let start = |index: u8, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
            let delta = |index: u8, kind: &str, field: &str, value: &str| {
                let delta = json!({"type": kind, field: value});
                json!({"type": "content_block_delta", "index": index, "delta": delta})
            };
            let usage =
                json!({"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 1});
            vec![
                json!({"type": "message_start", "message": {"content": [], "usage": usage}}),
                json!({"type": "ping"}),
                start(0, json!({"type": "thinking", "thinking": ""})),
                delta(0, "thinking_delta", "thinking", "Hm…"),
                delta(0, "signature_delta", "signature", signature),
                start(1, json!({"type": "text", "text": ""})),
                delta(1, "text_delta", "text", TEXT_DELTAS[0]),
                delta(1, "text_delta", "text", TEXT_DELTAS[1]),
                start(2, body["content"][2].clone()),
                start(
                    3,
                    json!({"type": "tool_use", "id": "call_a", "name": "get_page", "input": {}}),
                ),
                delta(3, "input_json_delta", "partial_json", ARGUMENT_DELTAS[0]),
                delta(3, "input_json_delta", "partial_json", ARGUMENT_DELTAS[1]),
                start(4, body["content"][4].clone()),
                json!({
                    "type": "message_delta",
                    "delta": {"stop_reason": "tool_use"},
                    "usage": {"output_tokens": 20, "output_tokens_details": {"thinking_tokens": 5}},
                }),
                json!({"type": "message_stop"}),
            ]
        }
        ModelApi::OpenAiResponses => {
            let done = |index: usize| json!({"type": "response.output_item.done", "item": body["output"][index]});
            let delta = |text| json!({"type": "response.output_text.delta", "delta": text});
            let partial =
                json!({"type": "reasoning", "id": "rs_1", "encrypted_content": "partial"});
            vec![
                json!({"type": "response.output_item.added", "item": partial}),
                json!({"type": "response.reasoning_summary_text.delta", "delta": "Hm…"}),
                done(0),
                delta(TEXT_DELTAS[0]),
                delta(TEXT_DELTAS[1]),
                done(1),
                json!({"type": "response.new_in_a_later_version", "delta": {}}),
                done(2),
                done(3),
                json!({"type": "response.completed", "response": body}),
            ]
        }
        ModelApi::OpenAiChat => {
            let detail = |field: &str, value: &str| {
                let detail = json!({"type": "reasoning.text", "index": 0, field: value});
                build_chat_delta(json!({"reasoning_details": [detail]}))
            };
            let argument_delta =
                |text| build_chat_call(json!({"index": 0, "function": {"arguments": text}}));
            vec![
                detail("text", "Hm"),
                detail("text", "…"),
                detail("signature", signature),
                build_chat_delta(json!({"content": TEXT_DELTAS[0]})),
                build_chat_delta(json!({"content": TEXT_DELTAS[1]})),
                build_chat_call(
                    json!({"index": 0, "id": "call_a", "function": {"name": "get_page"}}),
                ),
                argument_delta(ARGUMENT_DELTAS[0]),
                build_chat_call(json!({"index": 1, "id": "call_b", "function": {"name": "list"}})),
                argument_delta(ARGUMENT_DELTAS[1]),
                json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}),
                json!({"choices": [], "usage": body["usage"]}),
                json!("[DONE]"),
            ]
        }
        _ => {
            let part = |part: &Value| json!({"candidates": [{"content": {"parts": [part]}}]});
            let parts = &body["candidates"][0]["content"]["parts"];
            vec![
                part(&json!({"text": "Hm…", "thought": true})),
                part(&json!({"text": TEXT_DELTAS[0]})),
                part(&json!({"text": TEXT_DELTAS[1]})),
                part(&parts[1]),
                part(&parts[2]),
                json!({"candidates": [{"finishReason": "STOP"}], "usageMetadata": body["usageMetadata"]}),
            ]
        }
    }
}

pub fn build_chat_delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta, "finish_reason": null}]})
}

pub fn build_chat_call(call: Value) -> Value {
    build_chat_delta(json!({"tool_calls": [call]}))
}

/// Returns the request's list of messages.
pub fn get_history(api: ModelApi, request: &Value) -> &Vec<Value> {
    let field = match api {
        ModelApi::OpenAiResponses => "input",
        ModelApi::Gemini => "contents",
        _ => "messages",
    };
    request[field].as_array().unwrap()
}
