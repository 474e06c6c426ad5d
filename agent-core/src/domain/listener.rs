//! The trait through which the host is notified of committed events.

use async_trait::async_trait;
use site_agent_tools::{HostError, SiteId};

use crate::domain::agent::Agent;
use crate::domain::audit::AuditRow;
use crate::domain::run::Run;

pub(crate) const RUN_COMPLETED_EVENT: &str = "run.completed";

/// Receives the events of every site, soon after they are committed. Each method does nothing by
/// default.
///
/// A call that fails is retried for about a day. After an error or a crash, events can be delivered
/// twice and out of order, so deduplicate by id and revision.
#[async_trait]
pub trait Listener: Send + Sync + 'static {
    /// An audit row, for the host's own log. The [instance's](crate::Agents::audit) have the empty
    /// site id.
    async fn audited(&self, _site: &SiteId, _row: &AuditRow) -> Result<(), HostError> {
        Ok(())
    }

    /// An agent was created, updated or deleted. `agent` is its current state.
    async fn agent_changed(
        &self,
        _site: &SiteId,
        _change: AgentChange,
        _agent: &Agent,
    ) -> Result<(), HostError> {
        Ok(())
    }

    /// A run ended, with any status. A chat's run contains its messages, which are private.
    async fn run_completed(&self, _site: &SiteId, _run: &Run) -> Result<(), HostError> {
        Ok(())
    }
}

/// What happened to an agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AgentChange {
    /// It was created.
    Created,
    /// Its form was changed.
    Updated,
    /// It was deleted.
    Deleted,
}
