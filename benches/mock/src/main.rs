//! A mock provider API on loopback, which replays the workload's script.
//!
//! A side spawns it as `mock SCENARIO`, and it prints its base URL. It exits when stdin closes, so
//! it never outlives the side.
//!
//! - In `parked` it blocks the final replies, prints a line once every run is blocked, and releases
//!   them when it reads a line.
//! - In `prefix-N` it responds to a line with the percentage of all request bytes that were a
//!   prefix shared with the previous request.

mod message_parts;
mod prefix;
mod replies;
mod verify;

use std::cell::Cell;
use std::convert::Infallible;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail, ensure};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;
use tokio::task::{LocalSet, spawn_local};
use workload::script::Script;
use workload::{Api, ScenarioConfig, ScenarioKind};

use prefix::PrefixStats;
use replies::{Body, Reply};
use verify::Verifier;

/// Parked requests wait on this until it is closed.
static PARKING_SEMAPHORE: Semaphore = Semaphore::const_new(0);

struct MockModel {
    api: Api,
    verifier: Verifier,
    prefix_stats: Option<Arc<Mutex<PrefixStats>>>,
    replies: Vec<Reply>,
    /// How many more requests are to be parked.
    remaining_to_park: Cell<usize>,
}

impl MockModel {
    async fn handle_request(&self, request: Request<Incoming>) -> Result<Response<Body>> {
        let path = request.uri().path();
        let expected_suffix = match self.api {
            Api::Chat => "/chat/completions",
            Api::Responses => "/responses",
            Api::Anthropic => "/messages",
            Api::Gemini => ":generateContent",
        };
        ensure!(
            path.ends_with(expected_suffix),
            "request path `{path}` does not end with `{expected_suffix}`"
        );
        let body = request.into_body().collect().await?.to_bytes();
        let reply_index = self.verifier.verify_request(&body)?;
        if let Some(prefix_stats) = &self.prefix_stats {
            prefix_stats.lock().expect("mutex poisoned").record_request(body);
        }
        if reply_index + 1 == self.replies.len() && self.remaining_to_park.get() > 0 {
            if self.remaining_to_park.replace(self.remaining_to_park.get() - 1) == 1 {
                println!("parked");
            }
            let _closed = PARKING_SEMAPHORE.acquire().await;
        }
        Ok(self.replies[reply_index].to_response())
    }
}

async fn serve(listener: TcpListener, model: Rc<MockModel>) -> Result<()> {
    loop {
        let (socket, _) = listener.accept().await?;
        socket.set_nodelay(true)?;
        let model = Rc::clone(&model);
        spawn_local(async move {
            let service = service_fn(|request| async {
                Ok::<_, Infallible>(
                    model
                        .handle_request(request)
                        .await
                        .unwrap_or_else(replies::build_error_response),
                )
            });
            // One write per reply, so that the client's cost does not depend on process scheduling.
            // The side reports connection errors.
            let mut http = http1::Builder::new();
            let _ = http.writev(false).serve_connection(TokioIo::new(socket), service).await;
        });
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let [scenario] = &args[..] else { bail!("usage: mock SCENARIO") };
    let config: ScenarioConfig = scenario.parse()?;
    let script = Script::new(config)?;
    let prefix_stats =
        (config.kind == ScenarioKind::Prefix).then(Arc::<Mutex<PrefixStats>>::default);
    let model = MockModel {
        api: config.api,
        replies: replies::encode_replies(script)?,
        verifier: Verifier::new(script),
        prefix_stats: prefix_stats.clone(),
        remaining_to_park: Cell::new(if config.kind == ScenarioKind::Parked {
            config.concurrency
        } else {
            0
        }),
    };

    let socket = TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    // The parked runs all connect at once.
    let listener = socket.listen(4096)?;
    println!("http://{}/v1", listener.local_addr()?);
    std::thread::spawn(move || {
        std::io::stdin().lines().map_while(Result::ok).for_each(|_| match &prefix_stats {
            Some(prefix_stats) => {
                println!("{}", prefix_stats.lock().expect("mutex poisoned").get_shared_percent())
            }
            None => PARKING_SEMAPHORE.close(),
        });
        std::process::exit(0);
    });
    LocalSet::new().run_until(serve(listener, Rc::new(model))).await
}
