//! Paginates a check's findings, without running the check again for each page.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, PoisonError};

use lru::LruCache;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::remove_default_and_minimum;
use super::scope::Scope;
use crate::cms::checks::draft_fixes::DraftFixes;
use crate::cms::paging::{Page, truncate_text};
use crate::context::Context;
use crate::effect::{Effect, Findings, is_zero};
use crate::error::ToolError;
use crate::id::{RunId, SiteId};

const MAX_ROWS: usize = 100;
/// The number of results that a tool caches for their later pages.
const CACHE_CAPACITY: NonZeroUsize = NonZeroUsize::new(4).unwrap();

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    pub section: Option<String>,
    pub paths: Option<Vec<String>>,
    #[schemars(transform = remove_default_and_minimum)]
    pub offset: Option<usize>,
}

/// The findings of a set of checks, with `extra` fields for the summary of each page.
pub(super) struct CheckResult<M> {
    pub pages_checked: usize,
    pub findings: Vec<Findings>,
    pub extra: M,
}

/// A [`CheckResult`] as the model sees it, without the dismissed findings.
pub(super) struct VisibleResult<M> {
    result: CheckResult<M>,
    dismissed_count: usize,
    draft_fixes: DraftFixes,
}

#[derive(Serialize)]
pub(super) struct Summary<M> {
    pages_checked: usize,
    total: usize,
    counts: BTreeMap<String, usize>,
    /// Included in `total`.
    #[serde(skip_serializing_if = "is_zero")]
    fixed_in_drafts: usize,
    /// Not included in `total`.
    #[serde(skip_serializing_if = "is_zero")]
    dismissed_by_editors: usize,
    #[serde(flatten)]
    extra: M,
}

#[derive(Serialize)]
pub(super) struct Row {
    check: String,
    path: String,
    problem: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    fixed_in_draft: bool,
}

pub(super) type FindingsOutput<M> = Page<Summary<M>, Row>;

impl<M: Serialize + Clone> VisibleResult<M> {
    pub(super) async fn new<H>(
        cx: &Context<H>,
        mut result: CheckResult<M>,
        draft_fixes: DraftFixes,
    ) -> Result<Self, ToolError> {
        let dismissed_count = cx.remove_dismissed(&mut result.findings).await?;
        Ok(Self { result, dismissed_count, draft_fixes })
    }

    pub(super) fn paginate(
        &self,
        offset: usize,
        max_bytes: usize,
    ) -> Result<FindingsOutput<M>, ToolError> {
        let CheckResult { pages_checked, findings: checks, extra } = &self.result;
        let counts = checks.iter().map(|findings| (findings.check.clone(), findings.items.len()));
        let counts: BTreeMap<_, _> = counts.collect();
        // Interleave the checks round-robin, so that the first page has findings of each.
        let interleaved = (0..counts.values().max().copied().unwrap_or(0)).flat_map(|index| {
            checks
                .iter()
                .filter_map(move |findings| Some((&findings.check, findings.items.get(index)?)))
        });
        let fixed_in_drafts = (interleaved.clone())
            .filter(|(check, finding)| self.draft_fixes.contains(check, finding))
            .count();
        let rows = interleaved.skip(offset).map(|(check, finding)| Row {
            check: check.clone(),
            path: truncate_text(&finding.target).into(),
            problem: truncate_text(&finding.message).into(),
            fixed_in_draft: self.draft_fixes.contains(check, finding),
        });
        let summary = Summary {
            pages_checked: *pages_checked,
            total: counts.values().sum(),
            counts,
            fixed_in_drafts,
            dismissed_by_editors: self.dismissed_count,
            extra: extra.clone(),
        };
        Page::with_limits(summary, rows, offset, MAX_ROWS, max_bytes)
    }
}

/// A run, the check that it selected, and the id and revision of each page that it checked.
type CacheKey = (SiteId, RunId, Option<String>, Vec<(String, String)>);

/// The most recent results that did not fit in one page.
pub(super) struct ResultCache<M>(Mutex<LruCache<CacheKey, Arc<VisibleResult<M>>>>);

impl<M: Serialize + Clone> ResultCache<M> {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::new(LruCache::new(CACHE_CAPACITY))))
    }

    /// Returns the page at `offset` of the result of `check`. The check runs unless `offset` is
    /// above 0 and the result is cached.
    pub(super) async fn get_page<H>(
        &self,
        cx: &Context<H>,
        scope: &Scope<'_>,
        offset: Option<usize>,
        check: impl Future<Output = Result<CheckResult<M>, ToolError>>,
    ) -> Result<FindingsOutput<M>, ToolError> {
        let check = async { VisibleResult::new(cx, check.await?, DraftFixes::default()).await };
        self.get_filtered_page(cx, scope, None, offset, check).await
    }

    /// Like [`get_page`](Self::get_page), with a separate result for each `selected_check`.
    pub(super) async fn get_filtered_page<H>(
        &self,
        cx: &Context<H>,
        scope: &Scope<'_>,
        selected_check: Option<&str>,
        offset: Option<usize>,
        check: impl Future<Output = Result<VisibleResult<M>, ToolError>>,
    ) -> Result<FindingsOutput<M>, ToolError> {
        let lock_entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let pages = scope.pages.iter().map(|page| (page.id.clone(), page.revision.clone()));
        let key: CacheKey =
            (cx.site().clone(), cx.run().clone(), selected_check.map(Into::into), pages.collect());
        let offset = offset.unwrap_or(0);
        let cached = lock_entries().get(&key).cloned();
        if let Some(visible) = cached.filter(|_| offset > 0) {
            cx.vouch();
            return visible.paginate(offset, cx.result_limit());
        }

        let visible = check.await?;
        for findings in &visible.result.findings {
            cx.report(Effect::Found(findings.clone()));
        }
        cx.vouch();
        let page = visible.paginate(offset, cx.result_limit())?;
        if page.next_offset.is_some() {
            lock_entries().put(key, Arc::new(visible));
        } else {
            lock_entries().pop(&key);
        }
        Ok(page)
    }
}
