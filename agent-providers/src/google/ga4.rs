//! `runReport` of the Google Analytics Data API, v1beta.

use std::collections::BTreeSet;

use async_trait::async_trait;
use chrono::NaiveDate;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use site_agent_core::cms::{Analytics, Period, Stats, Traffic};
use site_agent_core::{HostError, SiteId};
use url::Url;

use super::source::{Api, PropertyClient, Source};

/// The API's default. A page of the maximum, 250,000 rows, could exceed the response size limit.
const PAGE_SIZE: usize = 10_000;
const VISITS_METRIC: &str = "sessions";
const VIEWS_METRIC: &str = "screenPageViews";

pub(super) const API: Api = Api {
    name: "Google Analytics",
    scope: "https://www.googleapis.com/auth/analytics.readonly",
    build_url: build_report_url,
    quota_advice: "The property's quota is spent. Try again in an hour, or else tomorrow.",
};

/// A site's traffic from Google Analytics 4. [`Google::ga4`](super::Google::ga4) makes one.
#[derive(Debug, Clone)]
pub struct Ga4(pub(super) Source);

fn build_report_url(property: &str) -> Result<Url, HostError> {
    let id = property.trim_prefix("properties/");
    if id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_digit()) {
        let hint = "it is a number, and not the measurement id that starts with G-";
        return Err(format!("{property:?} is not a GA4 property id: {hint}.").into());
    }
    Ok(format!("https://analyticsdata.googleapis.com/v1beta/properties/{id}:runReport").parse()?)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    #[serde(default)]
    rows: Vec<Row>,
    #[serde(default)]
    row_count: usize,
    #[serde(default)]
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Metadata {
    /// Absent unless the report is sampled.
    sampling_metadatas: Vec<IgnoredAny>,
    subject_to_thresholding: bool,
    data_loss_from_other_row: bool,
}

impl Metadata {
    /// The ways in which the report is inexact. Each completes "Google Analytics".
    fn list_caveats(&self) -> impl Iterator<Item = &'static str> {
        let caveats = [
            (!self.sampling_metadatas.is_empty(), "estimated some figures from a sample"),
            (self.subject_to_thresholding, "may have withheld rows with few visitors"),
            (self.data_loss_from_other_row, "merged some rows, so rankings may be incomplete"),
        ];
        caveats.into_iter().filter_map(|(applies, caveat)| applies.then_some(caveat))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    #[serde(default)]
    dimension_values: Vec<Cell>,
    metric_values: Vec<Cell>,
}

#[derive(Deserialize)]
struct Cell {
    #[serde(default)]
    value: String,
}

impl Row {
    fn parse_metric(&self, index: usize) -> Option<u64> {
        self.metric_values.get(index)?.value.parse().ok()
    }
}

#[async_trait]
impl Analytics for Ga4 {
    async fn stats(&self, site: &SiteId, period: Period, top: usize) -> Result<Stats, HostError> {
        Ok(self.get_stats_with_warnings(site, period, top).await?.0)
    }

    async fn get_stats_with_warnings(
        &self,
        site: &SiteId,
        period: Period,
        top: usize,
    ) -> Result<(Stats, Vec<String>), HostError> {
        let Some(property) = self.0.open_property(site).await? else {
            return Ok(Default::default());
        };
        let mut reports = Reports { property, period, caveats: BTreeSet::new() };
        // Sequential, since a property allows 10 concurrent requests and few server errors. Totals
        // need their own report, because a session that crosses midnight counts on both days.
        let totals = reports
            .fetch_rows(json!({"metrics": [{"name": VISITS_METRIC}, {"name": VIEWS_METRIC}]}), 1)
            .await?;
        let totals =
            totals.first().map_or(Some((0, 0)), |row| row.parse_metric(0).zip(row.parse_metric(1)));
        let (visits, views) = totals.ok_or_else(|| reports.property.build_decode_error())?;

        let day_count = usize::try_from((period.last - period.first).num_days() + 1).unwrap_or(0);
        let days = reports.fetch_ranking("date", VISITS_METRIC, day_count).await?.into_iter();
        let days =
            days.map(|(day, visits)| Ok((NaiveDate::parse_from_str(&day, "%Y%m%d")?, visits)));
        let days = days
            .collect::<Result<_, HostError>>()
            .map_err(|_| reports.property.build_decode_error())?;
        let pages = reports.fetch_ranking("pagePath", VIEWS_METRIC, top).await?;
        let referrers = reports.fetch_ranking("sessionSource", VISITS_METRIC, top).await?;
        let traffic = Some(Traffic { visits, views, days, pages, referrers });
        let Period { first, last } = period;
        let to_warning = |caveat| format!("For {first} to {last}, {} {caveat}.", API.name);
        Ok((
            Stats { traffic, searches: None },
            reports.caveats.into_iter().map(to_warning).collect(),
        ))
    }
}

struct Reports<'a> {
    property: PropertyClient<'a>,
    period: Period,
    /// Those of all reports so far.
    caveats: BTreeSet<&'static str>,
}

impl Reports<'_> {
    async fn fetch_ranking(
        &mut self,
        dimension: &str,
        metric: &str,
        max_rows: usize,
    ) -> Result<Vec<(String, u64)>, HostError> {
        let excluded_values =
            json!({"values": ["(direct)", "(not set)", "(other)", "(data not available)"]});
        let request = json!({
            "dimensions": [{"name": dimension}],
            "metrics": [{"name": metric}],
            "dimensionFilter": {
                "notExpression": {"filter": {"fieldName": dimension, "inListFilter": excluded_values}},
            },
            // The secondary sort key keeps the order of ties stable across pages.
            "orderBys": [
                {"metric": {"metricName": metric}, "desc": true},
                {"dimension": {"dimensionName": dimension}},
            ],
        });
        let to_pair = |row: Row| {
            let count = row.parse_metric(0)?;
            Some((row.dimension_values.into_iter().next()?.value, count))
        };
        let pairs: Option<_> =
            self.fetch_rows(request, max_rows).await?.into_iter().map(to_pair).collect();
        pairs.ok_or_else(|| self.property.build_decode_error())
    }

    async fn fetch_rows(
        &mut self,
        mut request: Value,
        max_rows: usize,
    ) -> Result<Vec<Row>, HostError> {
        request["dateRanges"] =
            json!([{"startDate": self.period.first, "endDate": self.period.last}]);
        let mut rows = Vec::new();
        while rows.len() < max_rows {
            request["offset"] = rows.len().to_string().into();
            request["limit"] = PAGE_SIZE.min(max_rows - rows.len()).to_string().into();
            let page: Report = self.property.query_report(&request).await?;
            self.caveats.extend(page.metadata.list_caveats());
            let is_empty = page.rows.is_empty();
            rows.extend(page.rows);
            if is_empty || rows.len() >= page.row_count {
                break;
            }
        }
        Ok(rows)
    }
}
