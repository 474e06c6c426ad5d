//! The findings of a run's checks: how they merge, how they are stored, and their summary.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use site_agent_tools::{Coverage, Finding, Findings};

use crate::domain::chunk::{ChunkBatch, ChunkRef, Chunkable, Stored};

/// How many problems one check found. [`Site::findings`](crate::Site::findings) lists them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CheckSummary {
    /// The check's stable name, such as `missing_alt_text`.
    pub check: String,
    /// The number of problems.
    #[serde(default)]
    pub count: usize,
}

impl CheckSummary {
    pub(crate) fn from_findings(findings: &Findings) -> Self {
        Self { check: findings.check.clone(), count: findings.items.len() }
    }
}

/// One problem that a run found.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct RunFinding {
    /// Identifies it within its run, for [`Site::dismiss_finding`](crate::Site::dismiss_finding).
    pub id: usize,
    /// The name of the check that found it.
    pub check: String,
    /// The problem.
    #[serde(flatten)]
    pub finding: Finding,
    /// The URL of its page's edit screen, or else of the page. It has none unless its target is a
    /// path.
    pub link: Option<String>,
    /// The id of its dismissal, if it has been dismissed since the run.
    pub dismissal: Option<String>,
    /// Whether the user may dismiss and restore it.
    pub may_dismiss: bool,
}

/// The stored form of [`Findings`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredFindings {
    pub check: String,
    pub covered: Stored<Coverage>,
    pub items: Stored<Vec<Finding>>,
}

impl StoredFindings {
    /// Adds the chunks of `findings` to `batch`, on behalf of `owner`.
    pub(crate) fn store(batch: &mut ChunkBatch, owner: &str, findings: &Findings) -> Self {
        Self {
            check: findings.check.clone(),
            covered: batch.store(owner, &findings.covered),
            items: batch.store(owner, &findings.items),
        }
    }

    pub(crate) fn store_all(batch: &mut ChunkBatch, owner: &str, checks: &[Findings]) -> Vec<Self> {
        checks.iter().map(|findings| Self::store(batch, owner, findings)).collect()
    }

    pub(crate) fn count_items(&self) -> usize {
        match &self.items {
            Stored::Chunked(root) => root.item_count,
            Stored::Inline(items) => items.len(),
        }
    }

    pub(crate) fn list_roots(&self) -> impl Iterator<Item = &ChunkRef> {
        self.covered.get_root().into_iter().chain(self.items.get_root())
    }

    pub(crate) fn to_summary(&self) -> CheckSummary {
        CheckSummary { check: self.check.clone(), count: self.count_items() }
    }
}

/// The order in which a check's findings are stored and listed.
pub(crate) fn get_sort_key(finding: &Finding) -> [&str; 3] {
    [&finding.target, &finding.key, &finding.message]
}

impl Chunkable for Vec<Finding> {
    const MAX_INLINE_BYTES: usize = 256;

    type Item = Finding;

    fn list_items(&self) -> impl Iterator<Item = impl Serialize> {
        let mut items: Vec<_> = self.iter().collect();
        items.sort_by_key(|item| get_sort_key(item));
        items.into_iter()
    }

    fn from_items(items: Vec<Finding>) -> Self {
        items
    }
}

/// One element of a flattened [`Coverage`]. `Everything` has none.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CoverageItem {
    /// Targets follow.
    Only,
    /// Undecided keys follow. The preceding elements are `within`.
    Except,
    /// A target or a key.
    Value(String),
}

impl Chunkable for Coverage {
    const MAX_INLINE_BYTES: usize = 256;

    type Item = CoverageItem;

    fn list_items(&self) -> impl Iterator<Item = impl Serialize> {
        let mut sections = Vec::new();
        let mut coverage = self;
        while let Self::Except { within, keys } = coverage {
            sections.push((CoverageItem::Except, keys));
            coverage = within;
        }
        if let Self::Only(targets) = coverage {
            sections.push((CoverageItem::Only, targets));
        }
        sections.into_iter().rev().flat_map(|(marker, values)| {
            let mut values: Vec<_> = values.iter().collect();
            values.sort();
            [marker].into_iter().chain(values.into_iter().cloned().map(CoverageItem::Value))
        })
    }

    fn from_items(items: Vec<CoverageItem>) -> Self {
        items.into_iter().fold(Self::Everything, |mut coverage, item| match item {
            CoverageItem::Only => Self::Only(Vec::new()),
            CoverageItem::Except => Self::Except { within: Box::new(coverage), keys: Vec::new() },
            CoverageItem::Value(value) => {
                if let Self::Only(values) | Self::Except { keys: values, .. } = &mut coverage {
                    values.push(value);
                }
                coverage
            }
        })
    }
}

/// Merges `newer` into `existing`, replacing exactly the findings that `newer` covers.
pub(crate) fn merge_findings(existing: &mut Vec<Findings>, newer: Findings) {
    let Some(existing) = existing.iter_mut().find(|existing| existing.check == newer.check) else {
        return existing.push(newer);
    };
    let targets = match &newer.covered {
        Coverage::Everything => return *existing = newer,
        Coverage::Only(targets) => targets,
        Coverage::Except { .. } => {
            let is_covered = newer.covered.includes();
            let reported_keys: HashSet<_> =
                newer.items.iter().map(|item| (&item.target, &item.key)).collect();
            existing.items.retain(|item| {
                !is_covered(item) && !reported_keys.contains(&(&item.target, &item.key))
            });
            existing.items.extend_from_slice(&newer.items);
            return existing.covered.clone_from(&newer.covered);
        }
    };
    // The value says whether the target was covered before.
    let mut checked_targets: HashMap<&str, bool> =
        targets.iter().map(|target| (&**target, false)).collect();
    checked_targets.extend(newer.items.iter().map(|item| (&*item.target, false)));
    existing.items.retain(|item| !checked_targets.contains_key(&*item.target));
    existing.items.extend_from_slice(&newer.items);
    if let Coverage::Only(covered_targets) = &mut existing.covered {
        for target in covered_targets.iter() {
            checked_targets
                .get_mut(&**target)
                .into_iter()
                .for_each(|was_covered| *was_covered = true);
        }
        covered_targets
            .extend(targets.iter().filter(|target| !checked_targets[target.as_str()]).cloned());
    }
}
