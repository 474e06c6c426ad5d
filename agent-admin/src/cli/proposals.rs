//! Listing and deciding proposals.

use site_agent_core::{Proposal, ProposalId, Site, UserId};

use super::error::Error;
use super::format::{format_time, format_variant};
use super::output::{Output, one_line};
use super::paging::collect_pages;

pub(super) async fn list_proposals(
    site: &Site,
    user: &UserId,
    output: Output,
) -> Result<(), Error> {
    let (inbox, _) =
        collect_pages(usize::MAX, |paging| async move { site.inbox(user, &paging).await }).await?;
    if inbox.is_empty() {
        return Ok(output.result(&inbox, "No proposal waits for you.")?);
    }
    Ok(output.result(&inbox, Vec::from_iter(inbox.iter().map(format_proposal)).join("\n\n"))?)
}

pub(super) async fn decide_proposal(
    site: &Site,
    user: &UserId,
    id: &ProposalId,
    accept: bool,
    output: Output,
) -> Result<(), Error> {
    let proposal =
        if accept { site.accept(user, id).await? } else { site.decline(user, id).await? };
    let line = format!("“{}”: {}", proposal.preview.title, format_variant(&proposal.status));
    Ok(output.result(&proposal, one_line(line))?)
}

/// Formats everything that accepting `proposal` would do.
fn format_proposal(proposal: &Proposal) -> String {
    let Proposal { id, preview, tool, arguments, .. } = proposal;
    let header = format!("{id}  “{}”  until {}", preview.title, format_time(proposal.expires_at));
    let changes = preview
        .changes
        .iter()
        .map(|change| format!("  {}: {} → {}", change.field, change.before, change.after));
    let warning = proposal.untrusted.then(|| "  Its run had read untrusted text.".into());
    let lines = [header, format!("  {tool} {arguments}")].into_iter().chain(changes).chain(warning);
    Vec::from_iter(lines.map(one_line)).join("\n")
}
