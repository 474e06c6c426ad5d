//! Replies that span several requests.
//!
//! Gemini caps the output of one request. It then returns a token, and continues the reply if the
//! same request is sent again with that token.

use bytes::Bytes;
use serde_json::value::RawValue;
use site_agent_core::model::Usage;

/// The maximum follow-up requests for one reply. Each is billed for the whole input again.
pub(super) const MAX_CONTINUATIONS: u32 = 4;

#[derive(Default)]
pub(super) struct Continuation {
    /// The token for the next request, as a JSON string.
    pub token: Option<Box<RawValue>>,
    pub request_count: u32,
    /// The usage of the finished requests.
    pub earlier_usage: Usage,
    /// The input tokens of the first request, once a second has started.
    pub first_input_tokens: Option<u64>,
}

/// Adds `token` to `body`, the chunks of a JSON object.
pub(super) fn append_token(mut body: Vec<Bytes>, token: Option<&RawValue>) -> Vec<Bytes> {
    if let (Some(token), Some(last_chunk)) = (token, body.last_mut()) {
        last_chunk.truncate(last_chunk.len().saturating_sub("}".len()));
        body.push(format!(r#","continuationToken":{token}}}"#).into());
    }
    body
}
