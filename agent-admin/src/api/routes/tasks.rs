//! Tasks and their schedules.

use http::request::Parts;
use schemars::JsonSchema;
use serde::Deserialize;
use site_agent_core::schedule::Schedule;
use site_agent_core::{AgentId, Paging, RunFilter, SchedulePreview, TaskForm};

use super::runs::WaitTimeout;
use crate::api::context::RequestContext;
use crate::api::input::{Input, Json, Query};
use crate::api::operation::Operation;
use crate::api::output::{Created, StartedRun};
use crate::api::problem::{ApiResult, Problem};
use crate::api::table::Route;
use crate::api::views::{Edit, Paged, RunView, TaskView};

pub(super) fn list_routes() -> Vec<Route> {
    vec![
        Route::get("/agent-tasks", list_tasks, "The site's tasks"),
        Route::get("/agents/{agent}/tasks", list_agent_tasks, "Its and its specialists' tasks"),
        Route::post("/agents/{agent}/tasks", create_task, "Create a task for this agent"),
        Route::get("/agent-tasks/{task}", get_task, "One task"),
        Route::put("/agent-tasks/{task}", edit_task, "Replace a task's form"),
        Route::delete("/agent-tasks/{task}", delete_task, "Delete a task, keeping its runs"),
        Route::post("/agent-tasks/{task}/pause", pause_task, "Hold a task's schedule"),
        Route::post(
            "/agent-tasks/{task}/resume",
            resume_task,
            "Resume a task, and become its owner",
        ),
        Route::post("/agent-tasks/{task}/duplicate", duplicate_task, "Make a paused copy"),
        Route::post("/agent-tasks/{task}/run", run_task, "Run a task now"),
        Route::post("/agent-tasks/{task}/dry-run", dry_run_task, "Run it, writing nothing"),
        Route::get("/agent-tasks/{task}/runs", list_task_runs, "A task's runs"),
        Route::post("/agent-schedules/preview", preview_schedule, "When a schedule would run"),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct ScheduleForm {
    schedule: Schedule,
}

/// The body of `create_task`. `TaskForm` defaults `agent` to the Site agent, so `explicit_agent`
/// distinguishes an omitted field from `"agent": "site"`.
struct NewTask {
    form: TaskForm,
    explicit_agent: Option<AgentId>,
}

impl Input for NewTask {
    fn read(head: &Parts, body: &[u8]) -> ApiResult<Self> {
        #[derive(Deserialize, JsonSchema)]
        struct AgentField {
            agent: Option<AgentId>,
        }

        let Json(form) = Json::read(head, body)?;
        let Json(AgentField { agent }) = Json::read(head, body)?;
        Ok(Self { form, explicit_agent: agent })
    }

    fn describe(operation: &mut Operation<'_>) {
        Json::<TaskForm>::describe(operation);
    }
}

async fn list_tasks(
    context: RequestContext,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Paged<TaskView>>> {
    Ok(Json(context.site.tasks(&context.user, &paging).await?.into()))
}

async fn list_agent_tasks(
    context: RequestContext,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Paged<TaskView>>> {
    let agent_id: AgentId = context.get_path_id();
    Ok(Json(context.site.tasks_of(&context.user, agent_id, &paging).await?.into()))
}

async fn create_task(context: RequestContext, body: NewTask) -> ApiResult<Created<TaskView>> {
    let NewTask { mut form, explicit_agent } = body;
    let path_agent: AgentId = context.get_path_id();
    if let Some(body_agent) = explicit_agent.filter(|agent| *agent != path_agent) {
        let reason =
            format!("is `{body_agent}`, but the agent in the path is `{path_agent}`; omit it");
        return Err(Problem::invalid("agent", reason));
    }
    form.agent = path_agent;
    Ok(Created(context.site.create_task(&context.user, form).await?.into()))
}

async fn get_task(context: RequestContext, (): ()) -> ApiResult<Json<TaskView>> {
    Ok(Json(context.site.task(&context.user, &context.get_path_id()).await?.into()))
}

async fn edit_task(
    context: RequestContext,
    Json(edit): Json<Edit<TaskForm>>,
) -> ApiResult<Json<TaskView>> {
    let task_id = context.get_path_id();
    Ok(Json(
        context.site.edit_task(&context.user, &task_id, edit.revision, edit.form).await?.into(),
    ))
}

async fn delete_task(context: RequestContext, (): ()) -> ApiResult<()> {
    Ok(context.site.delete_task(&context.user, &context.get_path_id()).await?)
}

async fn pause_task(context: RequestContext, (): ()) -> ApiResult<Json<TaskView>> {
    let task_id = context.get_path_id();
    Ok(Json(context.site.set_task_paused(&context.user, &task_id, true).await?.into()))
}

async fn resume_task(context: RequestContext, (): ()) -> ApiResult<Json<TaskView>> {
    let task_id = context.get_path_id();
    Ok(Json(context.site.set_task_paused(&context.user, &task_id, false).await?.into()))
}

async fn duplicate_task(context: RequestContext, (): ()) -> ApiResult<Created<TaskView>> {
    Ok(Created(context.site.duplicate_task(&context.user, &context.get_path_id()).await?.into()))
}

async fn run_task(context: RequestContext, wait: WaitTimeout<0>) -> ApiResult<StartedRun> {
    wait.wait_for_run(
        &context,
        &context.site.start_task(&context.user, &context.get_path_id()).await?,
    )
    .await
}

async fn dry_run_task(context: RequestContext, wait: WaitTimeout<0>) -> ApiResult<StartedRun> {
    wait.wait_for_run(
        &context,
        &context.site.start_dry_run(&context.user, &context.get_path_id()).await?,
    )
    .await
}

async fn list_task_runs(
    context: RequestContext,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Paged<RunView>>> {
    let task_id = context.get_path_id();
    Ok(Json(context.site.runs(&context.user, RunFilter::Task(task_id), &paging).await?.into()))
}

async fn preview_schedule(
    context: RequestContext,
    Json(form): Json<ScheduleForm>,
) -> ApiResult<Json<SchedulePreview>> {
    Ok(Json(context.site.preview_schedule(&context.user, form.schedule).await?))
}
