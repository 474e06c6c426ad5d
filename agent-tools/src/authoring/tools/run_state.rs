//! State that lasts for a whole run: its owner's kit, and how many pages it may create.

use serde_json::Value;

use crate::authoring::host::{Authoring, Owner};
use crate::authoring::theme::ThemeKit;
use crate::cms::validation::{format_list, quote_input};
use crate::context::Context;
use crate::error::ToolError;
use crate::permission;

/// The path of the one page that the run may create, or `false` if it may create none.
pub(super) const NEW_PAGE_NOTE: &str = "new_page";

pub(super) fn format_kit_note_key(owner: &str) -> String {
    format!("theme_kit:{owner}")
}

/// Returns the owner `id_or_name`, or the only owner if it is `None`, among those that the run is
/// authorized for.
pub(in crate::authoring) async fn resolve_owner<H: Authoring>(
    cx: &Context<H>,
    id_or_name: Option<&str>,
) -> Result<Owner, ToolError> {
    let all = cx.host().owners(cx.site()).await?;
    let ids: Vec<_> = all.iter().map(|owner| &*owner.id).collect();
    let decisions = cx.allowed(permission::AUTHOR, &ids).await?;
    let owners = Vec::from_iter(
        all.iter().zip(decisions).filter_map(|(owner, is_allowed)| is_allowed.then_some(owner)),
    );
    let mut found: Vec<_> =
        owners.iter().filter(|owner| id_or_name.is_none_or(|id| owner.id == id)).collect();
    if let Some(name) = id_or_name.filter(|_| found.is_empty()) {
        let matches_name = |text: &str| text.to_lowercase() == name.to_lowercase();
        found.extend(
            owners.iter().filter(|owner| matches_name(&owner.id) || matches_name(&owner.name)),
        );
    }
    let choices = || format_list(owners.iter().map(|owner| &owner.id));
    match (&found[..], id_or_name) {
        ([only], _) => Ok(Owner::clone(only)),
        (_, None) => Err(format!("Give `owner`, one of {}.", choices()).into()),
        (_, Some(name)) => {
            Err(format!("You can work for no owner {}. Use {}.", quote_input(name), choices())
                .into())
        }
    }
}

/// The two mutually exclusive modes of a run. A page must follow the approved kit, never text from
/// another site.
#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::authoring) enum RunMode {
    Building,
    Research,
}

pub(in crate::authoring) fn claim_run_mode<H>(
    cx: &Context<H>,
    mode: RunMode,
) -> Result<(), ToolError> {
    let mode = serde_json::json!(mode);
    if cx.noted("authoring").is_some_and(|current_mode| current_mode != mode) {
        let reason = "A run builds pages or researches a brand, never both. Pages follow the approved \
                   theme kit. Tell the person to ask for the other in a new message.";
        return Err(ToolError::refused(reason));
    }
    cx.note("authoring", mode);
    Ok(())
}

/// Loads the owner's approved kit, pinned to the version in the approved preview, or else to the
/// version that the run first loaded.
pub(super) async fn load_pinned_kit<H: Authoring>(
    cx: &Context<H>,
    owner: &str,
) -> Result<Option<ThemeKit>, ToolError> {
    claim_run_mode(cx, RunMode::Building)?;
    let note = format_kit_note_key(owner);
    let pinned = cx.approved().map(|preview| preview.details["theme_kit"].clone());
    let kit = match pinned.or_else(|| cx.noted(&note)) {
        None => cx.host().theme_kit(cx.site(), owner, None).await?,
        Some(Value::String(version)) => {
            let kit = cx.host().theme_kit(cx.site(), owner, Some(&version)).await?;
            Some(kit.ok_or_else(|| ToolError::stale("The theme kit has been withdrawn."))?)
        }
        Some(_) => None,
    };
    cx.note(&note, kit.as_ref().map(|kit| kit.version.clone()));
    Ok(kit)
}

/// Returns the size of the largest field that the model can receive in full. It never grows within
/// a run, so a field that was once omitted cannot be rewritten later.
pub(super) fn get_max_field_bytes<H>(cx: &Context<H>) -> usize {
    const NOTE_KEY: &str = "longest_field";
    const ENVELOPE_BYTES: usize = 250;
    let current_limit = cx.result_limit().saturating_sub(ENVELOPE_BYTES);
    let previous_limit = cx.noted(NOTE_KEY).and_then(|noted| usize::try_from(noted.as_u64()?).ok());
    let max_field_bytes =
        previous_limit.map_or(current_limit, |previous_limit| previous_limit.min(current_limit));
    cx.note(NOTE_KEY, max_field_bytes);
    max_field_bytes
}

/// Refuses a second new page in one run.
pub(super) fn claim_new_page<H>(cx: &Context<H>, path: &str) -> Result<(), ToolError> {
    match cx.noted(NEW_PAGE_NOTE) {
        Some(Value::String(claimed_path)) if claimed_path != path => Err(format!(
            "One run builds one new page, and this run's is `{claimed_path}`. Stop, and tell the person to \
             ask for `{path}` in another message."
        )
        .into()),
        Some(Value::Bool(false)) => Err("This request is for several pages, and none is built in \
             this run. Stop, and tell the person what plan_pages answered."
            .into()),
        _ => {
            cx.note(NEW_PAGE_NOTE, path);
            Ok(())
        }
    }
}
