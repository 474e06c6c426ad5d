//! A minimal in-memory CMS.

#[cfg(feature = "cms")]
mod live;
mod tools;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use site_agent_core::permission::GRANT_ROLE;
use site_agent_core::{
    AgentProfile, Audience, Host, HostError, Notice, Person, RunId, SiteFacts, SiteId, Undo,
    Undone, UserId,
};

/// Each role has its own permissions and those of the roles before it.
const ROLES: [(&str, &[&str]); 5] = [
    ("viewer", &["agents.use", "content.read"]),
    ("author", &["content.draft"]),
    ("editor", &["content.publish"]),
    ("manager", &["agents.manage"]),
    ("admin", &["agents.admin"]),
];

/// A host with a few pages and [tools](Self::tools) for them. Clones share everything.
///
/// Its people are named for their roles, on every site:
///
/// | Person | Permissions, besides those above |
/// |---|---|
/// | `viewer` | `agents.use`, `content.read` |
/// | `author` | `content.draft` |
/// | `editor` | `content.publish` |
/// | `manager` | `agents.manage` |
/// | `admin` | `agents.admin` |
///
/// Each user can grant an agent their own role or a lower one. An agent's user is
/// `agent:<site>:<agent>`, with its role on that site only. Each site starts with a published page
/// `/about`.
#[derive(Debug, Clone, Default)]
pub struct FakeHost(Arc<Mutex<HostState>>);

/// A page of a [`FakeHost`].
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct FakePage {
    /// What visitors see.
    pub published: Option<String>,
    /// Its draft.
    pub draft: Option<String>,
    /// Who wrote the draft.
    pub author: Option<UserId>,
    /// Whether the draft waits for review.
    pub in_review: bool,
    /// The workstream that holds the draft.
    pub workstream: Option<String>,
    /// Visitors' comments.
    pub comments: Vec<String>,
    /// Incremented by each new draft and each [edit](FakeHost::edit_page).
    pub revision: u64,
    /// Its title for the standard tools. The default is its path.
    pub title: Option<String>,
    /// Its content type for the standard tools. The default is `page`.
    pub kind: Option<String>,
    /// Its language tag, unless it is the site's default.
    pub locale: Option<String>,
    /// Its values for the standard tools, except `body`, which is [`published`](Self::published).
    pub fields: BTreeMap<String, String>,
}

#[derive(Debug, Default)]
struct HostState {
    facts: Option<SiteFacts>,
    /// Permissions that come with `content.draft`.
    author_permissions: &'static [&'static str],
    #[cfg(feature = "cms")]
    schema: site_agent_tools::cms::schema::Schema,
    sites: HashMap<SiteId, BTreeMap<String, FakePage>>,
    agents: HashMap<(SiteId, UserId), String>,
    /// Later entries take precedence.
    overrides: Vec<PermissionOverride>,
    notices: Vec<Notice>,
    /// Digests by idempotency key.
    receipts: HashMap<String, String>,
    writes: Vec<String>,
    /// By run and path: the page before the run's first write, and its revision after the run's
    /// last write.
    undo_snapshots: HashMap<(RunId, String), (Option<FakePage>, u64)>,
}

#[derive(Debug)]
struct PermissionOverride {
    user: UserId,
    permission: String,
    target: Option<String>,
    is_allowed: bool,
}

impl HostState {
    fn get_pages_mut(&mut self, site: &SiteId) -> &mut BTreeMap<String, FakePage> {
        self.sites.entry(site.clone()).or_insert_with(|| {
            let about = FakePage { published: Some("We make maps.".into()), ..FakePage::default() };
            BTreeMap::from([("/about".into(), about)])
        })
    }

    /// Applies `change` to the page at `path`, creating it if need be. Logs the write, and keeps
    /// what is needed to undo `run`.
    fn write_page(
        &mut self,
        site: &SiteId,
        run: &RunId,
        verb: &str,
        path: &str,
        change: impl FnOnce(&mut FakePage),
    ) {
        self.writes.push(format!("{verb} {path}"));
        let before = self.get_pages_mut(site).get(path).cloned();
        let page = self.get_pages_mut(site).entry(path.to_owned()).or_default();
        change(page);
        let revision = page.revision;
        let key = (run.clone(), path.to_owned());
        self.undo_snapshots.entry(key).or_insert((before, 0)).1 = revision;
    }
}

impl FakeHost {
    /// A host whose sites are called "Fake site", at `https://example.org`, in UTC.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces every site's facts.
    pub fn set_facts(&self, facts: SiteFacts) {
        self.0.lock().facts = Some(facts);
    }

    /// Grants `user` a permission that their role lacks.
    pub fn grant(&self, user: impl Into<UserId>, permission: &str) {
        self.add_override(user.into(), permission, None, true);
    }

    /// Denies `user` a permission on `target`, or on all targets if it is `None`.
    pub fn deny(&self, user: impl Into<UserId>, permission: &str, target: Option<&str>) {
        self.add_override(user.into(), permission, target, false);
    }

    fn add_override(&self, user: UserId, permission: &str, target: Option<&str>, is_allowed: bool) {
        let permission = permission.to_owned();
        let target = target.map(str::to_owned);
        self.0.lock().overrides.push(PermissionOverride { user, permission, target, is_allowed });
    }

    /// A page, if there is one.
    pub fn page(&self, site: &str, path: &str) -> Option<FakePage> {
        self.0.lock().get_pages_mut(&site.into()).get(path).cloned()
    }

    /// Changes a page, creating it if need be.
    pub fn edit_page(&self, site: &str, path: &str, change: impl FnOnce(&mut FakePage)) {
        let mut state = self.0.lock();
        let page = state.get_pages_mut(&site.into()).entry(path.to_owned()).or_default();
        page.revision += 1;
        change(page);
    }

    /// Every write that its tools have carried out, such as `draft /faq`.
    pub fn writes(&self) -> Vec<String> {
        self.0.lock().writes.clone()
    }

    /// Every notice that it has been sent, repeats included.
    pub fn notices(&self) -> Vec<Notice> {
        self.0.lock().notices.clone()
    }
}

#[async_trait]
impl Host for FakeHost {
    async fn site(&self, _: &SiteId) -> Result<SiteFacts, HostError> {
        let facts = self.0.lock().facts.clone();
        Ok(facts.unwrap_or_else(|| SiteFacts::new("Fake site").url("https://example.org")))
    }

    async fn agent_user(&self, site: &SiteId, agent: &AgentProfile) -> Result<UserId, HostError> {
        let user = UserId::from(format!("agent:{site}:{}", agent.id));
        self.0.lock().agents.insert((site.clone(), user.clone()), agent.role.clone());
        Ok(user)
    }

    async fn authorize(
        &self,
        site: &SiteId,
        user: &UserId,
        permission: &str,
        target: Option<&str>,
    ) -> Result<bool, HostError> {
        let state = self.0.lock();
        let entry = state.overrides.iter().rev().find(|entry| {
            (&entry.user, entry.permission.as_str()) == (user, permission)
                && entry.target.as_deref().is_none_or(|expected| target == Some(expected))
        });
        // After a simulated restart, the agent's user was created by a previous `FakeHost`.
        let is_agent = user.as_str().starts_with(&format!("agent:{site}:"));
        let role = state.agents.get(&(site.clone(), user.clone())).map(String::as_str);
        let role = role.unwrap_or(if is_agent { "author" } else { user.as_str() });
        let rank = ROLES.iter().position(|(name, _)| *name == role);
        let is_allowed_by_role = || {
            if permission == GRANT_ROLE {
                let granted_rank = ROLES.iter().position(|(name, _)| target == Some(name));
                return granted_rank.is_some() && granted_rank <= rank;
            }
            let is_author_permission = state.author_permissions.contains(&permission);
            let permission = if is_author_permission { "content.draft" } else { permission };
            rank.is_some_and(|rank| {
                ROLES[..=rank].iter().any(|(_, permissions)| permissions.contains(&permission))
            })
        };
        Ok(entry.map_or_else(is_allowed_by_role, |entry| entry.is_allowed))
    }

    async fn people(&self, _: &SiteId, audience: &Audience) -> Result<Vec<Person>, HostError> {
        let name = match audience {
            Audience::Person(id) => id.as_str(),
            Audience::Role(role) => role,
            Audience::Admins => "admin",
        };
        let known = ROLES.iter().filter(|(role, _)| *role == name);
        Ok(known.map(|(role, _)| Person::new(*role).email(format!("{role}@example.org"))).collect())
    }

    async fn notify(&self, _: &SiteId, notice: &Notice) -> Result<(), HostError> {
        self.0.lock().notices.push(notice.clone());
        Ok(())
    }

    async fn undo(&self, site: &SiteId, undo: &Undo) -> Result<Undone, HostError> {
        let mut state = self.0.lock();
        let path = &undo.entity.id;
        // A specialist's run id has its parent's run id as a prefix.
        let matches_run = |(run, page): &&(RunId, String)| {
            page == path && run.as_str().starts_with(undo.run.as_str())
        };
        let key =
            state.undo_snapshots.keys().find(matches_run).ok_or("that run wrote nothing there")?;
        let (snapshot, written_revision) = state.undo_snapshots[key].clone();
        if state.receipts.contains_key(&undo.key) {
            return Ok(Undone::Reversed);
        }
        if state.get_pages_mut(site).get(path).map(|page| page.revision) != Some(written_revision) {
            return Ok(Undone::ChangedSince);
        }
        match snapshot {
            Some(page) => state
                .get_pages_mut(site)
                .insert(path.clone(), FakePage { revision: written_revision + 1, ..page }),
            None => state.get_pages_mut(site).remove(path),
        };
        state.receipts.insert(undo.key.clone(), String::new());
        state.writes.push(format!("undo {path}"));
        Ok(Undone::Reversed)
    }
}
