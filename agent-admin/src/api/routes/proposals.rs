//! Routes for proposals. A client accepts one by id only, so exactly the stored call is executed.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use site_agent_core::{Paging, Proposal, ProposalFilter};

use crate::api::context::RequestContext;
use crate::api::input::{Json, Query};
use crate::api::output::Created;
use crate::api::problem::ApiResult;
use crate::api::table::Route;
use crate::api::views::Paged;

pub(super) fn list_routes() -> Vec<Route> {
    vec![
        Route::get("/agent-proposals", list_inbox, "The proposals that wait for me"),
        Route::get("/agent-threads/{thread}/proposals", list_thread_proposals, "A thread's cards"),
        Route::get("/agent-runs/{run}/proposals", list_run_proposals, "A run's cards"),
        Route::get("/agent-proposals/{proposal}", get_proposal, "A proposal and its preview"),
        Route::get(
            "/agent-proposals/{proposal}/may-accept",
            may_accept,
            "Whether I have the rights",
        ),
        Route::post("/agent-proposals/{proposal}/accept", accept, "Run its call, as me")
            .with_resumption(),
        Route::post("/agent-proposals/{proposal}/decline", decline, "Say no"),
        Route::post("/agent-proposals/{proposal}/edit", edit_proposal, "Propose other arguments")
            .with_resumption(),
        Route::post("/agent-proposals/{proposal}/ask-an-admin", ask_an_admin, "Send it to admins"),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct ProposalEdit {
    /// All of the call's arguments.
    arguments: Map<String, Value>,
}

async fn list_inbox(
    context: RequestContext,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Paged<Proposal>>> {
    Ok(Json(context.site.inbox(&context.user, &paging).await?.into()))
}

async fn list_thread_proposals(context: RequestContext, (): ()) -> ApiResult<Json<Vec<Proposal>>> {
    let thread_id = context.get_path_id();
    Ok(Json(context.site.proposals(&context.user, ProposalFilter::Thread(thread_id)).await?))
}

async fn list_run_proposals(context: RequestContext, (): ()) -> ApiResult<Json<Vec<Proposal>>> {
    let run_id = context.get_path_id();
    Ok(Json(context.site.proposals(&context.user, ProposalFilter::Run(run_id)).await?))
}

async fn get_proposal(context: RequestContext, (): ()) -> ApiResult<Json<Proposal>> {
    Ok(Json(context.site.proposal(&context.user, &context.get_path_id()).await?))
}

async fn may_accept(context: RequestContext, (): ()) -> ApiResult<Json<bool>> {
    Ok(Json(context.site.may_accept(&context.user, &context.get_path_id()).await?))
}

async fn accept(context: RequestContext, (): ()) -> ApiResult<Json<Proposal>> {
    Ok(Json(context.site.accept(&context.user, &context.get_path_id()).await?))
}

async fn decline(context: RequestContext, (): ()) -> ApiResult<Json<Proposal>> {
    Ok(Json(context.site.decline(&context.user, &context.get_path_id()).await?))
}

async fn edit_proposal(
    context: RequestContext,
    Json(edit): Json<ProposalEdit>,
) -> ApiResult<Created<Proposal>> {
    let proposal_id = context.get_path_id();
    let arguments = Value::Object(edit.arguments).to_string();
    Ok(Created(context.site.edit_proposal(&context.user, &proposal_id, &arguments).await?))
}

async fn ask_an_admin(context: RequestContext, (): ()) -> ApiResult<Json<Proposal>> {
    Ok(Json(context.site.ask_an_admin(&context.user, &context.get_path_id()).await?))
}
