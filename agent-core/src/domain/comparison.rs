//! Classifies a run's findings as new, fixed or still open.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use chrono::{DateTime, Utc};
use site_agent_tools::{Finding, Findings};

use crate::domain::dismissal::DismissalIndex;
use crate::domain::report::MAX_REPORT_ITEMS;

/// A check's name and one of its findings.
pub(crate) type Problem<'a> = (&'a str, &'a Finding);

/// A run's findings compared with the previous ones.
#[derive(Default)]
pub(crate) struct Comparison<'a> {
    pub(crate) new: Vec<Problem<'a>>,
    pub(crate) fixed: Vec<Problem<'a>>,
    pub(crate) still_open: Vec<Problem<'a>>,
    /// The number of trailing `fixed` problems that are counted but not listed.
    pub(crate) undisclosed_count: usize,
}

impl<'a> Comparison<'a> {
    /// `current` lacks the findings that were dismissed at any time from `started_at` on, so those
    /// do not count as fixed.
    pub(crate) fn new(
        previous: &'a [Findings],
        current: &'a [Findings],
        dismissals: &DismissalIndex,
        started_at: DateTime<Utc>,
    ) -> Self {
        let get_key = |item: &'a Finding| (item.target.as_str(), item.key.as_str());
        let mut comparison = Self::default();
        for findings in current {
            let previous_items = previous
                .iter()
                .find(|previous| previous.check == findings.check)
                .map_or(&[][..], |previous| &previous.items);
            let previous_keys: HashSet<_> = previous_items.iter().map(get_key).collect();
            let mut seen_keys = HashSet::new();
            for item in findings.items.iter().filter(|item| seen_keys.insert(get_key(item))) {
                let list = if previous_keys.contains(&get_key(item)) {
                    &mut comparison.still_open
                } else {
                    &mut comparison.new
                };
                list.push((&findings.check, item));
            }
            let is_covered = findings.covered.includes();
            let fixed_items = previous_items
                .iter()
                .filter(|item| is_covered(item) && seen_keys.insert(get_key(item)))
                .filter(|item| !dismissals.was_dismissed_since(started_at, &findings.check, item));
            comparison.fixed.extend(fixed_items.map(|item| (findings.check.as_str(), item)));
        }
        comparison
    }

    /// The targets of the first `MAX_REPORT_ITEMS` fixed problems, in report order.
    pub(crate) fn list_fixed_targets(&self) -> Vec<&str> {
        let listed = interleave_round_robin(&self.fixed).into_iter().take(MAX_REPORT_ITEMS);
        listed.map(|(_, item)| item.target.as_str()).collect()
    }

    /// Moves the fixed problems outside `targets` to the end, and counts them as undisclosed.
    pub(crate) fn restrict_disclosure(&mut self, targets: &HashSet<String>) {
        let is_undisclosed = |(_, item): &Problem<'_>| !targets.contains(&item.target);
        self.fixed.sort_by_key(is_undisclosed);
        self.undisclosed_count =
            self.fixed.iter().filter(|problem| is_undisclosed(problem)).count();
    }

    pub(crate) fn has_changes(&self) -> bool {
        !self.new.is_empty() || !self.fixed.is_empty()
    }
}

/// Interleaves `problems` by check, and within a check by target, so that one page cannot fill a
/// truncated list.
pub(crate) fn interleave_round_robin<'a>(problems: &'a [Problem<'a>]) -> Vec<&'a Problem<'a>> {
    let by_target =
        interleave_by_key(problems.iter().collect(), |(check, item)| (*check, &*item.target));
    interleave_by_key(by_target, |(check, _)| *check)
}

/// Stably sorts `problems` by how many earlier problems have the same key.
fn interleave_by_key<'a, K: Eq + Hash>(
    problems: Vec<&'a Problem<'a>>,
    get_key: impl Fn(&Problem<'a>) -> K,
) -> Vec<&'a Problem<'a>> {
    let mut rank_by_key = HashMap::new();
    let assign_rank = |problem: &'a Problem<'a>| {
        let rank = rank_by_key.entry(get_key(problem)).and_modify(|rank| *rank += 1).or_insert(0);
        (*rank, problem)
    };
    let mut ranked: Vec<(usize, _)> = problems.into_iter().map(assign_rank).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, problem)| problem).collect()
}
