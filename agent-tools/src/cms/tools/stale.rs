//! `find_stale_pages`.

use std::collections::HashSet;

use chrono::{Months, NaiveDate};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::arguments::{non_empty, remove_default_and_minimum};
use super::dates;
use super::list::{MAX_ROWS, Row};
use super::scope::{self, Scope};
use crate::cms::checks::check;
use crate::cms::content::Content;
use crate::cms::entity::Entity;
use crate::cms::paging::{Page, format_count, truncate_text};
use crate::context::Context;
use crate::effect::{Coverage, Effect, Finding, Findings};
use crate::error::ToolError;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

const DEFAULT_MONTHS: u32 = 12;
/// The run's note of the lowest `months` at which it has listed the whole site.
const LOWEST_MONTHS_NOTE: &str = "stale_months";

/// List pages not updated for `months` (12).
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    #[schemars(transform = remove_default_and_minimum)]
    months: Option<u32>,
    section: Option<String>,
    #[schemars(transform = remove_default_and_minimum)]
    offset: Option<usize>,
}

#[derive(Serialize)]
struct Summary {
    pages_checked: usize,
    updated_before: NaiveDate,
    total: usize,
    /// Pages whose age nobody knows.
    undated: usize,
}

pub(super) fn build_tool<H: Content>() -> AnyTool<H> {
    Tool::read("find_stale_pages", find_stale_pages::<H>)
        .action(action::RUN_CHECKS)
        .permission(permission::READ)
        .label(|_| "Looking for stale pages".into())
        .into()
}

async fn find_stale_pages<H: Content>(
    cx: Context<H>,
    args: Args,
) -> Result<Page<Summary, Row>, ToolError> {
    let zone = &cx.facts().zone;
    let months = args.months.filter(|months| *months > 0).unwrap_or(DEFAULT_MONTHS);
    let cutoff = dates::to_local_date(cx.now(), zone).checked_sub_months(Months::new(months));
    let updated_before = cutoff.ok_or("`months` is too large.")?;
    let site = scope::list_published(&cx).await?;
    let scope = Scope::resolve(&cx, &site, &args.section, &None).await?;

    let day = |page: &Entity| page.updated.map(|time| dates::to_local_date(time, zone));
    let dated = scope.pages.iter().filter_map(|page| Some((*page, day(page)?)));
    let undated = scope.pages.len() - dated.clone().count();
    let mut stale: Vec<_> = dated.filter(|(_, day)| *day < updated_before).collect();
    stale.sort_by(|left, right| Entity::cmp_newest_first(left.0, right.0));

    let to_finding = |(page, day): &(&Entity, NaiveDate)| {
        let owner = page.owner.as_deref().map_or("nobody".into(), truncate_text);
        let message = format!("Last updated on {day}; owned by {owner}");
        Finding { target: page.path.clone(), key: String::new(), message }
    };
    let items = stale.iter().map(to_finding).collect();
    let mut findings =
        Findings { check: format_check_name(months), covered: scope.get_coverage(), items };
    if cx.remove_dismissed(std::slice::from_mut(&mut findings)).await? > 0 {
        let targets: HashSet<_> = findings.items.iter().map(|item| &item.target).collect();
        stale.retain(|(page, _)| targets.contains(&page.path));
    }
    cx.label(format!("Finding {}", format_count(stale.len(), "stale page")));
    report_findings(&cx, months, findings);
    cx.vouch();
    let summary =
        Summary { pages_checked: scope.pages.len(), updated_before, total: stale.len(), undated };
    let offset = args.offset.unwrap_or(0);
    let pages: Vec<_> = stale.into_iter().map(|(page, _)| page).collect();
    let mut pages: Vec<_> =
        find_commented_pages(&cx, &args, &pages).await?.into_iter().zip(pages).collect();
    pages.sort_by_key(|(commented, _)| *commented);
    let rows = pages.iter().skip(offset).map(|(_, page)| Row::new(page, zone));
    Page::with_limits(summary, rows, offset, MAX_ROWS, cx.result_limit())
}

/// Each threshold has its own check name; otherwise a page that is stale only at a lower threshold
/// would count as fixed.
fn format_check_name(months: u32) -> String {
    match months {
        DEFAULT_MONTHS => check::STALE_CONTENT.into(),
        _ => format!("{}_after_{months}_months", check::STALE_CONTENT),
    }
}

/// Reports the pages that are older than `months`. A run that has listed the whole site at a lower
/// threshold has already reported these pages.
fn report_findings<H>(cx: &Context<H>, months: u32, findings: Findings) {
    let lowest_months = cx.noted(LOWEST_MONTHS_NOTE).and_then(|note| note.as_u64());
    if lowest_months.is_some_and(|lowest| lowest < u64::from(months)) {
        return;
    }
    if findings.covered == Coverage::Everything {
        cx.note(LOWEST_MONTHS_NOTE, months);
    }
    cx.report(Effect::Found(findings));
}

/// Returns whether each of `pages` has a comment by this agent. Those are listed last, so that the
/// next run continues with the rest if one run cannot cover them all. The result is cached in a
/// note, since offsets must stay stable while the run adds comments.
async fn find_commented_pages<H: Content>(
    cx: &Context<H>,
    args: &Args,
    pages: &[&Entity],
) -> Result<Vec<bool>, ToolError> {
    let key = format!("commented {:?} {:?}", args.months, non_empty(&args.section));
    let noted_flags = cx.noted(&key).and_then(|note| decode_flags(note, pages.len()));
    if let Some(flags) = noted_flags {
        return Ok(flags);
    }
    if pages.is_empty() {
        return Ok(Vec::new());
    }
    let ids = Vec::from_iter(pages.iter().map(|page| page.id.as_str()));
    let commented_ids = cx.host().commented_by(cx.site(), cx.agent_name(), &ids).await?;
    let commented_ids = HashSet::<_>::from_iter(commented_ids);
    let flags: Vec<_> = ids.iter().map(|&id| commented_ids.contains(id)).collect();
    cx.note(&key, encode_flags(&flags));
    Ok(flags)
}

/// Encodes `flags` as `[value, repeat_count]` pairs, so that a note does not grow with the site.
fn encode_flags(flags: &[bool]) -> Value {
    flags.chunk_by(bool::eq).map(|repeats| json!([repeats[0], repeats.len()])).collect()
}

/// Decodes the output of [`encode_flags`], if it has `expected_count` flags.
fn decode_flags(note: Value, expected_count: usize) -> Option<Vec<bool>> {
    let pairs: Vec<(bool, usize)> = serde_json::from_value(note).ok()?;
    let flags = pairs.into_iter().flat_map(|(flag, count)| std::iter::repeat_n(flag, count));
    Some(flags.take(expected_count + 1).collect::<Vec<_>>())
        .filter(|flags| flags.len() == expected_count)
}
