//! Finds the entities that meet a set of conditions, among those that a run may read.
//!
//! [`Selection`] is what a model writes. [`select_entities`] validates it against the site and
//! streams its matches in batches.

mod conditions;
mod links;
mod missing;
mod names;
mod prefilter;
mod scan;
mod stream;
mod terms;
mod text;
mod visible_text;

pub(crate) use conditions::{Selection, StatusCondition};
pub(crate) use stream::select_entities;
pub(crate) use text::TextMatch;
