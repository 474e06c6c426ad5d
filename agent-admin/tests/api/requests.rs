//! Validation of requests that are malformed, too large or cross-site.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytes::Bytes;
use futures_util::stream::{self, StreamExt};
use serde_json::{Value, json};
use site_agent_admin::api::Api;

use crate::support::{TestRequest, TestServer};

const CREATE_TASK_ROUTE: &str = "POST /agents/site/tasks";

fn build_task_form() -> Value {
    json!({"name": "Check", "instruction": "Check it."})
}

#[tokio::test]
async fn validation_problem_names_the_field() {
    let server = TestServer::new().await;
    let cases = [
        (json!({"name": null}), "name"),
        (json!({"name": " "}), "name"),
        (json!({"instruction": "x".repeat(4001)}), "instruction"),
        (json!({"shedule": {"kind": "daily", "time": "8:00"}}), "shedule"),
        (json!({"schedule": {"kind": "daily", "time": "25:00"}}), "schedule"),
        (json!({"recipients": {"emails": [7]}}), "recipients.emails[0]"),
        (json!({"recipients": {"mails": []}}), "recipients.mails"),
        (json!({"agent": "another"}), "agent"),
    ];
    for (overrides, field) in cases {
        let mut form = build_task_form();
        form.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
        server.send_json("admin", CREATE_TASK_ROUTE, form).await.assert_invalid_field(field);
    }
    server
        .send_json("admin", CREATE_TASK_ROUTE, json!({"name": "Check"}))
        .await
        .assert_invalid_field("instruction");
    let edit = json!({"revision": 1, "form": {"name": "Check"}});
    server
        .send_json("admin", "PUT /agent-tasks/any", edit)
        .await
        .assert_invalid_field("instruction");
    for (query, field) in [
        ("agent-runs?limit=many", "limit"),
        ("agent-runs?limit=0", "limit"),
        ("agent-usage?month=March", "month"),
    ] {
        server
            .build_request("admin", &format!("GET /{query}"))
            .send()
            .await
            .assert_invalid_field(field);
    }
    assert_eq!(server.get_json("admin", "/agent-tasks?cursor=&limit=").await["items"], json!([]));
}

#[tokio::test]
async fn request_body_must_be_one_json_object() {
    let server = TestServer::new().await;
    let post = |media_type, body: String| {
        server
            .build_request("admin", CREATE_TASK_ROUTE)
            .header("content-type", media_type)
            .bytes(body)
            .send()
    };
    for body in ["{", "[]", "null", "{} {}"] {
        post("application/json", body.into()).await.assert_problem(400, "malformed");
    }
    post("text/plain", build_task_form().to_string()).await.assert_problem(415, "not_json");
    post("Application/JSON; charset=utf-8", format!("\u{feff}\r\n{}\r\n", build_task_form()))
        .await
        .assert_status(201);
}

#[tokio::test]
async fn unknown_path_returns_404_and_unknown_method_405() {
    let server = TestServer::new().await;
    server
        .build_request("admin", "GET /agents/site/nothing")
        .send()
        .await
        .assert_problem(404, "not_found");
    server
        .build_request("admin", "GET /agent-runs/%00%ff")
        .send()
        .await
        .assert_problem(404, "not_found");
    let response = server.build_request("admin", "PATCH /agent-tasks/any").send().await;
    assert_eq!(response.headers["allow"], "GET, PUT, DELETE");
    response.assert_problem(405, "wrong_method");
}

/// Gives `request` an infinite body, and returns a counter of the kibibytes read from it.
fn attach_infinite_body(mut request: TestRequest) -> (TestRequest, Arc<AtomicUsize>) {
    let kibibytes_read = Arc::new(AtomicUsize::new(0));
    let counter = kibibytes_read.clone();
    let chunks = stream::repeat(Bytes::from_static(&[b' '; 1024]));
    request.body = chunks.inspect(move |_| _ = counter.fetch_add(1, Relaxed)).boxed();
    (request, kibibytes_read)
}

#[tokio::test]
async fn read_json_stops_at_the_body_limit() {
    let server = TestServer::new().await;
    for (route, limit) in [(CREATE_TASK_ROUTE, 1024), ("POST /agents/site/chat", 16 * 1024)] {
        let (request, kibibytes_read) = attach_infinite_body(server.build_request("admin", route));
        request.send().await.assert_problem(413, "too_large");
        assert_eq!(kibibytes_read.load(Relaxed), limit + 1);
    }
    let (request, kibibytes_read) = attach_infinite_body(
        server.build_request("admin", CREATE_TASK_ROUTE).header("content-length", "2000000"),
    );
    request.send().await.assert_problem(413, "too_large");
    assert_eq!(kibibytes_read.load(Relaxed), 0);

    let (mut request, kibibytes_read) =
        attach_infinite_body(server.build_request("admin", CREATE_TASK_ROUTE));
    request.caller = None;
    request.send().await.assert_problem(401, "not_signed_in");
    assert_eq!(kibibytes_read.load(Relaxed), 0);
}

#[tokio::test]
async fn json_complexity_limits_ignore_string_contents() {
    let server = TestServer::new().await;
    for value in ["[".repeat(100_000), format!("[{}0]", "0,".repeat(200_000))] {
        let request = server.build_request("admin", CREATE_TASK_ROUTE).json(&build_task_form());
        request
            .bytes(format!(r#"{{"precheck": {value}}}"#))
            .send()
            .await
            .assert_problem(413, "too_large");
    }
    let form = json!({"name": "\\", "instruction": "\"[{".repeat(100)});
    server.send_json("admin", CREATE_TASK_ROUTE, form).await.assert_status(201);
}

#[tokio::test]
async fn cross_site_check_rejects_untrusted_origins() {
    let mut server = TestServer::new().await;
    server.api = server.api.trust_origin("https://Admin.example/");
    let cases = [
        (Some("same-origin"), Some("https://behind-a-proxy.example"), true),
        (Some("same-site"), Some("https://blog.cms.example"), false),
        (Some("cross-site"), Some("https://elsewhere.example"), false),
        (Some("cross-site"), None, false),
        (Some("cross-site"), Some("https://admin.example"), true),
        (Some("cross-site"), Some("https://admin.example.elsewhere.example"), false),
        (None, Some("https://cms.example"), true),
        (None, Some("https://cms.example:8443"), false),
        (None, Some("null"), false),
        (None, None, true),
    ];
    for (fetch_site, origin, is_allowed) in cases {
        let headers = [("sec-fetch-site", fetch_site), ("origin", origin)];
        let headers = headers.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let request = server.build_request("admin", CREATE_TASK_ROUTE).json(&build_task_form());
        let response = headers
            .fold(request, |request, (name, value)| request.header(name, value))
            .send()
            .await;
        assert_eq!(
            response.status,
            if is_allowed { 201 } else { 403 },
            "{fetch_site:?} {origin:?}"
        );
    }
    assert_eq!(
        server.get_json("admin", "/agent-tasks").await["items"].as_array().unwrap().len(),
        4
    );
}

#[tokio::test]
async fn sign_in_error_returns_503_without_its_message() {
    let server = TestServer::new().await;
    let request = http::Request::get("/agents").body(stream::empty::<Result<Bytes, ()>>()).unwrap();
    let response = server.api.handle(request, async { Err("password=hunter2".into()) }).await;
    assert_eq!(response.status(), 503);
    assert!(!format!("{:?}", response.body()).contains("hunter2"));
}

#[test]
fn openapi_references_resolve_and_names_are_unique() {
    let document = Api::openapi();
    let document_text = document.to_string();
    for reference in document_text.split(r##""$ref":"#"##).skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
    let mut names = Vec::from_iter(
        document_text
            .split(r#""operationId":""#)
            .skip(1)
            .map(|rest| rest.split('"').next().unwrap()),
    );
    let operation_count = names.len();
    names.sort_unstable();
    names.dedup();
    assert_eq!(names.len(), operation_count);
    assert!(names.contains(&"edit_task"));
    // schemars appends a number to disambiguate two types with the same name.
    let schemas = document["components"]["schemas"].as_object().unwrap().keys();
    assert_eq!(Vec::from_iter(schemas.filter(|name| name.contains(char::is_numeric))), [""; 0]);
}

#[tokio::test]
async fn request_exactly_at_its_limits_is_accepted() {
    let server = TestServer::new().await;
    let post = async |route, body: String| {
        server.build_request("admin", route).json(&build_task_form()).bytes(body).send().await
    };
    let pad_json = |body: Value, bytes: usize| {
        let json = body.to_string();
        " ".repeat(bytes - json.len()) + &json
    };
    post(CREATE_TASK_ROUTE, pad_json(build_task_form(), 1 << 20)).await.assert_status(201);
    let message = json!({"id": "m", "role": "user", "content": "Hi"});
    let chat =
        |state| json!({"threadId": "t", "runId": "r", "messages": [message], "state": state});
    let deep = (1..32).fold(json!(0), |inner, _| json!([inner]));
    let wide = json!(vec![0; 99_990]);
    for body in
        [pad_json(chat(json!({})), 16 << 20), chat(deep).to_string(), chat(wide).to_string()]
    {
        assert_eq!(post("POST /agents/site/chat", body).await.status, 200);
    }

    let id = server
        .send_json("admin", CREATE_TASK_ROUTE, build_task_form())
        .await
        .assert_status(201)["id"]
        .take();
    let run = async |wait| {
        let route = format!("POST /agent-tasks/{}/run?wait={wait}", id.as_str().unwrap());
        server.build_request("admin", &route).send().await
    };
    run(600).await.assert_status(200);
    run(601).await.assert_invalid_field("wait");
    run(u64::MAX).await.assert_invalid_field("wait");
}
