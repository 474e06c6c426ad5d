//! `Runner`, which holds the state of one attempt.

use std::sync::Arc;

use crate::executor::context::RunContext;
use crate::executor::journal_writer::JournalWriter;
use crate::executor::llm::client::ModelClient;
use crate::runtime::policy::Policy;

/// One worker's attempt at one run.
pub(crate) struct Runner<'j> {
    pub(crate) cx: Arc<RunContext>,
    pub(crate) policy: Policy,
    pub(crate) journal: &'j mut JournalWriter,
    pub(crate) model_client: ModelClient,
    /// The original arguments, by call position, of calls whose secrets are masked in the journal.
    pub(crate) unmasked_arguments: Vec<(u32, String)>,
    /// The thread's first message, which every summary repeats.
    pub(crate) first_message: String,
    pub(crate) is_history_long: bool,
    /// Whether a summary call has failed in this attempt. Optional compaction is then skipped.
    pub(crate) has_summary_failed: bool,
}
