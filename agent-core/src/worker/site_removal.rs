//! Deletion of all of a site's data.

use std::sync::Arc;

use site_agent_tools::SiteId;

use crate::domain::error::{Error, Switch};
use crate::domain::page::Paging;
use crate::domain::run::Run;
use crate::domain::settings::SiteSettings;
use crate::executor::cancel::stop_and_await_runs;
use crate::repository::records::instance::SiteIndexEntry;
use crate::repository::stored_record::{RECORD_KINDS, StoredRecord};
use crate::runtime::active_runs::CancelReason;
use crate::runtime::engine::Engine;
use crate::service::context::SiteContext;
use crate::store::{Batch, Change, Expect, Query};

/// Implements [`Agents::remove_site`](crate::Agents::remove_site).
pub(crate) async fn remove_site(engine: &Arc<Engine>, id: &SiteId) -> Result<(), Error> {
    let site = SiteContext { engine: engine.clone(), id: id.clone() };
    site.validate_site_id()?;
    engine.repository.save(&[SiteSettings::default().put(&site.id)]).await?;
    engine.active_runs.cancel_runs(|run| run.site == site.id, CancelReason::Off(Switch::Site));
    stop_and_await_runs(&site, |_| true).await?;
    engine.history_cache.remove_site(&site.id);

    // Two passes, because a proposal that expires during the first adds an audit row.
    for &kind in RECORD_KINDS.iter().chain(RECORD_KINDS) {
        let query = Query {
            site: site.id.clone(),
            kind,
            tag: None,
            before: None,
            limit: Paging::MAX_PAGE_SIZE,
        };
        while let records @ [_, ..] = &engine.repository.list_records(&query).await?[..] {
            let keys = records.iter().map(|record| record.key.clone());
            let run_keys = keys.clone().filter(|_| kind == Run::KIND);
            let batch = Batch {
                changes: &keys.map(|key| Change::Delete(key, Expect::Any)).collect::<Vec<_>>(),
                drop_journals: &run_keys.map(|key| (key.site, key.id.into())).collect::<Vec<_>>(),
                ..Batch::default()
            };
            engine.repository.commit(batch).await?;
        }
    }
    let changes =
        &[Change::Delete(SiteIndexEntry::key(&engine.instance_site_id, &site.id), Expect::Any)];
    let drop_counters = Some(&site.id);
    engine.repository.commit(Batch { changes, drop_counters, ..Batch::default() }).await?;
    Ok(())
}
