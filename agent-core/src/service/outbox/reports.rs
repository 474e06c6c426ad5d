//! Creates the deliveries of a report, and reads reports and deliveries.

use site_agent_tools::{RunId, SiteId, UserId};

use crate::domain::delivery::{Delivery, Destination};
use crate::domain::error::Error;
use crate::domain::recipients::Recipients;
use crate::domain::report::Report;
use crate::repository::stored_record::StoredRecord;
use crate::runtime::engine::Engine;
use crate::service::context::SiteContext;
use crate::service::run::access::{get_reported_run, get_run};
use crate::store::Change;

/// Builds the changes that queue a run's report for delivery to `recipients`.
pub(crate) fn build_report_deliveries(
    engine: &Engine,
    site: &SiteId,
    run: &RunId,
    recipients: &Recipients,
) -> Vec<Change> {
    let people =
        (!recipients.people.is_empty()).then(|| Destination::People(recipients.people.clone()));
    let emails = recipients.emails.iter().cloned().map(Destination::OutsideEmail);
    let destinations =
        people.into_iter().chain(emails).chain(recipients.slack.clone().map(Destination::Slack));
    destinations
        .map(|destination| {
            Delivery::new(engine.clock.now(), Some(run.clone()), destination).put(site)
        })
        .collect()
}

/// Implements [`Site::deliveries`](crate::Site::deliveries).
pub(crate) async fn list_run_deliveries(
    site: &SiteContext,
    by: &UserId,
    run: &RunId,
) -> Result<Vec<Delivery>, Error> {
    get_run(site, by, run).await?;
    site.engine.repository.list_deliveries(&site.id, run).await
}

/// Implements [`Site::report`](crate::Site::report).
pub(crate) async fn get_report(
    site: &SiteContext,
    by: &UserId,
    id: &RunId,
) -> Result<Report, Error> {
    let run = get_reported_run(site, by, id).await?;
    run.result.report.ok_or_else(|| Error::not_found("report", id.as_str()))
}
