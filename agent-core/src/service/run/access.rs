//! Reads runs and their steps, and authorizes stopping a run.

use site_agent_tools::{AgentId, RunId, TaskId, ThreadId, UserId, permission};

use crate::domain::audit::AuditRow;
use crate::domain::delivery::{Delivery, DeliveryStatus, Destination};
use crate::domain::error::Error;
use crate::domain::page::{DEFAULT_PAGE_SIZE, Page, Paging};
use crate::domain::run::Run;
use crate::domain::run_detail::MAX_LISTED_BYTES;
use crate::domain::run_event::Event;
use crate::domain::step::Step;
use crate::repository::stored_record::StoredRecord;
use crate::service::context::SiteContext;
use crate::service::run::event_reader::EventReader;
use crate::store::{Change, Tag};

/// Which runs to list.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub enum RunFilter {
    /// All of the site's.
    #[default]
    All,
    /// One agent's.
    Agent(AgentId),
    /// One thread's.
    Thread(ThreadId),
    /// One task's, even a deleted one's.
    Task(TaskId),
}

/// Implements [`Site::run`](crate::Site::run).
pub(crate) async fn get_run(site: &SiteContext, by: &UserId, id: &RunId) -> Result<Run, Error> {
    load_authorized_run(site, by, id, Run::get_reader_permission).await
}

/// Like [`get_run`], and also allows a recipient of the run's report. The caller must disclose only
/// the report and the findings.
pub(crate) async fn get_reported_run(
    site: &SiteContext,
    by: &UserId,
    id: &RunId,
) -> Result<Run, Error> {
    let not_found = match get_run(site, by, id).await {
        Err(error @ Error::NotFound { .. }) => error,
        result => return result,
    };
    let was_sent_to_user = |delivery: &Delivery| {
        delivery.status == DeliveryStatus::Sent
            && matches!(&delivery.to, Destination::Bell(to) | Destination::Email(to) if *to == *by)
    };
    let repository = &site.engine.repository;
    if !repository.list_deliveries(&site.id, id).await?.iter().any(was_sent_to_user) {
        return Err(not_found);
    }
    Ok(repository.load_required::<Run>(&site.id, id.as_str()).await?.0)
}

/// `get_permission` returns the permission required of a user who is not in `Run::people`.
async fn load_authorized_run(
    site: &SiteContext,
    by: &UserId,
    id: &RunId,
    get_permission: impl Fn(&Run) -> &'static str,
) -> Result<Run, Error> {
    site.require_permission(by, permission::USE).await?;
    let (run, _) = site.engine.repository.load_required::<Run>(&site.id, id.as_str()).await?;
    if run.people.contains(by) || site.has_permission(by, get_permission(&run)).await? {
        return Ok(run);
    }
    Err(Error::not_found(Run::KIND, id.as_str()))
}

/// Implements [`Site::runs`](crate::Site::runs).
pub(crate) async fn list_runs(
    site: &SiteContext,
    by: &UserId,
    filter: RunFilter,
    paging: &Paging,
) -> Result<Page<Run>, Error> {
    site.require_permission(by, permission::USE).await?;
    let is_admin = site.has_permission(by, permission::ADMIN).await?;
    let can_list_all = is_admin || site.has_permission(by, permission::MANAGE).await?;
    let tag = match &filter {
        RunFilter::Thread(thread) => Some(Tag::Parent(thread.into())),
        RunFilter::Task(task) => Some(Tag::Parent(task.into())),
        _ if !can_list_all => Some(Tag::Owner(by.into())),
        RunFilter::Agent(agent) => Some(Tag::Agent(agent.into())),
        RunFilter::All => None,
    };
    let is_listed = |run: &Run| {
        (can_list_all || run.people.contains(by))
            && !matches!(&filter, RunFilter::Agent(agent) if run.agent != *agent)
    };
    let repository = &site.engine.repository;
    let page = repository.list_page_where(&site.id, tag, paging, is_listed).await?;
    // A thread's runs are its transcript, so the page is shortened instead of the runs.
    let is_transcript = matches!(filter, RunFilter::Thread(_));
    let max_bytes = paging.get_page_size()?.max(DEFAULT_PAGE_SIZE) * MAX_LISTED_BYTES;
    let mut byte_count = 0;
    let mut items = Vec::<Run>::new();
    for mut run in page.items {
        if !is_admin && !run.people.contains(by) && run.is_private() {
            run = run.without_content();
        }
        if is_transcript {
            run = repository.expand_run(&site.id, run).await?;
            run.result.truncate_tables();
            byte_count += run.measure_listed_bytes();
            if let Some(last) = items.last().filter(|_| byte_count > max_bytes) {
                return Ok(Page { next: Some(last.id.to_string()), items });
            }
        } else if run.is_long() {
            // It is unfinished, or stored in format 1.
            run.abridge();
        }
        items.push(run);
    }
    Ok(Page { items, next: page.next })
}

/// Implements [`Site::steps`](crate::Site::steps).
pub(crate) async fn list_steps(
    site: &SiteContext,
    by: &UserId,
    id: &RunId,
) -> Result<Vec<Step>, Error> {
    get_run(site, by, id).await?;
    let mut reader = EventReader::new(0, Default::default());
    reader.read_entries(&site.engine.repository.read_journal(&site.id, id, 0).await?);
    let steps = reader.ready_events.into_iter().filter_map(|event| match event {
        Event::StepFinished { step, .. } => Some(step),
        _ => None,
    });
    Ok(steps.collect())
}

/// Returns the audit row for stopping the run `id`, or `None` if it has already finished.
pub(crate) async fn authorize_stop(
    site: &SiteContext,
    by: &UserId,
    id: &RunId,
) -> Result<Option<Change>, Error> {
    let run = load_authorized_run(site, by, id, |_| permission::MANAGE).await?;
    if run.status.is_finished() {
        return Ok(None);
    }
    let row = site.engine.create_audit_row(by, "run.stopped", Some(id.as_str()));
    Ok(Some(AuditRow { agent: Some(run.agent), run: Some(run.id), ..row }.into_change(&site.id)))
}
