//! A snapshot of the settings that govern one run, with a check for staleness.

use std::sync::Arc;

use site_agent_tools::engine::ToolDefinition;
use site_agent_tools::{AgentId, Risk, SiteId, UserId};

use crate::domain::agent::{Access, Agent};
use crate::domain::error::{Error, Switch};
use crate::domain::run::Run;
use crate::domain::settings::{InstanceSettings, Mode, SiteSettings};
use crate::domain::store_error::StoreError;
use crate::repository::records::queue::StopRequest;
use crate::repository::stored_record::StoredRecord;
use crate::runtime::active_runs::{ActiveRun, CancelReason};
use crate::runtime::connection_tools::load_catalog_for_settings;
use crate::runtime::engine::Engine;
use crate::runtime::model_registry::Model;
use crate::runtime::tool_catalog::ToolCatalog;
use crate::store::Key;

#[derive(Clone)]
pub(crate) struct Policy {
    pub settings: SiteSettings,
    pub catalog: Arc<ToolCatalog>,
    pub agent: Arc<Agent>,
    /// A specialist's parent agent, whose access is an upper bound on the specialist's.
    pub parent: Option<Arc<Agent>>,
    is_instance_off: bool,
    is_stop_requested: bool,
    /// The keys of the records that this policy was loaded from, and their revisions at that time.
    watched_keys: Vec<Key>,
    watched_revisions: Vec<u64>,
}

impl Policy {
    pub(crate) async fn load(
        engine: &Engine,
        site: &SiteId,
        agent_id: &AgentId,
    ) -> Result<Self, Error> {
        let (settings, site_revision) =
            engine.repository.load_or_default::<SiteSettings>(site, "").await?;
        let (agent, agent_revision) = match engine.repository.get_shared_agent(site, agent_id).await
        {
            Err(Error::NotFound { .. }) if settings.mode == Mode::Off => {
                Err(Error::Off(Switch::Site))
            }
            result => result,
        }?;
        let (instance, instance_revision) = engine
            .repository
            .load_or_default::<InstanceSettings>(&engine.instance_site_id, "")
            .await?;
        let mut policy = Self {
            watched_keys: vec![
                SiteSettings::key(site, ""),
                Agent::key(site, &agent.id),
                InstanceSettings::key(&engine.instance_site_id, ""),
            ],
            watched_revisions: vec![site_revision, agent_revision, instance_revision],
            is_instance_off: instance.is_disabled,
            is_stop_requested: false,
            parent: None,
            catalog: load_catalog_for_settings(engine, site, &settings).await?,
            settings,
            agent,
        };
        if let Some(id) = policy.agent.parent.clone() {
            let (parent, revision) = engine.repository.get_shared_agent(site, &id).await?;
            policy.parent = Some(parent);
            policy.watch_record(Agent::key(site, &id), revision);
        }
        Ok(policy)
    }

    /// Like [`load`](Self::load), and also detects a stop request or a finished parent run.
    pub(crate) async fn load_for_run(engine: &Engine, run: &ActiveRun) -> Result<Self, Error> {
        let mut policy = Self::load(engine, &run.site, &run.agent).await?;
        let key = StopRequest::key(&run.site, &run.run_id);
        let revision =
            engine.repository.get_record(&key).await?.map_or(0, |record| record.revision);
        policy.is_stop_requested = revision != 0;
        policy.watch_record(key, revision);
        if let Some(id) = &run.parent_run_id {
            let (parent, revision) =
                engine.repository.load_required::<Run>(&run.site, id.as_str()).await?;
            policy.is_stop_requested |= parent.status.is_finished();
            policy.watch_record(Run::key(&run.site, id), revision);
        }
        Ok(policy)
    }

    fn watch_record(&mut self, key: Key, revision: u64) {
        self.watched_keys.push(key);
        self.watched_revisions.push(revision);
    }

    /// Yields the agent, and then its parent if it has one.
    pub(crate) fn list_agents(&self) -> impl Iterator<Item = &Agent> {
        [&*self.agent].into_iter().chain(self.parent.as_deref())
    }

    pub(crate) fn list_service_users(&self) -> impl Iterator<Item = &UserId> {
        self.list_agents().map(|agent| &agent.user)
    }

    pub(crate) fn is_web_host_allowed(&self, host: &str) -> bool {
        self.list_agents()
            .all(|agent| agent.form.web_hosts.iter().any(|allowed_host| allowed_host == host))
    }

    /// Whether no watched record has changed. It is a single query, because it runs at every step.
    pub(crate) async fn is_current(&self, engine: &Engine) -> Result<bool, StoreError> {
        Ok(engine.repository.get_revisions(&self.watched_keys).await? == self.watched_revisions)
    }

    /// Returns the outermost disabled switch: instance, site or agent.
    pub(crate) fn find_disabled_switch(&self) -> Option<Switch> {
        let switches = [
            (self.is_instance_off, Switch::Instance),
            (self.settings.mode == Mode::Off, Switch::Site),
            (self.list_agents().any(|agent| !agent.form.enabled), Switch::Agent),
        ];
        switches.into_iter().find_map(|(is_off, switch)| is_off.then_some(switch))
    }

    pub(crate) fn get_cancel_reason(&self) -> Option<CancelReason> {
        self.find_disabled_switch()
            .map(CancelReason::Off)
            .or(self.is_stop_requested.then_some(CancelReason::Stopped))
    }

    pub(crate) fn get_access(&self, tool: &ToolDefinition, risk: Risk) -> Access {
        self.list_agents().map(|agent| agent.get_access(tool, risk)).min().unwrap_or(Access::Off)
    }

    pub(crate) fn get_model<'e>(&self, engine: &'e Engine) -> Result<&'e Arc<Model>, Error> {
        let agent_model = self.list_agents().find_map(|agent| agent.form.model.as_deref());
        engine.models.get(agent_model.or(self.settings.model.as_deref()))
    }

    /// Checks that a model is available and that no switch is disabled, before a run starts.
    pub(crate) fn check_ready(&self, engine: &Engine) -> Result<(), Error> {
        self.get_model(engine)?;
        self.check_enabled()
    }

    pub(crate) fn check_enabled(&self) -> Result<(), Error> {
        self.find_disabled_switch().map_or(Ok(()), |switch| Err(Error::Off(switch)))
    }
}
