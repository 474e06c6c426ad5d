//! Sends one request and decodes its response.

use std::borrow::Cow;
use std::pin::{Pin, pin};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::StreamExt;
use http::Method;
use http::header::{CONTENT_TYPE, HeaderMap};
use serde::de::IgnoredAny;
use site_agent_core::SiteId;
use site_agent_core::model::{ErrorKind, ModelInfo, Provider, ProviderError, Reply, Request};
use tokio::time::{Instant, Sleep, sleep};

use super::api_key::ApiKey;
use super::classify::{classify_invalid_body, classify_response, is_signature_rejection};
use super::continuation::append_token;
use super::credentials::{CredentialRequest, fetch_key_with_timeout};
use super::formats::get_wire_format;
use super::reply_builder::{ReplyBuilder, StreamState};
use super::send_limiter::attach_permit;
use super::settings::HttpModel;
use super::sse::SseParser;
use super::transcript::Transcript;
use crate::http::default_client::NO_CLIENT_MESSAGE;
use crate::http::interface::{HttpError, HttpRequest, HttpResponse, format_error_chain};

/// How long to wait for the end of the stream after its final event. Draining it lets the client
/// reuse the connection.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(250);
/// How long to wait for the usage after the model has stopped.
const USAGE_TIMEOUT: Duration = Duration::from_secs(10);
/// If a reused connection fails within this time, the server closed it before receiving the
/// request.
const STALE_CONNECTION_THRESHOLD: Duration = Duration::from_millis(500);
/// Capacity for the API key and the headers that the client adds.
const EXTRA_HEADER_CAPACITY: usize = 6;
const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_MESSAGE_BYTES: usize = 1_000;

#[async_trait]
impl Provider for HttpModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn reply(&self, request: Request<'_>) -> Result<Reply, ProviderError> {
        let Request {
            site,
            prompt,
            messages,
            max_output_tokens,
            unreserved_tokens,
            cache,
            on_text,
            progress,
            ..
        } = request;
        let key = self.resolve_key(site).await?;
        // If this future is dropped, the cache is left empty.
        let transcript =
            cache.take::<Transcript>().filter(|transcript| transcript.target_id == self.target.id);
        let mut transcript = transcript.unwrap_or_else(|| Box::new(Transcript::new(&self.target)));
        let is_reused = transcript.last_request_succeeded;
        let mut send_permit = None;
        if transcript.is_evicted() {
            send_permit = self.shared_cache.send_limiter.acquire_permit().await;
        }
        let mut builder = ReplyBuilder::new(on_text, progress);
        let mut continuation_token = None;
        let mut output_limit = max_output_tokens;
        let outcome = loop {
            let build_body = || {
                let body = transcript.encode_request(
                    prompt,
                    messages,
                    output_limit,
                    &self.target,
                    &self.shared_cache,
                );
                attach_permit(append_token(body, continuation_token.as_deref()), send_permit.take())
            };
            let outcome =
                self.send_and_decode(build_body, is_reused, key.as_deref(), &mut builder).await;
            let continuation = builder.start_continuation(max_output_tokens, unreserved_tokens);
            let (Ok(()), Some((token, remaining_tokens))) = (&outcome, continuation) else {
                break outcome;
            };
            continuation_token = Some(token);
            output_limit = remaining_tokens;
        };
        transcript.last_request_succeeded = outcome.is_ok();
        let result = match outcome {
            Ok(()) => Ok(builder.finish(&self.target, || transcript.compute_prefix_hash())),
            Err(mut error) => {
                // Signatures can also become invalid for reasons not visible here, such as a change
                // of account.
                error.retryable |=
                    is_signature_rejection(&error) && transcript.drop_reasoning_signatures();
                Err(self.sanitize_error(error, key.as_deref()))
            }
        };
        cache.put(transcript);
        result
    }
}

impl HttpModel {
    async fn resolve_key(&self, site: &SiteId) -> Result<Option<Cow<'_, ApiKey>>, ProviderError> {
        if let Some(find_site_key) = &self.site_keys {
            let site_key = find_site_key(site.clone()).await.map_err(|error| {
                let message =
                    format!("the site's key could not be read: {}", format_error_chain(&error));
                let error = ProviderError::new(ErrorKind::Connection, message);
                self.sanitize_error(error, self.key.as_ref())
            })?;
            if let Some(key) = site_key.and_then(|key| ApiKey::new(&key, self.server.key_header)) {
                return Ok(Some(Cow::Owned(key)));
            }
        }
        if let Some(source) = &self.credentials {
            let client = self.client.as_deref();
            let request =
                CredentialRequest { site, client, region: self.endpoint.region.as_deref() };
            let key = fetch_key_with_timeout(&**source, request).await;
            return Ok(Some(Cow::Owned(key.map_err(|error| self.sanitize_error(error, None))?)));
        }
        Ok(self.key.as_ref().map(Cow::Borrowed))
    }

    fn build_http_request(
        &self,
        body: Vec<Bytes>,
        key: Option<&ApiKey>,
    ) -> Result<HttpRequest, ProviderError> {
        let url = self.url.clone();
        let url =
            url.map_err(|error| ProviderError::new(ErrorKind::BadRequest, error.to_string()))?;
        let mut headers = HeaderMap::with_capacity(self.headers.len() + EXTRA_HEADER_CAPACITY);
        self.headers.iter().for_each(|(name, value)| drop(headers.insert(name, value.clone())));
        let mut request = HttpRequest::new(Method::POST, url, headers, body);
        if let Some(key) = key {
            key.authorize(&mut request)?;
        } else if self.requires_key() && !self.headers.values().any(|value| value.is_sensitive()) {
            let message = "no API key is set; call `key` or `site_keys`";
            return Err(ProviderError::new(ErrorKind::BadKey, message));
        }
        Ok(request)
    }

    async fn send_and_decode(
        &self,
        mut build_body: impl FnMut() -> Vec<Bytes>,
        is_reused: bool,
        key: Option<&ApiKey>,
        builder: &mut ReplyBuilder<'_>,
    ) -> Result<(), ProviderError> {
        let client = self
            .client
            .as_ref()
            .ok_or_else(|| ProviderError::new(ErrorKind::BadRequest, NO_CLIENT_MESSAGE))?;
        let start = Instant::now();
        let mut limiter = ResponseLimiter {
            timer: pin!(sleep(self.stall_timeout)),
            idle_timeout: self.stall_timeout,
            max_bytes: self.max_reply_bytes,
            bytes_read: 0,
        };
        let send_future = client.send(self.build_http_request(build_body(), key)?);
        let mut response = match limiter.run_with_timeout(send_future).await {
            // Some servers, such as llama.cpp, advertise keep-alive but close the connection after
            // each stream. They never read this request, so resend it without backoff.
            Err(_)
                if is_reused
                    && start.elapsed() < STALE_CONNECTION_THRESHOLD.min(self.stall_timeout) =>
            {
                limiter
                    .run_with_timeout(client.send(self.build_http_request(build_body(), key)?))
                    .await?
            }
            result => result?,
        };

        let mut bytes = Vec::new();
        if !response.status.is_success() {
            // The status suffices if the body is truncated or exceeds the limit.
            limiter.max_bytes = MAX_ERROR_BYTES;
            limiter.idle_timeout = limiter.idle_timeout.min(USAGE_TIMEOUT);
            let _ = limiter.read_all(&mut response, &mut bytes).await;
            let body = String::from_utf8_lossy(&bytes);
            return Err(classify_response(response.status, &response.headers, &body));
        }
        if self.is_stream(&response) {
            return self.read_stream(&mut response, &mut limiter, builder).await;
        }
        limiter.read_all(&mut response, &mut bytes).await?;
        let json = decode_utf8(&bytes)?;
        let mut decoder = get_wire_format(self.target.api).create_decoder(&self.target);
        builder.track_usage(|builder| decoder.decode_body(json, builder))?;
        if builder.stream_state == StreamState::Open {
            return Err(classify_invalid_body(
                json,
                "the response body contains no completed reply",
            ));
        }
        decoder.finish(builder);
        Ok(())
    }

    /// Some servers ignore `stream`, and some stream without a `Content-Type`.
    fn is_stream(&self, response: &HttpResponse) -> bool {
        let content_type =
            response.headers.get(CONTENT_TYPE).and_then(|content_type| content_type.to_str().ok());
        let is_type = |name| content_type.is_some_and(|content_type| content_type.contains(name));
        !is_type("json") && (is_type("event-stream") || self.target.stream && !is_type("html"))
    }

    async fn read_stream(
        &self,
        response: &mut HttpResponse,
        limiter: &mut ResponseLimiter<'_>,
        builder: &mut ReplyBuilder<'_>,
    ) -> Result<(), ProviderError> {
        let mut decoder = get_wire_format(self.target.api).create_decoder(&self.target);
        let mut parser = SseParser::default();
        builder.is_streaming = true;
        let mut on_data = |data: &[u8], builder: &mut ReplyBuilder<'_>| match data {
            _ if builder.stream_state == StreamState::Closed => Ok(()),
            b"[DONE]" => {
                if builder.stream_state == StreamState::Stopped || decoder.ends_at_done_marker() {
                    builder.stream_state = StreamState::Closed;
                }
                Ok(())
            }
            _ => builder.track_usage(|builder| decoder.decode_event(decode_utf8(data)?, builder)),
        };
        let cause = loop {
            let previous_state = builder.stream_state;
            // After the stop event, keep-alive comments no longer reset the timer.
            if previous_state == StreamState::Open {
                limiter.reset_timer();
            }
            match limiter.read_chunk(response).await {
                Ok(Some(bytes)) => parser.feed_bytes(&bytes, &mut |data| on_data(data, builder))?,
                Ok(None) => {
                    break ProviderError::new(
                        ErrorKind::Connection,
                        "the stream ended before the reply was complete",
                    );
                }
                Err(error) => break error,
            }
            if builder.stream_state != previous_state {
                let is_closed = builder.stream_state == StreamState::Closed;
                limiter.idle_timeout =
                    limiter.idle_timeout.min(if is_closed { DRAIN_TIMEOUT } else { USAGE_TIMEOUT });
                limiter.reset_timer();
            }
        };
        // The last event may lack its terminating blank line, or be truncated.
        parser.feed_bytes(b"\n\n\n", &mut |data| {
            let is_complete =
                data == b"[DONE]" || serde_json::from_slice::<IgnoredAny>(data).is_ok();
            if is_complete { on_data(data, builder) } else { Ok(()) }
        })?;
        if builder.stream_state == StreamState::Open {
            return Err(cause);
        }
        decoder.finish(builder);
        Ok(())
    }

    /// Redacts secrets, since servers and proxies quote request headers in errors, and truncates
    /// the message to `MAX_MESSAGE_BYTES`.
    fn sanitize_error(&self, mut error: ProviderError, key: Option<&ApiKey>) -> ProviderError {
        let headers = self.headers.values().filter(|value| value.is_sensitive());
        let tokens = headers.filter_map(|value| value.to_str().ok()?.rsplit(' ').next());
        // Skip dummy keys such as `x`, which would match ordinary words.
        for secret in
            key.map(|key| &*key.text).into_iter().chain(tokens).filter(|secret| secret.len() > 3)
        {
            error.message = error.message.replace(secret, "[key]");
        }
        if error.message.len() > MAX_MESSAGE_BYTES {
            let prefix = &error.message[..error.message.floor_char_boundary(MAX_MESSAGE_BYTES)];
            error.message = format!("{prefix}…");
        }
        error
    }
}

fn decode_utf8(bytes: &[u8]) -> Result<&str, ProviderError> {
    simdutf8::basic::from_utf8(bytes).map_err(|_| {
        ProviderError::new(ErrorKind::BadReply, "the response body is not valid UTF-8")
    })
}

/// Enforces the idle timeout and the size limit of a response.
struct ResponseLimiter<'a> {
    /// One timer for the whole response: extending its deadline costs one atomic write.
    timer: Pin<&'a mut Sleep>,
    idle_timeout: Duration,
    max_bytes: usize,
    bytes_read: usize,
}

impl ResponseLimiter<'_> {
    fn reset_timer(&mut self) {
        self.timer.as_mut().reset(Instant::now() + self.idle_timeout);
    }

    async fn run_with_timeout<T>(
        &mut self,
        future: impl Future<Output = Result<T, HttpError>>,
    ) -> Result<T, ProviderError> {
        let outcome = tokio::select! {
            biased;
            outcome = future => outcome.map_err(|error| format_error_chain(&error)),
            () = &mut self.timer => Err(format!("the server sent nothing for {:?} (`stall_timeout`)", self.idle_timeout)),
        };
        outcome.map_err(|cause| ProviderError::new(ErrorKind::Connection, cause))
    }

    async fn read_chunk(
        &mut self,
        response: &mut HttpResponse,
    ) -> Result<Option<Bytes>, ProviderError> {
        let bytes = self.run_with_timeout(async { response.body.next().await.transpose() }).await?;
        self.bytes_read = self.bytes_read.saturating_add(bytes.as_ref().map_or(0, Bytes::len));
        if self.bytes_read > self.max_bytes {
            let message = format!(
                "the response body exceeds the `max_reply_bytes` limit of {} bytes",
                self.max_bytes
            );
            let mut error = ProviderError::new(ErrorKind::BadReply, message);
            error.retryable = false;
            return Err(error);
        }
        Ok(bytes)
    }

    async fn read_all(
        &mut self,
        response: &mut HttpResponse,
        buffer: &mut Vec<u8>,
    ) -> Result<(), ProviderError> {
        loop {
            self.reset_timer();
            match self.read_chunk(response).await? {
                Some(bytes) => buffer.extend_from_slice(&bytes),
                None => return Ok(()),
            }
        }
    }
}
