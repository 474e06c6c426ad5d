//! Estimates the usage of a request whose provider has not reported all of it.

use crate::executor::llm::transcript::estimate_tokens;
use crate::model::{CallProgress, Usage};

/// What is known about the usage of the latest request.
#[derive(Default)]
pub(crate) struct UsageTracker {
    pub progress: CallProgress,
    /// The bytes passed to `Request::on_text`.
    pub streamed_bytes: u64,
    pub expected_input_tokens: u64,
    pub output_limit: u64,
}

impl UsageTracker {
    pub(crate) fn has_progress(&self) -> bool {
        self.streamed_bytes > 0 || self.progress != CallProgress::default()
    }

    /// Returns the reported usage, plus an estimate of the unreported input and output.
    pub(crate) fn estimate_usage(&self) -> Usage {
        let CallProgress { mut usage, mut unreported_bytes, .. } = self.progress;
        if usage.input_tokens == 0 {
            usage.input_tokens = self.expected_input_tokens;
        }
        if usage.output_tokens == 0 {
            unreported_bytes = unreported_bytes.max(self.streamed_bytes);
        }
        usage.output_tokens += estimate_tokens(unreported_bytes)
            .min(self.output_limit.saturating_sub(usage.output_tokens));
        usage
    }
}
