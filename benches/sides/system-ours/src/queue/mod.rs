//! The 99th percentiles of an idle tick and of a claim, in a database that is full of history.

mod seed;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, TimeDelta, Utc};
use product::ScriptedModel;
use site_agent_core::Clock;
use site_agent_core::store::{Append, Batch, Claim, Lane, Pick, Store, Then, Version};
use site_agent_store_sqlx::SqlStore;
use workload::script::Script;

use crate::database;
use crate::measure::report_percentile;

const SAMPLE_COUNT: usize = 1000;

/// Adds an offset in minutes to the system time. A tick scans for expired data once a minute, so
/// advancing the offset makes every tick scan.
#[derive(Clone, Default)]
struct OffsetClock(Arc<AtomicI64>);

impl Clock for OffsetClock {
    fn now(&self) -> DateTime<Utc> {
        Utc::now() + TimeDelta::minutes(self.0.load(Relaxed))
    }
}

async fn measure_ticks(store: Arc<SqlStore>) -> Result<Vec<Duration>> {
    let clock = OffsetClock::default();
    let mut durations = Vec::new();
    let script = Script::new("loop-0".parse()?)?;
    let agents = product::create_builder(store, ScriptedModel::new(script), script)
        .clock(clock.clone())
        .build()?;
    for _ in 0..SAMPLE_COUNT {
        clock.0.fetch_add(1, Relaxed);
        let start = Instant::now();
        agents.tick().await?;
        durations.push(start.elapsed());
        // Lets the tasks that the tick spawned finish before the next tick, as they do in a worker.
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    Ok(durations)
}

/// Claims runs round-robin by site, as a worker does, and ends each run before the next claim.
async fn measure_claims(store: &SqlStore) -> Result<Vec<Duration>> {
    let mut after = "".into();
    let mut durations = Vec::new();
    for _ in 0..SAMPLE_COUNT {
        let pick = Pick::Next { lane: Lane::Background, after };
        let claim = Claim { pick, duration: Duration::from_secs(30), version: Version::default() };
        let start = Instant::now();
        let lease = store.claim(&claim).await?.context("a queued run was not claimed")?;
        durations.push(start.elapsed());
        ensure!(lease.epoch == 1, "a run was claimed twice: its lease epoch is {}", lease.epoch);
        let end = Append { lease: &lease, after: 0, entries: &[], then: Then::End };
        store.commit(Batch { append: Some(end), ..Batch::default() }).await?;
        after = lease.site;
    }
    Ok(durations)
}

async fn measure_store(url: &str, scale: usize) -> Result<()> {
    let store = Arc::new(SqlStore::connect(url).await?);
    seed::insert_history(&*store, scale).await?;
    report_percentile(99, measure_ticks(store.clone()).await?);
    seed::enqueue_runs(&*store, SAMPLE_COUNT * scale).await?;
    report_percentile(99, measure_claims(&store).await?);
    store.close().await;
    Ok(())
}

pub async fn measure_sqlite(scale: usize) -> Result<()> {
    let (url, _temp_directory) = database::create_sqlite_url()?;
    measure_store(&url, scale).await
}

pub async fn measure_postgres(scale: usize) -> Result<()> {
    database::with_postgres(async |url| measure_store(url, scale).await).await
}
