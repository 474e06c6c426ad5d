//! Parses a message of any provider API into provider-neutral parts.

use serde_json::Value;
use workload::Api;

pub enum MessagePart<'a> {
    System(&'a Value),
    User(&'a Value),
    Answer(&'a Value),
    /// Gemini's calls and results need no id.
    Call {
        id: Option<&'a str>,
        name: &'a Value,
        arguments: &'a Value,
    },
    Result {
        id: Option<&'a str>,
        content: &'a Value,
    },
}

pub fn iter_array(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Whether `value` or any nested value satisfies `predicate`.
pub fn contains_match(value: &Value, predicate: &impl Fn(&Value) -> bool) -> bool {
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    predicate(value)
        || iter_array(value).chain(fields).any(|inner| contains_match(inner, predicate))
}

pub fn contains_text(value: &Value, expected: &str) -> bool {
    contains_match(value, &|text| text.as_str().is_some_and(|text| text.contains(expected)))
}

pub fn parse_message(api: Api, message: &Value) -> Vec<MessagePart<'_>> {
    let parse_text = |content| match message["role"].as_str() {
        Some("system" | "developer") => MessagePart::System(content),
        Some("assistant" | "model") => MessagePart::Answer(content),
        _ => MessagePart::User(content),
    };
    let content = &message["content"];
    match api {
        Api::Chat if message["role"] == "tool" => {
            vec![parse_result(&message["tool_call_id"], content)]
        }
        Api::Chat if iter_array(&message["tool_calls"]).next().is_some() => {
            iter_array(&message["tool_calls"])
                .map(|call| parse_call(&call["id"], &call["function"], "arguments"))
                .collect()
        }
        Api::Responses if message["type"] == "function_call" => {
            vec![parse_call(&message["call_id"], message, "arguments")]
        }
        Api::Responses if message["type"] == "function_call_output" => {
            vec![parse_result(&message["call_id"], &message["output"])]
        }
        Api::Anthropic if content.is_array() => iter_array(content)
            .map(|block| match block["type"].as_str() {
                Some("tool_use") => parse_call(&block["id"], block, "input"),
                Some("tool_result") => parse_result(&block["tool_use_id"], &block["content"]),
                _ => parse_text(block),
            })
            .collect(),
        Api::Gemini => iter_array(&message["parts"])
            .map(|part| match (&part["functionCall"], &part["functionResponse"]) {
                (Value::Null, Value::Null) => parse_text(part),
                (Value::Null, result) => {
                    MessagePart::Result { id: None, content: &result["response"] }
                }
                (call, _) => {
                    MessagePart::Call { id: None, name: &call["name"], arguments: &call["args"] }
                }
            })
            .collect(),
        _ => vec![parse_text(content)],
    }
}

fn parse_call<'a>(id: &'a Value, function: &'a Value, arguments_key: &str) -> MessagePart<'a> {
    let id = Some(id.as_str().unwrap_or_default());
    MessagePart::Call { id, name: &function["name"], arguments: &function[arguments_key] }
}

fn parse_result<'a>(id: &'a Value, content: &'a Value) -> MessagePart<'a> {
    MessagePart::Result { id: Some(id.as_str().unwrap_or_default()), content }
}
