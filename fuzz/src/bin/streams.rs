//! A model's response, after a line such as `anthropic 200 text/event-stream`.
#![no_main]

use std::sync::{Arc, Mutex};

use futures_util::{StreamExt, stream};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use site_agent_core::async_trait;
use site_agent_core::model::{
    Cache, Message, Prompt, Provider, ProviderError, Reply, Request, ToolOutput,
};
use site_agent_fuzz::{block_on, json, split_first_line};
use site_agent_providers::HttpModel;
use site_agent_providers::http::{
    Bytes, HeaderMap, HttpClient, HttpError, HttpRequest, HttpResponse, StatusCode,
};

const KEY: &str = "sk-0123";

struct FakeClient {
    status: StatusCode,
    headers: HeaderMap,
    chunks: Mutex<Vec<Bytes>>,
    request: Mutex<Vec<u8>>,
}

#[async_trait]
impl HttpClient for FakeClient {
    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        *self.request.lock().unwrap() = request.body.concat();
        let chunks = std::mem::take(&mut *self.chunks.lock().unwrap());
        let body = stream::iter(chunks).map(Ok).boxed();
        Ok(HttpResponse { status: self.status, headers: self.headers.clone(), body })
    }
}

struct TestConversation {
    model: HttpModel,
    client: Arc<FakeClient>,
    messages: Vec<Message>,
    cache: Cache,
}

impl TestConversation {
    fn new(head: &str) -> Option<Self> {
        let [api, status, content_type] = head.split(' ').collect::<Vec<_>>().try_into().ok()?;
        let client = Arc::new(FakeClient {
            status: status.parse().ok()?,
            headers: HeaderMap::from_iter([(
                "content-type".parse().ok()?,
                content_type.parse().ok()?,
            )]),
            chunks: Mutex::default(),
            request: Mutex::default(),
        });
        let model = format!("{api}:m").parse::<HttpModel>().ok()?.key(KEY).client(client.clone());
        Some(Self { model, client, messages: vec![Message::user("Hi")], cache: Cache::default() })
    }

    /// Returns the result and the concatenated text deltas.
    async fn send_with_chunks(
        &mut self,
        chunks: Vec<Bytes>,
    ) -> (Result<Reply, ProviderError>, String) {
        *self.client.chunks.lock().unwrap() = chunks;
        let site = "main".into();
        let prompt = Prompt::default();
        let mut streamed_text = String::new();
        let on_text = &mut |text: &str| streamed_text.push_str(text);
        let request = Request::new(&site, &prompt, &self.messages, 100, &mut self.cache, on_text);
        (self.model.reply(request).await, streamed_text)
    }

    async fn capture_request(&mut self) -> String {
        let _ = self.send_with_chunks(Vec::new()).await;
        String::from_utf8(self.client.request.lock().unwrap().clone()).unwrap()
    }

    /// Adds `reply` as a journal would give it back, and an output for each call.
    fn record_reply(&mut self, reply: &Reply) {
        let stored: Reply = serde_json::from_str(&serde_json::to_string(reply).unwrap()).unwrap();
        self.messages.push(Message::Reply(Arc::new(stored)));
        for call in &reply.calls {
            let call_id = call.id.clone();
            let name = call.name.clone();
            let output = ToolOutput { call_id, name, content: "ok".into(), is_error: false };
            self.messages.push(Message::Output(Arc::new(output)));
        }
    }
}

/// Splits `body` into chunks of pseudo-random size, including empty ones, seeded by its content.
fn split_into_chunks(mut body: Bytes) -> Vec<Bytes> {
    let mut rng = fastrand::Rng::with_seed(body.iter().map(|&byte| u64::from(byte)).sum());
    let max_chunk_size = 2 << rng.u8(..8);
    let mut chunks = Vec::new();
    while !body.is_empty() {
        chunks.push(body.split_to(rng.usize(..=max_chunk_size).min(body.len())));
    }
    chunks
}

async fn check_response(input: &[u8]) -> Option<()> {
    let (head, body) = split_first_line(input)?;
    let mut conversation = TestConversation::new(head)?;
    let body = Bytes::copy_from_slice(body);
    let unchunked_result = conversation.send_with_chunks(vec![body.clone()]).await;
    let expected = format!("{unchunked_result:?}");
    assert_eq!(
        format!(
            "{:?}",
            TestConversation::new(head)?.send_with_chunks(split_into_chunks(body.clone())).await
        ),
        expected
    );
    if head.ends_with(" 200 text/event-stream") && !body.contains(&b'\r') {
        let lines: Vec<_> = body.split(|byte| *byte == b'\n').collect();
        let crlf = split_into_chunks(lines.join(&b"\r\n"[..]).into());
        assert_eq!(
            format!("{:?}", TestConversation::new(head)?.send_with_chunks(crlf).await),
            expected,
            "with CRLF"
        );
    }

    match unchunked_result {
        (Err(error), _) => assert!(error.message.len() < 1_100 && !error.message.contains(KEY)),
        (Ok(reply), streamed_text) => {
            // Reasoning with only a closing tag is streamed before it can be recognized.
            assert!(streamed_text.ends_with(&reply.text));
            if reply.text.is_empty() && reply.calls.is_empty() {
                return None;
            }
            conversation.record_reply(&reply);
            let request = conversation.capture_request().await;
            let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&request).is_ok();
            assert!(is_json, "{request}");
            conversation.cache = Cache::default();
            assert_eq!(conversation.capture_request().await, request, "after a restart");
        }
    }
    Some(())
}

fuzz_target!(|input: &[u8]| {
    block_on(check_response(input));
});
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    json::mutate(data, size, max_size, seed)
});
