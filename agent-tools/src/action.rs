//! The action names that control the standard tools in an agent's settings. The authoring actions,
//! from [`READ_LAYOUTS`] on, are off by default.

/// Listing, reading and searching content, items and settings.
pub const READ_CONTENT: &str = "read_content";
/// `audit_site`, `get_checks`, `check_links` and `find_stale_pages`.
pub const RUN_CHECKS: &str = "run_checks";
/// Saving drafts, and adding them to workstreams.
pub const DRAFT_CONTENT: &str = "draft_content";
/// `assist_text`, which saves nothing.
pub const ASSIST_TEXT: &str = "assist_text";
/// `submit_for_review`.
pub const SUBMIT_FOR_REVIEW: &str = "submit_for_review";
/// `add_comment`.
pub const COMMENT: &str = "comment";
/// `publish_entity`, which is off until an admin turns it on.
pub const PUBLISH: &str = "publish";
/// `get_analytics`.
pub const READ_ANALYTICS: &str = "read_analytics";
/// `measure_pages`.
pub const MEASURE_PERFORMANCE: &str = "measure_performance";
/// `open_screen` and `search_manual`.
pub const GUIDE: &str = "guide";
/// The three tools that propose settings, installs and structure.
pub const SET_UP: &str = "set_up";

/// `get_palette`, `get_page_layout`, `list_media` and `preview_page`.
pub const READ_LAYOUTS: &str = "read_layouts";
/// `propose_page_changes`. With `Ask`, a new page waits for a person too.
pub const BUILD_PAGES: &str = "build_pages";
/// `plan_pages`, which saves nothing itself. It works only within a chat, so not with `Ask`.
pub const PLAN_PAGES: &str = "plan_pages";
/// `stage_image`.
pub const STAGE_IMAGES: &str = "stage_images";
/// `research_brand` and `propose_theme_kit`. Give it to an agent that builds no pages.
pub const RESEARCH_BRAND: &str = "research_brand";
