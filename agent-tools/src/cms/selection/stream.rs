//! Validates a selection, and streams its matches.

use super::conditions::Selection;
use super::links::LinkCondition;
use super::missing::MissingCondition;
use super::scan::Scan;
use super::text::{TextCondition, TextMatch};
use super::{names, terms};
use crate::cms::content::{Content, Filter};
use crate::cms::entity::Entity;
use crate::cms::schema::Schema;
use crate::cms::schema::reference::{Collection, Reference};
use crate::cms::tools::arguments::non_empty;
use crate::cms::tools::dates;
use crate::context::Context;
use crate::error::ToolError;

/// An entity that meets a selection's conditions.
pub(crate) struct SelectedEntity {
    /// It has its fields only if a condition reads them.
    pub entity: Entity,
    /// Set if the selection has `contains`.
    pub text_match: Option<TextMatch>,
}

/// The matches of a selection. It holds one page of summaries and one batch of entities at a time.
pub(crate) struct MatchStream<'a, H> {
    scan: Scan<'a, H>,
    conditions: ResolvedConditions,
}

/// The conditions that `Filter::matches` does not check.
#[derive(Default)]
struct ResolvedConditions {
    /// Set if the selection is of the site's default locale, which an entity need not name.
    default_locale: Option<String>,
    missing: Option<MissingCondition>,
    term: Option<LinkCondition>,
    contains: Option<TextCondition>,
    links_to: Option<LinkCondition>,
}

/// Returns the entities that meet `selection` and that the run may read, each once and in no
/// particular order.
///
/// # Errors
///
/// If a date is invalid, or a type, locale, field or term is unknown.
pub(crate) async fn select_entities<'a, H: Content>(
    cx: &'a Context<H>,
    selection: &Selection,
) -> Result<MatchStream<'a, H>, ToolError> {
    let mut filter = Filter {
        section: Filter::from_section(non_empty(&selection.section)).section,
        ..dates::parse_period(&selection.since, &selection.before, &cx.facts().zone)?
    };
    let mut conditions = ResolvedConditions {
        contains: non_empty(&selection.contains).map(TextCondition::new).transpose()?,
        ..ResolvedConditions::default()
    };
    let needs_schema =
        [&selection.kind, &selection.missing, &selection.term].into_iter().any(Option::is_some);
    let schema = if needs_schema { cx.host().schema(cx.site()).await? } else { Schema::default() };
    if let Some(kind) = non_empty(&selection.kind) {
        filter.kind = Some(names::resolve_kind(cx, &schema, kind).await?);
    }
    if let Some(tag) = non_empty(&selection.locale) {
        let locale = names::resolve_locale(cx, tag).await?;
        if cx.facts().locales.first() == Some(&locale) {
            conditions.default_locale = Some(locale);
        } else {
            filter.locale = Some(locale);
        }
    }
    if let Some(name) = non_empty(&selection.missing) {
        let path = names::resolve_field(cx, &schema, filter.kind.as_deref(), name).await?;
        conditions.missing = Some(MissingCondition::new(&schema, path));
    }
    if let Some(key) = non_empty(&selection.term) {
        let (collection, id) = terms::resolve_term(cx, &schema, key).await?;
        if let Collection::Taxonomy(taxonomy) = &collection {
            filter.term = Some((taxonomy.clone(), id.clone()));
        }
        conditions.term = Some(LinkCondition::from_reference(Reference::Term(collection, id)));
    }
    if let Some(target) = non_empty(&selection.links_to) {
        conditions.links_to = Some(LinkCondition::resolve(cx, target).await?);
    }
    let status = selection.status.unwrap_or_default();
    Ok(MatchStream { scan: Scan::new(cx, status, &filter, conditions.reads_fields()), conditions })
}

impl<H: Content> MatchStream<'_, H> {
    /// Returns the next matches, which may be none, or `None` after the last batch.
    pub(crate) async fn load_next_batch(
        &mut self,
    ) -> Result<Option<Vec<SelectedEntity>>, ToolError> {
        let Some(batch) = self.scan.load_next_batch().await? else { return Ok(None) };
        Ok(Some(batch.into_iter().filter_map(|entity| self.conditions.evaluate(entity)).collect()))
    }
}

impl ResolvedConditions {
    fn reads_fields(&self) -> bool {
        self.missing.is_some()
            || self.term.is_some()
            || self.contains.is_some()
            || self.links_to.is_some()
    }

    /// Evaluates the cheapest conditions first.
    fn evaluate(&self, entity: Entity) -> Option<SelectedEntity> {
        let locales = self.default_locale.as_ref().zip(entity.locale.as_ref());
        let is_candidate = locales.is_none_or(|(default, own)| default.eq_ignore_ascii_case(own))
            && self.missing.as_ref().is_none_or(|missing| missing.matches(&entity))
            && self.term.as_ref().is_none_or(|term| term.matches(&entity));
        if !is_candidate {
            return None;
        }
        let text_match = match &self.contains {
            Some(contains) => Some(contains.find(&entity)?),
            None => None,
        };
        let has_link = self.links_to.as_ref().is_none_or(|links_to| links_to.matches(&entity));
        has_link.then_some(SelectedEntity { entity, text_match })
    }
}
