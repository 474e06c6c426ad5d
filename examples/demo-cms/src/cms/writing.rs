//! The toolkit's traits for changing content. Each write is idempotent by its key.

use serde_json::Value;
use site_agent_tools::cms::{
    Comments, Drafts, Entity, NewComment, NewEntity, Publishing, Receipt, Receipts, Review, View,
    Workstreams, Write, WriteError, field, slug,
};
use site_agent_tools::{HostError, SiteId, UserId, async_trait};
use sqlx::{SqliteConnection, SqliteExecutor};

use super::content_types::BUILT_IN_TYPES;
use super::events::{self, Actor};
use super::{Cms, Draft, host, reading, records, undo};

const MAX_SLUG_LENGTH: usize = 80;

impl Cms {
    /// Runs `change` and stores its receipt in one transaction, unless the key has a receipt.
    pub(crate) async fn write_once(
        &self,
        write: &Write,
        change: impl AsyncFnOnce(&mut SqliteConnection) -> Result<Receipt, WriteError>,
    ) -> Result<Receipt, WriteError> {
        self.get_pool(&write.site).map_err(|error| WriteError::Rejected(error.to_string()))?;
        let key = &write.idempotency.key;
        let mut tx = self.begin().await?;
        if let Some(receipt) = load_receipt(&mut *tx, key).await.map_err(WriteError::Unknown)? {
            return Ok(receipt);
        }
        let receipt = change(&mut tx).await?;
        let insert = sqlx::query("INSERT INTO receipts VALUES (?, ?)");
        insert.bind(key).bind(serde_json::to_string(&receipt)?).execute(&mut *tx).await?;
        tx.commit().await?;
        Ok(receipt)
    }

    /// [`write_once`](Self::write_once) for a page. Fails if the page no longer matches `expected`.
    async fn change_page(
        &self,
        write: &Write,
        expected: &Entity,
        change: impl AsyncFnOnce(&mut SqliteConnection, i64) -> Result<(), WriteError>,
    ) -> Result<Receipt, WriteError> {
        self.write_once(write, async move |db| {
            let page_id = check_unchanged(db, expected).await?;
            let before = undo::get_page_state(db, page_id).await?;
            change(db, page_id).await?;
            record_page_write(db, write, page_id, &before).await
        })
        .await
    }
}

async fn load_receipt(
    db: impl SqliteExecutor<'_>,
    key: &str,
) -> Result<Option<Receipt>, HostError> {
    let query = sqlx::query_scalar("SELECT receipt FROM receipts WHERE key = ?").bind(key);
    let json: Option<String> = query.fetch_optional(db).await?;
    Ok(json.as_deref().map(serde_json::from_str).transpose()?)
}

/// Returns the page's id, if it is unlocked and still at the revision of `expected`.
pub(crate) async fn check_unchanged(
    db: &mut SqliteConnection,
    expected: &Entity,
) -> Result<i64, WriteError> {
    match reading::find_entity(db, View::Latest, &expected.id).await? {
        Some(current) if current.locked => Err(WriteError::Locked),
        Some(current) if current.revision == expected.revision => Ok(current.id.parse()?),
        _ => Err(WriteError::Stale),
    }
}

/// Adds the write to the undo log, and returns its receipt.
pub(crate) async fn record_page_write(
    db: &mut SqliteConnection,
    write: &Write,
    page_id: i64,
    before: &Value,
) -> Result<Receipt, WriteError> {
    undo::record_page_change(db, write, page_id, before).await?;
    let entity = reading::find_entity(db, View::Latest, &page_id.to_string()).await?;
    Ok(write.receipt(entity.ok_or(sqlx::Error::RowNotFound)?.to_ref()))
}

pub(crate) async fn is_path_taken(db: &mut SqliteConnection, path: &str) -> sqlx::Result<bool> {
    let query = sqlx::query_scalar(
        "SELECT ?1 IN (SELECT path FROM pages) OR ?1 IN (SELECT path FROM routes)",
    );
    query.bind(path).fetch_one(db).await
}

/// The default parent path of a new page: `section`, or the actor's own section if they may not
/// write there.
async fn resolve_parent_path(
    db: &mut SqliteConnection,
    write: &Write,
    section: String,
) -> Result<String, WriteError> {
    let author = host::load_grant(db, &write.actor).await.map_err(WriteError::Unknown)?;
    let author_section =
        author.filter(|author| !author.covers_path(&section)).and_then(|author| author.section);
    Ok(author_section.unwrap_or(section))
}

async fn find_unused_path(
    db: &mut SqliteConnection,
    new: &NewEntity,
    parent_path: &str,
) -> Result<String, WriteError> {
    if let Some(path) = &new.path {
        let path = super::paths::escape_path(path);
        if is_path_taken(db, &path).await? {
            return Err(WriteError::Rejected(format!("`{path}` is taken. Leave `path` out.")));
        }
        return Ok(path);
    }
    let mut name = slug(&new.title);
    name.truncate(MAX_SLUG_LENGTH);
    let name = Some(name.trim_end_matches('-')).filter(|name| !name.is_empty()).unwrap_or("page");
    let mut path = format!("{parent_path}/{name}");
    let mut suffix = 1;
    while is_path_taken(db, &path).await? {
        suffix += 1;
        path = format!("{parent_path}/{name}-{suffix}");
    }
    Ok(path)
}

/// Returns the default section for pages of the content type `kind`.
async fn get_default_section(db: &mut SqliteConnection, kind: &str) -> Result<String, WriteError> {
    if BUILT_IN_TYPES.get_type(kind).is_some() {
        return Ok(String::new());
    }
    let custom_type = records::get_record(db, records::CONTENT_TYPE, kind).await?;
    let section = custom_type["section"].as_str().map(str::to_owned);
    section.ok_or_else(|| {
        WriteError::Rejected(format!("There is no kind `{kind}`. get_content_types lists them."))
    })
}

pub(crate) fn format_requesters(write: &Write) -> String {
    write.on_behalf_of.iter().map(UserId::as_str).collect::<Vec<_>>().join(", ")
}

pub(crate) fn create_attributed_draft<'a>(write: &'a Write, requesters: &'a str) -> Draft<'a> {
    Draft {
        author: Some(write.actor.as_str()),
        on_behalf_of: requesters,
        note: &write.note,
        saved_at: Some(write.at.timestamp()),
        ..Draft::default()
    }
}

#[async_trait]
impl Receipts for Cms {
    async fn receipt(&self, site: &SiteId, key: &str) -> Result<Option<Receipt>, HostError> {
        load_receipt(self.get_pool(site)?, key).await
    }
}

#[async_trait]
impl Drafts for Cms {
    async fn create(&self, write: &Write, new: &NewEntity) -> Result<Receipt, WriteError> {
        let get_field = |name: &str| new.fields.get(name).map_or("", String::as_str);
        let description = get_field(field::DESCRIPTION);
        let body = get_field(field::BODY);
        let requesters = format_requesters(write);
        let draft = Draft {
            title: &new.title,
            description,
            body,
            fields: Some(&new.fields),
            ..create_attributed_draft(write, &requesters)
        };
        self.write_once(write, async move |db| {
            let kind = new.kind.as_deref().unwrap_or("page");
            let section = get_default_section(db, kind).await?;
            let parent_path = resolve_parent_path(db, write, section).await?;
            let path = find_unused_path(db, new, &parent_path).await?;
            let page_id = draft.create(db, &path, kind).await?;
            let locale = sqlx::query("UPDATE pages SET locale = ? WHERE id = ?");
            locale.bind(&new.locale).bind(page_id).execute(&mut *db).await?;
            record_page_write(db, write, page_id, &Value::Null).await
        })
        .await
    }

    async fn update(&self, write: &Write, edited: &Entity) -> Result<Receipt, WriteError> {
        let description = edited.text(field::DESCRIPTION);
        let body = edited.text(field::BODY);
        let requesters = format_requesters(write);
        let draft = Draft {
            title: &edited.title,
            description,
            body,
            fields: Some(&edited.fields),
            ..create_attributed_draft(write, &requesters)
        };
        self.change_page(write, edited, async move |db, page_id| {
            crate::blocks::reject_text_edit(db, edited).await?;
            Ok(draft.save(db, page_id).await?)
        })
        .await
    }
}

#[async_trait]
impl Review for Cms {
    async fn submit(&self, write: &Write, draft: &Entity) -> Result<Receipt, WriteError> {
        self.change_page(write, draft, async move |db, page_id| {
            // Publishing keeps the revision's number, so it may have happened since the read.
            let submit = sqlx::query(
                "UPDATE pages SET submitted_by = ? WHERE id = ? AND latest IS NOT published",
            );
            let result = submit.bind(write.actor.as_str()).bind(page_id).execute(&mut *db).await?;
            if result.rows_affected() == 0 {
                return Err(WriteError::Stale);
            }
            Ok(())
        })
        .await
    }
}

#[async_trait]
impl Workstreams for Cms {
    async fn add_to_workstream(
        &self,
        write: &Write,
        draft: &Entity,
        name: &str,
    ) -> Result<Receipt, WriteError> {
        self.change_page(write, draft, async move |db, page_id| {
            let insert = sqlx::query(
                "INSERT OR IGNORE INTO workstreams (name) VALUES (?1);
                 INSERT OR IGNORE INTO workstream_pages SELECT ?2, id FROM workstreams WHERE name = ?1",
            );
            insert.bind(name).bind(page_id).execute(&mut *db).await?;
            Ok(())
        })
        .await
    }
}

#[async_trait]
impl Comments for Cms {
    async fn comment(
        &self,
        write: &Write,
        entity: &Entity,
        new: &NewComment,
    ) -> Result<Receipt, WriteError> {
        self.write_once(write, async move |db| {
            let comment: Option<i64> = sqlx::query_scalar(
                "INSERT INTO comments (page, author, text, topic, live, run)
                 SELECT id, ?2, ?3, ?4, published, ?5 FROM pages WHERE id = ?1 AND NOT EXISTS
                    (SELECT 1 FROM comments
                     WHERE page = ?1 AND author = ?2 AND topic = ?4 AND live IS published)
                 RETURNING id",
            )
            .bind(entity.id.parse::<i64>()?)
            .bind(write.actor.as_str())
            .bind(&new.text)
            .bind(&new.topic)
            .bind(write.run.as_str())
            .fetch_optional(&mut *db)
            .await?;
            if comment.is_some() {
                events::record_comment(db, entity, &new.text, Actor::Run(write)).await?;
            }
            Ok(comment.into_iter().fold(write.receipt(entity.to_ref()), Receipt::comment))
        })
        .await
    }
}

#[async_trait]
impl Publishing for Cms {
    async fn publish(&self, write: &Write, draft: &Entity) -> Result<Receipt, WriteError> {
        self.change_page(write, draft, async move |db, page_id| {
            Draft::publish(db, page_id, Some(write.at.timestamp())).await?;
            Ok(events::record_publication(db, draft, Actor::Run(write)).await?)
        })
        .await
    }
}
