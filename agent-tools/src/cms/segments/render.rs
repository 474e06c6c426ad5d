//! Renders rich text as the HTML that the checks read.

pub(super) mod link_forms;
pub(super) mod markdown;
pub(in crate::cms) mod markup;
pub(super) mod segments;
pub(in crate::cms) mod siblings;
pub(super) mod templates;
