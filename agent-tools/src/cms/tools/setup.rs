//! `propose_install` and `propose_structure_change`, and what all setup previews share.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::idempotency;
use crate::cms::access;
use crate::cms::paging::truncate_text;
use crate::cms::setup::{Installs, Package, Structure, StructureChange};
use crate::cms::write::{Receipt, Write};
use crate::context::Context;
use crate::digest::compute_sha256_hex;
use crate::effect::Effect;
use crate::error::ToolError;
use crate::preview::Preview;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

const MAX_NAME_CHARS: usize = 200;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct KeyValue {
    pub key: String,
    pub value: String,
}

#[derive(Serialize)]
pub(super) struct AppliedOutput {
    status: &'static str,
}

pub(super) fn report_applied<H>(cx: &Context<H>, receipt: Receipt) -> AppliedOutput {
    cx.report(Effect::Changed(receipt.entity));
    cx.vouch();
    AppliedOutput { status: "applied" }
}

/// Computes a preview's revision for state that has none of its own. Previews are stored across
/// builds, so the hash depends neither on the compiler nor on the order of an object's keys.
pub(crate) fn compute_fingerprint(state: &impl Serialize) -> Result<String, ToolError> {
    let mut state = serde_json::to_value(state)?;
    state.sort_all_objects();
    Ok(compute_sha256_hex(state.to_string().as_bytes())[..32].to_owned())
}

/// Returns `preview`, or a stale error if the approved preview has a different revision.
pub(super) fn require_approved_revision<H>(
    cx: &Context<H>,
    preview: Preview,
) -> Result<Preview, ToolError> {
    match cx.approved() {
        Some(approved) if approved.revision != preview.revision => {
            Err(ToolError::stale("The site has changed since this was proposed."))
        }
        _ => Ok(preview),
    }
}

/// Propose to install a module, theme or kit.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct InstallArgs {
    name: String,
}

pub(super) fn build_install_tool<H: Installs>() -> AnyTool<H> {
    Tool::new("propose_install", install_package::<H>)
        .action(action::SET_UP)
        .permission(permission::INSTALL)
        .proposes(permission::READ_SETTINGS)
        .preview(async |cx: Context<H>, args: InstallArgs| Ok(plan_install(&cx, &args).await?.1))
        .label(|args| format!("Installing {}", truncate_text(&args.name)))
        .idempotent()
        .into()
}

async fn plan_install<H: Installs>(
    cx: &Context<H>,
    args: &InstallArgs,
) -> Result<(Vec<Package>, Preview), ToolError> {
    let plan = cx
        .host()
        .plan_install(cx.site(), args.name.trim())
        .await
        .map_err(idempotency::map_plan_error)?;
    let (package, dependencies) = plan.split_last().ok_or("There is nothing to install.")?;
    let preview = Preview::new(format!("Install {} {}", package.name, package.version))
        .kind("install")
        .details(json!({"package": package, "dependencies": dependencies}))
        .subject(format!("install:{}", package.name))
        .revision(compute_fingerprint(&plan)?);
    let preview = plan.iter().fold(preview, |preview, package| {
        preview.change(&package.name, (), package.version.as_str())
    });
    Ok((plan, preview))
}

async fn install_package<H: Installs>(
    cx: Context<H>,
    args: InstallArgs,
) -> Result<AppliedOutput, ToolError> {
    let write = Write::of(&cx)?;
    let attempt = async {
        let (plan, preview) = plan_install(&cx, &args).await?;
        require_approved_revision(&cx, preview)?;
        for package in &plan {
            access::require_permission(&cx, permission::INSTALL, &package.name).await?;
        }
        cx.host().install(&write, &plan).await.map_err(idempotency::map_write_error)
    };
    Ok(report_applied(&cx, idempotency::run_idempotent(&cx, &write, attempt).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct StructureArgs {
    kind: String,
    name: String,
    values: Vec<KeyValue>,
}

pub(super) fn build_structure_tool<H: Structure>() -> AnyTool<H> {
    Tool::new("propose_structure_change", change_structure::<H>)
        .description(format!("Propose to add or change a kind (keys): {}.", format_kinds::<H>()))
        .action(action::SET_UP)
        .needs(permission::UPDATE_STRUCTURE, |args| &args.kind)
        .proposes(permission::READ_SETTINGS)
        .preview(async |cx: Context<H>, args: StructureArgs| {
            Ok(plan_structure(&cx, &args).await?.1)
        })
        .label(|args| format!("Setting up “{}”", truncate_text(&args.name)))
        .idempotent()
        .into()
}

fn format_kinds<H: Structure>() -> String {
    let kinds = H::KINDS.iter().map(|(kind, keys)| format!("{kind} ({})", keys.join(", ")));
    kinds.collect::<Vec<_>>().join(", ")
}

async fn plan_structure<H: Structure>(
    cx: &Context<H>,
    args: &StructureArgs,
) -> Result<(StructureChange, Preview), ToolError> {
    let keys = H::KINDS.iter().find(|(kind, _)| *kind == args.kind).map(|(_, keys)| *keys);
    if !keys.is_some_and(|keys| args.values.iter().all(|pair| keys.contains(&pair.key.as_str()))) {
        return Err(
            format!("Use one of these kinds, with its keys: {}.", format_kinds::<H>()).into()
        );
    }
    let name = args.name.split_whitespace().collect::<Vec<_>>().join(" ");
    if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
        return Err(format!("Give a `name` of 1 to {MAX_NAME_CHARS} characters.").into());
    }
    let values = args.values.iter().map(|pair| (pair.key.clone(), pair.value.trim().to_owned()));
    let change = StructureChange { kind: args.kind.clone(), name, values: values.collect() };
    if change.values.len() < args.values.len() {
        return Err("A key is given twice. Give a list as one value, with commas.".into());
    }
    let changes =
        cx.host().plan_structure(cx.site(), &change).await.map_err(idempotency::map_plan_error)?;
    if changes.iter().all(|change| change.before == change.after) {
        return Err(ToolError::stale("The site is already set up like that."));
    }
    let preview =
        Preview::new(format!("Set up the {} “{}”", change.kind.replace('_', " "), change.name))
            .kind("structure")
            .details(serde_json::to_value(&change)?)
            .subject(format!("{}:{}", change.kind, change.name.to_lowercase()))
            .revision(compute_fingerprint(&changes)?);
    Ok((change, Preview { changes, ..preview }))
}

async fn change_structure<H: Structure>(
    cx: Context<H>,
    args: StructureArgs,
) -> Result<AppliedOutput, ToolError> {
    let write = Write::of(&cx)?;
    let attempt = async {
        let (change, preview) = plan_structure(&cx, &args).await?;
        let preview = require_approved_revision(&cx, preview)?;
        cx.host()
            .change_structure(&write, &change, &preview.changes)
            .await
            .map_err(idempotency::map_write_error)
    };
    Ok(report_applied(&cx, idempotency::run_idempotent(&cx, &write, attempt).await?))
}
