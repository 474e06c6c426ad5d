//! The shared and per-request state that a handler receives.

use std::sync::Arc;

use http::request::Parts;
use site_agent_core::{Agents, Site, UserId};
use tokio::sync::watch;

use super::deadline::{Deadline, OverdueRequests};
use super::problem::ApiResult;
use super::stream_limiter::{StreamLimiter, StreamPermit};

/// The configuration and shared state of an `Api`.
#[derive(Debug, Clone)]
pub(super) struct ApiState {
    pub agents: Agents,
    pub trusted_origins: Arc<[String]>,
    /// Query parameters that every route accepts, because the host reads them.
    pub host_parameters: Arc<[String]>,
    pub closed: watch::Sender<bool>,
    pub stream_limiter: StreamLimiter,
    pub overdue_requests: OverdueRequests,
}

/// An authenticated request.
pub(super) struct RequestContext {
    pub state: ApiState,
    pub site: Site,
    pub user: UserId,
    pub role: Option<String>,
    pub operator: bool,
    pub head: Parts,
    /// The percent-decoded path parameters, in order.
    pub path_params: Vec<String>,
    pub deadline: Deadline,
}

impl RequestContext {
    /// The first path parameter, as an id.
    pub(super) fn get_path_id<T: for<'a> From<&'a str>>(&self) -> T {
        self.get_path_param(0).into()
    }

    pub(super) fn get_path_param(&self, index: usize) -> &str {
        self.path_params.get(index).map_or("", String::as_str)
    }

    /// Fails with 429 if the user has reached the limit of open streams.
    pub(super) fn acquire_stream_permit(&self) -> ApiResult<StreamPermit> {
        self.state.stream_limiter.acquire_permit(self.site.id(), &self.user)
    }

    /// Completes when the API has been closed.
    pub(super) fn wait_until_closed(&self) -> impl Future<Output = ()> + use<> {
        // Holding a sender keeps the channel open, so dropping the `Api` does not count as closing
        // it.
        let closed = self.state.closed.clone();
        async move { drop(closed.subscribe().wait_for(|closed| *closed).await) }
    }
}
