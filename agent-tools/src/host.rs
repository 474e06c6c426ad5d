//! The one trait that every host implements.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use site_agent_schedule::Zone;

use crate::id::{AgentId, ProposalId, RunId, SiteId, UserId};
use crate::undo::{Undo, Undone};

/// Any error of the host's. `?` and `"text".into()` both make one.
pub type HostError = Box<dyn std::error::Error + Send + Sync>;

/// Identity, authorization and site facts. Three methods are required.
#[async_trait]
pub trait Host: Send + Sync + 'static {
    /// What an agent should know about `site`. Called at the start of each run.
    async fn site(&self, site: &SiteId) -> Result<SiteFacts, HostError>;

    /// Creates the service user that `agent` acts as, or updates it to match. The user must not
    /// be able to sign in or receive mail.
    ///
    /// The same `(site, agent.id)` must always give the same user: the call is repeated after a
    /// crash, and when two admins turn a site on at once.
    async fn agent_user(&self, site: &SiteId, agent: &AgentProfile) -> Result<UserId, HostError>;

    /// Whether `user` holds `permission` on `site` right now, for `target` if there is one.
    ///
    /// Before each tool call this is called for the agent's service user and for each person whom
    /// the run is for. All must be allowed, and an error denies. `target` is text from the model's
    /// arguments, so resolve it exactly as the tool will.
    async fn authorize(
        &self,
        site: &SiteId,
        user: &UserId,
        permission: &str,
        target: Option<&str>,
    ) -> Result<bool, HostError>;

    /// [`authorize`](Self::authorize) for a list, with one result per target. Override it to use
    /// one query.
    async fn authorize_each(
        &self,
        site: &SiteId,
        user: &UserId,
        permission: &str,
        targets: &[&str],
    ) -> Result<Vec<bool>, HostError> {
        let mut decisions = Vec::with_capacity(targets.len());
        for target in targets {
            decisions.push(self.authorize(site, user, permission, Some(target)).await?);
        }
        Ok(decisions)
    }

    /// What [skills](crate::Skill) may say about `site`, by name. Called at the start of each run
    /// of an agent that has skills.
    async fn skill_facts(&self, _site: &SiteId) -> Result<BTreeMap<String, String>, HostError> {
        Ok(BTreeMap::new())
    }

    /// The people in `audience` today, without agents' service users. Reports need it for e-mail
    /// addresses and to resolve roles; the default knows no e-mail address and no role.
    async fn people(&self, _site: &SiteId, audience: &Audience) -> Result<Vec<Person>, HostError> {
        match audience {
            Audience::Person(id) => Ok(vec![Person::new(id)]),
            Audience::Role(_) | Audience::Admins => {
                Err("the host cannot list people; implement `Host::people`".into())
            }
        }
    }

    /// Adds `notice` to the host's in-app notifications. An error is retried, and a crash can
    /// repeat a notice with the same [`id`](Notice::id). The default only logs it.
    async fn notify(&self, site: &SiteId, notice: &Notice) -> Result<(), HostError> {
        tracing::info!(%site, event = notice.event, "a notice was dropped; implement `Host::notify`");
        Ok(())
    }

    /// Suggested prompts to show `user` beside an empty chat box, the most useful first. Derive
    /// them from the site's state, and reveal nothing that the user may not see. The default is
    /// empty.
    async fn suggestions(&self, _site: &SiteId, _user: &UserId) -> Result<Vec<String>, HostError> {
        Ok(Vec::new())
    }

    /// Restores an entity to its state before a run, or removes a comment that the run left, as
    /// `undo.by`. Check and write in one transaction: if the entity has changed since the run,
    /// change nothing and return [`Undone::ChangedSince`]. Return `Reversed` for a key that was
    /// reversed before. The default undoes nothing.
    async fn undo(&self, _site: &SiteId, _undo: &Undo) -> Result<Undone, HostError> {
        Ok(Undone::Cannot("this site cannot undo changes".into()))
    }
}

/// What an agent is told about its site, and where its links may lead.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct SiteFacts {
    /// The site's name.
    pub name: String,
    /// Its language tags, the default one first.
    pub locales: Vec<String>,
    /// The zone of "today" and of schedules. UTC unless set.
    pub zone: Zone,
    /// How the site's copy should sound.
    pub brand_voice: Option<String>,
    /// The site's URL, such as `https://example.org`.
    pub url: Option<String>,
    /// The URL prefix of a run's page in the admin, such as `https://example.org/admin/runs/`.
    /// Reports append the run's id to it.
    pub runs_url: Option<String>,
    /// The URL of a page's edit screen, with `{path}` for its percent-encoded path, such as
    /// `https://example.org/admin/edit?path={path}`. Findings link to it, or else to the page.
    pub edit_url: Option<String>,
    /// Other host names to which links in a model's text stay clickable.
    pub link_hosts: Vec<String>,
    /// The actions that this site does not have, such as those of a module that it has not
    /// installed. Their tools are neither listed, shown to a model nor run.
    pub missing_actions: Vec<String>,
}

impl SiteFacts {
    /// A site called `name`, in UTC.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Sets [`locales`](Self::locales).
    pub fn locales(self, locales: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { locales: locales.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets [`zone`](Self::zone).
    pub fn zone(self, zone: impl Into<Zone>) -> Self {
        Self { zone: zone.into(), ..self }
    }

    /// Sets [`brand_voice`](Self::brand_voice).
    pub fn brand_voice(self, voice: impl Into<String>) -> Self {
        Self { brand_voice: Some(voice.into()), ..self }
    }

    /// Sets [`url`](Self::url).
    pub fn url(self, url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..self }
    }

    /// Sets [`runs_url`](Self::runs_url).
    pub fn runs_url(self, url: impl Into<String>) -> Self {
        Self { runs_url: Some(url.into()), ..self }
    }

    /// Sets [`edit_url`](Self::edit_url).
    pub fn edit_url(self, template: impl Into<String>) -> Self {
        Self { edit_url: Some(template.into()), ..self }
    }

    /// Adds to [`link_hosts`](Self::link_hosts).
    pub fn link_host(mut self, host: impl Into<String>) -> Self {
        self.link_hosts.push(host.into());
        self
    }

    /// Adds to [`missing_actions`](Self::missing_actions).
    pub fn without_action(mut self, action: impl Into<String>) -> Self {
        self.missing_actions.push(action.into());
        self
    }
}

/// What the host needs to make an agent's service user.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct AgentProfile {
    /// The agent, unique within the site.
    pub id: AgentId,
    /// The name to show on revisions and comments.
    pub name: String,
    /// The host's role to give it: `author` unless someone chose another.
    pub role: String,
    /// Its avatar, as the host's media id or a URL.
    pub avatar: Option<String>,
}

impl AgentProfile {
    /// A profile with no avatar.
    pub fn new(id: impl Into<AgentId>, name: impl Into<String>, role: impl Into<String>) -> Self {
        Self { id: id.into(), name: name.into(), role: role.into(), avatar: None }
    }
}

/// Who a notice or report is for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Audience {
    /// One person.
    Person(UserId),
    /// Everyone who holds this role of the host's.
    Role(String),
    /// Everyone with [`ADMIN`](crate::permission::ADMIN).
    Admins,
}

/// A person who can be sent a report.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Person {
    /// Their user id.
    pub id: UserId,
    /// Where to send e-mail, if they get any.
    pub email: Option<String>,
}

impl Person {
    /// A person who gets no e-mail.
    pub fn new(id: impl Into<UserId>) -> Self {
        Self { id: id.into(), email: None }
    }

    /// Sets [`email`](Self::email).
    pub fn email(self, address: impl Into<String>) -> Self {
        Self { email: Some(address.into()), ..self }
    }
}

/// A line for the host's bell. Its text is plain: escape it when you show it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Notice {
    /// The same for every repeat of this notice.
    pub id: String,
    /// What happened, such as `agent.run_failed` or `agent.budget_warning`.
    pub event: String,
    /// Who should see it.
    pub to: Audience,
    /// One or two sentences.
    pub text: String,
    /// The run to link to.
    pub run: Option<RunId>,
    /// The proposal to link to.
    pub proposal: Option<ProposalId>,
}

impl Notice {
    /// A notice about no particular run.
    pub fn new(id: impl Into<String>, event: &str, to: Audience, text: impl Into<String>) -> Self {
        let id = id.into();
        let event = event.to_owned();
        let text = text.into();
        Self { id, event, to, text, run: None, proposal: None }
    }
}
