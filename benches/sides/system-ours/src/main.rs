//! site-agent with a database, a server or the demo around it. It reads `/proc`, so it needs Linux.

mod api;
mod audit;
mod database;
mod durable;
mod measure;
mod queue;
mod stack;
mod thread;
mod tokens;
mod workers;

use anyhow::{Result, bail};
use tokio::runtime::Builder;
use workload::sample::{SampleRequest, report_metric};

fn main() -> Result<()> {
    let request = SampleRequest::from_args()?;
    let is_single_threaded =
        ["durable-", "queue-", "thread"].iter().any(|prefix| request.scenario.starts_with(prefix));
    let mut runtime = if is_single_threaded {
        Builder::new_current_thread()
    } else {
        Builder::new_multi_thread()
    };
    runtime.enable_all().build()?.block_on(measure_sample(&request))
}

async fn measure_sample(request: &SampleRequest) -> Result<()> {
    let name = request.scenario.as_str();
    match name.split_once('-') {
        Some(("durable", "step")) => durable::measure_step(request).await,
        Some(("durable", "size")) => durable::measure_size().await,
        Some(("stack", server)) => stack::measure_server(server).await,
        Some(("workers", variant)) => workers::measure_workers(variant).await,
        Some(("worker", concurrency)) => workers::run_worker(concurrency.parse()?).await,
        Some(("tokens", "cache")) => tokens::measure_cache().await,
        Some(("tokens", "precheck")) => tokens::measure_precheck().await,
        Some(("chats", "waves")) => api::measure_waves().await,
        Some(("chats", "queued")) => api::measure_queued().await,
        _ => measure_scaled(name).await,
    }
}

/// Measures a scenario that has a `-10x` variant. The last metric is peak resident memory.
async fn measure_scaled(name: &str) -> Result<()> {
    match name.strip_suffix("-10x").map_or((name, 1), |name| (name, 10)) {
        ("queue-sqlite", scale) => queue::measure_sqlite(scale).await?,
        ("queue-postgres", scale) => queue::measure_postgres(scale).await?,
        ("pages", scale) => api::measure_pages(scale).await?,
        ("deltas", scale) => api::measure_deltas(scale).await?,
        ("thread", scale) => thread::measure_thread(scale).await?,
        ("audit", scale) => audit::measure_audit(scale).await?,
        ("search", scale) => audit::measure_search(scale)?,
        _ => bail!("unknown scenario `{name}`; benches/README.md lists them"),
    }
    report_metric(measure::read_memory_mib("VmHWM")?, "MiB");
    Ok(())
}
