//! Requests that exceed their deadline because a dependency is slow.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream;
use http::Request;
use serde_json::{Map, Value, json};
use site_agent_core::connection::{Connector, RemoteTool, Server};
use site_agent_core::{
    Access, AgentProfile, Agents, Context, Effect, EntityRef, Host, HostError, MemoryStore, Mode,
    NoArgs, SiteFacts, SiteId, Tool, ToolError, Undo, Undone, UserId, async_trait,
};
use site_agent_testkit::{FakeHost, FakeSealer, FnProvider, Seen, Turn};
use tokio::time::{sleep, timeout};

use crate::support::{TestResponse, TestServer};

const SECOND: Duration = Duration::from_secs(1);
const SLOW_CALL_TIME: Duration = Duration::from_secs(15);

/// A host, a connector and a tool whose calls take `SLOW_CALL_TIME`.
#[derive(Clone)]
struct SlowServices {
    host: FakeHost,
    slow_call_count: Arc<AtomicU32>,
    /// The duration of each `Host::site` and `Host::authorize`.
    query_seconds: Arc<AtomicU64>,
}

impl SlowServices {
    async fn execute_slow_call(&self) {
        self.slow_call_count.fetch_add(1, Relaxed);
        sleep(SLOW_CALL_TIME).await;
    }

    async fn execute_query(&self) {
        sleep(Duration::from_secs(self.query_seconds.load(Relaxed))).await;
    }
}

#[async_trait]
impl Host for SlowServices {
    async fn site(&self, site: &SiteId) -> Result<SiteFacts, HostError> {
        self.execute_query().await;
        self.host.site(site).await
    }

    async fn agent_user(&self, site: &SiteId, agent: &AgentProfile) -> Result<UserId, HostError> {
        self.host.agent_user(site, agent).await
    }

    async fn authorize(
        &self,
        site: &SiteId,
        user: &UserId,
        permission: &str,
        target: Option<&str>,
    ) -> Result<bool, HostError> {
        self.execute_query().await;
        self.host.authorize(site, user, permission, target).await
    }

    async fn undo(&self, _: &SiteId, _: &Undo) -> Result<Undone, HostError> {
        self.execute_slow_call().await;
        Ok(Undone::Reversed)
    }
}

#[async_trait]
impl Connector for SlowServices {
    async fn tools(&self, _: &Server) -> Result<Vec<RemoteTool>, HostError> {
        self.execute_slow_call().await;
        Ok(Vec::new())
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

/// The model calls `save` once, and takes `SLOW_CALL_TIME` for a model check.
async fn create_server() -> (TestServer, SlowServices) {
    let services = SlowServices {
        host: FakeHost::new(),
        slow_call_count: Arc::default(),
        query_seconds: Arc::default(),
    };
    let save = Tool::draft("save", async |cx: Context<SlowServices>, _: NoArgs| {
        cx.host().execute_slow_call().await;
        cx.report(Effect::Drafted(EntityRef::new("/about", "About")));
        Ok("saved")
    });
    let model = FnProvider::new(|request: &Seen| match request.outputs().len() {
        0 if request.asked().contains("echo") => Turn::call("echo", "{}").delay(SLOW_CALL_TIME),
        0 => Turn::call("save", "{}"),
        _ => Turn::say("Done."),
    });
    let store = Arc::new(MemoryStore::new());
    let builder = Agents::builder(services.clone(), store.clone()).provider(model);
    let builder = builder.tool(save.permission("content.draft")).connector(services.clone());
    let agents = builder.sealer(FakeSealer).build().unwrap();
    let server = TestServer::from_agents(agents, services.host.clone(), store);
    server.site.set_mode("admin", Mode::Write).await.unwrap();
    (server, services)
}

async fn send_within_deadline(server: &TestServer, route: &str, body: &Value) -> TestResponse {
    timeout(10 * SECOND, server.send_json("admin", route, body.clone())).await.expect(route)
}

fn build_connection_form() -> Value {
    json!({"name": "crm", "url": "https://crm.test/mcp"})
}

#[tokio::test(start_paused = true)]
async fn retry_of_an_overdue_request_gets_its_result_without_repeating_it() {
    for retry_delay in [Duration::ZERO, 30 * SECOND] {
        let (server, services) = create_server().await;
        let run = server.site.ask("admin", "Save it.").await.unwrap();
        server.site.set_access("admin", "site", "save", Access::Ask).await.unwrap();
        let proposal =
            server.site.ask("admin", "Save it.").await.unwrap().result.proposals.remove(0);
        for (route, body, status, pointer, expected, call_count) in [
            (
                &*format!("POST /agent-runs/{}/undo", run.id),
                json!({}),
                200,
                "/0/outcome",
                json!("reversed"),
                1,
            ),
            (
                &format!("POST /agent-proposals/{proposal}/accept"),
                json!({}),
                200,
                "/status",
                json!("applied"),
                1,
            ),
            ("POST /agent-connections", build_connection_form(), 201, "/name", json!("crm"), 1),
            ("POST /agent-connections/crm/refresh", json!({}), 200, "/name", json!("crm"), 1),
            ("POST /agent-settings/check-model", json!({}), 200, "/problem", Value::Null, 0),
        ] {
            services.slow_call_count.store(0, Relaxed);
            send_within_deadline(&server, route, &body).await.assert_problem(503, "in_progress");
            sleep(retry_delay).await;
            let result = send_within_deadline(&server, route, &body).await.assert_status(status);
            assert_eq!(result.pointer(pointer), Some(&expected), "{route}");
            assert_eq!(services.slow_call_count.load(Relaxed), call_count, "{route}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn retained_response_is_discarded_when_it_expires_or_may_be_outdated() {
    for is_disconnected in [false, true] {
        let (server, services) = create_server().await;
        let form = build_connection_form();
        let connect =
            async || send_within_deadline(&server, "POST /agent-connections", &form).await;
        connect().await.assert_problem(503, "in_progress");
        sleep(if is_disconnected { 10 * SECOND } else { 70 * SECOND }).await;
        assert_eq!(server.site.connections("admin").await.unwrap().len(), 1);
        if is_disconnected {
            let request = server.build_request("admin", "DELETE /agent-connections/crm");
            request.send().await.assert_status(204);
        }
        connect().await.assert_problem(503, "in_progress");
        assert_eq!(services.slow_call_count.load(Relaxed), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn retained_response_is_not_given_to_another_user() {
    let (server, _) = create_server().await;
    let form = build_connection_form();
    let route = "POST /agent-connections";
    send_within_deadline(&server, route, &form).await.assert_problem(503, "in_progress");
    sleep(10 * SECOND).await;
    server.send_json("editor", route, form.clone()).await.assert_problem(403, "forbidden");
    send_within_deadline(&server, route, &form).await.assert_status(201);
}

#[tokio::test(start_paused = true)]
async fn deadline_covers_several_slow_calls_and_cancels_only_a_read() {
    let (server, services) = create_server().await;
    services.query_seconds.store(6, Relaxed);
    let read = server.build_request("admin", "GET /agent-session").send();
    timeout(10 * SECOND, read).await.unwrap().assert_problem(503, "unavailable");

    let form = json!({"name": "Check", "instruction": "Look around."});
    let response = send_within_deadline(&server, "POST /agents/site/tasks", &form).await;
    response.assert_problem(503, "in_progress");
    services.query_seconds.store(0, Relaxed);
    sleep(10 * SECOND).await;
    assert_eq!(server.site.tasks("admin", &Default::default()).await.unwrap().items.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn deadline_covers_authentication() {
    let server = TestServer::new().await;
    let body = stream::empty::<Result<Bytes, Infallible>>();
    let request = Request::get("/agent-session").body(body).unwrap();
    let response = timeout(10 * SECOND, server.api.handle(request, std::future::pending())).await;
    assert_eq!(response.unwrap().status(), 503);
}

#[tokio::test(start_paused = true)]
async fn deadline_excludes_the_upload() {
    let (server, services) = create_server().await;
    services.query_seconds.store(1, Relaxed);
    let form = json!({"name": "Check", "instruction": "Look around."});
    let mut request = server.build_request("admin", "POST /agents/site/tasks").json(&form);
    let delay_chunk = |chunk| async {
        sleep(60 * SECOND).await;
        chunk
    };
    request.body = request.body.then(delay_chunk).boxed();
    request.send().await.assert_status(201);
}
