//! The API's entry point: configuration, authentication and dispatch.

use bytes::Bytes;
use futures_util::Stream;
use http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use http::request::Parts;
use http::{HeaderValue, Request, Response};
use site_agent_core::{Agents, HostError, Site};
use tokio::sync::watch;
use tokio::time::Instant;

use super::caller::Caller;
use super::context::{ApiState, RequestContext};
use super::deadline::{Deadline, OverdueRequests, RequestKey};
use super::problem::{Code, Problem};
use super::response::Body;
use super::routes::ROUTE_TABLE;
use super::stream_limiter::StreamLimiter;
use super::table::Handler;
use super::{cross_site, openapi, request_body};

/// The API over one [`Agents`]. Clones are cheap, and [close](Self::close) together.
#[derive(Debug, Clone)]
pub struct Api {
    state: ApiState,
    serves_mcp: bool,
}

impl From<Agents> for Api {
    fn from(agents: Agents) -> Self {
        Self::new(agents)
    }
}

impl Api {
    /// Creates an API that accepts browser requests only from its own origin.
    pub fn new(agents: Agents) -> Self {
        let state = ApiState {
            agents,
            trusted_origins: [].into(),
            host_parameters: [].into(),
            closed: watch::Sender::new(false),
            stream_limiter: StreamLimiter::new(),
            overdue_requests: OverdueRequests::default(),
        };
        Self { state, serves_mcp: false }
    }

    /// Also accepts state-changing requests from pages at `origin`, such as
    /// `https://admin.example.org`. The host must handle their CORS preflight requests.
    pub fn trust_origin(mut self, origin: &str) -> Self {
        let origin = origin.trim().trim_end_matches('/').to_ascii_lowercase();
        let origins = self.state.trusted_origins.iter().cloned().chain([origin]);
        self.state.trusted_origins = origins.collect();
        self
    }

    /// Accepts the query parameter `name` on every route, for a host whose sign-in or middleware
    /// reads it. Any other parameter that a route does not declare is refused.
    pub fn allow_query_parameter(mut self, name: &str) -> Self {
        let names = self.state.host_parameters.iter().cloned().chain([name.into()]);
        self.state.host_parameters = names.collect();
        self
    }

    /// Limits the concurrent event streams and `wait` requests per user and site, in this process.
    /// The default is 20. Above `limit`, a stream is rejected with 429 and a `wait` request returns
    /// immediately.
    pub fn streams_per_person(mut self, limit: usize) -> Self {
        self.state.stream_limiter.limit = limit;
        self
    }

    /// The same API as an MCP server over streamable HTTP, to mount at a path of its own. No page
    /// in a browser may call it, unless its origin is [trusted](Self::trust_origin).
    #[cfg(feature = "mcp")]
    pub fn mcp(&self) -> Self {
        Self { serves_mcp: true, ..self.clone() }
    }

    /// Ends every open stream and `wait` request, so that a graceful shutdown need not wait for
    /// their runs. The runs continue, and clients are told to reconnect.
    pub fn close(&self) {
        self.state.closed.send_replace(true);
    }

    /// The OpenAPI 3.1 document, which is also served as `/openapi.json`.
    pub fn openapi() -> serde_json::Value {
        openapi::build_document(&ROUTE_TABLE)
    }

    /// The served paths, with parameters in braces.
    pub fn paths(&self) -> Vec<&'static str> {
        if self.serves_mcp { vec!["/"] } else { ROUTE_TABLE.list_paths() }
    }

    /// Handles a request whose path is relative to the API's mount point. `caller` is the host's
    /// authentication result. The body is not read until `caller` has yielded a user.
    pub async fn handle<E>(
        &self,
        request: Request<impl Stream<Item = Result<Bytes, E>>>,
        caller: impl Future<Output = Result<Option<Caller>, HostError>>,
    ) -> Response<Body> {
        let (head, body) = request.into_parts();
        let mut response =
            self.dispatch(head, body, caller).await.unwrap_or_else(Problem::into_response);
        let headers = response.headers_mut();
        headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
        headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        response
    }

    async fn dispatch<E>(
        &self,
        head: Parts,
        body: impl Stream<Item = Result<Bytes, E>>,
        caller: impl Future<Output = Result<Option<Caller>, HostError>>,
    ) -> Result<Response<Body>, Problem> {
        let deadline = Deadline::start();
        #[cfg(feature = "mcp")]
        if self.serves_mcp {
            // After DNS rebinding every request is same-origin, so only trusted origins are
            // accepted.
            if head.headers.contains_key(http::header::ORIGIN) {
                cross_site::check_trusted_origin(&head, &self.state.trusted_origins)?;
            }
            let (site, Caller { user, .. }) = deadline.enforce(self.authenticate(caller)).await?;
            let body =
                request_body::read_json(&head.headers, body, request_body::DEFAULT_BODY_LIMIT)
                    .await?;
            return Ok(crate::mcp::transport::handle_request(
                site,
                user,
                Request::from_parts(head, body),
            )
            .await);
        }
        let (route, path_params) = ROUTE_TABLE.find_route(&head)?;
        let handler = match &route.handler {
            Handler::Public(handler) => return Ok(handler(&head)),
            Handler::Authenticated(handler) => handler,
        };
        cross_site::check_request(&head, &self.state.trusted_origins)?;
        let (site, Caller { user, role, operator, .. }) =
            deadline.enforce(self.authenticate(caller)).await?;
        let upload_started_at = Instant::now();
        let body = request_body::read_json(&head.headers, body, route.body_limit).await?;
        deadline.extend(upload_started_at.elapsed());
        let key = RequestKey {
            site: site.id().clone(),
            user: user.clone(),
            method: head.method.clone(),
            content: route.is_resumable.then(|| (head.uri.path().to_owned(), body.clone())),
        };
        let state = self.state.clone();
        let context = RequestContext {
            state,
            site,
            user,
            role,
            operator,
            head,
            path_params,
            deadline: deadline.clone(),
        };
        self.state.overdue_requests.execute(key, &deadline, handler(context, &body)?).await
    }

    async fn authenticate(
        &self,
        caller: impl Future<Output = Result<Option<Caller>, HostError>>,
    ) -> Result<(Site, Caller), Problem> {
        let caller = caller.await.map_err(site_agent_core::Error::Host)?;
        let caller = caller.ok_or_else(|| Problem::new(Code::NotSignedIn, "sign in first"))?;
        let site = self.state.agents.site(&caller.site);
        if site.agent_of_user(&caller.user).await?.is_some() {
            return Err(Problem::new(Code::Forbidden, "an agent's own user cannot sign in"));
        }
        Ok((site, caller))
    }
}
