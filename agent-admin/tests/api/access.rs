//! Authorization: every route is called by each kind of unauthorized user.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use site_agent_admin::api::{Api, Caller};
use site_agent_core::{Access, Mode};

use crate::support::{TestResponse, TestServer, get_last_run_state, get_str};

/// Appears in all data that only the author and more privileged users may read.
const PRIVATE_MARKER: &str = "AUTHORS-OWN";
/// Appears in all data that only users of the site `main` may read.
const INTERNAL_MARKER: &str = "MAIN-ONLY";

/// Each route, the least privileged user who may call it on the fixture, and its body. `viewer`
/// means that any user of the site may call it, and receives only their own data.
const ROUTES: &[(&str, &str, &str)] = &[
    ("GET /agent-session", "viewer", ""),
    ("GET /agent-settings", "viewer", ""),
    ("PUT /agent-settings", "admin", r#"{"revision": 1, "form": {"mode": "off"}}"#),
    ("POST /agent-settings/check-model", "manager", ""),
    ("GET /agent-usage", "manager", ""),
    ("GET /agent-webhooks", "admin", ""),
    ("POST /agent-webhooks", "admin", r#"{"url": "hook"}"#),
    ("DELETE /agent-webhooks/{webhook}", "admin", ""),
    ("GET /agent-tools", "viewer", ""),
    ("GET /agent-triggers", "viewer", ""),
    ("GET /agent-templates", "viewer", ""),
    ("GET /agent-suggestions", "viewer", ""),
    ("GET /agent-connections", "admin", ""),
    ("POST /agent-connections", "admin", r#"{"name": "new", "url": "https://new.example/mcp"}"#),
    ("DELETE /agent-connections/{connection}", "admin", ""),
    ("POST /agent-connections/{connection}/refresh", "admin", ""),
    ("PUT /agent-connections/{connection}/tools/{tool}", "admin", r#"{"risk": "read"}"#),
    ("GET /agent-audit", "manager", ""),
    ("GET /agent-people/{user}", "author", ""),
    ("DELETE /agent-people/{user}", "admin", ""),
    ("GET /agent-fleet", "operator", ""),
    ("GET /agents", "viewer", ""),
    ("POST /agents", "admin", r#"{"name": "New"}"#),
    ("GET /agents/{agent}", "viewer", ""),
    ("PUT /agents/{agent}", "manager", r#"{"revision": 1, "form": {"name": "New"}}"#),
    ("DELETE /agents/{agent}", "manager", ""),
    (
        "POST /agents/{agent}/specialists",
        "admin",
        r#"{"name": "New", "actions": {"draft_page": "off"}}"#,
    ),
    ("GET /agents/{agent}/history", "manager", ""),
    ("GET /agents/{agent}/changes?before=1&after=1", "manager", ""),
    ("POST /agents/{agent}/restore", "manager", r#"{"revision": 1}"#),
    ("GET /agents/{agent}/export", "manager", ""),
    ("POST /agent-imports", "admin", r#"{"form": {"name": "New"}}"#),
    ("POST /agents/{agent}/invoke", "author", ""),
    (
        "POST /agents/{agent}/send",
        "author",
        r#"{"how": "drop", "items": [{"kind": "page", "id": "1"}]}"#,
    ),
    ("GET /agent-send-targets?how=drop&kind=page", "viewer", ""),
    (
        "POST /agents/{agent}/chat",
        "viewer",
        r#"{"threadId": "{thread}", "runId": "1", "messages": [{"id": "1", "role": "user", "content": "Hi"}]}"#,
    ),
    (
        "POST /agents/{agent}/chat",
        "author",
        r#"{"threadId": "t", "runId": "1", "messages": [{"id": "{chat}-q", "role": "user", "content": "Hi"}]}"#,
    ),
    ("GET /agents/{agent}/threads", "viewer", ""),
    ("GET /agent-threads/{thread}", "author", ""),
    ("DELETE /agent-threads/{thread}", "author", ""),
    ("GET /agent-threads/{thread}/runs", "viewer", ""),
    ("GET /agent-threads/{thread}/proposals", "author", ""),
    ("PUT /agent-threads/{thread}/checklist/{item}", "author", r#"{"status": "skipped"}"#),
    ("GET /agent-tasks", "viewer", ""),
    ("GET /agents/{agent}/tasks", "viewer", ""),
    ("POST /agents/{agent}/tasks", "viewer", r#"{"name": "New", "instruction": "Do it."}"#),
    ("GET /agent-tasks/{task}", "author", ""),
    (
        "PUT /agent-tasks/{task}",
        "author",
        r#"{"revision": 1, "form": {"name": "New", "instruction": "Do it."}}"#,
    ),
    ("DELETE /agent-tasks/{task}", "author", ""),
    ("POST /agent-tasks/{task}/pause", "author", ""),
    ("POST /agent-tasks/{task}/resume", "author", ""),
    ("POST /agent-tasks/{task}/duplicate", "author", ""),
    ("POST /agent-tasks/{task}/run", "author", ""),
    ("POST /agent-tasks/{task}/dry-run", "author", ""),
    ("GET /agent-tasks/{task}/runs", "viewer", ""),
    (
        "POST /agent-schedules/preview",
        "viewer",
        r#"{"schedule": {"kind": "daily", "time": "8:00"}}"#,
    ),
    ("GET /agent-runs", "viewer", ""),
    ("GET /agents/{agent}/runs", "viewer", ""),
    ("GET /agent-runs/{run}", "author", ""),
    ("GET /agent-runs/{run}/events", "author", ""),
    ("GET /agent-runs/{run}/findings", "author", ""),
    ("POST /agent-runs/{run}/findings/{finding}/dismiss", "manager", ""),
    ("GET /agent-dismissals", "viewer", ""),
    ("DELETE /agent-dismissals/{dismissal}", "editor", ""),
    ("GET /agent-runs/{run}/report", "author", ""),
    ("GET /agent-runs/{run}/proposals", "author", ""),
    ("POST /agent-runs/{run}/stop", "author", ""),
    ("POST /agent-runs/{run}/undo", "author", ""),
    ("GET /agent-proposals", "viewer", ""),
    ("GET /agent-proposals/{proposal}", "author", ""),
    ("GET /agent-proposals/{proposal}/may-accept", "author", ""),
    ("POST /agent-proposals/{proposal}/accept", "author", ""),
    ("POST /agent-proposals/{proposal}/decline", "author", ""),
    (
        "POST /agent-proposals/{proposal}/edit",
        "author",
        r#"{"arguments": {"path": "/faq", "body": "Hi"}}"#,
    ),
    ("POST /agent-proposals/{proposal}/ask-an-admin", "author", ""),
];

/// An agent on the site `main`, with the author's task, run, thread, checklist and proposal.
struct Fixture {
    server: TestServer,
    placeholders: Vec<(&'static str, String)>,
    agent_user: String,
}

impl Fixture {
    async fn new() -> Self {
        let server = TestServer::new().await;
        server.agents.site("other").set_mode("admin", Mode::Write).await.unwrap();
        for permission in ["agents.use", "content.read", "content.draft"] {
            server.host.grant("another author", permission);
        }
        server.host.grant("author", "start");
        let build_trigger = |kind| json!({"name": kind, "on": {"kind": kind}, "instruction": "Go.", "permission": "start"});
        let form = json!({
            "name": "Helper",
            "description": INTERNAL_MARKER,
            "actions": {"draft_page": Access::Ask},
            "triggers": [build_trigger("endpoint"), build_trigger("drop")],
        });
        let agent = server.send_json("admin", "POST /agents", form).await.assert_status(201);
        let form = json!({"name": PRIVATE_MARKER, "instruction": format!("READ {PRIVATE_MARKER}")});
        for index in 0..2 {
            let path = format!("/{PRIVATE_MARKER}-{index}");
            server.host.edit_page("main", &path, |page| page.published = Some("lorem".into()));
        }
        let task =
            server.send_json("author", "POST /agents/helper/tasks", form).await.assert_status(201);
        let run = server.site.run_task("author", &get_str(&task["id"]).into()).await.unwrap();
        let dismissal = server.site.dismiss_finding("manager", &run.id, 0).await.unwrap();
        server
            .build_chat_with("helper", "author", "t", &format!("PLAN {PRIVATE_MARKER}"))
            .collect_frames()
            .await;
        let frames = server
            .build_chat_with("helper", "author", "t", &format!("DRAFT {PRIVATE_MARKER}"))
            .collect_frames()
            .await;
        let chat = get_last_run_state(&frames);
        let inbox = server.get_json("author", "/agent-proposals").await;
        let connection_form =
            json!({"name": "crm", "url": "https://crm.example/mcp", "token": PRIVATE_MARKER});
        let connection = server
            .send_json("admin", "POST /agent-connections", connection_form)
            .await
            .assert_status(201);
        let placeholders = vec![
            ("{connection}", "crm".into()),
            ("{tool}", get_str(&connection["tools"][0]["name"]).into()),
            ("{agent}", get_str(&agent["id"]).into()),
            ("{task}", get_str(&task["id"]).into()),
            ("{run}", run.id.to_string()),
            ("{chat}", get_str(&chat["id"]).into()),
            ("{thread}", get_str(&chat["thread"]).into()),
            ("{proposal}", get_str(&inbox["items"][0]["id"]).into()),
            ("{webhook}", server.site.add_webhook("admin", "hook").await.unwrap()),
            ("{user}", "author".into()),
            ("{item}", "1".into()),
            ("{finding}", "1".into()),
            ("{dismissal}", dismissal.id),
        ];
        Self { agent_user: get_str(&agent["user"]).into(), server, placeholders }
    }

    async fn send_as(&self, caller: Option<Caller>, route: &str, body: &str) -> TestResponse {
        let substitute_ids = |text: &str| {
            self.placeholders
                .iter()
                .fold(text.to_owned(), |text, (name, id)| text.replace(name, id))
        };
        let mut request = self
            .server
            .build_request("", &substitute_ids(route))
            .header("content-type", "application/json");
        request.caller = caller;
        request.bytes(substitute_ids(body)).send().await
    }

    async fn capture_state(&self) -> [Value; 4] {
        let get = |path| self.server.get_json("admin", path);
        [
            get("/agent-people/author").await,
            get("/agents").await,
            get("/agent-connections").await,
            get("/agent-dismissals").await,
        ]
    }
}

#[test]
fn access_table_covers_every_openapi_route() {
    let document = Api::openapi();
    let documented = document["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods
            .as_object()
            .unwrap()
            .keys()
            .map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    let tested = ROUTES.iter().map(|(route, ..)| route.split('?').next().unwrap().to_owned());
    assert_eq!(BTreeSet::from_iter(documented), BTreeSet::from_iter(tested));
}

#[tokio::test]
async fn every_route_serves_only_authorized_users() {
    let build_main_caller = |user: &str| Some(Caller::new("main", user));
    for &(route, authorized_user, body) in ROUTES {
        let fixture = Fixture::new().await;
        let initial_state = fixture.capture_state().await;
        let send_as = |caller| fixture.send_as(caller, route, body);

        assert_eq!(send_as(None).await.status, 401, "{route} as nobody");
        for user in [&fixture.agent_user, "someone of another site"] {
            assert_eq!(send_as(build_main_caller(user)).await.status, 403, "{route} as {user}");
        }
        for user in ["viewer", "another author"] {
            let response = send_as(build_main_caller(user)).await;
            let expected = if authorized_user == "viewer" { 200..300 } else { 403..405 };
            assert!(expected.contains(&response.status), "{route} as {user}: {response:?}");
            assert!(!response.text.contains(PRIVATE_MARKER), "{route} as {user}: {response:?}");
        }
        let response = send_as(Some(Caller::new("other", "admin"))).await;
        let has_leak =
            response.text.contains(PRIVATE_MARKER) || response.text.contains(INTERNAL_MARKER);
        assert!(
            !has_leak && response.status < 500,
            "{route} as another site's admin: {response:?}"
        );
        assert!(authorized_user != "operator" || response.status == 403);
        assert_eq!(fixture.capture_state().await, initial_state, "{route}");

        let operator = Some(Caller::new("main", "viewer").operator(true));
        let response = send_as(if authorized_user == "operator" {
            operator
        } else {
            build_main_caller(authorized_user)
        })
        .await;
        assert!(response.status < 300, "{route} as {authorized_user}: {response:?}");
        for internal_field in ["kept", "timing", "told", "alias", "by_admin"] {
            assert!(
                !response.text.contains(&format!(r#""{internal_field}":"#)),
                "{route}: {internal_field}"
            );
        }
    }
}
