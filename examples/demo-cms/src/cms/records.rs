//! Site configuration: small JSON values, keyed by kind and name.

use chrono::{DateTime, Utc};
use serde::de::DeserializeOwned;
use serde_json::Value;
use site_agent_tools::cms::Write;
use site_agent_tools::{EntityRef, UserId};
use sqlx::{SqliteConnection, SqliteExecutor};

pub(crate) const SETTING: &str = "setting";
pub(crate) const MENU: &str = "menu";
pub(crate) const FORM: &str = "form";
pub(crate) const CONTENT_TYPE: &str = "content_type";
pub(crate) const MODULE: &str = "module";

pub(crate) struct Record {
    pub name: String,
    pub value: Value,
    /// The name of whoever saved it last.
    pub owner: Option<String>,
    pub updated: Option<DateTime<Utc>>,
}

pub(crate) fn parse_json<T: DeserializeOwned>(json: &str) -> sqlx::Result<T> {
    serde_json::from_str(json).map_err(|error| sqlx::Error::Decode(error.into()))
}

pub(crate) async fn list_records(
    db: impl SqliteExecutor<'_>,
    kind: &str,
) -> sqlx::Result<Vec<Record>> {
    let query = sqlx::query_as(
        "SELECT records.name, value, users.name, saved_at
         FROM records LEFT JOIN users ON id = saved_by WHERE kind = ? ORDER BY 1",
    );
    let decode_record = |(name, json, owner, saved_at): (String, String, _, Option<i64>)| {
        let updated = saved_at.and_then(DateTime::from_timestamp_secs);
        Ok(Record { name, value: parse_json(&json)?, owner, updated })
    };
    query.bind(kind).fetch_all(db).await?.into_iter().map(decode_record).collect()
}

/// Returns the record's value, or null if it does not exist.
pub(crate) async fn get_record(
    db: impl SqliteExecutor<'_>,
    kind: &str,
    name: &str,
) -> sqlx::Result<Value> {
    let query = sqlx::query_scalar("SELECT value FROM records WHERE kind = ? AND name = ?");
    let json: Option<String> = query.bind(kind).bind(name).fetch_optional(db).await?;
    json.as_deref().map_or(Ok(Value::Null), parse_json)
}

/// Saves `value`, or deletes the record if `value` is null. Clears the page cache, since any page
/// may render the record.
pub(crate) async fn put_record(
    db: &mut SqliteConnection,
    kind: &str,
    name: &str,
    value: &Value,
    saved: Option<(&UserId, DateTime<Utc>)>,
) -> sqlx::Result<()> {
    sqlx::query(
        "DELETE FROM page_cache;
         DELETE FROM records WHERE kind = ?1 AND name = ?2;
         INSERT INTO records SELECT ?1, ?2, ?3, ?4, ?5 WHERE ?3 != 'null'",
    )
    .bind(kind)
    .bind(name)
    .bind(value.to_string())
    .bind(saved.map(|(user, _)| user.as_str()))
    .bind(saved.map(|(_, saved_at)| saved_at.timestamp()))
    .execute(db)
    .await
    .map(drop)
}

/// Like [`put_record`], but also logs the write as a change to `entity`, so that it can be undone.
pub(super) async fn change_record(
    db: &mut SqliteConnection,
    write: &Write,
    entity: &EntityRef,
    (kind, name): (&str, &str),
    value: &Value,
) -> sqlx::Result<()> {
    let before = get_record(&mut *db, kind, name).await?;
    super::undo::record_change(db, write, &entity.id, (kind, name), &before, value).await?;
    put_record(db, kind, name, value, Some((&write.actor, write.at))).await
}
