//! Exports and imports an agent, with its tasks and specialists, as a template.

use site_agent_tools::{AgentId, Audience, TaskId, UserId, permission};

use crate::domain::agent::{Access, Agent, is_live_call};
use crate::domain::agent_template::AgentTemplate;
use crate::domain::error::Error;
use crate::domain::recipients::Recipients;
use crate::domain::task::Task;
use crate::repository::retry::retry_on_conflict;
use crate::service::agent::create::{
    AgentBatch, add_to_batch, load_agent_batch, save_agent_batch, validate_new_agent,
};
use crate::service::context::SiteContext;
use crate::service::task::edit::{build_task_changes, build_task_count_change};
use crate::service::task::validate::build_task_revision;
use crate::store::Tag;
use crate::util::id::generate_id;

const MAX_TASKS: usize = 100;

/// Implements [`Site::export_agent`](crate::Site::export_agent).
pub(crate) async fn export_agent(
    site: &SiteContext,
    by: &UserId,
    id: &AgentId,
) -> Result<AgentTemplate, Error> {
    site.require_permission(by, permission::MANAGE).await?;
    let (agent, _) = site.engine.repository.get_agent(&site.id, id).await?;
    let mut template = build_template(site, &agent).await?;
    for id in &agent.specialists {
        let (specialist, _) = site.engine.repository.get_agent(&site.id, id).await?;
        template.specialists.push(build_template(site, &specialist).await?);
    }
    site.engine.secrets.mask_all(&mut template);
    Ok(template)
}

/// Implements [`Site::import_agent`](crate::Site::import_agent).
pub(crate) async fn import_agent(
    site: &SiteContext,
    by: &UserId,
    mut template: AgentTemplate,
) -> Result<Agent, Error> {
    site.require_permission(by, permission::MANAGE).await?;
    template.form.enabled = false;
    retry_on_conflict(|| async {
        let mut batch = load_agent_batch(site).await?;
        let mut agent = instantiate_template(site, by, &mut batch, None, &template).await?;
        let mut specialists = Vec::new();
        for specialist in &template.specialists {
            if !specialist.specialists.is_empty() {
                return Err(Error::invalid("specialists", "can have none of their own"));
            }
            specialists
                .push(instantiate_template(site, by, &mut batch, Some(&agent), specialist).await?);
        }
        let task_counts =
            template.specialists.iter().chain([&template]).map(|template| template.tasks.len());
        batch
            .changes
            .push(build_task_count_change(site, task_counts.sum::<usize>().cast_signed()).await?);
        for specialist in specialists {
            agent.specialists.push(add_to_batch(site, by, &mut batch, specialist).await?.id);
        }
        let agent = add_to_batch(site, by, &mut batch, agent).await?;
        save_agent_batch(site, batch).await.map(|()| agent)
    })
    .await
}

async fn build_template(site: &SiteContext, agent: &Agent) -> Result<AgentTemplate, Error> {
    let tag = Some(Tag::Agent((&agent.id).into()));
    let mut tasks: Vec<Task> = site.engine.repository.list_all(&site.id, tag).await?;
    tasks.reverse();
    let mut template = AgentTemplate::new(agent.form.clone());
    // Replace task ids with indexes. A trigger whose task was deleted cannot fire, so drop it.
    template.form.triggers.retain_mut(|trigger| {
        let Some(id) = &trigger.task else { return true };
        trigger.task = tasks.iter().position(|task| task.id == *id).map(TaskId::new);
        trigger.task.is_some()
    });
    template.tasks = tasks.into_iter().map(|task| task.form).collect();
    remove_site_specific_settings(site, &mut template);
    Ok(template)
}

/// Applied on import as well as on export, because an imported template is untrusted.
fn remove_site_specific_settings(site: &SiteContext, template: &mut AgentTemplate) {
    let AgentTemplate { form, tasks, .. } = template;
    form.model = None;
    form.web_hosts = Vec::new();
    retain_role_recipients(&mut form.delivery);
    form.actions.retain(|action, access| {
        let mut tools = site.engine.catalog.list_action_tools(action).peekable();
        tools.peek().is_some()
            && (*access == Access::Off
                || tools.all(|tool| !tool.third_party && !is_live_call(tool, tool.risk)))
    });
    for trigger in &mut form.triggers {
        trigger.id = String::new();
        trigger.owner = None;
        trigger.paused = true;
    }
    for task in tasks {
        task.agent = AgentId::site_agent();
        task.paused = true;
        task.publishes = false;
        task.recipients.iter_mut().for_each(retain_role_recipients);
    }
}

async fn instantiate_template(
    site: &SiteContext,
    by: &UserId,
    batch: &mut AgentBatch,
    parent: Option<&Agent>,
    template: &AgentTemplate,
) -> Result<Agent, Error> {
    if template.tasks.len() > MAX_TASKS {
        let count = template.tasks.len();
        let problem = format!("hold {count} entries, more than the limit of {MAX_TASKS}");
        return Err(Error::invalid("tasks", problem));
    }
    let form = template.form.clone();
    let tasks = template.tasks.clone();
    let mut template = AgentTemplate { form, tasks, specialists: Vec::new() };
    remove_site_specific_settings(site, &mut template);
    // Clamp to the parent's access: restricting a parent leaves higher, ineffective settings in its
    // specialists.
    for (action, access) in &mut template.form.actions {
        let parent_access = parent.and_then(|parent| parent.form.actions.get(action));
        *access = parent_access.map_or(*access, |parent_access| *parent_access.min(access));
    }
    let task_ids: Vec<TaskId> = template.tasks.iter().map(|_| generate_id().into()).collect();
    for task in template.form.triggers.iter_mut().filter_map(|trigger| trigger.task.as_mut()) {
        let id = task.as_str().parse().ok().and_then(|index: usize| task_ids.get(index));
        let missing_task_error =
            || Error::invalid("triggers", "name a task that the template lacks");
        *task = id.ok_or_else(missing_task_error)?.clone();
    }
    let agent = validate_new_agent(site, by, batch, parent, &template.form).await?;
    for (id, mut form) in task_ids.into_iter().zip(template.tasks) {
        form.agent = agent.id.clone();
        let task = build_task_revision(site, by, id, None, form).await?;
        batch.changes.extend(build_task_changes(site, by, &task, 0));
    }
    Ok(agent)
}

fn retain_role_recipients(recipients: &mut Recipients) {
    recipients.people.retain(|audience| !matches!(audience, Audience::Person(_)));
    recipients.emails = Vec::new();
    recipients.slack = None;
}
