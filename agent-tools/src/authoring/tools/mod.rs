//! The tools.
//!
//! The doc comments of their arguments go to the model with every request, so they are terse.

mod chain;
mod inspiration;
mod pages;
pub(super) mod preview;
mod propose;
mod read;
pub(super) mod run_state;
mod target;

use super::host::{Authoring, Inspiration};
use crate::tool::AnyTool;

/// `get_palette`, `get_page_layout`, `list_media`, `preview_page`, `propose_page_changes` and
/// `plan_pages`.
pub fn pages<H: Authoring>() -> Vec<AnyTool<H>> {
    let others =
        [propose::build_preview_tool(), propose::build_propose_tool(), pages::build_tool()];
    read::build_tools().into_iter().chain(others).collect()
}

/// `stage_image`.
pub fn inspiration<H: Inspiration>() -> Vec<AnyTool<H>> {
    vec![inspiration::build_tool()]
}
