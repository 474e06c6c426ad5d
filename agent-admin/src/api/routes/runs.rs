//! Runs: reading, following, waiting for and stopping them.

use std::time::Duration;

use http::request::Parts;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use site_agent_core::{Delivery, Paging, Report, RunFilter, RunId, Step, UndoItem};

use crate::api::context::RequestContext;
use crate::api::input::{Input, Json, Query};
use crate::api::operation::Operation;
use crate::api::output::StartedRun;
use crate::api::problem::{ApiResult, Problem};
use crate::api::stream::{EventStream, LastEventId};
use crate::api::table::Route;
use crate::api::views::{Paged, RunView};

const MAX_WAIT_SECONDS: u64 = 600;

pub(super) fn list_routes() -> Vec<Route> {
    vec![
        Route::get("/agent-runs", list_runs, "The site's runs"),
        Route::get("/agents/{agent}/runs", list_agent_runs, "An agent's runs"),
        Route::get("/agent-runs/{run}", get_run, "A run with its steps and deliveries"),
        Route::get("/agent-runs/{run}/events", follow_run, "Follow a run"),
        Route::get(
            "/agent-runs/{run}/report",
            get_report,
            "A report, also for those who were sent it",
        ),
        Route::post("/agent-runs/{run}/stop", stop_run, "Ask a run to stop"),
        Route::post("/agent-runs/{run}/undo", undo_run, "Reverse what a run did").with_resumption(),
    ]
}

/// How long to wait for the run that a request starts: the `wait` query parameter, or else
/// `DEFAULT_SECONDS`.
pub(super) struct WaitTimeout<const DEFAULT_SECONDS: u64>(Duration);

#[derive(Deserialize, JsonSchema)]
struct WaitQuery {
    /// Seconds to wait for the run's end before answering 202.
    #[schemars(range(max = MAX_WAIT_SECONDS))]
    wait: Option<u64>,
}

impl<const DEFAULT_SECONDS: u64> Input for WaitTimeout<DEFAULT_SECONDS> {
    fn read(head: &Parts, body: &[u8]) -> ApiResult<Self> {
        match Query::<WaitQuery>::read(head, body)?.0.wait.unwrap_or(DEFAULT_SECONDS) {
            seconds @ ..=MAX_WAIT_SECONDS => Ok(Self(Duration::from_secs(seconds))),
            _ => Err(Problem::invalid(
                "wait",
                format!("is more than the limit of {MAX_WAIT_SECONDS} seconds"),
            )),
        }
    }

    fn describe(operation: &mut Operation<'_>) {
        operation.add_query_parameters::<WaitQuery>();
    }
}

impl<const DEFAULT_SECONDS: u64> WaitTimeout<DEFAULT_SECONDS> {
    pub(super) async fn wait_for_run(
        self,
        context: &RequestContext,
        id: &RunId,
    ) -> ApiResult<StartedRun> {
        if !self.0.is_zero()
            && let Ok(_permit) = context.acquire_stream_permit()
        {
            context.deadline.extend(self.0);
            tokio::select! {
                run = context.site.wait(&context.user, id) => return Ok(StartedRun(run?.into())),
                () = tokio::time::sleep(self.0) => {}
                () = context.wait_until_closed() => {}
            }
        }
        Ok(StartedRun(context.site.run(&context.user, id).await?.into()))
    }
}

#[derive(Serialize, JsonSchema)]
struct RunDetail {
    #[serde(flatten)]
    run: RunView,
    /// Its report as HTML that is safe to put in a page.
    report_html: Option<String>,
    /// Its answered calls. Old runs have none.
    steps: Vec<Step>,
    /// What was sent about it.
    deliveries: Vec<Delivery>,
}

#[derive(Serialize, JsonSchema)]
struct RenderedReport {
    #[serde(flatten)]
    report: Report,
    /// It as HTML that is safe to put in a page.
    html: String,
}

async fn list_runs(
    context: RequestContext,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Paged<RunView>>> {
    Ok(Json(context.site.runs(&context.user, RunFilter::All, &paging).await?.into()))
}

async fn list_agent_runs(
    context: RequestContext,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Paged<RunView>>> {
    let agent_id = context.get_path_id();
    Ok(Json(context.site.runs(&context.user, RunFilter::Agent(agent_id), &paging).await?.into()))
}

async fn get_run(context: RequestContext, (): ()) -> ApiResult<Json<RunDetail>> {
    let RequestContext { site, user, .. } = &context;
    let id = &context.get_path_id();
    // Read the run before its steps: if it has ended, the steps are then complete.
    let run = site.run(user, id).await?;
    Ok(Json(RunDetail {
        report_html: run.result.report.as_ref().map(Report::html),
        run: run.into(),
        steps: site.steps(user, id).await?,
        deliveries: site.deliveries(user, id).await?,
    }))
}

async fn follow_run(context: RequestContext, last_event_id: LastEventId) -> ApiResult<EventStream> {
    let permit = context.acquire_stream_permit()?;
    EventStream::open(&context, permit, &context.get_path_id(), None, last_event_id).await
}

async fn get_report(context: RequestContext, (): ()) -> ApiResult<Json<RenderedReport>> {
    let report = context.site.report(&context.user, &context.get_path_id()).await?;
    Ok(Json(RenderedReport { html: report.html(), report }))
}

async fn stop_run(context: RequestContext, (): ()) -> ApiResult<()> {
    Ok(context.site.stop(&context.user, &context.get_path_id()).await?)
}

async fn undo_run(context: RequestContext, (): ()) -> ApiResult<Json<Vec<UndoItem>>> {
    Ok(Json(context.site.undo(&context.user, &context.get_path_id()).await?))
}
