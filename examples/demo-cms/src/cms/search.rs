//! Full-text search of published pages, by FTS5 over the toolkit's search terms.

use std::collections::BTreeSet;

use site_agent_tools::cms::{Document, Search, View, extract_search_terms, field, keywords};
use site_agent_tools::{HostError, SiteId, async_trait};
use sqlx::SqliteConnection;

use super::settings::LOCALES;
use super::{Cms, reading};
use crate::render::list_tag_names;

/// Increment it when the terms of a text or the tables below change, to rebuild the index.
const INDEX_VERSION: i64 = 2;

/// The row id of `search` is the page's. Its columns are terms separated by spaces, which the
/// `ascii` tokenizer leaves unchanged. `search_locales` lists the locales that they were stemmed in.
const INDEX_SCHEMA: &str = "
    DROP TABLE IF EXISTS search;
    DROP TABLE IF EXISTS search_locales;
    CREATE VIRTUAL TABLE search USING fts5(
        title, description, body, tokenize = 'ascii', content = '', contentless_delete = 1
    );
    CREATE TABLE search_locales (locale TEXT PRIMARY KEY);";

#[async_trait]
impl Search for Cms {
    async fn search(
        &self,
        site: &SiteId,
        query: &str,
        limit: usize,
    ) -> Result<Vec<String>, HostError> {
        let pool = self.get_pool(site)?;
        let locales: Vec<String> =
            sqlx::query_scalar("SELECT locale FROM search_locales").fetch_all(pool).await?;
        let expression = build_match_expression(query, &locales);
        if expression.is_empty() {
            return Ok(Vec::new());
        }
        let query = sqlx::query_scalar(
            "SELECT CAST(rowid AS TEXT) FROM search WHERE search MATCH ?
             ORDER BY bm25(search, 10.0, 3.0, 1.0), rowid LIMIT ?",
        );
        Ok(query.bind(expression).bind(i64::try_from(limit)?).fetch_all(pool).await?)
    }
}

/// Creates the index from the published pages, unless it exists at [`INDEX_VERSION`].
pub(super) async fn migrate_index(db: &mut SqliteConnection) -> sqlx::Result<()> {
    let version = sqlx::query_scalar("SELECT version FROM search_version");
    if version.fetch_optional(&mut *db).await? == Some(INDEX_VERSION) {
        return Ok(());
    }
    sqlx::raw_sql(INDEX_SCHEMA).execute(&mut *db).await?;
    let page_ids = sqlx::query_scalar("SELECT id FROM pages WHERE published IS NOT NULL");
    for page_id in page_ids.fetch_all(&mut *db).await? {
        index_page(db, page_id).await?;
    }
    let update = sqlx::query("DELETE FROM search_version; INSERT INTO search_version VALUES (?)");
    update.bind(INDEX_VERSION).execute(db).await.map(drop)
}

/// Indexes the published revision of page `page_id`, or removes the page if it has none. Call it
/// also after a change of the page's locale.
pub(super) async fn index_page(db: &mut SqliteConnection, page_id: i64) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM search WHERE rowid = ?").bind(page_id).execute(&mut *db).await?;
    let id = page_id.to_string();
    let entity = reading::find_entity(&mut *db, View::Published, &id).await?;
    // `find_entity` falls back to the page whose path is `id`.
    let Some(entity) = entity.filter(|entity| entity.id == id) else { return Ok(()) };
    let document = Document::of(&entity);
    let mut body = document.text;
    for alt_text in document.images.iter().filter_map(|image| image.alt.as_deref()) {
        body.extend(["\n", alt_text]);
    }
    for tag_name in list_tag_names(&mut *db, &entity).await? {
        body.extend(["\n", &tag_name]);
    }
    let locale = entity.locale.as_deref().unwrap_or(LOCALES[0]);
    sqlx::query(
        "INSERT INTO search (rowid, title, description, body) VALUES (?1, ?2, ?3, ?4);
         INSERT OR IGNORE INTO search_locales VALUES (?5)",
    )
    .bind(page_id)
    .bind(join_terms(&entity.title, locale))
    .bind(join_terms(entity.text(field::DESCRIPTION), locale))
    .bind(join_terms(&body, locale))
    .bind(locale)
    .execute(db)
    .await
    .map(drop)
}

fn join_terms(text: &str, locale: &str) -> String {
    extract_search_terms(text, Some(locale)).join(" ")
}

/// Builds an FTS5 query that matches any keyword of `query`, as stemmed in any of `locales`. Each
/// phrase is quoted and contains no quote, so none is parsed as syntax.
fn build_match_expression(query: &str, locales: &[String]) -> String {
    let phrases: BTreeSet<_> = keywords(query)
        .iter()
        .flat_map(|keyword| locales.iter().map(|locale| join_terms(keyword, locale)))
        .filter(|phrase| !phrase.is_empty())
        .collect();
    phrases.iter().map(|phrase| format!("\"{phrase}\"")).collect::<Vec<_>>().join(" OR ")
}
