//! `searchanalytics.query` of the Search Console API, v1.

use async_trait::async_trait;
use chrono::{Days, Months, NaiveDate};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::json;
use site_agent_core::cms::{Analytics, Period, SearchQuery, Searches, Stats};
use site_agent_core::{HostError, SiteId};
use url::Url;

use super::source::{Api, PropertyClient, Source};

/// The API's maximum `rowLimit`.
const PAGE_SIZE: usize = 25_000;
/// How long Search Console retains data.
const RETENTION: Months = Months::new(16);
/// The days before today that count as incomplete if the API reports no `firstIncompleteDate`.
const DEFAULT_INCOMPLETE_DAYS: Days = Days::new(3);
/// The days before today that are queried to obtain `firstIncompleteDate`.
const COVERAGE_QUERY_DAYS: Days = Days::new(30);
const PATH_SEGMENT_ESCAPES: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub(super) const API: Api = Api {
    name: "Search Console",
    scope: "https://www.googleapis.com/auth/webmasters.readonly",
    build_url: build_report_url,
    quota_advice: "The quota is spent. Try again in 15 minutes, or else tomorrow.",
};

/// A site's performance in Google's web search. Its days are those of Pacific time.
/// [`Google::search_console`](super::Google::search_console) makes one.
#[derive(Debug, Clone)]
pub struct SearchConsole(pub(super) Source);

fn build_report_url(property: &str) -> Result<Url, HostError> {
    // Parsing adds the slash that ends every property of a whole host.
    let parsed = Url::parse(property).ok();
    let Some(parsed) = parsed.filter(|url| matches!(url.scheme(), "http" | "https" | "sc-domain"))
    else {
        let hint = "write https://example.org/ or sc-domain:example.org";
        return Err(format!("{property:?} is not a Search Console property: {hint}.").into());
    };
    let site = utf8_percent_encode(parsed.as_str(), PATH_SEGMENT_ESCAPES);
    let base = "https://searchconsole.googleapis.com/webmasters/v3";
    Ok(format!("{base}/sites/{site}/searchAnalytics/query").parse()?)
}

#[derive(Deserialize)]
struct Report {
    #[serde(default)]
    rows: Vec<Row>,
    #[serde(default)]
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
struct Metadata {
    /// The discovery document has the first spelling, and the API reference the second.
    #[serde(rename = "firstIncompleteDate", alias = "first_incomplete_date")]
    first_incomplete_date: Option<NaiveDate>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Row {
    keys: Vec<String>,
    clicks: f64,
    impressions: f64,
    position: f64,
}

impl From<Row> for SearchQuery {
    fn from(Row { keys, clicks, impressions, position }: Row) -> Self {
        let clicks = clicks.round() as u64;
        let impressions = impressions.round() as u64;
        Self { query: keys.concat(), clicks, impressions, position }
    }
}

#[async_trait]
impl Analytics for SearchConsole {
    async fn stats(&self, site: &SiteId, period: Period, top: usize) -> Result<Stats, HostError> {
        let Some(property) = self.0.open_property(site).await? else { return Ok(Stats::default()) };
        // Rare queries are withheld, so the queries do not add up to the totals.
        let total = fetch_rows(&property, period, &[], 1).await?.pop().unwrap_or_default();
        let queries = fetch_rows(&property, period, &["QUERY"], top).await?;
        let searches = Searches { clicks: total.clicks, impressions: total.impressions, queries };
        Ok(Stats { traffic: None, searches: Some(searches) })
    }

    async fn get_search_coverage(
        &self,
        site: &SiteId,
        today: NaiveDate,
    ) -> Result<Option<Period>, HostError> {
        let Some(property) = self.0.open_property(site).await? else { return Ok(None) };
        let out_of_range = || format!("`today` is out of range: {today}");
        // The API sets `firstIncompleteDate` only for this `dataState` and dimension.
        let request = json!({
            "startDate": today.checked_sub_days(COVERAGE_QUERY_DAYS).ok_or_else(out_of_range)?,
            "endDate": today,
            "dimensions": ["DATE"],
            "dataState": "ALL",
        });
        let report: Report = property.query_report(&request).await?;
        let first_incomplete_date = report.metadata.first_incomplete_date;
        let last = first_incomplete_date
            .or(today.checked_sub_days(DEFAULT_INCOMPLETE_DAYS))
            .and_then(|date| date.pred_opt());
        // One day of margin, because `today` is in the site's time zone and not in Pacific time.
        let first = today.checked_sub_months(RETENTION).and_then(|date| date.succ_opt());
        let (first, last) = first.zip(last).ok_or_else(out_of_range)?;
        Ok(Some(Period { first, last }))
    }
}

/// Fetches up to `max_rows` rows, in descending order of clicks.
async fn fetch_rows(
    property: &PropertyClient<'_>,
    period: Period,
    dimensions: &[&str],
    max_rows: usize,
) -> Result<Vec<SearchQuery>, HostError> {
    let mut rows = Vec::new();
    while rows.len() < max_rows {
        let limit = PAGE_SIZE.min(max_rows - rows.len());
        let request = json!({
            "startDate": period.first,
            "endDate": period.last,
            "dimensions": dimensions,
            // Includes incomplete days. `get_search_coverage` tells a caller which those are.
            "dataState": "ALL",
            "startRow": rows.len(),
            "rowLimit": limit,
        });
        let page: Report = property.query_report(&request).await?;
        let is_last_page = page.rows.len() < limit;
        rows.extend(page.rows.into_iter().map(SearchQuery::from));
        if is_last_page {
            break;
        }
    }
    Ok(rows)
}
