//! Reads and updates a thread's checklist.

use site_agent_tools::{ThreadId, UserId};

use crate::domain::checklist::{Checklist, ChecklistItemStatus, StoredChecklist};
use crate::domain::error::Error;
use crate::repository::retry::retry_on_conflict;
use crate::repository::stored_record::StoredRecord;
use crate::service::chat::thread::get_thread;
use crate::service::context::SiteContext;
use crate::service::proposal::resolve::load_scope_proposals;

/// Implements [`Site::checklist`](crate::Site::checklist).
pub(crate) async fn get_checklist(
    site: &SiteContext,
    by: &UserId,
    thread: &ThreadId,
) -> Result<Option<Checklist>, Error> {
    let SiteContext { engine, id: site_id } = site;
    get_thread(site, by, thread).await?;
    let Some((record, _)) =
        engine.repository.load::<StoredChecklist>(site_id, thread.as_str()).await?
    else {
        return Ok(None);
    };
    Ok(Some(record.to_checklist(&load_scope_proposals(engine, site_id, thread.into()).await?)))
}

/// Implements [`Site::tick_item`](crate::Site::tick_item).
pub(crate) async fn set_item_status(
    site: &SiteContext,
    by: &UserId,
    thread: &ThreadId,
    number: usize,
    status: ChecklistItemStatus,
) -> Result<Checklist, Error> {
    let SiteContext { engine, id: site_id } = site;
    get_thread(site, by, thread).await?;
    if matches!(status, ChecklistItemStatus::Waiting | ChecklistItemStatus::Applied) {
        return Err(Error::invalid("status", "must be `open`, `ticked` or `skipped`"));
    }
    retry_on_conflict(|| async {
        let (mut record, revision) =
            engine.repository.load_required::<StoredChecklist>(site_id, thread.as_str()).await?;
        let proposals = load_scope_proposals(engine, site_id, thread.into()).await?;
        record
            .set_item_status(number, status, &proposals)
            .map_err(|problem| Error::invalid("item", problem))?;
        engine.repository.save(&[record.replace(site_id, revision)]).await?;
        Ok(record.to_checklist(&proposals))
    })
    .await
}
