//! `propose_theme_kit`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::crawl::parse_allowed_url;
use crate::authoring::host::ThemeKits;
use crate::authoring::theme::{Theme, ThemeKit};
use crate::authoring::tools::{preview, run_state};
use crate::authoring::value;
use crate::cms::access;
use crate::cms::schema::scalar;
use crate::cms::tools::arguments::non_empty;
use crate::cms::tools::idempotency;
use crate::cms::validation::ValidationErrors;
use crate::cms::write::{Write, WriteError};
use crate::context::Context;
use crate::effect::Effect;
use crate::error::ToolError;
use crate::preview::Preview;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

const MAX_VOICE_CHARS: usize = 600;
const STALE_KIT_ERROR: &str = "Another version of the theme kit has been approved meanwhile.";

/// Propose the next version of an owner's theme kit, for a person to approve. What you leave out
/// stays as it is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ThemeKitArgs {
    owner: Option<String>,
    theme: Theme,
    /// From research_brand
    logo: Option<String>,
    /// How the brand's copy sounds
    voice: Option<String>,
    /// The site that it is taken from
    source: Option<String>,
}

struct KitChange {
    owner: String,
    before: Option<ThemeKit>,
    after: ThemeKit,
}

pub(super) fn build_tool<H: ThemeKits>() -> AnyTool<H> {
    Tool::draft("propose_theme_kit", approve_kit::<H>)
        .action(action::RESEARCH_BRAND)
        .permission(permission::APPROVE_KIT)
        .label(|_| "Proposing a theme kit".into())
        .preview(preview_kit::<H>)
        .proposes(permission::AUTHOR)
        .idempotent()
        .third_party()
        .into()
}

async fn resolve_change<H: ThemeKits>(
    cx: &Context<H>,
    args: ThemeKitArgs,
) -> Result<KitChange, ToolError> {
    let owner = run_state::resolve_owner(cx, non_empty(&args.owner)).await?.id;
    let before = cx.host().theme_kit(cx.site(), &owner, None).await?;
    let mut after = ThemeKit { version: String::new(), ..before.clone().unwrap_or_default() };
    let contract = cx.host().contract(cx.site()).await?;
    let mut errors = ValidationErrors::default();
    after.theme.apply_patch(&args.theme, &Theme::default(), &contract, "theme", &mut errors);
    if let Some(voice) = non_empty(&args.voice) {
        after.voice = errors.check("voice", value::normalize_line(voice, MAX_VOICE_CHARS));
    }
    // Visitors' browsers will load the logo, so its URL must be on an allowed host.
    let validate_url = |url: &str| match cx.approved() {
        None => parse_allowed_url(url, cx.web_hosts()).and_then(|_| scalar::validate_link(url)),
        Some(_) => scalar::validate_link(url),
    };
    for (name, requested, current) in
        [("logo", &args.logo, &mut after.logo), ("source", &args.source, &mut after.source)]
    {
        if let Some(url) = non_empty(requested) {
            *current = errors.check(name, validate_url(url));
        }
    }
    errors.finish()?;
    Ok(KitChange { owner, before, after })
}

impl KitChange {
    fn get_replaced_version(&self) -> Option<&str> {
        self.before.as_ref().map(|kit| &*kit.version)
    }

    fn get_revision(&self) -> String {
        self.get_replaced_version().unwrap_or("none").to_owned()
    }
}

fn flatten_kit(kit: &ThemeKit) -> BTreeMap<String, Value> {
    let rest = [("logo", &kit.logo), ("voice", &kit.voice), ("source", &kit.source)];
    let settings = kit.theme.settings().into_iter().map(|(name, value)| (name, value.clone()));
    settings.chain(rest.map(|(name, text)| (name.to_owned(), json!(text)))).collect()
}

async fn preview_kit<H: ThemeKits>(
    cx: Context<H>,
    args: ThemeKitArgs,
) -> Result<Preview, ToolError> {
    let change = resolve_change(&cx, args).await?;
    let mut preview = Preview::new(format!("Approve a theme kit for {}", change.owner))
        .kind("theme_kit")
        .details(json!({"owner": change.owner, "kit": change.after}))
        .subject(format!("theme kit of {}", change.owner))
        .revision(change.get_revision());
    preview.changes = preview::diff_values(
        flatten_kit(&change.before.unwrap_or_default()),
        flatten_kit(&change.after),
    );
    if preview.changes.is_empty() && cx.approved().is_none() {
        return Err("That is the approved kit already, so nothing was proposed.".into());
    }
    Ok(preview)
}

async fn approve_kit<H: ThemeKits>(cx: Context<H>, args: ThemeKitArgs) -> Result<Value, ToolError> {
    let write = Write::of(&cx)?;
    let attempt = async {
        let change = resolve_change(&cx, args).await?;
        access::require_permission(&cx, permission::APPROVE_KIT, &change.owner).await?;
        if cx.approved().is_some_and(|preview| preview.revision != Some(change.get_revision())) {
            return Err(ToolError::stale(STALE_KIT_ERROR));
        }
        let saved = cx.host().approve_kit(
            &write,
            &change.owner,
            &change.after,
            change.get_replaced_version(),
        );
        saved.await.map_err(|error| match error {
            WriteError::Stale => ToolError::stale(STALE_KIT_ERROR),
            error => idempotency::map_write_error(error),
        })
    };
    let kit = idempotency::run_idempotent(&cx, &write, attempt).await?.entity().clone();
    let result = json!({"status": "approved", "version": kit.revision});
    cx.report(Effect::Changed(kit));
    cx.vouch();
    Ok(result)
}
