//! Routes for the external MCP servers whose tools a site's agents can use.

use schemars::JsonSchema;
use serde::Deserialize;
use site_agent_core::Risk;
use site_agent_core::connection::{Connection, ConnectionForm};

use crate::api::context::RequestContext;
use crate::api::input::Json;
use crate::api::output::Created;
use crate::api::problem::ApiResult;
use crate::api::table::Route;

pub(super) fn list_routes() -> Vec<Route> {
    vec![
        Route::get("/agent-connections", list_connections, "The site's connected servers"),
        Route::post("/agent-connections", connect, "Connect an MCP server").with_resumption(),
        Route::delete("/agent-connections/{connection}", disconnect, "Forget a server"),
        Route::post("/agent-connections/{connection}/refresh", refresh_tools, "List tools anew")
            .with_resumption(),
        Route::put("/agent-connections/{connection}/tools/{tool}", set_risk, "Set a tool's risk"),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct ToolRisk {
    risk: Risk,
}

async fn list_connections(context: RequestContext, (): ()) -> ApiResult<Json<Vec<Connection>>> {
    Ok(Json(context.site.connections(&context.user).await?))
}

async fn connect(
    context: RequestContext,
    Json(form): Json<ConnectionForm>,
) -> ApiResult<Created<Connection>> {
    Ok(Created(context.site.connect(&context.user, form).await?))
}

async fn disconnect(context: RequestContext, (): ()) -> ApiResult<()> {
    Ok(context.site.disconnect(&context.user, context.get_path_param(0)).await?)
}

async fn refresh_tools(context: RequestContext, (): ()) -> ApiResult<Json<Connection>> {
    Ok(Json(context.site.refresh_connection(&context.user, context.get_path_param(0)).await?))
}

async fn set_risk(
    context: RequestContext,
    Json(form): Json<ToolRisk>,
) -> ApiResult<Json<Connection>> {
    let connection = context.get_path_param(0);
    let tool = context.get_path_param(1);
    Ok(Json(context.site.set_tool_risk(&context.user, connection, tool, form.risk).await?))
}
