//! The MCP server's behavior. `.ci/http` tests it with the official client.

use serde_json::{Value, json};
use site_agent_core::{Access, Mode, TaskForm};

use crate::support::{TestRequest, TestServer, get_str};

fn build_mcp_request(server: &TestServer, user: &str, method: &str, params: Value) -> TestRequest {
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let mut request = server
        .build_request(user, "POST /")
        .header("accept", "application/json, text/event-stream");
    request.api = server.api.mcp();
    request.json(&message)
}

async fn call_tool(server: &TestServer, user: &str, tool: &str, arguments: Value) -> Value {
    let params = json!({"name": tool, "arguments": arguments});
    build_mcp_request(server, user, "tools/call", params).send().await.assert_status(200)["result"]
        .take()
}

async fn list_tools(server: &TestServer) -> Vec<Value> {
    let mut response =
        build_mcp_request(server, "admin", "tools/list", json!({})).send().await.assert_status(200);
    serde_json::from_value(response["result"]["tools"].take()).unwrap()
}

fn build_draft_arguments() -> Value {
    json!({"path": "/faq", "body": "Hello"})
}

#[tokio::test]
async fn mcp_rejects_anonymous_callers_agent_users_and_browser_origins() {
    let server = TestServer::new().await;
    let list = |user| build_mcp_request(&server, user, "tools/list", json!({}));
    let mut anonymous = list("");
    anonymous.caller = None;
    anonymous.send().await.assert_problem(401, "not_signed_in");
    list("agent:main:site").send().await.assert_problem(403, "forbidden");
    list("admin")
        .header("origin", "http://cms.example")
        .send()
        .await
        .assert_problem(403, "cross_site");
    assert!(list("stranger").send().await.text.contains("agents.use"));
}

#[tokio::test]
async fn call_tool_uses_the_caller_permissions() {
    let server = TestServer::new().await;
    assert_eq!(
        call_tool(&server, "viewer", "draft_page", build_draft_arguments()).await["isError"],
        true
    );
    assert_eq!(server.host.writes(), [""; 0]);
    assert_eq!(
        call_tool(&server, "author", "draft_page", build_draft_arguments()).await["isError"],
        false
    );
    assert_eq!(server.host.page("main", "/faq").unwrap().author.unwrap(), "author");
}

#[tokio::test]
async fn call_tool_creates_a_proposal_for_a_live_tool() {
    let server = TestServer::new().await;
    let publish = || call_tool(&server, "admin", "publish_page", json!({"path": "/about"}));
    assert_eq!(publish().await["isError"], true);
    server.site.set_access("admin", "site", "publish_page", Access::Allow).await.unwrap();
    let proposed = publish().await;
    assert_eq!(server.host.writes(), [""; 0]);
    let inbox = server.get_json("admin", "/agent-proposals").await;
    assert_eq!(get_str(&inbox["items"][0]["id"]), proposed["structuredContent"]["proposal"]);

    let tools = list_tools(&server).await;
    for (name, expected_hints) in [
        ("read_page", [true, false]),
        ("draft_page", [false, false]),
        ("publish_page", [false, true]),
    ] {
        let tool = tools.iter().find(|tool| tool["name"] == name).unwrap();
        assert_eq!(
            json!([tool["annotations"]["readOnlyHint"], tool["annotations"]["destructiveHint"]]),
            json!(expected_hints)
        );
        assert!(tool["inputSchema"]["properties"]["path"].is_object());
    }
}

#[tokio::test]
async fn mcp_enforces_the_site_mode() {
    let server = TestServer::new().await;
    server.site.set_mode("admin", Mode::ReadOnly).await.unwrap();
    let names = Vec::from_iter(list_tools(&server).await.iter().map(|tool| tool["name"].clone()));
    assert!(names.contains(&json!("read_page")) && !names.contains(&json!("draft_page")));
    assert_eq!(
        call_tool(&server, "admin", "draft_page", build_draft_arguments()).await["isError"],
        true
    );

    server.site.set_mode("admin", Mode::Off).await.unwrap();
    assert_eq!(list_tools(&server).await, [Value::Null; 0]);
    for (tool, arguments) in
        [("read_page", json!({"path": "/about"})), ("list_agent_tasks", json!({}))]
    {
        let refusal = call_tool(&server, "admin", tool, arguments).await;
        assert!(get_str(&refusal["content"][0]["text"]).contains("turned off"), "{refusal}");
    }
}

#[tokio::test]
async fn task_tools_cannot_set_recipients_or_change_a_publishing_task() {
    let server = TestServer::new().await;
    for (field, value) in
        [("publishes", json!(true)), ("recipients", json!({"emails": ["a@example.org"]}))]
    {
        let arguments =
            json!({"name": "New", "instruction": "Do it.", "result": "drafts", field: value});
        assert_eq!(
            call_tool(&server, "admin", "create_agent_task", arguments).await["isError"],
            true
        );
    }
    let form =
        json!({"name": "Publish", "instruction": "Do it.", "result": "drafts", "publishes": true});
    let task = server.send_json("admin", "POST /agents/site/tasks", form).await.assert_status(201);
    let update = |revision, field: &str, value: Value| {
        call_tool(
            &server,
            "admin",
            "update_agent_task",
            json!({"id": task["id"], "revision": revision, field: value}),
        )
    };
    assert_eq!(update(1, "instruction", json!("Publish all.")).await["isError"], true);
    assert_eq!(update(1, "paused", json!(true)).await["isError"], false);
    assert_eq!(update(2, "paused", json!(false)).await["isError"], true);
}

#[tokio::test(start_paused = true)]
async fn run_agent_task_waits_at_most_45_seconds() {
    let server = TestServer::new().await;
    let task = server.site.create_task("admin", TaskForm::new("Job", "SLOW")).await.unwrap();
    let start_time = tokio::time::Instant::now();
    let response = call_tool(&server, "admin", "run_agent_task", json!({"id": task.id})).await;
    assert_eq!(
        (start_time.elapsed().as_secs(), &response["isError"]),
        (45, &json!(false)),
        "{response}"
    );
}

#[tokio::test]
async fn every_tool_refuses_an_unknown_argument() {
    let server = TestServer::new().await;
    for tool in list_tools(&server).await {
        let name = get_str(&tool["name"]);
        assert_eq!(tool["inputSchema"]["additionalProperties"], false, "{name}");
        let result = call_tool(&server, "admin", name, json!({"bogus": 1})).await;
        assert_eq!(result["isError"], true, "{name}");
        assert_eq!(result["content"][0]["text"], "`bogus` is not a known field", "{name}");
    }
}

#[tokio::test]
async fn update_agent_task_refuses_a_schedule_that_it_would_ignore() {
    let server = TestServer::new().await;
    let task = server.site.create_task("admin", TaskForm::new("Job", "Do it.")).await.unwrap();
    for (schedule, expected) in [
        (
            json!({"kind": "daily", "time": "8:00"}),
            "`schedule` cannot be set when `by_hand_only` is true",
        ),
        (
            json!({"kind": "daily", "time": "8:00", "zone": null}),
            "`schedule.zone` is not a known field",
        ),
    ] {
        let arguments =
            json!({"id": task.id, "revision": 1, "schedule": schedule, "by_hand_only": true});
        let result = call_tool(&server, "admin", "update_agent_task", arguments).await;
        assert_eq!(result["content"][0]["text"], expected);
    }
}
