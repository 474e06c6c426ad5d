//! `get_analytics`.

mod sources;

use std::collections::HashMap;
use std::sync::Arc;

use chrono::{Datelike, Days, Months, NaiveDate};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::sources::{Comparison, Request, fetch_metrics, format_period};
use super::arguments::non_empty;
use super::{dates, report_tables, scope};
use crate::cms::access;
use crate::cms::analytics::{Analytics, Period, SearchQuery, Searches, Traffic};
use crate::cms::content::Content;
use crate::cms::entity::site_path;
use crate::cms::paging::{measure_json_bytes, truncate_text};
use crate::context::Context;
use crate::effect::Figures;
use crate::error::ToolError;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

const DEFAULT_DAYS: u64 = 30;
const MAX_DAYS: u64 = 731;
const MAX_RANKING_ROWS: usize = 10;
const MAX_TREND_POINTS: u64 = 14;

/// Visits, top pages and referrers. Default: the last 30 days.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    /// YYYY-MM-DD
    since: Option<String>,
    before: Option<String>,
}

#[derive(Serialize)]
struct AnalyticsOutput {
    period: Period,
    compared_with: Period,
    #[serde(flatten)]
    traffic: Option<TrafficOutput>,
    #[serde(skip_serializing_if = "Option::is_none")]
    search: Option<SearchOutput>,
    /// What is missing or could not be compared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct TrafficOutput {
    visits: Metric,
    views: Metric,
    /// The first day of each bucket, with its visits. The last bucket may be shorter.
    trend: Vec<(NaiveDate, u64)>,
    top_pages: Vec<(String, u64)>,
    referrers: Vec<(String, u64)>,
}

#[derive(Serialize)]
struct SearchOutput {
    /// The warnings state these where they differ from the requested periods.
    #[serde(skip)]
    periods: (Period, Option<Period>),
    clicks: Metric,
    impressions: Metric,
    queries: Vec<SearchQuery>,
}

/// Precomputed, so that the model does no arithmetic.
#[derive(Serialize)]
struct Metric {
    now: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    change_percent: Option<i64>,
}

impl Metric {
    fn new(now: u64, before: Option<u64>) -> Self {
        let change = |before| ((now as f64 / before as f64 - 1.0) * 100.0).round() as i64;
        Self { now, before, change_percent: before.filter(|before| *before > 0).map(change) }
    }
}

impl AnalyticsOutput {
    fn build_tables(&self) -> Vec<Figures> {
        let period = format_period(self.period);
        let requested_periods = (self.period, Some(self.compared_with));
        let mut totals = Vec::new();
        let mut tables = Vec::new();
        if let Some(TrafficOutput { visits, views, top_pages, referrers, .. }) = &self.traffic {
            totals.extend([("Visits", visits), ("Page views", views)]);
            tables.extend([
                report_tables::build_ranking_table(
                    format!("Top pages, {period}"),
                    ["Page", "Views"],
                    top_pages,
                ),
                report_tables::build_ranking_table(
                    format!("Referrers, {period}"),
                    ["From", "Visits"],
                    referrers,
                ),
            ]);
        }
        if let Some(SearchOutput { periods, clicks, impressions, queries }) = &self.search {
            let search_totals = [("Search clicks", clicks), ("Search impressions", impressions)];
            if *periods == requested_periods {
                totals.extend(search_totals);
            } else {
                tables.push(build_totals_table("Search totals", *periods, &search_totals));
            }
            let rows = Vec::from_iter(queries.iter().map(|row| (row.query.clone(), row.clicks)));
            let title = format!("Searches, {}", format_period(periods.0));
            tables.push(report_tables::build_ranking_table(title, ["Words", "Clicks"], &rows));
        }
        if !totals.is_empty() {
            tables.insert(0, build_totals_table("Traffic", requested_periods, &totals));
        }
        if !self.warnings.is_empty() {
            let table = Figures::new(format!("Incomplete figures, {period}"), ["Note", "Reason"]);
            let numbered = self.warnings.iter().zip(1_usize..);
            tables.push(
                numbered.fold(table, |table, (warning, number)| {
                    table.row(number.to_string(), [warning])
                }),
            );
        }
        tables
    }
}

fn build_totals_table(
    title: &str,
    (period, previous_period): (Period, Option<Period>),
    totals: &[(&str, &Metric)],
) -> Figures {
    let period = format_period(period);
    let previous_period = previous_period.map_or_else(|| "Before".into(), format_period);
    let table =
        Figures::new(format!("{title}, {period}"), ["What", &period, &previous_period, "Change"]);
    totals.iter().fold(table, |table, (name, metric)| {
        let change = report_tables::format_or_dash(
            metric.change_percent.map(|percent| format!("{percent:+}%")),
        );
        table.row(
            *name,
            [metric.now.to_string(), report_tables::format_or_dash(metric.before), change],
        )
    })
}

pub(super) fn build_tool<H: Content>(source: Arc<dyn Analytics>) -> AnyTool<H> {
    // It does not vouch: visitors choose paths, referrers and search words.
    Tool::read("get_analytics", move |cx: Context<H>, args: Args| {
        get_analytics(cx, args, source.clone())
    })
    .action(action::READ_ANALYTICS)
    .permission(permission::READ_ANALYTICS)
    .label(|_| "Reading the visitor figures".into())
    .into()
}

async fn get_analytics<H: Content>(
    cx: Context<H>,
    args: Args,
    source: Arc<dyn Analytics>,
) -> Result<AnalyticsOutput, ToolError> {
    let zone = &cx.facts().zone;
    let parse_date = |text| non_empty(text).map(|text| dates::parse_date(text, zone)).transpose();
    let today = dates::to_local_date(cx.now(), zone);
    let (period, compared_with) =
        resolve_periods(parse_date(&args.since)?, parse_date(&args.before)?, today)
            .ok_or(format!("Give a period of 1 to {MAX_DAYS} days that has begun."))?;
    let request = Request {
        site: cx.site(),
        period,
        previous_period: compared_with,
        today,
        row_count: MAX_RANKING_ROWS,
    };
    let mut metrics = fetch_metrics(&*source, request).await?;
    if let Some(Comparison { current, .. }) = &mut metrics.traffic {
        current.pages = filter_readable_pages(&cx, std::mem::take(&mut current.pages)).await?;
    }
    let mut output = AnalyticsOutput {
        period,
        compared_with,
        traffic: metrics.traffic.map(build_traffic_output),
        search: metrics.searches.map(build_search_output),
        warnings: metrics.warnings,
    };
    report_tables::report_for_task(&cx, || output.build_tables());
    for row_count in (0..=MAX_RANKING_ROWS).rev() {
        if let Some(traffic) = &mut output.traffic {
            traffic.top_pages.truncate(row_count);
            traffic.referrers.truncate(row_count);
        }
        output.search.iter_mut().for_each(|search| search.queries.truncate(row_count));
        if measure_json_bytes(&output)? <= cx.result_limit() {
            break;
        }
    }
    Ok(output)
}

/// Returns the requested period and the one before it, which has as many months if the period is
/// whole months, and otherwise as many days.
fn resolve_periods(
    since: Option<NaiveDate>,
    before: Option<NaiveDate>,
    today: NaiveDate,
) -> Option<(Period, Period)> {
    // Today is not over, so it is omitted unless it is asked for.
    let end = before.unwrap_or(if since == Some(today) { today.succ_opt()? } else { today });
    let end = end.min(today.succ_opt()?);
    let first = since.or(end.checked_sub_days(Days::new(DEFAULT_DAYS)))?;
    let days = u64::try_from((end - first).num_days())
        .ok()
        .filter(|count| (1..=MAX_DAYS).contains(count))?;
    let previous_first = if first.day() == 1 && end.day() == 1 {
        let months = (end.year() - first.year()) * 12 + end.month() as i32 - first.month() as i32;
        first.checked_sub_months(Months::new(months.unsigned_abs()))?
    } else {
        first.checked_sub_days(Days::new(days))?
    };
    Some((
        Period { first, last: end.pred_opt()? },
        Period { first: previous_first, last: first.pred_opt()? },
    ))
}

/// Removes the `pages` that the run may not read.
async fn filter_readable_pages<H: Content>(
    cx: &Context<H>,
    pages: Vec<(String, u64)>,
) -> Result<Vec<(String, u64)>, ToolError> {
    let site = scope::list_published(cx).await?;
    let ids: HashMap<_, _> =
        site.into_iter().map(|page| (site_path(&page.path), page.id)).collect();
    let targets = pages.into_iter().map(|page| {
        let path = site_path(&page.0);
        (ids.get(&path).cloned().unwrap_or(path), page)
    });
    let permitted =
        access::filter_permitted(cx, permission::READ, targets.collect(), |target| &target.0)
            .await?;
    Ok(permitted.into_iter().map(|(_, page)| page).collect())
}

fn build_traffic_output(
    Comparison { period, current, previous }: Comparison<Traffic>,
) -> TrafficOutput {
    let before = previous.as_ref().map(|(_, traffic)| traffic);
    let days = (period.last - period.first).num_days().unsigned_abs() + 1;
    let bucket_days =
        if days <= MAX_TREND_POINTS { 1 } else { days.div_ceil(MAX_TREND_POINTS * 7) * 7 };
    let starts = period.first.iter_days().take(days as usize).step_by(bucket_days as usize);
    let mut trend: Vec<_> = starts.map(|day| (day, 0)).collect();
    for (day, visits) in
        current.days.iter().filter(|(day, _)| (period.first..=period.last).contains(day))
    {
        trend[((*day - period.first).num_days().unsigned_abs() / bucket_days) as usize].1 += visits;
    }
    let truncate_names = |rows: &[(String, u64)]| {
        rows.iter().map(|(name, count)| (truncate_text(name).into(), *count)).collect()
    };
    TrafficOutput {
        visits: Metric::new(current.visits, before.map(|traffic| traffic.visits)),
        views: Metric::new(current.views, before.map(|traffic| traffic.views)),
        trend,
        top_pages: truncate_names(&current.pages),
        referrers: truncate_names(&current.referrers),
    }
}

fn build_search_output(
    Comparison { period, mut current, previous }: Comparison<Searches>,
) -> SearchOutput {
    let (previous_period, before) = previous.unzip();
    for row in &mut current.queries {
        (row.query, row.position) =
            (truncate_text(&row.query).into(), (row.position * 10.0).round() / 10.0);
    }
    SearchOutput {
        periods: (period, previous_period),
        clicks: Metric::new(current.clicks, before.as_ref().map(|searches| searches.clicks)),
        impressions: Metric::new(current.impressions, before.map(|searches| searches.impressions)),
        queries: current.queries,
    }
}
