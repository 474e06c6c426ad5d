//! Page checks: the host's trait, the site's rules, and the audit that applies them.

mod anchors;
pub(super) mod audit;
mod banned;
pub mod check;
pub(super) mod collector;
pub(super) mod documents;
pub(super) mod draft_fixes;
pub(super) mod gaps;
pub(super) mod host;
pub(super) mod links;
mod page;
pub(super) mod rendered;
pub(super) mod rules;
mod vague;
