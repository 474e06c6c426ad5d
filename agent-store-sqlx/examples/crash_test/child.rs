//! The roles of the child processes. Each exits when its stdin closes, so none outlives the
//! harness.

use std::future::pending;
use std::time::Duration;

use anyhow::Result;
use clap::Subcommand;
use futures_util::future::try_join_all;
use site_agent_core::model::Usage;
use site_agent_core::store::{Store, StoreError};
use site_agent_core::{Agents, Error, Mode};
use site_agent_store_sqlx::SqlStore;
use site_agent_testkit::{FakeClock, FakeHost, FnProvider, Turn};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::reporting_store::ReportingStore;
use crate::{Safeguard, cms};

#[derive(Subcommand)]
pub enum Role {
    Worker { without: Option<Safeguard> },
    Spender { runs: u32, cap: u64 },
    Tickers { count: u32, time: String },
    Migrator,
}

type Input = watch::Receiver<String>;

pub async fn run(url: &str, role: Role) -> Result<()> {
    let (sender, mut input) = watch::channel(String::new());
    std::thread::spawn(move || {
        std::io::stdin().lines().map_while(Result::ok).for_each(|line| drop(sender.send(line)));
        std::process::exit(0);
    });
    match role {
        Role::Worker { without } => return run_worker(url, without).await,
        Role::Spender { runs, cap } => run_spender(url, runs, cap, input).await?,
        Role::Tickers { count, time } => run_tickers(url, count, &time, input).await?,
        Role::Migrator => {
            wait_for_start(&mut input).await?;
            let site = cms::create_builder(SqlStore::connect(url).await?).build()?.site("main");
            site.set_mode("admin", Mode::Write).await?;
        }
    }
    report_line("done");
    pending().await
}

fn report_line(line: &str) {
    println!("{line}");
}

async fn wait_for_start(input: &mut Input) -> Result<()> {
    report_line("ready");
    Ok(input.changed().await?)
}

async fn connect_reporting_store(url: &str) -> Result<ReportingStore> {
    Ok(ReportingStore {
        store: SqlStore::connect(url).await?,
        fence_bypass: None,
        report: report_line,
    })
}

/// Runs a worker, and starts chat runs one after another to simulate a busy CMS. It shuts
/// down gracefully on `SIGTERM`.
async fn run_worker(url: &str, without: Option<Safeguard>) -> Result<()> {
    const POLL_INTERVAL: Duration = Duration::from_millis(250);
    const MAX_QUEUED_RUNS: u64 = 30;
    let mut terminate = signal(SignalKind::terminate())?;
    let store = loop {
        match SqlStore::connect(url).await {
            Ok(store) => break store,
            Err(_) => sleep(POLL_INTERVAL).await,
        }
    };
    let agents = cms::build_writing_agents(url, store.clone(), without, report_line)?;
    let site = agents.site("main");
    let start_runs = async {
        loop {
            sleep(POLL_INTERVAL).await;
            if store.queued(cms::ANY_VERSION).await.is_ok_and(|queued| queued < MAX_QUEUED_RUNS)
                && let Ok(run) = site.start("editor", "Draft two pages.").await
            {
                report_line(&format!("accepted {run}"));
                drop(site.wait("editor", &run).await);
            }
        }
    };
    tokio::select! {
        () = agents.worker().run(terminate.recv()) => {}
        () = start_runs => {}
    }
    store.close().await;
    Ok(())
}

/// Each reply uses `max_output_tokens`, so that usage is close to the reservation.
async fn run_spender(url: &str, runs: u32, cap: u64, mut input: Input) -> Result<()> {
    let model = FnProvider::new(|seen| {
        let usage = Usage::new(1_000, seen.max_output_tokens.into());
        report_line(&format!("spent {}", usage.tokens()));
        let read = Turn::call("read_page", r#"{"path": "/about"}"#);
        let turn = match seen.outputs().len() {
            0 => read.delay(Duration::from_secs(10)),
            1 | 2 => read,
            _ => Turn::say("Done."),
        };
        turn.usage(usage)
    });
    let host = cms::create_host();
    let builder =
        Agents::builder(host.clone(), connect_reporting_store(url).await?).tools(FakeHost::tools());
    let builder = builder.provider(model).limits(|limits| {
        limits.chat_runs = runs;
        limits.instance_tokens_per_month = Some(cap);
        limits.person_runs_per_hour = u32::MAX;
    });
    let agents = builder.build()?;
    let site = agents.site("main");
    wait_for_start(&mut input).await?;
    try_join_all((0..runs).map(|_| site.ask("editor", "Read the page."))).await?;
    agents.worker().until_idle().await?;
    host.notices().iter().for_each(|notice| report_line(&format!("notice {}", notice.event)));
    Ok(())
}

/// All tickers tick as soon as the harness sets the clock, so that they race for each slot.
async fn run_tickers(url: &str, count: u32, time: &str, input: Input) -> Result<()> {
    let store = std::sync::Arc::new(connect_reporting_store(url).await?);
    let clock = FakeClock::at(time);
    let run_ticker = async |index| -> Result<()> {
        let model = FnProvider::new(|_| Turn::say("All is well."));
        let agents = cms::create_retrying_builder(store.clone())
            .clock(clock.clone())
            .provider(model)
            .build()?;
        let mut input = input.clone();
        loop {
            if timeout(Duration::from_millis(500), input.changed()).await.is_ok() {
                let time = input.borrow().clone();
                clock.set(time.parse()?);
                report_line(&format!("+clock {time}"));
            }
            report_line(&format!("+tick {index}"));
            match agents.tick().await {
                // It is logged, and the next tick retries its work.
                Err(Error::Store(StoreError::Unavailable(_))) => {}
                result => result?,
            }
            report_line(&format!("-tick {index}"));
        }
    };
    try_join_all((0..count).map(run_ticker)).await.map(drop)
}
