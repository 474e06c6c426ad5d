//! A host with content types and terms, which either pages its list or implements only `list`.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use serde_json::Value;
use site_agent_tools::cms::schema::{Collection, ContentType, Field, Schema, Term};
use site_agent_tools::cms::segments::{Html, LinkForm, Markdown, PlaceholderKind, ProseMirror};
use site_agent_tools::cms::{self, Content, Entity, EntityPage, Filter, PageRequest, Status, View};
use site_agent_tools::engine::BoundTool;
use site_agent_tools::{HostError, SiteId, async_trait};

use crate::fake::{CallResult, Fake};

/// Implements only the required methods of listing.
#[derive(Clone, Default)]
pub struct ListHost {
    pub schema: Schema,
    /// An id that is listed, but cannot be loaded.
    pub deleted_id: Option<&'static str>,
    published: BTreeMap<String, Entity>,
    latest: BTreeMap<String, Entity>,
}

/// Applies every condition of a `Filter`, and returns `page_size` entities at a time.
pub struct PagedHost {
    pub inner: ListHost,
    pub page_size: usize,
    pub ignores_cursor: bool,
}

pub struct Site {
    pub run: Arc<Fake>,
    tool: BoundTool,
}

pub fn build_schema() -> Schema {
    let page_link = LinkForm::new(PlaceholderKind::Link, "a", "id").when("linktype", "page");
    let image = LinkForm::new(PlaceholderKind::Image, "embed", "id");
    let html = Html::new()
        .link_form(page_link.prefix(LinkForm::ENTITY_PREFIX))
        .link_form(image.prefix(LinkForm::MEDIA_PREFIX));
    let card = [Field::line("caption"), Field::terms("tags", "tags"), Field::link("link")];
    let event_fields = [
        Field::line("venue"),
        Field::choice("audience", ["Families", "Adults"]),
        Field::terms("tags", "tags"),
        Field::term("category", "categories"),
        Field::entity("organiser", &[]),
        Field::media("photo"),
        Field::rich_text("body", Markdown::new()),
    ];
    let article_fields = [
        Field::object("seo", [Field::line("summary"), Field::line("api_key")]),
        Field::rich_text("intro", html.clone()),
        Field::rich_text("notes", ProseMirror::new()),
        Field::blocks("body", [Field::rich_text("text", html), Field::object("card", card)]),
    ];
    Schema::new([
        ContentType::new("event", event_fields),
        ContentType::new("article", article_fields),
    ])
}

pub fn build_entity(id: impl ToString, kind: &str, path: &str) -> Entity {
    let mut entity = Entity::new(id, path, "Title", Status::Published, 1);
    entity.kind = kind.into();
    entity
}

impl ListHost {
    /// `revisions` are oldest first.
    pub fn new(revisions: impl IntoIterator<Item = Entity>) -> Self {
        let mut host = Self { schema: build_schema(), ..Self::default() };
        for entity in revisions {
            if entity.status == Status::Published {
                host.published.insert(entity.id.clone(), entity.clone());
            }
            host.latest.insert(entity.id.clone(), entity);
        }
        host
    }

    fn get_view(&self, view: View) -> &BTreeMap<String, Entity> {
        if view == View::Published { &self.published } else { &self.latest }
    }
}

impl Site {
    pub fn new(host: impl Content) -> Self {
        let tool = cms::content().into_iter().find(|tool| tool.name() == "list_entities").unwrap();
        Self { run: Fake::with_revisions([]), tool: BoundTool::new(tool, Arc::new(host)).unwrap() }
    }

    pub fn with_revisions(revisions: impl IntoIterator<Item = Entity>) -> Self {
        Self::new(ListHost::new(revisions))
    }

    pub async fn list(&self, args: Value) -> CallResult {
        self.run.call_bound_tool(&self.tool, args).await
    }

    /// Returns the ids of a result of one page, separated by spaces.
    pub async fn list_ids(&self, args: Value) -> String {
        let result = self.list(args).await.json();
        let items = result["items"].as_array().unwrap();
        assert_eq!(result["total"], items.len());
        Vec::from_iter(items.iter().map(|item| item["id"].as_str().unwrap())).join(" ")
    }
}

fn build_summary(entity: &Entity) -> Entity {
    let mut summary = entity.clone();
    summary.fields.clear();
    summary
}

#[async_trait]
impl Content for ListHost {
    async fn list(
        &self,
        _: &SiteId,
        view: View,
        filter: &Filter,
    ) -> Result<Vec<Entity>, HostError> {
        // Filters before the kind, locale and status are known, as a host may.
        let is_match = |entity: &&Entity| {
            let mut partial = Entity::new(&entity.id, &entity.path, "", Status::Published, 1);
            partial.updated = entity.updated;
            filter.matches(&partial)
        };
        Ok(self.get_view(view).values().rev().filter(is_match).map(build_summary).collect())
    }

    async fn get(&self, _: &SiteId, view: View, id: &str) -> Result<Option<Entity>, HostError> {
        let entities = self.get_view(view);
        let entity = entities.get(id).or_else(|| entities.values().find(|page| page.path == id));
        Ok(entity.filter(|_| self.deleted_id != Some(id)).cloned())
    }

    async fn schema(&self, _: &SiteId) -> Result<Schema, HostError> {
        Ok(self.schema.clone())
    }

    async fn terms(
        &self,
        _: &SiteId,
        collection: &Collection,
        _: &[&str],
    ) -> Result<Vec<Term>, HostError> {
        let terms: &[_] = match &*collection.to_string() {
            "tags" => &[("t1", "Bread"), ("t2", "Cake"), ("t3", "News"), ("t4", "Merger")],
            "categories" => &[("c1", "News"), ("t2", "Courses")],
            _ => &[("m1", "oven.jpg")],
        };
        Ok(terms.iter().map(|&(id, name)| Term::new(id, name)).collect())
    }
}

#[async_trait]
impl Content for PagedHost {
    async fn list(&self, _: &SiteId, _: View, _: &Filter) -> Result<Vec<Entity>, HostError> {
        Err("`list` was called on a host that implements `list_page`".into())
    }

    async fn list_page(
        &self,
        _: &SiteId,
        view: View,
        filter: &Filter,
        request: &PageRequest,
    ) -> Result<EntityPage, HostError> {
        let cursor = request.cursor.clone().filter(|_| !self.ignores_cursor);
        let range = (cursor.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        let rows = self.inner.get_view(view).range(range).take(self.page_size);
        let rows = Vec::from_iter(rows.map(|(_, entity)| entity));
        let has_term = |entity: &Entity| {
            let mut values = entity.fields.values();
            filter.term.as_ref().is_none_or(|(_, id)| values.any(|value| value.contains(id)))
        };
        // Filtering after the limit makes some pages empty.
        let entities = rows.iter().filter(|entity| filter.matches(entity) && has_term(entity));
        let entities = entities.map(|entity| build_summary(entity)).collect();
        Ok(EntityPage::new(entities, rows.last().map(|entity| entity.id.clone())))
    }

    async fn get(&self, site: &SiteId, view: View, id: &str) -> Result<Option<Entity>, HostError> {
        self.inner.get(site, view, id).await
    }

    async fn get_each(
        &self,
        site: &SiteId,
        view: View,
        ids: &[&str],
    ) -> Result<Vec<Entity>, HostError> {
        assert!(ids.len() <= 100, "{} entities were loaded at once", ids.len());
        self.inner.get_each(site, view, ids).await
    }

    async fn schema(&self, site: &SiteId) -> Result<Schema, HostError> {
        self.inner.schema(site).await
    }

    async fn terms(
        &self,
        site: &SiteId,
        collection: &Collection,
        keys: &[&str],
    ) -> Result<Vec<Term>, HostError> {
        self.inner.terms(site, collection, keys).await
    }
}
