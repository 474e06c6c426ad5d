//! Kills, suspends and races real processes on a real database, and checks the stored state.
//!
//! ```sh
//! cargo run -p site-agent-store-sqlx --example crash_test -- sqlite kills
//! ```
//!
//! It signals only its own children. `docs/development.md` has the results.

mod child;
mod cms;
mod database;
mod diagnostics;
mod edge_cases;
mod firing;
mod kills;
mod process;
mod races;
#[path = "../../tests/store/relay.rs"]
#[expect(dead_code, reason = "the tests use the other silence points")]
mod relay;
mod reporting_store;
mod silence;

use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueEnum};

use database::Database;

#[derive(Parser)]
struct Arguments {
    /// `sqlite`, `postgres` or `pgbouncer` for a throw-away database, or the URL of an empty one.
    database: String,
    #[command(subcommand)]
    scenario: Scenario,
}

#[derive(Subcommand)]
enum Scenario {
    /// Kills and freezes workers in the middle of their runs.
    Kills(kills::Options),
    /// Silences connections of running workers, and then shuts the workers down.
    Silence(silence::Options),
    /// Starts many runs at once against a monthly cap.
    Budget {
        #[arg(long, default_value_t = 8)]
        processes: u32,
        /// In each process.
        #[arg(long, default_value_t = 25)]
        runs: u32,
    },
    /// Has sixteen tickers in four processes fire daily tasks, with a kill each day.
    Firing {
        #[arg(long, default_value_t = 100)]
        days: u64,
    },
    /// Has several processes migrate an empty database at once.
    Migrate {
        #[arg(long, default_value_t = 8)]
        processes: usize,
    },
    /// Fills the database in the middle of a run, and then makes room.
    Full,
    /// Sends NUL bytes and 5 MB payloads through a run and reads them back.
    Payloads,
    #[command(hide = true, subcommand)]
    Child(child::Role),
}

/// A safeguard to take out, to show that the checks can fail.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Safeguard {
    /// The store accepts commits from a worker that has lost its lease.
    Fence,
    /// The CMS ignores idempotency keys.
    Key,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let result = run_scenario(Arguments::parse()).await;
    let Err(error) = diagnostics::check_children().and(result) else { return ExitCode::SUCCESS };
    diagnostics::print_recent_warnings();
    // Last and without a backtrace, so that the end of a log has the cause.
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

async fn run_scenario(Arguments { database, scenario }: Arguments) -> anyhow::Result<()> {
    let database = Database::start(&database)?;
    match scenario {
        Scenario::Kills(options) => kills::run(&database, options).await,
        Scenario::Silence(options) => silence::run(&database, options).await,
        Scenario::Budget { processes, runs } => races::run_budget(&database, processes, runs).await,
        Scenario::Firing { days } => firing::run(&database, days).await,
        Scenario::Migrate { processes } => races::run_migrate(&database, processes).await,
        Scenario::Full => edge_cases::run_full_database(&database).await,
        Scenario::Payloads => edge_cases::run_payloads(&database).await,
        Scenario::Child(role) => {
            diagnostics::init_child();
            let result = child::run(&database.url, role).await;
            result.inspect_err(|error| diagnostics::report_fatal_error(error))
        }
    }
}
