//! Visit analytics. No cookie is set: a visit is a view whose referrer is not the site itself.

use anyhow::{Result, anyhow};
use chrono::{DateTime, Utc};
use site_agent_tools::cms::{Analytics, Period, Stats, Traffic, View, WebVitals};
use site_agent_tools::{Host, HostError, SiteId, async_trait};
use sqlx::SqlitePool;
use url::Url;

use super::pages::find_page;
use super::{Cms, SITE};

impl Cms {
    /// Counts a view of the published page at `path`, dated in the site's time zone. `referrer` is
    /// the `Referer` header; only its host name is stored.
    pub async fn count_view(
        &self,
        path: &str,
        referrer: Option<&str>,
        viewed_at: DateTime<Utc>,
    ) -> Result<()> {
        let page = find_page(&self.pool, View::Published, path).await?;
        let facts = self.site(&SITE.into()).await.map_err(|error| anyhow!(error))?;
        let parse_host = |url: Option<&str>| Some(Url::parse(url?).ok()?.host_str()?.to_owned());
        let referrer_host = parse_host(referrer);
        let is_internal =
            referrer_host.is_some() && referrer_host == parse_host(facts.url.as_deref());
        sqlx::query(
            "INSERT INTO visits VALUES (?1, ?2, ?3, ?4, 1)
             ON CONFLICT DO UPDATE SET visits = visits + ?4, views = views + 1",
        )
        .bind(viewed_at.with_timezone(&facts.zone).date_naive().to_string())
        .bind(page.path)
        .bind(referrer_host.filter(|_| !is_internal).unwrap_or_default())
        .bind(!is_internal)
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}

pub(super) async fn load_vitals(pool: &SqlitePool, path: &str) -> sqlx::Result<Option<WebVitals>> {
    let query = sqlx::query_as("SELECT metric, value FROM vitals WHERE path = ? ORDER BY value");
    let samples: Vec<(String, f64)> = query.bind(path).fetch_all(pool).await?;
    let compute_p75 = |metric| {
        let values: Vec<_> = samples.iter().filter(|(name, _)| name == metric).collect();
        Some(values[(values.len() * 3).div_ceil(4).checked_sub(1)?].1)
    };
    let vitals = WebVitals {
        lcp_ms: compute_p75("lcp"),
        inp_ms: compute_p75("inp"),
        cls: compute_p75("cls"),
    };
    Ok((!samples.is_empty()).then_some(vitals))
}

#[async_trait]
impl Analytics for Cms {
    async fn stats(
        &self,
        site: &SiteId,
        period: Period,
        top_count: usize,
    ) -> Result<Stats, HostError> {
        let pool = self.get_pool(site)?;
        let fetch_rows =
            async |sql: &'static str, limit: i64| -> sqlx::Result<Vec<(String, u64)>> {
                let query = sqlx::query_as(sql).bind(period.first.to_string());
                query.bind(period.last.to_string()).bind(limit).fetch_all(pool).await
            };
        macro_rules! ranking_sql {
            ($sum:literal by $name:literal) => {
                concat!(
                    "SELECT ",
                    $name,
                    ", sum(",
                    $sum,
                    ") FROM visits WHERE day BETWEEN ? AND ? AND ",
                    $name,
                    " != '' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?"
                )
            };
        }
        let mut traffic = Traffic {
            pages: fetch_rows(ranking_sql!("views" by "path"), top_count.try_into()?).await?,
            referrers: fetch_rows(ranking_sql!("visits" by "referrer"), top_count.try_into()?)
                .await?,
            views: fetch_rows(ranking_sql!("views" by "day"), -1)
                .await?
                .iter()
                .map(|(_, views)| views)
                .sum(),
            ..Traffic::default()
        };
        for (day, visits) in fetch_rows(ranking_sql!("visits" by "day"), -1).await? {
            traffic.visits += visits;
            traffic.days.push((day.parse()?, visits));
        }
        Ok(Stats { traffic: Some(traffic), searches: None })
    }
}
