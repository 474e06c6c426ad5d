//! Streams a run as AG-UI server-sent events. A stream reads the journal only as fast as its client
//! consumes it, so a slow client causes no buffering and never blocks the run.

mod encoder;
mod protocol;
mod reply;
pub(super) mod request;

use std::pin::Pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{BoxFuture, FutureExt};
use futures_util::stream::{self, StreamExt};
use http::header::CACHE_CONTROL;
use http::request::Parts;
use http::{HeaderValue, Response, StatusCode};
use serde_json::json;
use site_agent_core::{Error, Event, Events, Paging, Run, RunFilter, RunId};
use tokio::time::Sleep;

use self::encoder::AgUiEncoder;
use self::protocol::ClientIds;
use super::context::RequestContext;
use super::input::Input;
use super::operation::Operation;
use super::output::Output;
use super::problem::{ApiResult, Problem};
use super::response::{Body, build_response};
use super::stream_limiter::StreamPermit;

/// Proxies close a connection that is idle for 30 or 60 seconds.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(15);
/// Ready events are batched into one chunk, up to about this size.
const TARGET_CHUNK_BYTES: usize = 32 * 1024;
const MAX_HISTORY_RUNS: usize = 200;
/// A session or token is revalidated only on a new request, so streams are short-lived.
const FOLLOW_STREAM_TIMEOUT: Duration = Duration::from_secs(60);
/// A chat stream may last as long as a run, since few chat clients reconnect.
const CHAT_STREAM_TIMEOUT: Duration = Duration::from_secs(600);

/// The id of the last event that the client received, or 0.
pub(super) struct LastEventId(u64);

impl Input for LastEventId {
    fn read(head: &Parts, _: &[u8]) -> ApiResult<Self> {
        let Some(id) = head.headers.get("last-event-id").filter(|id| !id.is_empty()) else {
            return Ok(Self(0));
        };
        let id = id.to_str().ok().and_then(|id| id.parse().ok());
        id.map(Self).ok_or_else(|| {
            Problem::invalid("Last-Event-ID", "must be an integer event id from this stream")
        })
    }

    fn describe(operation: &mut Operation<'_>) {
        operation.add_header_parameter(
            "Last-Event-ID",
            json!({"type": "string", "pattern": "^[0-9]{0,19}$"}),
        );
    }
}

pub(super) struct EventStream {
    encoder: AgUiEncoder,
    events: Events,
    closed: BoxFuture<'static, ()>,
    deadline: Pin<Box<Sleep>>,
    _permit: StreamPermit,
}

impl EventStream {
    /// A chat request supplies `client_ids`. Without them, the server's thread and run ids are
    /// used.
    pub(super) async fn open(
        context: &RequestContext,
        permit: StreamPermit,
        id: &RunId,
        client_ids: Option<ClientIds>,
        last_event_id: LastEventId,
    ) -> ApiResult<Self> {
        let run = context.site.run(&context.user, id).await?;
        let previous_runs = load_previous_runs(context, &run).await?;
        let events = context.site.events(&context.user, id, 0).await?;
        let timeout =
            if client_ids.is_some() { CHAT_STREAM_TIMEOUT } else { FOLLOW_STREAM_TIMEOUT };
        let client_ids = client_ids.unwrap_or_else(|| ClientIds {
            thread_id: run.thread.as_ref().map_or(id.to_string(), ToString::to_string),
            run_id: id.to_string(),
        });
        Ok(Self {
            encoder: AgUiEncoder::new(run, previous_runs, client_ids, last_event_id.0),
            events,
            closed: context.wait_until_closed().boxed(),
            deadline: Box::pin(tokio::time::sleep(timeout)),
            _permit: permit,
        })
    }

    async fn next_chunk(&mut self) -> Option<Bytes> {
        let mut keep_alive_timer = std::pin::pin!(tokio::time::sleep(KEEP_ALIVE_INTERVAL));
        while !self.encoder.has_ended && self.encoder.get_buffered_len() < TARGET_CHUNK_BYTES {
            tokio::select! {
                biased;
                () = &mut self.deadline => self.encoder.interrupt("the sign-in must be checked again; reconnect to go on"),
                event = self.events.next() => self.handle_event(event),
                () = async {}, if self.encoder.get_buffered_len() > 0 => break,
                () = &mut self.closed => self.encoder.interrupt("the server is shutting down; reconnect to go on"),
                () = &mut keep_alive_timer => return Some(Bytes::from_static(b": waiting\n\n")),
            }
        }
        Some(self.encoder.take_frames()).filter(|chunk| !chunk.is_empty())
    }

    fn handle_event(&mut self, event: Option<Result<Event, Error>>) {
        match event {
            Some(Ok(event)) => self.encoder.encode_event(event),
            Some(Err(error)) => self.encoder.interrupt(&Problem::from(error).detail),
            None => self.encoder.interrupt("the run's events ended early; reconnect to go on"),
        }
    }
}

async fn load_previous_runs(context: &RequestContext, run: &Run) -> ApiResult<Vec<Run>> {
    let Some(thread) = run.thread.clone() else { return Ok(Vec::new()) };
    let paging = Paging { cursor: Some(run.id.to_string()), limit: Some(MAX_HISTORY_RUNS) };
    let mut runs =
        context.site.runs(&context.user, RunFilter::Thread(thread), &paging).await?.items;
    runs.reverse();
    Ok(runs)
}

impl Output for EventStream {
    fn into_response(self) -> Response<Body> {
        let chunks =
            stream::unfold(self, |mut stream| async { Some((stream.next_chunk().await?, stream)) });
        let mut response = build_response(
            StatusCode::OK,
            "text/event-stream",
            Body::Stream(chunks.fuse().boxed()),
        );
        let headers = response.headers_mut();
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store, no-transform"));
        headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
        response
    }

    fn describe(operation: &mut Operation<'_>) {
        let description = "AG-UI 1.0 events, of which the last is `RUN_FINISHED` or `RUN_ERROR`";
        operation.add_event_stream_response::<protocol::AgUiEvent<'static>>(description);
    }
}
