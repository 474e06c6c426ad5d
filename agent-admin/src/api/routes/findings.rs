//! Findings: listing, dismissing and restoring them.

use schemars::JsonSchema;
use serde::Deserialize;
use site_agent_core::{Dismissal, Paging, RunFinding};

use crate::api::context::RequestContext;
use crate::api::input::{Json, Query};
use crate::api::problem::{ApiResult, Problem};
use crate::api::table::Route;
use crate::api::views::Paged;

pub(super) fn list_routes() -> Vec<Route> {
    vec![
        Route::get("/agent-runs/{run}/findings", list_findings, "The problems that a run found"),
        Route::post(
            "/agent-runs/{run}/findings/{finding}/dismiss",
            dismiss_finding,
            "Dismiss a finding as intended, for all later runs",
        ),
        Route::get("/agent-dismissals", list_dismissals, "The dismissals that I may restore"),
        Route::delete("/agent-dismissals/{dismissal}", restore_finding, "Restore a finding"),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct FindingFilter {
    /// Only the problems of this check, as `result.findings` names it.
    check: Option<String>,
}

async fn list_findings(
    context: RequestContext,
    (Query(filter), Query(paging)): (Query<FindingFilter>, Query<Paging>),
) -> ApiResult<Json<Paged<RunFinding>>> {
    let id = &context.get_path_id();
    let page = context.site.findings(&context.user, id, filter.check.as_deref(), &paging).await?;
    Ok(Json(page.into()))
}

async fn dismiss_finding(context: RequestContext, (): ()) -> ApiResult<Json<Dismissal>> {
    let finding_id = (context.get_path_param(1).parse())
        .map_err(|_| Problem::invalid("finding", "must be the numeric `id` of a finding"))?;
    let run_id = &context.get_path_id();
    Ok(Json(context.site.dismiss_finding(&context.user, run_id, finding_id).await?))
}

async fn list_dismissals(
    context: RequestContext,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Paged<Dismissal>>> {
    Ok(Json(context.site.dismissals(&context.user, &paging).await?.into()))
}

async fn restore_finding(context: RequestContext, (): ()) -> ApiResult<()> {
    Ok(context.site.restore_finding(&context.user, context.get_path_param(0)).await?)
}
