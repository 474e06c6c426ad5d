//! Identifiers of the built-in tools, and the arguments of `send_report`.

use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) const SEND_REPORT_TOOL: &str = "send_report";
/// The action that allows an agent's reports to be delivered outside the admin UI.
pub(crate) const SEND_RESULTS_ACTION: &str = "send_results";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Builtin {
    SendReport,
    ProposeTask,
    ListTasks,
    ProposeSpecialist,
    Delegate,
    Checklist,
}

impl Builtin {
    /// Whether the tool modifies the library's own data. None modifies the site's content.
    pub(crate) fn is_write(self) -> bool {
        !matches!(self, Self::SendReport | Self::ListTasks)
    }
}

/// Set the text of this task's report. It is sent once, when you finish, to the task's recipients.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SendReport {
    /// The report, in Markdown.
    #[schemars(length(min = 1, max = 50_000))]
    pub text: String,
}
