//! The report of a task's run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::util::markdown::markdown_to_html;

/// The maximum number of items in a report's list. Its counts include all items.
pub(crate) const MAX_REPORT_ITEMS: usize = 50;
/// The maximum for the problems that are still open, which every run of a task stores again.
pub(crate) const MAX_STILL_OPEN_ITEMS: usize = 25;

/// The human-readable report of a task's run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Report {
    /// One line of plain text, such as "3 new problems, 5 fixed".
    pub summary: String,
    /// The full report, as Markdown that is safe to render.
    pub markdown: String,
    /// The number of problems that no earlier report of the task had.
    pub new: usize,
    /// The number of earlier problems that this run checked for and no longer found.
    pub fixed: usize,
    /// The number of problems that both runs found.
    pub still_open: usize,
}

impl Report {
    /// The report as HTML that is safe to put in a page.
    pub fn html(&self) -> String {
        markdown_to_html(&self.markdown)
    }
}
