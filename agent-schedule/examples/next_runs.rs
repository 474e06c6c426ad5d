//! Reads JSON lines of `{schedule, zone, after}` and prints up to four next runs for each.
//!
//! ```sh
//! echo '{"schedule":{"kind":"daily","time":"8am"},"zone":"Europe/Berlin","after":"2027-03-26T12:00:00Z"}' |
//!     cargo run -q -p site-agent-schedule --example next_runs
//! ```

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use chrono::{DateTime, Utc};
use serde::Deserialize;
use site_agent_schedule::{Schedule, Zone};

#[derive(Deserialize)]
struct Query {
    schedule: Schedule,
    zone: Zone,
    after: DateTime<Utc>,
}

fn main() -> ExitCode {
    if let Err(error) = print_next_runs() {
        eprintln!("next_runs: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn print_next_runs() -> Result<(), Box<dyn Error>> {
    let mut stdout = io::stdout().lock();
    for query in serde_json::Deserializer::from_reader(io::stdin().lock()).into_iter() {
        let Query { schedule, zone, after } = query?;
        let runs: Vec<_> = schedule.runs_after(after, &zone).take(4).collect();
        writeln!(stdout, "{}", serde_json::to_string(&runs)?)?;
    }
    Ok(())
}
