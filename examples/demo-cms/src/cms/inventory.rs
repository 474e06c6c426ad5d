//! The inventory of items other than pages, and form submissions.

use anyhow::{Result, ensure};
use chrono::{DateTime, Utc};
use serde_json::{Map, json};
use site_agent_tools::cms::{Filter, Inventory, InventoryItem, InventoryKind};
use site_agent_tools::{HostError, SiteId, async_trait};
use sqlx::SqlitePool;

use super::Cms;
use super::records::{self, CONTENT_TYPE, FORM, MENU, MODULE};
use super::role::{READ_MEDIA, READ_STRUCTURE, READ_SUBMISSIONS};

const MEDIA: &str = "media";
const SUBMISSION: &str = "submission";

#[async_trait]
impl Inventory for Cms {
    const KINDS: &'static [InventoryKind] = &[
        InventoryKind::new(MEDIA, READ_MEDIA),
        InventoryKind::new(MENU, READ_STRUCTURE).vouched(),
        InventoryKind::new(FORM, READ_STRUCTURE).vouched(),
        InventoryKind::new(SUBMISSION, READ_SUBMISSIONS),
        InventoryKind::new(CONTENT_TYPE, READ_STRUCTURE).vouched(),
        InventoryKind::new(MODULE, READ_STRUCTURE).vouched(),
    ];

    async fn items(
        &self,
        site: &SiteId,
        kind: &str,
        filter: &Filter,
    ) -> Result<Vec<InventoryItem>, HostError> {
        let pool = self.get_pool(site)?;
        let create_item = |record: records::Record| {
            let mut item = InventoryItem::new(
                &record.name,
                record.value["title"].as_str().unwrap_or(&record.name),
            );
            item.owner = record.owner;
            item.updated = record.updated;
            item.details = record.value;
            item
        };
        Ok(match kind {
            MEDIA => list_media(pool).await?,
            SUBMISSION => list_submissions(pool, filter).await?,
            _ => records::list_records(pool, kind).await?.into_iter().map(create_item).collect(),
        })
    }
}

async fn list_media(pool: &SqlitePool) -> sqlx::Result<Vec<InventoryItem>> {
    let query = sqlx::query_as("SELECT path, bytes FROM routes WHERE target IS NULL");
    let create_item = |(path, bytes): (String, i64)| {
        let name = path.rsplit('/').next().unwrap_or_default();
        let mut item = InventoryItem::new(&path, name);
        item.group = name.rsplit_once('.').map(|(_, extension)| extension.to_lowercase());
        item.details = json!({"bytes": bytes});
        item
    };
    Ok(query.fetch_all(pool).await?.into_iter().map(create_item).collect())
}

async fn list_submissions(pool: &SqlitePool, filter: &Filter) -> sqlx::Result<Vec<InventoryItem>> {
    let query = sqlx::query_as(
        "SELECT id, form, received_at, answers FROM submissions WHERE received_at >= ?",
    );
    let create_item = |(id, form, received_at, answers): (i64, String, i64, String)| {
        let mut item = InventoryItem::new(id, format!("Submission {id}"));
        item.group = Some(form);
        item.updated = DateTime::from_timestamp_secs(received_at);
        item.details = records::parse_json(&answers)?;
        Ok(item)
    };
    let since = filter.since.map_or(i64::MIN, |since| since.timestamp());
    query.bind(since).fetch_all(pool).await?.into_iter().map(create_item).collect()
}

impl Cms {
    /// Stores a visitor's submission. Fails if `form`, or a field named in `answers`, does not
    /// exist.
    pub async fn submit_form(&self, form: &str, answers: &[(&str, &str)]) -> Result<()> {
        let mut tx = self.begin().await?;
        let definition = records::get_record(&mut *tx, FORM, form).await?;
        ensure!(!definition.is_null(), "there is no form `{form}`");
        let mut values = Map::new();
        for (field, text) in answers {
            let mut fields = definition["fields"].as_array().into_iter().flatten();
            ensure!(fields.any(|name| name == field), "the form `{form}` has no field `{field}`");
            values.insert((*field).into(), (*text).into());
        }
        let insert =
            sqlx::query_scalar("INSERT INTO submissions VALUES (NULL, ?, ?, ?) RETURNING id");
        let insert = insert.bind(form).bind(Utc::now().timestamp());
        let id: i64 = insert.bind(serde_json::to_string(&values)?).fetch_one(&mut *tx).await?;
        super::events::record_submission(&mut tx, &format!("{SUBMISSION}/{id}"), form, values)
            .await?;
        Ok(tx.commit().await?)
    }
}
