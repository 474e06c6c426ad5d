//! `check_links`.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::findings::{Args, CheckResult, FindingsOutput, ResultCache};
use super::scope::{self, Scope};
use crate::cms::checks::check;
use crate::cms::checks::collector::FindingCollector;
use crate::cms::checks::documents::visit_pages;
use crate::cms::checks::gaps::{GapSummary, Gaps};
use crate::cms::checks::host::Checks;
use crate::cms::checks::links::LinkChecker;
use crate::cms::paging::format_count;
use crate::cms::probe::{LinkProber, Probe};
use crate::context::Context;
use crate::effect::Coverage;
use crate::error::ToolError;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

/// The timeouts for probing, in a chat and in a task. The default tool timeout is two minutes.
const CHAT_PROBE_TIMEOUT: Duration = Duration::from_secs(30);
const TASK_PROBE_TIMEOUT: Duration = Duration::from_secs(90);
const MAX_REASONS: usize = 8;

#[derive(Clone, Serialize)]
struct ExternalLinkSummary {
    /// Distinct URLs on other sites.
    outside_links: usize,
    outside_ok: usize,
    could_not_check: usize,
    /// The commonest reasons for that.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    why_not: BTreeMap<String, usize>,
    #[serde(flatten)]
    gaps: GapSummary,
}

enum LinkStatus {
    Reachable,
    Broken(String),
    Unknown(String),
}

/// Only 404, 410 and an unknown host count as broken: many sites reject bots or HEAD, and outages
/// are transient. If no host responded (`is_online` is false), the local DNS is the more likely
/// cause.
fn classify_probe(probe: Probe, is_online: bool) -> LinkStatus {
    let unknown = |reason: &str| LinkStatus::Unknown(reason.to_owned());
    match probe {
        Probe::Status(200..400) => LinkStatus::Reachable,
        Probe::Status(code @ (404 | 410)) => LinkStatus::Broken(format!("answers {code}")),
        Probe::Status(code) => LinkStatus::Unknown(code.to_string()),
        Probe::NoSuchHost if is_online => {
            LinkStatus::Broken("names a host that does not exist".into())
        }
        Probe::NoSuchHost | Probe::Unreachable => unknown("unreachable"),
        Probe::TooManyRedirects => unknown("too_many_redirects"),
        Probe::TimedOut => unknown("timed_out"),
        Probe::Refused => unknown("not_allowed"),
        Probe::NotTried => unknown("out_of_time"),
    }
}

pub(super) fn build_tool<H: Checks>(prober: Arc<dyn LinkProber>) -> AnyTool<H> {
    let cache = ResultCache::new();
    let run =
        move |cx: Context<H>, args: Args| check_links(cx, args, prober.clone(), cache.clone());
    Tool::read("check_links", run)
        .description("Find broken links, also to other sites.")
        .action(action::RUN_CHECKS)
        .permission(permission::READ)
        .label(|_| "Checking links".into())
        .into()
}

async fn check_links<H: Checks>(
    cx: Context<H>,
    args: Args,
    prober: Arc<dyn LinkProber>,
    cache: Arc<ResultCache<ExternalLinkSummary>>,
) -> Result<FindingsOutput<ExternalLinkSummary>, ToolError> {
    let site = scope::list_published(&cx).await?;
    let scope = Scope::resolve(&cx, &site, &args.section, &args.paths).await?;
    cx.label(format!(
        "Checking the links of {}",
        format_count(scope.pages.len(), "published page")
    ));
    let check = async {
        let rules = cx.host().rules(cx.site()).await?;
        let mut links = LinkChecker::new(cx.facts(), &site, &rules)?;
        // Each URL, with the pages that link to it.
        let mut external_links = HashMap::<String, Vec<String>>::new();
        let mut internal_collector = FindingCollector::new([check::BROKEN_INTERNAL_LINK]);
        let collect = |page: &_, document: &_| {
            internal_collector.gaps.record_page(page, document);
            links.collect(page, document);
            for url in links.list_external_urls(document) {
                external_links.entry(url).or_default().push(page.path.clone());
            }
        };
        visit_pages(&cx, &scope.pages, collect).await?;
        links.verify(&cx, &mut internal_collector).await?;
        let gaps = &internal_collector.gaps;
        let mut result = probe_external_links(&cx, &*prober, &scope, &external_links, gaps).await?;
        result.findings.extend(internal_collector.into_findings(&scope.get_coverage()));
        Ok(result)
    };
    cache.get_page(&cx, &scope, args.offset, check).await
}

async fn probe_external_links<H>(
    cx: &Context<H>,
    prober: &dyn LinkProber,
    scope: &Scope<'_>,
    external_links: &HashMap<String, Vec<String>>,
    gaps: &Gaps,
) -> Result<CheckResult<ExternalLinkSummary>, ToolError> {
    // Shuffle, so that the timeout does not always skip the same links.
    let mut urls = Vec::from_iter(external_links.keys().map(String::as_str));
    let hasher = RandomState::new();
    urls.sort_by_cached_key(|url| hasher.hash_one(url));
    let timeout = if cx.task_name().is_some() { TASK_PROBE_TIMEOUT } else { CHAT_PROBE_TIMEOUT };
    let probes = if urls.is_empty() { Vec::new() } else { prober.probe(&urls, timeout).await? };
    if probes.len() != urls.len() {
        return Err(format!(
            "`LinkProber::probe` returned {} results for {} URLs; expected one per URL",
            probes.len(),
            urls.len()
        )
        .into());
    }

    let is_online = probes.iter().any(|probe| matches!(probe, Probe::Status(_)));
    let mut collector = FindingCollector::new([check::BROKEN_OUTSIDE_LINK]);
    collector.gaps = gaps.clone();
    let mut outside_ok = 0;
    let mut unknown = Vec::new();
    let mut reasons = BTreeMap::new();
    for (url, probe) in urls.iter().zip(probes) {
        match classify_probe(probe, is_online) {
            LinkStatus::Reachable => outside_ok += 1,
            LinkStatus::Broken(description) => external_links[*url].iter().for_each(|path| {
                collector.add(
                    check::BROKEN_OUTSIDE_LINK,
                    path,
                    url,
                    format!("The link to {url} {description}"),
                );
            }),
            LinkStatus::Unknown(reason) => {
                *reasons.entry(reason).or_default() += 1;
                unknown.push((*url).to_owned());
            }
        }
    }
    let mut reasons: Vec<(String, usize)> = reasons.into_iter().collect();
    reasons.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let why_not = reasons.into_iter().take(MAX_REASONS).collect();
    let extra = ExternalLinkSummary {
        outside_links: urls.len(),
        outside_ok,
        could_not_check: unknown.len(),
        why_not,
        gaps: gaps.summarize(),
    };
    unknown.sort();
    let covered = Coverage::Except { within: Box::new(scope.get_coverage()), keys: unknown };
    Ok(CheckResult {
        pages_checked: scope.pages.len(),
        findings: collector.into_findings(&covered),
        extra,
    })
}
