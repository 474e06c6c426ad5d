//! From an official site to a theme kit that a person approves.

mod crawl;
mod html;
mod kit;
mod style;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::host::ThemeKits;
use super::tools::run_state;
use crate::cms::paging::truncate_text;
use crate::context::Context;
use crate::error::ToolError;
use crate::fetch::Fetch;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

/// Read an official site's colours, fonts and logo. Use only an address that the person gave.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ResearchArgs {
    url: String,
}

/// `research_brand`, which reads through `fetch` from the hosts that an admin has listed for the
/// agent, and `propose_theme_kit`.
pub fn brand<H: ThemeKits>(fetch: impl Fetch) -> Vec<AnyTool<H>> {
    let fetch: Arc<dyn Fetch> = Arc::new(fetch);
    let run = move |cx: Context<H>, args: ResearchArgs| research_brand(cx, args, fetch.clone());
    let research = Tool::read("research_brand", run)
        .action(action::RESEARCH_BRAND)
        .permission(permission::AUTHOR)
        .label(|args| format!("Studying {}", truncate_text(&args.url)))
        .fetches(|args| &args.url)
        .third_party();
    vec![research.into(), kit::build_tool()]
}

async fn research_brand<H: ThemeKits>(
    cx: Context<H>,
    args: ResearchArgs,
    fetch: Arc<dyn Fetch>,
) -> Result<Value, ToolError> {
    run_state::claim_run_mode(&cx, run_state::RunMode::Research)?;
    let crawled = crawl::crawl_site(&cx, &*fetch, args.url.trim()).await?;
    let (_, home) = &crawled.pages[0];
    let mut styles = style::Styles::default();
    crawled.stylesheets.iter().for_each(|css| styles.parse(css));
    for (_, page) in &crawled.pages {
        page.styles.iter().for_each(|css| styles.parse(css));
    }
    let brand_styles = styles.extract_brand(home.theme_color.as_deref(), &home.linked_fonts());
    let contract = cx.host().contract(cx.site()).await?;
    let logo =
        crawled.pages.iter().filter_map(|(_, page)| page.logo.as_ref()).min_by_key(|logo| logo.0);
    Ok(json!({
        "source": crawled.pages[0].0.as_str(),
        "title": truncate_text(&home.title),
        "description": truncate_text(&home.description),
        "logo": logo.map(|(_, url)| url.as_str()),
        "theme": brand_styles.to_theme(&contract),
        "other_colors": brand_styles.colors,
        "other_fonts": brand_styles.fonts,
        "pages_read": Vec::from_iter(crawled.pages.iter().map(|(url, _)| truncate_text(url.path()))),
        "not_read": crawled.skipped,
    }))
}
