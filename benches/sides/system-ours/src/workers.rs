//! Worker processes on one PostgreSQL, when the daily tasks of many sites fall due together.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, TimeDelta, Utc};
use futures_util::{StreamExt, TryStreamExt, stream};
use product::{ADMIN, EDITOR, ScriptedModel};
use site_agent_core::model::{ModelInfo, Provider, ProviderError, Reply, Request};
use site_agent_core::schedule::Schedule;
use site_agent_core::{Agents, Clock, Paging, RunFilter, TaskForm, async_trait};
use site_agent_store_sqlx::SqlStore;
use sqlx::{Connection, PgConnection};
use workload::sample::report_metric;
use workload::script::{Script, USER_PROMPT};

use crate::database::with_postgres;
use crate::measure::{ChildGuard, ProcessStat};

const WORKER_URL_VARIABLE: &str = "WORKER_DATABASE_URL";
const SCENARIO: &str = "loop-5";
const MODEL_LATENCY: Duration = Duration::from_millis(200);
/// Concurrent runs per worker, which caps its throughput at 25 runs per second.
const DEFAULT_CONCURRENCY: u32 = 30;
/// A concurrency at which model latency is not the bottleneck.
const FULL_CONCURRENCY: u32 = 250;
const SITES_PER_WORKER: usize = 300;

struct DelayedModel(ScriptedModel);

#[async_trait]
impl Provider for DelayedModel {
    fn info(&self) -> &ModelInfo {
        self.0.info()
    }

    async fn reply(&self, request: Request<'_>) -> Result<Reply, ProviderError> {
        tokio::time::sleep(MODEL_LATENCY).await;
        self.0.reply(request).await
    }
}

/// Runs one day behind, so a daily task saved with it is already due by the system clock.
struct YesterdayClock;

impl Clock for YesterdayClock {
    fn now(&self) -> DateTime<Utc> {
        Utc::now() - TimeDelta::days(1)
    }
}

/// The entry point of a worker process.
pub async fn run_worker(concurrency: u32) -> Result<()> {
    let script = Script::new(SCENARIO.parse()?)?;
    let store = SqlStore::connect(&std::env::var(WORKER_URL_VARIABLE)?).await?;
    let builder =
        product::create_builder(store.clone(), DelayedModel(ScriptedModel::new(script)), script);
    builder
        .limits(|limits| limits.background_runs = concurrency)
        .build()?
        .worker()
        .until_idle()
        .await?;
    store.close().await;
    Ok(())
}

/// `variant` is the worker count, optionally followed by `-full` for `FULL_CONCURRENCY`, and then
/// by `-direct` for `pooler=none`.
pub async fn measure_workers(variant: &str) -> Result<()> {
    let (variant, query) =
        variant.strip_suffix("-direct").map_or((variant, ""), |prefix| (prefix, "&pooler=none"));
    let (worker_count, concurrency) = variant
        .strip_suffix("-full")
        .map_or((variant, DEFAULT_CONCURRENCY), |prefix| (prefix, FULL_CONCURRENCY));
    let worker_count: usize = worker_count.parse()?;
    let script = Script::new(SCENARIO.parse()?)?;
    let site_count = worker_count * SITES_PER_WORKER;
    with_postgres(async |url| {
        let mut form = TaskForm::new("Check", USER_PROMPT);
        form.schedule = Some(Schedule::daily("8:00")?);
        for_each_site(url, script, site_count, async |agents, id| {
            product::configure_site(agents.site(id))
                .await?
                .create_task(EDITOR, form.clone())
                .await?;
            Ok(())
        })
        .await?;

        let before = ResourceUsage::read(url).await?;
        let start = Instant::now();
        let mut command = Command::new(std::env::current_exe()?);
        command
            .arg(format!("worker-{concurrency}"))
            .env(WORKER_URL_VARIABLE, format!("{url}{query}"));
        let children = (0..worker_count).map(|_| command.spawn().map(ChildGuard));
        for mut child in children.collect::<Result<Vec<_>, _>>()? {
            let status = child.0.wait()?;
            ensure!(status.success(), "a worker exited with {status}");
        }
        let elapsed = start.elapsed();
        let after = ResourceUsage::read(url).await?;

        for_each_site(url, script, site_count, async |agents, id| {
            let site = agents.site(id);
            let runs = site.runs(ADMIN, RunFilter::All, &Paging::default()).await?.items;
            let [run] = &runs[..] else {
                anyhow::bail!("expected 1 run per site, got {}", runs.len())
            };
            product::ensure_succeeded(run)?;
            let steps = site.steps(EDITOR, &run.id).await?;
            let completed_steps =
                steps.iter().filter(|step| step.status == site_agent_core::StepStatus::Done);
            ensure!(
                completed_steps.count() == script.config.call_count,
                "expected {} completed steps, got {steps:?}",
                script.config.call_count
            );
            ensure!(
                run.answer == script.answer,
                "the answer differs from the script: {}",
                run.answer
            );
            Ok(())
        })
        .await?;
        report_metric(site_count as f64 / elapsed.as_secs_f64(), "runs/s");
        for ((after, unit), (before, _)) in after.0.into_iter().zip(before.0) {
            report_metric((after - before) / site_count as f64, unit);
        }
        Ok(())
    })
    .await
}

/// Calls `work` for each site, then closes the pool so that the server's statistics include it.
async fn for_each_site(
    url: &str,
    script: &'static Script,
    site_count: usize,
    work: impl AsyncFn(&Agents, String) -> Result<()>,
) -> Result<()> {
    let store = SqlStore::connect(url).await?;
    let builder = product::create_builder(store.clone(), ScriptedModel::new(script), script);
    let agents = builder.clock(YesterdayClock).build()?;
    let futures = stream::iter(0..site_count).map(|index| work(&agents, format!("site-{index}")));
    futures.buffer_unordered(10).try_collect::<()>().await?;
    store.close().await;
    Ok(())
}

/// Cumulative counters: the workers' CPU time, and the server's CPU time, time in statements (waits
/// included), transactions and WAL size.
struct ResourceUsage([(f64, &'static str); 5]);

impl ResourceUsage {
    async fn read(url: &str) -> Result<Self> {
        // A backend flushes its statistics, and its CPU time is accounted, when it exits.
        tokio::time::sleep(Duration::from_millis(500)).await;
        let sql = "SELECT pg_backend_pid(), ARRAY(SELECT pid FROM pg_stat_activity), active_time,
                (xact_commit + xact_rollback)::float8, (pg_current_wal_lsn() - '0/0')::float8
            FROM pg_stat_database WHERE datname = current_database()";
        let mut connection = PgConnection::connect(url).await?;
        let (backend_pid, backend_pids, active_ms, transactions, wal_bytes): (
            i32,
            Vec<i32>,
            f64,
            f64,
            f64,
        ) = sqlx::query_as(sql).fetch_one(&mut connection).await?;
        let backend =
            ProcessStat::read(backend_pid as u32).ok().filter(|process| process.name == "postgres");
        let server =
            ProcessStat::read(backend.context("PostgreSQL must be on this machine")?.parent_pid)?;
        let live_backends =
            backend_pids.into_iter().filter_map(|pid| ProcessStat::read(pid as u32).ok());
        let cpu_seconds = server.cpu_seconds
            + server.children_cpu_seconds
            + live_backends.map(|process| process.cpu_seconds).sum::<f64>();
        let workers_cpu_seconds = ProcessStat::read(std::process::id())?.children_cpu_seconds;
        Ok(Self([
            (workers_cpu_seconds * 1e3, "ms"),
            (cpu_seconds * 1e3, "ms"),
            (active_ms, "ms"),
            (transactions, "transactions"),
            (wal_bytes / 1024.0, "KiB"),
        ]))
    }
}
