//! Routes for the audit log, a user's personal data, and the fleet view.

use site_agent_core::{AuditFilter, AuditRow, Paging, PersonData, SiteStatus, UserId};

use crate::api::context::RequestContext;
use crate::api::input::{Json, Query};
use crate::api::problem::{ApiResult, Code, Problem};
use crate::api::table::Route;
use crate::api::views::Paged;

pub(super) fn list_routes() -> Vec<Route> {
    vec![
        Route::get("/agent-audit", list_audit, "The audit log"),
        Route::get("/agent-people/{user}", export_person, "All that is kept about a person")
            .with_resumption(),
        Route::delete("/agent-people/{user}", erase_person, "Erase a person's data")
            .with_resumption(),
        Route::get("/agent-fleet", list_fleet, "Every site's status, for an operator"),
    ]
}

async fn list_audit(
    context: RequestContext,
    (Query(filter), Query(paging)): (Query<AuditFilter>, Query<Paging>),
) -> ApiResult<Json<Paged<AuditRow>>> {
    Ok(Json(context.site.audit(&context.user, &filter, &paging).await?.into()))
}

async fn export_person(context: RequestContext, (): ()) -> ApiResult<Json<PersonData>> {
    Ok(Json(context.site.export_person(&context.user, context.get_path_id::<UserId>()).await?))
}

async fn erase_person(context: RequestContext, (): ()) -> ApiResult<()> {
    Ok(context.site.erase_person(&context.user, context.get_path_id::<UserId>()).await?)
}

async fn list_fleet(
    context: RequestContext,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Paged<SiteStatus>>> {
    if !context.operator {
        return Err(Problem::new(Code::Forbidden, "this is only for operators of the instance"));
    }
    Ok(Json(context.state.agents.fleet(&paging).await?.into()))
}
