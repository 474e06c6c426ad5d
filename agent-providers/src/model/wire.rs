//! The interfaces that each model API implements.

use site_agent_core::model::{Prompt, ProviderError, ToolOutput, UserMessage};

use super::encode::BodyWriter;
use super::provider_state::AssistantTurn;
use super::reply_builder::ReplyBuilder;
use super::target::Target;

/// One API's wire format. A request is `write_prefix`, one write for each message, and
/// `write_suffix`. Only the suffix is rewritten for the next request.
pub(super) trait WireFormat: Sync {
    /// Builds the endpoint's path, which may end in a query. `base` is the base URL's path without
    /// a trailing slash.
    fn build_path(&self, base: &str, target: &Target) -> String;

    fn write_prefix(&self, body: &mut BodyWriter, prompt: &Prompt, target: &Target);
    fn write_user_message(&self, body: &mut BodyWriter, message: &UserMessage, target: &Target);
    fn write_reply(&self, body: &mut BodyWriter, turn: &AssistantTurn<'_>, target: &Target);
    fn write_tool_output(&self, body: &mut BodyWriter, output: &ToolOutput, target: &Target);
    fn write_suffix(
        &self,
        body: &mut BodyWriter,
        prompt: &Prompt,
        max_tokens: u32,
        target: &Target,
    );

    fn create_decoder(&self, target: &Target) -> Box<dyn Decoder>;
}

/// Decodes one reply into a [`ReplyBuilder`].
pub(super) trait Decoder: Send {
    /// Decodes the `data` of one stream event.
    fn decode_event(
        &mut self,
        json: &str,
        builder: &mut ReplyBuilder<'_>,
    ) -> Result<(), ProviderError>;

    /// Decodes a non-streaming response body.
    fn decode_body(
        &mut self,
        json: &str,
        builder: &mut ReplyBuilder<'_>,
    ) -> Result<(), ProviderError> {
        self.decode_event(json, builder)
    }

    /// Whether `[DONE]` alone marks the reply as complete. Gateways append it to any stream.
    fn ends_at_done_marker(&self) -> bool {
        false
    }

    /// Flushes buffered parts into the builder.
    fn finish(&mut self, _: &mut ReplyBuilder<'_>) {}
}

/// Appends `suffix` to `base`, unless `base` already ends with it.
pub(super) fn ensure_suffix(base: &str, suffix: &str) -> String {
    format!("{}{suffix}", base.strip_suffix(suffix).unwrap_or(base))
}
