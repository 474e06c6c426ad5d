//! Lists audit rows, and records refusals under an hourly limit.

use std::sync::Arc;

use site_agent_tools::{UserId, permission};

use crate::domain::audit::{AuditFilter, AuditRow};
use crate::domain::error::Error;
use crate::domain::page::{Page, Paging};
use crate::domain::step::StepStatus;
use crate::repository::records::audit::AuditRecord;
use crate::repository::retry::retry_on_conflict;
use crate::runtime::engine::Engine;
use crate::service::context::SiteContext;
use crate::service::rate_limit::acquire_rate_limit;
use crate::store::Tag;
use crate::util::id::generate_id;

/// Bounds the store reads per request: a selective filter yields a short page, not high latency.
const MAX_PAGE_READS: usize = 5;

/// Implements [`Agents::audit`](crate::Agents::audit).
pub(crate) async fn list_instance_audit_rows(
    engine: &Arc<Engine>,
    paging: &Paging,
) -> Result<Page<AuditRow>, Error> {
    let Page { items, next } =
        engine.repository.list_page(&engine.instance_site_id, None, paging).await?;
    Ok(Page { items: items.into_iter().map(|record: AuditRecord| record.row).collect(), next })
}

/// Implements [`Site::audit`](crate::Site::audit).
pub(crate) async fn list_audit_rows(
    site: &SiteContext,
    by: &UserId,
    filter: &AuditFilter,
    paging: &Paging,
) -> Result<Page<AuditRow>, Error> {
    site.require_permission(by, permission::MANAGE).await?;
    let agent_tag = || filter.agent.as_ref().map(|agent| Tag::Agent(agent.into()));
    let tag = filter.run.as_ref().map(|run| Tag::Parent(run.into())).or_else(agent_tag);
    let limit = paging.get_page_size()?;
    let mut store_paging = paging.clone();
    let mut items = Vec::new();
    for _ in 0..MAX_PAGE_READS {
        let page = site
            .engine
            .repository
            .list_page::<AuditRecord>(&site.id, tag.clone(), &store_paging)
            .await?;
        // A cursor can point inside a record, whose id is a prefix of its rows' ids.
        let is_after_cursor =
            |row: &AuditRow| paging.cursor.as_ref().is_none_or(|cursor| row.id < *cursor);
        let rows = page.items.into_iter().flat_map(|record| record.into_rows().into_iter().rev());
        let matching_rows = rows.filter(|row| is_after_cursor(row) && filter.matches_row(row));
        items.extend(matching_rows.take(limit + 1 - items.len()));
        if items.len() > limit {
            items.truncate(limit);
            return Ok(Page { next: items.last().map(|row| row.id.clone()), items });
        }
        store_paging = Paging { cursor: page.next, limit: Some(Paging::MAX_PAGE_SIZE) };
        if store_paging.cursor.is_none() || items.len() == limit {
            break;
        }
    }
    Ok(Page { items, next: store_paging.cursor })
}

/// Stores `row` as a refusal, unless `source` has reached `Limits::refusal_rows_per_hour`. Without
/// the limit, a refused caller could flood the audit log at no cost.
pub(crate) async fn record_refusal(
    site: &SiteContext,
    source: &str,
    row: AuditRow,
) -> Result<(), Error> {
    let limit = site.engine.limits.refusal_rows_per_hour;
    let row = AuditRow { outcome: StepStatus::Refused, ..row };
    let limit_row = AuditRow {
        id: generate_id().to_string(),
        event: "audit.limit_reached".into(),
        target: Some(format!("{limit} refusals an hour; more `{}` are left out", row.event)),
        ..row.clone()
    };
    for (row, name, limit) in [(row, "refusals", limit), (limit_row, "refusals left out", 1)] {
        let result = retry_on_conflict(|| async {
            let rate_change =
                acquire_rate_limit(site, &[name, source], name, limit, 0).await?.change;
            Ok(site
                .engine
                .repository
                .save(&[rate_change, row.clone().into_change(&site.id)])
                .await?)
        });
        match result.await {
            Err(Error::TooMany { .. }) => {}
            result => return result,
        }
    }
    Ok(())
}
