//! Scenarios in which all processes start simultaneously.

use anyhow::{Result, ensure};
use chrono::Utc;
use site_agent_core::Cause;
use site_agent_store_sqlx::SCHEMA_VERSION;

use crate::cms;
use crate::database::{Database, SqlClient};
use crate::process::{Supervisor, wait_until};

/// Enough tokens for each run's first model call, but for less than half of all four.
const CAP_PER_RUN: u64 = 15_000;

pub async fn run_budget(database: &Database, processes: u32, runs_per_process: u32) -> Result<()> {
    let (_, site) = cms::set_up(&database.url).await?;
    let supervisor = Supervisor::new(&database.url);
    let cap = u64::from(processes * runs_per_process) * CAP_PER_RUN;
    let mut children =
        supervisor.spawn_many(processes as usize, &format!("spender {runs_per_process} {cap}"))?;
    supervisor.start_together(&mut children).await?;
    let mut peak_concurrency = 0;
    wait_until("all runs to end", async || {
        peak_concurrency =
            peak_concurrency.max(children.iter().map(|child| child.count_active("run")).sum());
        Ok(supervisor.get_messages("done").len() == children.len())
    })
    .await?;

    let spent: u64 =
        supervisor.get_messages("spent").iter().flat_map(|tokens| tokens.parse::<u64>()).sum();
    let runs = cms::list_all_runs(&site).await?;
    let notices = supervisor.get_messages("notice");
    let stopped: Vec<_> = runs.iter().flat_map(|run| &run.reason).collect();
    println!(
        "{} runs, {peak_concurrency} at once, {} stopped by the cap",
        runs.len(),
        stopped.len()
    );
    println!("the model was asked for {spent} tokens of {cap}; notices: {notices:?}");
    ensure!(spent <= cap, "{spent} tokens were used; the cap is {cap}");
    ensure!(
        !stopped.is_empty() && stopped.iter().all(|reason| reason.cause == Cause::MonthlyTokens)
    );
    ensure!(notices == ["agent.budget_warning"]);
    let usage = site.usage("admin", Utc::now()).await?.remove(0);
    ensure!((usage.tokens, usage.reserved) == (spent, 0), "{usage:?}");
    Ok(())
}

pub async fn run_migrate(database: &Database, processes: usize) -> Result<()> {
    let supervisor = Supervisor::new(&database.url);
    let mut children = supervisor.spawn_many(processes, "migrator")?;
    supervisor.start_together(&mut children).await?;
    wait_until("all to migrate and write", async || {
        Ok(supervisor.get_messages("done").len() == processes)
    })
    .await?;
    let query = "SELECT CAST(version AS TEXT) FROM site_agent_migrations";
    let versions = SqlClient::new(&database.url)?.query_strings(query.into()).await?;
    println!("{processes} processes migrated and wrote; versions applied: {versions:?}");
    ensure!(versions.len() == SCHEMA_VERSION as usize);
    Ok(())
}
