//! Erasure of one user's personal data from a site, after stopping their runs.

use site_agent_tools::{UserId, permission};

use crate::domain::agent::Agent;
use crate::domain::agent_revision::AgentRevision;
use crate::domain::data_subject::DataSubject;
use crate::domain::error::Error;
use crate::domain::page::Paging;
use crate::domain::proposal::Proposal;
use crate::domain::run::Run;
use crate::domain::thread::Thread;
use crate::executor::cancel::stop_and_await_runs;
use crate::repository::pagination::drop_revisions;
use crate::repository::retry::retry_on_conflict;
use crate::repository::stored_record::StoredRecord;
use crate::service::agent::changes::build_agent_changes;
use crate::service::agent::service_user::find_agent_by_user;
use crate::service::chat::thread::remove_thread;
use crate::service::context::SiteContext;
use crate::service::privacy::eraser::{ERASED_USER_ID, Eraser, RecordUpdate};
use crate::service::privacy::scan::scan_records;
use crate::store::{Batch, Change, Expect};

const BATCH_SIZE: usize = 100;

/// Implements [`Site::erase_person`](crate::Site::erase_person).
pub(crate) async fn erase_person(
    site: &SiteContext,
    by: &UserId,
    person: &UserId,
) -> Result<(), Error> {
    site.require_permission(by, permission::ADMIN).await?;
    if find_agent_by_user(site, person).await?.is_some() {
        return Err(Error::invalid("person", "is an agent's user; delete the agent instead"));
    }
    let mut eraser =
        Eraser { person, payload_runs: Default::default(), proposals: Default::default() };
    // Agents and tasks come first, because they could start another run for this user.
    retry_on_conflict(|| erase_from_agents(site, by, &eraser)).await?;
    rewrite_records(site, |task| eraser.erase_from_task(task)).await?;
    let subject = DataSubject::from_user(person);
    let has_subject = |run: &Run| run.internal.data_subjects.contains(&subject);
    stop_and_await_runs(site, |run| run.people.contains(person) || has_subject(run)).await?;
    let repository = &site.engine.repository;
    for (run, _) in scan_records(site, has_subject).await? {
        let run = repository.expand_run(&site.id, run).await?;
        eraser.payload_runs.insert(run.id);
        eraser.proposals.extend(run.result.proposals);
    }
    // Oldest first, so that an edited proposal is visited after the one that it replaces.
    let is_candidate =
        |proposal: &Proposal| proposal.owner == *person || proposal.replaces.is_some();
    for proposal in drop_revisions(scan_records(site, is_candidate).await?).into_iter().rev() {
        if proposal.owner == *person
            || proposal.replaces.is_some_and(|id| eraser.proposals.contains(&id))
        {
            eraser.proposals.insert(proposal.id);
        }
    }
    retry_on_conflict(|| erase_runs(site, &eraser)).await?;
    while retry_on_conflict(|| repository.delete_unreferenced_chunks(&site.id)).await? {}
    rewrite_records(site, |proposal| eraser.erase_from_proposal(proposal)).await?;
    rewrite_records(site, |revision: &mut AgentRevision| {
        (eraser.erase_user_ids([&mut revision.by]) | eraser.erase_from_form(&mut revision.form))
            .into()
    })
    .await?;
    rewrite_records(site, |delivery| eraser.erase_from_delivery(delivery)).await?;
    rewrite_records(site, |dismissal| eraser.erase_from_dismissal(dismissal)).await?;
    rewrite_records(site, |record| eraser.erase_from_audit_record(record)).await?;
    // Data subjects are removed last, because a retry finds the affected runs by them.
    if !eraser.payload_runs.is_empty() {
        let remove_subject = |run: &mut Run| {
            run.internal.data_subjects.extract_if(.., |other| *other == subject).count()
        };
        rewrite_records(site, |run| (remove_subject(run) > 0).into()).await?;
    }
    let actor = if *by == *person { &ERASED_USER_ID.into() } else { by };
    let audit_change = site.build_audit_change(actor, "person.erased", ERASED_USER_ID);
    Ok(site.engine.repository.save(&[audit_change]).await?)
}

async fn erase_from_agents(
    site: &SiteContext,
    by: &UserId,
    eraser: &Eraser<'_>,
) -> Result<(), Error> {
    for (mut agent, revision) in scan_records(site, |_: &Agent| true).await? {
        if eraser.erase_from_form(&mut agent.form) {
            agent.revision += 1;
            site.engine.repository.save(&build_agent_changes(site, by, &agent, revision)).await?;
        }
    }
    Ok(())
}

async fn erase_runs(site: &SiteContext, eraser: &Eraser<'_>) -> Result<(), Error> {
    let person = eraser.person;
    stop_and_await_runs(site, |run| eraser.is_affected_run(run)).await?;
    for (thread, revision) in scan_records(site, |thread: &Thread| thread.owner == *person).await? {
        if !remove_thread(&site.engine, &site.id, &thread.id, revision, Vec::new()).await? {
            return Err(Error::Conflict);
        }
    }
    let mut runs = scan_records(site, |run: &Run| eraser.is_affected_run(run)).await?;
    for chunk in runs.chunks_mut(BATCH_SIZE) {
        let mut changes = Vec::new();
        let mut journals = Vec::new();
        for (run, revision) in chunk {
            if !run.status.is_finished() {
                return Err(Error::Conflict);
            }
            eraser.erase_user_ids(&mut run.people);
            if run.is_private() || eraser.has_payload(run) {
                journals.push((site.id.clone(), run.id.clone()));
                let redact = site.engine.repository.build_redaction_changes(
                    &site.id,
                    run.clone(),
                    *revision,
                );
                changes.extend(redact.await?);
            } else {
                changes.push(run.replace(&site.id, *revision));
            }
        }
        let batch = Batch { changes: &changes, drop_journals: &journals, ..Batch::default() };
        site.engine.repository.commit(batch).await?;
    }
    Ok(())
}

/// Applies `edit` to every record of type `T`, with one commit per page.
async fn rewrite_records<T: StoredRecord>(
    site: &SiteContext,
    edit: impl Fn(&mut T) -> RecordUpdate,
) -> Result<(), Error> {
    let SiteContext { engine, id: site_id } = site;
    let mut paging = Paging::max_page();
    loop {
        let rewrite_page = retry_on_conflict(|| async {
            let page =
                engine.repository.list_page_with_revisions::<T>(site_id, None, &paging).await?;
            let to_change = |(mut value, revision): (T, u64)| match edit(&mut value) {
                RecordUpdate::Unchanged => None,
                RecordUpdate::Changed => Some(value.replace(site_id, revision)),
                RecordUpdate::Removed => {
                    Some(Change::Delete(T::key(site_id, value.id()), Expect::Any))
                }
            };
            let changes: Vec<_> = page.items.into_iter().filter_map(to_change).collect();
            engine.repository.save(&changes).await?;
            Ok(page.next)
        });
        let Some(cursor) = rewrite_page.await? else { return Ok(()) };
        paging.cursor = Some(cursor);
    }
}
