//! Chat and its threads.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use site_agent_core::{AgentId, Ask, Checklist, ChecklistItemStatus, Paging, RunFilter, Thread};

use crate::api::context::RequestContext;
use crate::api::input::{Json, Query};
use crate::api::problem::{ApiResult, Problem};
use crate::api::stream::request::RunAgentInput;
use crate::api::stream::{EventStream, LastEventId};
use crate::api::table::Route;
use crate::api::views::{Paged, RunView};

pub(super) fn list_routes() -> Vec<Route> {
    vec![
        Route::post("/agents/{agent}/chat", chat, "Send a message, and follow its run")
            .with_image_body_limit(),
        Route::get("/agent-threads/{thread}", get_thread, "A thread and its checklist"),
        Route::delete("/agent-threads/{thread}", delete_thread, "Delete a thread"),
        Route::put(
            "/agent-threads/{thread}/checklist/{item}",
            tick_item,
            "Mark a checklist's item",
        ),
        Route::get("/agents/{agent}/threads", list_threads, "My threads with an agent"),
        Route::get(
            "/agent-threads/{thread}/runs",
            list_thread_runs,
            "A thread's messages and answers",
        ),
    ]
}

#[derive(Serialize, JsonSchema)]
struct ThreadDetail {
    #[serde(flatten)]
    thread: Thread,
    checklist: Option<Checklist>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Tick")]
struct ChecklistItemUpdate {
    /// `open`, `ticked` or `skipped`.
    status: ChecklistItemStatus,
}

async fn chat(
    context: RequestContext,
    (Json(input), last_event_id): (Json<RunAgentInput>, LastEventId),
) -> ApiResult<EventStream> {
    // Acquire the permit first, so that a request rejected with 429 starts no run.
    let permit = context.acquire_stream_permit()?;
    let client_ids = input.get_client_ids();
    let run = match input.find_existing_run() {
        Some(run) => run,
        None => {
            let ask = input.into_ask()?.agent(context.get_path_id::<AgentId>());
            context.site.start(&context.user, context.role.iter().fold(ask, Ask::role)).await?
        }
    };
    EventStream::open(&context, permit, &run, Some(client_ids), last_event_id).await
}

async fn list_threads(
    context: RequestContext,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Paged<Thread>>> {
    let agent_id = context.get_path_id();
    Ok(Json(context.site.threads_with(&context.user, &agent_id, &paging).await?.into()))
}

async fn list_thread_runs(
    context: RequestContext,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Paged<RunView>>> {
    let thread_id = context.get_path_id();
    Ok(Json(context.site.runs(&context.user, RunFilter::Thread(thread_id), &paging).await?.into()))
}

async fn get_thread(context: RequestContext, (): ()) -> ApiResult<Json<ThreadDetail>> {
    let thread = context.site.thread(&context.user, &context.get_path_id()).await?;
    Ok(Json(ThreadDetail {
        checklist: context.site.checklist(&context.user, &thread.id).await?,
        thread,
    }))
}

async fn delete_thread(context: RequestContext, (): ()) -> ApiResult<()> {
    Ok(context.site.delete_thread(&context.user, &context.get_path_id()).await?)
}

async fn tick_item(
    context: RequestContext,
    Json(update): Json<ChecklistItemUpdate>,
) -> ApiResult<Json<Checklist>> {
    let thread_id = context.get_path_id();
    let item_number = context.get_path_param(1).parse();
    let item_number = item_number.map_err(|_| Problem::invalid("item", "must be a number"))?;
    Ok(Json(context.site.tick_item(&context.user, &thread_id, item_number, update.status).await?))
}
