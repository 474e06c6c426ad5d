//! Times the API over loopback, on axum and SQLite. Client, server and model share the process.

mod server;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use site_agent_core::store::{Batch, Change, Expect, Query, Store};
use workload::sample::report_metric;

use crate::measure::{read_memory_mib, report_percentile};
use server::{DELTA_COUNT, EPOCH, Server};

const CHAT_COUNT: usize = 500;

/// Builds the request body that starts the thread numbered `index`.
pub fn build_chat_input(index: usize, text: &str) -> Value {
    let message = json!({"id": index.to_string(), "role": "user", "content": text});
    json!({"threadId": index.to_string(), "runId": "1", "messages": [message]})
}

/// Runs one chat and returns the latency of each delta. Fails unless every delta arrives exactly
/// once and the run succeeds.
async fn run_chat(server: &Server, index: usize) -> Result<Vec<Duration>> {
    let user = format!("person-{index}");
    let input = build_chat_input(index, "Hello");
    let mut stream = server.send(&user, "agents/site/chat", Some(input)).await?;
    let mut buffer = String::new();
    let mut latencies = Vec::new();
    let mut finished = false;
    while let Some(chunk) = stream.chunk().await? {
        let now = EPOCH.elapsed();
        buffer += str::from_utf8(&chunk)?;
        let complete_len = buffer.rfind("\n\n").unwrap_or(0);
        finished |= buffer[..complete_len].contains("RUN_FINISHED");
        for delta in buffer[..complete_len].split(r#""delta":""#).skip(1) {
            for micros in delta.split('"').take(1).flat_map(str::split_whitespace) {
                latencies.push(now - Duration::from_micros(micros.parse()?));
            }
        }
        buffer.drain(..complete_len);
    }
    ensure!(
        finished && latencies.len() == DELTA_COUNT,
        "chat {index}: expected {DELTA_COUNT} deltas and RUN_FINISHED, got {} (finished: {finished})",
        latencies.len()
    );
    Ok(latencies)
}

async fn run_chats(server: &Server, indices: std::ops::Range<usize>) -> Result<Vec<Duration>> {
    Ok(try_join_all(indices.map(|index| run_chat(server, index))).await?.concat())
}

pub async fn measure_deltas(scale: usize) -> Result<()> {
    report_percentile(99, run_chats(&Server::start(100 * scale).await?, 0..100 * scale).await?);
    Ok(())
}

/// Reports resident memory after the first and the last of ten waves of chats.
pub async fn measure_waves() -> Result<()> {
    let server = Server::start(CHAT_COUNT).await?;
    for wave in 0..10 {
        run_chats(&server, wave * CHAT_COUNT..(wave + 1) * CHAT_COUNT).await?;
        if wave % 9 == 0 {
            report_metric(read_memory_mib("VmRSS")?, "MiB");
        }
    }
    Ok(())
}

/// Reports the elapsed time of `CHAT_COUNT` chats at a concurrency of 8, and its lower bound.
pub async fn measure_queued() -> Result<()> {
    let server = Server::start_with_interval(8, Duration::from_micros(1)).await?;
    let start = Instant::now();
    run_chat(&server, CHAT_COUNT).await?;
    let single_chat_duration = start.elapsed();
    let start = Instant::now();
    run_chats(&server, 0..CHAT_COUNT).await?;
    report_metric(start.elapsed().as_secs_f64(), "s");
    report_metric(single_chat_duration.as_secs_f64() * CHAT_COUNT as f64 / 8.0, "s");
    Ok(())
}

pub async fn measure_pages(scale: usize) -> Result<()> {
    let server = Server::start_with_interval(1, Duration::ZERO).await?;
    run_chat(&server, 0).await?;
    let task = json!({"name": "Check", "instruction": "Check the site.", "schedule": {"kind": "daily", "time": "8:00"}});
    server.send("person-0", "agents/site/tasks", Some(task)).await?;
    let endpoints = [
        ("run", 100_000, "agents/site/runs"),
        ("task", 10_000, "agents/site/tasks"),
        ("thread", 10_000, "agents/site/threads"),
        ("audit", 100_000, "agent-audit"),
    ];
    for (kind, count, _) in endpoints {
        duplicate_newest_record(&*server.store, kind, count * scale).await?;
    }
    for (_, count, path) in endpoints {
        let mut durations = Vec::new();
        for _ in 0..1000 {
            let page_path =
                format!("{path}?cursor={}", format_id(fastrand::usize(100..count * scale)));
            let start = Instant::now();
            let page = server.send("person-0", &page_path, None).await?.text().await?;
            durations.push(start.elapsed());
            let page: Value = serde_json::from_str(&page)?;
            ensure!(
                page["items"].as_array().map(Vec::len) == Some(50),
                "expected 50 items from {page_path}, got {page}"
            );
        }
        report_percentile(99, durations);
    }
    Ok(())
}

fn format_id(index: usize) -> String {
    format!("{index:032x}")
}

/// Stores `count` copies of the site's newest record of `kind`.
async fn duplicate_newest_record(
    store: &impl Store,
    kind: &'static str,
    count: usize,
) -> Result<()> {
    let newest_query = Query { site: "main".into(), kind, tag: None, before: None, limit: 1 };
    let record = store
        .list(&newest_query)
        .await?
        .pop()
        .with_context(|| format!("no `{kind}` record to copy"))?;
    let body = str::from_utf8(&record.body)?;
    for batch in Vec::from_iter(0..count).chunks(5000) {
        let changes = Vec::from_iter(batch.iter().map(|&index| {
            let mut copy = record.clone();
            copy.key.id = format_id(index).into();
            copy.body = body.replace(&*record.key.id, &copy.key.id).into();
            Change::Put(copy, Expect::Any)
        }));
        store.commit(Batch { changes: &changes, ..Batch::default() }).await?;
    }
    Ok(())
}
