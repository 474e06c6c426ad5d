//! Queries for particular record kinds.

use std::sync::Arc;

use site_agent_tools::{AgentId, Image, RunId, SiteId, TaskId};

use crate::domain::agent::Agent;
use crate::domain::baseline::Baseline;
use crate::domain::chunk::ChunkBatch;
use crate::domain::delivery::Delivery;
use crate::domain::dismissal::DismissalIndex;
use crate::domain::error::Error;
use crate::domain::journal::EntryKind;
use crate::domain::permission_set::PermissionSet;
use crate::domain::run::Run;
use crate::domain::store_error::StoreError;
use crate::repository::Repository;
use crate::repository::chunk_reader::ChunkReader;
use crate::repository::records::agent::EVENT_LISTENER_TAG;
use crate::repository::records::task::BaselineRecord;
use crate::repository::retry::retry_on_unavailable;
use crate::repository::stored_record::StoredRecord;
use crate::store::Tag;
use crate::util::id::is_valid_id;

impl Repository {
    /// Returns a copy of an agent and its record's revision. A deleted agent is
    /// [`Error::NotFound`].
    pub(crate) async fn get_agent(
        &self,
        site: &SiteId,
        id: &AgentId,
    ) -> Result<(Agent, u64), Error> {
        let (agent, revision) = self.get_shared_agent(site, id).await?;
        Ok((Agent::clone(&agent), revision))
    }

    /// Like [`get_agent`](Self::get_agent), but shares the cached value instead of cloning it.
    pub(crate) async fn get_shared_agent(
        &self,
        site: &SiteId,
        id: &AgentId,
    ) -> Result<(Arc<Agent>, u64), Error> {
        if is_valid_id(id.as_str())
            && let Some(record) = self.store.get(&Agent::key(site, id)).await?
            && let agent = self.decode_agent(&record)?
            && !agent.deleted
        {
            return Ok((agent, record.revision));
        }
        Err(Error::not_found(Agent::KIND, id.as_str()))
    }

    /// Lists the agents with a trigger on an event or on another agent's result.
    pub(crate) async fn list_listening_agents(&self, site: &SiteId) -> Result<Vec<Agent>, Error> {
        Ok(self
            .list_all_decodable(site, Some(Tag::Parent(EVENT_LISTENER_TAG.into())), |_| true)
            .await?)
    }

    /// Loads the images attached to a run's message.
    pub(crate) async fn load_run_images(
        &self,
        site: &SiteId,
        run: &Run,
    ) -> Result<Vec<Image>, StoreError> {
        if run.images == 0 {
            return Ok(Vec::new());
        }
        Ok(match self.store.journal(site, &run.id, 0).await?.first().map(|entry| &entry.kind) {
            Some(EntryKind::Request(request)) => request.images.clone(),
            _ => Vec::new(),
        })
    }

    /// Lists a run's deliveries, oldest first.
    pub(crate) async fn list_deliveries(
        &self,
        site: &SiteId,
        run_id: &RunId,
    ) -> Result<Vec<Delivery>, Error> {
        let mut deliveries = self.list_all(site, Some(Tag::Parent(run_id.into()))).await?;
        deliveries.reverse();
        Ok(deliveries)
    }

    /// Loads a site's dismissal index for a run, or an empty one if it is missing or corrupt.
    pub(crate) async fn load_dismissal_index(
        &self,
        site: &SiteId,
    ) -> Result<DismissalIndex, StoreError> {
        Ok(self.load_decodable(site, "").await?.map(|(index, _)| index).unwrap_or_default())
    }

    /// Loads a task's baseline, or an empty one if it is missing or corrupt. Chunks that are in
    /// `cache` are not read from the store.
    pub(crate) async fn load_baseline(
        &self,
        site: &SiteId,
        task_id: &TaskId,
        cache: &ChunkBatch,
    ) -> Result<Baseline, StoreError> {
        let load = || async {
            let Some((record, _)) = self.load::<BaselineRecord>(site, task_id.as_str()).await?
            else {
                return Ok(None);
            };
            record.load(ChunkReader::new(self, site).with_cache(cache)).await.map(Some)
        };
        let baseline = match retry_on_unavailable(load).await {
            Err(error @ StoreError::Corrupt(_)) => {
                tracing::error!(%error, "skipping a baseline that cannot be decoded");
                None
            }
            result => result?,
        };
        Ok(baseline.unwrap_or_else(|| Baseline {
            task: task_id.clone(),
            findings: Vec::new(),
            permissions: PermissionSet::default(),
            has_unfinished_work: false,
        }))
    }
}
