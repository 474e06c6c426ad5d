//! Runs a tool's code with a timeout and panic recovery.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use site_agent_tools::ToolError;

/// Awaits `future`. A panic, an elapsed `timeout` or a completed `cancellation` gives an
/// outcome-unknown error.
pub(crate) async fn run_with_timeout<T>(
    future: impl Future<Output = Result<T, ToolError>>,
    timeout: Option<Duration>,
    cancellation: impl Future<Output = ()>,
) -> Result<T, ToolError> {
    let limit = timeout.unwrap_or_default();
    let message: String = tokio::select! {
        biased;
        result = AssertUnwindSafe(future).catch_unwind() => match result {
            Ok(result) => return result,
            Err(_) => "the tool crashed".into(),
        },
        () = async { tokio::time::sleep(limit).await }, if timeout.is_some() => format!("it took longer than the limit of {limit:?}"),
        () = cancellation => "the run was stopped in the middle of it".into(),
    };
    Err(ToolError::outcome_unknown(message))
}
