//! Lists and invokes manual triggers: endpoints, "Send to…" entries and drop targets.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use site_agent_tools::{AgentId, UserId, permission};

use crate::domain::chat_message::Item;
use crate::domain::data_subject::DataSubject;
use crate::domain::error::{Error, RefusedCode, check_length};
use crate::domain::origin::Origin;
use crate::domain::permission_set::PermissionSet;
use crate::domain::run::Run;
use crate::domain::settings::Mode;
use crate::domain::trigger::{Gesture, On, Trigger};
use crate::service::agent::access::{get_agent, list_agents};
use crate::service::context::SiteContext;
use crate::service::settings::load_settings;
use crate::service::trigger::enqueue::{TriggerInput, fire_trigger};

/// An entry of a "Send to…" menu, or a drop target.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SendTarget {
    /// The agent.
    pub agent: AgentId,
    /// Its name.
    pub agent_name: String,
    /// The trigger's id.
    pub trigger: String,
    /// The trigger's name.
    pub name: String,
}

/// A call to one of an agent's triggers.
#[derive(Debug, Clone)]
pub struct Invoke {
    agent: AgentId,
    payload: Value,
    items: Option<(Gesture, Vec<Item>)>,
    trigger: Option<String>,
    id: Option<String>,
}

impl Invoke {
    /// A call to the agent's endpoint. The agent reads `payload` as untrusted text.
    pub fn endpoint(agent: impl Into<AgentId>, payload: Value) -> Self {
        Self { agent: agent.into(), payload, items: None, trigger: None, id: None }
    }

    /// Hands `items` to the agent.
    pub fn items(agent: impl Into<AgentId>, gesture: Gesture, items: Vec<Item>) -> Self {
        let call = Self::endpoint(agent, json!(items));
        Self { items: Some((gesture, items)), ..call }
    }

    /// Selects a trigger by its id. The default is the first one that matches the call.
    pub fn trigger(self, id: impl Into<String>) -> Self {
        Self { trigger: Some(id.into()), ..self }
    }

    /// Sets an idempotency key. If the user repeats it within a day, they get the first call's run.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    fn matches_trigger(&self, trigger: &Trigger) -> bool {
        self.trigger.as_ref().is_none_or(|id| *id == trigger.id)
            && match &self.items {
                Some((gesture, items)) => {
                    items.iter().all(|item| trigger.accepts_item(*gesture, &item.kind))
                }
                None => !trigger.paused && trigger.on == On::Endpoint,
            }
    }
}

/// Implements [`Site::send_targets`](crate::Site::send_targets).
pub(crate) async fn list_send_targets(
    site: &SiteContext,
    by: &UserId,
    gesture: Gesture,
    kind: &str,
) -> Result<Vec<SendTarget>, Error> {
    let mut targets = Vec::new();
    let mut agents = list_agents(site, by).await?;
    let disabled_agents: Vec<_> =
        agents.iter().filter(|agent| !agent.form.enabled).map(|agent| agent.id.clone()).collect();
    let is_site_enabled = load_settings(site).await?.mode != Mode::Off;
    agents.retain(|agent| {
        is_site_enabled && !disabled_agents.contains(agent.parent.as_ref().unwrap_or(&agent.id))
    });
    for agent in agents {
        for trigger in agent.form.triggers {
            let required = trigger.permission.as_deref().unwrap_or(permission::USE);
            if agent.form.enabled
                && trigger.accepts_item(gesture, kind)
                && site.has_permission(by, required).await?
            {
                targets.push(SendTarget {
                    agent: agent.id.clone(),
                    agent_name: agent.form.name.clone(),
                    trigger: trigger.id,
                    name: trigger.name,
                });
            }
        }
    }
    Ok(targets)
}

/// Enqueues a run for the first trigger that matches `call`.
pub(crate) async fn enqueue_invocation(
    site: &SiteContext,
    by: &UserId,
    call: Invoke,
) -> Result<Run, Error> {
    let agent = get_agent(site, by, &call.agent).await?;
    check_length("id", call.id.as_deref().unwrap_or_default(), 200)?;
    let payload = call.payload.to_string();
    site.engine.limits.check_payload("payload", &payload)?;

    let (origin, trigger_label) = match &call.items {
        None => (Origin::Endpoint, "an endpoint trigger"),
        Some((_, items)) if items.is_empty() => {
            return Err(Error::invalid("items", "must hold at least one"));
        }
        Some((Gesture::SendTo, _)) => (Origin::SendTo, "a send-to trigger for this kind"),
        Some((Gesture::Drop, _)) => (Origin::Drop, "a drop trigger for this kind"),
    };
    let trigger = agent.form.triggers.iter().find(|trigger| call.matches_trigger(trigger));
    let trigger = trigger.ok_or_else(|| {
        Error::refused(RefusedCode::TriggerUnavailable, format!("the agent needs {trigger_label}"))
    })?;
    let input = TriggerInput {
        origin,
        payload,
        permissions: PermissionSet::default(),
        actor: Some(by),
        data_subjects: vec![DataSubject::from_user(by)],
        is_manual: true,
        id: call.id.as_deref(),
        depth: 1,
    };
    fire_trigger(site, &agent.id, trigger, &input).await
}
