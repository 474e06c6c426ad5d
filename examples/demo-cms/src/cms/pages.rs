//! Page operations that users perform directly, without an agent.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, anyhow, ensure};
use chrono::{DateTime, Utc};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use site_agent_tools::cms::{Content, Entity, Filter, Status, View, field};
use site_agent_tools::{Audience, Notice, Zone, permission};
use sqlx::{SqliteExecutor, SqlitePool};

use super::content_types::{BodyFormat, TAGS};
use super::events::{self, Actor};
use super::revision::is_revision_column;
use super::{Cms, Draft, Role, SITE, reading};

/// A row in a list of pages.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PageSummary {
    /// The page's id.
    pub id: String,
    /// Its URL path.
    pub path: String,
    /// Its content type, such as `page`, `post`, `event` or `article`.
    pub kind: String,
    /// The title of the newest revision that the reader may see.
    pub title: String,
    /// The status of that revision.
    pub status: Status,
    /// Its byline.
    pub owner: Option<String>,
    /// When it was saved or published.
    pub updated: Option<DateTime<Utc>>,
}

/// A page, with the details that the reader may read.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Page {
    /// Its summary fields.
    #[serde(flatten)]
    pub summary: PageSummary,
    /// The number of the revision that the title, `description` and `body` are from.
    pub revision: i64,
    /// The name of the person or agent that sent the draft to review.
    pub submitted_by: Option<String>,
    /// The summary for search engines.
    pub description: String,
    /// The body as stored: Markdown, HTML or JSON text. JSON is serialized as the document itself.
    #[serde(skip)]
    pub body: String,
    #[serde(rename = "body")]
    serialized_body: StoredValue,
    /// The content type's other fields.
    #[serde(serialize_with = "serialize_fields")]
    pub fields: BTreeMap<String, String>,
    /// Its language tag, unless it is the site's default.
    pub locale: Option<String>,
    /// The page that the import recorded it as a translation of.
    pub translation_of: Option<TranslationSource>,
    /// The fields after the title and description, as script-free HTML.
    #[serde(skip)]
    pub(crate) html: String,
    /// Its history, newest first.
    pub revisions: Vec<Revision>,
    /// The workstreams that its draft is in.
    pub workstreams: Vec<String>,
    /// Its comments, oldest first.
    pub comments: Vec<PageComment>,
}

/// The source of a translation.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TranslationSource {
    /// Its URL path.
    pub path: String,
    /// The number of its revision that the translation is current with.
    pub revision: i64,
}

/// A field's text. JSON is serialized verbatim, so its key order and numbers are unchanged.
#[derive(Debug, Clone, PartialEq)]
struct StoredValue {
    text: String,
    is_json: bool,
}

impl Serialize for StoredValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.is_json.then(|| serde_json::from_str::<&RawValue>(&self.text)) {
            Some(Ok(json)) => json.serialize(serializer),
            _ => self.text.serialize(serializer),
        }
    }
}

fn serialize_fields<S: Serializer>(
    fields: &BTreeMap<String, String>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(
        fields
            .iter()
            .map(|(name, text)| (name, StoredValue { text: text.clone(), is_json: name == TAGS })),
    )
}

/// Who saved one revision, and why.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Revision {
    /// Counts from 1.
    pub number: i64,
    /// The name of the person or agent, unless it was imported.
    pub author: Option<String>,
    /// The users on whose behalf an agent saved it.
    pub on_behalf_of: String,
    /// Its note.
    pub note: String,
}

/// A comment on a page.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PageComment {
    /// A user's name, or what a visitor typed after the word "Visitor".
    pub author: String,
    /// The comment's text.
    pub text: String,
}

impl Page {
    /// The history entry of [`revision`](Self::revision), if the reader may see the history.
    pub fn get_current_revision(&self) -> Option<&Revision> {
        self.revisions.iter().find(|revision| revision.number == self.revision)
    }
}

/// A write was refused because its target changed after the caller read it. Holds the message.
#[derive(Debug)]
pub(crate) struct RevisionConflict(pub String);

impl fmt::Display for RevisionConflict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for RevisionConflict {}

impl From<Entity> for PageSummary {
    fn from(entity: Entity) -> Self {
        let Entity { id, path, kind, title, status, owner, updated, .. } = entity;
        Self { id, path, kind, title, status, owner, updated }
    }
}

impl Cms {
    /// Every page that `reader` may see, by path.
    pub async fn list_pages(&self, reader: Role) -> Result<Vec<PageSummary>> {
        let pages = self.list(&SITE.into(), get_view_for_role(reader), &Filter::default()).await;
        Ok(pages.map_err(|error| anyhow!(error))?.into_iter().map(Into::into).collect())
    }

    /// Returns the page whose path or id is `path`. Fails if `reader` may read no such page.
    pub async fn get_page(&self, reader: Role, path: &str) -> Result<Page> {
        let entity = find_page(&self.pool, get_view_for_role(reader), path).await?;
        let id = entity.id.clone();
        let body = entity.text(field::BODY).to_owned();
        let is_json = BodyFormat::from_kind(&entity.kind).is_json();
        let mut fields = entity.fields.clone();
        fields.retain(|name, _| !is_revision_column(name));
        let mut page = Page {
            revision: entity.revision.parse()?,
            submitted_by: None,
            description: entity.text(field::DESCRIPTION).to_owned(),
            serialized_body: StoredValue { text: body.clone(), is_json },
            body,
            fields,
            locale: entity.locale.clone(),
            translation_of: find_translation_source(&self.pool, reader, &id).await?,
            html: crate::render::render_content(&self.pool, &entity).await?,
            summary: entity.into(),
            revisions: Vec::new(),
            workstreams: Vec::new(),
            comments: Vec::new(),
        };
        if reader.grants(permission::READ_DRAFTS) {
            page.revisions = list_revisions(&self.pool, &id).await?;
            let submitter = sqlx::query_scalar(
                "SELECT name FROM pages JOIN users ON users.id = submitted_by WHERE pages.id = ?",
            );
            page.submitted_by = submitter.bind(&id).fetch_optional(&self.pool).await?;
            let names = sqlx::query_scalar(
                "SELECT name FROM workstreams JOIN workstream_pages ON workstream = id WHERE page = ?",
            );
            page.workstreams = names.bind(&id).fetch_all(&self.pool).await?;
        }
        if reader.grants(permission::READ_COMMENTS) {
            page.comments = list_comments(&self.pool, &id).await?;
        }
        Ok(page)
    }

    /// Returns the drafts in review. Fails if `reader` may not read drafts.
    pub async fn get_review_queue(&self, reader: Role) -> Result<Vec<Page>> {
        require_permission(reader, permission::READ_DRAFTS)?;
        let mut queue = Vec::new();
        for page in self.list_pages(reader).await? {
            if page.status == Status::InReview {
                queue.push(self.get_page(reader, &page.id).await?);
            }
        }
        Ok(queue)
    }

    /// Publishes whichever revision of the draft at `path` is the newest. To publish what a person
    /// has read, use [`approve_revision`](Self::approve_revision).
    pub async fn approve(&self, editor: Role, path: &str) -> Result<()> {
        require_permission(editor, permission::PUBLISH)?;
        self.approve_revision(editor, path, self.get_page(editor, path).await?.revision).await
    }

    /// Publishes `revision` of the page at `path`.
    ///
    /// # Errors
    ///
    /// If `editor` may not publish, `revision` is not the newest, or it is already published.
    pub async fn approve_revision(&self, editor: Role, path: &str, revision: i64) -> Result<()> {
        require_permission(editor, permission::PUBLISH)?;
        let mut tx = self.begin().await?;
        let draft = find_page(&mut *tx, View::Latest, path).await?;
        ensure!(
            draft.revision == revision.to_string(),
            RevisionConflict(format!(
                "Nothing was published: you approved revision {revision} of {}, but the newest is \
                 revision {}. Read that one first.",
                draft.path, draft.revision
            ))
        );
        ensure!(
            draft.status != Status::Published,
            "`{}` is published and has no draft",
            draft.path
        );
        Draft::publish(&mut tx, draft.id.parse()?, Some(Utc::now().timestamp())).await?;
        events::record_publication(&mut tx, &draft, Actor::Person(editor)).await?;
        Ok(tx.commit().await?)
    }

    /// Locks a page against agents and the import, or unlocks it.
    pub async fn set_locked(&self, role: Role, path: &str, locked: bool) -> Result<()> {
        require_permission(role, permission::UPDATE)?;
        let page = find_page(&self.pool, View::Latest, path).await?;
        let lock = sqlx::query("UPDATE pages SET locked_by = ? WHERE id = ?");
        lock.bind(locked.then_some(role.name())).bind(page.id).execute(&self.pool).await?;
        Ok(())
    }

    /// Stores a visitor's comment on a published page. Only staff and their agents can read it.
    pub async fn add_visitor_comment(&self, path: &str, name: &str, text: &str) -> Result<()> {
        let mut tx = self.begin().await?;
        let page = find_page(&mut *tx, View::Published, path).await?;
        let insert = sqlx::query("INSERT INTO comments (page, visitor, text) VALUES (?, ?, ?)");
        insert.bind(&page.id).bind(name).bind(text).execute(&mut *tx).await?;
        events::record_comment(&mut tx, &page, text, Actor::Visitor).await?;
        Ok(tx.commit().await?)
    }

    /// The notices for `reader`, oldest first.
    pub async fn list_notices(&self, reader: Role) -> Result<Vec<Notice>> {
        let query = sqlx::query_scalar("SELECT notice FROM notices ORDER BY rowid");
        let rows: Vec<String> = query.fetch_all(&self.pool).await?;
        let notices = rows.iter().map(|json| serde_json::from_str(json));
        let mut notices: Vec<Notice> = notices.collect::<Result<_, _>>()?;
        notices.retain(|notice| match &notice.to {
            Audience::Person(id) => *id == reader.user(),
            Audience::Role(name) => Role::from_name(name) == Ok(reader),
            Audience::Admins => reader == Role::Admin,
        });
        Ok(notices)
    }

    /// Sets the time zone in which tasks run. A new site is in UTC.
    ///
    /// # Errors
    ///
    /// If `role` is not an admin.
    pub async fn set_zone(&self, role: Role, zone: &Zone) -> Result<()> {
        require_permission(role, site_agent_tools::permission::ADMIN)?;
        sqlx::query("UPDATE site SET zone = ?").bind(zone.to_string()).execute(&self.pool).await?;
        Ok(())
    }
}

pub(crate) fn get_view_for_role(reader: Role) -> View {
    if reader.grants(permission::READ_DRAFTS) { View::Latest } else { View::Published }
}

pub(super) fn require_permission(role: Role, permission: &str) -> Result<()> {
    ensure!(role.grants(permission), "the role `{}` lacks `{permission}`", role.name());
    Ok(())
}

pub(crate) async fn find_page(
    db: impl SqliteExecutor<'_>,
    view: View,
    path: &str,
) -> Result<Entity> {
    let entity = reading::find_entity(db, view, path).await?;
    entity.with_context(|| format!("there is no page at `{path}`"))
}

async fn find_translation_source(
    db: &SqlitePool,
    reader: Role,
    page_id: &str,
) -> sqlx::Result<Option<TranslationSource>> {
    let query = sqlx::query_as(
        "SELECT path, source_revision FROM translations JOIN pages ON id = source
         WHERE page = ? AND (? OR published IS NOT NULL)",
    );
    let query = query.bind(page_id).bind(reader.grants(permission::READ_DRAFTS));
    let source = query.fetch_optional(db).await?;
    Ok(source.map(|(path, revision)| TranslationSource { path, revision }))
}

async fn list_revisions(db: &SqlitePool, page: &str) -> sqlx::Result<Vec<Revision>> {
    let query = sqlx::query_as(
        "SELECT number, name, on_behalf_of, note FROM revisions LEFT JOIN users ON id = author
         WHERE page = ? ORDER BY number DESC",
    );
    let create_revision =
        |(number, author, on_behalf_of, note)| Revision { number, author, on_behalf_of, note };
    Ok(query.bind(page).fetch_all(db).await?.into_iter().map(create_revision).collect())
}

pub(super) async fn list_comments(db: &SqlitePool, page: &str) -> sqlx::Result<Vec<PageComment>> {
    let query = sqlx::query_as(
        "SELECT coalesce(name, 'Visitor ' || quote(visitor)), text
         FROM comments LEFT JOIN users ON users.id = author WHERE page = ? ORDER BY comments.id",
    );
    let rows = query.bind(page).fetch_all(db).await?;
    Ok(rows.into_iter().map(|(author, text)| PageComment { author, text }).collect())
}
