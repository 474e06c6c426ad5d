//! What the model sees of findings: the `check` filter, fixes in drafts, and dismissals.

use serde_json::{Value, json};
use site_agent_tools::Effect;
use site_agent_tools::cms::{Entity, Rules, Status, check};
use site_agent_tools::permission::READ_DRAFTS;

use crate::fake::{Fake, build_page};

fn build_revision(id: usize, path: &str, body: &str) -> Entity {
    let mut entity = build_page(id, path, body);
    entity.status = Status::Draft;
    entity
}

fn list_fixed_rows(result: &Value) -> Value {
    let rows = result["items"].as_array().unwrap().iter();
    let fixed_rows = rows.filter(|row| row["fixed_in_draft"] == true);
    fixed_rows.map(|row| json!([row["path"], row["problem"]])).collect()
}

#[tokio::test]
async fn audit_site_reports_only_selected_check() {
    let cms = Fake::with_revisions([build_page(1, "/a", "![](a.png) [Prices](/gone)")]);
    for name in [check::MISSING_ALT_TEXT, check::BROKEN_INTERNAL_LINK] {
        let outcome = cms.call("audit_site", json!({"check": name})).await;
        assert_eq!(outcome.json()["counts"], json!({name: 1}));
        let [Effect::Found(findings)] = &outcome.effects[..] else {
            panic!("{:?}", outcome.effects)
        };
        assert_eq!((findings.check.as_str(), findings.items.len()), (name, 1));
    }
    assert_eq!(cms.call("audit_site", json!({"check": ""})).await.json()["total"], 2);
}

#[tokio::test]
async fn audit_site_rejects_unknown_or_skipped_check_and_lists_enabled_checks() {
    let cms = Fake::with_revisions([build_page(1, "/a", "")]);
    cms.state().rules =
        Some(|| Rules::default().skip(check::SEO_TITLE).check("custom", |_, _| Vec::new()));
    for name in ["alt", check::SEO_TITLE] {
        let outcome = cms.call("audit_site", json!({"check": name})).await;
        let names = outcome.error().strip_prefix(&format!("There is no check `{name}`.")).unwrap();
        assert!(names.contains("custom") && !names.contains(check::SEO_TITLE), "{names}");
        assert_eq!(outcome.effects, []);
    }
}

#[tokio::test]
async fn audit_site_caches_each_selected_check_separately() {
    let pages = (0..150).map(|id| build_page(id, &format!("/{id}"), "![](a.png) [Prices](/gone)"));
    let cms = Fake::with_revisions(pages);
    cms.call("audit_site", json!({})).await.json();
    let arguments = json!({"check": check::MISSING_ALT_TEXT, "offset": 100});
    let result = cms.call("audit_site", arguments).await.json();
    assert_eq!((&result["total"], result["items"].as_array().unwrap().len()), (&json!(150), 50));
}

#[tokio::test]
async fn audit_site_flags_findings_that_a_readable_draft_fixes() {
    let cms = Fake::with_revisions([
        build_page(1, "/partly", "![](a.png) ![](b.png)"),
        build_revision(1, "/partly", "![A map](a.png) ![](b.png)"),
        build_page(2, "/moved", "[Prices](/gone) ![](c.png)"),
        build_revision(2, "/elsewhere", "[Prices](/partly) ![](c.png)"),
        build_page(3, "/replaced", "![](d.png)"),
        build_revision(3, "/replaced", "![](e.png)"),
        build_page(4, "/hidden", "![](f.png)"),
        build_revision(4, "/hidden", ""),
    ]);
    cms.state().denied.push((READ_DRAFTS, "4"));
    let outcome = cms.call("audit_site", json!({})).await;
    let result = outcome.json();
    let expected = json!([
        ["/moved", "The link to /gone leads nowhere"],
        ["/partly", "The image a.png has no alt text"],
    ]);
    assert_eq!(list_fixed_rows(&result), expected);
    assert_eq!((&result["total"], &result["fixed_in_drafts"]), (&json!(6), &json!(2)));
    assert!(!format!("{result}{:?}", outcome.effects).contains("e.png"));
}

#[tokio::test]
async fn audit_site_parses_only_drafts_of_pages_with_findings() {
    static DRAFT_PATHS: std::sync::Mutex<Vec<String>> = std::sync::Mutex::new(Vec::new());
    let pages = (0..300).map(|id| build_page(id, &format!("/{id}"), "![](a.png)"));
    let cms = Fake::with_revisions(pages.chain([
        build_revision(7, "/7", ""),
        build_page(300, "/sound", ""),
        build_revision(300, "/sound", ""),
        build_revision(301, "/new", ""),
    ]));
    cms.state().rules = Some(|| {
        Rules::default().check("record_drafts", |entity, _| {
            if entity.status == Status::Draft {
                DRAFT_PATHS.lock().unwrap().push(entity.path.clone());
            }
            Vec::new()
        })
    });
    assert_eq!(cms.call("audit_site", json!({})).await.json()["fixed_in_drafts"], 1);
    assert_eq!(*DRAFT_PATHS.lock().unwrap(), ["/7"]);
}

#[tokio::test]
async fn check_tools_omit_dismissed_findings() {
    let cms = Fake::with_revisions([(1, "/dismissed"), (2, "/open")].map(|(id, path)| {
        let mut page = build_page(id, path, "![](a.png)");
        page.updated = "2020-01-01T00:00:00Z".parse().ok();
        page
    }));
    cms.state().dismissed_targets.push("/dismissed");
    for (tool, arguments, expected_total, expected_dismissed) in [
        ("audit_site", json!({}), 1, json!(1)),
        ("get_checks", json!({"id": "1"}), 0, json!(1)),
        ("find_stale_pages", json!({}), 1, Value::Null),
    ] {
        let result = cms.call(tool, arguments).await.json();
        assert_eq!(result["total"], expected_total, "{tool}");
        assert_eq!(result["dismissed_by_editors"], expected_dismissed, "{tool}");
        assert!(!result.to_string().contains("/dismissed"), "{result}");
    }
}
