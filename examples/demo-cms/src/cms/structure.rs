//! Menu items, forms and content types, as proposals make them.

use serde_json::{Value, json};
use site_agent_tools::cms::{
    Receipt, Structure, StructureChange, View, Write, WriteError, site_path, slug,
};
use site_agent_tools::{EntityRef, FieldChange, SiteId, async_trait};
use sqlx::SqliteConnection;

use super::content_types::BUILT_IN_TYPES;
use super::records::{self, CONTENT_TYPE, FORM, MENU};
use super::{Cms, reading};

const MAX_FIELDS: usize = 30;

/// A change, with the kind and name of the record that it applies to.
struct RecordChange {
    kind: &'static str,
    name: String,
    change: FieldChange,
}

fn reject_change<T>(reason: impl Into<String>) -> Result<T, WriteError> {
    Err(WriteError::Rejected(reason.into()))
}

async fn plan_change(
    db: &mut SqliteConnection,
    change: &StructureChange,
) -> Result<RecordChange, WriteError> {
    let get_value =
        |key| change.values.get(key).map(String::as_str).filter(|text| !text.is_empty());
    let (kind, name) = match change.kind.as_str() {
        "menu_item" => (MENU, slug(get_value("menu").unwrap_or("main"))),
        FORM => (FORM, slug(&change.name)),
        CONTENT_TYPE => (CONTENT_TYPE, slug(&change.name)),
        other => return reject_change(format!("There is no kind `{other}`.")),
    };
    if name.is_empty() {
        return reject_change("The name needs a letter or a digit.");
    }
    let before = records::get_record(&mut *db, kind, &name).await?;
    let after = match kind {
        MENU => upsert_menu_entry(db, &before, &change.name, get_value("path")).await?,
        FORM => {
            json!({"title": change.name, "fields": parse_field_names(get_value("fields").unwrap_or_default())?})
        }
        _ if BUILT_IN_TYPES.get_type(&name).is_some() => {
            return reject_change("That type is built in.");
        }
        _ => {
            let section = site_path(get_value("section").unwrap_or(&name));
            json!({"title": change.name, "section": section.trim_end_matches('/')})
        }
    };
    let field = format!("{} {name}", kind.replace('_', " "));
    Ok(RecordChange { kind, name, change: FieldChange { field, before, after } })
}

/// Returns `menu` with the entry `label` added or replaced, linking to `path`.
async fn upsert_menu_entry(
    db: &mut SqliteConnection,
    menu: &Value,
    label: &str,
    path: Option<&str>,
) -> Result<Value, WriteError> {
    let Some(mut entries) = menu.as_array().cloned() else {
        return reject_change("There is no such menu. Leave `menu` out for the main one.");
    };
    let Some(path) = path else { return reject_change("Give the `path` of a published page.") };
    let Some(page) = reading::find_entity(db, View::Published, path).await? else {
        return reject_change(format!("No published page is at `{path}`."));
    };
    let entry = json!({"label": label, "path": page.path});
    let has_label = |entry: &&mut Value| {
        entry["label"].as_str().is_some_and(|text| text.eq_ignore_ascii_case(label))
    };
    match entries.iter_mut().find(has_label) {
        Some(existing) => *existing = entry,
        None => entries.push(entry),
    }
    Ok(entries.into())
}

fn parse_field_names(list: &str) -> Result<Vec<String>, WriteError> {
    let mut fields = Vec::new();
    for field in list.split([',', ';', '\n']).map(slug).filter(|field| !field.is_empty()) {
        if fields.len() <= MAX_FIELDS && !fields.contains(&field) {
            fields.push(field);
        }
    }
    match fields.len() {
        1..=MAX_FIELDS => Ok(fields),
        _ => reject_change(format!(
            "Give 1 to {MAX_FIELDS} `fields`, such as: name, email, message."
        )),
    }
}

#[async_trait]
impl Structure for Cms {
    const KINDS: &'static [(&'static str, &'static [&'static str])] =
        &[("menu_item", &["menu", "path"]), (FORM, &["fields"]), (CONTENT_TYPE, &["section"])];

    async fn plan_structure(
        &self,
        site: &SiteId,
        change: &StructureChange,
    ) -> Result<Vec<FieldChange>, WriteError> {
        let mut db = self.get_pool(site).map_err(WriteError::Unknown)?.acquire().await?;
        Ok(vec![plan_change(&mut db, change).await?.change])
    }

    async fn change_structure(
        &self,
        write: &Write,
        change: &StructureChange,
        previewed_changes: &[FieldChange],
    ) -> Result<Receipt, WriteError> {
        self.write_once(write, async move |db| {
            let RecordChange { kind, name, change: current_change } =
                plan_change(db, change).await?;
            if std::slice::from_ref(&current_change) != previewed_changes {
                return Err(WriteError::Stale);
            }
            let entity =
                EntityRef::new(format!("{kind}/{name}"), &change.name).link(format!("/cms/{kind}"));
            records::change_record(db, write, &entity, (kind, &name), &current_change.after)
                .await?;
            Ok(write.receipt(entity))
        })
        .await
    }
}
