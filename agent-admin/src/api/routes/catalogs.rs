//! Routes that list the options of forms: tools, events, templates and suggestions.

use site_agent_core::{EventKind, TaskTemplate, ToolInfo};

use crate::api::context::RequestContext;
use crate::api::input::Json;
use crate::api::problem::ApiResult;
use crate::api::table::Route;

pub(super) fn list_routes() -> Vec<Route> {
    vec![
        Route::get("/agent-tools", list_tools, "The tools, with their actions and risks"),
        Route::get("/agent-triggers", list_events, "The host's events that can start an agent"),
        Route::get("/agent-templates", list_templates, "Starter tasks"),
        Route::get("/agent-suggestions", list_suggestions, "Things to ask"),
    ]
}

async fn list_tools(context: RequestContext, (): ()) -> ApiResult<Json<Vec<ToolInfo>>> {
    Ok(Json(context.site.tools(&context.user).await?))
}

async fn list_events(context: RequestContext, (): ()) -> ApiResult<Json<Vec<EventKind>>> {
    context.site.session(&context.user).await?;
    Ok(Json(context.state.agents.events()))
}

async fn list_templates(context: RequestContext, (): ()) -> ApiResult<Json<Vec<TaskTemplate>>> {
    Ok(Json(context.site.task_templates(&context.user).await?))
}

async fn list_suggestions(context: RequestContext, (): ()) -> ApiResult<Json<Vec<String>>> {
    Ok(Json(context.site.suggestions(&context.user).await?))
}
