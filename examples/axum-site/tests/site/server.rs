//! The server under test, as a child process.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use demo_cms::{Cms, Role};
use reqwest::{Client, RequestBuilder, Response};
use serde_json::{Value, json};

const BINARY: &str = env!(concat!("CARGO_BIN_EXE_", env!("CARGO_PKG_NAME")));

pub struct Server {
    child: Child,
    client: Client,
    pub url: String,
    /// The admin's bearer token.
    pub token: String,
}

impl Server {
    pub async fn start(data_directory: &Path, environment: &[(&str, &str)]) -> Self {
        let token =
            Cms::open(data_directory).await.unwrap().issue_token(Role::Admin).await.unwrap();
        let mut command = Command::new(BINARY);
        command.args(["--port", "0", "--data"]).arg(data_directory).stdout(Stdio::piped());
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("AGENT_")) {
            command.env_remove(name);
        }
        let mut child = command.envs(environment.iter().copied()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let url = lines.find_map(|line| line.strip_prefix("Listening on ").map(str::to_owned));
        let client =
            Client::builder().no_proxy().timeout(Duration::from_secs(120)).build().unwrap();
        Self { child, client, url: url.expect("the server did not start"), token }
    }

    /// `route` is a method and a path.
    pub fn build_anonymous_request(&self, route: &str) -> RequestBuilder {
        let (method, path) = route.split_once(' ').unwrap();
        self.client.request(method.parse().unwrap(), format!("{}{path}", self.url))
    }

    pub fn build_request(&self, route: &str) -> RequestBuilder {
        let request = self.build_anonymous_request(route).bearer_auth(&self.token);
        request
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
    }

    /// Sends no body if `body` is null.
    pub async fn send_json(&self, route: &str, body: Value) -> Value {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let text = self.build_request(route).body(body).send().await.unwrap().text().await.unwrap();
        serde_json::from_str(&text)
            .unwrap_or_else(|_| panic!("{route} returned invalid JSON: {text}"))
    }

    pub async fn send_chat(&self, text: &str) -> Response {
        // The token makes ids that no earlier test has used in a shared database.
        let message = json!({"id": self.token, "role": "user", "content": text});
        let input = json!({"threadId": self.token, "runId": "1", "messages": [message]});
        self.build_request("POST /api/agents/site/chat")
            .body(input.to_string())
            .send()
            .await
            .unwrap()
    }

    #[cfg(unix)]
    pub fn stop_with_signal(&mut self, signal: &str) -> std::process::ExitStatus {
        let kill = format!("kill -s {signal} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        self.child.wait().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub async fn read_until(stream: &mut Response, expected: &str) -> String {
    let mut text = String::new();
    while !text.contains(expected) {
        let chunk = stream.chunk().await.unwrap();
        text += &String::from_utf8_lossy(
            &chunk.unwrap_or_else(|| panic!("the stream ended without `{expected}`: {text}")),
        );
    }
    text
}
