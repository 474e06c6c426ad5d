//! The undo log: records the state before and after each write, and restores it.

use std::collections::BTreeMap;

use chrono::Utc;
use serde_json::Value;
use site_agent_tools::cms::Write;
use site_agent_tools::{Effect, HostError, Undo, Undone};
use sqlx::SqliteConnection;

use super::{Cms, Draft, modules, records};

const PAGE: &str = "page";

/// Returns every property of the page that a write can change, or null if it does not exist. A
/// restored revision is identified by its original number, so that runs can be undone in sequence.
pub(crate) async fn get_page_state(db: &mut SqliteConnection, page_id: i64) -> sqlx::Result<Value> {
    let query = sqlx::query_scalar(
        "SELECT json_object(
            'latest', (SELECT coalesce(copy_of, number) FROM revisions WHERE page = id AND number = latest),
            'published', (SELECT coalesce(copy_of, number) FROM revisions WHERE page = id AND number = published),
            'published_at', published_at, 'submitted_by', submitted_by, 'locked_by', locked_by,
            'workstreams', json((SELECT json_group_array(workstream) FROM workstream_pages WHERE page = id)))
         FROM pages WHERE id = ?",
    );
    let json: Option<String> = query.bind(page_id).fetch_optional(db).await?;
    json.as_deref().map_or(Ok(Value::Null), records::parse_json)
}

/// Records that `write` changed the page's [state](get_page_state) from `before` to its current
/// one.
pub(crate) async fn record_page_change(
    db: &mut SqliteConnection,
    write: &Write,
    page_id: i64,
    before: &Value,
) -> sqlx::Result<()> {
    let id = page_id.to_string();
    let after = get_page_state(db, page_id).await?;
    record_change(db, write, &id, (PAGE, &id), before, &after).await
}

pub(super) async fn record_change(
    db: &mut SqliteConnection,
    write: &Write,
    entity: &str,
    (kind, name): (&str, &str),
    before: &Value,
    after: &Value,
) -> sqlx::Result<()> {
    let insert = sqlx::query("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)");
    let insert = insert.bind(write.run.as_str()).bind(entity).bind(kind).bind(name);
    insert.bind(before.to_string()).bind(after.to_string()).execute(db).await.map(drop)
}

/// Stores `undo.key` only on success: a refused undo changes nothing, and a retry may succeed.
pub(super) async fn undo_once(cms: &Cms, undo: &Undo) -> Result<Undone, HostError> {
    let mut tx = cms.begin().await?;
    let insert_key = sqlx::query("INSERT OR IGNORE INTO undone VALUES (?)").bind(&undo.key);
    if insert_key.execute(&mut *tx).await?.rows_affected() == 0 {
        return Ok(Undone::Reversed);
    }
    let outcome = revert_changes(&mut tx, undo).await?;
    if outcome == Undone::Reversed {
        tx.commit().await?;
    }
    Ok(outcome)
}

async fn revert_changes(db: &mut SqliteConnection, undo: &Undo) -> Result<Undone, HostError> {
    if let [Effect::Commented { comment, .. }] = &undo.effects[..] {
        sqlx::query("DELETE FROM comments WHERE id = ?").bind(comment).execute(db).await?;
        return Ok(Undone::Reversed);
    }
    let query = sqlx::query_as(
        "SELECT kind, name, before, after FROM changes WHERE run = ? AND entity = ? ORDER BY rowid",
    );
    let changes: Vec<(String, String, String, String)> =
        query.bind(undo.run.as_str()).bind(&undo.entity.id).fetch_all(&mut *db).await?;
    if changes.is_empty() {
        return Ok(Undone::Cannot("the CMS has no record of what was there before".into()));
    }
    // For each record or page, its state before the run's first write and after its last.
    let mut spans = BTreeMap::new();
    for (kind, name, before, after) in &changes {
        let (_, final_state) = spans.entry((&**kind, &**name)).or_insert((before, before));
        if std::mem::replace(final_state, after) != before {
            return Ok(Undone::ChangedSince);
        }
    }
    for ((kind, name), (initial_state, final_state)) in spans {
        let initial_state: Value = records::parse_json(initial_state)?;
        let final_state: Value = records::parse_json(final_state)?;
        let current_state = match kind {
            PAGE => get_page_state(db, name.parse()?).await?,
            _ => records::get_record(&mut *db, kind, name).await?,
        };
        if current_state != final_state
            || initial_state.is_null() && is_in_use(db, undo, kind, name).await?
        {
            return Ok(Undone::ChangedSince);
        }
        match kind {
            PAGE => restore_page(db, undo, name.parse()?, &initial_state, &final_state).await?,
            _ => {
                records::put_record(db, kind, name, &initial_state, Some((&undo.by, Utc::now())))
                    .await?
            }
        }
    }
    Ok(if modules::has_missing_dependency(db).await? {
        Undone::ChangedSince
    } else {
        Undone::Reversed
    })
}

/// Whether deleting a record or page that the run created would also delete other users' data.
async fn is_in_use(
    db: &mut SqliteConnection,
    undo: &Undo,
    kind: &str,
    name: &str,
) -> sqlx::Result<bool> {
    let query = sqlx::query_scalar(
        "SELECT CASE ?1
            WHEN 'form' THEN EXISTS (SELECT 1 FROM submissions WHERE form = ?2)
            WHEN 'content_type' THEN EXISTS (SELECT 1 FROM pages WHERE kind = ?2)
            WHEN 'page' THEN EXISTS (SELECT 1 FROM comments WHERE page = ?2 AND run IS NOT ?3)
            ELSE 0 END",
    );
    query.bind(kind).bind(name).bind(undo.run.as_str()).fetch_one(db).await
}

/// Restores the old content as a new revision, so numbers are never reused and history is kept.
async fn restore_page(
    db: &mut SqliteConnection,
    undo: &Undo,
    page_id: i64,
    initial_state: &Value,
    final_state: &Value,
) -> sqlx::Result<()> {
    if initial_state.is_null() {
        let delete = sqlx::query(
            "DELETE FROM comments WHERE page = ?1; DELETE FROM workstream_pages WHERE page = ?1;
             DELETE FROM revisions WHERE page = ?1; DELETE FROM pages WHERE id = ?1",
        );
        delete.bind(page_id).execute(&mut *db).await?;
        return Draft::refresh(db, page_id).await;
    }
    if initial_state["latest"] != final_state["latest"] {
        let copy = sqlx::query(
            "UPDATE pages SET latest = latest + 1 WHERE id = ?1;
             INSERT INTO revisions
             SELECT id, latest, ?3, '', 'Undid an agent''s run', saved_at, owner, title, description, body, number
             FROM pages JOIN revisions ON page = id AND number = ?2 WHERE id = ?1;
             INSERT INTO revision_fields SELECT id, latest, name, value
             FROM pages JOIN revision_fields ON page = id AND number = ?2 WHERE id = ?1",
        );
        let copy = copy.bind(page_id).bind(initial_state["latest"].as_i64()).bind(undo.by.as_str());
        copy.execute(&mut *db).await?;
    }
    let restore = sqlx::query(
        "UPDATE pages SET published = iif(?2 ->> 'published' = ?2 ->> 'latest', latest, ?2 ->> 'published'),
            published_at = ?2 ->> 'published_at', submitted_by = ?2 ->> 'submitted_by' WHERE id = ?1;
         DELETE FROM workstream_pages WHERE page = ?1;
         INSERT INTO workstream_pages SELECT ?1, value FROM json_each(?2, '$.workstreams')",
    );
    restore.bind(page_id).bind(initial_state.to_string()).execute(&mut *db).await?;
    Draft::refresh(db, page_id).await
}
