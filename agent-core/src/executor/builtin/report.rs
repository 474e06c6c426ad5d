//! The `send_report` tool.

use site_agent_tools::{AnyTool, Context, Tool};

use crate::domain::builtin::{SEND_REPORT_TOOL, SEND_RESULTS_ACTION, SendReport};

/// The tool has no effect itself. The run's completion reads its call from the journal.
pub(crate) fn create_send_report_tool<H: Send + Sync + 'static>() -> AnyTool<H> {
    let acknowledge_report =
        async |_: Context<H>, _: SendReport| Ok("Noted. Finish with a short answer.");
    Tool::read(SEND_REPORT_TOOL, acknowledge_report)
        .action(SEND_RESULTS_ACTION)
        .permission(site_agent_tools::permission::USE)
        .vouches()
        .label(|_| "Writing the report".into())
        .into()
}
