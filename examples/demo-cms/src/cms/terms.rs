//! The tags and media items that fields refer to. A media item's id is its URL path.

use site_agent_tools::HostError;
use site_agent_tools::cms::schema::{Collection, Term};
use sqlx::SqlitePool;

use super::content_types::TAGS;
use super::paths::normalize_path;

/// The most media items in a list that has no keys.
const MAX_LISTED_MEDIA: i64 = 200;

pub(super) async fn find_terms(
    pool: &SqlitePool,
    collection: &Collection,
    keys: &[&str],
) -> Result<Vec<Term>, HostError> {
    match collection {
        Collection::Taxonomy(name) if name == TAGS => {
            let tags: Vec<(String, String)> =
                sqlx::query_as("SELECT id, name FROM tags ORDER BY name").fetch_all(pool).await?;
            Ok(tags.into_iter().map(|(id, name)| Term::new(id, name)).collect())
        }
        Collection::Media => {
            let query = sqlx::query_scalar(
                "SELECT path FROM routes WHERE target IS NULL AND (?1 = '[]' OR EXISTS
                    (SELECT 1 FROM json_each(?1) AS asked WHERE routes.path = asked.value
                     OR lower(substr(routes.path, -1 - length(asked.value))) = '/' || lower(asked.value)))
                 ORDER BY path LIMIT iif(?1 = '[]', ?2, -1)",
            );
            let query = query.bind(serde_json::to_string(keys)?).bind(MAX_LISTED_MEDIA);
            let paths: Vec<String> = query.fetch_all(pool).await?;
            let create_term =
                |path: &String| Term::new(path, path.rsplit('/').next().unwrap_or_default());
            Ok(paths.iter().map(create_term).collect())
        }
        _ => Ok(Vec::new()),
    }
}

/// Whether the permission target `target` is a term, as `tags/ID` or `media/ID`. The tools also
/// accept a page's path without its leading slash, so a page at that path takes precedence.
pub(super) async fn is_term_target(pool: &SqlitePool, target: &str) -> sqlx::Result<bool> {
    let Some((collection @ (TAGS | "media"), id)) = target.split_once('/') else {
        return Ok(false);
    };
    let query = sqlx::query_scalar(
        "SELECT ?3 NOT IN (SELECT path FROM pages) AND iif(?1 = 'media',
            ?2 IN (SELECT path FROM routes WHERE target IS NULL), ?2 IN (SELECT id FROM tags))",
    );
    query.bind(collection).bind(id).bind(normalize_path(target)).fetch_one(pool).await
}
