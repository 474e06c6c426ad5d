//! `audit_site` and `get_checks`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{non_empty, remove_default_and_minimum};
use super::findings::{CheckResult, FindingsOutput, ResultCache, VisibleResult};
use super::scope::{self, Scope};
use crate::cms::access;
use crate::cms::checks::audit::Audit;
use crate::cms::checks::documents::{visit_entities, visit_pages};
use crate::cms::checks::draft_fixes::DraftFixes;
use crate::cms::checks::gaps::GapSummary;
use crate::cms::checks::host::Checks;
use crate::cms::checks::rendered::run_page_check;
use crate::cms::checks::rules::Rules;
use crate::cms::content::View;
use crate::cms::paging::{format_count, truncate_text};
use crate::context::Context;
use crate::error::ToolError;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    section: Option<String>,
    paths: Option<Vec<String>>,
    check: Option<String>,
    #[schemars(transform = remove_default_and_minimum)]
    offset: Option<usize>,
}

/// Check one page or draft.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GetChecksArgs {
    id: String,
    #[schemars(transform = remove_default_and_minimum)]
    offset: Option<usize>,
}

#[derive(Clone, Default, Serialize)]
struct AuditSummary {
    /// The checks that did not see every page, in words.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    incomplete: Vec<String>,
    #[serde(flatten)]
    gaps: GapSummary,
}

pub(super) fn build_audit_site_tool<H: Checks>() -> AnyTool<H> {
    let cache = ResultCache::new();
    Tool::read("audit_site", move |cx: Context<H>, args: Args| audit_site(cx, args, cache.clone()))
        .description("Check published pages for accessibility, link, wording and SEO problems. No arguments: all.")
        .action(action::RUN_CHECKS)
        .permission(permission::READ)
        .label(|_| "Running checks".into())
        .into()
}

pub(super) fn build_get_checks_tool<H: Checks>() -> AnyTool<H> {
    Tool::read("get_checks", get_checks::<H>)
        .action(action::RUN_CHECKS)
        .needs(permission::READ, |args| &args.id)
        .label(|_| "Checking a page".into())
        .into()
}

async fn audit_site<H: Checks>(
    cx: Context<H>,
    args: Args,
    cache: Arc<ResultCache<AuditSummary>>,
) -> Result<FindingsOutput<AuditSummary>, ToolError> {
    let site = scope::list_published(&cx).await?;
    let scope = Scope::resolve(&cx, &site, &args.section, &args.paths).await?;
    let pages_checked = scope.pages.len();
    cx.label(format!("Checking {}", format_count(pages_checked, "published page")));
    let selected_check = non_empty(&args.check);
    let check = async {
        let rules = cx.host().rules(cx.site()).await?;
        let mut audit = Audit::new(&cx, &rules, &site)?;
        if let Some(name) = selected_check {
            validate_check_name(name, &audit, &rules)?;
        }
        audit.select_check(selected_check);
        visit_pages(&cx, &scope.pages, |page, document| audit.check(page, document)).await?;
        let collector = audit.finish(&cx).await?;
        let mut extra = AuditSummary { gaps: collector.gaps.summarize(), ..Default::default() };
        let mut findings = collector.into_findings(&scope.get_coverage());
        let mut draft_fixes = DraftFixes::default();
        // Reading a draft would withhold a report from every recipient who may not read it.
        if !cx.call.services.is_report_task() {
            let mut draft_audit = Audit::new(&cx, &rules, &site)?;
            draft_audit.select_check(selected_check);
            match DraftFixes::find(&cx, draft_audit, &scope.pages, &findings).await {
                Ok(fixes) => draft_fixes = fixes,
                Err(error) => {
                    tracing::warn!(error = error.message(), "`audit_site` failed to check drafts");
                    extra.incomplete.push("pending drafts could not be checked".into());
                }
            }
        }
        let is_selected = |name: &str| selected_check.is_none_or(|selected| selected == name);
        for check in rules.page_checks().filter(|check| is_selected(check.name())) {
            let (page_findings, checked_count) =
                run_page_check(&cx, check, &scope.pages, scope.get_coverage()).await;
            if checked_count < pages_checked {
                let name = check.name();
                extra
                    .incomplete
                    .push(format!("{name} saw {checked_count} of {pages_checked} pages"));
            }
            findings.extend(page_findings);
        }
        VisibleResult::new(&cx, CheckResult { pages_checked, findings, extra }, draft_fixes).await
    };
    cache.get_filtered_page(&cx, &scope, selected_check, args.offset, check).await
}

fn validate_check_name(name: &str, audit: &Audit<'_>, rules: &Rules) -> Result<(), ToolError> {
    let mut names = Vec::from_iter(audit.list_checks());
    names.extend(rules.page_checks().map(|check| check.name()));
    if names.contains(&name) {
        return Ok(());
    }
    let name = truncate_text(name);
    Err(format!("There is no check `{name}`. Use one of: {}.", names.join(", ")).into())
}

/// Reports no `Effect::Found`: a draft's findings must not be attributed to the published page.
async fn get_checks<H: Checks>(
    cx: Context<H>,
    args: GetChecksArgs,
) -> Result<FindingsOutput<GapSummary>, ToolError> {
    let page = access::load_entity(&cx, permission::READ, View::Latest, &args.id).await?;
    cx.label(format!("Checking {}", truncate_text(&page.path)));
    let mut site = scope::list_published(&cx).await?;
    site.push(page.clone());
    let rules = cx.host().rules(cx.site()).await?;
    let mut audit = Audit::new(&cx, &rules, &site)?;
    let pages = std::slice::from_ref(&page);
    visit_entities(&cx, pages, |page, document| audit.check(page, document)).await?;
    let collector = audit.finish(&cx).await?;
    let extra = collector.gaps.summarize();
    let findings = collector.into_findings(&scope::build_coverage(&[&page]));
    if page.is_published() {
        cx.vouch();
    }
    let result = CheckResult { pages_checked: 1, findings, extra };
    let visible = VisibleResult::new(&cx, result, DraftFixes::default()).await?;
    visible.paginate(args.offset.unwrap_or(0), cx.result_limit())
}
