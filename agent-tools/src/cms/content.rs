//! The interface that a host implements to have its content read.

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use super::entity::{Entity, Status, site_path};
use super::schema::content_type::Schema;
use super::schema::reference::{Collection, Term};
use crate::host::HostError;
use crate::id::SiteId;

/// Which revision of an entity to load.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// The one that visitors see. An entity that has none is omitted.
    Published,
    /// The newest, whether or not it is published.
    Latest,
}

/// Which entities a list should hold. The tools apply it again, so a host need only use the parts
/// that save it work. [`Content::list`] receives only `section`, `since` and `before`.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Filter {
    /// Only those at or below this [path](site_path).
    pub section: Option<String>,
    /// Only those updated at or after this time.
    pub since: Option<DateTime<Utc>>,
    /// Only those updated before this time.
    pub before: Option<DateTime<Utc>>,
    /// Only those of this [content type](Entity::kind).
    pub kind: Option<String>,
    /// Only those with this [language tag](Entity::locale), in any letter case. It is never the
    /// site's default.
    pub locale: Option<String>,
    /// Only those with one of these statuses, unless there are none.
    pub statuses: Vec<Status>,
    /// Only those with this taxonomy's name and term's id in any field, at any depth.
    /// [`matches`](Self::matches) ignores it, since a list has no fields.
    pub term: Option<(String, String)>,
}

impl Filter {
    /// Whether `entity` belongs in the list. One with no update time is in no period.
    pub fn matches(&self, entity: &Entity) -> bool {
        let is_in_section = |section: &str| {
            let path = site_path(&entity.path);
            let rest = path.strip_prefix(section.trim_end_matches('/'));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let has_locale =
            |tag: &str| entity.locale.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(tag));
        self.section.as_deref().is_none_or(is_in_section)
            && self.contains_time(entity.updated)
            && self.kind.as_ref().is_none_or(|kind| *kind == entity.kind)
            && self.locale.as_deref().is_none_or(has_locale)
            && (self.statuses.is_empty() || self.statuses.contains(&entity.status))
    }

    pub(super) fn contains_time(&self, time: Option<DateTime<Utc>>) -> bool {
        self.since.is_none_or(|since| time.is_some_and(|time| time >= since))
            && self.before.is_none_or(|before| time.is_some_and(|time| time < before))
    }

    pub(super) fn from_section(section: Option<&str>) -> Self {
        Self { section: section.map(site_path).filter(|path| path != "/"), ..Self::default() }
    }
}

/// Which page [`Content::list_page`] should return.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PageRequest {
    /// The preferred number of entities, at least 1. A page may have more or fewer.
    pub limit: usize,
    /// The [`next_cursor`](EntityPage::next_cursor) of the previous page. `None` for the first.
    pub cursor: Option<String>,
}

impl PageRequest {
    /// A request with these fields.
    pub fn new(limit: usize, cursor: Option<String>) -> Self {
        Self { limit, cursor }
    }
}

/// One page of a list of entities.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct EntityPage {
    /// Its entities, which need no [`fields`](Entity::fields).
    pub entities: Vec<Entity>,
    /// Any text by which the host finds the next page, such as the last id. `None` ends the list.
    pub next_cursor: Option<String>,
}

impl EntityPage {
    /// A page with these fields.
    pub fn new(entities: Vec<Entity>, next_cursor: Option<String>) -> Self {
        Self { entities, next_cursor }
    }
}

/// A comment on an entity, by staff, an agent or a visitor.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Comment {
    /// Who left it, by name.
    pub author: String,
    /// What it says, as plain text.
    pub text: String,
}

impl Comment {
    /// A comment with these fields.
    pub fn new(author: impl Into<String>, text: impl Into<String>) -> Self {
        Self { author: author.into(), text: text.into() }
    }
}

/// Loads content. Check no permissions here: the tools do.
#[async_trait]
pub trait Content: Send + Sync + 'static {
    /// Every entity that matches, in any order. Their [`fields`](Entity::fields) are not used, so
    /// leave them out.
    async fn list(
        &self,
        site: &SiteId,
        view: View,
        filter: &Filter,
    ) -> Result<Vec<Entity>, HostError>;

    /// One page of the entities that match, in any order in which each is on exactly one page. The
    /// tools list only through this method, so override it on a large site. The default returns all
    /// of [`list`](Self::list) as one page.
    async fn list_page(
        &self,
        site: &SiteId,
        view: View,
        filter: &Filter,
        _request: &PageRequest,
    ) -> Result<EntityPage, HostError> {
        // `list` may call `Filter::matches` before it has set an entity's kind, locale or status.
        let Filter { section, since, before, .. } = filter.clone();
        let filter = Filter { section, since, before, ..Filter::default() };
        Ok(EntityPage::new(self.list(site, view, &filter).await?, None))
    }

    /// One entity with its fields. `id` is the model's own text: an id or a path.
    async fn get(&self, site: &SiteId, view: View, id: &str) -> Result<Option<Entity>, HostError>;

    /// Those of `ids` that exist, in any order. Override it to use one query.
    async fn get_each(
        &self,
        site: &SiteId,
        view: View,
        ids: &[&str],
    ) -> Result<Vec<Entity>, HostError> {
        let mut entities = Vec::with_capacity(ids.len());
        for id in ids {
            entities.extend(self.get(site, view, id).await?);
        }
        Ok(entities)
    }

    /// The site's content types. It is called for each tool call that loads fields, so cache one
    /// that is expensive to build. The default has none: every field is then text.
    async fn schema(&self, _site: &SiteId) -> Result<Schema, HostError> {
        Ok(Schema::default())
    }

    /// The members of `collection` whose id, or name in any letter case, is one of `keys`.
    /// Returning others too is harmless. With no `keys`, return them all, or the first few hundred
    /// of a large collection. The default has none.
    async fn terms(
        &self,
        _site: &SiteId,
        _collection: &Collection,
        _keys: &[&str],
    ) -> Result<Vec<Term>, HostError> {
        Ok(Vec::new())
    }

    /// Whether the site serves a file, a redirect or anything else at the [`path`](site_path).
    /// The answer for an entity's own path is not used. A write is refused if it adds a link to a
    /// path with neither. The default is `true`, which refuses none.
    async fn has_route(&self, _site: &SiteId, _path: &str) -> Result<bool, HostError> {
        Ok(true)
    }

    /// The comments on an entity, oldest first. The default has none.
    async fn comments(&self, _site: &SiteId, _id: &str) -> Result<Vec<Comment>, HostError> {
        Ok(Vec::new())
    }

    /// Those of `ids` that have a comment whose [`author`](Comment::author) is `author`, in any
    /// order. Override it to use one query.
    async fn commented_by(
        &self,
        site: &SiteId,
        author: &str,
        ids: &[&str],
    ) -> Result<Vec<String>, HostError> {
        let mut commented_ids = Vec::new();
        for &id in ids {
            if self.comments(site, id).await?.iter().any(|comment| comment.author == author) {
                commented_ids.push(id.to_owned());
            }
        }
        Ok(commented_ids)
    }
}

/// Finds published content.
#[async_trait]
pub trait Search: Content {
    /// The ids of up to `limit` entities whose published text best matches `query`, best first.
    /// Fewer than `limit` means that there are no more.
    ///
    /// `query` is any text, often a whole question, so never treat it as query syntax:
    /// [`keywords`](super::keywords) picks its words, and
    /// [`extract_search_terms`](super::extract_search_terms) analyzes them and the indexed text. The
    /// tool extracts the snippets itself.
    async fn search(
        &self,
        site: &SiteId,
        query: &str,
        limit: usize,
    ) -> Result<Vec<String>, HostError>;
}
