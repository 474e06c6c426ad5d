//! The deadline for a response, and the requests that continue after it.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt};
use http::{Method, Response};
use site_agent_core::{SiteId, UserId};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout_at};
use tracing::Instrument;

use super::problem::{ApiResult, Code, Problem};
use super::response::Body;

/// It leaves one second of the documented ten for the network.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(9);
/// How long a finished request's response is retained for a retry.
const RESPONSE_RETENTION: Duration = Duration::from_secs(60);
const MAX_RETAINED_REQUESTS: usize = 256;

type HandlerResult = ApiResult<Response<Body>>;
type HandlerFuture = BoxFuture<'static, HandlerResult>;

/// When one request must be answered. Clones share it.
#[derive(Clone)]
pub(super) struct Deadline(Arc<Mutex<Instant>>);

impl Deadline {
    pub(super) fn start() -> Self {
        Self(Arc::new(Mutex::new(Instant::now() + RESPONSE_TIMEOUT)))
    }

    /// Adds time that the client is responsible for, such as an upload or a requested wait.
    pub(super) fn extend(&self, duration: Duration) {
        *lock_mutex(&self.0) += duration;
    }

    /// Awaits `future`, and fails with 503 if the deadline passes first.
    pub(super) async fn enforce<T>(
        &self,
        future: impl Future<Output = ApiResult<T>>,
    ) -> ApiResult<T> {
        self.wait_for(future).await.unwrap_or_else(|| {
            tracing::error!("a request timed out after {RESPONSE_TIMEOUT:?}");
            let detail = "the server timed out, and nothing was changed; try again";
            Err(Problem::new(Code::Unavailable, detail))
        })
    }

    async fn wait_for<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        let mut future = pin!(future);
        let get_expiry = || *lock_mutex(&self.0);
        loop {
            match timeout_at(get_expiry(), &mut future).await {
                Ok(output) => return Some(output),
                Err(_) if get_expiry() <= Instant::now() => return None,
                Err(_) => {}
            }
        }
    }
}

/// What makes one request a retry of another. It has no `Debug`, since `body` can hold a token.
#[derive(PartialEq)]
pub(super) struct RequestKey {
    pub site: SiteId,
    pub user: UserId,
    pub method: Method,
    /// The path and the body. `None` if the route is not resumable.
    pub content: Option<(String, Vec<u8>)>,
}

struct RetainedRequest {
    key: Arc<RequestKey>,
    response: oneshot::Receiver<HandlerResult>,
}

/// The resumable requests that have exceeded their deadline, oldest first. Clones share them.
#[derive(Clone, Default)]
pub(super) struct OverdueRequests(Arc<Mutex<VecDeque<RetainedRequest>>>);

impl std::fmt::Debug for OverdueRequests {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("OverdueRequests").finish_non_exhaustive()
    }
}

impl OverdueRequests {
    /// Awaits `handler` until `deadline`, or instead the overdue request that `key` retries. After
    /// the deadline, a request that is resumable or can change state continues on a spawned task.
    pub(super) async fn execute(
        &self,
        key: RequestKey,
        deadline: &Deadline,
        handler: HandlerFuture,
    ) -> HandlerResult {
        let is_resumable = key.content.is_some();
        if key.method.is_safe() && !is_resumable {
            return deadline.enforce(handler).await;
        }
        let mut handler = self.take_request(&key).unwrap_or(handler);
        if let Some(result) = deadline.wait_for(&mut handler).await {
            return result;
        }
        tracing::warn!("a request continues in the background after {RESPONSE_TIMEOUT:?}");
        let detail = if is_resumable {
            self.retain_request(key, handler);
            "this is still in progress; try again to get its result"
        } else {
            tokio::spawn(handler.in_current_span());
            "this is still in progress; check whether it took effect before you try again"
        };
        Err(Problem::new(Code::InProgress, detail))
    }

    /// Removes the request that `key` retries, and returns the future of its response. If there is
    /// none, the user's finished requests are discarded, because `key` may outdate their responses.
    fn take_request(&self, key: &RequestKey) -> Option<HandlerFuture> {
        let mut requests = lock_mutex(&self.0);
        let Some(index) = requests.iter().position(|request| *request.key == *key) else {
            requests.retain(|RetainedRequest { key: other, response }| {
                other.site != key.site || other.user != key.user || response.is_empty()
            });
            return None;
        };
        let create_error = |_| {
            Err(site_agent_core::Error::Host("the handler of a request panicked".into()).into())
        };
        let response = requests.remove(index)?.response;
        Some(response.map(move |result| result.unwrap_or_else(create_error)).boxed())
    }

    fn retain_request(&self, key: RequestKey, handler: HandlerFuture) {
        let key = Arc::new(key);
        let (sender, response) = oneshot::channel();
        let mut requests = lock_mutex(&self.0);
        if requests.len() == MAX_RETAINED_REQUESTS {
            requests.pop_front();
        }
        requests.push_back(RetainedRequest { key: key.clone(), response });
        let requests = self.0.clone();
        let complete_request = async move {
            if sender.send(handler.await).is_ok() {
                sleep(RESPONSE_RETENTION).await;
                lock_mutex(&requests).retain(|request| !Arc::ptr_eq(&request.key, &key));
            }
        };
        tokio::spawn(complete_request.in_current_span());
    }
}

fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
