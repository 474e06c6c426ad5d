//! The error type of the subcommand.

use std::io;

use super::output::one_line;

/// Why a command failed. Pass its text through [`printable`](crate::cli::printable) before showing
/// it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An error from the library.
    #[error(transparent)]
    Agents(#[from] site_agent_core::Error),
    /// The argument is neither the name nor the id of a task that the user may read.
    #[error("there is no task `{}` that you may see; the command `tasks` lists them", one_line(.0))]
    UnknownTask(String),
    /// Several tasks have the name.
    #[error("several tasks are named `{}`; use one of their ids: {}", one_line(.name), .ids.join(", "))]
    AmbiguousTask {
        /// The name given.
        name: String,
        /// The ids of those tasks.
        ids: Vec<String>,
    },
    /// Terminal I/O failed, or a signal handler cannot be registered.
    #[error("terminal I/O or signal handler setup failed")]
    Io(#[from] io::Error),
}
