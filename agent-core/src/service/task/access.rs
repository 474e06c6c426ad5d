//! Reads tasks, and authorizes access to them.

use site_agent_tools::{AgentId, TaskId, UserId, permission};

use crate::domain::agent::Agent;
use crate::domain::error::Error;
use crate::domain::page::{Page, Paging};
use crate::domain::task::Task;
use crate::service::agent::access::get_agent;
use crate::service::context::SiteContext;
use crate::store::Tag;

/// Implements [`Site::tasks`](crate::Site::tasks).
pub(crate) async fn list_tasks(
    site: &SiteContext,
    by: &UserId,
    paging: &Paging,
) -> Result<Page<Task>, Error> {
    site.require_permission(by, permission::USE).await?;
    let is_owner_only = !site.has_permission(by, permission::MANAGE).await?;
    site.engine
        .repository
        .list_page(&site.id, is_owner_only.then(|| Tag::Owner(by.into())), paging)
        .await
}

/// Implements [`Site::tasks_of`](crate::Site::tasks_of).
pub(crate) async fn list_agent_tasks(
    site: &SiteContext,
    by: &UserId,
    agent: &AgentId,
    paging: &Paging,
) -> Result<Page<Task>, Error> {
    let Agent { id, specialists, .. } = get_agent(site, by, agent).await?;
    let tag = if site.has_permission(by, permission::MANAGE).await? {
        specialists.is_empty().then(|| Tag::Agent((&id).into()))
    } else {
        Some(Tag::Owner(by.into()))
    };
    let belongs_to_agent =
        |task: &Task| task.form.agent == id || specialists.contains(&task.form.agent);
    site.engine.repository.list_page_where(&site.id, tag, paging, belongs_to_agent).await
}

/// Implements [`Site::task`](crate::Site::task).
pub(crate) async fn get_task(site: &SiteContext, by: &UserId, id: &TaskId) -> Result<Task, Error> {
    Ok(load_authorized_task(site, by, id).await?.0)
}

pub(crate) async fn load_authorized_task(
    site: &SiteContext,
    by: &UserId,
    id: &TaskId,
) -> Result<(Task, u64), Error> {
    site.require_permission(by, permission::USE).await?;
    let (task, revision) =
        site.engine.repository.load_required::<Task>(&site.id, id.as_str()).await?;
    if task.owner != *by {
        site.require_permission(by, permission::MANAGE).await?;
    }
    Ok((task, revision))
}
