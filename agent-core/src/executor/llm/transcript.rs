//! The messages sent to a model, and estimates of their token count.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashSet;

use crate::domain::journal::PreparedImage;
use crate::executor::images::omit::{apply_prepared_images, get_images, omit_images};
use crate::model::{Image, Message, Prompt, Reply, ToolCall};

/// JSON and prose average three to four bytes per token. A token is at least one byte.
pub(crate) const BYTES_PER_TOKEN: u64 = 3;
/// Roles, ids and separators that an API adds to each message, call and tool.
const FRAMING_BYTES: u64 = 48;
/// The fixed overhead of a server's chat template, such as tool-calling instructions.
const TEMPLATE_BYTES: u64 = 1_000;
/// An image is billed by its area, at up to about 5,000 tokens.
const IMAGE_BYTES: u64 = 5_000 * BYTES_PER_TOKEN;
const MIN_RESULT_BYTES: u64 = 256;

#[derive(Clone, Default)]
pub(crate) struct Transcript {
    messages: Vec<Message>,
    /// The provider's token count for the prompt and the messages up to its last reply.
    counted_tokens: Option<u64>,
    /// The size of the messages that `counted_tokens` does not cover.
    uncounted_bytes: u64,
    call_id_hashes: HashSet<u64>,
    /// The index of the run's request in `messages`.
    request_index: usize,
    /// The number of messages that `omit_images` has processed.
    image_checked_count: usize,
}

/// The estimated token count of a request.
#[derive(Clone, Copy)]
pub(crate) struct TokenEstimate {
    pub expected: u64,
    pub upper_bound: u64,
}

impl Transcript {
    pub(crate) fn from_messages(messages: impl IntoIterator<Item = Message>) -> Self {
        let mut transcript = Self::default();
        messages.into_iter().for_each(|message| transcript.push(message));
        transcript
    }

    pub(crate) fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub(crate) fn push(&mut self, message: Message) {
        match &message {
            Message::Reply(reply) if reply.usage.input_tokens > 0 => {
                self.set_token_count(
                    reply.usage.input_tokens.saturating_add(reply.usage.output_tokens),
                );
            }
            _ => self.uncounted_bytes += measure_message_bytes(&message),
        }
        self.record_call_id_hashes(&message);
        self.messages.push(message);
    }

    /// Sets the provider's token count for the prompt and all current messages.
    pub(crate) fn set_token_count(&mut self, tokens: u64) {
        self.counted_tokens = Some(tokens);
        self.uncounted_bytes = 0;
    }

    /// Inserts the thread's `history` at the start, and resets the token count.
    pub(crate) fn prepend(&mut self, history: Vec<Message>) {
        if !history.is_empty() {
            history.iter().for_each(|message| self.record_call_id_hashes(message));
            self.request_index += history.len();
            self.messages.splice(..0, history);
            self.image_checked_count = 0;
            self.reset_token_count();
        }
    }

    /// Must be called after any change other than an append.
    fn reset_token_count(&mut self) {
        self.counted_tokens = None;
        self.uncounted_bytes = self.messages.iter().map(measure_message_bytes).sum();
    }

    pub(crate) fn get_request_images(&self) -> &[Image] {
        self.messages.get(self.request_index).map_or(&[], get_images)
    }

    pub(crate) fn replace_request_images(&mut self, prepared: &[PreparedImage]) {
        if let Some(Message::User(request)) = self.messages.get_mut(self.request_index) {
            let request = Arc::make_mut(request);
            request.text += &apply_prepared_images(&mut request.images, prepared);
            self.reset_token_count();
        }
    }

    /// Replaces old and rejected images with notes. Returns whether any message changed.
    pub(crate) fn omit_images(&mut self) -> bool {
        let start_index = std::mem::replace(&mut self.image_checked_count, self.messages.len());
        let has_changed = omit_images(&mut self.messages, start_index);
        if has_changed {
            self.reset_token_count();
        }
        has_changed
    }

    pub(crate) fn get_request_text(&self) -> Option<&str> {
        match self.messages.get(self.request_index)? {
            Message::User(user) => Some(&user.text),
            _ => None,
        }
    }

    pub(crate) fn list_after_request(&self) -> &[Message] {
        self.messages.get(self.request_index + 1..).unwrap_or_default()
    }

    /// Returns the messages that [`compact`](Self::compact) would drop.
    pub(crate) fn list_compactable(&self, kept_count: usize) -> Vec<Message> {
        let run_messages = self.list_after_request();
        [
            &self.messages[..self.request_index],
            &run_messages[..run_messages.len().saturating_sub(kept_count)],
        ]
        .concat()
    }

    /// Keeps only `summary`, the request and the last `kept_count` messages. Reasoning signatures
    /// and token counts depend on the dropped messages, so both are discarded.
    pub(crate) fn compact(&mut self, summary: &str, kept_count: usize) {
        let strip_provider_state = |message: &Message| match message {
            Message::Reply(reply) => {
                Message::Reply(Arc::new(Reply { echo: None, ..Reply::clone(reply) }))
            }
            other => other.clone(),
        };
        let run_messages = self.list_after_request();
        let kept_messages = self
            .messages
            .get(self.request_index)
            .into_iter()
            .chain(&run_messages[run_messages.len().saturating_sub(kept_count)..]);
        self.messages = [Message::user(summary)]
            .into_iter()
            .chain(kept_messages.map(strip_provider_state))
            .collect();
        self.request_index = 1;
        self.image_checked_count = 0;
        self.reset_token_count();
    }

    fn record_call_id_hashes(&mut self, message: &Message) {
        if let Message::Reply(reply) = message {
            for call in &reply.calls {
                self.call_id_hashes.insert(self.call_id_hashes.hasher().hash_one(&call.id));
            }
        }
    }

    /// Replaces empty and duplicate call ids, which providers reject. All providers accept nine
    /// alphanumeric characters.
    pub(crate) fn make_ids_unique(&mut self, calls: &mut [ToolCall]) {
        for call in calls {
            while call.id.is_empty()
                || !self.call_id_hashes.insert(self.call_id_hashes.hasher().hash_one(&call.id))
            {
                call.id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
            }
        }
    }

    pub(crate) fn estimate_size(&self, prompt_bytes: u64) -> TokenEstimate {
        let bytes =
            self.uncounted_bytes + if self.counted_tokens.is_none() { prompt_bytes } else { 0 };
        let counted_tokens = self.counted_tokens.unwrap_or(0);
        TokenEstimate {
            expected: counted_tokens.saturating_add(estimate_tokens(bytes)),
            upper_bound: counted_tokens.saturating_add(bytes),
        }
    }

    /// Returns the tokens to add to [`TokenEstimate::expected`] for numbers, identifiers and
    /// encoded data. It scans every message that the provider has not counted.
    pub(crate) fn estimate_dense_tokens(&self) -> u64 {
        let is_counted = |message: &Message| {
            self.counted_tokens.is_some()
                && matches!(message, Message::Reply(reply) if reply.usage.input_tokens > 0)
        };
        let messages = self.messages.iter().rev().take_while(|message| !is_counted(message));
        let byte_counts = messages.map(|message| match message {
            Message::User(user) => count_dense_bytes(&user.text),
            Message::Output(output) => count_dense_bytes(&output.content),
            Message::Reply(reply) => {
                let calls = reply.calls.iter().map(|call| count_dense_bytes(&call.arguments));
                count_dense_bytes(&reply.text) + calls.sum::<u64>()
            }
        });
        let byte_count = byte_counts.sum();
        byte_count - estimate_tokens(byte_count)
    }
}

/// Counts the bytes of `text` that tend to start a token: digits, capital letters, and the first of
/// each sequence of punctuation marks.
fn count_dense_bytes(text: &str) -> u64 {
    let previous_bytes = std::iter::once(b' ').chain(text.bytes());
    let is_dense = |(previous, byte): &(u8, u8)| {
        byte.is_ascii_digit()
            || byte.is_ascii_uppercase()
            || byte.is_ascii_punctuation() && !previous.is_ascii_punctuation()
    };
    previous_bytes.zip(text.bytes()).filter(is_dense).count() as u64
}

pub(crate) fn estimate_tokens(bytes: u64) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN)
}

pub(crate) fn measure_prompt_bytes(prompt: &Prompt) -> u64 {
    let tools = prompt
        .tools
        .iter()
        .map(|tool| tool.name.len() + tool.description.len() + tool.schema.get().len());
    let schema = prompt.output_schema.as_ref().map_or(0, |schema| schema.get().len());
    let framing_bytes = TEMPLATE_BYTES + FRAMING_BYTES * prompt.tools.len() as u64;
    (prompt.system.len() + tools.sum::<usize>() + schema) as u64 + framing_bytes
}

pub(crate) fn measure_message_bytes(message: &Message) -> u64 {
    FRAMING_BYTES
        + match message {
            Message::User(user) => user.text.len() as u64 + IMAGE_BYTES * user.images.len() as u64,
            Message::Reply(reply) => measure_reply_bytes(&reply.text, &reply.calls),
            Message::Output(output) => output.content.len() as u64,
        }
}

pub(crate) fn measure_reply_bytes(text: &str, calls: &[ToolCall]) -> u64 {
    let calls =
        calls.iter().map(|call| (call.name.len() + call.arguments.len()) as u64 + FRAMING_BYTES);
    text.len() as u64 + calls.sum::<u64>()
}

/// Returns the byte limit for each of `result_count` tool results: an eighth of `context_window`,
/// and together at most half of its unused part. It never exceeds `max_bytes`.
pub(crate) fn compute_result_limit(
    context_window: u64,
    used_tokens: TokenEstimate,
    result_count: usize,
    max_bytes: usize,
) -> usize {
    let tokens_per_result = (context_window / 8)
        .min(context_window.saturating_sub(used_tokens.expected) / 2 / result_count.max(1) as u64);
    (tokens_per_result * BYTES_PER_TOKEN).max(MIN_RESULT_BYTES).min(max_bytes as u64) as usize
}
