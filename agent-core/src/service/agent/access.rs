//! Reads agents, and checks who may chat with one.

use site_agent_tools::{AgentId, UserId, permission};

use crate::domain::agent::{Agent, ChatAccess};
use crate::domain::error::{Error, RefusedCode};
use crate::service::context::SiteContext;

/// Implements [`Site::agents`](crate::Site::agents).
pub(crate) async fn list_agents(site: &SiteContext, by: &UserId) -> Result<Vec<Agent>, Error> {
    site.require_permission(by, permission::USE).await?;
    let mut agents: Vec<Agent> = site.engine.repository.list_all(&site.id, None).await?;
    agents.retain(|agent| !agent.deleted);
    agents.sort_by_key(|agent| (agent.id != AgentId::site_agent(), agent.id.clone()));
    Ok(agents)
}

/// Implements [`Site::agent`](crate::Site::agent).
pub(crate) async fn get_agent(
    site: &SiteContext,
    by: &UserId,
    id: &AgentId,
) -> Result<Agent, Error> {
    site.require_permission(by, permission::USE).await?;
    Ok(site.engine.repository.get_agent(&site.id, id).await?.0)
}

pub(crate) async fn require_chat_access(
    site: &SiteContext,
    by: &UserId,
    agent: &Agent,
) -> Result<(), Error> {
    match &agent.form.chat {
        ChatAccess::Everyone => Ok(()),
        ChatAccess::Needs(permission) => site.require_permission(by, permission).await,
        ChatAccess::Nobody => Err(Error::refused(
            RefusedCode::ChatDisabled,
            "this agent takes no chat messages, and only managers give it tasks",
        )),
    }
}
