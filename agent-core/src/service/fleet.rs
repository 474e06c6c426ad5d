//! Summarizes the status of each site of an instance.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use futures_util::{StreamExt, TryStreamExt, stream};
use schemars::JsonSchema;
use serde::Serialize;
use site_agent_tools::{RunId, SiteId};

use crate::domain::agent::Agent;
use crate::domain::error::Error;
use crate::domain::page::{Page, Paging};
use crate::domain::reason::Cause;
use crate::domain::run::Run;
use crate::domain::run_status::RunStatus;
use crate::domain::settings::Mode;
use crate::repository::records::instance::SiteIndexEntry;
use crate::runtime::engine::Engine;
use crate::service::context::SiteContext;
use crate::service::settings::load_settings;
use crate::service::usage::read_agent_usage;

const MAX_CONCURRENT_SITES: usize = 4;

/// The status of one site's agents. It contains none of the site's content.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SiteStatus {
    /// The site.
    pub site: SiteId,
    /// Its mode.
    pub mode: Mode,
    /// How many agents and specialists it has.
    pub agents: usize,
    /// How many of its latest 50 runs have not ended.
    pub unfinished: usize,
    /// Those of the latest 50 runs that failed or reached a limit, newest first.
    pub failures: Vec<FailedRun>,
    /// When the latest run was queued.
    pub last_run_at: Option<DateTime<Utc>>,
    /// The tokens that it has used in this calendar month (UTC).
    pub tokens: u64,
    /// The cost of those tokens, in millionths of the host's currency.
    pub cost: u64,
}

/// A summary of a run that did not succeed.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct FailedRun {
    /// The run.
    pub run: RunId,
    /// The cause of the failure.
    pub cause: Cause,
    /// When it ended.
    pub at: DateTime<Utc>,
}

/// Implements [`Agents::fleet`](crate::Agents::fleet).
pub(crate) async fn list_site_statuses(
    engine: &Arc<Engine>,
    paging: &Paging,
) -> Result<Page<SiteStatus>, Error> {
    let Page { items, next } = engine
        .repository
        .list_page::<SiteIndexEntry>(&engine.instance_site_id, None, paging)
        .await?;
    let sites: Vec<_> = items
        .into_iter()
        .map(|entry| load_site_status(SiteContext { engine: engine.clone(), id: entry.site }))
        .collect();
    Ok(Page {
        items: stream::iter(sites).buffered(MAX_CONCURRENT_SITES).try_collect().await?,
        next,
    })
}

async fn load_site_status(site: SiteContext) -> Result<SiteStatus, Error> {
    let agents: Vec<Agent> = site.engine.repository.list_all(&site.id, None).await?;
    let runs =
        site.engine.repository.list_page::<Run>(&site.id, None, &Paging::default()).await?.items;
    let mut usage = read_agent_usage(&site, &agents, site.engine.clock.now()).await?;
    usage.retain(|usage| usage.parent.is_none());
    let to_failed_run = |run: &Run| {
        let has_failed = matches!(run.status, RunStatus::Failed | RunStatus::StoppedByBudget);
        let cause = run.reason.as_ref().filter(|_| has_failed && !run.origin.is_direct())?.cause;
        Some(FailedRun { run: run.id.clone(), cause, at: run.finished_at? })
    };
    Ok(SiteStatus {
        mode: load_settings(&site).await?.mode,
        agents: agents.iter().filter(|agent| !agent.deleted).count(),
        unfinished: runs.iter().filter(|run| !run.status.is_finished()).count(),
        failures: runs.iter().filter_map(to_failed_run).collect(),
        last_run_at: runs.first().map(|run| run.created_at),
        tokens: usage.iter().map(|usage| usage.tokens).fold(0, u64::saturating_add),
        cost: usage.iter().map(|usage| usage.cost).fold(0, u64::saturating_add),
        site: site.id,
    })
}
