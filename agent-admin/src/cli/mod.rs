//! An `agents` subcommand for the host's own binary.
//!
//! ```
//! use clap::{Parser, Subcommand};
//! use site_agent_admin::cli;
//! use site_agent_core::Agents;
//! # use std::process::ExitCode;
//!
//! #[derive(Parser)]
//! struct Cms {
//!     #[command(flatten)]
//!     out: cli::Output,
//!     #[command(subcommand)]
//!     command: Command,
//! }
//!
//! #[derive(Subcommand)]
//! enum Command {
//!     Agents(cli::Command),
//! }
//!
//! async fn run(cms: Cms, agents: &Agents) -> Result<ExitCode, cli::Error> {
//!     let Command::Agents(command) = cms.command;
//!     command.run(agents, &agents.site("main"), "admin", cms.out).await
//! }
//!
//! assert!(Cms::parse_from(["cms", "agents", "runs", "--json"]).out.json);
//! ```

mod command;
mod doctor;
mod error;
mod findings;
mod format;
mod output;
mod paging;
mod proposals;
mod runs;
mod tasks;
mod work;

pub use command::Command;
pub use error::Error;
pub use output::{Output, one_line, printable};
pub use runs::follow;
pub use work::shutdown_signal;
