//! Fires triggers for host events and for other agents' results.

use serde_json::{Value, json};
use site_agent_tools::{AgentId, RunId, UserId};

use crate::domain::agent::Agent;
use crate::domain::data_subject::DataSubject;
use crate::domain::error::Error;
use crate::domain::origin::Origin;
use crate::domain::page::Paging;
use crate::domain::permission_set::PermissionSet;
use crate::domain::run::Run;
use crate::domain::trigger::{On, Trigger};
use crate::service::agent::service_user::find_agent_by_user;
use crate::service::context::SiteContext;
use crate::service::trigger::enqueue::{TriggerInput, fire_trigger};
use crate::service::trigger::validate::get_event_kind;
use crate::store::Tag;

const MAX_DATA_SUBJECTS: usize = 100;

/// Something that has happened in the host. See [`Site::emit`](crate::Site::emit).
#[derive(Debug, Clone)]
pub struct HostEvent {
    name: String,
    payload: Value,
    target: Option<String>,
    actor: Option<UserId>,
    about: Vec<UserId>,
    run: Option<RunId>,
    id: Option<String>,
}

impl HostEvent {
    /// An event of a [declared kind](crate::EventKind). The agent reads `payload` as untrusted
    /// text, cut to the size of a tool's result.
    pub fn new(name: impl Into<String>, payload: Value) -> Self {
        Self {
            name: name.into(),
            payload,
            target: None,
            actor: None,
            about: Vec::new(),
            run: None,
            id: None,
        }
    }

    /// Names what it happened to, as [`Host::authorize`](crate::Host::authorize) takes it.
    pub fn target(self, target: impl ToString) -> Self {
        Self { target: Some(target.to_string()), ..self }
    }

    /// Names the user who caused it. Always give this if there is one: it is how an agent's own
    /// writes are kept from starting it, and how chains are counted.
    pub fn actor(self, user: impl Into<UserId>) -> Self {
        Self { actor: Some(user.into()), ..self }
    }

    /// Names someone besides the [actor](Self::actor) whose data is in the payload, so that
    /// [erasing](crate::Site::erase_person) them finds it. For a visitor, give what you would erase them
    /// by, such as their e-mail address. Call it for each person, up to 100.
    pub fn about(mut self, person: impl Into<UserId>) -> Self {
        self.about.push(person.into());
        self
    }

    /// Names the run whose write caused it. Without this, an agent's write counts as part of the
    /// longest chain among that agent's latest runs.
    pub fn run(self, run: &RunId) -> Self {
        Self { run: Some(run.clone()), ..self }
    }

    /// Gives it an id, so that emitting it again within a day starts nothing more. Without one, an
    /// equal event collapses only into a run that has not begun.
    pub fn id(self, id: impl ToString) -> Self {
        Self { id: Some(id.to_string()), ..self }
    }
}

/// Implements [`Site::emit`](crate::Site::emit)(crate::Site::emit).
pub(crate) async fn emit_event(site: &SiteContext, event: HostEvent) -> Result<Vec<RunId>, Error> {
    let engine = &site.engine;
    site.validate_site_id()?;
    let kind =
        get_event_kind(engine, &event.name).map_err(|problem| Error::invalid("event", problem))?;
    if event.about.len() > MAX_DATA_SUBJECTS {
        let count = event.about.len();
        let problem = format!("names {count} people, more than the limit of {MAX_DATA_SUBJECTS}");
        return Err(Error::invalid("about", problem));
    }
    let is_match = |trigger: &Trigger| match &trigger.on {
        On::Event { event: name, filter } => {
            *name == event.name && kind.matches_payload(filter, &event.payload)
        }
        _ => false,
    };
    let mut agents = engine.repository.list_listening_agents(&site.id).await?;
    agents.retain(|agent| agent.form.triggers.iter().any(is_match));
    if agents.is_empty() {
        return Ok(Vec::new());
    }
    let (author, depth) = find_causing_agent(site, &event).await?;
    agents
        .retain(|agent| !author.as_ref().is_some_and(|author| has_same_root_agent(agent, author)));

    let mut permissions = PermissionSet::default();
    permissions.add(&kind.permission, [event.target.as_deref()]);
    // The event name and target come first, because truncation removes the end of a long payload.
    let payload = json!([{"event": event.name, "target": event.target}, event.payload]);
    let input = TriggerInput {
        origin: Origin::Event(event.name.clone()),
        payload: payload.to_string(),
        permissions,
        actor: event.actor.as_ref(),
        data_subjects: event.actor.iter().chain(&event.about).map(DataSubject::from_user).collect(),
        is_manual: false,
        id: event.id.as_deref(),
        depth: depth + 1,
    };
    fire_matching_triggers(site, &agents, is_match, &input).await
}

/// Returns the agent whose write caused `event`, and the depth of the trigger chain behind it.
async fn find_causing_agent(
    site: &SiteContext,
    event: &HostEvent,
) -> Result<(Option<Agent>, u32), Error> {
    let SiteContext { engine, id: site_id } = site;
    if let Some(id) = &event.run
        && let Some((run, _)) = engine.repository.load::<Run>(site_id, id.as_str()).await?
    {
        let agent = engine.repository.load::<Agent>(site_id, run.agent.as_str()).await?;
        // An approval or a direct call is attributed to the user, not the agent.
        return Ok((agent.map(|(agent, _)| agent).filter(|_| !run.origin.is_direct()), run.depth));
    }
    let Some(actor) = &event.actor else { return Ok((None, 0)) };
    let Some(agent) = find_agent_by_user(site, actor).await? else { return Ok((None, 0)) };
    let tag = Some(Tag::Agent((&agent.id).into()));
    let mut runs =
        engine.repository.list_page::<Run>(site_id, tag, &Paging::max_page()).await?.items;
    runs.retain(|run| run.started_at.is_some());
    let active_depth =
        runs.iter().filter(|run| !run.status.is_finished()).map(|run| run.depth).max();
    let last_depth =
        runs.iter().max_by_key(|run| (run.finished_at, run.depth)).map(|run| run.depth);
    Ok((Some(agent), active_depth.or(last_depth).unwrap_or(0)))
}

/// Whether any active trigger listens for the results of `agent`.
pub(crate) async fn has_result_triggers(
    site: &SiteContext,
    agent: &AgentId,
) -> Result<bool, Error> {
    let agents = site.engine.repository.list_listening_agents(&site.id).await?;
    Ok(agents
        .iter()
        .flat_map(|listener| &listener.form.triggers)
        .any(|trigger| is_result_trigger_for(trigger, agent)))
}

/// Fires the triggers that listen for the result of the finished `run`.
pub(crate) async fn fire_result_triggers(
    site: &SiteContext,
    run: &Run,
    permissions: &PermissionSet,
) -> Result<Vec<RunId>, Error> {
    let result_text = run.result.report.as_ref().map_or(&run.answer, |report| &report.markdown);
    let input = TriggerInput {
        origin: Origin::AgentResult(run.id.clone()),
        payload: json!([{"agent": run.agent}, result_text, {"effects": run.result.effects}])
            .to_string(),
        permissions: permissions.clone(),
        actor: run.people.last(),
        data_subjects: run.internal.data_subjects.clone(),
        is_manual: false,
        id: Some(run.id.as_str()),
        depth: run.depth + 1,
    };
    let agents = site.engine.repository.list_listening_agents(&site.id).await?;
    fire_matching_triggers(
        site,
        &agents,
        |trigger| is_result_trigger_for(trigger, &run.agent),
        &input,
    )
    .await
}

/// One trigger's failure does not keep the others from firing.
async fn fire_matching_triggers(
    site: &SiteContext,
    agents: &[Agent],
    is_match: impl Fn(&Trigger) -> bool,
    input: &TriggerInput<'_>,
) -> Result<Vec<RunId>, Error> {
    let mut runs = Vec::new();
    let mut failure = None;
    let mut rejection = None;
    for agent in agents {
        for trigger in &agent.form.triggers {
            if trigger.paused || !is_match(trigger) {
                continue;
            }
            match fire_trigger(site, &agent.id, trigger, input).await {
                Ok(run) => runs.push(run.id),
                Err(error @ (Error::Store(_) | Error::Host(_) | Error::Conflict)) => {
                    failure = failure.or(Some(error));
                }
                Err(error @ (Error::TooMany { .. } | Error::NoModel(_))) => {
                    rejection = rejection.or(Some(error));
                }
                Err(error) => {
                    tracing::info!(%error, trigger = trigger.id, "trigger did not fire")
                }
            }
        }
    }
    failure.or(rejection).map_or(Ok(runs), Err)
}

/// A parent and its specialists count as one agent, since either may act for the other.
fn has_same_root_agent(agent: &Agent, other: &Agent) -> bool {
    agent.parent.as_ref().unwrap_or(&agent.id) == other.parent.as_ref().unwrap_or(&other.id)
}

fn is_result_trigger_for(trigger: &Trigger, source: &AgentId) -> bool {
    !trigger.paused && matches!(&trigger.on, On::AgentResult { agent } if agent == source)
}
