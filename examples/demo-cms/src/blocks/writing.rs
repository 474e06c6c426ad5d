//! Saves authoring plans and approved theme kits.

use serde_json::{Value, json};
use site_agent_tools::authoring::{
    Authoring, BlockPage, BlockType, Field, Plan, ThemeKit, ThemeKits, TypeChange, Values,
};
use site_agent_tools::cms::{Entity, Receipt, Write, WriteError};
use site_agent_tools::{EntityRef, async_trait};
use sqlx::SqliteConnection;

use super::{get_type_usage, images, load_block_page, parse_json};
use crate::Cms;
use crate::cms::{Draft, undo, writing};

pub(super) async fn apply_plan(
    cms: &Cms,
    write: &Write,
    plan: &Plan,
) -> Result<Receipt, WriteError> {
    let mut palette = cms.palette(&write.site, &plan.owner).await.map_err(WriteError::Unknown)?;
    palette.extend(plan.block_types.iter().filter_map(|change| change.after.clone()));
    cms.write_once(write, async move |db| {
        for change in &plan.block_types {
            save_block_type(db, change).await?;
        }
        match (&plan.page, plan.block_types.first()) {
            (Some(page), _) => save_page(db, write, plan, page, &palette).await,
            (None, Some(first)) => Ok(write.receipt(EntityRef::new(&first.id, "Block types"))),
            (None, None) => Err(WriteError::Rejected("There is nothing to save.".into())),
        }
    })
    .await
}

async fn save_block_type(db: &mut SqliteConnection, change: &TypeChange) -> Result<(), WriteError> {
    let delete = sqlx::query_scalar("DELETE FROM block_types WHERE id = ? RETURNING value");
    let json: Option<String> = delete.bind(&change.id).fetch_optional(&mut *db).await?;
    let usage = get_type_usage(&mut *db, &change.id).await?;
    if json.as_deref().map(parse_json::<BlockType>).transpose()? != change.before
        || !usage.published.is_empty()
        || change.after.is_none() && !usage.drafts.is_empty()
    {
        return Err(WriteError::Stale);
    }
    if let Some(block_type) = &change.after {
        let insert = sqlx::query("INSERT INTO block_types VALUES (?, ?)").bind(&block_type.id);
        insert.bind(json!(block_type).to_string()).execute(db).await?;
    }
    Ok(())
}

async fn save_page(
    db: &mut SqliteConnection,
    write: &Write,
    plan: &Plan,
    page: &BlockPage,
    palette: &[BlockType],
) -> Result<Receipt, WriteError> {
    let requesters = writing::format_requesters(write);
    let body = convert_to_markdown(page, palette);
    let title = &*page.title;
    let description = &*page.seo.description;
    let draft = Draft {
        title,
        description,
        body: &body,
        ..writing::create_attributed_draft(write, &requesters)
    };
    let (id, before) = match &plan.base {
        Some(base) => {
            let id = writing::check_unchanged(db, base).await?;
            let before = undo::get_page_state(db, id).await?;
            draft.save(db, id).await?;
            (id, before)
        }
        None if writing::is_path_taken(db, &page.path).await? => return Err(WriteError::Stale),
        None => (draft.create(db, &page.path, &page.kind).await?, Value::Null),
    };
    let insert =
        sqlx::query("INSERT INTO block_pages SELECT id, latest, ? FROM pages WHERE id = ?");
    insert.bind(json!(page).to_string()).bind(id).execute(&mut *db).await?;
    images::move_to_library(db, &plan.media).await?;
    writing::record_page_write(db, write, id, &before).await
}

/// Returns the page's text, which search, the checks and the review queue read as its body.
fn convert_to_markdown(page: &BlockPage, palette: &[BlockType]) -> String {
    let mut paragraphs = Vec::new();
    for module in page.layout.modules() {
        if let Some(block_type) =
            palette.iter().rfind(|block_type| block_type.id == module.block_type)
        {
            append_field_text(&block_type.fields, &module.content, &mut paragraphs);
        }
    }
    paragraphs.join("\n\n")
}

fn append_field_text(fields: &[Field], values: &Values, paragraphs: &mut Vec<String>) {
    for field in fields {
        match (&*field.kind, values.get(&field.name)) {
            ("line", Some(Value::String(text))) if field.name == "heading" => {
                paragraphs.push(format!("## {text}"));
            }
            ("line" | "text" | "markdown", Some(Value::String(text))) => {
                paragraphs.push(text.clone())
            }
            ("link", Some(Value::String(link))) => {
                let label = paragraphs.pop_if(|last| !last.contains(['\n', '#']));
                paragraphs.push(format!("[{}](<{link}>)", label.as_ref().unwrap_or(link)));
            }
            (_, Some(Value::Array(items))) => {
                for item in items.iter().filter_map(Value::as_object) {
                    append_field_text(&field.fields, item, paragraphs);
                }
            }
            _ => {}
        }
    }
}

/// The body of a block page is derived from its blocks, so a direct edit would be lost.
pub(crate) async fn reject_text_edit(
    db: &mut SqliteConnection,
    page: &Entity,
) -> Result<(), WriteError> {
    let reason = "That page is made of blocks. Say that the agent Builder can change it.";
    load_block_page(db, page).await?.map_or(Ok(()), |_| Err(WriteError::Rejected(reason.into())))
}

#[async_trait]
impl ThemeKits for Cms {
    async fn approve_kit(
        &self,
        write: &Write,
        _: &str,
        kit: &ThemeKit,
        replaces: Option<&str>,
    ) -> Result<Receipt, WriteError> {
        self.write_once(write, async move |db| {
            let insert = sqlx::query_scalar(
                "INSERT INTO theme_kits (value) SELECT ?
                 WHERE (SELECT CAST(max(version) AS TEXT) FROM theme_kits) IS ? RETURNING version",
            );
            let insert = insert.bind(json!(kit).to_string()).bind(replaces);
            let version: i64 = insert.fetch_optional(db).await?.ok_or(WriteError::Stale)?;
            Ok(write.receipt(EntityRef::new("theme-kit", "Theme kit").revision(version)))
        })
        .await
    }
}
