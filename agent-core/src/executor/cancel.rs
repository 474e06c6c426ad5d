//! Stops runs, whichever process executes them.

use site_agent_tools::RunId;

use crate::domain::error::Error;
use crate::domain::run::Run;
use crate::executor::attempt::run_attempt;
use crate::executor::local::finish_stopped_run;
use crate::repository::records::queue::StopRequest;
use crate::repository::stored_record::StoredRecord;
use crate::runtime::active_runs::CancelReason;
use crate::runtime::fair_limiter::Owner;
use crate::service::context::SiteContext;
use crate::service::queue::claim::claim_run;
use crate::service::queue::deferred::release_run;
use crate::store::Change;

/// Stops the unfinished runs that match `predicate` and waits until they have ended, so that none
/// writes to the store afterwards.
pub(crate) async fn stop_and_await_runs(
    site: &SiteContext,
    predicate: impl Fn(&Run) -> bool,
) -> Result<(), Error> {
    let should_stop = |run: &Run| !run.status.is_finished() && predicate(run);
    let runs = site.engine.repository.list_all_decodable(&site.id, None, should_stop).await?;
    for run in &runs {
        request_stop(site, &run.id, None).await?;
    }
    for run in runs.iter().rev() {
        finish_stopped_run(site, run).await?;
    }
    Ok(())
}

/// Stores a stop request with `audit_change`, and cancels the run if it is active here or unclaimed.
pub(crate) async fn request_stop(
    site: &SiteContext,
    id: &RunId,
    audit_change: Option<Change>,
) -> Result<(), Error> {
    let request =
        StopRequest { run: id.clone(), requested_at: site.engine.now_millis() }.put(&site.id);
    site.engine
        .repository
        .save(&audit_change.into_iter().chain([request]).collect::<Vec<_>>())
        .await?;
    release_run(site, id).await?;
    match site.engine.active_runs.get(id) {
        Some(active_run) => drop(active_run.cancel_reason.set(CancelReason::Stopped)),
        None => finalize_unclaimed_run(site, id),
    }
    Ok(())
}

/// Ends a stopped run that no worker has leased. It does no work, so it needs no lane permit.
fn finalize_unclaimed_run(site: &SiteContext, id: &RunId) {
    let engine = site.engine.clone();
    let owner = Owner::from_site(&site.id);
    let id = id.clone();
    let drain_epoch = engine.concurrency.get_drain_epoch();
    tokio::spawn(async move {
        let limiter = &engine.concurrency.unlimited;
        if let Some(permit) = engine.concurrency.acquire_permit(limiter, &owner, drain_epoch).await
            && let Ok(Some(lease)) = claim_run(&engine, &owner.site, &id).await
            && let Err(error) = Box::pin(run_attempt(&engine, lease, permit)).await
        {
            tracing::warn!(%error, run = %id, "an attempt was abandoned");
        }
    });
}
