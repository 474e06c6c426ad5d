//! Validates and normalizes an agent's triggers.

use site_agent_tools::{AgentId, UserId};

use crate::domain::error::{Error, check_length, check_text};
use crate::domain::event_kind::EventKind;
use crate::domain::trigger::{On, Trigger};
use crate::runtime::engine::Engine;
use crate::service::context::SiteContext;
use crate::service::task::access::get_task;
use crate::util::id::generate_id;
use crate::util::text::truncate_chars;

const MAX_TRIGGERS: usize = 20;
const MAX_NAME_CHARS: usize = 200;
const MAX_CONDITION_BYTES: usize = 4_000;

/// Assigns each trigger's id and owner, and validates the triggers that are new or changed.
pub(crate) async fn validate_triggers(
    site: &SiteContext,
    by: &UserId,
    agent: &AgentId,
    triggers: &mut [Trigger],
    old: &[Trigger],
) -> Result<(), Error> {
    if triggers.len() > MAX_TRIGGERS {
        let count = triggers.len();
        let problem = format!("hold {count} entries, more than the limit of {MAX_TRIGGERS}");
        return Err(Error::invalid("triggers", problem));
    }
    let mut old = old.to_vec();
    for trigger in triggers {
        normalize_trigger(site, trigger)?;
        let previous = old
            .iter()
            .position(|candidate| candidate.id == trigger.id)
            .map(|index| old.remove(index));
        let Some(previous) = previous else {
            trigger.id = generate_id().to_string();
            trigger.owner = Some(by.clone());
            validate_references(site, by, agent, trigger).await?;
            continue;
        };
        trigger.owner.clone_from(&previous.owner);
        let name = trigger.name.clone();
        let paused = trigger.paused || previous.paused;
        if *trigger != (Trigger { name, paused, ..previous }) {
            trigger.owner = Some(by.clone());
            validate_references(site, by, agent, trigger).await?;
        }
    }
    Ok(())
}

fn normalize_trigger(site: &SiteContext, trigger: &mut Trigger) -> Result<(), Error> {
    check_text("name", &trigger.name, MAX_NAME_CHARS)?;
    check_length("instruction", &trigger.instruction, site.engine.limits.instruction_chars)?;
    trigger.permission.take_if(|permission| permission.trim().is_empty());
    let condition = serde_json::json!([trigger.on, trigger.permission, trigger.task]);
    let size = condition.to_string().len();
    if size > MAX_CONDITION_BYTES {
        return Err(create_trigger_error(
            trigger,
            format!(
                "has {size} bytes of settings, more than the limit of {MAX_CONDITION_BYTES} bytes"
            ),
        ));
    }
    if trigger.task.is_none() && trigger.instruction.trim().is_empty() {
        return Err(create_trigger_error(trigger, "needs an instruction or a task"));
    }
    site.engine.secrets.mask(&mut trigger.instruction);
    Ok(())
}

/// A paused trigger, such as one imported from a template, may reference something that the site
/// lacks. Resuming it is an edit, which is validated here again.
async fn validate_references(
    site: &SiteContext,
    by: &UserId,
    agent: &AgentId,
    trigger: &Trigger,
) -> Result<(), Error> {
    if trigger.paused {
        return Ok(());
    }
    match &trigger.on {
        On::Event { event, filter } => {
            let kind = get_event_kind(&site.engine, event);
            kind.and_then(|kind| kind.validate_filter(filter))
                .map_err(|problem| create_trigger_error(trigger, problem))?;
        }
        On::AgentResult { agent: other } if other == agent => {
            return Err(create_trigger_error(trigger, "waits for the agent's own results"));
        }
        On::AgentResult { agent } => drop(site.engine.repository.get_agent(&site.id, agent).await?),
        On::Drop { .. } | On::SendTo { .. } | On::Endpoint => {}
    }
    match &trigger.task {
        Some(task) if get_task(site, by, task).await?.form.agent != *agent => {
            Err(create_trigger_error(trigger, "starts a task of another agent"))
        }
        _ => Ok(()),
    }
}

/// Looks up the event kind `name`. The error text completes "a trigger, which".
pub(crate) fn get_event_kind<'e>(engine: &'e Engine, name: &str) -> Result<&'e EventKind, String> {
    engine.event_kinds.iter().find(|kind| kind.name == name).ok_or_else(|| {
        let names: Vec<_> = engine.event_kinds.iter().map(|kind| &kind.name).collect();
        format!("names `{}`; the declared events are {names:?}", truncate_chars(name, 80))
    })
}

fn create_trigger_error(trigger: &Trigger, problem: impl std::fmt::Display) -> Error {
    Error::invalid(
        "triggers",
        format!("hold {:?}, which {problem}", truncate_chars(&trigger.name, 80)),
    )
}
