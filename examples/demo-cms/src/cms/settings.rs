//! The settings that agents may read. They exclude the site's URL and its users.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use chrono::Utc;
use serde_json::Value;
use sha2::{Digest, Sha256};
use site_agent_tools::cms::{Receipt, Setting, Settings, Write, WriteError, site_path};
use site_agent_tools::{EntityRef, FieldChange, HostError, SiteId, async_trait, permission};
use sqlx::SqliteExecutor;

use super::pages::{RevisionConflict, require_permission};
use super::records::{self, SETTING};
use super::{Cms, Role, SITE};

/// The default one is first.
pub(crate) const LOCALES: [&str; 3] = ["en", "fr", "de"];

#[derive(Clone, Copy)]
enum SettingType {
    /// The minimum and maximum length, in characters.
    Text(usize, usize),
    Path,
    Boolean,
}

const DEFINITIONS: [(&str, &str, SettingType); 7] = [
    ("site_name", "Site name", SettingType::Text(1, 80)),
    ("tagline", "Tagline", SettingType::Text(0, 160)),
    ("logo", "Logo", SettingType::Path),
    ("brand_voice", "Brand voice", SettingType::Text(0, 300)),
    ("banned_words", "Banned words", SettingType::Text(0, 300)),
    ("consent_banner", "Cookie banner", SettingType::Boolean),
    ("privacy_path", "Privacy policy", SettingType::Path),
];

/// Every setting's value, by its key.
pub(super) async fn load_values(
    db: impl SqliteExecutor<'_>,
) -> sqlx::Result<BTreeMap<String, Value>> {
    let get_default = |setting_type| {
        if let SettingType::Boolean = setting_type { false.into() } else { "".into() }
    };
    let mut values = BTreeMap::from(
        DEFINITIONS.map(|(key, _, setting_type)| (key.to_owned(), get_default(setting_type))),
    );
    values.extend(
        records::list_records(db, SETTING)
            .await?
            .into_iter()
            .map(|record| (record.name, record.value)),
    );
    Ok(values)
}

async fn load_settings(db: impl SqliteExecutor<'_>) -> sqlx::Result<Vec<Setting>> {
    let mut values = load_values(db).await?;
    let editable = DEFINITIONS.map(|(key, label, _)| Setting::new(key, label, values.remove(key)));
    let locales = Setting::new("locales", "Languages", LOCALES.to_vec()).read_only();
    Ok(editable.into_iter().chain([locales]).collect())
}

/// A hash of the values. Unlike a counter, it covers every writer without their cooperation.
pub(crate) fn compute_settings_revision(settings: &[Setting]) -> String {
    let values =
        Value::from_iter(settings.iter().map(|setting| (&setting.key, setting.value.clone())));
    Sha256::digest(values.to_string()).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn validate_setting(key: &str, value: &Value) -> Result<(), String> {
    let definition = DEFINITIONS.iter().find(|(name, ..)| *name == key);
    let (_, _, setting_type) = definition.ok_or_else(|| format!("There is no setting `{key}`."))?;
    let text = value.as_str().filter(|text| !text.contains(char::is_control));
    let (is_valid, expected) = match *setting_type {
        SettingType::Boolean => (value.is_boolean(), "true or false".to_owned()),
        SettingType::Path => (
            text.is_some_and(|path| {
                path.is_empty() || path.len() <= 200 && site_path(path) == path
            }),
            "a path on this site, such as /privacy".to_owned(),
        ),
        SettingType::Text(min_length, max_length) => (
            text.is_some_and(|text| {
                text.trim().len() >= min_length && text.chars().count() <= max_length
            }),
            format!("one line of {min_length} to {max_length} characters"),
        ),
    };
    if is_valid { Ok(()) } else { Err(format!("`{key}` takes {expected}.")) }
}

impl Cms {
    /// Returns the settings. Fails if `reader` may not read them.
    pub async fn get_settings(&self, reader: Role) -> Result<Vec<Setting>> {
        require_permission(reader, permission::READ_SETTINGS)?;
        self.settings(&SITE.into()).await.map_err(|error| anyhow!(error))
    }

    /// Sets `key` to `value`. Fails if `role` lacks the permission or `value` is invalid.
    pub async fn set_setting(&self, role: Role, key: &str, value: impl Into<Value>) -> Result<()> {
        require_permission(role, permission::UPDATE_SETTINGS)?;
        let value = value.into();
        validate_setting(key, &value).map_err(|reason| anyhow!(reason))?;
        let mut tx = self.begin().await?;
        records::put_record(&mut tx, SETTING, key, &value, Some((&role.user(), Utc::now())))
            .await?;
        Ok(tx.commit().await?)
    }

    /// Saves all of `new_values` or none. Fails with [`RevisionConflict`] unless `revision` is the
    /// [current one](compute_settings_revision).
    pub(crate) async fn save_settings(
        &self,
        role: Role,
        revision: &str,
        new_values: &BTreeMap<String, Value>,
    ) -> Result<()> {
        require_permission(role, permission::UPDATE_SETTINGS)?;
        let mut tx = self.begin().await?;
        let settings = load_settings(&mut *tx).await?;
        ensure!(
            compute_settings_revision(&settings) == revision,
            RevisionConflict(
                "Nothing was saved: the settings were changed after you opened this form.".into()
            )
        );
        for (key, value) in new_values {
            if settings.iter().any(|setting| setting.key == *key && setting.value == *value) {
                continue;
            }
            validate_setting(key, value)
                .map_err(|reason| anyhow!("Nothing was saved: {reason}"))?;
            records::put_record(&mut tx, SETTING, key, value, Some((&role.user(), Utc::now())))
                .await?;
        }
        Ok(tx.commit().await?)
    }
}

#[async_trait]
impl Settings for Cms {
    async fn settings(&self, site: &SiteId) -> Result<Vec<Setting>, HostError> {
        Ok(load_settings(self.get_pool(site)?).await?)
    }

    async fn check_settings(&self, _: &SiteId, changes: &[FieldChange]) -> Result<(), WriteError> {
        changes
            .iter()
            .try_for_each(|change| validate_setting(&change.field, &change.after))
            .map_err(WriteError::Rejected)
    }

    async fn change_settings(
        &self,
        write: &Write,
        changes: &[FieldChange],
    ) -> Result<Receipt, WriteError> {
        self.check_settings(&write.site, changes).await?;
        let entity = EntityRef::new("settings", "Settings").link("/cms/settings");
        self.write_once(write, async move |db| {
            let current_values = load_values(&mut *db).await?;
            for FieldChange { field, before, after } in changes {
                if current_values.get(field) != Some(before) {
                    return Err(WriteError::Stale);
                }
                records::change_record(db, write, &entity, (SETTING, field), after).await?;
            }
            Ok(write.receipt(entity))
        })
        .await
    }

    async fn software(&self, site: &SiteId) -> Result<BTreeMap<String, String>, HostError> {
        let sqlite_version =
            sqlx::query_scalar("SELECT sqlite_version()").fetch_one(self.get_pool(site)?).await?;
        let cms_version = (env!("CARGO_PKG_NAME").into(), env!("CARGO_PKG_VERSION").into());
        Ok([cms_version, ("SQLite".into(), sqlite_version)].into())
    }
}
