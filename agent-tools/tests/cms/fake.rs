//! An in-memory host, and a minimal run for calling one tool.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};

use chrono::{DateTime, Utc};
use serde_json::Value;
use site_agent_tools::cms::{self, *};
use site_agent_tools::engine::{BoundTool, Call, CallTargets, RunScope, ToolServices};
use site_agent_tools::{
    AnyTool, Effect, Findings, HostError, Idempotency, Preview, SiteFacts, SiteId, ToolError,
    async_trait,
};

#[derive(Default)]
pub struct State {
    /// Every revision, oldest first.
    pub revisions: Vec<Entity>,
    pub comments: Vec<(String, Comment)>,
    pub notes: Vec<String>,
    pub routes: Vec<(&'static str, LinkTarget)>,
    /// Pairs of a permission and an id.
    pub denied: Vec<(&'static str, &'static str)>,
    pub rules: Option<fn() -> Rules>,
    pub schema: schema::Schema,
    pub terms: Vec<(schema::Collection, schema::Term)>,
    /// Whether `Content::has_route` knows only `routes`.
    pub checks_routes: bool,
    /// The targets whose findings are dismissed.
    pub dismissed_targets: Vec<&'static str>,
    /// Pairs of an id and the HTML that `render_pages` returns for it.
    pub served_pages: Vec<(&'static str, &'static str)>,
    pub lose_next_reply: bool,
    /// The preview that a person has approved for the next calls.
    pub approved: Option<Arc<Preview>>,
    /// The model's next replies, and the instructions that it has received.
    pub model_replies: Vec<String>,
    pub model_instructions: Vec<String>,
    /// The most entities that were loaded at once.
    pub max_batch_size: usize,
    receipts: HashMap<String, Receipt>,
    extra_tools: Vec<Arc<BoundTool>>,
    topics: HashSet<(String, String)>,
    call_count: usize,
    run_notes: HashMap<String, Value>,
}

pub struct Fake {
    state: Mutex<State>,
    scope: RunScope,
}

pub struct CallResult {
    pub result: Result<String, ToolError>,
    pub effects: Vec<Effect>,
    pub vouched: bool,
    pub label: Option<String>,
}

impl CallResult {
    pub fn json(&self) -> Value {
        serde_json::from_str(self.result.as_ref().unwrap()).unwrap()
    }

    pub fn error(&self) -> &str {
        self.result.as_ref().unwrap_err().message()
    }
}

/// A published page that passes every check unless its body fails one.
pub fn build_page(id: usize, path: &str, body: &str) -> Entity {
    Entity::new(id, path, "A title of a fair length", Status::Published, 1)
        .field("body", body)
        .field("description", "A description that is long enough for a search engine to show.")
}

/// A draft that only an agent has written.
pub fn build_draft(id: usize, path: &str, body: &str) -> Entity {
    let mut entity = build_page(id, path, body);
    entity.unsubmitted_by = Some(Vec::new());
    (entity.status, entity.revision, entity.title) = (Status::Draft, "2".into(), body.into());
    entity
}

impl Fake {
    pub fn with_revisions(revisions: impl IntoIterator<Item = Entity>) -> Arc<Self> {
        let facts = SiteFacts::new("Test").url("https://example.org").locales(["en-GB", "fr"]);
        let scope = RunScope {
            site: "main".into(),
            run: "run".into(),
            actor: "agent".into(),
            people: vec!["editor".into()],
            agent_name: "Site agent".into(),
            task_name: Some("Weekly news".into()),
            web_hosts: Vec::new(),
            facts: facts.zone("America/Havana".parse::<site_agent_tools::Zone>().unwrap()),
        };
        let state = State { revisions: revisions.into_iter().collect(), ..State::default() };
        Arc::new(Self { state: Mutex::new(state), scope })
    }

    pub fn in_chat(mut self: Arc<Self>) -> Arc<Self> {
        Arc::get_mut(&mut self).unwrap().scope.task_name = None;
        self
    }

    pub fn in_zone(mut self: Arc<Self>, zone: &str) -> Arc<Self> {
        Arc::get_mut(&mut self).unwrap().scope.facts.zone = zone.parse().unwrap();
        self
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn list_tools(self: &Arc<Self>) -> Vec<Arc<BoundTool>> {
        let sets = [cms::content(), cms::search(), cms::checks(), cms::drafts(), cms::review()];
        let tools =
            sets.into_iter().chain([cms::workstreams(), cms::comments(), cms::publishing()]);
        let tools =
            tools.flatten().map(|tool| Arc::new(BoundTool::new(tool, self.clone()).unwrap()));
        tools.chain(self.state().extra_tools.clone()).collect()
    }

    pub fn add_tools(self: &Arc<Self>, tools: Vec<AnyTool<Self>>) {
        let bound = tools.into_iter().map(|tool| BoundTool::new(tool, self.clone()).unwrap());
        self.state().extra_tools.extend(bound.map(Arc::new));
    }

    fn find_tool(self: &Arc<Self>, name: &str) -> Arc<BoundTool> {
        self.list_tools().into_iter().find(|tool| tool.definition.name == name).unwrap()
    }

    pub async fn preview(self: &Arc<Self>, name: &str, args: &Value) -> Result<Preview, ToolError> {
        let call = self.build_call(None, 16_000);
        self.find_tool(name).prepare(&args.to_string())?.preview(call).unwrap().await
    }

    fn build_call(
        self: &Arc<Self>,
        idempotency: Option<Idempotency>,
        result_limit: usize,
    ) -> Arc<Call> {
        let services = self.clone();
        let report = Mutex::default();
        Arc::new(Call {
            services,
            idempotency,
            result_limit,
            approved: self.state().approved.clone(),
            run_drafts: Vec::new(),
            report,
        })
    }

    pub async fn call(self: &Arc<Self>, tool: &str, args: Value) -> CallResult {
        self.call_with_limit(16_000, tool, args).await
    }

    pub async fn call_with_limit(
        self: &Arc<Self>,
        limit: usize,
        tool: &str,
        args: Value,
    ) -> CallResult {
        self.state().call_count += 1;
        let key = format!("run/{}", self.state().call_count);
        self.call_with_key(&key, limit, tool, args).await
    }

    pub async fn call_with_key(
        self: &Arc<Self>,
        key: &str,
        limit: usize,
        name: &str,
        args: Value,
    ) -> CallResult {
        let idempotency = Idempotency { key: key.into(), digest: format!("{name}{args}") };
        let tool = self.find_tool(name);
        let call = self.build_call(Some(idempotency), limit);
        let result = match tool.prepare(&args.to_string()) {
            Ok(prepared) => prepared.run(call.clone()).await,
            Err(message) => Err(message.into()),
        };
        assert!(result.as_ref().map_or(0, String::len) <= limit, "{result:?} is over {limit}");
        let report = std::mem::take(&mut *call.report());
        self.state().run_notes.extend(report.notes);
        CallResult { result, effects: report.effects, vouched: report.vouched, label: report.label }
    }

    /// Calls a read tool that is bound to another host, with this run's permissions.
    pub async fn call_bound_tool(self: &Arc<Self>, tool: &BoundTool, args: Value) -> CallResult {
        let call = self.build_call(None, 16_000);
        let result = match tool.prepare(&args.to_string()) {
            Ok(prepared) => prepared.run(call.clone()).await,
            Err(message) => Err(message.into()),
        };
        let report = std::mem::take(&mut *call.report());
        CallResult { result, effects: report.effects, vouched: report.vouched, label: report.label }
    }

    /// What the gate would ask the host about.
    pub fn get_target(self: &Arc<Self>, name: &str, args: Value) -> Option<String> {
        match self.find_tool(name).prepare(&args.to_string()).unwrap().targets() {
            CallTargets::One(target) => target.map(Into::into),
            CallTargets::Many(targets) => Some(targets.join(" ")),
        }
    }

    fn list_newest(&self, view: View) -> Vec<Entity> {
        let state = self.state();
        let is_visible =
            |entity: &&Entity| view == View::Latest || entity.status == Status::Published;
        let newest = state
            .revisions
            .iter()
            .filter(is_visible)
            .map(|entity| (entity.id.clone(), entity.clone()));
        newest.collect::<std::collections::BTreeMap<_, _>>().into_values().collect()
    }

    fn write_idempotent(
        &self,
        write: &Write,
        change: impl FnOnce(&mut State) -> Receipt,
    ) -> Result<Receipt, WriteError> {
        let mut state = self.state();
        if let Some(receipt) = state.receipts.get(&write.idempotency.key) {
            return Ok(receipt.clone());
        }
        let receipt = change(&mut state);
        state.receipts.insert(write.idempotency.key.clone(), receipt.clone());
        state.notes.push(write.note.clone());
        if std::mem::take(&mut state.lose_next_reply) {
            return Err(std::io::Error::other("connection reset").into());
        }
        Ok(receipt)
    }

    fn save(&self, write: &Write, entity: &Entity, status: Status) -> Result<Receipt, WriteError> {
        let mut entity = entity.clone();
        let revision = entity.revision.parse::<u32>().unwrap() + u32::from(status == Status::Draft);
        (entity.status, entity.revision) = (status, revision.to_string());
        self.write_idempotent(write, |state| {
            state.revisions.push(entity.clone());
            for mut shared_draft in write.shared_drafts.clone() {
                shared_draft.status = status;
                state.revisions.push(shared_draft);
            }
            write.receipt(entity.to_ref())
        })
    }
}

#[async_trait]
impl ToolServices for Fake {
    fn scope(&self) -> &RunScope {
        &self.scope
    }

    fn now(&self) -> DateTime<Utc> {
        "2027-03-15T12:00:00Z".parse().unwrap()
    }

    fn noted(&self, key: &str) -> Option<Value> {
        self.state().run_notes.get(key).cloned()
    }

    async fn allowed(&self, permission: &str, targets: &[&str]) -> Result<Vec<bool>, ToolError> {
        let denied = self.state().denied.clone();
        Ok(targets.iter().map(|id| !denied.contains(&(permission, id))).collect())
    }

    async fn remove_dismissed(&self, checks: &mut [Findings]) -> Result<usize, ToolError> {
        let targets = self.state().dismissed_targets.clone();
        let remove_from_check = |findings: &mut Findings| {
            findings.items.extract_if(.., |item| targets.contains(&&*item.target)).count()
        };
        Ok(checks.iter_mut().map(remove_from_check).sum())
    }

    async fn complete(
        &self,
        instruction: &str,
        _: &str,
        _: Option<Value>,
    ) -> Result<String, ToolError> {
        let mut state = self.state();
        if state.model_replies.is_empty() {
            return Err("there is no model".into());
        }
        state.model_instructions.push(instruction.into());
        Ok(state.model_replies.remove(0))
    }
}

#[async_trait]
impl Content for Fake {
    async fn list(&self, _: &SiteId, view: View, _: &Filter) -> Result<Vec<Entity>, HostError> {
        Ok(self.list_newest(view))
    }

    async fn get(&self, _: &SiteId, view: View, id: &str) -> Result<Option<Entity>, HostError> {
        Ok(self.list_newest(view).into_iter().find(|entity| entity.id == id || entity.path == id))
    }

    async fn get_each(
        &self,
        _: &SiteId,
        view: View,
        ids: &[&str],
    ) -> Result<Vec<Entity>, HostError> {
        let entities = self.list_newest(view);
        let mut state = self.state();
        state.max_batch_size = state.max_batch_size.max(ids.len());
        let find = |id: &&str| {
            entities.iter().find(|entity| entity.id == *id || entity.path == *id).cloned()
        };
        Ok(ids.iter().filter_map(find).collect())
    }

    async fn schema(&self, _: &SiteId) -> Result<schema::Schema, HostError> {
        Ok(self.state().schema.clone())
    }

    async fn terms(
        &self,
        _: &SiteId,
        collection: &schema::Collection,
        _: &[&str],
    ) -> Result<Vec<schema::Term>, HostError> {
        let terms = self.state().terms.clone().into_iter();
        Ok(terms.filter(|(known, _)| known == collection).map(|(_, term)| term).collect())
    }

    async fn has_route(&self, _: &SiteId, path: &str) -> Result<bool, HostError> {
        let state = self.state();
        Ok(!state.checks_routes || state.routes.iter().any(|(route, _)| *route == path))
    }

    async fn comments(&self, _: &SiteId, id: &str) -> Result<Vec<Comment>, HostError> {
        Ok(self
            .state()
            .comments
            .iter()
            .filter(|comment| comment.0 == id)
            .map(|comment| comment.1.clone())
            .collect())
    }
}

/// An unfiltered index: it matches everything, drafts included.
#[async_trait]
impl Search for Fake {
    async fn search(&self, _: &SiteId, _: &str, limit: usize) -> Result<Vec<String>, HostError> {
        Ok(self.list_newest(View::Latest).into_iter().take(limit).map(|entity| entity.id).collect())
    }
}

#[async_trait]
impl Checks for Fake {
    async fn link_targets(&self, _: &SiteId, paths: &[&str]) -> Result<Vec<LinkTarget>, HostError> {
        let routes: HashMap<_, _> = self.state().routes.iter().cloned().collect();
        Ok(paths
            .iter()
            .map(|path| routes.get(path).cloned().unwrap_or(LinkTarget::Nowhere))
            .collect())
    }

    async fn render_pages(
        &self,
        _: &SiteId,
        pages: &[Entity],
    ) -> Result<Vec<Option<String>>, HostError> {
        let served_pages: HashMap<_, _> = self.state().served_pages.iter().copied().collect();
        Ok(pages.iter().map(|page| served_pages.get(&*page.id).map(|&html| html.into())).collect())
    }

    async fn rules(&self, _: &SiteId) -> Result<Rules, HostError> {
        Ok(self.state().rules.map(|rules| rules()).unwrap_or_default())
    }
}

#[async_trait]
impl Receipts for Fake {
    async fn receipt(&self, _: &SiteId, key: &str) -> Result<Option<Receipt>, HostError> {
        Ok(self.state().receipts.get(key).cloned())
    }
}

#[async_trait]
impl Drafts for Fake {
    async fn create(&self, write: &Write, new: &NewEntity) -> Result<Receipt, WriteError> {
        let path = new.path.clone().unwrap_or(format!("/{}", slug(&new.title)));
        let id = 100 + self.state().revisions.len();
        let mut entity = Entity::new(id, path, &new.title, Status::Draft, 0);
        (entity.fields, entity.locale) = (new.fields.clone(), new.locale.clone());
        entity.kind = new.kind.clone().unwrap_or(entity.kind);
        self.save(write, &entity, Status::Draft)
    }

    async fn update(&self, write: &Write, edited: &Entity) -> Result<Receipt, WriteError> {
        self.save(write, edited, Status::Draft)
    }
}

#[async_trait]
impl Review for Fake {
    async fn submit(&self, write: &Write, draft: &Entity) -> Result<Receipt, WriteError> {
        self.save(write, draft, Status::InReview)
    }
}

#[async_trait]
impl Workstreams for Fake {
    async fn add_to_workstream(
        &self,
        write: &Write,
        entity: &Entity,
        _: &str,
    ) -> Result<Receipt, WriteError> {
        self.write_idempotent(write, |_| write.receipt(entity.to_ref()))
    }
}

#[async_trait]
impl Comments for Fake {
    async fn comment(
        &self,
        write: &Write,
        entity: &Entity,
        new: &NewComment,
    ) -> Result<Receipt, WriteError> {
        self.write_idempotent(write, |state| {
            if !state.topics.insert((entity.id.clone(), new.topic.clone())) {
                return write.receipt(entity.to_ref());
            }
            state.comments.push((entity.id.clone(), Comment::new(write.actor.as_str(), &new.text)));
            write.receipt(entity.to_ref()).comment(state.comments.len())
        })
    }
}

#[async_trait]
impl Publishing for Fake {
    async fn publish(&self, write: &Write, draft: &Entity) -> Result<Receipt, WriteError> {
        self.save(write, draft, Status::Published)
    }
}
