//! Routes that invoke an agent's triggers.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use site_agent_core::{AgentId, Gesture, Invoke, Item, SendTarget};

use super::runs::WaitTimeout;
use crate::api::context::RequestContext;
use crate::api::input::{Json, Query};
use crate::api::output::StartedRun;
use crate::api::problem::ApiResult;
use crate::api::table::Route;

pub(super) fn list_routes() -> Vec<Route> {
    vec![
        Route::post("/agents/{agent}/invoke", invoke, "Call an endpoint trigger, and wait 30 s"),
        Route::post("/agents/{agent}/send", send_items, "Send or drop entities"),
        Route::get("/agent-send-targets", list_send_targets, "Where I can send or drop an entity"),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct InvokeQuery {
    /// The trigger's id. The first that takes the call, unless given.
    trigger: Option<String>,
    /// Repeating a call with the same id within a day gives the first one's run.
    id: Option<String>,
}

impl InvokeQuery {
    async fn start_run(
        self,
        context: &RequestContext,
        invoke: Invoke,
    ) -> ApiResult<site_agent_core::RunId> {
        let invoke = self.trigger.into_iter().fold(invoke, Invoke::trigger);
        Ok(context.site.invoke(&context.user, self.id.into_iter().fold(invoke, Invoke::id)).await?)
    }
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Sending")]
struct SendItemsRequest {
    how: Gesture,
    items: Vec<Item>,
}

#[derive(Deserialize, JsonSchema)]
struct SendTargetsQuery {
    how: Gesture,
    /// The host's kind of entity, such as `page`.
    kind: String,
}

type Payload = Json<Map<String, Value>>;

async fn invoke(
    context: RequestContext,
    (Json(payload), (Query(query), wait)): (Payload, (Query<InvokeQuery>, WaitTimeout<30>)),
) -> ApiResult<StartedRun> {
    let invoke = Invoke::endpoint(context.get_path_id::<AgentId>(), payload.into());
    wait.wait_for_run(&context, &query.start_run(&context, invoke).await?).await
}

async fn send_items(
    context: RequestContext,
    (Json(request), (Query(query), wait)): (
        Json<SendItemsRequest>,
        (Query<InvokeQuery>, WaitTimeout<0>),
    ),
) -> ApiResult<StartedRun> {
    let invoke = Invoke::items(context.get_path_id::<AgentId>(), request.how, request.items);
    wait.wait_for_run(&context, &query.start_run(&context, invoke).await?).await
}

async fn list_send_targets(
    context: RequestContext,
    Query(query): Query<SendTargetsQuery>,
) -> ApiResult<Json<Vec<SendTarget>>> {
    Ok(Json(context.site.send_targets(&context.user, query.how, &query.kind).await?))
}
