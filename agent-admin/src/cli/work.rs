//! The `work` command: a worker that drains on the first signal and exits on the second.

use std::io;
use std::process::ExitCode;

use site_agent_core::Agents;

use super::error::Error;
use super::output::Output;

pub(super) async fn run_worker(
    agents: &Agents,
    until_idle: bool,
    output: Output,
) -> Result<ExitCode, Error> {
    // Register both listeners up front, so that neither misses a signal.
    let mut drain_signals = Signals::listen()?;
    let mut exit_signals = Signals::listen()?;
    output.note("Working. Press Ctrl-C to end.")?;
    let shutdown = async {
        drain_signals.next().await;
        // Ignore write errors: the drain must proceed even if the output pipe is closed.
        let _ = output.note("Finishing the steps under way. Press Ctrl-C again to leave at once.");
    };
    let worker = async {
        if !until_idle {
            agents.worker().run(shutdown).await;
            return Ok(());
        }
        // The worker outlives the signal, so that it is not dropped in the middle of a claim.
        tokio::select! {
            result = agents.worker().until_idle() => result,
            () = async { shutdown.await; agents.drain().await } => Ok(()),
        }
    };
    tokio::select! {
        result = worker => Ok(result.map(|()| ExitCode::SUCCESS)?),
        () = async { exit_signals.next().await; exit_signals.next().await } => Ok(ExitCode::FAILURE),
    }
}

/// Registers handlers for Ctrl-C and SIGTERM, and returns a future that completes on either. Pass
/// it to a worker.
///
/// # Errors
///
/// Fails if a signal handler cannot be registered.
pub fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    let mut signals = Signals::listen()?;
    Ok(async move { signals.next().await })
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn listen() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn listen() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
