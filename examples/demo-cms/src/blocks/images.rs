//! The image library, and the images that a chat has staged.

use std::collections::BTreeSet;

use serde_json::json;
use site_agent_tools::authoring::{Inspiration, Media, Staged, Wanted};
use site_agent_tools::cms::WriteError;
use site_agent_tools::{HostError, SiteId, ThreadId, async_trait};
use sqlx::{SqliteConnection, SqlitePool};

use crate::Cms;

fn create_media((id, alt): (String, String)) -> Media {
    Media { url: format!("/pictures/{id}"), id, alt }
}

pub(super) async fn find_media(
    db: &SqlitePool,
    media_query: Wanted<'_>,
) -> Result<Vec<Media>, HostError> {
    let query = match media_query {
        Wanted::Ids(ids) => sqlx::query_as(
            "SELECT id, alt FROM pictures WHERE id IN (SELECT value FROM json_each(?))",
        )
        .bind(json!(ids).to_string()),
        Wanted::Matching(words) => sqlx::query_as(
            "SELECT id, alt FROM pictures WHERE in_library ORDER BY
                (SELECT count(*) FROM json_each(?) WHERE instr(lower(alt), lower(value))) DESC,
                pictures.rowid DESC
             LIMIT 30",
        )
        .bind(json!(Vec::from_iter(words.split_whitespace())).to_string()),
    };
    Ok(query.fetch_all(db).await?.into_iter().map(create_media).collect())
}

/// Moves `ids` to the library. Fails with `Stale` if one has been discarded.
pub(super) async fn move_to_library(
    db: &mut SqliteConnection,
    ids: &BTreeSet<String>,
) -> Result<(), WriteError> {
    let update = sqlx::query(
        "UPDATE pictures SET in_library = 1 WHERE id IN (SELECT value FROM json_each(?))",
    );
    let updated_count = update.bind(json!(ids).to_string()).execute(db).await?.rows_affected();
    if updated_count == ids.len() as u64 { Ok(()) } else { Err(WriteError::Stale) }
}

#[async_trait]
impl Inspiration for Cms {
    async fn stage(&self, site: &SiteId, staged: &Staged) -> Result<Media, HostError> {
        self.get_pool(site)?;
        let mut tx = self.begin().await?;
        let insert = sqlx::query_as(
            "INSERT OR IGNORE INTO pictures VALUES (?1, ?2, 0, ?3, ?4);
             INSERT OR IGNORE INTO staged_pictures VALUES (?1, ?5);
             SELECT id, alt FROM pictures WHERE id = ?1",
        )
        .bind(&staged.digest)
        .bind(&staged.alt)
        .bind(staged.image.media_type())
        .bind(staged.image.bytes())
        .bind(staged.thread.as_str());
        let row = insert.fetch_one(&mut *tx).await?;
        tx.commit().await?;
        Ok(create_media(row))
    }

    async fn discard_staged(
        &self,
        site: &SiteId,
        thread: &ThreadId,
        retained_ids: &[&str],
    ) -> Result<(), HostError> {
        let delete = sqlx::query(
            "DELETE FROM staged_pictures
             WHERE thread = ?1 AND picture NOT IN (SELECT value FROM json_each(?2));
             DELETE FROM pictures WHERE NOT in_library AND id NOT IN (SELECT picture FROM staged_pictures)",
        );
        delete
            .bind(thread.as_str())
            .bind(json!(retained_ids).to_string())
            .execute(self.get_pool(site)?)
            .await?;
        Ok(())
    }
}

impl Cms {
    /// Returns the media type and bytes of the image at `/pictures/{id}`. `id` is the digest of the
    /// bytes, so the URL of a staged image cannot be guessed.
    ///
    /// # Errors
    ///
    /// When the database fails.
    pub async fn get_image(&self, id: &str) -> anyhow::Result<Option<(String, Vec<u8>)>> {
        let query = sqlx::query_as("SELECT media_type, bytes FROM pictures WHERE id = ?");
        Ok(query.bind(id).fetch_optional(&self.pool).await?)
    }
}
