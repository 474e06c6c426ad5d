//! Listing, dismissing and restoring findings.

use site_agent_core::{Dismissal, RunFinding, RunId, Site, UserId};

use super::error::Error;
use super::format::format_time;
use super::output::{Output, one_line};
use super::paging::collect_pages;

pub(super) async fn list_findings(
    site: &Site,
    user: &UserId,
    id: &RunId,
    check: Option<&str>,
    limit: usize,
    output: Output,
) -> Result<(), Error> {
    let fetch_page = |paging| async move { site.findings(user, id, check, &paging).await };
    let (findings, has_more) = collect_pages(limit, fetch_page).await?;
    let pages = findings.chunk_by(|left, right| left.finding.target == right.finding.target);
    let text = Vec::from_iter(pages.flat_map(format_page).map(one_line)).join("\n");
    output.result(&findings, if text.is_empty() { "The run has no findings." } else { &text })?;
    if has_more {
        output.note("There are more findings. Raise --limit to see them.")?;
    }
    Ok(())
}

pub(super) async fn dismiss_finding(
    site: &Site,
    user: &UserId,
    run_id: &RunId,
    finding_id: usize,
    output: Output,
) -> Result<(), Error> {
    let dismissal = site.dismiss_finding(user, run_id, finding_id).await?;
    Ok(output
        .result(&dismissal, one_line(format!("Dismissed: {}", format_dismissal(&dismissal))))?)
}

pub(super) async fn list_dismissals(
    site: &Site,
    user: &UserId,
    output: Output,
) -> Result<(), Error> {
    let fetch_page = |paging| async move { site.dismissals(user, &paging).await };
    let (dismissals, _) = collect_pages(usize::MAX, fetch_page).await?;
    Ok(output.list(
        &dismissals,
        "There are no dismissals that you may restore.",
        format_dismissal,
    )?)
}

pub(super) async fn restore_finding(
    site: &Site,
    user: &UserId,
    id: &str,
    output: Output,
) -> Result<(), Error> {
    site.restore_finding(user, id).await?;
    Ok(output
        .result(&serde_json::json!({"id": id}), "Later runs will report the finding again.")?)
}

/// Returns a line for the page that `findings` share, and then one for each of them.
fn format_page(findings: &[RunFinding]) -> impl Iterator<Item = String> {
    let heading = findings.first().map(|RunFinding { finding, link, .. }| {
        format!("{}  {}", finding.target, link.as_deref().unwrap_or_default()).trim_end().to_owned()
    });
    heading.into_iter().chain(findings.iter().map(
        |RunFinding { id, check, finding, dismissal, .. }| {
            let suffix = if dismissal.is_some() { "  (dismissed)" } else { "" };
            format!("  {id}  {check}  {}{suffix}", finding.message)
        },
    ))
}

fn format_dismissal(Dismissal { id, check, finding, by, at, .. }: &Dismissal) -> String {
    format!("{id}  {}  {by}  {check}  {}  {}", format_time(*at), finding.target, finding.message)
}
