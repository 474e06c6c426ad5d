//! The provider trait, and the request that it receives.

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::value::RawValue;
use site_agent_tools::SiteId;

use crate::model::error::ProviderError;
use crate::model::message::{Message, Reply, Usage};

const DEFAULT_OUTPUT_TOKENS: u32 = 8_192;

/// One model behind one API.
#[async_trait]
pub trait Provider: Send + Sync + 'static {
    /// The model's name and token limits.
    fn info(&self) -> &ModelInfo;

    /// Sends one request, without retries. Dropping the future cancels it.
    async fn reply(&self, request: Request<'_>) -> Result<Reply, ProviderError>;
}

#[async_trait]
impl<P: Provider + ?Sized> Provider for Arc<P> {
    fn info(&self) -> &ModelInfo {
        (**self).info()
    }

    async fn reply(&self, request: Request<'_>) -> Result<Reply, ProviderError> {
        (**self).reply(request).await
    }
}

/// A model's name and token limits.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelInfo {
    /// The provider, as OpenTelemetry names it: `openai`, `anthropic`, `gcp.gemini`.
    pub provider: String,
    /// The model's name at that provider.
    pub model: String,
    /// The maximum tokens in a request and its reply together. Default: 128,000.
    pub context_window: u32,
    /// The output token limit of a request. Core lowers it to fit the context window and the
    /// budgets. Default: 8,192.
    pub max_output_tokens: u32,
    /// The value that `max_output_tokens` has by default. While the two are equal, core doubles the
    /// limit for one retry after a reply that was all reasoning. Otherwise, or with `None`,
    /// `max_output_tokens` is never exceeded. Default: `Some(8_192)`.
    pub default_output_tokens: Option<u32>,
    /// The maximum number of tools in a request, if the API has one. Default: `None`.
    pub max_tools: Option<usize>,
    /// The host and port of the model's server, for traces.
    pub server: Option<(String, u16)>,
}

impl ModelInfo {
    /// A model with the default token limits.
    pub fn new(provider: impl Into<String>, model: impl Into<String>) -> Self {
        let provider = provider.into();
        let model = model.into();
        Self {
            provider,
            model,
            context_window: 128_000,
            max_output_tokens: DEFAULT_OUTPUT_TOKENS,
            default_output_tokens: Some(DEFAULT_OUTPUT_TOKENS),
            max_tools: None,
            server: None,
        }
    }

    /// Returns the highest output limit for the retry of a reply that was all reasoning.
    pub(crate) fn compute_output_ceiling(&self) -> u32 {
        if self.default_output_tokens == Some(self.max_output_tokens) {
            self.max_output_tokens.saturating_mul(2)
        } else {
            self.max_output_tokens
        }
    }
}

/// A request to the model.
///
/// For as long as the same [`Cache`] is passed, `site` and `prompt` stay the same and `messages`
/// only grows. An adapter can therefore keep what it has encoded, and add only the new messages.
#[non_exhaustive]
pub struct Request<'a> {
    /// The requesting site, for selecting its API key.
    pub site: &'a SiteId,
    /// The part that is fixed for a run.
    pub prompt: &'a Prompt,
    /// The conversation. It starts with a user's message, every call is followed by its output,
    /// in order, and no reply in it is empty. Two user messages can follow each other, and one
    /// can follow a tool's output.
    pub messages: &'a [Message],
    /// The output token limit. It can differ between requests.
    pub max_output_tokens: u32,
    /// The tokens that the budgets have left after this request's input and `max_output_tokens`.
    /// An adapter that needs several requests for one reply must keep their repeated input within
    /// it, or deduct the excess from `max_output_tokens`.
    pub unreserved_tokens: u64,
    /// The adapter's cached state for this conversation.
    pub cache: &'a mut Cache,
    /// Receives each text delta as it arrives. Calling it is optional.
    pub on_text: &'a mut (dyn FnMut(&str) + Send),
    /// Where to record what the call has used so far. Core charges it if the call fails or its
    /// future is dropped. Writing to it is optional.
    pub progress: Option<&'a mut CallProgress>,
}

impl<'a> Request<'a> {
    /// A request with these fields, no budget and no [`progress`](Self::progress).
    pub fn new(
        site: &'a SiteId,
        prompt: &'a Prompt,
        messages: &'a [Message],
        max_output_tokens: u32,
        cache: &'a mut Cache,
        on_text: &'a mut (dyn FnMut(&str) + Send),
    ) -> Self {
        Self {
            site,
            prompt,
            messages,
            max_output_tokens,
            unreserved_tokens: u64::MAX,
            cache,
            on_text,
            progress: None,
        }
    }
}

impl std::fmt::Debug for Request<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Request")
            .field("site", self.site)
            .field("message_count", &self.messages.len())
            .finish_non_exhaustive()
    }
}

/// What a model call has used so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallProgress {
    /// The latest usage that the provider reported.
    pub usage: Usage,
    /// The bytes of text, reasoning and tool arguments received since that report. Core estimates
    /// their tokens.
    pub unreported_bytes: u64,
    /// The part of the reply's input tokens that was billed for requests after its first. It is
    /// charged, but does not count against the context window.
    pub repeated_input_tokens: u64,
}

/// The prefix shared by every request in a run.
#[derive(Debug, Clone, Default)]
pub struct Prompt {
    /// Rules, instructions and site facts. It can be empty.
    pub system: String,
    /// The available tools, in a fixed order.
    pub tools: Vec<Arc<ToolSpec>>,
    /// If set, the reply's text must be JSON of this [portable](crate::portable_schema) schema.
    pub output_schema: Option<Box<RawValue>>,
}

/// A tool as a model sees it.
#[derive(Debug, Clone)]
pub struct ToolSpec {
    /// Matches `^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$`, which every API accepts.
    pub name: String,
    /// What it does. It can be empty.
    pub description: String,
    /// Its arguments, as a [portable](crate::portable_schema) schema.
    pub schema: Box<RawValue>,
}

/// Where an adapter keeps a conversation's encoded bytes between requests. It is only a cache:
/// after a restart or a change of model, the adapter gets an empty one and encodes again.
#[derive(Default)]
pub struct Cache(Option<Box<dyn Any + Send + Sync>>);

impl Cache {
    /// Removes the value stored by [`put`](Self::put), and returns it if it is a `T`.
    pub fn take<T: Any>(&mut self) -> Option<Box<T>> {
        self.0.take()?.downcast().ok()
    }

    /// Stores `value` for the next request.
    pub fn put<T: Any + Send + Sync>(&mut self, value: Box<T>) {
        self.0 = Some(value);
    }
}

impl std::fmt::Debug for Cache {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Cache").finish_non_exhaustive()
    }
}
