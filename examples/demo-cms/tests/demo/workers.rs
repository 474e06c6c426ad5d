//! `agents work` and `agents stop`, with processes that are killed while a model is answering.

use std::process::Child;

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response};

use crate::binary::{DemoCli, MockServer, wait_for_stdout};

pub fn spawn_with_model(demo: &DemoCli, model: &MockServer, args: &[&str]) -> Child {
    let environment = [
        ("AGENT_MODEL", "openai-chat:slow"),
        ("AGENT_BASE_URL", &model.url),
        ("AGENT_LEASE_SECONDS", "2"),
    ];
    demo.spawn(&environment, args)
}

pub fn send_reply(request: Request, delta: Value, finish_reason: &str) {
    let chunk = json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]});
    let response = Response::from_string(format!("data: {chunk}\n\ndata: [DONE]\n\n"));
    let content_type: Header = "content-type: text/event-stream".parse().unwrap();
    request.respond(response.with_header(content_type)).unwrap();
}

fn send_create_entity_call(request: Request) {
    let arguments = json!({"title": "Owls", "body": "They hoot."}).to_string();
    let function = json!({"name": "create_entity", "arguments": arguments});
    let call = json!({"index": 0, "id": "call_1", "type": "function", "function": function});
    send_reply(request, json!({"tool_calls": [call]}), "tool_calls");
}

pub fn kill_child(mut child: Child) {
    child.kill().unwrap();
    child.wait().unwrap();
}

/// Runs a worker until idle, checks that the model receives the draft's tool result, and returns
/// the completed run.
fn finish_with_worker(demo: &DemoCli, model: &MockServer) -> Value {
    let worker = spawn_with_model(demo, model, &["agents", "work", "--until-idle"]);
    let (request, body) = model.receive_request();
    assert_eq!(body["messages"].as_array().unwrap().last().unwrap()["role"], "tool");
    send_reply(request, json!({"content": "Drafted."}), "stop");
    wait_for_stdout(worker);

    let pages = demo.run_for_json(&["pages"]);
    let owls = pages.as_array().unwrap().iter().filter(|page| page["title"] == "Owls");
    assert_eq!(Vec::from_iter(owls.map(|page| &page["status"])), ["in_review"]);
    let [run] = &*demo.run_for_json(&["agents", "runs"]).as_array().unwrap().clone() else {
        panic!("expected exactly one run")
    };
    assert_eq!((&run["status"], &run["answer"]), (&json!("succeeded"), &json!("Drafted.")));
    run.clone()
}

#[test]
fn worker_resumes_a_killed_run_without_duplicating_its_draft() {
    let demo = DemoCli::new();
    let model = MockServer::new();
    let ask_process = spawn_with_model(&demo, &model, &["ask", "Draft a post about owls"]);
    send_create_entity_call(model.receive_request().0);
    let _unanswered = model.receive_request();
    kill_child(ask_process);
    assert_eq!(demo.run_for_json(&["agents", "runs"])[0]["status"], "running");
    assert_eq!(finish_with_worker(&demo, &model)["attempts"], 2);
}

#[cfg(unix)]
#[test]
fn signalled_worker_commits_its_step_and_releases_the_run() {
    use std::io::{BufRead, BufReader};

    use rustix::process::{Pid, Signal, kill_process};

    for (signal, args) in [
        (Signal::TERM, &["agents", "work"][..]),
        (Signal::INT, &["agents", "work", "--until-idle"]),
    ] {
        let demo = DemoCli::new();
        let model = MockServer::new();
        let ask_process = spawn_with_model(&demo, &model, &["ask", "Draft a post about owls"]);
        let _unanswered = model.receive_request();
        kill_child(ask_process);

        let mut worker = spawn_with_model(&demo, &model, args);
        let (request, _) = model.receive_request();
        kill_process(Pid::from_child(&worker), signal).unwrap();
        let mut lines = BufReader::new(worker.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().starts_with("Finishing")));
        send_create_entity_call(request);
        wait_for_stdout(worker);
        assert_eq!(finish_with_worker(&demo, &model)["attempts"], 2);
    }
}

#[test]
fn stop_cancels_a_run_in_another_process() {
    let demo = DemoCli::new();
    let model = MockServer::new();
    let ask_process = spawn_with_model(&demo, &model, &["ask", "Hello"]);
    let _unanswered = model.receive_request();
    let runs = demo.run_for_json(&["agents", "runs"]);
    assert_eq!(
        demo.run_for_json(&["agents", "stop", runs[0]["id"].as_str().unwrap()])["status"],
        "stopped"
    );
    assert_eq!(ask_process.wait_with_output().unwrap().status.code(), Some(1));
}
