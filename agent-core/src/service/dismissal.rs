//! Dismisses findings as intended, and lists and restores the dismissals.

use std::collections::HashMap;

use site_agent_tools::{Finding, RunId, UserId, permission};

use crate::domain::audit::AuditRow;
use crate::domain::dismissal::{Dismissal, DismissalIndex, MAX_DISMISSALS};
use crate::domain::error::{Error, RefusedCode, check_length};
use crate::domain::page::{Page, Paging};
use crate::domain::run::Run;
use crate::repository::chunk_reader::ChunkReader;
use crate::repository::retry::retry_on_conflict;
use crate::repository::stored_record::StoredRecord;
use crate::service::context::SiteContext;
use crate::service::run::access::get_reported_run;
use crate::store::{Change, Expect};
use crate::util::id::generate_id;
use crate::util::text::truncate_chars;

const MAX_TARGET_CHARS: usize = 2_000;
const MAX_TEXT_CHARS: usize = 300;

/// Implements [`Site::dismiss_finding`](crate::Site::dismiss_finding).
pub(crate) async fn dismiss_finding(
    site: &SiteContext,
    by: &UserId,
    run_id: &RunId,
    finding_id: usize,
) -> Result<Dismissal, Error> {
    let run = get_reported_run(site, by, run_id).await?;
    let (check, finding) = load_finding(site, &run, finding_id).await?;
    check_length("target", &finding.target, MAX_TARGET_CHARS)?;
    if authorize_targets(site, by, &[&finding.target]).await? != [true] {
        return Err(Error::Forbidden(permission::PUBLISH.into()));
    }
    let dismissal = Dismissal {
        id: generate_id().to_string(),
        check: check.to_owned(),
        finding: Finding {
            target: finding.target.clone(),
            key: truncate_chars(&finding.key, MAX_TEXT_CHARS),
            message: truncate_chars(&finding.message, MAX_TEXT_CHARS),
        },
        run: run.parent.as_ref().unwrap_or(&run.id).clone(),
        by: by.clone(),
        at: site.engine.clock.now(),
    };
    let repository = &site.engine.repository;
    retry_on_conflict(|| async {
        let (mut index, revision) =
            repository.load_or_default::<DismissalIndex>(&site.id, "").await?;
        if let Some(id) = index.find_id(check, &finding) {
            // It is missing if it was restored after the index was read.
            let existing = repository.load::<Dismissal>(&site.id, id).await?;
            return existing.map(|(existing, _)| existing).ok_or(Error::Conflict);
        }
        if index.is_full() {
            let message = format!(
                "the site has reached its limit of {MAX_DISMISSALS} dismissed findings; restore some first"
            );
            return Err(Error::refused(RefusedCode::LimitReached, message));
        }
        index.insert(check, &finding, dismissal.id.clone());
        let changes = [
            index.replace(&site.id, revision),
            dismissal.put(&site.id),
            build_audit_change(site, by, "finding.dismissed", &dismissal),
        ];
        repository.save(&changes).await?;
        Ok(dismissal.clone())
    })
    .await
}

/// Implements [`Site::restore_finding`](crate::Site::restore_finding).
pub(crate) async fn restore_finding(
    site: &SiteContext,
    by: &UserId,
    id: &str,
) -> Result<(), Error> {
    site.require_permission(by, permission::USE).await?;
    let repository = &site.engine.repository;
    retry_on_conflict(|| async {
        let (mut index, revision) =
            repository.load_or_default::<DismissalIndex>(&site.id, "").await?;
        let (dismissal, _) = repository.load_required::<Dismissal>(&site.id, id).await?;
        if authorize_targets(site, by, &[&dismissal.finding.target]).await? != [true] {
            return Err(Error::Forbidden(permission::PUBLISH.into()));
        }
        index.remove(id, site.engine.clock.now());
        let changes = [
            index.replace(&site.id, revision),
            Change::Delete(Dismissal::key(&site.id, id), Expect::Any),
            build_audit_change(site, by, "finding.restored", &dismissal),
        ];
        Ok(repository.save(&changes).await?)
    })
    .await
}

/// Implements [`Site::dismissals`](crate::Site::dismissals).
pub(crate) async fn list_dismissals(
    site: &SiteContext,
    by: &UserId,
    paging: &Paging,
) -> Result<Page<Dismissal>, Error> {
    site.require_permission(by, permission::USE).await?;
    let mut page = site.engine.repository.list_page::<Dismissal>(&site.id, None, paging).await?;
    let targets = Vec::from_iter(page.items.iter().map(|item| item.finding.target.as_str()));
    let mut decisions = authorize_targets(site, by, &targets).await?.into_iter();
    page.items.retain(|_| decisions.next() == Some(true));
    let mut is_readable_by_run = HashMap::new();
    for dismissal in page.items.iter_mut().filter(|dismissal| dismissal.by != *by) {
        if !is_readable_by_run.contains_key(&dismissal.run) {
            let is_readable = match get_reported_run(site, by, &dismissal.run).await {
                Ok(_) => true,
                Err(Error::NotFound { .. }) => false,
                Err(error) => return Err(error),
            };
            is_readable_by_run.insert(dismissal.run.clone(), is_readable);
        }
        if !is_readable_by_run[&dismissal.run] {
            dismissal.finding.key.clear();
            dismissal.finding.message.clear();
        }
    }
    Ok(page)
}

/// Whether `user` may dismiss and restore the findings of each of `targets`. A dismissal has the
/// effect of a published fix, so it requires `content.publish`. A manager is also allowed, since not
/// every target is a page.
pub(crate) async fn authorize_targets(
    site: &SiteContext,
    user: &UserId,
    targets: &[&str],
) -> Result<Vec<bool>, Error> {
    if targets.is_empty() || site.has_permission(user, permission::MANAGE).await? {
        return Ok(vec![true; targets.len()]);
    }
    let host = &site.engine.host;
    let authorization = host.authorize_each(&site.id, user, permission::PUBLISH, targets);
    host.query("Host::authorize_each", authorization).await.map_err(Error::Host)
}

/// Loads the finding of `run` with this [id](crate::RunFinding::id), and the name of its check.
async fn load_finding<'a>(
    site: &SiteContext,
    run: &'a Run,
    id: usize,
) -> Result<(&'a str, Finding), Error> {
    let reader = ChunkReader::new(&site.engine.repository, &site.id);
    let mut index = id;
    for findings in &run.internal.findings {
        if index < findings.count_items()
            && let Some(finding) =
                reader.read_findings(findings.items.clone(), index..index + 1).await?.pop()
        {
            return Ok((&findings.check, finding));
        }
        index = index.saturating_sub(findings.count_items());
    }
    Err(Error::not_found("finding", &id.to_string()))
}

fn build_audit_change(
    site: &SiteContext,
    by: &UserId,
    event: &str,
    dismissal: &Dismissal,
) -> Change {
    let row = site.engine.create_audit_row(by, event, Some(&dismissal.finding.target));
    AuditRow { run: Some(dismissal.run.clone()), ..row }.into_change(&site.id)
}
