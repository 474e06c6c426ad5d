//! The script's replies in the wire format, encoded before the first request.

use std::convert::Infallible;

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Bytes, Frame};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Response, StatusCode};
use serde_json::{Value, json};
use workload::Api;
use workload::script::{ARGUMENT_FRAGMENT_COUNT, Call, Script};

pub type Body = BoxBody<Bytes, Infallible>;

pub enum Reply {
    Json(Bytes),
    /// Server-sent events, each of which becomes an HTTP chunk.
    EventStream(Vec<Bytes>),
}

impl Reply {
    pub fn to_response(&self) -> Response<Body> {
        let (content_type, body) = match self {
            Self::Json(json) => ("application/json", Full::new(json.clone()).boxed()),
            Self::EventStream(events) => {
                let frames = events.clone().into_iter().map(|event| Ok(Frame::data(event)));
                ("text/event-stream", StreamBody::new(futures_util::stream::iter(frames)).boxed())
            }
        };
        let mut response = Response::new(body);
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        response
    }
}

/// Builds the response to a request that fails verification. No client retries status 400.
pub fn build_error_response(error: anyhow::Error) -> Response<Body> {
    let message = format!("the mock rejected the request: {error:#}");
    let body = json!({"error": {"message": message, "type": "invalid_request_error"}});
    let mut response = Reply::Json(body.to_string().into()).to_response();
    *response.status_mut() = StatusCode::BAD_REQUEST;
    response
}

/// Encodes each of the script's replies.
pub fn encode_replies(script: &Script) -> serde_json::Result<Vec<Reply>> {
    let api = script.config.api;
    let answer = &*script.answer;
    let stream = script.config.is_streaming();
    let encode_reply = |calls: &[Call]| {
        let body = match api {
            Api::Chat if calls.is_empty() => return Ok(encode_chat_answer(answer, stream)),
            Api::Chat => return Ok(encode_chat_calls(calls, stream)),
            Api::Responses => encode_responses_reply(calls, answer),
            Api::Anthropic => encode_anthropic_reply(calls, answer)?,
            Api::Gemini => encode_gemini_reply(calls, answer)?,
        };
        Ok(Reply::Json(body.to_string().into()))
    };
    script.iter_replies().map(encode_reply).collect()
}

/// Returns the items of a reply: `calls`, or `answer` if there are none.
fn select_output_items(mut calls: Vec<Value>, answer: Value) -> Vec<Value> {
    calls.extend(calls.is_empty().then_some(answer));
    calls
}

fn encode_responses_reply(calls: &[Call], answer: &str) -> Value {
    let encode_call = |call: &Call| {
        json!({"type": "function_call", "id": format!("fc_{}", call.id), "call_id": call.id,
            "name": call.name, "arguments": call.arguments, "status": "completed"})
    };
    let answer = json!({"type": "message", "id": "msg_bench", "role": "assistant",
        "status": "completed",
        "content": [{"type": "output_text", "text": answer, "annotations": []}]});
    json!({
        "id": "resp_bench",
        "object": "response",
        "created_at": 1_700_000_000,
        "status": "completed",
        "model": Api::Responses.model_name(),
        "output": select_output_items(calls.iter().map(encode_call).collect(), answer),
        "usage": {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120},
    })
}

fn encode_anthropic_reply(calls: &[Call], answer: &str) -> serde_json::Result<Value> {
    let encode_call = |call: &Call| {
        let input: Value = serde_json::from_str(&call.arguments)?;
        Ok(json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input}))
    };
    let blocks = calls.iter().map(encode_call).collect::<serde_json::Result<_>>()?;
    Ok(json!({
        "id": "msg_bench",
        "type": "message",
        "role": "assistant",
        "model": Api::Anthropic.model_name(),
        "content": select_output_items(blocks, json!({"type": "text", "text": answer})),
        "stop_reason": if calls.is_empty() { "end_turn" } else { "tool_use" },
        "stop_sequence": null,
        "usage": {"input_tokens": 100, "output_tokens": 20},
    }))
}

fn encode_gemini_reply(calls: &[Call], answer: &str) -> serde_json::Result<Value> {
    let encode_call = |call: &Call| {
        let args: Value = serde_json::from_str(&call.arguments)?;
        Ok(json!({"functionCall": {"name": call.name, "args": args}}))
    };
    let parts = calls.iter().map(encode_call).collect::<serde_json::Result<_>>()?;
    let content =
        json!({"role": "model", "parts": select_output_items(parts, json!({"text": answer}))});
    Ok(json!({
        "responseId": "bench",
        "modelVersion": Api::Gemini.model_name(),
        "candidates": [{"index": 0, "content": content, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120},
    }))
}

fn encode_chat_calls(calls: &[Call], stream: bool) -> Reply {
    let tool_call = |(index, call): (usize, &Call)| {
        let arguments = if stream { "" } else { &call.arguments };
        let function = json!({"name": call.name, "arguments": arguments});
        let mut tool_call = json!({"id": call.id, "type": "function", "function": function});
        if stream {
            tool_call["index"] = index.into();
        }
        tool_call
    };
    let tool_calls = Vec::from_iter(calls.iter().enumerate().map(tool_call));
    let message = json!({"role": "assistant", "content": null, "tool_calls": tool_calls});
    if !stream {
        return encode_chat_completion(message, "tool_calls");
    }
    let deltas = calls.iter().enumerate().flat_map(|(index, call)| {
        split_evenly(&call.arguments, ARGUMENT_FRAGMENT_COUNT).map(
            move |fragment| json!({"tool_calls": [{"index": index, "function": {"arguments": fragment}}]}),
        )
    });
    encode_chat_stream(message, deltas, "tool_calls")
}

fn encode_chat_answer(answer: &str, stream: bool) -> Reply {
    let message = |content| json!({"role": "assistant", "content": content});
    if !stream {
        return encode_chat_completion(message(answer), "stop");
    }
    let deltas =
        split_evenly(answer, answer.len() / 5).map(|fragment| json!({"content": fragment}));
    encode_chat_stream(message(""), deltas, "stop")
}

/// Arguments and answers are ASCII, so they can be split at any byte.
fn split_evenly(text: &str, fragment_count: usize) -> impl Iterator<Item = &str> {
    let get_offset = move |index| index * text.len() / fragment_count;
    (0..fragment_count).map(move |index| &text[get_offset(index)..get_offset(index + 1)])
}

fn encode_chat_completion(message: Value, finish_reason: &str) -> Reply {
    let choices = json!([{"index": 0, "message": message, "finish_reason": finish_reason}]);
    Reply::Json(encode_envelope("chat.completion", choices, build_usage()).into())
}

fn encode_chat_stream(
    first_delta: Value,
    deltas: impl Iterator<Item = Value>,
    finish_reason: &str,
) -> Reply {
    let chunk = |choices, usage| encode_envelope("chat.completion.chunk", choices, usage);
    let delta = |delta: Value, finish_reason: Option<&str>| {
        chunk(json!([{"index": 0, "delta": delta, "finish_reason": finish_reason}]), Value::Null)
    };
    let content = [first_delta].into_iter().chain(deltas).map(|content| delta(content, None));
    let end =
        [delta(json!({}), Some(finish_reason)), chunk(json!([]), build_usage()), "[DONE]".into()];
    Reply::EventStream(content.chain(end).map(|data| format!("data: {data}\n\n").into()).collect())
}

fn encode_envelope(object: &str, choices: Value, usage: Value) -> String {
    let envelope = json!({
        "id": "chatcmpl-bench",
        "object": object,
        "created": 1_700_000_000,
        "model": Api::Chat.model_name(),
        "choices": choices,
        "usage": usage,
    });
    envelope.to_string()
}

fn build_usage() -> Value {
    json!({"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120})
}
