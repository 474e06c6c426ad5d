//! Helpers shared by the fuzz targets.

// The host and the run of the authoring tests.
#[path = "../../agent-tools/tests/authoring/fake.rs"]
#[allow(clippy::new_without_default)]
pub mod fake;
pub mod html;
pub mod json;
#[path = "../../agent-tools/tests/authoring/run.rs"]
#[allow(clippy::new_without_default)]
pub mod run;

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

/// Runs `work` on a paused clock, so that no input waits.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        Builder::new_current_thread().enable_time().start_paused(true).build().unwrap()
    });
    RUNTIME.block_on(future)
}

/// Splits `input` into its first line, which selects what to run, and the rest.
pub fn split_first_line(input: &[u8]) -> Option<(&str, &[u8])> {
    let end = input.iter().position(|byte| *byte == b'\n')?;
    Some((str::from_utf8(&input[..end]).ok()?, &input[end + 1..]))
}
