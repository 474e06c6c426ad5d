//! The list of built-in tools.

use site_agent_tools::AnyTool;

use crate::domain::builtin::Builtin;
use crate::executor::builtin::checklist::create_checklist_tool;
use crate::executor::builtin::delegate::create_delegate_tool;
use crate::executor::builtin::report::create_send_report_tool;
use crate::executor::builtin::specialist::create_propose_specialist_tool;
use crate::executor::builtin::tasks::{create_list_tasks_tool, create_propose_task_tool};

pub(crate) fn list_builtin_tools<H: Send + Sync + 'static>() -> [(Builtin, AnyTool<H>); 6] {
    [
        (Builtin::SendReport, create_send_report_tool()),
        (Builtin::ProposeTask, create_propose_task_tool()),
        (Builtin::ListTasks, create_list_tasks_tool()),
        (Builtin::ProposeSpecialist, create_propose_specialist_tool()),
        (Builtin::Delegate, create_delegate_tool()),
        (Builtin::Checklist, create_checklist_tool()),
    ]
}
