//! Initial configuration of a new site: its mode, starter tasks and report recipients.

use anyhow::Result;
use sha2::{Digest, Sha256};
use site_agent_core::{
    AgentId, Agents, Audience, Mode, On, Paging, Recipients, Site, TaskForm, TaskTemplate, Trigger,
};

use crate::{Cms, Role, SITE};

/// The prompt that `demo-cms` sends when run without a subcommand.
pub const QUALITY_CHECK: &str = "Check the whole site, and report the problems that you find.";

/// Returns the CMS's site. The first call sets `Write` mode and creates the starter tasks; later
/// calls keep an admin's changes. Do not call it concurrently.
///
/// # Errors
///
/// When the store or the CMS fails.
pub async fn site(agents: &Agents) -> Result<Site> {
    let site = agents.site(SITE);
    let admin = Role::Admin.user();
    if site.agents(&admin).await?.is_empty() {
        site.set_mode(&admin, Mode::Write).await?;
    }
    // The agent is saved last, so an interrupted setup resumes on the next call.
    let mut agent = site.agent(&admin, AgentId::site_agent()).await?;
    if agent.revision == 1 {
        let existing_tasks = site.tasks(&admin, &Paging::default()).await?.items;
        for form in site.task_templates(&admin).await?.into_iter().rev().map(create_task_form) {
            if existing_tasks.iter().all(|task| task.form.name != form.name) {
                site.create_task(&admin, form).await?;
            }
        }
        crate::blocks::create_agents(agents, &site).await?;
        let editors = Audience::Role(Role::Editor.name().into());
        agent.form.delivery = Recipients::to([editors, Audience::Admins]);
        let create_trigger =
            |on| Trigger::new("Check this page", on, "Check this page for problems.");
        let kinds = || vec!["page".into()];
        agent.form.triggers = vec![
            create_trigger(On::SendTo { kinds: kinds() }),
            create_trigger(On::Drop { kinds: kinds() }),
        ];
        site.edit_agent(&admin, &agent.id, agent.revision, agent.form).await?;
    }
    Ok(site)
}

/// Shortens two templates' names, since the command line selects a task by name.
fn create_task_form(TaskTemplate { key, mut form, .. }: TaskTemplate) -> TaskForm {
    match key.as_str() {
        "weekly_draft" => form.name = "Weekly post".into(),
        "quality_check" => form.name = "Quality check".into(),
        _ => {}
    }
    form
}

/// Sets the Site agent's Slack webhook to `url`, or removes it for `None`. Idempotent.
pub(crate) async fn set_slack_webhook(cms: &Cms, site: &Site, url: Option<&str>) -> Result<()> {
    let admin = Role::Admin.user();
    let mut agent = site.agent(&admin, AgentId::site_agent()).await?;
    let previous_id = agent.form.delivery.slack.take();
    let digest = url.map(|url| Sha256::digest(url).to_vec());
    let stored_digest =
        sqlx::query_scalar("SELECT digest FROM webhooks WHERE id = ?").bind(&previous_id);
    if (previous_id.is_some(), stored_digest.fetch_optional(&cms.pool).await?)
        == (url.is_some(), digest.clone())
    {
        return Ok(());
    }
    if let Some(url) = url {
        let id = site.add_webhook(&admin, url).await?;
        let insert = sqlx::query("INSERT INTO webhooks VALUES (?, ?)").bind(&id).bind(digest);
        insert.execute(&cms.pool).await?;
        agent.form.delivery.slack = Some(id);
    }
    site.edit_agent(&admin, &agent.id, agent.revision, agent.form).await?;
    if let Some(previous_id) = previous_id {
        site.remove_webhook(&admin, &previous_id).await?;
    }
    Ok(())
}
