//! The starter tasks: scheduled runs, manual runs and report delivery.

use std::net::TcpListener;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use demo_cms::{Cms, Role};
use mailin_embedded::response::OK;
use serde_json::{Value, json};
use site_agent_core::{MemoryStore, Origin, Paging, RunFilter, RunStatus, Zone};
use site_agent_testkit::FakeClock;

use crate::binary::{DemoCli, MockServer, wait_for_stdout};
use crate::open_sample_cms;

const STARTER_TASK_NAMES: [&str; 6] = [
    "Weekly post",
    "Quality check",
    "Broken links",
    "Performance review",
    "Monthly site report",
    "Stale content",
];

/// The value at `pointer` of each item of a list.
fn pluck_values(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).unwrap().clone()).collect()
}

#[tokio::test]
async fn weekly_task_runs_52_times_a_year_at_8_in_new_york() {
    let (cms, _data_directory) = open_sample_cms().await;
    let admin = Role::Admin.user();
    let zone: Zone = "America/New_York".parse().unwrap();
    cms.set_zone(Role::Admin, &zone).await.unwrap();
    let clock = FakeClock::at("2026-12-31T13:00:00Z");
    let builder = demo_cms::builder(cms.clone(), MemoryStore::new()).clock(clock.clone());
    let agents = builder.provider(demo_cms::scripted()).build().unwrap();
    let site = demo_cms::site(&agents).await.unwrap();

    let mut tasks = site.tasks(&admin, &Paging::default()).await.unwrap().items;
    for other in tasks.split_off(2) {
        site.delete_task(&admin, &other.id).await.unwrap();
    }

    // Every day at 12:00 and 13:00 UTC, one of which is 8:00 there.
    for hours in [23, 1].repeat(365) {
        clock.advance(Duration::from_hours(hours));
        agents.worker().until_idle().await.unwrap();
    }

    let check_task = tasks.remove(1);
    let paging = Paging { cursor: None, limit: Some(200) };
    let runs = site.runs(&admin, RunFilter::Task(check_task.id), &paging).await.unwrap().items;
    assert_eq!((&*check_task.form.name, runs.len()), ("Quality check", 52));
    for run in &runs {
        assert_eq!(run.created_at.with_timezone(&zone).format("%a %R").to_string(), "Mon 08:00");
        assert_eq!(run.origin, Origin::Schedule(run.created_at));
        assert_eq!(run.status, RunStatus::Succeeded);
    }
    let summer_runs = runs.iter().filter(|run| run.created_at.format("%R").to_string() == "12:00");
    assert_eq!(summer_runs.count(), 34);

    // The published site never changes, so only the first check needs the model or is sent.
    assert_eq!(runs.iter().filter(|run| run.usage.tokens() > 0).count(), 1);
    let notices = cms.list_notices(Role::Editor).await.unwrap();
    assert_eq!(notices.iter().filter(|notice| notice.text.starts_with("Quality")).count(), 1);
    assert_eq!(
        cms.get_review_queue(Role::Editor).await.unwrap().len(),
        52,
        "Thursdays after 8:00 on 31 December"
    );
}

#[test]
fn concurrent_processes_create_the_starter_tasks_once() {
    let demo = DemoCli::new();
    let children = Vec::from_iter((0..4).map(|_| demo.spawn(&[], &["agents", "tasks", "--json"])));
    for child in children {
        let tasks = serde_json::from_str(&wait_for_stdout(child)).unwrap();
        assert_eq!(pluck_values(&tasks, "/form/name"), json!(STARTER_TASK_NAMES));
    }
}

#[test]
fn quality_check_notifies_once_while_findings_are_unchanged() {
    let demo = DemoCli::new();
    let first = demo.run_for_text(&["agents", "run", " quality  CHECK"]);
    assert!(
        first.contains("## New problems") && first.contains("Notice to editor: sent"),
        "{first}"
    );
    let second = demo.run_for_json(&["agents", "run", "Quality check"]);
    assert_eq!(second["result"]["report"]["still_open"], 11);
    assert_eq!((&second["usage"]["input_tokens"], &second["deliveries"]), (&json!(0), &json!([])));
    let notices = pluck_values(&demo.run_for_json(&["notices"]), "/text");
    assert_eq!(notices, json!(["Quality check: 11 new problems, 0 fixed."]));
}

#[test]
fn dry_run_writes_and_sends_nothing_and_a_real_run_does_both() {
    let demo = DemoCli::new();
    let dry_run = demo.run_for_json(&["agents", "run", "weekly post", "--dry-run"]);
    assert_eq!(pluck_values(&dry_run["result"]["planned"], "/tool"), json!(["create_entity"]));
    assert_eq!(pluck_values(&dry_run["deliveries"], "/status"), json!(["dry_run", "dry_run"]));
    assert_eq!(
        (demo.run_for_json(&["review"]), demo.run_for_json(&["notices"])),
        (json!([]), json!([]))
    );

    let real_run = demo.run_for_json(&["agents", "run", dry_run["task"]["id"].as_str().unwrap()]);
    assert!(
        demo.run_for_json(&["review"])[0]["title"].as_str().unwrap().starts_with("What is new on")
    );
    assert_eq!(pluck_values(&demo.run_for_json(&["notices"]), "/run"), json!([real_run["id"]]));
    let list_run_ids =
        |task| pluck_values(&demo.run_for_json(&["agents", "runs", "--task", task]), "/id");
    assert_eq!(list_run_ids("Weekly post"), json!([real_run["id"], dry_run["id"]]));
    assert_eq!(list_run_ids("Quality check"), json!([]));
}

#[test]
fn paused_task_has_no_next_run_and_resume_uses_the_time_zone() {
    let demo = DemoCli::new();
    assert_eq!(demo.run_for_json(&["agents", "pause", "quality check"])["next_run"], Value::Null);
    assert!(demo.run_for_text(&["agents", "tasks"]).contains("Every Monday at 8:00; paused"));
    assert_eq!(demo.run_for_json(&["zone", "asia/tokyo"]), "Asia/Tokyo");
    assert!(demo.run_for_text(&["agents", "resume", "quality check"]).contains("23:00 UTC"));
}

#[tokio::test]
async fn ambiguous_task_name_is_rejected_and_deleted_tasks_are_not_recreated() {
    let demo = DemoCli::new();
    let admin = Role::Admin.user();
    demo.run_for_text(&["agents", "tasks"]);
    let data_directory = demo.directory.path().join("demo-data");
    let url = format!("sqlite:{}", data_directory.join("agents.db").display());
    let store = site_agent_store_sqlx::SqlStore::connect(&url).await.unwrap();
    let agents =
        demo_cms::builder(Cms::open(&data_directory).await.unwrap(), store).build().unwrap();
    let site = demo_cms::site(&agents).await.unwrap();
    let tasks = site.tasks(&admin, &Paging::default()).await.unwrap().items;
    for task in tasks.iter().filter(|task| task.id != tasks[1].id) {
        site.delete_task(&admin, &task.id).await.unwrap();
    }
    let mut duplicate = tasks[1].form.clone();
    duplicate.name.make_ascii_uppercase();
    let duplicate = site.create_task(&admin, duplicate).await.unwrap();

    assert_eq!(
        pluck_values(&demo.run_for_json(&["agents", "tasks"]), "/id"),
        json!([duplicate.id, tasks[1].id])
    );
    let error =
        String::from_utf8(demo.run_for_output(&[], &["agents", "run", "Quality check"]).stderr);
    assert!(error.unwrap().contains(&format!("their ids: {}, {}", duplicate.id, tasks[1].id)));
}

#[derive(Clone)]
struct RecipientRecorder(Sender<String>);

impl mailin_embedded::Handler for RecipientRecorder {
    fn rcpt(&mut self, to: &str) -> mailin_embedded::Response {
        self.0.send(to.into()).unwrap();
        OK
    }
}

#[test]
fn report_is_sent_by_email_and_slack_when_configured() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (sender, recipients) = channel();
    let smtp = format!("smtp://{}", listener.local_addr().unwrap());
    let mut server = mailin_embedded::Server::new(RecipientRecorder(sender));
    server.with_tcp_listener(listener);
    std::thread::spawn(|| server.serve().unwrap());

    let demo = DemoCli::new();
    let slack = MockServer::new();
    let spawn_task = |webhook: &str| {
        let environment = [
            ("AGENT_SMTP_URL", &*smtp),
            ("AGENT_MAIL_FROM", "cms@example.org"),
            ("AGENT_SLACK_ORIGIN", &slack.url),
            ("AGENT_SLACK_WEBHOOK", webhook),
        ];
        demo.spawn(&environment, &["--json", "agents", "run", "Weekly post"])
    };
    let mut webhooks = Vec::new();
    for path in ["/s3cret", "/s3cret", "/new-s3cret"] {
        let child = spawn_task(&format!("{}{path}", slack.url));
        let (request, body) = slack.receive_request();
        assert_eq!(request.url(), path);
        assert_eq!(body["text"], "Wrenfold Tool Library: Weekly post");
        request.respond(tiny_http::Response::from_string("ok")).unwrap();
        let stdout = wait_for_stdout(child);
        assert!(!stdout.contains("s3cret"));
        let deliveries = &serde_json::from_str::<Value>(&stdout).unwrap()["deliveries"];
        assert_eq!(pluck_values(deliveries, "/status"), json!(vec!["sent"; 5]));
        webhooks.push(deliveries[0]["to"]["slack"].as_str().unwrap().to_owned());

        let mut recipients = Vec::from_iter(recipients.try_iter());
        recipients.sort();
        assert_eq!(recipients, ["admin@example.org", "editor@example.org"]);
    }
    assert!(webhooks[0] == webhooks[1] && webhooks[1] != webhooks[2]);
    assert!(!wait_for_stdout(spawn_task("OFF")).contains("\"slack\""));
}
