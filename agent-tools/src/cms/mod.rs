//! The standard CMS tools, over small traits that a host implements as far as it likes.
//!
//! | Implement | Register | Tools |
//! |---|---|---|
//! | [`Content`] | [`content()`] | `list_entities`, `get_entity`, `get_content_types`, `find_stale_pages` |
//! | [`Search`] | [`search()`] | `search_site` |
//! | [`Inventory`] | [`inventory()`] | `list_items`, `get_item` |
//! | [`Checks`] | [`checks()`] | `audit_site`, `get_checks` |
//! | [`Checks`], and a [`LinkProber`] | [`links()`] | `check_links` |
//! | [`Performance`] | [`performance()`] | `measure_pages` |
//! | [`Content`], and an [`Analytics`] | [`analytics()`] | `get_analytics` |
//! | [`Drafts`] | [`drafts()`] | `create_entity`, `update_entity` |
//! | [`LiveWrites`], with no drafts | [`live_writes()`] | `create_entity`, `update_entity` |
//! | [`Drafts`] | [`assistance()`] | `draft_page_from_brief`, `assist_text` |
//! | [`Review`] | [`review()`] | `submit_for_review` |
//! | [`Workstreams`] | [`workstreams()`] | `add_to_workstream` |
//! | [`Comments`] | [`comments()`] | `add_comment` |
//! | [`Publishing`] | [`publishing()`] | `publish_entity` |
//! | [`Screens`] | [`screens()`] | `open_screen` |
//! | Nothing, with a [`Manual`] | [`manual()`] | `search_manual` |
//! | [`Settings`] | [`settings()`] | `get_site_info`, `get_site_settings`, `propose_settings_change` |
//! | [`Installs`] | [`installs()`] | `propose_install` |
//! | [`Structure`] | [`structure()`] | `propose_structure_change` |
//!
//! The tools filter by permission, page, apply edits and report effects. The host only loads and
//! stores.
//!
//! ```
//! use site_agent_tools::cms::{self, Content, Entity, Filter, Status, View};
//! use site_agent_tools::{HostError, SiteId, async_trait};
//!
//! struct Cms(Vec<Entity>);
//!
//! #[async_trait]
//! impl Content for Cms {
//!     async fn list(&self, _: &SiteId, _: View, _: &Filter) -> Result<Vec<Entity>, HostError> {
//!         Ok(self.0.clone())
//!     }
//!
//!     async fn get(&self, _: &SiteId, _: View, id: &str) -> Result<Option<Entity>, HostError> {
//!         Ok(self.0.iter().find(|page| page.id == id || page.path == id).cloned())
//!     }
//! }
//!
//! let about = Entity::new(1, "/about", "About us", Status::Published, 1).field("body", "Hello.");
//! let host = Cms(vec![about]);
//! assert_eq!(cms::content::<Cms>().len(), 4);
//! ```

pub(crate) mod access;
mod analytics;
mod checks;
pub(crate) mod content;
mod diff;
mod document;
pub(crate) mod entity;
mod index;
mod inventory;
mod listing;
mod manual;
pub(crate) mod paging;
mod passage;
mod performance;
mod probe;
mod revision;
pub mod schema;
mod screens;
pub mod segments;
pub(crate) mod selection;
mod setup;
mod suggestions;
pub(crate) mod tools;
mod typography;
pub(crate) mod unsubmitted;
pub(crate) mod validation;
pub(crate) mod values;
mod words;
pub(crate) mod write;

pub use analytics::{Analytics, Period, SearchQuery, Searches, Stats, Traffic};
pub use checks::check;
pub use checks::host::{Checks, LinkTarget};
pub use checks::rendered::{PageCheck, Verdict};
pub use checks::rules::Rules;
pub use content::{Comment, Content, EntityPage, Filter, PageRequest, Search, View};
pub use document::{Document, DocumentImage, Heading, Link};
pub use entity::{DraftAuthor, Entity, Format, Status, field, site_path, slug};
pub use inventory::{Inventory, InventoryItem, InventoryKind};
pub use manual::{Manual, Passage};
#[doc(hidden)]
pub use paging::truncate_to_json_bytes;
pub use performance::{CacheStatus, Measurement, Performance, WebVitals};
pub use probe::{LinkProber, Probe};
pub use screens::{Screen, Screens};
pub use setup::{Installs, Package, Setting, Settings, Structure, StructureChange};
pub use suggestions::suggestions;
pub use tools::{
    analytics, assistance, checks, comments, content, drafts, installs, inventory, links,
    live_writes, manual, performance, publishing, review, screens, search, settings, structure,
    workstreams,
};
pub use words::{extract_search_terms, keywords};
pub use write::{
    Comments, Drafts, LiveWrites, NewComment, NewEntity, Publishing, Receipt, Receipts, Review,
    Workstreams, Write, WriteError,
};
