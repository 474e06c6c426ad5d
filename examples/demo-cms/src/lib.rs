//! A small CMS on SQLite that embeds site-agent: an example of a complete host.

mod agents;
mod blocks;
mod cms;
mod import;
mod render;
mod sample;
mod scripted;
mod setup;
pub mod web;

pub use agents::{Demo, SCRIPTED_NOTE, builder, builder_with};
pub use cms::{Cms, Page, PageComment, PageSummary, Revision, Role, SITE, TranslationSource};
pub use import::{ImportReport, SkippedFile};
pub use scripted::scripted;
pub use setup::{QUALITY_CHECK, site};
