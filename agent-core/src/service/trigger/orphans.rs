//! Pauses the triggers whose task or source agent is gone, since they can no longer fire.

use site_agent_tools::{AgentId, Audience, Notice, TaskId, UserId};

use crate::domain::agent::Agent;
use crate::domain::delivery::Delivery;
use crate::domain::error::Error;
use crate::domain::trigger::{On, Trigger};
use crate::repository::stored_record::StoredRecord;
use crate::service::agent::changes::build_agent_changes;
use crate::service::context::SiteContext;
use crate::store::Change;

/// The changes that pause the triggers of `agent` which start `task`. `cause` is a sentence.
pub(crate) async fn pause_task_triggers(
    site: &SiteContext,
    by: &UserId,
    agent: &AgentId,
    task: &TaskId,
    cause: &str,
) -> Result<Vec<Change>, Error> {
    let Some((mut agent, record_revision)) =
        site.engine.repository.load::<Agent>(&site.id, agent.as_str()).await?
    else {
        return Ok(Vec::new());
    };
    let starts_task = |trigger: &Trigger| trigger.task.as_ref() == Some(task);
    Ok(pause_triggers(site, by, &mut agent, record_revision, starts_task, cause))
}

/// The changes that pause the triggers of `agent` which wait for the results of `deleted`.
pub(crate) fn pause_result_triggers(
    site: &SiteContext,
    by: &UserId,
    agent: &mut Agent,
    record_revision: u64,
    deleted: &AgentId,
) -> Vec<Change> {
    let waits_for_deleted =
        |trigger: &Trigger| matches!(&trigger.on, On::AgentResult { agent } if agent == deleted);
    pause_triggers(
        site,
        by,
        agent,
        record_revision,
        waits_for_deleted,
        "The agent that it waits for was deleted.",
    )
}

/// Returns the changes for the agent's next revision and a notice to each paused trigger's owner,
/// or none if no active trigger is an orphan. `record_revision` is that of the agent's record.
fn pause_triggers(
    site: &SiteContext,
    by: &UserId,
    agent: &mut Agent,
    record_revision: u64,
    is_orphan: impl Fn(&Trigger) -> bool,
    cause: &str,
) -> Vec<Change> {
    let mut changes = Vec::new();
    let triggers = agent.form.triggers.iter_mut().filter(|_| !agent.deleted);
    for trigger in triggers.filter(|trigger| !trigger.paused && is_orphan(trigger)) {
        trigger.paused = true;
        let text = format!("The trigger \"{}\" was paused. {cause}", trigger.name);
        changes.push(build_trigger_owner_notice(site, trigger, "agent.trigger_paused", text));
    }
    if !changes.is_empty() {
        agent.revision += 1;
        changes.extend(build_agent_changes(site, by, agent, record_revision));
    }
    changes
}

/// The change that sends a notice to the owner of `trigger`.
pub(crate) fn build_trigger_owner_notice(
    site: &SiteContext,
    trigger: &Trigger,
    event: &str,
    text: String,
) -> Change {
    let audience = trigger.owner.clone().map_or(Audience::Admins, Audience::Person);
    Delivery::notice(site.engine.clock.now(), |id| Notice::new(id, event, audience, text))
        .put(&site.id)
}
