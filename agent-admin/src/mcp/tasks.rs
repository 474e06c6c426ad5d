//! The four task tools. Their caller is a model, so their arguments omit recipients and publishing:
//! a person sets those in the admin UI.

use std::sync::LazyLock;
use std::time::Duration;

use rmcp::model::{CallToolResult, Tool};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use site_agent_core::schedule::Schedule;
use site_agent_core::{
    AgentId, DraftTarget, Paging, ResultKind, Risk, RunStatus, SendWhen, Site, Task, TaskForm,
    TaskId, UserId, portable_schema,
};

use super::schema::{build_annotations, check_arguments, into_object};
use crate::api::deserialize::deserialize_with_path;
use crate::api::known_fields::close_objects;
use crate::api::problem::Problem;
use crate::api::views::{Paged, TaskView};

/// MCP clients time out a call after one minute.
const RUN_WAIT_TIMEOUT: Duration = Duration::from_secs(45);

const LIST_TOOL: &str = "list_agent_tasks";
const CREATE_TOOL: &str = "create_agent_task";
const UPDATE_TOOL: &str = "update_agent_task";
const RUN_TOOL: &str = "run_agent_task";

/// Lists the site's recurring and one-off tasks, newest first, with their next and last runs.
#[derive(Deserialize, JsonSchema)]
struct ListArguments {
    /// The `next` of the page before.
    cursor: Option<String>,
}

/// Saves a task for one of the site's agents. Its reports go to that agent's usual recipients, or
/// else to you.
#[derive(Deserialize, JsonSchema)]
struct CreateArguments {
    /// A short name.
    name: String,
    /// What to do, in plain language.
    instruction: String,
    /// The agent's id. The Site agent unless given.
    agent: Option<AgentId>,
    /// Without one, the task runs only by hand.
    schedule: Option<Schedule>,
    result: Option<ResultKind>,
    drafts: Option<DraftTarget>,
    send_when: Option<SendWhen>,
}

/// Changes, pauses or resumes a task. What is left out stays as it is.
#[derive(Deserialize, JsonSchema)]
struct UpdateArguments {
    /// The task's id.
    id: TaskId,
    /// Its revision, as last listed.
    revision: u64,
    name: Option<String>,
    instruction: Option<String>,
    schedule: Option<Schedule>,
    /// True removes the schedule.
    by_hand_only: Option<bool>,
    result: Option<ResultKind>,
    drafts: Option<DraftTarget>,
    send_when: Option<SendWhen>,
    paused: Option<bool>,
}

/// Runs a task now and sends its report. A run that takes more than 45 seconds goes on after the
/// answer, and its result is then the task's last run.
#[derive(Deserialize, JsonSchema)]
struct RunArguments {
    /// The task's id.
    id: TaskId,
}

pub(super) static TOOLS: LazyLock<[Tool; 4]> = LazyLock::new(|| {
    [
        build_tool::<ListArguments>(LIST_TOOL, Risk::Read),
        build_tool::<CreateArguments>(CREATE_TOOL, Risk::Draft),
        build_tool::<UpdateArguments>(UPDATE_TOOL, Risk::Live),
        build_tool::<RunArguments>(RUN_TOOL, Risk::Live),
    ]
});

fn build_tool<A: JsonSchema>(name: &'static str, risk: Risk) -> Tool {
    let mut schema = schemars::schema_for!(A);
    close_objects(&mut schema);
    let schema = schema.to_value();
    let description = schema["description"].as_str().unwrap_or_default().replace('\n', " ");
    let schema = portable_schema(&schema).unwrap_or(schema);
    Tool::new(name, description, into_object(schema))
        .annotate(build_annotations(risk).open_world(name == RUN_TOOL))
}

/// Returns `None` if `name` is not in `TOOLS`.
pub(super) async fn call_task_tool(
    site: &Site,
    user: &UserId,
    name: &str,
    arguments: &Value,
) -> Result<Option<CallToolResult>, Problem> {
    let Some(tool) = TOOLS.iter().find(|tool| tool.name == name) else { return Ok(None) };
    check_arguments(tool, arguments)?;
    let serialize_task = |task: Task| json!(TaskView::from(task));
    let result = match name {
        LIST_TOOL => {
            let ListArguments { cursor } = deserialize_with_path(arguments)?;
            let page = site.tasks(user, &Paging { cursor, limit: Some(20) }).await?;
            json!(Paged::<TaskView>::from(page))
        }
        CREATE_TOOL => serialize_task(
            site.create_task(user, deserialize_with_path::<CreateArguments>(arguments)?.into())
                .await?,
        ),
        UPDATE_TOOL => {
            let update: UpdateArguments = deserialize_with_path(arguments)?;
            let id = update.id.clone();
            let revision = update.revision;
            let form = update.apply_to(site.task(user, &id).await?.form)?;
            serialize_task(site.edit_task(user, &id, revision, form).await?)
        }
        RUN_TOOL => {
            let id = site
                .start_task(user, &deserialize_with_path::<RunArguments>(arguments)?.id)
                .await?;
            let run = match tokio::time::timeout(RUN_WAIT_TIMEOUT, site.wait(user, &id)).await {
                Ok(result) => result?,
                Err(_) => site.run(user, &id).await?,
            };
            let report = run.result.report.map(|report| report.markdown);
            let mut result = CallToolResult::structured(json!({
                "run": id,
                "status": run.status,
                "reason": run.reason,
                "report": report.unwrap_or(run.answer),
                "drafts": run.result.drafts,
            }));
            result.is_error =
                Some(matches!(run.status, RunStatus::Failed | RunStatus::StoppedByBudget));
            return Ok(Some(result));
        }
        _ => return Ok(None),
    };
    Ok(Some(CallToolResult::structured(result)))
}

impl From<CreateArguments> for TaskForm {
    fn from(arguments: CreateArguments) -> Self {
        let mut form = Self::new(arguments.name, arguments.instruction);
        form.agent = arguments.agent.unwrap_or(form.agent);
        form.schedule = arguments.schedule;
        form.result = arguments.result.unwrap_or_default();
        form.drafts = arguments.drafts.unwrap_or_default();
        form.send_when = arguments.send_when.unwrap_or_default();
        form
    }
}

impl UpdateArguments {
    fn apply_to(self, current_form: TaskForm) -> Result<TaskForm, Problem> {
        if self.schedule.is_some() && self.by_hand_only == Some(true) {
            return Err(Problem::invalid("schedule", "cannot be set when `by_hand_only` is true"));
        }
        let mut form = current_form.clone();
        form.instruction = self.instruction.unwrap_or(form.instruction);
        form.schedule = self.schedule.or(form.schedule).filter(|_| self.by_hand_only != Some(true));
        form.result = self.result.unwrap_or(form.result);
        form.drafts = self.drafts.unwrap_or(form.drafts);
        form.send_when = self.send_when.unwrap_or(form.send_when);
        form.paused = self.paused.unwrap_or(form.paused);
        if current_form.publishes && form != current_form && form != into_paused(current_form) {
            return Err(Problem::invalid(
                "id",
                "names a task that publishes; only a person changes it",
            ));
        }
        form.name = self.name.unwrap_or(form.name);
        Ok(form)
    }
}

fn into_paused(mut form: TaskForm) -> TaskForm {
    form.paused = true;
    form
}
