//! Accumulates a reply during decoding, with the deserialization helpers that the decoders share.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, Range};

use serde::de::{Error, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use site_agent_core::model::{
    CallProgress, ErrorKind, ProviderError, Reply, Stop, ToolCall, Usage,
};

use super::classify::classify_invalid_body;
use super::continuation::{Continuation, MAX_CONTINUATIONS};
use super::provider_state::{Part, PartMetadata, ProviderState};
use super::reasoning::{ReasoningFilter, find_answer_start};
use super::target::Target;

/// Streams identify parts by index. The limit bounds the linear search for one, and the number of
/// calls in a reply.
const MAX_PARTS: usize = 1_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum StreamState {
    Open,
    /// The model has stopped. Usage may still follow.
    Stopped,
    /// The final event has been received.
    Closed,
}

pub(super) struct ReplyBuilder<'a> {
    pub reply: Reply,
    pub parts: Vec<Part>,
    pub stream_state: StreamState,
    /// Whether the reply's signatures are valid only after an unchanged request prefix.
    pub is_prefix_bound: bool,
    /// If false, `on_text` is called once, when all reasoning has been removed.
    pub is_streaming: bool,
    reasoning_filter: ReasoningFilter,
    on_text: &'a mut (dyn FnMut(&str) + Send),
    progress: Option<&'a mut CallProgress>,
    continuation: Option<Box<Continuation>>,
}

impl<'a> ReplyBuilder<'a> {
    pub(super) fn new(
        on_text: &'a mut (dyn FnMut(&str) + Send),
        progress: Option<&'a mut CallProgress>,
    ) -> Self {
        Self {
            reply: Reply::default(),
            parts: Vec::new(),
            stream_state: StreamState::Open,
            is_prefix_bound: false,
            is_streaming: false,
            reasoning_filter: ReasoningFilter::default(),
            on_text,
            progress,
            continuation: None,
        }
    }

    /// Calls `decode` and records the usage so far, which is billed even if the call then fails.
    pub(super) fn track_usage<T>(&mut self, decode: impl FnOnce(&mut Self) -> T) -> T {
        let previous_usage = self.reply.usage;
        let result = decode(self);
        if self.reply.usage != previous_usage {
            let total_usage = self.compute_total_usage();
            if let Some(progress) = &mut self.progress {
                progress.usage = total_usage;
                if self.reply.usage.output_tokens != previous_usage.output_tokens {
                    progress.unreported_bytes = 0;
                }
            }
        }
        result
    }

    fn compute_total_usage(&self) -> Usage {
        let mut usage = self.reply.usage;
        if let Some(continuation) = &self.continuation {
            usage += continuation.earlier_usage;
        }
        usage
    }

    /// Counts streamed reasoning or tool arguments, so that a failed call's usage can be estimated.
    pub(super) fn count_output_bytes(&mut self, byte_count: usize) {
        if let Some(progress) = &mut self.progress {
            progress.unreported_bytes += byte_count as u64;
        }
    }

    /// Ends this request's part of the reply. Without a `token`, or after `MAX_CONTINUATIONS`, the
    /// reply is truncated.
    pub(super) fn request_continuation(&mut self, token: Option<&RawValue>) {
        let continuation = self.continuation.get_or_insert_default();
        let token = token.filter(|_| continuation.request_count < MAX_CONTINUATIONS);
        continuation.token = token.map(ToOwned::to_owned);
        self.set_stop(if token.is_some() { Stop::Done } else { Stop::Length });
    }

    /// Prepares for the reply's next request, if there is to be one, and returns its token and its
    /// output limit. All requests share `max_output_tokens`. So does the input that further
    /// requests repeat, as far as it exceeds `unreserved_tokens`.
    pub(super) fn start_continuation(
        &mut self,
        max_output_tokens: u32,
        unreserved_tokens: u64,
    ) -> Option<(Box<RawValue>, u32)> {
        let token = self.continuation.as_mut()?.token.take()?;
        let usage = self.compute_total_usage();
        let excess_input = usage.input_tokens.saturating_sub(unreserved_tokens);
        let used_tokens = u32::try_from(usage.output_tokens.saturating_add(excess_input));
        let output_limit = max_output_tokens.saturating_sub(used_tokens.unwrap_or(u32::MAX));
        if output_limit == 0 {
            self.reply.stop = Stop::Length;
            return None;
        }
        let continuation = self.continuation.as_mut()?;
        continuation.request_count += 1;
        continuation.first_input_tokens.get_or_insert(usage.input_tokens);
        continuation.earlier_usage += std::mem::take(&mut self.reply.usage);
        self.stream_state = StreamState::Open;
        Some((token, output_limit))
    }

    /// Appends to the reply's text, which includes any inline reasoning until `finish`.
    pub(super) fn append_text(&mut self, text: &str) {
        self.count_output_bytes(text.len());
        self.reply.text.push_str(text);
        if self.is_streaming && !text.is_empty() {
            self.reasoning_filter.scan_text(&self.reply.text, self.on_text);
        }
    }

    /// Starts a new paragraph, unless there is no text yet.
    pub(super) fn separate_text(&mut self) {
        if !self.reply.text.is_empty() {
            self.append_text("\n\n");
        }
    }

    pub(super) fn push_call(&mut self, call: ToolCall, metadata: PartMetadata) {
        self.reply.calls.push(call);
        self.parts.push(Part::Call(metadata));
    }

    pub(super) fn push_opaque(&mut self, value: &impl Serialize) {
        self.parts.extend(to_raw_value(value).map(Part::Opaque));
    }

    /// Records the stop reason. `Stop::Done` does not overwrite an earlier refusal or truncation.
    pub(super) fn set_stop(&mut self, stop: Stop) {
        if stop != Stop::Done {
            self.reply.stop = stop;
        }
        self.stream_state = self.stream_state.max(StreamState::Stopped);
    }

    /// Removes inline reasoning from the text, and emits the answer text not yet emitted.
    fn remove_reasoning(&mut self) {
        let mut filter = std::mem::take(&mut self.reasoning_filter);
        let is_final_answer = self.reply.stop == Stop::Done && self.reply.calls.is_empty();
        let mut on_text = |text: &str| {
            if self.is_streaming {
                (self.on_text)(text);
            }
        };
        filter.scan_text(&self.reply.text, &mut on_text);
        let ranges = filter.finish_text(&self.reply.text, is_final_answer, &mut on_text);
        self.remove_text_ranges(&ranges);
        self.remove_commentary();
        if let Some(answer_start) = find_answer_start(&self.reply.text) {
            self.remove_text_ranges(std::slice::from_ref(&(0..answer_start)));
        }
        if !self.is_streaming && !self.reply.text.is_empty() {
            (self.on_text)(&self.reply.text);
        }
    }

    /// Moves commentary out of the text if an answer follows it, or if the reply reached its output
    /// limit. Core retries a truncated reply only if it has no text. Commentary is still replayed.
    fn remove_commentary(&mut self) {
        let is_truncated = self.reply.stop == Stop::Length && self.reply.calls.is_empty();
        if !self.parts.iter().any(Part::is_commentary)
            || !(is_truncated || self.parts.iter().any(Part::is_answer))
        {
            return;
        }
        let mut answer = String::new();
        let mut rest = self.reply.text.as_str();
        for part in &mut self.parts {
            let Part::Text(length, metadata) = part else { continue };
            let segment;
            (segment, rest) = rest.split_at(rest.floor_char_boundary(*length));
            let unseparated = segment.trim_start_matches('\n');
            if metadata.is_commentary() {
                *part = Part::Commentary(unseparated.to_owned(), std::mem::take(metadata));
            } else {
                let segment = if answer.is_empty() { unseparated } else { segment };
                *length = segment.len();
                answer.push_str(segment);
            }
        }
        self.reply.text = answer + rest;
    }

    /// Removes the ordered, disjoint `ranges` from the text and from the lengths of its parts.
    fn remove_text_ranges(&mut self, ranges: &[Range<usize>]) {
        if ranges.is_empty() {
            return;
        }
        let mut part_start = 0;
        for part in &mut self.parts {
            let Part::Text(length, _) = part else { continue };
            let part_end = part_start + *length;
            let first = ranges.partition_point(|range| range.end <= part_start);
            for range in ranges[first..].iter().take_while(|range| range.start < part_end) {
                *length -= range.end.min(part_end) - range.start.max(part_start);
            }
            part_start = part_end;
        }
        let mut answer = String::new();
        let mut offset = 0;
        for range in ranges {
            answer.push_str(&self.reply.text[offset..range.start]);
            offset = range.end;
        }
        self.reply.text = answer + &self.reply.text[offset..];
    }

    pub(super) fn finish(
        mut self,
        target: &Target,
        compute_prefix_hash: impl FnOnce() -> u64,
    ) -> Reply {
        self.remove_reasoning();
        self.reply.usage = self.compute_total_usage();
        if let Some(continuation) = &self.continuation
            && let Some(first_input_tokens) = continuation.first_input_tokens
            && let Some(progress) = &mut self.progress
        {
            progress.repeated_input_tokens =
                self.reply.usage.input_tokens.saturating_sub(first_input_tokens);
        }
        let mut reply = self.reply;
        if reply.stop == Stop::Done {
            let lacks_arguments =
                |call: &&mut ToolCall| matches!(call.arguments.trim(), "" | "null");
            reply
                .calls
                .iter_mut()
                .filter(lacks_arguments)
                .for_each(|call| call.arguments = "{}".into());
        }
        // APIs reject replayed reasoning that is followed by neither text nor a call.
        while reply.calls.is_empty() && matches!(self.parts.last(), Some(Part::Opaque(_))) {
            self.parts.pop();
        }

        let has_native_ids = reply.calls.iter().all(|call| !call.id.is_empty())
            && reply.calls.iter().any(|call| !target.accepts_call_id(&call.id));
        let needs_replay = |part: &Part| match part {
            Part::Opaque(_) | Part::Commentary(..) => true,
            Part::Text(_, metadata) | Part::Call(metadata) => !metadata.is_empty(),
        };
        if has_native_ids || self.parts.iter().any(needs_replay) {
            let provider_state = ProviderState {
                target_id: target.id,
                prefix_hash: self.is_prefix_bound.then(compute_prefix_hash),
                has_native_ids,
                parts: self.parts,
            };
            reply.echo = to_raw_value(&provider_state).ok();
        }
        reply
    }
}

/// A JSON string, borrowed where it has no escapes. Serde copies a `Cow` that is in an `Option`.
#[derive(Default, Deserialize)]
pub(super) struct BorrowedStr<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl Deref for BorrowedStr<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A list of at most `MAX_PARTS` elements. A decoded part needs about 100 times the memory of its
/// shortest JSON, `{},`.
pub(super) struct BoundedList<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for BoundedList<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for BoundedList<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut sequence: A) -> Result<Self, A::Error> {
        while let Some(part) = sequence.next_element()? {
            check_part_count(self.0.len()).map_err(|error| A::Error::custom(error.message))?;
            self.0.push(part);
        }
        Ok(self)
    }
}

/// The first element of a list; the others are skipped. Requests never ask for more than one
/// choice.
pub(super) struct FirstElement<T>(pub Option<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for FirstElement<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(FirstVisitor(PhantomData))
    }
}

struct FirstVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for FirstVisitor<T> {
    type Value = FirstElement<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<FirstElement<T>, A::Error> {
        let first = sequence.next_element()?;
        while first.is_some() && sequence.next_element::<IgnoredAny>()?.is_some() {}
        Ok(FirstElement(first))
    }
}

/// Returns the string in `field`, or `""` if it is missing or null.
pub(super) fn str_or_empty<'a>(field: &'a Option<BorrowedStr<'_>>) -> &'a str {
    field.as_deref().unwrap_or_default()
}

/// Returns a call's arguments as JSON text. Some servers send a JSON-encoded string, and others the
/// value itself.
pub(super) fn parse_arguments(field: Option<&RawValue>) -> Result<Cow<'_, str>, ProviderError> {
    match field.map_or("", RawValue::get) {
        json if json.starts_with('"') => Ok(parse_json::<BorrowedStr<'_>>(json)?.0),
        json => Ok(json.into()),
    }
}

pub(super) fn parse_json<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, ProviderError> {
    serde_json::from_str(json).map_err(|error| classify_invalid_body(json, &error.to_string()))
}

/// Fails if adding a part to the existing `count` would exceed `MAX_PARTS`.
pub(super) fn check_part_count(count: usize) -> Result<(), ProviderError> {
    if count < MAX_PARTS {
        return Ok(());
    }
    Err(ProviderError::new(
        ErrorKind::BadReply,
        format!("the reply has more than {MAX_PARTS} parts"),
    ))
}

/// Builds the error for an unknown or failed stop `reason`.
pub(super) fn build_stop_error(reason: &str, retryable: bool) -> ProviderError {
    let mut error = ProviderError::new(
        ErrorKind::BadReply,
        format!("the reply ended with stop reason `{reason}`"),
    );
    error.retryable = retryable;
    error
}
