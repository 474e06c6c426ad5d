//! `open_screen` and `search_manual`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::form_urlencoded;

use super::arguments::{non_empty, remove_default_and_minimum};
use crate::cms::index::Index;
use crate::cms::manual::{Manual, Passage};
use crate::cms::paging::{Page, truncate_text};
use crate::cms::screens::{Screen, Screens};
use crate::context::Context;
use crate::effect::{Effect, EntityRef};
use crate::error::ToolError;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

const MAX_PASSAGES: usize = 4;
const MAX_PASSAGE_BYTES: usize = 1_000;
const MAX_OTHER_SCREENS: usize = 2;

/// Get a link to an admin screen for the person to click.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OpenScreenArgs {
    /// What they want to do
    screen: String,
    /// a=1&b=2
    filters: Option<String>,
}

/// Search the manual of this CMS.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SearchManualArgs {
    query: String,
    #[schemars(transform = remove_default_and_minimum)]
    offset: Option<usize>,
}

#[derive(Serialize)]
struct ScreenLink {
    label: String,
    link: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    takes_filters: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    other_screens: Vec<String>,
}

pub(super) fn build_screen_tool<H: Screens>() -> AnyTool<H> {
    Tool::read("open_screen", open_screen::<H>)
        .action(action::GUIDE)
        .permission(permission::READ)
        .label(|_| "Finding the screen".into())
        .into()
}

pub(super) fn build_manual_tool<H: Send + Sync + 'static>(manual: Arc<Manual>) -> AnyTool<H> {
    let search = move |cx: Context<H>, args: SearchManualArgs| {
        std::future::ready(search_manual(&cx, &manual, &args))
    };
    Tool::read("search_manual", search)
        .action(action::GUIDE)
        .permission(permission::READ)
        .label(|args| format!("Searching the manual for “{}”", truncate_text(&args.query)))
        .into()
}

fn search_manual<H>(
    cx: &Context<H>,
    manual: &Manual,
    args: &SearchManualArgs,
) -> Result<Page<(), Passage>, ToolError> {
    if args.query.trim().is_empty() {
        return Err("`query` is empty. Give some words to look for.".into());
    }
    let offset = args.offset.unwrap_or(0);
    let passage_bytes = (cx.result_limit() / 4).min(MAX_PASSAGE_BYTES);
    // One passage beyond this page shows that there is a next page.
    let limit = offset.saturating_add(MAX_PASSAGES + 1);
    let passages = manual.search(&args.query, limit, passage_bytes).into_iter().skip(offset);
    cx.vouch();
    Page::with_limits((), passages, offset, MAX_PASSAGES, cx.result_limit())
}

async fn open_screen<H: Screens>(
    cx: Context<H>,
    args: OpenScreenArgs,
) -> Result<ScreenLink, ToolError> {
    let screens = cx.host().screens(cx.site()).await?;
    let mut index = Index::default();
    screens.iter().for_each(|screen| index.add(&screen.label, &screen.about));
    let query = args.screen.trim();
    let exact_index = screens
        .iter()
        .position(|screen| screen.label.eq_ignore_ascii_case(query) || screen.link == query);
    let matches = exact_index.map_or_else(
        || index.search(query, 1 + MAX_OTHER_SCREENS),
        |exact_index| vec![exact_index],
    );
    let Some((&first, others)) = matches.split_first() else {
        let labels: Vec<_> = screens.iter().map(|screen| screen.label.as_str()).collect();
        return Err(format!("No screen fits that. There are: {}.", labels.join(", ")).into());
    };
    let screen = &screens[first];
    let link = append_filters(screen, non_empty(&args.filters).unwrap_or_default())?;
    cx.label(format!("Linking to {}", screen.label));
    cx.report(Effect::Linked(EntityRef::new(&screen.link, &screen.label).link(&link)));
    cx.vouch();
    Ok(ScreenLink {
        label: screen.label.clone(),
        link,
        takes_filters: screen.filters.clone(),
        other_screens: others.iter().map(|&other| screens[other].label.clone()).collect(),
    })
}

/// Values are re-encoded, so none can inject a parameter or change the target.
fn append_filters(screen: &Screen, filters: &str) -> Result<String, String> {
    let mut query = form_urlencoded::Serializer::new(String::new());
    for (name, value) in form_urlencoded::parse(filters.trim_start_matches('?').as_bytes()) {
        let Some(known) =
            screen.filters.iter().find(|filter| filter.eq_ignore_ascii_case(name.trim()))
        else {
            let known =
                if screen.filters.is_empty() { "none".into() } else { screen.filters.join(", ") };
            return Err(format!(
                "{} has no filter `{}`. It takes: {known}.",
                screen.label,
                truncate_text(&name)
            ));
        };
        query.append_pair(known, value.trim());
    }
    let query = query.finish();
    let link = &screen.link;
    if query.is_empty() {
        return Ok(link.clone());
    }
    // A fragment that is a route has a query of its own, and any other stays last.
    let end =
        link.find('#').filter(|offset| !link[*offset..].starts_with("#/")).unwrap_or(link.len());
    let (base_url, fragment) = link.split_at(end);
    let has_query = base_url.rsplit('#').next().is_some_and(|last| last.contains('?'));
    Ok(format!("{base_url}{}{query}{fragment}", if has_query { '&' } else { '?' }))
}
