//! Findings that an editor has dismissed as intended, and a site's index of them.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use site_agent_tools::{Finding, Findings, RunId, UserId};

use crate::util::id::compute_digest;
use crate::util::secrets::Secrets;

/// The maximum number of dismissals on a site.
pub(crate) const MAX_DISMISSALS: usize = 5_000;
const MAX_RECENT_RESTORATIONS: usize = 1_000;

/// A finding that an editor has dismissed as intended. The site's runs omit it until it is restored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Dismissal {
    /// Its id.
    pub id: String,
    /// The name of the check that found the problem.
    pub check: String,
    /// The problem when it was dismissed, with up to 300 characters of its key and message.
    #[serde(flatten)]
    pub finding: Finding,
    /// The run that found it, which may have expired.
    pub run: RunId,
    /// Who dismissed it.
    pub by: UserId,
    /// When it was dismissed.
    pub at: DateTime<Utc>,
}

/// The fingerprints of a site's dismissed findings, so that a check needs one read. It is committed
/// with each dismissal, which keeps them unique and within the limit.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct DismissalIndex {
    /// The id of each dismissal, by fingerprint.
    ids: BTreeMap<Arc<str>, String>,
    /// The fingerprint and time of the latest restorations, oldest first.
    restorations: VecDeque<(Arc<str>, DateTime<Utc>)>,
}

/// Hashes what identifies a finding from run to run.
fn compute_fingerprint(check: &str, target: &str, key: &str) -> Arc<str> {
    compute_digest(&[check, target, key])
}

impl DismissalIndex {
    pub(crate) fn is_full(&self) -> bool {
        self.ids.len() >= MAX_DISMISSALS
    }

    /// The id of the dismissal of a stored `finding`.
    pub(crate) fn find_id(&self, check: &str, finding: &Finding) -> Option<&String> {
        self.ids.get(&compute_fingerprint(check, &finding.target, &finding.key))
    }

    pub(crate) fn insert(&mut self, check: &str, finding: &Finding, id: String) {
        self.ids.insert(compute_fingerprint(check, &finding.target, &finding.key), id);
    }

    pub(crate) fn remove(&mut self, id: &str, now: DateTime<Utc>) {
        let removed = self.ids.extract_if(.., |_, other_id| other_id == id);
        self.restorations.extend(removed.map(|(fingerprint, _)| (fingerprint, now)));
        self.restorations.drain(..self.restorations.len().saturating_sub(MAX_RECENT_RESTORATIONS));
    }

    /// Whether a stored `finding` was dismissed at any time from `start` on. A run that started then
    /// may have omitted it, even if it has been restored since.
    pub(crate) fn was_dismissed_since(
        &self,
        start: DateTime<Utc>,
        check: &str,
        finding: &Finding,
    ) -> bool {
        let fingerprint = compute_fingerprint(check, &finding.target, &finding.key);
        self.ids.contains_key(&fingerprint)
            || self.restorations.iter().any(|(other, time)| *time >= start && *other == fingerprint)
    }

    /// Removes the dismissed findings from `checks`, and returns their number. Stored findings are
    /// masked, so `secrets` are masked for the comparison.
    pub(crate) fn remove_dismissed<'a>(
        &self,
        checks: impl IntoIterator<Item = &'a mut Findings>,
        secrets: &Secrets,
    ) -> usize {
        if self.ids.is_empty() {
            return 0;
        }
        let remove_from_check = |Findings { check, items, .. }: &mut Findings| {
            let is_dismissed = |finding: &mut Finding| {
                let [target, key] =
                    [&finding.target, &finding.key].map(|text| secrets.to_masked(text));
                self.ids.contains_key(&compute_fingerprint(check, &target, &key))
            };
            items.extract_if(.., is_dismissed).count()
        };
        checks.into_iter().map(remove_from_check).sum()
    }
}
