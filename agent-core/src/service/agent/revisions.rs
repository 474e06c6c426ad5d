//! Lists, compares and restores an agent's revisions.

use site_agent_tools::{AgentId, FieldChange, UserId, permission};

use crate::domain::agent::{Agent, AgentForm};
use crate::domain::agent_revision::{AgentRevision, diff_fields};
use crate::domain::error::Error;
use crate::domain::page::{Page, Paging};
use crate::repository::records::agent::format_revision_id;
use crate::repository::stored_record::StoredRecord;
use crate::service::agent::edit::update_agent;
use crate::service::context::SiteContext;
use crate::store::Tag;

/// Implements [`Site::agent_history`](crate::Site::agent_history).
pub(crate) async fn list_agent_revisions(
    site: &SiteContext,
    by: &UserId,
    id: &AgentId,
    paging: &Paging,
) -> Result<Page<AgentRevision>, Error> {
    site.require_permission(by, permission::MANAGE).await?;
    let (agent, _) = site.engine.repository.load_required::<Agent>(&site.id, id.as_str()).await?;
    site.engine.repository.list_page(&site.id, Some(Tag::Agent((&agent.id).into())), paging).await
}

/// Implements [`Site::compare_agent`](crate::Site::compare_agent).
pub(crate) async fn compare_agent_revisions(
    site: &SiteContext,
    by: &UserId,
    id: &AgentId,
    before: u64,
    after: u64,
) -> Result<Vec<FieldChange>, Error> {
    site.require_permission(by, permission::MANAGE).await?;
    let before = load_form_at_revision(site, id, before).await?;
    let after = load_form_at_revision(site, id, after).await?;
    Ok(diff_fields(Some(&before), Some(&after)))
}

/// Implements [`Site::restore_agent`](crate::Site::restore_agent).
pub(crate) async fn restore_agent(
    site: &SiteContext,
    by: &UserId,
    id: &AgentId,
    revision: u64,
) -> Result<Agent, Error> {
    site.require_permission(by, permission::MANAGE).await?;
    let form = load_form_at_revision(site, id, revision).await?;
    let edit = |old: &Agent| Some(AgentForm { enabled: old.form.enabled, ..form.clone() });
    update_agent(site, by, id, None, edit).await
}

async fn load_form_at_revision(
    site: &SiteContext,
    id: &AgentId,
    revision: u64,
) -> Result<AgentForm, Error> {
    let record = site
        .engine
        .repository
        .load::<AgentRevision>(&site.id, &format_revision_id(id, revision))
        .await?;
    let not_found = || Error::not_found(AgentRevision::KIND, &revision.to_string());
    record.map(|(entry, _)| entry.form).ok_or_else(not_found)
}
