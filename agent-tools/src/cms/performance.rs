//! The interface that a host implements to have its pages measured.

use std::time::Duration;

use async_trait::async_trait;
use serde::Serialize;

use super::content::Content;
use super::entity::Entity;
use crate::host::HostError;
use crate::id::SiteId;

/// Renders pages and measures their speed and size.
#[async_trait]
pub trait Performance: Content {
    /// Renders the published `page` as for a visitor, but bypassing any cache and without counting
    /// a visit. Its fields are not loaded.
    async fn measure(&self, site: &SiteId, page: &Entity) -> Result<Measurement, HostError>;

    /// Up to `limit` paths, the most visited first. The default knows none, so the newest pages
    /// are measured.
    async fn most_visited(&self, _site: &SiteId, _limit: usize) -> Result<Vec<String>, HostError> {
        Ok(Vec::new())
    }
}

/// The performance metrics of one page.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Measurement {
    /// How long it took to render.
    pub server_time: Duration,
    /// The size of its HTML.
    pub html_bytes: u64,
    /// The URL of each image, with its size if the host knows it.
    pub images: Vec<(String, Option<u64>)>,
    /// What the cache would have done, if there is one.
    pub cache: Option<CacheStatus>,
    /// What visitors' browsers have reported, if the host collects it.
    pub vitals: Option<WebVitals>,
}

/// What a cache does with a visitor's request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CacheStatus {
    /// It has the page.
    Hit,
    /// It lacks the page for now.
    Miss,
    /// It never keeps the page.
    Bypassed,
}

/// A page's Core Web Vitals, each at the 75th percentile of its visits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct WebVitals {
    /// Largest Contentful Paint, in milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lcp_ms: Option<f64>,
    /// Interaction to Next Paint, in milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inp_ms: Option<f64>,
    /// Cumulative Layout Shift.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cls: Option<f64>,
}
