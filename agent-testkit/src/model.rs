//! The requests and turns of fake models, and a fake model defined by a function.

use std::time::Duration;

use async_trait::async_trait;
use site_agent_core::SiteId;
use site_agent_core::model::{
    ErrorKind, Image, Message, ModelInfo, Provider, ProviderError, Reply, Request, Stop, ToolCall,
    ToolOutput, Usage,
};

/// A request that a fake model received.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Seen {
    /// The site that sent the request.
    pub site: SiteId,
    /// The system prompt.
    pub system: String,
    /// The names of the available tools.
    pub tools: Vec<String>,
    /// The conversation.
    pub messages: Vec<Message>,
    /// The reply's token limit.
    pub max_output_tokens: u32,
}

impl Seen {
    pub(crate) fn from_request(request: &Request<'_>) -> Self {
        Self {
            site: request.site.clone(),
            system: request.prompt.system.clone(),
            tools: request.prompt.tools.iter().map(|tool| tool.name.clone()).collect(),
            messages: request.messages.to_vec(),
            max_output_tokens: request.max_output_tokens,
        }
    }

    /// The text of the last user's message.
    pub fn asked(&self) -> &str {
        let text = self.messages.iter().rev().find_map(|message| match message {
            Message::User(user) => Some(user.text.as_str()),
            _ => None,
        });
        text.unwrap_or_default()
    }

    /// Every tool's output in the conversation, in order.
    pub fn outputs(&self) -> Vec<&ToolOutput> {
        let outputs = self.messages.iter().filter_map(|message| match message {
            Message::Output(output) => Some(&**output),
            _ => None,
        });
        outputs.collect()
    }

    /// Whether `text` is anywhere in the prompt or the conversation.
    pub fn contains(&self, text: &str) -> bool {
        let contains_text = |message: &Message| match message {
            Message::User(user) => user.text.contains(text),
            Message::Output(output) => output.content.contains(text),
            Message::Reply(reply) => {
                reply.text.contains(text)
                    || reply.calls.iter().any(|call| call.arguments.contains(text))
            }
        };
        self.system.contains(text) || self.messages.iter().any(contains_text)
    }
}

/// A fake model's response to one request.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Turn {
    reply: Reply,
    error: Option<ProviderError>,
    delay: Duration,
}

impl Turn {
    /// Replies with `text`, streamed word by word.
    pub fn say(text: impl Into<String>) -> Self {
        Reply { text: text.into(), ..Reply::default() }.into()
    }

    /// Calls a tool. `arguments` is any text or a `serde_json::Value`.
    pub fn call(tool: &str, arguments: impl ToString) -> Self {
        Self::default().and_call(tool, arguments)
    }

    /// Fails with an error of this kind.
    pub fn fail(kind: ErrorKind) -> Self {
        Self::default().then_fail(ProviderError::new(kind, "a scripted failure"))
    }

    /// Adds a call to the same reply.
    pub fn and_call(mut self, tool: &str, arguments: impl ToString) -> Self {
        let call =
            ToolCall { id: String::new(), name: tool.into(), arguments: arguments.to_string() };
        self.reply.calls.push(call);
        self
    }

    /// Fails after streaming the text.
    pub fn then_fail(self, error: ProviderError) -> Self {
        Self { error: Some(error), ..self }
    }

    /// Sleeps for `delay`, on Tokio's clock, between streaming the text and finishing.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Reports this usage, even if the turn fails or is cancelled. Otherwise the library estimates
    /// it.
    pub fn usage(mut self, usage: Usage) -> Self {
        self.reply.usage = usage;
        self
    }

    /// Sets the reply's stop reason.
    pub fn stop(mut self, stop: Stop) -> Self {
        self.reply.stop = stop;
        self
    }

    pub(crate) async fn stream_reply(self, request: Request<'_>) -> Result<Reply, ProviderError> {
        self.reply.text.split_inclusive(' ').for_each(request.on_text);
        if let Some(progress) = request.progress {
            progress.usage = self.reply.usage;
        }
        if !self.delay.is_zero() {
            tokio::time::sleep(self.delay).await;
        }
        self.error.map_or(Ok(self.reply), Err)
    }
}

impl From<Reply> for Turn {
    fn from(reply: Reply) -> Self {
        Self { reply, ..Self::default() }
    }
}

/// A model that is a function of its request. Unlike a [`Script`](crate::Script), it can serve
/// many runs at once, and a run that resumes after a crash.
///
/// ```
/// use site_agent_testkit::{FnProvider, Turn};
///
/// let model = FnProvider::new(|seen| match seen.outputs().last() {
///     None => Turn::call("read_page", r#"{"path": "/about"}"#),
///     Some(page) => Turn::say(format!("It says {}", page.content)),
/// });
/// ```
pub struct FnProvider<F> {
    handler: F,
    info: ModelInfo,
}

impl<F: Fn(&Seen) -> Turn + Send + Sync + 'static> FnProvider<F> {
    /// Creates a model that responds with the turn that `handler` returns.
    pub fn new(handler: F) -> Self {
        Self { handler, info: ModelInfo::new("testkit", "function") }
    }

    /// Sets the output limit, in tokens. No request exceeds it.
    pub fn max_output_tokens(mut self, tokens: u32) -> Self {
        self.info.max_output_tokens = tokens;
        self.info.default_output_tokens = None;
        self
    }

    /// Sets the context window, in tokens.
    pub fn context_window(mut self, tokens: u32) -> Self {
        self.info.context_window = tokens;
        self
    }
}

impl<F> std::fmt::Debug for FnProvider<F> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("FnProvider").field("info", &self.info).finish_non_exhaustive()
    }
}

#[async_trait]
impl<F: Fn(&Seen) -> Turn + Send + Sync + 'static> Provider for FnProvider<F> {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn reply(&self, request: Request<'_>) -> Result<Reply, ProviderError> {
        (self.handler)(&Seen::from_request(&request)).stream_reply(request).await
    }
}

/// Creates a valid PNG of one pixel. A model gets a note in place of bytes that are not an image.
/// `suffix` follows the image data, to give the file a size or an identity.
pub fn create_png(suffix: &[u8]) -> Image {
    const PNG: &[u8] = b"\x89PNG\x0d\x0a\x1a\x0a\0\0\0\x0dIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0\
        \x3a\x7e\x9bU\0\0\0\x0aIDAT\x78\x9c\x63\xf8\x0f\0\x01\x01\x01\0\
        \xb1\x38\xf6\x14\0\0\0\0IEND\xaeB\x60\x82";
    Image::new("image/png", &[PNG, suffix].concat())
}
