//! Determines which findings of a published page its pending draft fixes.

use std::collections::{HashMap, HashSet};

use super::audit::Audit;
use super::documents::visit_entities;
use super::host::Checks;
use crate::cms::access;
use crate::cms::content::{Filter, View};
use crate::cms::entity::Entity;
use crate::context::Context;
use crate::effect::{Coverage, Finding, Findings};
use crate::error::ToolError;
use crate::permission;

/// The maximum number of draft bodies in memory at once.
const BATCH_SIZE: usize = 100;

/// The keys of the findings that drafts fix, by check and target.
#[derive(Default)]
pub(in crate::cms) struct DraftFixes(HashMap<String, HashMap<String, HashSet<String>>>);

impl DraftFixes {
    /// Runs the unused `audit` on the readable drafts of those `pages` that have `published_findings`.
    pub(in crate::cms) async fn find<H: Checks>(
        cx: &Context<H>,
        mut audit: Audit<'_>,
        pages: &[&Entity],
        published_findings: &[Findings],
    ) -> Result<Self, ToolError> {
        let published_paths = list_drafted_pages(cx, pages, published_findings).await?;
        let ids = Vec::from_iter(published_paths.keys().copied());
        // A draft can move its page, so each pair is the published path and the draft's.
        let mut checked_paths = Vec::new();
        for batch in ids.chunks(BATCH_SIZE) {
            let mut drafts = access::load_entities(cx, View::Latest, batch).await?;
            drafts.retain(|draft| !draft.is_published());
            visit_entities(cx, &drafts, |draft, document| {
                audit.check(draft, document);
                let published_path = published_paths.get(&*draft.id);
                checked_paths.extend(published_path.map(|path| (*path, draft.path.clone())));
            })
            .await?;
        }
        let mut fixes = Self::default();
        for drafted in audit.finish(cx).await?.into_findings(&Coverage::Everything) {
            let published = published_findings.iter().find(|other| other.check == drafted.check);
            if let Some(published) = published {
                fixes.add_check(published, &drafted, &checked_paths);
            }
        }
        Ok(fixes)
    }

    pub(in crate::cms) fn contains(&self, check: &str, finding: &Finding) -> bool {
        let keys = self.0.get(check).and_then(|targets| targets.get(&finding.target));
        keys.is_some_and(|keys| keys.contains(&finding.key))
    }

    fn add_check(&mut self, published: &Findings, drafted: &Findings, paths: &[(&str, String)]) {
        let published_by_target = group_by_target(published);
        let drafted_by_target = group_by_target(drafted);
        let is_covered = drafted.covered.includes();
        let no_findings = HashMap::new();
        for (published_path, draft_path) in paths {
            let before = published_by_target.get(published_path).unwrap_or(&no_findings);
            let after = drafted_by_target.get(draft_path.as_str()).unwrap_or(&no_findings);
            // A new key may be the same problem, such as a missing description that is now too short.
            if after.keys().all(|key| before.contains_key(key)) {
                let fixed = before.values().filter(|finding| {
                    !after.contains_key(finding.key.as_str()) && is_covered(finding)
                });
                let keys = fixed.map(|finding| finding.key.clone()).collect();
                let targets = self.0.entry(published.check.clone()).or_default();
                targets.insert((*published_path).to_owned(), keys);
            }
        }
    }
}

/// Returns the path, by id, of each of `pages` that has `findings` and a draft that the run may read.
async fn list_drafted_pages<'a, H: Checks>(
    cx: &Context<H>,
    pages: &[&'a Entity],
    findings: &[Findings],
) -> Result<HashMap<&'a str, &'a str>, ToolError> {
    let items = findings.iter().flat_map(|findings| &findings.items);
    let targets: HashSet<_> = items.map(|finding| &finding.target).collect();
    if targets.is_empty() {
        return Ok(HashMap::new());
    }
    let latest = cx.host().list(cx.site(), View::Latest, &Filter::default()).await?;
    let drafts = latest.iter().filter(|entity| !entity.is_published());
    let draft_ids: HashSet<_> = drafts.map(|draft| &draft.id).collect();
    let is_drafted = |page: &&Entity| draft_ids.contains(&page.id) && targets.contains(&page.path);
    let drafted = pages.iter().copied().filter(is_drafted).collect();
    let readable =
        access::filter_permitted(cx, permission::READ_DRAFTS, drafted, |page| &page.id).await?;
    Ok(readable.into_iter().map(|page| (page.id.as_str(), page.path.as_str())).collect())
}

/// Indexes `findings` by target, and then by key.
fn group_by_target(findings: &Findings) -> HashMap<&str, HashMap<&str, &Finding>> {
    let mut groups = HashMap::<_, HashMap<_, _>>::new();
    for finding in &findings.items {
        groups.entry(finding.target.as_str()).or_default().insert(finding.key.as_str(), finding);
    }
    groups
}
