//! `measure_pages`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::report_tables::{self, format_or_dash};
use super::scope::{self, Scope};
use crate::cms::checks::check;
use crate::cms::checks::collector::FindingCollector;
use crate::cms::entity::{Entity, site_path};
use crate::cms::paging::{Page, format_count, truncate_text};
use crate::cms::performance::{CacheStatus, Measurement, Performance, WebVitals};
use crate::context::Context;
use crate::effect::{Effect, Figures};
use crate::error::ToolError;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

const MAX_PAGES: usize = 50;
const MAX_RANKING_ROWS: usize = 3;
/// The upper bounds of a good result. The Web Vitals thresholds are Google's, and the server's is
/// Google's threshold for time to first byte.
const MAX_SERVER_MS: f64 = 800.0;
const MAX_PAGE_KB: u64 = 2_000;
const MAX_IMAGE_KB: u64 = 500;
const MAX_LCP_MS: f64 = 2_500.0;
const MAX_INP_MS: f64 = 200.0;
const MAX_CLS: f64 = 0.1;

/// Measure speed and weight. No paths: the most visited pages.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    paths: Option<Vec<String>>,
}

#[derive(Serialize)]
struct Summary {
    pages_measured: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pages_not_measured: Option<usize>,
    problems: BTreeMap<String, usize>,
    without_cache_hit: usize,
    heaviest_pages_kb: Vec<(String, u64)>,
    largest_images_kb: Vec<(String, u64)>,
}

/// The slowest come first.
#[derive(Serialize)]
struct Row {
    path: String,
    server_ms: f64,
    html_kb: u64,
    images: usize,
    image_kb: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    images_of_unknown_size: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache: Option<CacheStatus>,
    #[serde(flatten)]
    vitals: WebVitals,
}

impl Row {
    fn new(page: &Entity, measurement: &Measurement) -> Self {
        // A browser loads an image once, however often the page shows it.
        let images: HashMap<_, _> =
            measurement.images.iter().map(|(src, size)| (src, *size)).collect();
        let unknown_size_count = images.values().filter(|size| size.is_none()).count();
        Self {
            path: truncate_text(&page.path).into(),
            server_ms: (measurement.server_time.as_secs_f64() * 1e4).round() / 10.0,
            html_kb: to_kilobytes(measurement.html_bytes),
            images: images.len(),
            image_kb: to_kilobytes(images.values().flatten().sum()),
            images_of_unknown_size: Some(unknown_size_count).filter(|count| *count > 0),
            cache: measurement.cache,
            vitals: measurement.vitals.unwrap_or_default(),
        }
    }

    fn check_thresholds(&self, path: &str, collector: &mut FindingCollector) {
        let time = self.server_ms;
        let size_kb = self.html_kb + self.image_kb;
        if time > MAX_SERVER_MS {
            let message = format!("The server takes {time} ms; aim for {MAX_SERVER_MS}");
            collector.add(check::SLOW_PAGE, path, "", message);
        }
        if size_kb > MAX_PAGE_KB {
            let message = format!("The page weighs {size_kb} kB; aim for {MAX_PAGE_KB}");
            collector.add(check::HEAVY_PAGE, path, "", message);
        }
        if self.cache == Some(CacheStatus::Bypassed) {
            collector.add(check::UNCACHED_PAGE, path, "", "The page is never cached".into());
        }
        let WebVitals { lcp_ms, inp_ms, cls } = self.vitals;
        for (name, value, threshold, unit) in [
            ("LCP", lcp_ms, MAX_LCP_MS, " ms"),
            ("INP", inp_ms, MAX_INP_MS, " ms"),
            ("CLS", cls, MAX_CLS, ""),
        ] {
            if let Some(value) = value.filter(|value| *value > threshold) {
                let message = format!("{name} is {value}{unit}; aim for {threshold}");
                collector.add(check::WEB_VITALS, path, name, message);
            }
        }
    }
}

fn to_kilobytes(bytes: u64) -> u64 {
    bytes.div_ceil(1_000)
}

fn select_largest(sizes: impl IntoIterator<Item = (String, u64)>) -> Vec<(String, u64)> {
    let mut sizes = Vec::from_iter(sizes);
    sizes.sort_by_key(|(_, size)| Reverse(*size));
    sizes.truncate(MAX_RANKING_ROWS);
    sizes
}

fn build_tables(summary: &Summary, rows: &[Row]) -> [Figures; 2] {
    let columns = ["Page", "Server ms", "HTML kB", "Images kB", "Cache", "LCP ms", "INP ms", "CLS"];
    let add_row = |table: Figures, row: &Row| {
        let WebVitals { lcp_ms, inp_ms, cls } = row.vitals;
        let sizes = [row.server_ms.to_string(), row.html_kb.to_string(), row.image_kb.to_string()];
        let cache = format_or_dash(row.cache.map(|status| format!("{status:?}")));
        table.row(
            &row.path,
            sizes.into_iter().chain([cache]).chain([lcp_ms, inp_ms, cls].map(format_or_dash)),
        )
    };
    [
        rows.iter().fold(Figures::new("Pages measured", columns), add_row),
        report_tables::build_ranking_table(
            "Largest images",
            ["Image", "kB"],
            &summary.largest_images_kb,
        ),
    ]
}

pub(super) fn build_tool<H: Performance>() -> AnyTool<H> {
    Tool::read("measure_pages", measure_pages::<H>)
        .action(action::MEASURE_PERFORMANCE)
        .permission(permission::MEASURE)
        .label(|_| "Measuring pages".into())
        .into()
}

async fn measure_pages<H: Performance>(
    cx: Context<H>,
    args: Args,
) -> Result<Page<Summary, Row>, ToolError> {
    let path_count = args.paths.as_ref().map_or(0, Vec::len);
    if path_count > MAX_PAGES {
        return Err(format!("Give up to {MAX_PAGES} paths in one call.").into());
    }
    let site = scope::list_published(&cx).await?;
    let mut pages = Scope::resolve(&cx, &site, &None, &args.paths).await?.pages;
    let pages_not_measured = (pages.len() > MAX_PAGES).then(|| pages.len() - MAX_PAGES);
    if pages.len() > MAX_PAGES {
        let visited = cx.host().most_visited(cx.site(), MAX_PAGES).await?;
        let ranks: HashMap<_, _> = visited.iter().map(|path| site_path(path)).zip(0..).collect();
        pages.sort_by(|left, right| Entity::cmp_newest_first(left, right));
        pages.sort_by_cached_key(|page| *ranks.get(&site_path(&page.path)).unwrap_or(&usize::MAX));
        pages.truncate(MAX_PAGES);
    }
    cx.label(format!("Measuring {}", format_count(pages.len(), "page")));

    let mut rows = Vec::new();
    let mut images = BTreeMap::new();
    let mut collector = FindingCollector::new(check::PERFORMANCE);
    // One at a time, so that the pages do not slow each other down.
    for page in &pages {
        let measurement = cx.host().measure(cx.site(), page).await?;
        let row = Row::new(page, &measurement);
        row.check_thresholds(&page.path, &mut collector);
        rows.push(row);
        for (src, size) in &measurement.images {
            let (src, Some(size)) = (truncate_text(src), size.map(to_kilobytes)) else { continue };
            if size > MAX_IMAGE_KB {
                let message = format!("The image {src} weighs {size} kB; aim for {MAX_IMAGE_KB}");
                collector.add(check::LARGE_IMAGE, &page.path, &src, message);
            }
            images.insert(src.into_owned(), size);
        }
    }

    let mut findings = collector.into_findings(&scope::build_coverage(&pages));
    cx.remove_dismissed(&mut findings).await?;
    let summary = Summary {
        pages_measured: rows.len(),
        pages_not_measured,
        problems: findings
            .iter()
            .map(|findings| (findings.check.clone(), findings.items.len()))
            .collect(),
        without_cache_hit: rows
            .iter()
            .filter(|row| row.cache.is_some_and(|status| status != CacheStatus::Hit))
            .count(),
        heaviest_pages_kb: select_largest(
            rows.iter().map(|row| (row.path.clone(), row.html_kb + row.image_kb)),
        ),
        largest_images_kb: select_largest(images),
    };
    findings.into_iter().for_each(|findings| cx.report(Effect::Found(findings)));
    cx.vouch();
    rows.sort_by(|left, right| right.server_ms.total_cmp(&left.server_ms));
    report_tables::report_for_task(&cx, || build_tables(&summary, &rows));
    // Measuring again would give another order, so there is no second page.
    let mut page = Page::with_limits(summary, rows.into_iter(), 0, MAX_PAGES, cx.result_limit())?;
    page.next_offset = None;
    Ok(page)
}
