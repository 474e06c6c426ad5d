//! Reads a request body, with limits on its size and JSON complexity.

use std::pin::pin;

use bytes::Bytes;
use futures_util::stream::{Stream, StreamExt};
use http::HeaderMap;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};

use super::problem::{Code, Problem};

pub(super) const DEFAULT_BODY_LIMIT: usize = 1 << 20;
/// The body limit of routes that accept images.
pub(super) const IMAGE_BODY_LIMIT: usize = 16 << 20;
const MAX_DEPTH: usize = 32;
/// Bounds memory use: a parsed value is many times larger than the two bytes of `0,`.
const MAX_VALUE_COUNT: usize = 100_000;

/// Reads at most `limit` bytes. A non-empty body must have the media type `application/json`, and
/// be within `MAX_DEPTH` and `MAX_VALUE_COUNT`.
pub(super) async fn read_json<E>(
    headers: &HeaderMap,
    body: impl Stream<Item = Result<Bytes, E>>,
    limit: usize,
) -> Result<Vec<u8>, Problem> {
    let get_header =
        |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let build_size_error = || {
        Problem::new(Code::TooLarge, format!("the body is larger than the limit of {limit} bytes"))
    };
    if get_header(CONTENT_LENGTH).parse::<usize>().is_ok_and(|length| length > limit) {
        return Err(build_size_error());
    }
    let mut body = pin!(body);
    let mut bytes = Vec::new();
    while let Some(chunk) = body.next().await {
        let chunk = chunk
            .map_err(|_| Problem::new(Code::Malformed, "the body stream failed before its end"))?;
        if bytes.len() + chunk.len() > limit {
            return Err(build_size_error());
        }
        bytes.extend_from_slice(&chunk);
    }
    let media_type = get_header(CONTENT_TYPE).split(';').next().unwrap_or_default().trim();
    if !bytes.is_empty() && !media_type.eq_ignore_ascii_case("application/json") {
        return Err(Problem::new(Code::NotJson, "send the body as `application/json`"));
    }
    if bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(..3);
    }
    check_json_complexity(&bytes)?;
    Ok(bytes)
}

fn check_json_complexity(json: &[u8]) -> Result<(), Problem> {
    let mut depth = 0_usize;
    let mut value_count = 0;
    let mut remaining = json;
    while let Some((byte, tail)) = remaining.split_first() {
        remaining = tail;
        match byte {
            b'"' => remaining = skip_string(remaining),
            b'[' | b'{' => {
                depth += 1;
                value_count += 1;
            }
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' => value_count += 1,
            _ => {}
        }
        if depth > MAX_DEPTH || value_count > MAX_VALUE_COUNT {
            let limits = format!("the limit of {MAX_DEPTH} levels or {MAX_VALUE_COUNT} values");
            return Err(Problem::new(Code::TooLarge, format!("the body exceeds {limits}")));
        }
    }
    Ok(())
}

fn skip_string(mut remaining: &[u8]) -> &[u8] {
    while let Some(index) = memchr::memchr2(b'"', b'\\', remaining) {
        if remaining[index] == b'"' {
            return &remaining[index + 1..];
        }
        remaining = remaining.get(index + 2..).unwrap_or_default();
    }
    &[]
}
