//! The permissions that a tool call requires, and the settings that disable a tool.

use std::panic::{AssertUnwindSafe, catch_unwind};

use site_agent_tools::engine::{CallTargets, ToolDefinition};
use site_agent_tools::{Risk, SiteFacts};

use crate::domain::agent::Access;
use crate::domain::permission_set::PermissionSet;
use crate::domain::settings::Mode;
use crate::domain::task_form::{ResultKind, TaskRun};
use crate::runtime::policy::Policy;
use crate::runtime::tool_catalog::RegisteredTool;

const COMMENT_ACTION: &str = "comment";

/// Returns the permissions that a call requires, or `None` if parsing `arguments` fails or panics.
pub(crate) fn get_required_permissions(
    tool: &RegisteredTool,
    arguments: &str,
) -> Option<PermissionSet> {
    let collect_permissions = || {
        let prepared = tool.prepare_call(arguments).ok()?;
        let mut permissions = PermissionSet::default();
        add_permissions(&mut permissions, &tool.get_definition().permission, &prepared.targets());
        Some(permissions)
    };
    catch_unwind(AssertUnwindSafe(collect_permissions)).unwrap_or_default()
}

pub(crate) fn add_permissions(
    permissions: &mut PermissionSet,
    permission: &str,
    targets: &CallTargets<'_>,
) {
    match targets {
        CallTargets::One(target) => permissions.add(permission, [target.as_deref()]),
        CallTargets::Many(targets) => {
            permissions.add(permission, targets.iter().map(|target| Some(&**target)))
        }
    }
}

/// Whether a user can call `tool` directly.
pub(crate) fn is_callable(policy: &Policy, facts: &SiteFacts, tool: &RegisteredTool) -> bool {
    let definition = tool.get_definition();
    tool.is_host_tool()
        && get_disabled_reason(policy, facts, None, definition, definition.risk).is_none()
}

/// Whether `tool` produces the kind of result that `task` is configured for.
pub(crate) fn is_result_tool(task: &TaskRun, tool: &ToolDefinition) -> bool {
    match task.result {
        ResultKind::Drafts => tool.action != COMMENT_ACTION,
        ResultKind::Comments => tool.action == COMMENT_ACTION,
        ResultKind::Report | ResultKind::Answer => false,
    }
}

/// Describes the setting, if any, that forbids calls of this `risk` to `tool`.
pub(crate) fn get_disabled_reason(
    policy: &Policy,
    facts: &SiteFacts,
    task: Option<&TaskRun>,
    tool: &ToolDefinition,
    risk: Risk,
) -> Option<&'static str> {
    if policy.find_disabled_switch().is_some() {
        Some("agents are turned off")
    } else if facts.missing_actions.contains(&tool.action) {
        Some("this site does not have it")
    } else if risk > Risk::Read && policy.settings.mode != Mode::Write {
        Some("an admin has set this site to read-only")
    } else if policy.get_access(tool, risk) == Access::Off {
        Some("it is turned off for this agent")
    } else if risk > Risk::Read
        && tool.finalizer_role.is_none()
        && task.is_some_and(|task| !is_result_tool(task, tool))
    {
        Some("this task is not set to produce that kind of result")
    } else {
        None
    }
}
