//! Reads the findings of a finished run.

use site_agent_tools::{Findings, RunId, UserId};

use crate::domain::dismissal::DismissalIndex;
use crate::domain::error::Error;
use crate::domain::findings::{RunFinding, StoredFindings};
use crate::domain::page::{Page, Paging};
use crate::domain::page_link::build_page_link;
use crate::repository::chunk_reader::ChunkReader;
use crate::service::context::SiteContext;
use crate::service::dismissal::authorize_targets;
use crate::service::run::access::{get_reported_run, get_run};
use crate::util::text::truncate_chars;

/// The read position in one check's findings.
struct CheckCursor<'a> {
    findings: &'a StoredFindings,
    /// The id of the check's first finding. A run's findings are numbered in stored order.
    first_id: usize,
    offset: usize,
}

/// Implements [`Site::findings`](crate::Site::findings). Each check's findings are stored by target,
/// so it merges them. A cursor has one offset for each check, separated by dots.
pub(crate) async fn list_findings(
    site: &SiteContext,
    by: &UserId,
    id: &RunId,
    check: Option<&str>,
    paging: &Paging,
) -> Result<Page<RunFinding>, Error> {
    let run = get_reported_run(site, by, id).await?;
    let mut cursors = create_cursors(&run.internal.findings, check)?;
    let page_size = paging.get_page_size()?;
    if let Some(cursor) = &paging.cursor {
        seek_cursors(&mut cursors, cursor)
            .ok_or_else(|| Error::invalid("cursor", "did not come from an earlier page"))?;
    }

    let repository = &site.engine.repository;
    let reader = ChunkReader::new(repository, &site.id);
    let mut candidates = Vec::new();
    for (check_index, CheckCursor { findings, offset, .. }) in cursors.iter().enumerate() {
        let range = *offset..findings.count_items().min(offset + page_size);
        if !range.is_empty() {
            let items = reader.read_findings(findings.items.clone(), range).await?;
            candidates.extend(items.into_iter().map(|finding| (check_index, finding)));
        }
    }
    candidates.sort_by(|(_, left), (_, right)| left.target.cmp(&right.target));
    candidates.truncate(page_size);

    let targets = Vec::from_iter(candidates.iter().map(|(_, finding)| finding.target.as_str()));
    let decisions = authorize_targets(site, by, &targets).await?;
    let facts = site.engine.host.get_site_facts(&site.id).await?;
    let (dismissals, _) = repository.load_or_default::<DismissalIndex>(&site.id, "").await?;
    let mut items = Vec::new();
    for ((check_index, finding), may_dismiss) in candidates.into_iter().zip(decisions) {
        let cursor = &mut cursors[check_index];
        let check = cursor.findings.check.clone();
        items.push(RunFinding {
            id: cursor.first_id + cursor.offset,
            link: build_page_link(&facts, &finding.target),
            dismissal: dismissals.find_id(&check, &finding).cloned(),
            may_dismiss,
            check,
            finding,
        });
        cursor.offset += 1;
    }
    let has_more = cursors.iter().any(|cursor| cursor.offset < cursor.findings.count_items());
    let offsets = Vec::from_iter(cursors.iter().map(|cursor| cursor.offset.to_string()));
    Ok(Page { items, next: has_more.then(|| offsets.join(".")) })
}

/// Creates a cursor at the start of each of `checks`, or only of `selected_check`.
fn create_cursors<'a>(
    checks: &'a [StoredFindings],
    selected_check: Option<&str>,
) -> Result<Vec<CheckCursor<'a>>, Error> {
    let mut cursors = Vec::new();
    let mut first_id = 0;
    for findings in checks {
        if selected_check.is_none_or(|check| findings.check == check) {
            cursors.push(CheckCursor { findings, first_id, offset: 0 });
        }
        first_id += findings.count_items();
    }
    if let Some(check) = selected_check.filter(|_| cursors.is_empty()) {
        let problem = format!("is {:?}, which the run did not make", truncate_chars(check, 80));
        return Err(Error::invalid("check", problem));
    }
    Ok(cursors)
}

/// Sets the offsets of `cursors` from `encoded`, or returns `None` if it is invalid for them.
fn seek_cursors(cursors: &mut [CheckCursor<'_>], encoded: &str) -> Option<()> {
    let mut offsets = encoded.split('.');
    for cursor in cursors {
        let item_count = cursor.findings.count_items();
        cursor.offset = offsets.next()?.parse().ok().filter(|offset| *offset <= item_count)?;
    }
    offsets.next().is_none().then_some(())
}

/// Implements [`Site::all_findings`](crate::Site::all_findings).
pub(crate) async fn load_all_findings(
    site: &SiteContext,
    by: &UserId,
    id: &RunId,
) -> Result<Vec<Findings>, Error> {
    let run = get_run(site, by, id).await?;
    Ok(site.engine.repository.load_run_findings(&site.id, &run).await?)
}
