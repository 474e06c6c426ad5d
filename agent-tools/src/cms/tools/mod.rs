//! The tools, one set for each trait.
//!
//! The doc comments of their arguments go to the model with every request, so they are terse.

mod analytics;
pub(crate) mod arguments;
mod assist;
mod audit;
mod comment;
mod content_types;
mod create;
pub(super) mod dates;
mod edit;
mod findings;
mod get;
mod guide;
pub(crate) mod idempotency;
mod items;
mod links;
mod list;
mod live;
mod measure;
mod release;
mod report_tables;
mod scope;
mod search;
mod settings;
pub(crate) mod setup;
mod shown;
mod stale;
mod update;
mod workflow;

use std::sync::Arc;

use super::analytics::Analytics;
use super::checks::host::Checks;
use super::content::{Content, Search};
use super::inventory::Inventory;
use super::manual::Manual;
use super::performance::Performance;
use super::probe::LinkProber;
use super::screens::Screens;
use super::setup::{Installs, Settings, Structure};
use super::write::{Comments, Drafts, LiveWrites, Publishing, Review, Workstreams};
use crate::tool::AnyTool;

/// `list_entities`, `get_entity`, `get_content_types` and `find_stale_pages`.
pub fn content<H: Content>() -> Vec<AnyTool<H>> {
    vec![list::build_tool(), get::build_tool(), content_types::build_tool(), stale::build_tool()]
}

/// `list_items` and `get_item`, for media, menus, forms and the like.
pub fn inventory<H: Inventory>() -> Vec<AnyTool<H>> {
    items::build_tools()
}

/// `search_site`.
pub fn search<H: Search>() -> Vec<AnyTool<H>> {
    vec![search::build_tool()]
}

/// `audit_site` and `get_checks`.
pub fn checks<H: Checks>() -> Vec<AnyTool<H>> {
    vec![audit::build_audit_site_tool(), audit::build_get_checks_tool()]
}

/// `check_links`, which asks other sites through `prober`.
pub fn links<H: Checks>(prober: impl LinkProber) -> Vec<AnyTool<H>> {
    vec![links::build_tool(Arc::new(prober))]
}

/// `measure_pages`.
pub fn performance<H: Performance>() -> Vec<AnyTool<H>> {
    vec![measure::build_tool()]
}

/// `get_analytics`. For the host's own counter, `source` can be a clone of the host.
pub fn analytics<H: Content>(source: impl Analytics) -> Vec<AnyTool<H>> {
    vec![analytics::build_tool(Arc::new(source))]
}

/// `open_screen`.
pub fn screens<H: Screens>() -> Vec<AnyTool<H>> {
    vec![guide::build_screen_tool()]
}

/// `search_manual`.
pub fn manual<H: Send + Sync + 'static>(manual: Manual) -> Vec<AnyTool<H>> {
    vec![guide::build_manual_tool(Arc::new(manual))]
}

/// `get_site_info`, `get_site_settings` and `propose_settings_change`.
pub fn settings<H: Settings>() -> Vec<AnyTool<H>> {
    settings::build_tools()
}

/// `propose_install`.
pub fn installs<H: Installs>() -> Vec<AnyTool<H>> {
    vec![setup::build_install_tool()]
}

/// `propose_structure_change`.
pub fn structure<H: Structure>() -> Vec<AnyTool<H>> {
    vec![setup::build_structure_tool()]
}

/// `draft_page_from_brief` and `assist_text`. Their own calls to the model are charged to the run.
pub fn assistance<H: Drafts>() -> Vec<AnyTool<H>> {
    assist::build_tools()
}

/// `create_entity` and `update_entity`.
pub fn drafts<H: Drafts>() -> Vec<AnyTool<H>> {
    vec![create::build_tool(), update::build_tool()]
}

/// `create_entity` and `update_entity` for a host with no drafts, instead of [`drafts()`]. Every
/// call is a proposal, which a person with `content.publish` applies to the live site.
pub fn live_writes<H: LiveWrites>() -> Vec<AnyTool<H>> {
    vec![live::create::build_tool(), live::update::build_tool()]
}

/// `submit_for_review`, which is also called for a run's drafts when the run ends.
pub fn review<H: Review>() -> Vec<AnyTool<H>> {
    vec![workflow::build_submit_tool()]
}

/// `add_to_workstream`, which is called for a run's drafts where its task says so. No model sees it.
pub fn workstreams<H: Workstreams>() -> Vec<AnyTool<H>> {
    vec![workflow::build_workstream_tool()]
}

/// `add_comment`.
pub fn comments<H: Comments>() -> Vec<AnyTool<H>> {
    vec![comment::build_tool()]
}

/// `publish_entity`, which is off until an admin turns it on.
pub fn publishing<H: Publishing>() -> Vec<AnyTool<H>> {
    vec![workflow::build_publish_tool()]
}
