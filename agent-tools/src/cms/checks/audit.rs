//! Runs a site's checks over its pages.

use super::collector::FindingCollector;
use super::host::Checks;
use super::links::LinkChecker;
use super::rules::Rules;
use super::{check, page};
use crate::cms::document::Document;
use crate::cms::entity::Entity;
use crate::context::Context;
use crate::error::ToolError;

/// An audit in progress, which applies a site's rules to a set of pages.
pub(in crate::cms) struct Audit<'a> {
    checker: page::Checker<'a>,
    links: LinkChecker<'a>,
    collector: FindingCollector,
}

impl<'a> Audit<'a> {
    /// `site` holds every entity that links may resolve to.
    pub(in crate::cms) fn new<H>(
        cx: &Context<H>,
        rules: &'a Rules,
        site: &'a [Entity],
    ) -> Result<Self, ToolError> {
        let names =
            check::BUILT_IN.into_iter().chain(rules.custom_checks.iter().map(|(name, _)| &**name));
        Ok(Self {
            checker: page::Checker::new(cx.facts(), rules)?,
            links: LinkChecker::new(cx.facts(), site, rules)?,
            collector: FindingCollector::new(names.filter(|name| rules.is_enabled(name))),
        })
    }

    /// The names of the enabled checks.
    pub(in crate::cms) fn list_checks(&self) -> impl Iterator<Item = &str> {
        self.collector.list_checks()
    }

    /// Disables every check except `name`, if there is one.
    pub(in crate::cms) fn select_check(&mut self, name: Option<&str>) {
        if let Some(name) = name {
            self.collector.select_check(name);
        }
    }

    pub(in crate::cms) fn check(&mut self, entity: &Entity, document: &Document) {
        self.collector.gaps.record_page(entity, document);
        self.checker.check(entity, document, &mut self.collector);
        self.links.collect(entity, document);
    }

    pub(in crate::cms) async fn finish<H: Checks>(
        mut self,
        cx: &Context<H>,
    ) -> Result<FindingCollector, ToolError> {
        if self.list_checks().any(|name| name == check::BROKEN_INTERNAL_LINK) {
            self.links.verify(cx, &mut self.collector).await?;
        }
        Ok(self.collector)
    }
}
