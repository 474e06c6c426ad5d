//! Checks that look at whole pages as they are served, such as axe-core in a browser.

use async_trait::async_trait;

use super::collector::FindingCollector;
use crate::cms::entity::Entity;
use crate::context::Context;
use crate::effect::{Coverage, Effect, Findings};
use crate::host::HostError;
use crate::id::SiteId;

/// A slow check of served pages. Add it with [`Rules::page_check`](crate::cms::Rules::page_check).
#[async_trait]
pub trait PageCheck: Send + Sync + 'static {
    /// The check's stable name, such as `axe`.
    fn name(&self) -> &str;

    /// The maximum number of pages per audit. The most recently updated ones are checked.
    fn max_pages(&self) -> usize {
        100
    }

    /// Returns one verdict for each of `paths`, in order. They are published pages of the site, and
    /// start with a slash. An error means that no page could be checked; the other checks still
    /// count.
    async fn check(&self, site: &SiteId, paths: &[&str]) -> Result<Vec<Verdict>, HostError>;
}

/// What a [`PageCheck`] says of one page.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    /// Its problems, if any: a [`key`](crate::Finding::key) and a message for each.
    Checked(Vec<(String, String)>),
    /// It could not be loaded. Its earlier problems do not count as fixed.
    NotChecked,
}

/// Runs `check` on up to `max_pages` of `pages`. Returns the findings and the number of pages
/// checked. `full_coverage` is their coverage if all were checked.
pub(in crate::cms) async fn run_page_check<H>(
    cx: &Context<H>,
    check: &dyn PageCheck,
    pages: &[&Entity],
    full_coverage: Coverage,
) -> (Vec<Findings>, usize) {
    let mut newest_first = pages.to_vec();
    newest_first.sort_by(|left, right| Entity::cmp_newest_first(left, right));
    let paths: Vec<_> =
        newest_first.iter().take(check.max_pages()).map(|page| &*page.path).collect();
    let verdicts = match check.check(cx.site(), &paths).await {
        Ok(verdicts) if verdicts.len() == paths.len() => verdicts,
        result => {
            let error = result.err().unwrap_or_else(|| {
                format!("`PageCheck::check` must return {} verdicts, one per path", paths.len())
                    .into()
            });
            tracing::warn!(%error, check = check.name(), "`PageCheck::check` failed");
            cx.report(Effect::NotDone(format!("The check `{}` could not be made.", check.name())));
            return (Vec::new(), 0);
        }
    };
    let requested_count = paths.len();
    let mut collector = FindingCollector::new([check.name()]);
    let mut checked_paths = Vec::new();
    for (path, verdict) in paths.into_iter().zip(verdicts) {
        let Verdict::Checked(problems) = verdict else { continue };
        problems
            .into_iter()
            .for_each(|(key, message)| collector.add(check.name(), path, &key, message));
        checked_paths.push(path.to_owned());
    }
    let checked_count = checked_paths.len();
    if checked_count == 0 && requested_count > 0 {
        cx.report(Effect::NotDone(format!("The check `{}` could load no page.", check.name())));
    }
    (
        collector.into_findings(&if checked_count == pages.len() {
            full_coverage
        } else {
            Coverage::Only(checked_paths)
        }),
        checked_count,
    )
}
