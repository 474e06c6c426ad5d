//! The binary, as a person or a script runs it.

use serde_json::{Value, json};

use crate::binary::DemoCli;
use crate::create_directory;

#[test]
fn quality_check_reports_exactly_the_sample_sites_findings() {
    let demo = DemoCli::new();
    let report = demo.run_for_text(&[]);
    assert!(report.contains("scripted") && report.contains("1. Checking 10 published pages"));
    let findings: Vec<_> = report.lines().filter_map(|line| line.strip_prefix("- ")).collect();
    let expected = [
        "/catalogue: The field “Body” uses the banned word “world-class”",
        "/catalogue: The link to /safety-induction leads nowhere",
        "/visit: The link to #parking names an anchor that the page lacks",
        "/contact: The required field body is empty",
        "/: The image /images/shed.jpg has no alt text",
        "/news/repair-cafe: The image /images/repair-bench.jpg has no alt text",
        "/catalogue: The description is missing",
        "/news/seed-swap: The description has 11 characters; use 50 to 160",
        "/news/repair-cafe: The title has 82 characters; use 10 to 60",
        "/membership: The heading “Late returns” jumps from level 2 to 4",
        "/membership: The link to /files/terms.pdf says only “click here”",
    ];
    assert_eq!(findings, expected);
    assert!(demo.directory.path().join("demo-data/agents.db").exists());
}

#[test]
fn ask_answers_from_the_sites_pages() {
    let args =
        ["--data", "odd ?#% name", "--as", "viewer", "ask", "How much does membership cost?"];
    let run = DemoCli::new().run_for_json(&args);
    assert_eq!(run["status"], "succeeded");
    assert!(run["answer"].as_str().unwrap().contains("£24 a year"), "{run}");
}

#[test]
fn ask_submits_a_draft_as_the_agent_and_refuses_a_viewer() {
    let demo = DemoCli::new();
    let request = "Draft a post about opening hours";
    let refused = demo.run_for_text(&["--as", "viewer", "ask", request]);
    assert!(refused.contains("Drafts: none") && refused.contains("Refused: `create_entity`"));
    assert_eq!(demo.run_for_json(&["review"]), Value::Array(Vec::new()));

    let drafted = demo.run_for_text(&["--as", "author", "ask", request]);
    assert!(drafted.contains("Draft: “Opening hours” at /opening-hours, in the review queue"));
    let revision = &demo.run_for_json(&["review"])[0]["revisions"][0];
    assert_eq!(revision["author"], "Site agent");
    assert_eq!(revision["on_behalf_of"], "author");
    assert_eq!(revision["note"], "Drafted by Site agent");
    assert!(
        !demo.run_for_output(&[], &["--as", "viewer", "show", "/opening-hours"]).status.success()
    );
    assert_eq!(demo.run_for_json(&["approve", "/opening-hours"])["status"], "published");
}

#[test]
fn ask_refuses_to_publish() {
    let demo = DemoCli::new();
    assert!(demo.run_for_text(&["ask", "Publish /van"]).contains("Refused: `publish_entity`"));
    assert_eq!(demo.run_for_json(&["show", "/van"])["status"], "draft");
}

#[test]
fn control_characters_in_content_never_reach_the_terminal() {
    let files =
        create_directory(&[("a.md", "# Owls\u{1b}[2J\n\nOwls \u{9b}31m\u{202e}hoot\u{7}.")]);
    let demo = DemoCli::new();
    let files = files.path().to_str().unwrap();
    for args in [&["pages"][..], &["show", "a"], &["ask", "owls"], &["--json", "show", "a"]] {
        let text = demo.run_for_text(&[&["--import", files], args].concat());
        assert!(text.contains("Owls") && !text.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\u{7}']));
    }
    assert_eq!(demo.run_for_json(&["pages"])[0]["title"], "Owls\u{1b}[2J");
}

#[test]
fn configuration_error_names_the_invalid_value() {
    for (environment, args, expected_error) in [
        (&[("AGENT_CONCURRENCY", "many")][..], &[][..], "AGENT_CONCURRENCY is `many`"),
        (&[("AGENT_LEASE_SECONDS", "0")], &[], "AGENT_LEASE_SECONDS is `0`"),
        (&[], &["agents", "show", "absent"], "no run `absent`"),
        (&[], &["--as", "viewer", "agents", "usage"], "`agents.manage`"),
        (&[], &["agents", "run", "absent"], "no task `absent`"),
        (&[], &["--as", "editor", "agents", "pause", "Quality check"], "no task `Quality check`"),
        (&[("AGENT_SMTP_URL", "smtp://localhost")], &["agents", "tasks"], "AGENT_MAIL_FROM"),
        (
            &[
                ("AGENT_SMTP_URL", "smtp://localhost"),
                ("AGENT_MAIL_FROM", "cms@example.org"),
                ("AGENT_SMTP_TOKEN_FILE", "token.txt"),
            ],
            &["agents", "tasks"],
            "AGENT_SMTP_USER",
        ),
        (&[("AGENT_SLACK_WEBHOOK", "#general")], &["agents", "tasks"], "AGENT_SLACK_WEBHOOK"),
        (&[("AGENT_MODEL", "nonesuch:model")], &[], "nonesuch"),
        (&[("AGENT_DATABASE_URL", "mysql:agents")], &[], "sqlite:"),
        (&[], &["ask", "--agent", "nobody", "Hello"], "no agent `nobody`"),
        (&[], &["--import", "absent"], "cannot read absent"),
    ] {
        let output = DemoCli::new().run_for_output(environment, args);
        assert!(String::from_utf8_lossy(&output.stderr).contains(expected_error), "{output:?}");
        assert_eq!(output.status.code(), Some(1));
    }
}

#[test]
fn findings_command_lists_what_the_run_counts() {
    let demo = DemoCli::new();
    let run = demo.run_for_json(&["agents", "run", "Quality check"]);
    let id = run["id"].as_str().unwrap();
    for summary in run["result"]["findings"].as_array().unwrap() {
        let check = summary["check"].as_str().unwrap();
        let findings = demo.run_for_json(&["agents", "findings", id, "--check", check]);
        assert_eq!(json!(findings.as_array().unwrap().len()), summary["count"], "{check}");
    }
    let first = &demo.run_for_json(&["agents", "findings", id, "--limit", "1"])[0];
    let output = demo.run_for_text(&["agents", "findings", id]);
    assert!(output.contains(first["message"].as_str().unwrap()), "{output}");
}

#[test]
fn runs_show_and_usage_respect_permissions() {
    let demo = DemoCli::new();
    assert_eq!(demo.run_for_json(&["agents", "runs"]), Value::Array(Vec::new()));
    let first = demo.run_for_json(&["--as", "author", "ask", "Draft a post about opening hours"]);
    let second = demo.run_for_json(&["--as", "viewer", "ask", "When is it open?"]);
    let list_runs = |args: &[&str]| demo.run_for_json(&[&["agents", "runs"], args].concat());
    assert_eq!(list_runs(&[]), json!([second, first]));
    assert_eq!(list_runs(&["--limit", "1"]), json!([second]));
    assert_eq!(list_runs(&["--as", "author"]), json!([first]));

    let id = first["id"].as_str().unwrap();
    let output = demo.run_for_text(&["agents", "show", &id.to_uppercase()]);
    assert!(
        output.contains("(create_entity)") && output.contains("in the review queue"),
        "{output}"
    );
    assert_eq!(demo.run_for_json(&["agents", "show", id])["steps"][0]["tool"], "search_site");
    assert!(!demo.run_for_output(&[], &["--as", "viewer", "agents", "show", id]).status.success());

    assert!(demo.run_for_json(&["agents", "usage"])[0]["tokens"].as_u64().unwrap() > 0);
    assert_eq!(demo.run_for_json(&["agents", "usage", "--month", "2001-1"]), json!([]));
}

#[tokio::test]
async fn token_signs_in_as_its_role() {
    let demo = DemoCli::new();
    let token = demo.run_for_text(&["--as", "editor", "token"]);
    let cms = demo_cms::Cms::open(&demo.directory.path().join("demo-data")).await.unwrap();
    assert_eq!(cms.sign_in(&token).await.unwrap(), Some("editor".into()));
    for invalid_token in ["", "editor", &token[1..]] {
        assert_eq!(cms.sign_in(invalid_token).await.unwrap(), None);
    }
}
