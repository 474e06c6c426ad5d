//! Routes for agents, their definitions and their revision history.

use schemars::JsonSchema;
use serde::Deserialize;
use site_agent_core::{
    Agent, AgentForm, AgentId, AgentRevision, AgentTemplate, FieldChange, Paging,
};

use crate::api::context::RequestContext;
use crate::api::input::{Json, Query};
use crate::api::output::Created;
use crate::api::problem::ApiResult;
use crate::api::table::Route;
use crate::api::views::{Edit, Paged};

pub(super) fn list_routes() -> Vec<Route> {
    vec![
        Route::get("/agents", list_agents, "The site's agents and specialists"),
        Route::post("/agents", create_agent, "Create an agent"),
        Route::get("/agents/{agent}", get_agent, "One agent"),
        Route::put("/agents/{agent}", edit_agent, "Replace an agent's form"),
        Route::delete("/agents/{agent}", delete_agent, "Delete an agent"),
        Route::post("/agents/{agent}/specialists", create_specialist, "Create a specialist"),
        Route::get("/agents/{agent}/history", list_revisions, "An agent's revisions"),
        Route::get("/agents/{agent}/changes", compare_revisions, "How two revisions differ"),
        Route::post("/agents/{agent}/restore", restore_revision, "Save an old revision anew"),
        Route::get("/agents/{agent}/export", export_agent, "An agent as a template"),
        Route::post("/agent-imports", import_agent, "Create an agent from a template"),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct CompareQuery {
    before: u64,
    after: u64,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Restore")]
struct RestoreRequest {
    /// The revision to go back to.
    revision: u64,
}

async fn list_agents(context: RequestContext, (): ()) -> ApiResult<Json<Vec<Agent>>> {
    Ok(Json(context.site.agents(&context.user).await?))
}

async fn create_agent(
    context: RequestContext,
    Json(form): Json<AgentForm>,
) -> ApiResult<Created<Agent>> {
    Ok(Created(context.site.create_agent(&context.user, form).await?))
}

async fn get_agent(context: RequestContext, (): ()) -> ApiResult<Json<Agent>> {
    Ok(Json(context.site.agent(&context.user, context.get_path_id::<AgentId>()).await?))
}

async fn edit_agent(
    context: RequestContext,
    Json(edit): Json<Edit<AgentForm>>,
) -> ApiResult<Json<Agent>> {
    let agent_id: AgentId = context.get_path_id();
    Ok(Json(context.site.edit_agent(&context.user, agent_id, edit.revision, edit.form).await?))
}

async fn delete_agent(context: RequestContext, (): ()) -> ApiResult<()> {
    Ok(context.site.delete_agent(&context.user, context.get_path_id::<AgentId>()).await?)
}

async fn create_specialist(
    context: RequestContext,
    Json(form): Json<AgentForm>,
) -> ApiResult<Created<Agent>> {
    let agent_id: AgentId = context.get_path_id();
    Ok(Created(context.site.create_specialist(&context.user, agent_id, form).await?))
}

async fn list_revisions(
    context: RequestContext,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Paged<AgentRevision>>> {
    let agent_id: AgentId = context.get_path_id();
    Ok(Json(context.site.agent_history(&context.user, agent_id, &paging).await?.into()))
}

async fn compare_revisions(
    context: RequestContext,
    Query(query): Query<CompareQuery>,
) -> ApiResult<Json<Vec<FieldChange>>> {
    let agent_id: AgentId = context.get_path_id();
    Ok(Json(context.site.compare_agent(&context.user, agent_id, query.before, query.after).await?))
}

async fn restore_revision(
    context: RequestContext,
    Json(request): Json<RestoreRequest>,
) -> ApiResult<Json<Agent>> {
    let agent_id: AgentId = context.get_path_id();
    Ok(Json(context.site.restore_agent(&context.user, agent_id, request.revision).await?))
}

async fn export_agent(context: RequestContext, (): ()) -> ApiResult<Json<AgentTemplate>> {
    Ok(Json(context.site.export_agent(&context.user, context.get_path_id::<AgentId>()).await?))
}

async fn import_agent(
    context: RequestContext,
    Json(template): Json<AgentTemplate>,
) -> ApiResult<Created<Agent>> {
    Ok(Created(context.site.import_agent(&context.user, template).await?))
}
