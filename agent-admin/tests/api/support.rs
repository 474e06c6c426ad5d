//! An API over a fake host, and a client for it.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use http::{HeaderMap, Request, Response};
use serde_json::{Map, Value, json};
use site_agent_admin::api::{Api, Body, Caller};
use site_agent_core::channel::{SendError, Slack, SlackMessage};
use site_agent_core::connection::{Connector, RemoteTool, Server};
use site_agent_core::model::{ErrorKind, Message, ProviderError};
use site_agent_core::{Agents, HostError, Limits, MemoryStore, Mode, Site, ToolError, async_trait};
use site_agent_testkit::{FakeHost, FakeSealer, FnProvider, Seen, Turn};

pub struct TestServer {
    pub api: Api,
    pub agents: Agents,
    pub site: Site,
    pub host: FakeHost,
    store: Arc<MemoryStore>,
}

/// The fake model: acts on an uppercase keyword in the user message, or repeats the text after
/// `say: `.
fn choose_turn(request: &Seen, has_failed: &AtomicBool) -> Turn {
    let about_page = json!({"path": "/about"});
    let has_keyword = |keyword: &str| request.asked().contains(keyword);
    if matches!(request.messages.last(), Some(Message::Output(_))) {
        return Turn::say("It is all done.");
    }
    if let Some((_, text)) = request.asked().split_once("say: ") {
        return Turn::say(text.split("\n\n").next().unwrap_or_default());
    }
    match () {
        () if has_keyword("READ") => Turn::say("Let me look.")
            .and_call("read_page", &about_page)
            .and_call("check_pages", "{}"),
        () if has_keyword("DRAFT") => {
            Turn::call("draft_page", json!({"path": "/faq", "body": "Hello"}))
        }
        () if has_keyword("PLAN") => {
            Turn::call("keep_checklist", json!({"goal": "Launch", "items": ["One"]}))
        }
        () if has_keyword("ECHO") => Turn::say(format!("{:?}", request.messages)),
        () if has_keyword("SLOW") => Turn::say("Thinking hard.").delay(Duration::from_secs(100)),
        () if has_keyword("FAIL") => Turn::fail(ErrorKind::BadRequest),
        () if has_keyword("FLAKY") && !has_failed.swap(true, Ordering::Relaxed) => {
            Turn::say("A false start")
                .delay(Duration::from_secs(1))
                .then_fail(ProviderError::new(ErrorKind::Connection, "connection reset"))
        }
        () => Turn::say("Hello there."),
    }
}

/// A fake Slack and MCP connector that make no network requests.
struct FakeServices;

#[async_trait]
impl Slack for FakeServices {
    fn check(&self, _: &str) -> Result<(), String> {
        Ok(())
    }

    async fn post(&self, _: &str, _: &SlackMessage) -> Result<(), SendError> {
        Err(SendError::permanent("there is no Slack"))
    }
}

#[async_trait]
impl Connector for FakeServices {
    async fn tools(&self, _: &Server) -> Result<Vec<RemoteTool>, HostError> {
        Ok(vec![RemoteTool {
            name: "find".into(),
            description: "Finds a contact.".into(),
            schema: json!({"type": "object"}),
            claims_read_only: true,
        }])
    }

    async fn call(
        &self,
        _: &Server,
        _: &RemoteTool,
        _: Map<String, Value>,
    ) -> Result<Value, ToolError> {
        Err("there is no server".into())
    }
}

impl TestServer {
    pub async fn new() -> Self {
        Self::with_limits(|_| {}).await
    }

    pub async fn with_limits(configure_limits: fn(&mut Limits)) -> Self {
        let server =
            Self::from_parts(FakeHost::new(), Arc::new(MemoryStore::new()), configure_limits);
        server.site.set_mode("admin", Mode::Write).await.unwrap();
        server
    }

    /// Simulates another process on the same database.
    pub fn open_second_instance(&self) -> Self {
        Self::from_parts(self.host.clone(), self.store.clone(), |_| {})
    }

    fn from_parts(
        host: FakeHost,
        store: Arc<MemoryStore>,
        configure_limits: fn(&mut Limits),
    ) -> Self {
        let has_failed = AtomicBool::new(false);
        let model = FnProvider::new(move |request| choose_turn(request, &has_failed));
        let builder = Agents::builder(host.clone(), store.clone()).tools(FakeHost::tools());
        let agents = builder
            .limits(configure_limits)
            .provider(model)
            .slack(FakeServices)
            .connector(FakeServices)
            .sealer(FakeSealer)
            .build()
            .unwrap();
        Self::from_agents(agents, host, store)
    }

    pub fn from_agents(agents: Agents, host: FakeHost, store: Arc<MemoryStore>) -> Self {
        Self { api: Api::new(agents.clone()), site: agents.site("main"), agents, host, store }
    }

    /// `route` is a method and a path.
    pub fn build_request(&self, user: &str, route: &str) -> TestRequest {
        let (method, path) = route.split_once(' ').unwrap();
        TestRequest {
            api: self.api.clone(),
            head: Request::builder().method(method).uri(path).header("host", "cms.example"),
            caller: Some(Caller::new("main", user)),
            body: stream::empty().boxed(),
        }
    }

    pub async fn get_json(&self, user: &str, path: &str) -> Value {
        self.build_request(user, &format!("GET {path}")).send().await.assert_status(200)
    }

    pub async fn send_json(&self, user: &str, route: &str, body: Value) -> TestResponse {
        self.build_request(user, route).json(&body).send().await
    }

    pub fn build_chat(&self, user: &str, thread: &str, text: &str) -> TestRequest {
        self.build_chat_with("site", user, thread, text)
    }

    pub fn build_chat_with(
        &self,
        agent: &str,
        user: &str,
        thread: &str,
        text: &str,
    ) -> TestRequest {
        let message = json!({"id": text, "role": "user", "content": text});
        let input = json!({"threadId": thread, "runId": "mine", "messages": [message]});
        self.build_request(user, &format!("POST /agents/{agent}/chat")).json(&input)
    }
}

pub struct TestRequest {
    pub api: Api,
    head: http::request::Builder,
    pub caller: Option<Caller>,
    pub body: BoxStream<'static, Bytes>,
}

impl TestRequest {
    pub fn header(self, name: &str, value: &str) -> Self {
        Self { head: self.head.header(name, value), ..self }
    }

    pub fn bytes(self, body: impl Into<Bytes>) -> Self {
        Self { body: stream::iter([body.into()]).boxed(), ..self }
    }

    pub fn json(self, body: &Value) -> Self {
        self.header("content-type", "application/json").bytes(body.to_string())
    }

    async fn dispatch(self) -> Response<Body> {
        let request = self.head.body(self.body.map(Ok::<_, Infallible>)).unwrap();
        self.api.handle(request, async { Ok(self.caller) }).await
    }

    pub async fn send(self) -> TestResponse {
        let (head, body) = self.dispatch().await.into_parts();
        let bytes = match body {
            Body::Whole(bytes) => bytes.into(),
            Body::Stream(chunks) => chunks.collect::<Vec<_>>().await.concat(),
        };
        TestResponse {
            status: head.status.as_u16(),
            headers: head.headers,
            text: String::from_utf8(bytes).unwrap(),
        }
    }

    pub async fn open_stream(self) -> FrameReader {
        match self.dispatch().await.into_body() {
            Body::Stream(chunks) => FrameReader { chunks, frames: Vec::new() },
            Body::Whole(problem) => panic!("expected an event stream, got {problem:?}"),
        }
    }

    pub async fn collect_frames(self) -> Vec<Frame> {
        self.open_stream().await.read_to_end().await
    }
}

#[derive(Debug)]
pub struct TestResponse {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl TestResponse {
    #[track_caller]
    pub fn assert_status(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        if status == 204 { Value::Null } else { serde_json::from_str(&self.text).unwrap() }
    }

    #[track_caller]
    pub fn assert_problem(self, status: u16, code: &str) -> Value {
        assert_eq!(self.headers["content-type"], "application/problem+json", "{}", self.text);
        let problem = self.assert_status(status);
        assert_eq!(
            (&problem["code"], &problem["status"]),
            (&json!(code), &json!(status)),
            "{problem}"
        );
        problem
    }

    #[track_caller]
    pub fn assert_invalid_field(self, get_field: &str) {
        let problem = self.assert_problem(422, "invalid");
        assert_eq!(problem["field"], get_field, "{problem}");
    }
}

#[derive(Debug, Clone)]
pub struct Frame {
    pub id: Option<String>,
    /// `Null` for a server-sent comment.
    pub event: Value,
}

impl Frame {
    pub fn kind(&self) -> &str {
        self.event["type"].as_str().unwrap_or("comment")
    }
}

pub struct FrameReader {
    chunks: BoxStream<'static, Bytes>,
    pub frames: Vec<Frame>,
}

impl FrameReader {
    async fn read_chunk(&mut self) -> bool {
        let Some(chunk) = self.chunks.next().await else { return false };
        for frame in str::from_utf8(&chunk).unwrap().split_terminator("\n\n") {
            let get_field = |name| frame.lines().find_map(|line| line.strip_prefix(name));
            let event =
                get_field("data: ").map_or(Value::Null, |data| serde_json::from_str(data).unwrap());
            self.frames.push(Frame { id: get_field("id: ").map(Into::into), event });
        }
        true
    }

    pub async fn read_until(mut self, kind: &str) -> Self {
        while self.frames.iter().all(|frame| frame.kind() != kind) {
            assert!(self.read_chunk().await, "no {kind} in {:#?}", self.frames);
        }
        self
    }

    pub async fn read_to_end(mut self) -> Vec<Frame> {
        while self.read_chunk().await {}
        self.frames
    }
}

/// Returns the run from the last `STATE_SNAPSHOT`.
pub fn get_last_run_state(frames: &[Frame]) -> &Value {
    &frames.iter().rfind(|frame| frame.kind() == "STATE_SNAPSHOT").unwrap().event["snapshot"]["run"]
}

pub fn get_str(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}
