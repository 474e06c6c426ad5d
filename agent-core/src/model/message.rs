//! Provider-independent conversation messages and token usage.

use std::ops::AddAssign;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use site_agent_tools::Image;

use crate::util::secrets::Secrets;
use crate::util::serialization::is_default;

/// One turn of a conversation. Cloning it copies no text.
#[derive(Debug, Clone)]
pub enum Message {
    /// From a user, a task or the library.
    User(Arc<UserMessage>),
    /// From the model.
    Reply(Arc<Reply>),
    /// The result of one of the model's tool calls.
    Output(Arc<ToolOutput>),
}

impl Message {
    /// A user's message of plain text.
    pub fn user(text: impl Into<String>) -> Self {
        Self::User(Arc::new(UserMessage { text: text.into(), images: Vec::new() }))
    }

    /// Masks secrets in a journaled message, which may predate their registration. The message is
    /// cloned only if it contains one.
    pub(crate) fn mask_secrets(&mut self, secrets: &Secrets) {
        match self {
            Self::User(user) if secrets.is_found_in(&user.text) => {
                secrets.mask(&mut Arc::make_mut(user).text);
            }
            Self::Output(output) if secrets.is_found_in(&output.content) => {
                secrets.mask(&mut Arc::make_mut(output).content);
            }
            Self::Reply(reply)
                if secrets.is_found_in(&reply.text)
                    || reply.calls.iter().any(|call| secrets.is_found_in(&call.arguments)) =>
            {
                let reply = Arc::make_mut(reply);
                reply.calls.iter_mut().for_each(|call| drop(secrets.mask(&mut call.arguments)));
                secrets.mask(&mut reply.text);
            }
            _ => {}
        }
    }
}

/// The input of a user turn.
#[derive(Debug, Clone, Default)]
pub struct UserMessage {
    /// The text.
    pub text: String,
    /// The attached images.
    pub images: Vec<Image>,
}

/// The model's response.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    /// The visible text, never reasoning.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// The calls, in order. They run only if `stop` is [`Stop::Done`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// Why it ended.
    #[serde(skip_serializing_if = "is_default")]
    pub stop: Stop,
    /// The token usage. If it is all zero, core estimates it.
    pub usage: Usage,
    /// Opaque state that the adapter needs back with this reply, such as signed reasoning. Core
    /// stores it byte for byte and never reads it. A conversation can move between models, so an
    /// adapter must recognise its own state. Omit tool call arguments: core masks those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub echo: Option<Box<RawValue>>,
}

/// Why a reply ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// The model finished its turn, with or without calls.
    #[default]
    Done,
    /// It was truncated at the output token limit.
    Length,
    /// The model refused, or its provider blocked the reply.
    Refused,
    /// The provider paused a long turn. Core asks the model to continue.
    Paused,
}

/// A tool call requested by the model.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The provider's id. Core replaces one that is empty or repeated with nine letters and
    /// digits.
    pub id: String,
    /// The tool's name as the model wrote it, which can be any text.
    pub name: String,
    /// The arguments as the model wrote them, which may not be JSON.
    pub arguments: String,
}

impl ToolCall {
    /// The arguments if they are a JSON object, and otherwise `{}`. Send these back to the
    /// provider, since most reject a history with malformed arguments.
    pub fn object_arguments(&self) -> &str {
        let text = self.arguments.trim();
        let is_object = text.starts_with('{') && serde_json::from_str::<IgnoredAny>(text).is_ok();
        if is_object { text } else { "{}" }
    }
}

/// The result of one tool call, as sent to the model.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ToolOutput {
    /// The call's [`id`](ToolCall::id).
    pub call_id: String,
    /// The call's [`name`](ToolCall::name).
    pub name: String,
    /// Usually JSON, but plain text for an error or a truncated result.
    pub content: String,
    /// Whether the call failed or was refused.
    pub is_error: bool,
}

/// Tokens used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Usage {
    /// All input, cache reads and writes included.
    pub input_tokens: u64,
    /// All output, reasoning included.
    pub output_tokens: u64,
    /// The part of the input that was read from the provider's cache.
    #[serde(skip_serializing_if = "is_default")]
    pub cache_read_tokens: u64,
    /// The part of the input that was written to the provider's cache.
    #[serde(skip_serializing_if = "is_default")]
    pub cache_write_tokens: u64,
    /// The part of the output that was reasoning.
    #[serde(skip_serializing_if = "is_default")]
    pub reasoning_tokens: u64,
}

impl Usage {
    /// Usage with these token counts, and no cache or reasoning tokens.
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, ..Self::default() }
    }

    /// The tokens charged to budgets: all tokens, with cache reads weighted at one tenth.
    pub fn tokens(&self) -> u64 {
        let cached_tokens = self.cache_read_tokens.min(self.input_tokens);
        (self.input_tokens - cached_tokens + cached_tokens.div_ceil(10))
            .saturating_add(self.output_tokens)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        for (total, increment) in [
            (&mut self.input_tokens, other.input_tokens),
            (&mut self.output_tokens, other.output_tokens),
            (&mut self.cache_read_tokens, other.cache_read_tokens),
            (&mut self.cache_write_tokens, other.cache_write_tokens),
            (&mut self.reasoning_tokens, other.reasoning_tokens),
        ] {
            *total = total.saturating_add(increment);
        }
    }
}
