//! Deletion of threads under a site's own, shorter retention period.

use crate::domain::error::Error;
use crate::domain::page::Paging;
use crate::domain::settings::SiteSettings;
use crate::domain::thread::Thread;
use crate::repository::records::thread::ThreadSweep;
use crate::repository::stored_record::StoredRecord;
use crate::runtime::engine::Engine;
use crate::service::chat::thread::remove_thread;
use crate::store::{Change, Expect, Record};

const HOUR_MS: i64 = 60 * 60 * 1_000;

/// Removes the expired threads of a sweep's next page. Returns whether there are more pages.
pub(crate) async fn sweep_threads(
    engine: &Engine,
    record: &Record,
    now: i64,
) -> Result<bool, Error> {
    let site = &record.key.site;
    let (settings, _) = engine.repository.load_or_default::<SiteSettings>(site, "").await?;
    let Some(retention_ms) = settings.keep_threads_hours.map(|hours| i64::from(hours) * HOUR_MS)
    else {
        let delete_sweep = Change::Delete(record.key.clone(), Expect::Revision(record.revision));
        return Ok(engine.repository.save(&[delete_sweep]).await.map(|()| false)?);
    };
    let paging = Paging { cursor: ThreadSweep::from_record(record)?.cursor, limit: None };
    let page = engine.repository.list_page_with_revisions::<Thread>(site, None, &paging).await?;
    for (thread, revision) in page.items {
        if thread.updated_at.timestamp_millis() + retention_ms <= now {
            remove_thread(engine, site, &thread.id, revision, Vec::new()).await?;
        }
    }
    let has_more = page.next.is_some();
    let due_at = if has_more { now } else { now + (retention_ms / 12).min(HOUR_MS) };
    engine
        .repository
        .save(&[ThreadSweep { due_at, cursor: page.next }.replace(site, record.revision)])
        .await?;
    Ok(has_more)
}
