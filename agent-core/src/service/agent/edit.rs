//! Updates and deletes agents.

use site_agent_tools::{AgentId, UserId, permission};

use crate::domain::agent::{Access, Agent, AgentForm};
use crate::domain::error::{Error, RefusedCode, Switch};
use crate::domain::task::Task;
use crate::repository::retry::retry_on_conflict;
use crate::repository::stored_record::StoredRecord;
use crate::runtime::active_runs::{ActiveRun, CancelReason};
use crate::service::agent::changes::build_agent_changes;
use crate::service::agent::service_user::{restore_service_user, sync_service_user};
use crate::service::agent::validate::{SaveContext, validate_agent};
use crate::service::context::SiteContext;
use crate::service::trigger::orphans::pause_result_triggers;
use crate::store::Tag;

/// Implements [`Site::edit_agent`](crate::Site::edit_agent).
pub(crate) async fn edit_agent(
    site: &SiteContext,
    by: &UserId,
    id: &AgentId,
    revision: u64,
    form: AgentForm,
) -> Result<Agent, Error> {
    let edit = |old: &Agent| (old.revision == revision).then(|| form.clone());
    update_agent(site, by, id, None, edit).await
}

/// Implements [`Site::set_access`](crate::Site::set_access).
pub(crate) async fn set_access(
    site: &SiteContext,
    by: &UserId,
    agent: &AgentId,
    action: &str,
    access: Access,
) -> Result<Agent, Error> {
    let edit = |old: &Agent| {
        let mut form = old.form.clone();
        form.actions.insert(action.to_owned(), access);
        Some(form)
    };
    update_agent(site, by, agent, Some(action), edit).await
}

/// `edit` returns the new form, or `None` if the caller's revision is stale (`Error::Conflict`).
pub(crate) async fn update_agent(
    site: &SiteContext,
    by: &UserId,
    id: &AgentId,
    confirmed_action: Option<&str>,
    edit: impl Fn(&Agent) -> Option<AgentForm>,
) -> Result<Agent, Error> {
    site.require_permission(by, permission::MANAGE).await?;
    let result = retry_on_conflict(|| async {
        let (old, record_revision) = site.engine.repository.get_agent(&site.id, id).await?;
        let Some(form) = edit(&old) else { return Ok(None) };
        let parent = match &old.parent {
            Some(parent) => Some(site.engine.repository.get_agent(&site.id, parent).await?.0),
            None => None,
        };
        let mut agent = Agent { form, ..old.clone() };
        let context =
            SaveContext { by, old: Some(&old), parent: parent.as_ref(), confirmed_action };
        validate_agent(site, context, &mut agent).await?;
        if agent != old {
            agent.revision += 1;
            replace_agent(site, by, &old, &mut agent, record_revision).await?;
        }
        Ok(Some(agent))
    });
    let agent = result.await?.ok_or(Error::Conflict)?;
    if !agent.form.enabled {
        cancel_agent_runs(site, &agent);
    }
    Ok(agent)
}

async fn replace_agent(
    site: &SiteContext,
    by: &UserId,
    old: &Agent,
    agent: &mut Agent,
    record_revision: u64,
) -> Result<(), Error> {
    let is_profile_changed = agent.to_profile() != old.to_profile();
    if is_profile_changed {
        agent.user = sync_service_user(site, agent).await?;
    }
    let result =
        site.engine.repository.save(&build_agent_changes(site, by, agent, record_revision)).await;
    if is_profile_changed && result.is_err() {
        restore_service_user(site, &agent.id).await;
    }
    Ok(result?)
}

/// Implements [`Site::delete_agent`](crate::Site::delete_agent).
pub(crate) async fn delete_agent(
    site: &SiteContext,
    by: &UserId,
    id: &AgentId,
) -> Result<(), Error> {
    let SiteContext { engine, id: site_id } = site;
    site.require_permission(by, permission::MANAGE).await?;
    if *id == AgentId::site_agent() {
        return Err(Error::refused(
            RefusedCode::AgentInUse,
            "the Site agent cannot be deleted; turn it off",
        ));
    }
    retry_on_conflict(|| async {
        let (mut agent, record_revision) = engine.repository.get_agent(site_id, id).await?;
        if !agent.specialists.is_empty() {
            return Err(Error::refused(
                RefusedCode::AgentInUse,
                "the agent has specialists; delete them first",
            ));
        }
        agent.deleted = true;
        agent.form.enabled = false;
        let mut changes = vec![
            agent.replace(site_id, record_revision),
            site.build_agent_audit_change(by, "agent.deleted", id),
        ];
        for (mut other, record_revision) in engine
            .repository
            .list_all_where::<Agent>(site_id, None, |other| other.id != *id)
            .await?
        {
            other.specialists.retain(|specialist| *specialist != *id);
            let pause_changes = pause_result_triggers(site, by, &mut other, record_revision, id);
            if pause_changes.is_empty() && agent.parent.as_ref() == Some(&other.id) {
                changes.push(other.replace(site_id, record_revision));
            }
            changes.extend(pause_changes);
        }
        let tag = Some(Tag::Agent(id.into()));
        for (mut task, record_revision) in
            engine.repository.list_all_where::<Task>(site_id, tag, |_| true).await?
        {
            task.pause_with_reason("Its agent was deleted.".into());
            changes.push(task.replace(site_id, record_revision));
        }
        engine.repository.save(&changes).await?;
        cancel_agent_runs(site, &agent);
        Ok(())
    })
    .await
}

fn cancel_agent_runs(site: &SiteContext, agent: &Agent) {
    let belongs_to_agent = |run: &ActiveRun| {
        run.site == site.id && (run.agent == agent.id || agent.specialists.contains(&run.agent))
    };
    site.engine.active_runs.cancel_runs(belongs_to_agent, CancelReason::Off(Switch::Agent));
}
