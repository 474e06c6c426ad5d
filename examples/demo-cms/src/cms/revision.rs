//! Revision writes that users, agents and the import share.

use std::collections::BTreeMap;

use site_agent_tools::cms::field;
use sqlx::SqliteConnection;

/// The next revision of a page.
#[derive(Default)]
pub(crate) struct Draft<'a> {
    pub title: &'a str,
    pub description: &'a str,
    pub body: &'a str,
    /// The values of the content type's fields. The description and the body in it are ignored.
    pub fields: Option<&'a BTreeMap<String, String>>,
    /// The byline. It defaults to the previous revision's, and then to the author's name.
    pub owner: Option<&'a str>,
    pub author: Option<&'a str>,
    pub on_behalf_of: &'a str,
    pub note: &'a str,
    pub saved_at: Option<i64>,
}

/// Whether the field `name` is a column of `revisions`, rather than a row of `revision_fields`.
pub(super) fn is_revision_column(name: &str) -> bool {
    matches!(name, field::TITLE | field::DESCRIPTION | field::BODY)
}

impl Draft<'_> {
    /// Saves this as the first revision of a new page, and returns the page's id.
    pub async fn create(
        &self,
        db: &mut SqliteConnection,
        path: &str,
        kind: &str,
    ) -> sqlx::Result<i64> {
        let insert =
            sqlx::query_scalar("INSERT INTO pages (path, kind) VALUES (?, ?) RETURNING id");
        let page_id = insert.bind(path).bind(kind).fetch_one(&mut *db).await?;
        self.save(db, page_id).await?;
        Ok(page_id)
    }

    /// Saves this as the latest revision of page `page_id`.
    pub async fn save(&self, db: &mut SqliteConnection, page_id: i64) -> sqlx::Result<()> {
        sqlx::query(
            "UPDATE pages SET latest = latest + 1 WHERE id = ?1;
             INSERT INTO revisions SELECT id, latest, ?2, ?3, ?4, ?5,
                coalesce(?6, (SELECT owner FROM revisions WHERE page = ?1 AND number = latest - 1),
                         (SELECT name FROM users WHERE id = ?2 AND latest = 1)),
                ?7, ?8, ?9, NULL
             FROM pages WHERE id = ?1",
        )
        .bind(page_id)
        .bind(self.author)
        .bind(self.on_behalf_of)
        .bind(self.note)
        .bind(self.saved_at)
        .bind(self.owner)
        .bind(self.title)
        .bind(self.description)
        .bind(self.body)
        .execute(&mut *db)
        .await?;
        let fields = self.fields.into_iter().flatten();
        for (name, value) in fields.filter(|(name, _)| !is_revision_column(name)) {
            let insert = sqlx::query(
                "INSERT INTO revision_fields SELECT id, latest, ?, ? FROM pages WHERE id = ?",
            );
            insert.bind(name).bind(value).bind(page_id).execute(&mut *db).await?;
        }
        Ok(())
    }

    /// Makes the latest revision of page `page_id` live, and takes it out of review and its workstreams.
    pub async fn publish(
        db: &mut SqliteConnection,
        page_id: i64,
        published_at: Option<i64>,
    ) -> sqlx::Result<()> {
        sqlx::query(
            "UPDATE pages SET published = latest, published_at = ?2, submitted_by = NULL WHERE id = ?1;
             DELETE FROM workstream_pages WHERE page = ?1",
        )
        .bind(page_id)
        .bind(published_at)
        .execute(&mut *db)
        .await?;
        Self::refresh(db, page_id).await
    }

    /// Reindexes the published revision of page `page_id`, and invalidates its cached HTML.
    pub async fn refresh(db: &mut SqliteConnection, page_id: i64) -> sqlx::Result<()> {
        let query = sqlx::query("DELETE FROM page_cache WHERE page = ?");
        query.bind(page_id).execute(&mut *db).await?;
        super::search::index_page(db, page_id).await
    }
}
