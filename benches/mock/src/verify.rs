//! Verifies that a request contains the tool definitions and the full conversation history.
//!
//! A side may add more tools, more leading messages, and text around a prompt or a result.

use std::cell::RefCell;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use workload::script::{Call, SYSTEM_PROMPT, Script, USER_PROMPT};
use workload::tools::DESCRIPTION;

use crate::message_parts::{self, MessagePart, contains_match, contains_text};

#[derive(Deserialize)]
struct Request<'a> {
    #[serde(borrow, alias = "input", alias = "contents")]
    messages: Vec<&'a RawValue>,
    #[serde(borrow)]
    tools: &'a RawValue,
    #[serde(borrow, alias = "instructions", alias = "systemInstruction")]
    system: Option<&'a RawValue>,
    stream: Option<bool>,
}

/// A message part that the conversation must contain after the system prompt.
#[derive(Clone, Copy)]
enum ExpectedPart {
    Prompt,
    Call(&'static Call),
    Result(&'static Call),
    Answer,
}

/// A verified message, with the count of matched parts before and after it.
#[derive(Default)]
struct VerifiedMessage {
    json: String,
    matched_before: usize,
    matched_after: usize,
}

pub struct Verifier {
    script: &'static Script,
    expected_parts: Vec<ExpectedPart>,
    /// For each reply, the number of parts that precede it.
    reply_offsets: Vec<usize>,
    /// The JSON of the last verified tools, and of each message. Identical bytes are not parsed
    /// again, which keeps a long conversation cheap.
    cache: RefCell<(String, Vec<VerifiedMessage>)>,
}

impl Verifier {
    pub fn new(script: &'static Script) -> Self {
        let mut expected_parts = vec![ExpectedPart::Prompt];
        let mut reply_offsets = Vec::new();
        for calls in script.iter_replies() {
            // The system prompt counts as the first part.
            reply_offsets.push(1 + expected_parts.len());
            expected_parts.extend(
                calls.iter().map(ExpectedPart::Call).chain(calls.iter().map(ExpectedPart::Result)),
            );
            if calls.is_empty() {
                expected_parts.extend([ExpectedPart::Answer, ExpectedPart::Prompt]);
            }
        }
        Self { script, expected_parts, reply_offsets, cache: RefCell::default() }
    }

    /// Verifies `body` and returns the index of the next reply.
    pub fn verify_request(&self, body: &[u8]) -> Result<usize> {
        let request: Request = serde_json::from_slice(body)?;
        let stream = self.script.config.is_streaming();
        ensure!(request.stream.unwrap_or(false) == stream, "`stream` must be {stream}");
        let (tools, messages) = &mut *self.cache.borrow_mut();
        if request.tools.get() != tools && !self.script.config.is_demo_host {
            self.verify_tools(&serde_json::from_str(request.tools.get())?)?;
            *tools = request.tools.get().into();
        }

        let system = request.system.map(|raw| serde_json::from_str(raw.get())).transpose()?;
        let mut matched_count =
            usize::from(system.is_some_and(|system| contains_text(&system, &SYSTEM_PROMPT)));
        messages.resize_with(messages.len().max(request.messages.len()), VerifiedMessage::default);
        for (json, cached) in request.messages.iter().map(|raw| raw.get()).zip(messages) {
            if cached.matched_before != matched_count || cached.json != json {
                let message = serde_json::from_str(json)?;
                let matched_after = message_parts::parse_message(self.script.config.api, &message)
                    .iter()
                    .try_fold(matched_count, |matched_count, part| {
                        self.match_part(matched_count, part)
                    })
                    .with_context(|| format!("{json:.300} does not match the script"))?;
                *cached = VerifiedMessage {
                    json: json.into(),
                    matched_before: matched_count,
                    matched_after,
                };
            }
            matched_count = cached.matched_after;
        }
        self.reply_offsets
            .binary_search(&matched_count)
            .ok()
            .context("the request is missing a prompt or a tool result")
    }

    /// Matches `part` against the next expected part and returns the updated `matched_count`.
    fn match_part(&self, matched_count: usize, part: &MessagePart) -> Result<usize> {
        let matches_id = |id: Option<&str>, call: &Call| id.is_none_or(|id| id == call.id);
        let expected_part =
            matched_count.checked_sub(1).and_then(|index| self.expected_parts.get(index));
        match (part, expected_part) {
            (MessagePart::System(text), None)
                if self.script.config.is_demo_host || contains_text(text, &SYSTEM_PROMPT) => {}
            (MessagePart::User(text), Some(ExpectedPart::Prompt))
                if contains_text(text, USER_PROMPT) => {}
            (MessagePart::System(_) | MessagePart::User(_), _) => return Ok(matched_count),
            (MessagePart::Answer(text), Some(ExpectedPart::Answer))
                if contains_text(text, &self.script.answer) => {}
            (MessagePart::Call { id, name, arguments }, Some(ExpectedPart::Call(call)))
                if matches_id(*id, call) =>
            {
                ensure!(**name == call.name, "expected tool `{}`, got {name}", call.name);
                let parsed = arguments.as_str().map(serde_json::from_str::<Value>).transpose()?;
                let expected: Value = serde_json::from_str(&call.arguments)?;
                ensure!(
                    *parsed.as_ref().unwrap_or(arguments) == expected,
                    "expected arguments {expected}, got {arguments}"
                );
            }
            (MessagePart::Result { id, content }, Some(ExpectedPart::Result(call)))
                if matches_id(*id, call) =>
            {
                let parsed = serde_json::from_str::<Value>(&call.result).ok();
                let is_intact = contains_text(content, &call.result)
                    || contains_match(content, &|value| Some(value) == parsed.as_ref());
                ensure!(is_intact, "the result of call `{}` is modified or truncated", call.id);
            }
            _ => bail!(
                "unexpected message part at index {matched_count}; an earlier part is missing"
            ),
        }
        Ok(matched_count + 1)
    }

    fn verify_tools(&self, tools: &Value) -> Result<()> {
        let has_five_fields = |schema: &Value| {
            schema["properties"].as_object().is_some_and(|fields| fields.len() == 5)
        };
        for name in &self.script.tool_names {
            let is_complete = |tool: &Value| {
                tool["name"] == *name
                    && contains_text(tool, DESCRIPTION)
                    && contains_match(tool, &has_five_fields)
            };
            ensure!(
                contains_match(tools, &is_complete),
                "tool `{name}`, its description or a field is missing"
            );
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use workload::tools::NAMES;

    use super::*;

    fn build_request(script: &Script) -> Value {
        let mut messages = vec![
            json!({"role": "system", "content": *SYSTEM_PROMPT}),
            json!({"role": "user", "content": [{"type": "text", "text": USER_PROMPT}]}),
        ];
        for call in script.iter_replies().flatten() {
            let function = json!({"name": call.name, "arguments": call.arguments});
            let calls = json!([{"id": call.id, "function": function}]);
            messages.push(json!({"role": "assistant", "tool_calls": calls}));
            messages.push(json!({"role": "tool", "tool_call_id": call.id, "content": call.result}));
        }
        let schema = workload::tools::build_schema();
        let function =
            |name| json!({"name": name, "description": DESCRIPTION, "parameters": schema});
        json!({"messages": messages, "tools": NAMES.map(|name| json!({"function": function(name)}))})
    }

    #[test]
    fn verify_request_accepts_complete_conversation_and_rejects_omissions() -> Result<()> {
        let verifier = Verifier::new(Script::new("http-3".parse()?)?);
        let verify = |request: &Value| verifier.verify_request(request.to_string().as_bytes());
        let assert_rejected = |request: &Value, expected: &str| {
            let message = format!("{:#}", verify(request).expect_err(expected));
            assert!(message.contains(expected), "expected `{expected}` in `{message}`");
        };
        let complete = build_request(verifier.script);
        assert_eq!(verify(&complete)?, 3);

        let omissions = [
            ("messages", 0..1, "unexpected message part at index 0"),
            ("messages", 1..2, "unexpected message part at index 1"),
            ("messages", 2..4, "unexpected message part at index 2"),
            ("tools", 19..20, "tool `get_venue`"),
        ];
        for (field, range, expected) in omissions {
            let mut incomplete = complete.clone();
            incomplete[field].as_array_mut().context("expected an array")?.drain(range);
            assert_rejected(&incomplete, expected);
        }
        let mut truncated = complete;
        truncated["messages"][3]["content"] = verifier.script.get_calls(0)[0].result[..2000].into();
        assert_rejected(&truncated, "is modified or truncated");
        Ok(())
    }
}
