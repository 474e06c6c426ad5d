//! Tasks, their runs and the site's settings.

use serde_json::json;

use crate::support::{TestServer, get_str};

#[tokio::test]
async fn task_routes_create_edit_run_and_delete_a_task() {
    let server = TestServer::new().await;
    let schedule = json!({"kind": "weekly", "days": [1], "time": "08:00"});
    let form = json!({"name": "Check", "instruction": "READ it.", "schedule": schedule});
    let task = server.send_json("author", "POST /agents/site/tasks", form).await.assert_status(201);
    let path = format!("/agent-tasks/{}", get_str(&task["id"]));

    let preview =
        server.send_json("author", "POST /agent-schedules/preview", json!({"schedule": schedule}));
    let preview = preview.await.assert_status(200);
    assert_eq!(
        (&preview["words"], &preview["next_runs"][0]),
        (&task["schedule_words"], &task["next_run"])
    );
    assert_eq!(preview["next_runs"].as_array().unwrap().len(), 3);

    let mut edit = json!({"revision": task["revision"], "form": task["form"]});
    edit["form"]["name"] = "Weekly check".into();
    let edited =
        server.send_json("author", &format!("PUT {path}"), edit.clone()).await.assert_status(200);
    assert_eq!(edited["form"]["name"], "Weekly check");
    server.send_json("author", &format!("PUT {path}"), edit).await.assert_problem(409, "conflict");

    let post =
        |action: &str| server.build_request("author", &format!("POST {path}/{action}")).send();
    assert_eq!(post("pause").await.assert_status(200)["next_run"], json!(null));
    assert_eq!(post("resume").await.assert_status(200)["next_run"], task["next_run"]);
    assert_eq!(post("duplicate").await.assert_status(201)["form"]["name"], "Weekly check (copy)");

    let run = post("run?wait=60").await.assert_status(200);
    let run_detail =
        server.get_json("author", &format!("/agent-runs/{}", get_str(&run["id"]))).await;
    assert_eq!(
        (&run_detail["status"], &run_detail["steps"][0]["tool"]),
        (&json!("succeeded"), &json!("read_page"))
    );
    let report =
        server.get_json("author", &format!("/agent-runs/{}/report", get_str(&run["id"]))).await;
    assert!(get_str(&report["html"]).contains("<p>It is all done.</p>"));
    assert_eq!(report["html"], run_detail["report_html"]);
    assert!(server.get_json("manager", "/agent-usage").await[0]["tokens"].as_u64() > Some(0));

    server.build_request("author", &format!("DELETE {path}")).send().await.assert_status(204);
    server
        .build_request("author", &format!("GET {path}"))
        .send()
        .await
        .assert_problem(404, "not_found");
    assert_eq!(
        server.get_json("author", &format!("{path}/runs")).await["items"][0]["id"],
        run["id"]
    );
}

#[tokio::test(start_paused = true)]
async fn run_task_returns_202_after_the_wait_timeout_and_stop_run_cancels_it() {
    let server = TestServer::new().await;
    let form = json!({"name": "Long", "instruction": "SLOW"});
    let task = server.send_json("author", "POST /agents/site/tasks", form).await.assert_status(201);
    let run_route = format!("POST /agent-tasks/{}/run", get_str(&task["id"]));
    server
        .build_request("author", &format!("{run_route}?wait=601"))
        .send()
        .await
        .assert_invalid_field("wait");
    let run = server
        .build_request("author", &format!("{run_route}?wait=5"))
        .send()
        .await
        .assert_status(202);

    let path = format!("/agent-runs/{}", get_str(&run["id"]));
    server.build_request("author", &format!("POST {path}/stop")).send().await.assert_status(204);
    let frames =
        server.build_request("author", &format!("GET {path}/events")).collect_frames().await;
    assert_eq!(frames.last().unwrap().event["outcome"]["type"], "cancelled");
    assert_eq!(
        server.get_json("author", "/agent-runs").await["items"].as_array().unwrap().len(),
        1
    );
}

#[tokio::test]
async fn list_tasks_pagination_returns_every_item_once() {
    let server = TestServer::new().await;
    for index in 0..7 {
        let form = json!({"name": index.to_string(), "instruction": "Do it."});
        server.send_json("author", "POST /agents/site/tasks", form).await.assert_status(201);
    }
    let mut names = String::new();
    let mut cursor = Some(String::new());
    while let Some(page_cursor) = cursor {
        let page =
            server.get_json("author", &format!("/agent-tasks?limit=3&cursor={page_cursor}")).await;
        names.extend(
            page["items"].as_array().unwrap().iter().map(|task| get_str(&task["form"]["name"])),
        );
        cursor = page["next"].as_str().map(Into::into);
    }
    assert_eq!(names, "6543210");
}

#[tokio::test]
async fn get_session_reports_the_user_permissions() {
    let server = TestServer::new().await;
    for (user, expected) in
        [("author", [false, false]), ("manager", [true, false]), ("admin", [true, true])]
    {
        let session = server.get_json(user, "/agent-session").await;
        assert_eq!(json!([session["may_manage"], session["may_administer"]]), json!(expected));
        assert_eq!(
            (&session["mode"], &session["models"][0]["name"]),
            (&json!("write"), &json!("default"))
        );
    }
    server.agents.set_enabled("operator", false).await.unwrap();
    assert_eq!(server.get_json("viewer", "/agent-session").await["instance_enabled"], false);
    server.build_chat("author", "t", "Hi").send().await.assert_problem(409, "off");
}

#[tokio::test]
async fn check_model_returns_200_with_the_problem_of_a_failing_model() {
    let server = TestServer::new().await;
    let check = server
        .build_request("manager", "POST /agent-settings/check-model")
        .send()
        .await
        .assert_status(200);
    assert!(get_str(&check["problem"]).contains("without calling the tool"), "{check}");
}

#[tokio::test]
async fn create_task_rejects_a_body_agent_that_differs_from_the_path() {
    let server = TestServer::new().await;
    server.send_json("admin", "POST /agents", json!({"name": "Helper"})).await.assert_status(201);
    server
        .send_json("admin", "POST /agents/site/specialists", json!({"name": "Aide"}))
        .await
        .assert_status(201);
    let build_form =
        |agent: &str| json!({"name": "Check", "instruction": "Do it.", "agent": agent});
    for (path_agent, body_agent) in [("helper", "site"), ("aide", "site"), ("site", "aide")] {
        let route = format!("POST /agents/{path_agent}/tasks");
        server
            .send_json("admin", &route, build_form(body_agent))
            .await
            .assert_invalid_field("agent");
    }
    assert_eq!(server.get_json("admin", "/agent-tasks").await["items"], json!([]));

    for form in [build_form("helper"), json!({"name": "Check", "instruction": "Do it."})] {
        let task =
            server.send_json("admin", "POST /agents/helper/tasks", form).await.assert_status(201);
        assert_eq!(task["form"]["agent"], "helper");
    }
}

#[tokio::test]
async fn findings_route_returns_pages_of_what_the_run_counts() {
    let server = TestServer::new().await;
    for index in 0..60 {
        let path = format!("/page-{index:02}");
        server.host.edit_page("main", &path, |page| page.published = Some("lorem".into()));
    }
    let run = server.site.ask("author", "READ").await.unwrap();
    let path = format!("/agent-runs/{}", run.id);
    let run_detail = server.get_json("author", &path).await;
    let expected = json!([{"check": "placeholder_text", "count": 60}]);
    assert_eq!(run_detail["result"]["findings"], expected);
    assert_eq!(run_detail["steps"][1]["findings"], expected);

    let first = server.get_json("author", &format!("{path}/findings")).await;
    let query = format!("check=placeholder_text&cursor={}", get_str(&first["next"]));
    let second = server.get_json("author", &format!("{path}/findings?{query}")).await;
    let expected = json!({
        "id": 50,
        "link": "https://example.org/page-50",
        "dismissal": null,
        "may_dismiss": false,
        "check": "placeholder_text",
        "target": "/page-50",
        "key": "lorem",
        "message": "Placeholder text",
    });
    assert_eq!((&second["items"][0], &second["next"]), (&expected, &json!(null)));
    let request = server.build_request("author", &format!("GET {path}/findings?check=absent"));
    request.send().await.assert_invalid_field("check");
}

#[tokio::test]
async fn dismissal_routes_dismiss_list_and_restore_a_finding() {
    let server = TestServer::new().await;
    server.host.edit_page("main", "/a", |page| page.published = Some("lorem".into()));
    let run = server.site.ask("editor", "READ").await.unwrap();
    let path = format!("/agent-runs/{}/findings", run.id);
    let dismiss =
        |id: &str| server.build_request("editor", &format!("POST {path}/{id}/dismiss")).send();
    dismiss("first").await.assert_invalid_field("finding");
    dismiss("1").await.assert_status(404);
    let dismissal = dismiss("0").await.assert_status(200);
    assert_eq!((&dismissal["target"], &dismissal["by"]), (&json!("/a"), &json!("editor")));
    assert_eq!(server.get_json("editor", &path).await["items"][0]["dismissal"], dismissal["id"]);
    assert_eq!(server.get_json("editor", "/agent-dismissals").await["items"], json!([dismissal]));

    let route = format!("DELETE /agent-dismissals/{}", get_str(&dismissal["id"]));
    assert_eq!(server.build_request("editor", &route).send().await.status, 204);
    assert_eq!(server.get_json("editor", "/agent-dismissals").await["items"], json!([]));
}
