//! The context and error mapping that built-in tools share.

use std::any::Any;

use site_agent_tools::engine::get_call;
use site_agent_tools::{Context, ToolError, UserId};

use crate::domain::error::Error;
use crate::domain::store_error::StoreError;
use crate::executor::context::RunContext;
use crate::service::context::SiteContext;

/// Lets an agent propose and list tasks.
pub(crate) const MANAGE_TASKS_ACTION: &str = "manage_tasks";
/// Lets an agent propose specialists and delegate to them.
pub(crate) const SPECIALISTS_ACTION: &str = "specialists";

/// The run and user on whose behalf a built-in tool is called.
pub(crate) struct CallerContext<'a> {
    pub(crate) run: &'a RunContext,
    pub(crate) site: SiteContext,
    /// The user who made the request or accepted the proposal.
    pub(crate) person: &'a UserId,
}

pub(crate) fn get_caller_context<H>(cx: &Context<H>) -> Result<CallerContext<'_>, ToolError> {
    let services: &dyn Any = &*get_call(cx).services;
    let run = services.downcast_ref::<RunContext>().ok_or("this tool works only in a run")?;
    let person = run.scope.people.last().ok_or("the run is for nobody")?;
    Ok(CallerContext { run, site: run.to_site_context(), person })
}

pub(crate) fn to_tool_error(error: Error) -> ToolError {
    match error {
        Error::Forbidden(_) => ToolError::refused(error),
        Error::NotFound { .. } | Error::Conflict => ToolError::stale(error),
        Error::Store(StoreError::Unavailable(_)) => ToolError::outcome_unknown(error),
        error => error.into(),
    }
}
