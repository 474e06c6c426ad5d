//! The status of a run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A run's lifecycle state.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunStatus {
    /// It waits for a worker.
    Queued,
    /// A worker has claimed it.
    Running,
    /// The model answered. [`RunResult::not_done`](crate::RunResult::not_done) lists any calls that
    /// failed.
    Succeeded,
    /// The model answered, and created [proposals](crate::RunResult::proposals). The run does not
    /// wait for them.
    NeedsApproval,
    /// It could not finish. What it did is kept.
    Failed,
    /// It reached a limit. What it did is kept.
    StoppedByBudget,
    /// A user stopped it, or turned it off. What it did is kept.
    Stopped,
}

impl RunStatus {
    /// Whether the run has ended.
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}
