//! An in-memory host with content types, and the faults that a test can inject.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use site_agent_tools::cms::schema::{Collection, Schema, Term};
use site_agent_tools::cms::{
    Content, Drafts, Entity, EntityPage, Filter, NewEntity, PageRequest, Publishing, Receipt,
    Receipts, Status, View, Write, WriteError,
};
use site_agent_tools::{AgentProfile, Host, HostError, SiteFacts, SiteId, UserId, async_trait};

use crate::site;

/// Changes an entity before it is stored.
pub type SaveHook = fn(&mut Entity);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    CreateStoresNothing,
    UpdateStoresNothing,
    GetEachOmitsField,
    PageSkipsEntity,
    PageRepeatsEntity,
    PagesNeverEnd,
    PageIncludesDrafts,
    TermFilterMatchesNothing,
    TermsIgnoreIds,
    TermsIgnoreNames,
    TermsFoldOnlyAscii,
    TermsUseOnlyTheFirstKey,
    TermsAreEmpty,
}

#[derive(Clone)]
pub struct TypedHost {
    pub schema: Schema,
    pub fault: Option<Fault>,
    /// A method, and the field that it does not store.
    pub dropped_field: Option<(&'static str, String)>,
    pub before_create: SaveHook,
    pub before_update: SaveHook,
    pub before_publish: SaveHook,
    /// Returns whether the host accepts a created or updated entity.
    pub is_valid: fn(&Entity) -> bool,
    pub uncreatable_kind: Option<&'static str>,
    /// Every revision, oldest first.
    pub revisions: Arc<Mutex<Vec<Entity>>>,
    receipts: Arc<Mutex<HashMap<String, Receipt>>>,
}

impl TypedHost {
    pub fn new(schema: Schema, entities: Vec<Entity>) -> Self {
        Self {
            schema,
            fault: None,
            dropped_field: None,
            before_create: |_| {},
            before_update: |_| {},
            before_publish: |_| {},
            is_valid: |_| true,
            uncreatable_kind: None,
            revisions: Arc::new(Mutex::new(entities)),
            receipts: Arc::default(),
        }
    }

    pub fn with_sample_site() -> Self {
        Self::new(site::build_schema(), site::build_entities())
    }

    pub fn with_fault(fault: Fault) -> Self {
        Self { fault: Some(fault), ..Self::with_sample_site() }
    }

    fn has_fault(&self, fault: Fault) -> bool {
        self.fault == Some(fault)
    }

    fn drop_field(&self, method: &str, entity: &mut Entity) {
        match self.dropped_field.as_ref().filter(|(faulty_method, _)| *faulty_method == method) {
            Some((_, name)) if name == "title" => entity.title.clear(),
            Some((_, name)) => drop(entity.fields.remove(name)),
            None => {}
        }
    }

    fn load_entities(&self, view: View) -> Vec<Entity> {
        let mut entities: Vec<Entity> = Vec::new();
        for revision in self.revisions.lock().iter() {
            if view == View::Latest || revision.status == Status::Published {
                entities.retain(|entity| entity.id != revision.id);
                entities.push(revision.clone());
            }
        }
        entities
    }

    fn find_entity(&self, view: View, id: &str) -> Option<Entity> {
        self.load_entities(view).into_iter().find(|entity| entity.id == id)
    }

    fn save_revision(
        &self,
        write: &Write,
        mut entity: Entity,
        status: Status,
        is_stored: bool,
    ) -> Result<Receipt, WriteError> {
        let mut receipts = self.receipts.lock();
        if receipts.contains_key(&write.idempotency.key) {
            return Err(WriteError::Unknown("duplicate idempotency key".into()));
        }
        if !(self.is_valid)(&entity) {
            return Err(WriteError::Rejected("invalid value".into()));
        }
        if entity.kind == "person" {
            entity.title = entity.text("name").into();
        }
        entity.status = status;
        entity.revision = (receipts.len() + 2).to_string();
        let receipt = write.receipt(entity.to_ref());
        receipts.insert(write.idempotency.key.clone(), receipt.clone());
        self.revisions.lock().extend(is_stored.then_some(entity));
        Ok(receipt)
    }
}

#[async_trait]
impl Host for TypedHost {
    async fn site(&self, _: &SiteId) -> Result<SiteFacts, HostError> {
        Ok(SiteFacts::new("Bakery").zone("Europe/Berlin".parse::<site_agent_core::Zone>()?))
    }

    async fn agent_user(&self, _: &SiteId, agent: &AgentProfile) -> Result<UserId, HostError> {
        Ok(format!("agent:{}", agent.id).into())
    }

    async fn authorize(
        &self,
        _: &SiteId,
        user: &UserId,
        _: &str,
        _: Option<&str>,
    ) -> Result<bool, HostError> {
        Ok(user.as_str() == "admin")
    }
}

#[async_trait]
impl Content for TypedHost {
    async fn list(&self, _: &SiteId, view: View, _: &Filter) -> Result<Vec<Entity>, HostError> {
        Ok(self.load_entities(view))
    }

    async fn list_page(
        &self,
        _: &SiteId,
        view: View,
        filter: &Filter,
        request: &PageRequest,
    ) -> Result<EntityPage, HostError> {
        let view = if self.has_fault(Fault::PageIncludesDrafts) { View::Latest } else { view };
        let mut entities = self.load_entities(view);
        let matches_nothing =
            self.has_fault(Fault::TermFilterMatchesNothing) && filter.term.is_some();
        entities.retain(|entity| filter.matches(entity) && !matches_nothing);
        let start = request.cursor.as_deref().map_or(Ok(0), str::parse)?;
        let next_start = match self.fault {
            Some(Fault::PageSkipsEntity) => start + request.limit + 1,
            Some(Fault::PageRepeatsEntity) => start + request.limit - 1,
            Some(Fault::PagesNeverEnd) => start,
            _ => start + request.limit,
        };
        let next_cursor = (next_start < entities.len()).then(|| next_start.to_string());
        let page = entities.into_iter().skip(start).take(request.limit);
        Ok(EntityPage::new(page.collect(), next_cursor))
    }

    async fn get(&self, _: &SiteId, view: View, id: &str) -> Result<Option<Entity>, HostError> {
        Ok(self.find_entity(view, id))
    }

    async fn get_each(
        &self,
        _: &SiteId,
        view: View,
        ids: &[&str],
    ) -> Result<Vec<Entity>, HostError> {
        let mut entities = self.load_entities(view);
        entities.retain(|entity| ids.contains(&entity.id.as_str()));
        if self.has_fault(Fault::GetEachOmitsField) {
            entities.iter_mut().for_each(|entity| entity.fields.retain(|name, _| name != "notes"));
        }
        Ok(entities)
    }

    async fn schema(&self, _: &SiteId) -> Result<Schema, HostError> {
        Ok(self.schema.clone())
    }

    async fn terms(
        &self,
        _: &SiteId,
        collection: &Collection,
        keys: &[&str],
    ) -> Result<Vec<Term>, HostError> {
        let is_match = |term: &Term, key: &str| match self.fault {
            Some(Fault::TermsIgnoreIds) => term.name.to_lowercase() == key.to_lowercase(),
            Some(Fault::TermsIgnoreNames) => term.id == key,
            Some(Fault::TermsFoldOnlyAscii) => {
                term.id == key || term.name.eq_ignore_ascii_case(key)
            }
            Some(Fault::TermsUseOnlyTheFirstKey) if key != keys[0] => false,
            _ => term.id == key || term.name.to_lowercase() == key.to_lowercase(),
        };
        let mut terms = site::list_terms(collection);
        terms.retain(|term| keys.is_empty() || keys.iter().any(|key| is_match(term, key)));
        terms.retain(|_| !self.has_fault(Fault::TermsAreEmpty));
        Ok(terms)
    }
}

#[async_trait]
impl Receipts for TypedHost {
    async fn receipt(&self, _: &SiteId, key: &str) -> Result<Option<Receipt>, HostError> {
        Ok(self.receipts.lock().get(key).cloned())
    }
}

#[async_trait]
impl Drafts for TypedHost {
    async fn create(&self, write: &Write, new: &NewEntity) -> Result<Receipt, WriteError> {
        let kind = new.kind.as_deref().unwrap_or("page");
        if self.uncreatable_kind == Some(kind) {
            return Err(WriteError::Rejected("only one is allowed".into()));
        }
        let mut entity = site::build_entity(self.revisions.lock().len() + 100, kind);
        entity.title.clone_from(&new.title);
        entity.fields.clone_from(&new.fields);
        (self.before_create)(&mut entity);
        self.drop_field("create", &mut entity);
        let is_stored = !self.has_fault(Fault::CreateStoresNothing);
        self.save_revision(write, entity, Status::Draft, is_stored)
    }

    async fn update(&self, write: &Write, edited: &Entity) -> Result<Receipt, WriteError> {
        edited.check_against(self.find_entity(View::Latest, &edited.id).as_ref())?;
        let mut entity = edited.clone();
        (self.before_update)(&mut entity);
        self.drop_field("update", &mut entity);
        let is_stored = !self.has_fault(Fault::UpdateStoresNothing);
        self.save_revision(write, entity, Status::Draft, is_stored)
    }
}

#[async_trait]
impl Publishing for TypedHost {
    async fn publish(&self, write: &Write, draft: &Entity) -> Result<Receipt, WriteError> {
        draft.check_against(self.find_entity(View::Latest, &draft.id).as_ref())?;
        let mut entity = draft.clone();
        (self.before_publish)(&mut entity);
        self.save_revision(write, entity, Status::Published, true)
    }
}
