//! The interface to a site's traffic and search metrics.

use async_trait::async_trait;
use chrono::NaiveDate;
use serde::Serialize;

use crate::host::HostError;
use crate::id::SiteId;

/// A source of metrics: the host's own counter, or an adapter from `site-agent-providers`.
///
/// A pair of sources is a source too, so `(ga4, search_console)` gives traffic and searches.
#[async_trait]
pub trait Analytics: Send + Sync + 'static {
    /// The metrics for `period`, with at most `top` rows in each ranking, the largest first.
    async fn stats(&self, site: &SiteId, period: Period, top: usize) -> Result<Stats, HostError>;

    /// Like [`stats`](Self::stats), with a sentence for each way in which the metrics are inexact,
    /// such as sampling. `get_analytics` calls this, and passes the sentences on as warnings.
    async fn get_stats_with_warnings(
        &self,
        site: &SiteId,
        period: Period,
        top: usize,
    ) -> Result<(Stats, Vec<String>), HostError> {
        Ok((self.stats(site, period, top).await?, Vec::new()))
    }

    /// The days for which [`Stats::searches`] is complete as of `today`, the site's current date.
    /// `get_analytics` counts and compares searches only within them. The default, `None`, means
    /// every day.
    async fn get_search_coverage(
        &self,
        _site: &SiteId,
        _today: NaiveDate,
    ) -> Result<Option<Period>, HostError> {
        Ok(None)
    }

    /// The members of a pair, which `get_analytics` queries separately.
    #[doc(hidden)]
    fn as_pair(&self) -> Option<[&dyn Analytics; 2]> {
        None
    }
}

#[async_trait]
impl<A: Analytics, B: Analytics> Analytics for (A, B) {
    async fn stats(&self, site: &SiteId, period: Period, top: usize) -> Result<Stats, HostError> {
        let first = self.0.stats(site, period, top);
        let second = self.1.stats(site, period, top);
        let (first, second) = futures_util::future::try_join(first, second).await?;
        Ok(Stats {
            traffic: first.traffic.or(second.traffic),
            searches: first.searches.or(second.searches),
        })
    }

    fn as_pair(&self) -> Option<[&dyn Analytics; 2]> {
        Some([&self.0, &self.1])
    }
}

/// An inclusive range of dates in the site's time zone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Period {
    /// The first day.
    pub first: NaiveDate,
    /// The last day, which is included.
    pub last: NaiveDate,
}

/// A source's metrics for a period.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Stats {
    /// Visits, if it counts them.
    pub traffic: Option<Traffic>,
    /// How the site did in a search engine, if it knows.
    pub searches: Option<Searches>,
}

/// The visits of a period.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Traffic {
    /// Visits, which some sources call sessions.
    pub visits: u64,
    /// Page views.
    pub views: u64,
    /// The visits of each day that had any, in any order.
    pub days: Vec<(NaiveDate, u64)>,
    /// Paths, with their views.
    pub pages: Vec<(String, u64)>,
    /// The names of the sites that visitors came from, with their visits.
    pub referrers: Vec<(String, u64)>,
}

/// The search engine metrics of a period.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Searches {
    /// How often a result was clicked.
    pub clicks: u64,
    /// How often a result was shown.
    pub impressions: u64,
    /// What people searched for.
    pub queries: Vec<SearchQuery>,
}

/// The metrics of one search query.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct SearchQuery {
    /// The query text.
    pub query: String,
    /// How often a result was clicked.
    pub clicks: u64,
    /// How often a result was shown.
    pub impressions: u64,
    /// The mean rank of the site's best result, where 1 is the top.
    pub position: f64,
}
