//! Queries each analytics source separately, for the days that it can compare.

use futures_util::future::{join, join_all};

use crate::cms::analytics::{Analytics, Period, Searches, Stats, Traffic};
use crate::host::HostError;
use crate::id::SiteId;

const MAX_ERROR_BYTES: usize = 300;

#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub site: &'a SiteId,
    pub period: Period,
    pub previous_period: Period,
    pub today: chrono::NaiveDate,
    pub row_count: usize,
}

/// One kind of metrics for `period`, and for the period before it if that is comparable.
pub(super) struct Comparison<T> {
    pub period: Period,
    pub current: T,
    pub previous: Option<(Period, T)>,
}

#[derive(Default)]
pub(super) struct Metrics {
    pub traffic: Option<Comparison<Traffic>>,
    pub searches: Option<Comparison<Searches>>,
    /// What is missing or could not be compared, and why.
    pub warnings: Vec<String>,
}

/// Merges the metrics of every source in `analytics`. A source's error becomes a warning, unless
/// no other source has metrics.
pub(super) async fn fetch_metrics(
    analytics: &dyn Analytics,
    request: Request<'_>,
) -> Result<Metrics, HostError> {
    let sources = flatten_sources(analytics);
    let results = join_all(sources.into_iter().map(|source| fetch_source(source, request))).await;
    let mut merged = Metrics::default();
    let mut first_error = None;
    for result in results {
        match result {
            Ok(metrics) => {
                merged.traffic = merged.traffic.or(metrics.traffic);
                merged.searches = merged.searches.or(metrics.searches);
                merged.warnings.extend(metrics.warnings);
            }
            Err(error) => {
                merged.warnings.push(format_error("One source's figures are missing", &error));
                first_error.get_or_insert(error);
            }
        }
    }
    match first_error {
        Some(error) if merged.traffic.is_none() && merged.searches.is_none() => Err(error),
        _ => Ok(merged),
    }
}

fn flatten_sources(analytics: &dyn Analytics) -> Vec<&dyn Analytics> {
    match analytics.as_pair() {
        Some(pair) => pair.into_iter().flat_map(flatten_sources).collect(),
        None => vec![analytics],
    }
}

async fn fetch_source(source: &dyn Analytics, request: Request<'_>) -> Result<Metrics, HostError> {
    let fetch_requested =
        || fetch_periods(source, request, request.period, Some(request.previous_period));
    let Some(coverage) = source.get_search_coverage(request.site, request.today).await? else {
        return fetch_requested().await;
    };
    let covered = format!("Search data is complete only from {}", format_period(coverage));
    let Some((period, previous_period)) = restrict_periods(request, coverage) else {
        let mut metrics = fetch_requested().await?;
        metrics.searches = None;
        metrics.warnings.push(format!("{covered}, so there are no search figures."));
        return Ok(metrics);
    };
    let mut metrics = fetch_periods(source, request, period, previous_period).await?;
    let consequence = match previous_period {
        Some(_) if period == request.period => return Ok(metrics),
        Some(previous_period) => format!("are compared with {}", format_period(previous_period)),
        None => "cannot be compared with the period before".to_owned(),
    };
    let days = format_period(period);
    metrics.warnings.push(format!("{covered}, so search figures cover {days} and {consequence}."));
    // The coverage does not restrict traffic.
    if metrics.traffic.is_some() {
        let unrestricted = fetch_requested().await?;
        metrics.traffic = unrestricted.traffic;
        metrics.warnings.extend(unrestricted.warnings);
    }
    Ok(metrics)
}

/// Returns the part of the requested period inside `coverage`, if any, and the matching part of
/// the previous period, if `coverage` includes all of it.
fn restrict_periods(request: Request<'_>, coverage: Period) -> Option<(Period, Option<Period>)> {
    let first = request.period.first.max(coverage.first);
    let last = request.period.last.min(coverage.last);
    if first > last {
        return None;
    }
    let mut previous = request.previous_period;
    if last < request.period.last {
        previous.last = previous.last.min(previous.first.checked_add_signed(last - first)?);
    }
    Some((Period { first, last }, (previous.first >= coverage.first).then_some(previous)))
}

async fn fetch_periods(
    source: &dyn Analytics,
    request: Request<'_>,
    period: Period,
    previous_period: Option<Period>,
) -> Result<Metrics, HostError> {
    let fetch = |period, row_count| source.get_stats_with_warnings(request.site, period, row_count);
    let fetch_previous = async { Some(fetch(previous_period?, 1).await) };
    let (current, previous) = join(fetch(period, request.row_count), fetch_previous).await;
    let (current, mut warnings) = current?;
    let previous = match previous {
        Some(Ok((stats, previous_warnings))) => {
            warnings.extend(previous_warnings);
            Some(stats)
        }
        Some(Err(error)) => {
            warnings.push(format_error("One source's figures cannot be compared", &error));
            None
        }
        None => None,
    };
    let (traffic, searches) = previous
        .map(|Stats { traffic, searches }| {
            (traffic.unwrap_or_default(), searches.unwrap_or_default())
        })
        .unzip();
    Ok(Metrics {
        traffic: current.traffic.map(|current| Comparison {
            period,
            current,
            previous: previous_period.zip(traffic),
        }),
        searches: current.searches.map(|current| Comparison {
            period,
            current,
            previous: previous_period.zip(searches),
        }),
        warnings,
    })
}

pub(super) fn format_period(Period { first, last }: Period) -> String {
    format!("{first} to {last}")
}

fn format_error(consequence: &str, error: &HostError) -> String {
    let message = error.to_string();
    // Truncating inside a word could leave part of a secret, which core would not mask.
    let mut end = message.floor_char_boundary(MAX_ERROR_BYTES);
    if end < message.len() {
        end = message[..end].rfind(' ').unwrap_or(0);
    }
    format!("{consequence}: {}", &message[..end])
}
