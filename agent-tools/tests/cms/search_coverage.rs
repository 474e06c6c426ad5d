//! `get_analytics` with a search source that has limited coverage or fails. Today is 2027-03-15.

use chrono::{Days, NaiveDate};
use serde_json::{Value, json};
use site_agent_tools::cms::{self, Analytics, Period, Searches, Stats, Traffic};
use site_agent_tools::{Effect, HostError, SiteId, async_trait};

use crate::fake::{CallResult, Fake};

fn parse_date(text: &str) -> NaiveDate {
    text.parse().unwrap()
}

fn count_days(period: Period) -> u64 {
    u64::try_from((period.last - period.first).num_days() + 1).unwrap_or(0)
}

/// One visit a day. Fails for a period that starts before the given date.
struct TrafficSource(NaiveDate);

#[async_trait]
impl Analytics for TrafficSource {
    async fn stats(&self, _: &SiteId, period: Period, _: usize) -> Result<Stats, HostError> {
        if period.first < self.0 {
            return Err("The quota is spent.".into());
        }
        let traffic = Traffic { visits: count_days(period), ..Traffic::default() };
        Ok(Stats { traffic: Some(traffic), searches: None })
    }
}

/// One click a day within its coverage, and none outside it.
struct SearchSource;

fn get_coverage() -> Period {
    Period { first: parse_date("2025-11-16"), last: parse_date("2027-03-11") }
}

#[async_trait]
impl Analytics for SearchSource {
    async fn stats(&self, _: &SiteId, period: Period, _: usize) -> Result<Stats, HostError> {
        let Period { first, last } = get_coverage();
        let overlap = Period { first: period.first.max(first), last: period.last.min(last) };
        let searches = Searches { clicks: count_days(overlap), ..Searches::default() };
        Ok(Stats { traffic: None, searches: Some(searches) })
    }

    async fn get_search_coverage(
        &self,
        _: &SiteId,
        _: NaiveDate,
    ) -> Result<Option<Period>, HostError> {
        Ok(Some(get_coverage()))
    }
}

/// Reports its figures as sampled.
struct SampledSource;

#[async_trait]
impl Analytics for SampledSource {
    async fn stats(&self, site: &SiteId, period: Period, top: usize) -> Result<Stats, HostError> {
        TrafficSource(NaiveDate::MIN).stats(site, period, top).await
    }

    async fn get_stats_with_warnings(
        &self,
        site: &SiteId,
        period: Period,
        top: usize,
    ) -> Result<(Stats, Vec<String>), HostError> {
        Ok((self.stats(site, period, top).await?, vec![format!("Sampled from {}.", period.first)]))
    }
}

#[tokio::test]
async fn get_analytics_passes_on_the_warnings_of_both_periods() {
    let january = json!({"since": "2027-01-01", "before": "2027-02-01"});
    let result = get_analytics((SampledSource, SearchSource), january).await.json();
    assert_eq!(result["warnings"], json!(["Sampled from 2027-01-01.", "Sampled from 2026-12-01."]));
}

async fn get_analytics(source: impl Analytics, arguments: Value) -> CallResult {
    let cms = Fake::with_revisions([]);
    cms.add_tools(cms::analytics(source));
    cms.call("get_analytics", arguments).await
}

#[tokio::test]
async fn get_analytics_excludes_incomplete_days_from_both_search_periods() {
    let source = (TrafficSource(NaiveDate::MIN), SearchSource);
    let outcome = get_analytics(source, json!({"since": "2027-03-08"})).await;
    let result = outcome.json();
    assert_eq!(result["visits"], json!({"now": 7, "before": 7, "change_percent": 0}));
    assert_eq!(result["search"]["clicks"], json!({"now": 4, "before": 4, "change_percent": 0}));
    let warning = result["warnings"][0].as_str().unwrap();
    let expected = "cover 2027-03-08 to 2027-03-11 and are compared with 2027-03-01 to 2027-03-04.";
    assert!(warning.ends_with(expected), "{warning}");
    let has_table = |title: &str| {
        let mut effects = outcome.effects.iter();
        effects.any(|effect| matches!(effect, Effect::Measured(table) if table.title == title))
    };
    assert!(has_table("Search totals, 2027-03-08 to 2027-03-11"));
    assert!(has_table("Incomplete figures, 2027-03-08 to 2027-03-14"));
}

#[tokio::test]
async fn get_analytics_does_not_compare_searches_beyond_retention() {
    let year = json!({"since": "2026-01-01", "before": "2027-01-01"});
    let result = get_analytics(SearchSource, year).await.json();
    assert_eq!(result["search"]["clicks"], json!({"now": 365}));
    assert!(result["warnings"][0].as_str().unwrap().contains("cannot be compared"));

    let result = get_analytics(SearchSource, json!({"since": "2027-03-13"})).await.json();
    assert!(result["search"].is_null());
    assert!(result["warnings"][0].as_str().unwrap().contains("no search figures"));
}

#[tokio::test]
async fn get_analytics_keeps_other_figures_when_a_request_fails() {
    let january = json!({"since": "2027-01-01", "before": "2027-02-01"});
    let source = (TrafficSource(NaiveDate::MAX), SearchSource);
    let result = get_analytics(source, january.clone()).await.json();
    assert_eq!(result["search"]["clicks"]["now"], 31);
    assert_eq!(
        result["warnings"],
        json!(["One source's figures are missing: The quota is spent."])
    );

    let source = TrafficSource(parse_date("2027-01-01"));
    let result = get_analytics(source, january.clone()).await.json();
    assert_eq!(result["visits"], json!({"now": 31}));
    assert!(result["warnings"][0].as_str().unwrap().contains("cannot be compared"));

    let outcome = get_analytics(TrafficSource(NaiveDate::MAX), january).await;
    assert!(outcome.error().contains("The quota is spent."));
}

#[tokio::test]
async fn get_analytics_reports_no_change_for_constant_searches_in_any_period() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        let before = parse_date("2027-03-15") - Days::new(rng.u64(..10));
        let since = before - Days::new(rng.u64(1..700));
        let arguments = json!({"since": since, "before": before});
        let result = get_analytics(SearchSource, arguments).await.json();
        let change = &result["search"]["clicks"]["change_percent"];
        assert!(change == 0 || change.is_null() && result["warnings"].is_array(), "{result}");
    }
}
