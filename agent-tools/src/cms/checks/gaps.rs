//! What a check could not decide, which must count neither as a finding nor as fixed.

use std::collections::{BTreeSet, HashSet};

use serde::Serialize;

use super::check;
use crate::cms::document::Document;
use crate::cms::entity::Entity;
use crate::cms::paging::truncate_text;
use crate::effect::Coverage;

/// The most unreadable values that a result names.
const MAX_LISTED_FIELDS: usize = 5;

#[derive(Clone, Default)]
pub(in crate::cms) struct Gaps {
    /// The paths of the pages whose every value was parsed.
    parsed_paths: Vec<String>,
    /// The path and label of each value that was not.
    unreadable_fields: Vec<(String, String)>,
    /// The keys of the internal links that could not be checked.
    pub(super) undecided_links: BTreeSet<String>,
    /// The keys of the headings that skip a level unless a template supplies one.
    undecided_headings: BTreeSet<String>,
}

/// The part of a tool's result that says what was not checked.
#[derive(Clone, Default, Serialize)]
pub(in crate::cms) struct GapSummary {
    #[serde(skip_serializing_if = "is_zero")]
    internal_links_not_checked: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unreadable_fields: Vec<String>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Gaps {
    pub(in crate::cms) fn record_page(&mut self, entity: &Entity, document: &Document) {
        if document.unreadable_fields.is_empty() {
            self.parsed_paths.push(entity.path.clone());
        }
        let headings = document
            .headings
            .iter()
            .filter(|heading| heading.is_previous_uncertain && heading.skips_level());
        self.undecided_headings.extend(headings.map(|heading| heading.text.clone()));
        let labels = document.unreadable_fields.iter();
        self.unreadable_fields.extend(labels.map(|label| (entity.path.clone(), label.clone())));
    }

    /// Returns the part of `coverage` that the check `name` decided.
    pub(super) fn restrict_coverage(&self, name: &str, coverage: &Coverage) -> Coverage {
        let within = self.exclude_unreadable_pages(coverage);
        let undecided_keys = match name {
            check::BROKEN_INTERNAL_LINK => &self.undecided_links,
            check::SKIPPED_HEADING_LEVEL => &self.undecided_headings,
            _ => return within,
        };
        if undecided_keys.is_empty() {
            return within;
        }
        let keys = undecided_keys.iter().cloned().collect();
        Coverage::Except { within: Box::new(within), keys }
    }

    fn exclude_unreadable_pages(&self, coverage: &Coverage) -> Coverage {
        match coverage {
            _ if self.unreadable_fields.is_empty() => coverage.clone(),
            Coverage::Everything => Coverage::Only(self.parsed_paths.clone()),
            Coverage::Only(paths) => {
                let parsed_paths: HashSet<_> = self.parsed_paths.iter().collect();
                let paths = paths.iter().filter(|path| parsed_paths.contains(path));
                Coverage::Only(paths.cloned().collect())
            }
            Coverage::Except { within, keys } => {
                let within = Box::new(self.exclude_unreadable_pages(within));
                Coverage::Except { within, keys: keys.clone() }
            }
        }
    }

    pub(in crate::cms) fn summarize(&self) -> GapSummary {
        let listed = self.unreadable_fields.iter().take(MAX_LISTED_FIELDS);
        let mut unreadable_fields: Vec<_> =
            listed.map(|(path, label)| truncate_text(&format!("{path}: {label}")).into()).collect();
        let omitted_count = self.unreadable_fields.len() - unreadable_fields.len();
        unreadable_fields.extend((omitted_count > 0).then(|| format!("and {omitted_count} more")));
        GapSummary { internal_links_not_checked: self.undecided_links.len(), unreadable_fields }
    }
}
