//! Previews of writes that need approval, and page checks.

use std::sync::Arc;

use serde_json::{Value, json};
use site_agent_tools::cms::{self, *};
use site_agent_tools::engine::ToolErrorKind;
use site_agent_tools::permission;
use site_agent_tools::{Coverage, Effect, FieldChange, HostError, Preview, SiteId, async_trait};

use crate::fake::{Fake, build_draft, build_page};

pub fn list_changes(preview: &Preview) -> Value {
    preview
        .changes
        .iter()
        .map(|change| json!([change.field, change.before, change.after]))
        .collect()
}

#[tokio::test]
async fn update_entity_preview_shows_changed_paragraphs_and_becomes_stale() {
    let body: String = (1..=20).map(|index| format!("Line {index}.\n\n")).collect();
    let cms = Fake::with_revisions([build_page(1, "/a", &body)]);
    let edits =
        json!([{"find": "Line 5.", "replace": "Five."}, {"find": "Line 20.\n", "replace": ""}]);
    let args = json!({"id": "/a", "revision": "1", "edits": edits});
    let preview = cms.preview("update_entity", &args).await.unwrap();
    let expected = json!([
        ["Body", "Line 4.\n\nLine 5.\n\nLine 6.", "Line 4.\n\nFive.\n\nLine 6."],
        ["Body", "Line 19.\n\nLine 20.", "Line 19."],
    ]);
    assert_eq!(list_changes(&preview), expected);
    assert_eq!(
        (preview.revision.as_deref(), preview.subject.as_deref()),
        (Some("1"), Some("draft:1"))
    );
    assert_eq!(cms.state().revisions.len(), 1);

    cms.state().revisions.push(build_draft(1, "/a", &body));
    assert_eq!(
        cms.preview("update_entity", &args).await.unwrap_err().failure(),
        ToolErrorKind::Stale
    );
    cms.state().revisions[1].locked = true;
    assert_eq!(
        cms.preview("update_entity", &args).await.unwrap_err().failure(),
        ToolErrorKind::Refused
    );
    cms.state().revisions.clear();
    assert_eq!(
        cms.preview("update_entity", &args).await.unwrap_err().failure(),
        ToolErrorKind::Stale
    );
}

#[tokio::test]
async fn publish_entity_preview_compares_draft_with_published_revision() {
    let cms = Fake::with_revisions([build_page(1, "/a", "Old"), build_draft(1, "/a", "New")]);
    let preview =
        cms.preview("publish_entity", &json!({"id": "1", "revision": "2"})).await.unwrap();
    assert_eq!(
        list_changes(&preview),
        json!([["Title", "A title of a fair length", "New"], ["Body", "Old", "New"]])
    );
}

#[async_trait]
impl Settings for Fake {
    async fn settings(&self, _: &SiteId) -> Result<Vec<Setting>, HostError> {
        Ok(vec![
            Setting::new("banner", "Banner", false),
            Setting::new("per_page", "Posts a page", 10),
            Setting::new("theme", "Theme", "Plain").read_only(),
            Setting::new("smtp.Password", "A careless entry", "hunter22"),
        ])
    }

    async fn check_settings(&self, _: &SiteId, _: &[FieldChange]) -> Result<(), WriteError> {
        Ok(())
    }

    async fn change_settings(&self, _: &Write, _: &[FieldChange]) -> Result<Receipt, WriteError> {
        unreachable!("a preview must not call `change_settings`")
    }
}

#[tokio::test]
async fn settings_tools_use_only_listed_settings_and_preserve_types() {
    let cms = Fake::with_revisions([]);
    cms.add_tools(cms::settings());
    assert!(!cms.call("get_site_settings", json!({})).await.result.unwrap().contains("hunter22"));
    let propose = async |key, value| {
        let args = json!({"changes": [{"key": key, "value": value}]});
        let preview = cms.preview("propose_settings_change", &args).await;
        preview.map(|preview| list_changes(&preview)).map_err(|error| error.message().to_owned())
    };
    assert_eq!(propose("banner", " On").await, Ok(json!([["banner", false, true]])));
    assert_eq!(propose("per_page", "25").await, Ok(json!([["per_page", 10, 25]])));
    assert_eq!(propose("per_page", "many").await, Err("`per_page` takes a number.".into()));
    assert!(propose("banner", "off").await.unwrap_err().contains("already"));
    for key in ["theme", "smtp.Password", "admin_email", "BANNER"] {
        assert!(propose(key, "x").await.unwrap_err().ends_with("These can: banner, per_page."));
    }
}

#[tokio::test]
async fn propose_settings_change_revision_is_stable_across_builds() {
    let cms = Fake::with_revisions([]);
    cms.add_tools(cms::settings());
    let args = json!({"changes": [{"key": "per_page", "value": "25"}]});
    let preview = cms.preview("propose_settings_change", &args).await.unwrap();
    // The start of the SHA-256 of `[10]`.
    assert_eq!(preview.revision.unwrap(), "41164c427f4cf681cc1b50eaf1a175e3");
}

/// Sees two pages, and cannot load `/b`.
struct FakeBrowserCheck;

#[async_trait]
impl PageCheck for FakeBrowserCheck {
    fn name(&self) -> &str {
        "contrast"
    }

    fn max_pages(&self) -> usize {
        2
    }

    async fn check(&self, _: &SiteId, paths: &[&str]) -> Result<Vec<Verdict>, HostError> {
        let verdict = |path: &&str| match *path {
            "/b" => Ok(Verdict::NotChecked),
            "/c" => Err("the browser crashed".into()),
            _ => Ok(Verdict::Checked(vec![("h1".into(), "Grey on grey".into())])),
        };
        paths.iter().map(verdict).collect()
    }
}

#[tokio::test]
async fn page_check_receives_at_most_its_page_limit() {
    for pages in [3, 2_000] {
        let cms = Fake::with_revisions(
            (0..pages).map(|index| build_page(index, &format!("/{index}"), "")),
        );
        cms.state().rules = Some(|| Rules::default().page_check(Arc::new(FakeBrowserCheck)));
        let result = cms.call("audit_site", json!({})).await.json();
        assert_eq!(result["incomplete"], json!([format!("contrast saw 2 of {pages} pages")]));
    }
}

#[tokio::test]
async fn page_check_coverage_includes_only_checked_pages() {
    let cms = Fake::with_revisions([
        build_page(1, "/a", ""),
        build_page(2, "/b", ""),
        build_page(3, "/c", ""),
    ]);
    cms.state().rules = Some(|| Rules::default().page_check(Arc::new(FakeBrowserCheck)));
    let outcome = cms.call("audit_site", json!({})).await;
    assert_eq!(outcome.json()["incomplete"], json!(["contrast saw 1 of 3 pages"]));
    let Some(Effect::Found(findings)) = outcome.effects.last() else { panic!() };
    assert_eq!((findings.items.len(), &findings.covered), (1, &Coverage::Only(vec!["/a".into()])));

    let crashed = cms.call("audit_site", json!({"paths": ["/c"]})).await;
    assert_eq!(crashed.json()["incomplete"], json!(["contrast saw 0 of 1 pages"]));
    assert_eq!(crashed.effects.len(), check::BUILT_IN.len() + 1);
    assert_eq!(
        crashed.effects[0],
        Effect::NotDone("The check `contrast` could not be made.".into())
    );
}

#[tokio::test]
async fn get_checks_on_draft_reports_no_findings_effect() {
    let cms = Fake::with_revisions([
        build_page(1, "/a", "Sound"),
        build_draft(1, "/a", "![](a.png) and some words"),
    ]);
    let outcome = cms.call("get_checks", json!({"id": "/a"})).await;
    assert_eq!(
        (&outcome.json()["counts"]["missing_alt_text"], outcome.effects.len()),
        (&json!(1), 0)
    );
    assert!(!outcome.vouched);
    cms.state().denied.push((permission::READ_DRAFTS, "1"));
    assert_eq!(cms.call("get_checks", json!({"id": "/a"})).await.json()["total"], 0);
}
