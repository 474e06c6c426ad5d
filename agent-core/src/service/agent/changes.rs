//! Builds the changes that save an agent.

use site_agent_tools::UserId;

use crate::domain::agent::Agent;
use crate::domain::agent_revision::AgentRevision;
use crate::repository::records::agent::AgentUser;
use crate::repository::stored_record::StoredRecord;
use crate::service::context::SiteContext;
use crate::store::Change;

/// `record_revision` is the current revision of the agent's record, or 0 for a new agent.
pub(crate) fn build_agent_changes(
    site: &SiteContext,
    by: &UserId,
    agent: &Agent,
    record_revision: u64,
) -> [Change; 4] {
    let event = if record_revision == 0 { "agent.created" } else { "agent.updated" };
    [
        agent.replace(&site.id, record_revision),
        AgentUser { user: agent.user.clone(), agent: agent.id.clone() }.put(&site.id),
        AgentRevision::new(site.engine.clock.now(), agent, by).put(&site.id),
        site.build_agent_audit_change(by, event, &agent.id),
    ]
}
