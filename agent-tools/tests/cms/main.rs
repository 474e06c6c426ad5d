//! The standard tools, on a host that lives in memory.
#![allow(clippy::unwrap_used)]

mod anchors;
mod arguments;
mod assist;
mod audit;
mod audit_fields;
mod audit_languages;
mod fake;
mod findings;
mod guide;
mod limits;
mod links;
mod metrics;
mod previews;
mod reading;
mod search_coverage;
mod segments;
mod selection;
mod shared_drafts;
mod structured;
mod truncation;
mod typography;
mod words;
mod writing;
