//! `plan_pages`: one site plan, and a run for each page.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::run_state;
use crate::action;
use crate::authoring::host::Authoring;
use crate::authoring::plan::apply::{normalize_path, normalize_title};
use crate::authoring::value;
use crate::cms::access;
use crate::cms::content::View;
use crate::cms::tools::arguments::non_empty;
use crate::cms::validation::ValidationErrors;
use crate::context::Context;
use crate::error::ToolError;
use crate::permission::{self, CREATE};
use crate::tool::{AnyTool, Tool};

/// The site plan. The run that made it has this note, and so has each page's.
pub(super) const SITE_PLAN_NOTE: &str = "site_plan";
const MAX_BRIEF_CHARS: usize = 1_500;

/// For a request of several new pages: plan them, and write none. Each is then built in a run of
/// its own.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SitePlan {
    owner: Option<String>,
    /// The audience, tone and facts that all pages share
    brief: String,
    pages: Vec<PlannedPage>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PlannedPage {
    slug: String,
    title: String,
    /// What it is for, and what it holds
    purpose: String,
}

pub(super) fn build_tool<H: Authoring>() -> AnyTool<H> {
    Tool::draft("plan_pages", plan_pages::<H>)
        .action(action::PLAN_PAGES)
        .permission(permission::AUTHOR)
        .label(|args| format!("Planning {} pages", args.pages.len()))
        .idempotent()
        .third_party()
        .into()
}

/// Returns the instruction for a model that is asked for `count` pages. None is built in this run.
pub(super) async fn build_multi_page_instruction<H: Authoring>(
    cx: &Context<H>,
    count: usize,
) -> Result<String, ToolError> {
    let refusal = check_page_limit(cx, count).await?;
    Ok(refusal.unwrap_or_else(|| {
        "That is several pages. Write none yet: call plan_pages, and then stop.".into()
    }))
}

async fn check_page_limit<H: Authoring>(
    cx: &Context<H>,
    count: usize,
) -> Result<Option<String>, ToolError> {
    let maximum = cx.host().contract(cx.site()).await?.pages_per_request;
    let limit = match maximum {
        _ if cx.thread().is_none() || cx.approved().is_some() => {
            "Outside a chat, a run builds one page".into()
        }
        _ if count <= maximum => return Ok(None),
        0 | 1 => "This site builds one page at a time".into(),
        _ => format!("A request can build one page, or a set of up to {maximum} for one owner"),
    };
    if cx.noted(run_state::NEW_PAGE_NOTE).is_none() {
        cx.note(run_state::NEW_PAGE_NOTE, false);
    }
    Ok(Some(format!(
        "{limit}, and this one asks for {count}. Build nothing. Tell the person so, and ask which \
         to start with."
    )))
}

async fn plan_pages<H: Authoring>(cx: Context<H>, args: SitePlan) -> Result<Value, ToolError> {
    if cx.noted(SITE_PLAN_NOTE).is_some() || cx.noted(run_state::NEW_PAGE_NOTE).is_some() {
        return Err("Too late: this run has a plan or a page, or has reached the limit.".into());
    }
    if args.pages.len() < 2 {
        return Err("One page needs no plan. Build it with propose_page_changes.".into());
    }
    if let Some(refusal) = check_page_limit(&cx, args.pages.len()).await? {
        return Err(refusal.into());
    }
    let owner = run_state::resolve_owner(&cx, non_empty(&args.owner)).await?.id;
    let mut errors = ValidationErrors::default();
    let brief = errors.check("brief", value::normalize_line(&args.brief, MAX_BRIEF_CHARS));
    let mut paths = Vec::new();
    let mut pages = Vec::new();
    for (index, page) in args.pages.iter().enumerate() {
        let location = format!("pages[{index}]");
        let title = errors.check(format!("{location}.title"), normalize_title(&page.title));
        let purpose = errors.check(
            format!("{location}.purpose"),
            value::normalize_line(&page.purpose, MAX_BRIEF_CHARS),
        );
        let Some(path) = errors.check(format!("{location}.slug"), normalize_path(&page.slug))
        else {
            continue;
        };
        access::require_permission(&cx, CREATE, &path).await?;
        if paths.contains(&path) || cx.host().get(cx.site(), View::Latest, &path).await?.is_some() {
            errors
                .add(format!("{location}.slug"), format!("`{path}` is taken. Plan only new pages"));
        }
        pages.push(json!({"path": path, "title": title, "purpose": purpose}));
        paths.push(path);
    }
    errors.finish()?;

    let kit = run_state::load_pinned_kit(&cx, &owner).await?.map(|kit| kit.version);
    let plan = json!({"owner": owner, "brief": brief, "pages": pages});
    for (path, page) in paths.iter().zip(&pages) {
        let page_plan = json!({"owner": owner, "brief": brief, "page": page, "all_pages": paths});
        let instruction = format!(
            "Build the page {path} of the site plan, and no other. Link to the plan's other pages \
             where that helps.\n\n{page_plan}"
        );
        let notes = [
            (SITE_PLAN_NOTE.to_owned(), plan.clone()),
            (run_state::NEW_PAGE_NOTE.to_owned(), json!(path)),
            (run_state::format_kit_note_key(&owner), json!(kit)),
        ];
        cx.start_run(instruction, BTreeMap::from(notes));
    }
    cx.note(SITE_PLAN_NOTE, plan);
    cx.note(run_state::NEW_PAGE_NOTE, false);
    cx.vouch();
    let next = "No page exists yet. Stop now and sum up the plan; a run for each page follows.";
    Ok(json!({"status": "planned", "pages": paths, "next": next}))
}
