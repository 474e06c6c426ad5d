//! `search_site`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::remove_default_and_minimum;
use super::list::Row;
use crate::cms::content::Search;
use crate::cms::paging::{Page, truncate_text};
use crate::cms::{access, passage};
use crate::context::Context;
use crate::error::ToolError;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

/// The numbers of matches to request from the host, in turn, until enough of them are readable.
const CANDIDATE_LIMITS: [usize; 3] = [500, 2_500, 10_000];
const TRUNCATION_NOTE: &str =
    "More pages may match. Use other words, or list_entities with `contains`.";
const MAX_HITS: usize = 5;
const MAX_SNIPPET_BYTES: usize = 600;

/// Search published pages. Use it to answer questions about the site.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    query: String,
    #[schemars(transform = remove_default_and_minimum)]
    offset: Option<usize>,
}

#[derive(Serialize)]
struct Summary {
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'static str>,
}

#[derive(Serialize)]
struct Hit {
    #[serde(flatten)]
    row: Row,
    snippet: String,
}

pub(super) fn build_tool<H: Search>() -> AnyTool<H> {
    Tool::read("search_site", search_site::<H>)
        .action(action::READ_CONTENT)
        .permission(permission::READ)
        .label(|args| format!("Searching for “{}”", truncate_text(&args.query)))
        .into()
}

async fn search_site<H: Search>(
    cx: Context<H>,
    args: Args,
) -> Result<Page<Summary, Hit>, ToolError> {
    if args.query.trim().is_empty() {
        return Err("`query` is empty. Give some words to look for.".into());
    }
    let offset = args.offset.unwrap_or(0);
    let mut ids = Vec::new();
    let mut is_truncated = false;
    for limit in CANDIDATE_LIMITS {
        let candidates = cx.host().search(cx.site(), &args.query, limit).await?;
        let is_exhausted = candidates.len() < limit;
        ids = access::filter_permitted(&cx, permission::READ, candidates, |id| id).await?;
        // One id beyond this page shows that there is a next page.
        is_truncated = !is_exhausted && ids.len() <= offset.saturating_add(MAX_HITS);
        if !is_truncated {
            break;
        }
    }
    let page_ids: Vec<_> = ids.iter().skip(offset).take(MAX_HITS).map(String::as_str).collect();
    // Snippets are extracted from the published text, so an index that holds drafts cannot leak
    // them.
    let entities = access::load_published(&cx, &page_ids).await?;
    let ranked: Vec<_> = (offset..=usize::MAX)
        .zip(&page_ids)
        .filter_map(|(rank, id)| Some((rank, entities.iter().find(|entity| entity.id == *id)?)))
        .collect();
    let snippet_bytes = (cx.result_limit() / 4).min(MAX_SNIPPET_BYTES);
    let hits = ranked.iter().map(|(_, entity)| Hit {
        row: Row::new(entity, &cx.facts().zone),
        snippet: passage::select_snippet(cx.facts(), entity, &args.query, snippet_bytes),
    });
    let summary = Summary { note: is_truncated.then_some(TRUNCATION_NOTE) };
    let mut page = Page::with_limits(summary, hits, offset, MAX_HITS, cx.result_limit())?;
    let next_offset =
        ranked.get(page.items.len()).map_or(offset + page_ids.len(), |(rank, _)| *rank);
    page.next_offset = (next_offset < ids.len()).then_some(next_offset);
    cx.vouch();
    Ok(page)
}
