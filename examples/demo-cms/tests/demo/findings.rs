//! Findings and masking with the real tools: links, the `check` filter, drafts and dismissals.

use demo_cms::Role;
use serde_json::{Value, json};
use site_agent_core::model::Provider;
use site_agent_core::{Paging, Precheck, ResultKind, Site, TaskForm};
use site_agent_testkit::{FnProvider, Turn};

use crate::binary::DemoCli;
use crate::open_sample_site;

/// A model that makes the call in the request's line `call TOOL ARGUMENTS`, if there is one.
fn create_model() -> impl Provider {
    FnProvider::new(|request| {
        let call = request.asked().lines().find_map(|line| line.strip_prefix("call "));
        match call.and_then(|call| call.split_once(' ')).filter(|_| request.outputs().is_empty()) {
            Some((tool, arguments)) => Turn::call(tool, arguments),
            None => Turn::say("Done."),
        }
    })
}

async fn call_tool(site: &Site, role: Role, tool: &str, arguments: Value) -> Value {
    let run = site.ask(role, format!("call {tool} {arguments}")).await.unwrap();
    let output = &site.steps(role, &run.id).await.unwrap()[0].output;
    serde_json::from_str(output).expect(output)
}

#[test]
fn dismiss_command_hides_finding_until_restore_command() {
    let demo = DemoCli::new();
    let run_check = || demo.run_for_json(&["agents", "run", "Quality check"]);
    let get_counts =
        |run: Value| ["new", "fixed"].map(|name| run["result"]["report"][name].as_u64().unwrap());
    let run = run_check();
    let run_id = run["id"].as_str().unwrap();
    let finding = &demo.run_for_json(&["agents", "findings", run_id])[0];
    let [target, message] = ["target", "message"].map(|name| finding[name].as_str().unwrap());
    let link = format!("/cms/page?id={target}");
    assert!(run["result"]["report"]["markdown"].as_str().unwrap().contains(&link));

    let dismissal = demo.run_for_json(&["agents", "dismiss", run_id, &finding["id"].to_string()]);
    assert_eq!(demo.run_for_json(&["agents", "dismissals"]), json!([dismissal]));
    let output = demo.run_for_text(&["agents", "findings", run_id]);
    let lines = Vec::from_iter(output.lines());
    assert!(lines[0].starts_with(target) && lines[0].ends_with(&link), "{output}");
    assert!(lines[1].ends_with(&format!("{message}  (dismissed)")), "{output}");
    assert_eq!(get_counts(run_check()), [0, 0]);

    demo.run_for_json(&["agents", "restore", dismissal["id"].as_str().unwrap()]);
    assert_eq!(get_counts(run_check()), [1, 0]);
}

#[tokio::test]
async fn filtered_audit_leaves_other_checks_in_baseline() {
    let (_cms, site, _data_directory) = open_sample_site(create_model()).await;
    let form = TaskForm::new("Audit", "call audit_site {}");
    let mut task = site.create_task(Role::Editor, form).await.unwrap();
    let mut reports = Vec::new();
    for arguments in ["{}", r#"{"check": "missing_alt_text"}"#, "{}"] {
        let mut form = task.form.clone();
        form.instruction = format!("call audit_site {arguments}");
        task = site.edit_task(Role::Editor, &task.id, task.revision, form).await.unwrap();
        reports.push(site.run_task(Role::Editor, &task.id).await.unwrap().result.report.unwrap());
    }
    assert_eq!((reports[1].new, reports[1].fixed), (0, 0));
    assert!((1..reports[0].new).contains(&reports[1].still_open));
    assert_eq!((reports[2].new, reports[2].fixed, reports[2].still_open), (0, 0, reports[0].new));
}

#[tokio::test]
async fn audit_site_flags_draft_fix_for_draft_readers_and_not_in_report_task() {
    let (_cms, site, _data_directory) = open_sample_site(create_model()).await;
    let arguments = json!({"check": "seo_description"});
    let audit = call_tool(&site, Role::Editor, "audit_site", arguments.clone()).await;
    let description = "A description that is long enough for a search engine to show it.";
    let page =
        call_tool(&site, Role::Editor, "get_entity", json!({"id": audit["items"][0]["path"]}))
            .await;
    let edit = json!({"id": page["id"], "revision": page["revision"], "edits": [{"field": "description", "replace": description}]});
    call_tool(&site, Role::Editor, "update_entity", edit).await;
    for (role, expected) in [(Role::Editor, json!(true)), (Role::Viewer, Value::Null)] {
        let audit = call_tool(&site, role, "audit_site", arguments.clone()).await;
        assert_eq!(audit["items"][0]["fixed_in_draft"], expected, "{audit}");
    }

    for result_kind in [ResultKind::Report, ResultKind::Answer] {
        let mut form = TaskForm::new(format!("{result_kind:?}"), "Sum it up.");
        form.result = result_kind;
        form.precheck = Some(Precheck::new("audit_site"));
        let task = site.create_task(Role::Editor, form).await.unwrap();
        let run = site.run_task(Role::Editor, &task.id).await.unwrap();
        let output = &site.steps(Role::Editor, &run.id).await.unwrap()[0].output;
        assert!(
            output.contains("seo_description") && !output.contains("fixed_in_draft"),
            "{output}"
        );
    }
}

#[tokio::test]
async fn chat_omits_dismissed_finding() {
    let (_cms, site, _data_directory) = open_sample_site(create_model()).await;
    let run = site.ask(Role::Editor, "call audit_site {}").await.unwrap();
    let findings = site.findings(Role::Editor, &run.id, None, &Paging::default()).await.unwrap();
    site.dismiss_finding(Role::Editor, &run.id, findings.items[0].id).await.unwrap();
    let audit = call_tool(&site, Role::Viewer, "audit_site", json!({})).await;
    assert_eq!(audit["total"], findings.items.len() - 1);
    assert_eq!(audit["dismissed_by_editors"], 1);
}

#[tokio::test]
async fn page_that_starts_with_shortcode_is_read_unmasked() {
    let (_cms, site, _data_directory) = open_sample_site(create_model()).await;
    let body = "{{< note >}}An example.{{< /note >}}\n\n```json\n{\"password\": \"example\"}\n```";
    let page = json!({"title": "Sample", "path": "/sample", "body": body});
    call_tool(&site, Role::Editor, "create_entity", page).await;
    let entity = call_tool(&site, Role::Editor, "get_entity", json!({"id": "/sample"})).await;
    assert_eq!(entity["text"].as_str().map(str::trim_end), Some(body));
}
