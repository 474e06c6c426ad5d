//! Unknown and repeated query parameters and body fields are refused on every route.

use serde_json::{Value, json};
use site_agent_admin::api::Api;

use crate::support::{TestResponse, TestServer, get_str};

/// The schemas whose objects accept any field: AG-UI's own.
const OPEN_SCHEMAS: [&str; 2] = ["AgUiMessageInput", "RunAgentInput"];
/// The operations whose body accepts any top-level field.
const OPEN_OPERATIONS: [&str; 2] = ["chat", "invoke"];

/// Every route as `METHOD /path`, with its OpenAPI operation. Path parameters are placeholders.
fn list_operations() -> Vec<(String, Value)> {
    let mut operations = Vec::new();
    for (path, methods) in Api::openapi()["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let route = format!("{} {}", method.to_uppercase(), path.replace(['{', '}'], ""));
            operations.push((route, operation.clone()));
        }
    }
    operations
}

#[track_caller]
fn assert_invalid(response: TestResponse, field: &str, reason: &str, route: &str) {
    assert_eq!(response.status, 422, "{route}: {}", response.text);
    let problem = response.assert_problem(422, "invalid");
    assert_eq!(problem["field"], field, "{route}: {problem}");
    assert!(get_str(&problem["detail"]).contains(reason), "{route}: {problem}");
}

#[tokio::test]
async fn only_static_files_are_missing_from_the_openapi_document() {
    let server = TestServer::new().await;
    let document = Api::openapi();
    let mut paths = server.api.paths();
    paths.retain(|path| document["paths"].get(path).is_none());
    assert_eq!(paths, ["/agent-preview.html", "/agent-ui.js", "/openapi.json"]);
    for path in paths {
        assert_eq!(
            server.build_request("admin", &format!("GET {path}?v=2")).send().await.status,
            200
        );
    }
}

#[tokio::test]
async fn every_route_refuses_an_unknown_query_parameter() {
    let server = TestServer::new().await;
    for (route, _) in list_operations() {
        for query in ["bogus=1", "bogus=", "bogus", "b%6Fgus=1"] {
            let response = server.build_request("admin", &format!("{route}?{query}")).send().await;
            assert_invalid(response, "bogus", "is not a known query parameter", &route);
        }
    }
}

#[tokio::test]
async fn every_route_refuses_a_repeated_query_parameter() {
    let server = TestServer::new().await;
    for (route, operation) in list_operations() {
        let parameters = operation["parameters"].as_array().unwrap();
        for parameter in parameters.iter().filter(|parameter| parameter["in"] == "query") {
            let name = get_str(&parameter["name"]);
            for query in [format!("{name}=1&{name}=1"), format!("{name}=&{name}=1")] {
                let response =
                    server.build_request("admin", &format!("{route}?{query}")).send().await;
                assert_invalid(response, name, "is given twice", &route);
            }
        }
    }
}

#[tokio::test]
async fn every_route_refuses_an_unknown_body_field() {
    let server = TestServer::new().await;
    for (route, operation) in list_operations() {
        if !OPEN_OPERATIONS.contains(&get_str(&operation["operationId"])) {
            let response = server.send_json("admin", &route, json!({"bogus": null})).await;
            assert_invalid(response, "bogus", "is not a known field", &route);
        }
        server.send_json("admin", &route, json!(["bogus"])).await.assert_problem(400, "malformed");
    }
}

#[tokio::test]
async fn route_without_a_body_accepts_only_an_empty_object() {
    let server = TestServer::new().await;
    let form = json!({"name": "Check", "instruction": "Check it."});
    let task = server.send_json("admin", "POST /agents/site/tasks", form).await.assert_status(201);
    let path = format!("/agent-tasks/{}", get_str(&task["id"]));
    let route = format!("POST {path}/pause");
    server
        .send_json("admin", &route, json!({"until": "Monday"}))
        .await
        .assert_invalid_field("until");
    assert_eq!(server.get_json("admin", &path).await["form"]["paused"], false);
    assert_eq!(
        server.send_json("admin", &route, json!({})).await.assert_status(200)["form"]["paused"],
        true
    );
}

#[tokio::test]
async fn unknown_fields_are_refused_in_nested_and_tagged_types() {
    let server = TestServer::new().await;
    let build_form = |on: Value| json!({"name": "New", "triggers": [{"name": "T", "on": on}]});
    let cases = [
        (build_form(json!({"kind": "drop", "knds": ["page"]})), "triggers[0].on.knds"),
        (build_form(json!({"kind": "drop", "event": "saved"})), "triggers[0].on.event"),
        (build_form(json!({"kind": "endpoint", "kinds": []})), "triggers[0].on.kinds"),
        (json!({"name": "New", "budget": {"tokens": 1}}), "budget.tokens"),
        (json!({"name": "New", "chat": {"needs": "edit", "or": "publish"}}), "chat.or"),
    ];
    for (form, field) in cases {
        server.send_json("admin", "POST /agents", form.clone()).await.assert_invalid_field(field);
        let edit = json!({"revision": 1, "form": form});
        server.send_json("admin", "PUT /agents/site", edit).await.assert_invalid_field(field);
        let template = json!({"form": {"name": "Parent"}, "specialists": [{"form": form}]});
        let response = server.send_json("admin", "POST /agent-imports", template).await;
        response.assert_invalid_field(&format!("specialists[0].form.{field}"));
    }
    let body = json!({"schedule": {"kind": "daily", "time": "8:00", "zone": null}});
    server
        .send_json("admin", "POST /agent-schedules/preview", body)
        .await
        .assert_invalid_field("schedule.zone");
}

#[tokio::test]
async fn repeated_map_key_is_refused() {
    let server = TestServer::new().await;
    let body = r#"{"name": "New", "actions": {"draft_page": "off", "draft_page": "allow"}}"#;
    let request =
        server.build_request("admin", "POST /agents").header("content-type", "application/json");
    let response = request.bytes(body).send().await;
    assert_invalid(response, "actions.draft_page", "is given twice", "POST /agents");
}

#[tokio::test]
async fn chat_accepts_unknown_ag_ui_fields_but_not_unknown_forwarded_props() {
    let server = TestServer::new().await;
    let send_chat = async |forwarded_props: Value| {
        let input = json!({
            "threadId": "t",
            "runId": "1",
            "futureField": {"any": 1},
            "messages": [{"id": "1", "role": "user", "content": "Hi", "name": "Ada"}],
            "forwardedProps": forwarded_props,
        });
        server.send_json("admin", "POST /agents/site/chat", input).await
    };
    send_chat(json!({"sreen": "Pages"})).await.assert_invalid_field("forwardedProps.sreen");
    let items = json!({"items": [{"kind": "page", "id": "1", "titel": "Home"}]});
    send_chat(items).await.assert_invalid_field("forwardedProps.items[0].titel");
    for forwarded_props in [json!(null), json!({}), json!({"screen": "Pages"})] {
        assert_eq!(send_chat(forwarded_props).await.status, 200);
    }
}

#[tokio::test]
async fn allow_query_parameter_accepts_only_that_name() {
    let mut server = TestServer::new().await;
    server.api = server.api.allow_query_parameter("tenant");
    server.get_json("admin", "/agent-runs?tenant=main&limit=1").await;
    server
        .build_request("admin", "GET /agent-runs?tenant=main&page=2")
        .send()
        .await
        .assert_invalid_field("page");
}

#[test]
fn openapi_input_schemas_forbid_additional_properties() {
    let document = Api::openapi();
    for (name, schema) in document["components"]["schemas"].as_object().unwrap() {
        let variants = schema["oneOf"].as_array().into_iter().flatten();
        for object in variants.chain([schema]).filter(|object| object["properties"].is_object()) {
            if name.ends_with("Input") {
                let is_open = OPEN_SCHEMAS.contains(&name.as_str());
                assert_eq!(object["additionalProperties"], is_open, "{name}");
            }
        }
    }
}
