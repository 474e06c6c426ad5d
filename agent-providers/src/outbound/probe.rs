//! Probes external links.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use http::{Method, StatusCode};
use parking_lot::Mutex;
use site_agent_core::HostError;
use site_agent_core::cms::{LinkProber, Probe};
use tokio::sync::Semaphore;
use url::Url;

use super::error::FetchError;
use super::{Outbound, get_normalized_host};
use crate::http::headers::parse_retry_after;

const MAX_CONCURRENT_PROBES: usize = 32;
/// After a 429 with a longer `Retry-After`, or none, the host's remaining URLs are skipped.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(10);

#[async_trait]
impl LinkProber for Outbound {
    async fn probe(&self, urls: &[&str], timeout: Duration) -> Result<Vec<Probe>, HostError> {
        let mut probes = vec![Probe::NotTried; urls.len()];
        let mut urls_by_host = BTreeMap::<String, Vec<_>>::new();
        for (index, url) in urls.iter().enumerate() {
            match Url::parse(url) {
                Ok(url) => urls_by_host
                    .entry(get_normalized_host(&url).into())
                    .or_default()
                    .push((index, url)),
                Err(_) => probes[index] = Probe::Refused,
            }
        }
        let batch = ProbeBatch {
            outbound: self,
            semaphore: Semaphore::new(MAX_CONCURRENT_PROBES),
            probes: probes.into(),
        };
        let host_futures: FuturesUnordered<_> =
            urls_by_host.values().map(|urls| batch.probe_host(urls)).collect();
        let _ = tokio::time::timeout(timeout, host_futures.count()).await;
        Ok(batch.probes.into_inner())
    }
}

struct ProbeBatch<'a> {
    outbound: &'a Outbound,
    /// Acquired per URL, so that a host with many links cannot starve the others.
    semaphore: Semaphore,
    probes: Mutex<Vec<Probe>>,
}

impl ProbeBatch<'_> {
    /// Sends HEAD, and repeats a failure status other than 429 as GET, because some servers reject
    /// HEAD for working pages. The caller drops the response without reading its body.
    async fn request_headers(&self, url: &Url) -> Result<reqwest::Response, FetchError> {
        let send_request =
            |method| self.outbound.follow_redirects(method, url.clone(), &|_| Ok(()));
        let response = send_request(Method::HEAD).await?;
        let status = response.status();
        if status.as_u16() < 400 || status == StatusCode::TOO_MANY_REQUESTS {
            return Ok(response);
        }
        drop(response);
        send_request(Method::GET).await
    }

    async fn probe_host(&self, urls: &[(usize, Url)]) {
        let mut delay = None;
        for (index, url) in urls {
            if let Some(delay) = delay.take() {
                tokio::time::sleep(delay).await;
            }
            let _permit = self.semaphore.acquire().await;
            let result = self.request_headers(url).await;
            self.probes.lock()[*index] = match &result {
                Ok(response) => Probe::Status(response.status().as_u16()),
                Err(FetchError::Refused(_)) => Probe::Refused,
                Err(FetchError::NoSuchHost) => Probe::NoSuchHost,
                Err(FetchError::TimedOut) => Probe::TimedOut,
                Err(FetchError::TooManyRedirects) => Probe::TooManyRedirects,
                Err(FetchError::Unreachable(_) | FetchError::TooLarge(_)) => Probe::Unreachable,
            };
            if let Ok(response) = result
                && response.status() == StatusCode::TOO_MANY_REQUESTS
            {
                delay =
                    parse_retry_after(response.headers()).filter(|delay| *delay <= MAX_RETRY_AFTER);
                if delay.is_none() {
                    return;
                }
            }
        }
    }
}
