//! Creates agents, singly or as a batch.

use site_agent_tools::{AgentId, UserId, permission};

use crate::domain::agent::{Agent, AgentForm};
use crate::domain::error::{Error, RefusedCode, check_length};
use crate::domain::settings::SiteSettings;
use crate::repository::retry::retry_on_conflict;
use crate::repository::stored_record::StoredRecord;
use crate::service::agent::changes::build_agent_changes;
use crate::service::agent::service_user::{restore_service_user, sync_service_user};
use crate::service::agent::validate::{
    SaveContext, require_instruction_permission, validate_agent,
};
use crate::service::context::SiteContext;
use crate::store::Change;

const MAX_ID_BYTES: usize = 40;

/// A site's agents, with the uncommitted changes that add new ones.
pub(crate) struct AgentBatch {
    agents: Vec<Agent>,
    /// The changes to commit. The first rewrites the site's settings at the revision that was read,
    /// so that concurrent batches conflict and cannot exceed a limit together.
    pub changes: Vec<Change>,
    added_ids: Vec<AgentId>,
}

impl AgentBatch {
    /// A deleted agent's id is never reused, so no new agent inherits its runs or threads.
    fn generate_unused_id(&self, name: &str) -> AgentId {
        let words =
            name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut slug = words.collect::<Vec<_>>().join("-").to_lowercase();
        slug.truncate(MAX_ID_BYTES);
        let slug = if slug.is_empty() { "agent" } else { slug.trim_end_matches('-') };
        let mut id = AgentId::from(slug);
        let mut suffix = 1;
        while id == AgentId::site_agent() || self.agents.iter().any(|agent| agent.id == id) {
            suffix += 1;
            id = format!("{slug}-{suffix}").into();
        }
        id
    }
}

pub(crate) async fn create_agent(
    site: &SiteContext,
    by: &UserId,
    parent: Option<&AgentId>,
    form: &AgentForm,
) -> Result<Agent, Error> {
    site.require_permission(by, permission::MANAGE).await?;
    retry_on_conflict(|| async {
        let mut batch = load_agent_batch(site).await?;
        let parent = match parent {
            Some(id) => Some(site.engine.repository.get_agent(&site.id, id).await?),
            None => None,
        };
        let agent = validate_new_agent(
            site,
            by,
            &mut batch,
            parent.as_ref().map(|(parent, _)| parent),
            form,
        )
        .await?;
        require_instruction_permission(site, by, &agent.form).await?;
        let agent = add_to_batch(site, by, &mut batch, agent).await?;
        if let Some((mut parent, revision)) = parent {
            parent.specialists.push(agent.id.clone());
            batch.changes.push(parent.replace(&site.id, revision));
        }
        save_agent_batch(site, batch).await.map(|()| agent)
    })
    .await
}

pub(crate) async fn load_agent_batch(site: &SiteContext) -> Result<AgentBatch, Error> {
    let SiteContext { engine, id: site_id } = site;
    let (settings, revision) =
        engine.repository.load_or_default::<SiteSettings>(site_id, "").await?;
    let changes = vec![settings.replace(site_id, revision)];
    Ok(AgentBatch {
        agents: engine.repository.list_all(site_id, None).await?,
        changes,
        added_ids: Vec::new(),
    })
}

/// Validates a new agent and assigns its id, without creating its service user in the host.
pub(crate) async fn validate_new_agent(
    site: &SiteContext,
    by: &UserId,
    batch: &mut AgentBatch,
    parent: Option<&Agent>,
    form: &AgentForm,
) -> Result<Agent, Error> {
    if parent.is_some_and(|parent| parent.parent.is_some()) {
        return Err(Error::invalid("parent", "is a specialist, which can have none of its own"));
    }
    let limits = &site.engine.limits;
    let (noun, limit) = match parent {
        Some(_) => ("specialists", limits.specialists),
        None => ("agents", limits.agents),
    };
    let is_same_kind =
        |agent: &&Agent| !agent.deleted && agent.parent.is_some() == parent.is_some();
    if batch.agents.iter().filter(is_same_kind).count() >= limit {
        return Err(Error::refused(
            RefusedCode::LimitReached,
            format!("the site has the limit of {limit} {noun}"),
        ));
    }
    check_length("name", &form.name, 1_000)?;
    let id = batch.generate_unused_id(&form.name);
    let mut agent = Agent::new(id, parent.map(|parent| parent.id.clone()), form.clone());
    validate_agent(site, SaveContext { by, old: None, parent, confirmed_action: None }, &mut agent)
        .await?;
    batch.agents.push(agent.clone());
    Ok(agent)
}

/// Creates the service user of a validated `agent`, and adds its changes to `batch`.
pub(crate) async fn add_to_batch(
    site: &SiteContext,
    by: &UserId,
    batch: &mut AgentBatch,
    mut agent: Agent,
) -> Result<Agent, Error> {
    agent.user = sync_service_user(site, &agent).await?;
    batch.changes.extend(build_agent_changes(site, by, &agent, 0));
    batch.added_ids.push(agent.id.clone());
    Ok(agent)
}

pub(crate) async fn save_agent_batch(site: &SiteContext, batch: AgentBatch) -> Result<(), Error> {
    let result = site.engine.repository.save(&batch.changes).await;
    for id in batch.added_ids.iter().filter(|_| result.is_err()) {
        restore_service_user(site, id).await;
    }
    Ok(result?)
}

/// Builds the changes that create the Site agent when a site is first enabled.
pub(crate) async fn build_site_agent_changes(
    site: &SiteContext,
    by: &UserId,
) -> Result<[Change; 4], Error> {
    let mut agent = Agent::new(AgentId::site_agent(), None, AgentForm::new("Site agent"));
    agent.form.description =
        "Answers questions about the site, drafts content and runs checks.".into();
    agent.user = sync_service_user(site, &agent).await?;
    Ok(build_agent_changes(site, by, &agent, 0))
}
