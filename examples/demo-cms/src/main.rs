//! The `demo-cms` command.

mod cli;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::Parser;
use site_agent_admin::cli::printable;

#[tokio::main]
async fn main() -> ExitCode {
    cli::Cli::parse().run().await.unwrap_or_else(|error| {
        // A broken pipe only means that a reader such as `head` has exited.
        let cause = error.root_cause().downcast_ref::<io::Error>();
        if cause.is_some_and(|io| io.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        eprintln!("error: {}", printable(&format_error_chain(&error)));
        ExitCode::FAILURE
    })
}

/// Formats `error` with its causes, omitting those that the message already contains.
fn format_error_chain(error: &anyhow::Error) -> String {
    let causes = error.chain().skip(1).map(ToString::to_string);
    causes.fold(error.to_string(), |text, cause| {
        if text.contains(&cause) { text } else { format!("{text}: {cause}") }
    })
}
