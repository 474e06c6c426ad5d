//! The route table, which drives both request dispatch and the OpenAPI document.

use futures_util::future::{BoxFuture, FutureExt};
use http::request::Parts;
use http::{Method, Response};
use percent_encoding::percent_decode_str;

use super::context::RequestContext;
use super::input::Input;
use super::operation::{Operation, build_request_schema};
use super::output::Output;
use super::problem::{ApiResult, Code, Problem};
use super::request_body;
use super::response::Body;

type BoxedHandler = dyn Fn(RequestContext, &[u8]) -> ApiResult<BoxFuture<'static, ApiResult<Response<Body>>>>
    + Send
    + Sync;

pub(super) enum Handler {
    /// Unauthenticated. The response must not contain any site's data.
    Public(fn(&Parts) -> Response<Body>),
    Authenticated(Box<BoxedHandler>),
}

pub(super) struct Route {
    pub method: Method,
    pub path: &'static str,
    /// The handler function's name. Renaming a handler therefore changes the OpenAPI document.
    pub operation_id: &'static str,
    pub summary: &'static str,
    /// `None` leaves the route out of the OpenAPI document.
    pub describe: Option<fn(&mut Operation<'_>)>,
    pub body_limit: usize,
    /// Whether a retry gets the response of an identical request that exceeded its deadline.
    pub is_resumable: bool,
    pub handler: Handler,
}

/// An async function from a request context and an input to an output.
pub(super) trait HandlerFn<I>:
    Fn(RequestContext, I) -> Self::Future + Send + Sync + 'static
{
    type Response: Output;
    type Future: Future<Output = ApiResult<Self::Response>> + Send + 'static;
}

impl<F, Fut, I, O> HandlerFn<I> for F
where
    F: Fn(RequestContext, I) -> Fut + Send + Sync + 'static,
    Fut: Future<Output = ApiResult<O>> + Send + 'static,
    O: Output,
{
    type Response = O;
    type Future = Fut;
}

impl Route {
    pub(super) fn get<I: Input>(
        path: &'static str,
        handler: impl HandlerFn<I>,
        summary: &'static str,
    ) -> Self {
        Self::new(Method::GET, path, handler, summary)
    }

    pub(super) fn post<I: Input>(
        path: &'static str,
        handler: impl HandlerFn<I>,
        summary: &'static str,
    ) -> Self {
        Self::new(Method::POST, path, handler, summary)
    }

    pub(super) fn put<I: Input>(
        path: &'static str,
        handler: impl HandlerFn<I>,
        summary: &'static str,
    ) -> Self {
        Self::new(Method::PUT, path, handler, summary)
    }

    pub(super) fn delete<I: Input>(
        path: &'static str,
        handler: impl HandlerFn<I>,
        summary: &'static str,
    ) -> Self {
        Self::new(Method::DELETE, path, handler, summary)
    }

    fn new<I: Input, F: HandlerFn<I>>(
        method: Method,
        path: &'static str,
        handler: F,
        summary: &'static str,
    ) -> Self {
        let schema = build_request_schema(I::describe);
        let boxed_handler = move |context: RequestContext, body: &[u8]| {
            schema.check_query(&context.head, &context.state.host_parameters)?;
            schema.check_body(body)?;
            let input = I::read(&context.head, body)?;
            Ok(handler(context, input).map(|result| result.map(F::Response::into_response)).boxed())
        };
        Self {
            method,
            path,
            operation_id: std::any::type_name::<F>().rsplit("::").next().unwrap_or_default(),
            summary,
            describe: Some(|operation| {
                I::describe(operation);
                F::Response::describe(operation);
            }),
            body_limit: request_body::DEFAULT_BODY_LIMIT,
            is_resumable: false,
            handler: Handler::Authenticated(Box::new(boxed_handler)),
        }
    }

    /// An unauthenticated static file. Its query string is ignored, so that hosts can add a cache
    /// key.
    pub(super) fn public(path: &'static str, handler: fn(&Parts) -> Response<Body>) -> Self {
        Self {
            method: Method::GET,
            path,
            operation_id: "",
            summary: "",
            describe: None,
            body_limit: 0,
            is_resumable: false,
            handler: Handler::Public(handler),
        }
    }

    /// For a route that can exceed the deadline without a fault. Executing it twice must be safe,
    /// because a retry can reach another process.
    pub(super) fn with_resumption(self) -> Self {
        Self { is_resumable: true, ..self }
    }

    pub(super) fn with_image_body_limit(self) -> Self {
        Self { body_limit: request_body::IMAGE_BODY_LIMIT, ..self }
    }
}

pub(super) struct RouteTable {
    pub routes: Vec<Route>,
    router: matchit::Router<&'static str>,
}

impl RouteTable {
    pub(super) fn new(routes: Vec<Route>) -> Self {
        let mut table = Self { routes, router: matchit::Router::new() };
        for path in table.list_paths() {
            table.router.insert(path, path).expect("two of the API's own paths overlap");
        }
        table
    }

    pub(super) fn list_paths(&self) -> Vec<&'static str> {
        let mut paths = Vec::from_iter(self.routes.iter().map(|route| route.path));
        paths.sort_unstable();
        paths.dedup();
        paths
    }

    pub(super) fn find_route(&self, head: &Parts) -> ApiResult<(&Route, Vec<String>)> {
        let matched = self.router.at(head.uri.path());
        let matched =
            matched.map_err(|_| Problem::new(Code::NotFound, "there is no such route"))?;
        let list_candidates = || self.routes.iter().filter(|route| route.path == *matched.value);
        let route =
            list_candidates().find(|route| route.method == head.method).ok_or_else(|| {
                Problem::wrong_method(
                    &Vec::from_iter(list_candidates().map(|route| route.method.as_str()))
                        .join(", "),
                )
            })?;
        let decode = |(_, value)| percent_decode_str(value).decode_utf8_lossy().into_owned();
        Ok((route, matched.params.iter().map(decode).collect()))
    }
}
