//! Collects and deduplicates findings.

use std::collections::BTreeMap;

use super::gaps::Gaps;
use crate::effect::{Coverage, Finding, Findings};

/// The findings of each enabled check, deduplicated by path and key.
pub(in crate::cms) struct FindingCollector {
    messages: BTreeMap<String, BTreeMap<(String, String), String>>,
    pub gaps: Gaps,
}

impl FindingCollector {
    pub(in crate::cms) fn new<'a>(checks: impl IntoIterator<Item = &'a str>) -> Self {
        let messages = checks.into_iter().map(|name| (name.to_owned(), BTreeMap::new())).collect();
        Self { messages, gaps: Gaps::default() }
    }

    pub(super) fn list_checks(&self) -> impl Iterator<Item = &str> {
        self.messages.keys().map(String::as_str)
    }

    /// Disables every check except `name`.
    pub(super) fn select_check(&mut self, name: &str) {
        self.messages.retain(|check, _| check == name);
    }

    pub(in crate::cms) fn add(&mut self, check: &str, path: &str, key: &str, message: String) {
        if let Some(findings) = self.messages.get_mut(check) {
            findings.entry((path.to_owned(), key.to_owned())).or_insert(message);
        }
    }

    pub(in crate::cms) fn into_findings(self, covered: &Coverage) -> Vec<Findings> {
        let to_finding = |((target, key), message)| Finding { target, key, message };
        let checks = self.messages.into_iter().map(|(check, messages)| Findings {
            covered: self.gaps.restrict_coverage(&check, covered),
            check,
            items: messages.into_iter().map(to_finding).collect(),
        });
        checks.collect()
    }
}
