//! `get_site_info`, `get_site_settings` and `propose_settings_change`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::arguments::remove_default_and_minimum;
use super::idempotency;
use super::setup::{
    AppliedOutput, KeyValue, compute_fingerprint, report_applied, require_approved_revision,
};
use crate::cms::access;
use crate::cms::paging::{Page, truncate_text};
use crate::cms::setup::{Setting, Settings};
use crate::cms::write::Write;
use crate::context::Context;
use crate::error::ToolError;
use crate::preview::{FieldChange, Preview};
use crate::secret::ends_in_secret_name;
use crate::tool::{AnyTool, NoArgs, Tool};
use crate::{action, permission};

const MAX_CHANGES: usize = 20;
const MAX_ROWS: usize = 100;

/// Read the site's settings.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GetSettingsArgs {
    #[schemars(transform = remove_default_and_minimum)]
    offset: Option<usize>,
}

/// Propose new values for settings.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ChangeSettingsArgs {
    changes: Vec<KeyValue>,
}

#[derive(Serialize)]
struct SiteInfo {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    locales: Vec<String>,
    time_zone: String,
    software: BTreeMap<String, String>,
}

pub(super) fn build_tools<H: Settings>() -> Vec<AnyTool<H>> {
    let info = Tool::read("get_site_info", get_site_info::<H>)
        .description("The site's name and software versions.")
        .action(action::READ_CONTENT)
        .permission(permission::READ)
        .label(|_| "Reading about the site".into())
        .vouches();
    let read = Tool::read("get_site_settings", get_settings::<H>)
        .action(action::READ_CONTENT)
        .permission(permission::READ_SETTINGS)
        .label(|_| "Reading the settings".into())
        .vouches();
    let change = Tool::new("propose_settings_change", change_settings::<H>)
        .action(action::SET_UP)
        .needs_each(permission::UPDATE_SETTINGS, |args| {
            args.changes.iter().map(|pair| pair.key.clone()).collect()
        })
        .proposes(permission::READ_SETTINGS)
        .preview(preview_changes::<H>)
        .label(|_| "Changing settings".into())
        .idempotent();
    vec![info.into(), read.into(), change.into()]
}

async fn get_site_info<H: Settings>(cx: Context<H>, _: NoArgs) -> Result<SiteInfo, ToolError> {
    let software = cx.host().software(cx.site()).await?;
    let facts = cx.facts().clone();
    let time_zone = facts.zone.name().to_owned();
    Ok(SiteInfo { name: facts.name, url: facts.url, locales: facts.locales, time_zone, software })
}

/// Returns the host's settings, except those that the run may not read and those with the name of a
/// secret.
async fn list_readable_settings<H: Settings>(cx: &Context<H>) -> Result<Vec<Setting>, ToolError> {
    let mut settings = cx.host().settings(cx.site()).await?;
    settings.retain(|setting| {
        setting.value.is_boolean() || !ends_in_secret_name(setting.key.as_bytes())
    });
    access::filter_permitted(cx, permission::READ_SETTINGS, settings, |setting| &setting.key).await
}

async fn get_settings<H: Settings>(
    cx: Context<H>,
    args: GetSettingsArgs,
) -> Result<Page<(), Setting>, ToolError> {
    let offset = args.offset.unwrap_or(0);
    let rest = list_readable_settings(&cx).await?.into_iter().skip(offset);
    Page::with_limits((), rest, offset, MAX_ROWS, cx.result_limit())
}

/// Resolves `args` to changes, has the host validate them, and returns their preview.
async fn plan_changes<H: Settings>(
    cx: &Context<H>,
    args: &ChangeSettingsArgs,
) -> Result<Preview, ToolError> {
    if !(1..=MAX_CHANGES).contains(&args.changes.len()) {
        return Err(format!("Give 1 to {MAX_CHANGES} changes.").into());
    }
    let mut settings = list_readable_settings(cx).await?;
    settings.retain(|setting| !setting.read_only);
    let mut changes = Vec::new();
    let mut labels = BTreeMap::new();
    for KeyValue { key, value } in &args.changes {
        // The key must match exactly, since that is what was authorized.
        let Some(setting) = settings.iter().find(|setting| setting.key == *key) else {
            let keys: Vec<_> = settings.iter().map(|setting| setting.key.as_str()).collect();
            let key = truncate_text(key);
            let keys = keys.join(", ");
            return Err(format!("`{key}` cannot be changed here. These can: {keys}.").into());
        };
        if labels.insert(key.as_str(), setting.label.as_str()).is_some() {
            return Err(format!("`{key}` is given twice.").into());
        }
        let after = parse_as_type_of(&setting.value, value)
            .map_err(|expected_type| format!("`{key}` takes {expected_type}."))?;
        changes.push(FieldChange { field: key.clone(), before: setting.value.clone(), after });
    }
    let revision =
        compute_fingerprint(&Vec::from_iter(changes.iter().map(|change| &change.before)))?;
    changes.retain(|change| change.before != change.after);
    if changes.is_empty() {
        return Err(ToolError::stale("The settings already have those values."));
    }
    cx.host().check_settings(cx.site(), &changes).await.map_err(idempotency::map_plan_error)?;

    let names: Vec<_> = changes.iter().map(|change| labels[change.field.as_str()]).collect();
    let preview = Preview::new(format!("Change the settings: {}", names.join(", ")))
        .kind("settings")
        .details(json!({"labels": labels}))
        .subject(format!("settings:{}", Vec::from_iter(labels.into_keys()).join(",")))
        .revision(revision);
    Ok(Preview { changes, ..preview })
}

/// Parses `text` as the JSON type of `current`. The error describes the expected type.
fn parse_as_type_of(current: &Value, text: &str) -> Result<Value, &'static str> {
    let parse_json =
        |has_type: fn(&Value) -> bool| serde_json::from_str(text).ok().filter(has_type);
    match current {
        Value::Null | Value::String(_) => Ok(text.into()),
        Value::Bool(_) => match text.trim().to_lowercase().as_str() {
            "true" | "on" | "yes" | "1" => Ok(true.into()),
            "false" | "off" | "no" | "0" => Ok(false.into()),
            _ => Err("true or false"),
        },
        Value::Number(_) => parse_json(Value::is_number).ok_or("a number"),
        Value::Array(_) => parse_json(Value::is_array).ok_or("a JSON array"),
        Value::Object(_) => parse_json(Value::is_object).ok_or("a JSON object"),
    }
}

async fn preview_changes<H: Settings>(
    cx: Context<H>,
    args: ChangeSettingsArgs,
) -> Result<Preview, ToolError> {
    plan_changes(&cx, &args).await
}

async fn change_settings<H: Settings>(
    cx: Context<H>,
    args: ChangeSettingsArgs,
) -> Result<AppliedOutput, ToolError> {
    let write = Write::of(&cx)?;
    let attempt = async {
        let preview = require_approved_revision(&cx, plan_changes(&cx, &args).await?)?;
        cx.host()
            .change_settings(&write, &preview.changes)
            .await
            .map_err(idempotency::map_write_error)
    };
    Ok(report_applied(&cx, idempotency::run_idempotent(&cx, &write, attempt).await?))
}
