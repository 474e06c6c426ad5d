//! `get_palette`, `get_page_layout` and `list_media`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::chain::PROPOSE_TOOL_NAME;
use super::{pages, run_state, target};
use crate::authoring::block::BlockType;
use crate::authoring::host::Authoring;
use crate::authoring::media::Wanted;
use crate::authoring::page::Section;
use crate::authoring::plan::state::State;
use crate::cms::paging::{NEXT_OFFSET_BYTES, Page, measure_json_bytes, truncate_text};
use crate::cms::tools::arguments::non_empty;
use crate::cms::validation::quote_input;
use crate::context::Context;
use crate::error::ToolError;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

const MAX_PROPOSALS: usize = 5;
const MAX_MEDIA: usize = 50;
/// A host returns only its best few dozen matches, so a list of this length may be incomplete.
const MIN_TRUNCATED_MEDIA: usize = 20;

/// Call this first. Gives an owner's block types and approved theme kit.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PaletteArgs {
    /// How many new pages you are asked for: 0 for an edit
    new_pages: u32,
    owner: Option<String>,
    /// Give one type with its html and css
    block_type: Option<String>,
    offset: Option<usize>,
}

/// Read a page's sections, theme and SEO, and where its proposals stand.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PageLayoutArgs {
    /// An id or path
    page: String,
    /// Give only the module with this id
    module: Option<String>,
    offset: Option<usize>,
}

/// Find pictures in an owner's library.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListMediaArgs {
    owner: Option<String>,
    query: Option<String>,
    offset: Option<usize>,
}

pub(super) fn build_tools<H: Authoring>() -> [AnyTool<H>; 3] {
    [
        configure_read_tool(Tool::read("get_palette", get_palette::<H>))
            .label(|_| "Reading the block palette".into())
            .into(),
        configure_read_tool(Tool::read("get_page_layout", get_page_layout::<H>))
            .label(|args| format!("Reading the layout of {}", truncate_text(&args.page)))
            .into(),
        configure_read_tool(Tool::read("list_media", list_media::<H>))
            .label(|_| "Finding pictures".into())
            .into(),
    ]
}

/// Returns the page of `items` at `offset` that fits the result limit, after the fields of
/// `summary`.
fn paginate<H, T: Serialize>(
    cx: &Context<H>,
    summary: Value,
    items: impl IntoIterator<Item = T>,
    offset: Option<usize>,
    maximum: usize,
) -> Result<Value, ToolError> {
    let offset = offset.unwrap_or(0);
    let rest = items.into_iter().skip(offset);
    Ok(json!(Page::with_limits(summary, rest, offset, maximum, cx.result_limit())?))
}

async fn get_palette<H: Authoring>(cx: Context<H>, args: PaletteArgs) -> Result<Value, ToolError> {
    // No page can be written without the palette, so a request for several is caught here.
    if args.new_pages > 1 && cx.noted(pages::SITE_PLAN_NOTE).is_none() {
        return Err(pages::build_multi_page_instruction(&cx, args.new_pages as usize)
            .await?
            .into());
    }
    let owner = run_state::resolve_owner(&cx, non_empty(&args.owner)).await?;
    let kit = run_state::load_pinned_kit(&cx, &owner.id).await?;
    let state = State::load(cx.host(), cx.site(), &owner.id, kit, None).await?;
    if let Some(id) = non_empty(&args.block_type) {
        let missing =
            || format!("The palette has no type {}. Leave `block_type` out.", quote_input(id));
        return Ok(json!(state.palette.get(id).ok_or_else(missing)?));
    }
    let summary =
        json!({"owner": owner, "theme_kit": state.kit, "grid": state.contract.grid_columns});
    let types = state.palette.into_values().map(|block_type| BlockType {
        html: None,
        css: None,
        ..block_type
    });
    paginate(&cx, summary, types, args.offset, usize::MAX)
}

async fn get_page_layout<H: Authoring>(
    cx: Context<H>,
    args: PageLayoutArgs,
) -> Result<Value, ToolError> {
    let (entity, mut page) = target::load_block_page(&cx, args.page.trim()).await?;
    run_state::resolve_owner(&cx, Some(&page.owner)).await?;
    let max_field_bytes = run_state::get_max_field_bytes(&cx);
    if let Some(id) = non_empty(&args.module) {
        let module = page.layout.modules().find(|module| module.id == id);
        let module =
            module.ok_or_else(|| format!("The page has no module {}.", quote_input(id)))?;
        let fields = module.content.iter().map(|(name, value)| match measure_json_bytes(value) {
            Ok(size) if size <= max_field_bytes => json!({"field": name, "value": value}),
            _ => json!({"field": name, "note": "Too long to show or rewrite."}),
        });
        return paginate(&cx, json!({"type": module.block_type}), fields, args.offset, usize::MAX);
    }
    let proposals = cx.proposals().await?;
    let proposals = proposals
        .iter()
        .filter(|proposal| proposal.tool == PROPOSE_TOOL_NAME && proposal.preview.details["page"]["path"] == page.path)
        .map(|proposal| json!({"operations": proposal.preview.details["operations"], "status": proposal.status}));
    let sections = std::mem::take(&mut page.layout.sections);
    let mut summary = json!(page);
    if let Some(summary) = summary.as_object_mut() {
        summary.remove("layout");
        summary.insert("id".into(), json!(entity.id));
        summary.insert("status".into(), json!(entity.status));
        let omitted_count = proposals.clone().count().saturating_sub(MAX_PROPOSALS);
        summary.insert("proposals".into(), proposals.skip(omitted_count).collect());
        if omitted_count > 0 {
            summary.insert("earlier_proposals".into(), omitted_count.into());
        }
    }
    let max_bytes =
        cx.result_limit().saturating_sub(measure_json_bytes(&summary)? + 2 * NEXT_OFFSET_BYTES);
    let sections = sections.into_iter().map(|section| fit_section(section, max_bytes));
    paginate(&cx, summary, sections, args.offset, usize::MAX)
}

/// Omits the modules' content if `section` exceeds `max_bytes`; each module can then be read
/// separately. Writing the section back in that form preserves the omitted content.
fn fit_section(mut section: Section, max_bytes: usize) -> Value {
    if measure_json_bytes(&section).is_ok_and(|size| size <= max_bytes) {
        return json!(section);
    }
    section.modules_mut().for_each(|module| module.content.clear());
    let mut section = json!(section);
    section["note"] = "Content is left out. Read it with `module`.".into();
    section
}

async fn list_media<H: Authoring>(cx: Context<H>, args: ListMediaArgs) -> Result<Value, ToolError> {
    let owner = run_state::resolve_owner(&cx, non_empty(&args.owner)).await?;
    let query = Wanted::Matching(non_empty(&args.query).unwrap_or_default());
    let found = cx.host().media(cx.site(), &owner.id, query).await?;
    let summary = match found.len() {
        MIN_TRUNCATED_MEDIA.. => json!({"note": "More may exist. Use `query` to find others."}),
        _ => json!({}),
    };
    let found = found.iter().map(|media| json!({"id": media.id, "alt": truncate_text(&media.alt)}));
    paginate(&cx, summary, found, args.offset, MAX_MEDIA)
}

pub(super) fn configure_read_tool<H, A>(tool: Tool<H, A>) -> Tool<H, A> {
    tool.action(action::READ_LAYOUTS).permission(permission::AUTHOR).third_party()
}
