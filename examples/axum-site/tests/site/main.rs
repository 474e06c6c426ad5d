//! One black-box suite, which `axum-site` and `actix-site` each run against their own binary.
#![allow(clippy::unwrap_used)]

mod forms;
mod model;
mod server;

use serde_json::json;
use tempfile::tempdir;

use model::StallingModel;
use server::{Server, read_until};

#[tokio::test]
async fn server_serves_an_imported_image() {
    let source_directory = tempdir().unwrap();
    for (name, text) in [("a.md", "Text"), ("a b.png", "pixels")] {
        std::fs::write(source_directory.path().join(name), text).unwrap();
    }
    let data_directory = tempdir().unwrap();
    demo_cms::Cms::import(data_directory.path(), source_directory.path()).await.unwrap();
    let server = Server::start(data_directory.path(), &[]).await;
    let response = server.build_anonymous_request("GET /a%20b.png").send().await.unwrap();
    assert_eq!(response.headers()["content-type"], "image/png");
    assert_eq!(response.text().await.unwrap(), "pixels");
}

#[tokio::test]
async fn server_serves_pages_and_requires_a_token_for_the_api() {
    let data_directory = tempdir().unwrap();
    let server = Server::start(data_directory.path(), &[]).await;
    let page = server.build_anonymous_request("GET /visit").send().await.unwrap();
    assert_eq!(page.status(), 200);
    assert!(page.text().await.unwrap().contains("<p>"));
    for (route, status) in [
        ("GET /nowhere", 404),
        ("GET /images/map.png", 200),
        ("GET /images/shed.jpg", 200),
        ("GET /images/nowhere.png", 404),
        ("GET /api/openapi.json", 200),
        ("GET /api/agents", 401),
        ("POST /mcp", 401),
    ] {
        assert_eq!(
            server.build_anonymous_request(route).send().await.unwrap().status(),
            status,
            "{route}"
        );
    }
    let unauthorized = server
        .build_anonymous_request("GET /api/agents")
        .bearer_auth("guess")
        .send()
        .await
        .unwrap();
    assert_eq!(unauthorized.headers()["content-type"], "application/problem+json");
    assert_eq!(server.send_json("GET /api/agents/%73ite", json!(null)).await["id"], "site");
    let document = server.send_json("GET /api/openapi.json", json!(null)).await;
    assert_eq!(document["servers"][0]["url"], "/api");
    let not_found = server.send_json("GET /api/agents/a%2Fb%2541%20é", json!(null)).await;
    assert_eq!(not_found["detail"], "there is no agent `a/b%41 é` on this site");
}

#[tokio::test]
async fn runs_url_points_to_the_listening_address() {
    let data_directory = tempdir().unwrap();
    let server = Server::start(data_directory.path(), &[]).await;
    let cms = demo_cms::Cms::open(data_directory.path()).await.unwrap();
    let facts = site_agent_core::Host::site(&cms, &demo_cms::SITE.into()).await.unwrap();
    assert_eq!(facts.runs_url, Some(format!("{}/admin/agents#/runs/", server.url)));
}

#[tokio::test]
async fn session_cookie_is_rejected_cross_origin() {
    let data_directory = tempdir().unwrap();
    let server = Server::start(data_directory.path(), &[]).await;
    for (origin, status) in [(server.url.as_str(), 200), ("https://elsewhere.example", 403)] {
        let request = server
            .build_anonymous_request("POST /api/agent-settings/check-model")
            .header("origin", origin);
        let request =
            request.header("cookie", format!("theme=dark; demo_session={}", server.token));
        assert_eq!(request.send().await.unwrap().status(), status);
    }
}

#[tokio::test]
async fn api_body_limits_replace_the_framework_defaults() {
    let data_directory = tempdir().unwrap();
    let server = Server::start(data_directory.path(), &[]).await;
    // Larger than either framework's default body limit.
    let long_message_response = server.send_chat(&"x".repeat(3 << 20)).await;
    assert_eq!(long_message_response.status(), 422);
    let deeply_nested_request =
        server.build_request("POST /api/agents/site/tasks").body("[".repeat(1000));
    assert_eq!(deeply_nested_request.send().await.unwrap().status(), 413);
}

#[tokio::test]
async fn chat_streams_its_steps_and_run_task_succeeds() {
    let data_directory = tempdir().unwrap();
    let server = Server::start(data_directory.path(), &[]).await;
    let stream =
        read_until(&mut server.send_chat(demo_cms::QUALITY_CHECK).await, "RUN_FINISHED").await;
    assert!(stream.contains(r#""toolCallName":"audit_site""#), "{stream}");

    let form = json!({"name": "By HTTP", "instruction": demo_cms::QUALITY_CHECK});
    let task = server.send_json("POST /api/agents/site/tasks", form).await;
    let route = format!("POST /api/agent-tasks/{}/run?wait=60", task["id"].as_str().unwrap());
    assert_eq!(server.send_json(&route, json!(null)).await["status"], "succeeded");
}

#[tokio::test]
async fn mcp_tools_call_returns_structured_content() {
    let data_directory = tempdir().unwrap();
    let server = Server::start(data_directory.path(), &[]).await;
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_agent_tasks"}});
    let response = server.send_json("POST /mcp", call).await;
    assert!(response["result"]["structuredContent"]["items"][0]["id"].is_string(), "{response}");
}

/// Starts a chat on one instance, sends it `signal` mid-response, and asserts that a second
/// instance completes the run.
#[cfg(unix)]
async fn assert_failover(signal: &str, database_url: &str) {
    let data_directory = tempdir().unwrap();
    let model = StallingModel::start();
    let environment = [
        ("AGENT_MODEL", "openai-chat:mock"),
        ("AGENT_BASE_URL", &model.url),
        ("OPENAI_API_KEY", "mock-key"),
        ("AGENT_LEASE_SECONDS", "2"),
        ("AGENT_DRAIN_SECONDS", "1"),
        ("AGENT_DATABASE_URL", database_url),
    ];
    let mut first_server = Server::start(data_directory.path(), &environment).await;
    let mut stream = first_server.send_chat("What is the answer?").await;
    let partial_stream = read_until(&mut stream, model::FIRST_HALF).await;
    assert!(partial_stream.contains("TEXT_MESSAGE_CONTENT"));
    let second_server = Server::start(data_directory.path(), &environment).await;

    let exit_status = first_server.stop_with_signal(signal);
    if signal == "TERM" {
        assert!(exit_status.success(), "{exit_status}");
        read_until(&mut stream, r#""code":"interrupted""#).await;
    }
    let runs = second_server.send_json("GET /api/agent-runs?limit=1", json!(null)).await;
    let path = format!("/api/agent-runs/{}", runs["items"][0]["id"].as_str().unwrap());
    let mut stream =
        second_server.build_request(&format!("GET {path}/events")).send().await.unwrap();
    read_until(&mut stream, "RUN_FINISHED").await;
    let run = second_server.send_json(&format!("GET {path}"), json!(null)).await;
    assert_eq!(run["answer"], model::ANSWER);
    assert_eq!(run["attempts"], if signal == "TERM" { 1 } else { 2 });
}

#[cfg(unix)]
#[tokio::test]
async fn sigterm_closes_streams_and_releases_runs() {
    assert_failover("TERM", "").await;
}

#[cfg(unix)]
#[tokio::test]
#[ignore = "needs PostgreSQL: set TEST_DATABASE_URL to what `.ci/postgres start DIR` prints"]
async fn two_instances_on_postgres_finish_a_chat_whose_server_was_killed() {
    assert_failover(
        "KILL",
        &std::env::var("TEST_DATABASE_URL").expect("TEST_DATABASE_URL is not set"),
    )
    .await;
}
