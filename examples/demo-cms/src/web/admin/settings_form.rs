//! The state of the Settings form: the values that it was rendered with, and a person's edits.
//!
//! A rejected form is rendered again as the current settings plus only those edits, so that saving
//! it again does not revert a concurrent change to another field.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use site_agent_tools::cms::Setting;
use site_agent_tools::permission;

use super::{Fields, Screen};
use crate::Role;
use crate::cms::compute_settings_revision;

/// Both maps are keyed by setting. The default is a form that has not been submitted.
#[derive(Default)]
pub(super) struct SettingsForm {
    initial_values: BTreeMap<String, Value>,
    /// The submitted values that differ from `initial_values`.
    pub edits: BTreeMap<String, Value>,
}

impl SettingsForm {
    /// Reads the fields of `form` that `settings` lists. Without `initial_values`, all are edits.
    pub fn parse(form: &Fields, settings: &[Setting]) -> Result<Self> {
        let initial_json = form.get("initial_values").map_or("{}", String::as_str);
        let initial_values: BTreeMap<String, Value> = serde_json::from_str(initial_json)
            .context("the form's `initial_values` is not a JSON object")?;
        let mut edits = BTreeMap::new();
        for setting in settings.iter().filter(|setting| !setting.read_only) {
            let initial_value = initial_values.get(&setting.key);
            let value = match (&setting.value, form.get(&setting.key)) {
                (Value::Bool(_), checked) => Value::from(checked.is_some()),
                (_, Some(text)) if initial_value.is_none_or(|initial| initial != text) => {
                    text.trim().into()
                }
                _ => continue,
            };
            if initial_value != Some(&value) {
                edits.insert(setting.key.clone(), value);
            }
        }
        Ok(Self { initial_values, edits })
    }

    /// The form at the revision of `settings`, with the edits filled in.
    pub fn build_screen(&self, role: Role, settings: &[Setting]) -> Screen {
        let editable = || settings.iter().filter(|setting| !setting.read_only);
        let rows = editable().map(|setting| {
            let initial_value = self.initial_values.get(&setting.key);
            json!({
                "key": setting.key,
                "label": setting.label,
                "value": self.edits.get(&setting.key).unwrap_or(&setting.value),
                "saved_value": setting.value,
                "is_changed": initial_value.is_some_and(|initial| *initial != setting.value),
            })
        });
        let saved_values = editable().map(|setting| (&setting.key, setting.value.clone()));
        let values = json!({
            "settings": Vec::from_iter(rows),
            "revision": compute_settings_revision(settings),
            "initial_values": Value::from_iter(saved_values).to_string(),
            "may_save": role.grants(permission::UPDATE_SETTINGS),
        });
        Screen { template: "settings.html", title: "Settings".into(), values }
    }
}
