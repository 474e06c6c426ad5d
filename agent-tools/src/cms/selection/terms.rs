//! Resolves the model's name or id of a term.

use std::collections::BTreeSet;

use super::names::{build_unknown_name_error, format_names};
use crate::cms::access;
use crate::cms::content::Content;
use crate::cms::paging::truncate_text;
use crate::cms::schema::{Collection, Field, FieldType, Schema, Term};
use crate::context::Context;
use crate::error::ToolError;
use crate::permission::READ;

struct Candidate {
    collection: Collection,
    term: Term,
    /// Its permission target: `<collection>/<id>`.
    target: String,
}

/// Returns the collection and id of the one readable term whose name or id is `key`, which may
/// start with `<collection>/`. A media item is considered only if no term of a taxonomy matches.
pub(super) async fn resolve_term<H: Content>(
    cx: &Context<H>,
    schema: &Schema,
    key: &str,
) -> Result<(Collection, String), ToolError> {
    let mut taxonomies = BTreeSet::new();
    for content_type in schema.list_types() {
        collect_taxonomies(&content_type.fields, &mut taxonomies);
    }
    let mut candidates = Vec::new();
    for taxonomy in &taxonomies {
        candidates.extend(find_candidates(cx, taxonomy, key).await?);
    }
    if candidates.is_empty() {
        candidates = find_candidates(cx, &Collection::Media, key).await?;
    }
    // `<collection>/<id>` is unambiguous even if it is also another term's name.
    let exact = candidates.iter().find(|candidate| candidate.target == key);
    match (exact, &candidates[..]) {
        (Some(only), _) | (None, [only]) => Ok((only.collection.clone(), only.term.id.clone())),
        (None, []) => {
            let mut names = Vec::new();
            for taxonomy in &taxonomies {
                let terms = load_readable_terms(cx, taxonomy, &[], |_| true).await?;
                names.extend(terms.into_iter().map(|candidate| candidate.term.name));
            }
            Err(build_unknown_name_error("term", key, &names))
        }
        (None, _) => {
            let format_option =
                |candidate: &Candidate| format!("{} ({})", candidate.target, candidate.term.name);
            let options = format_names(&Vec::from_iter(candidates.iter().map(format_option)));
            let key = truncate_text(key);
            Err(format!("Several terms match `{key}`. Use one of: {options}.").into())
        }
    }
}

async fn find_candidates<H: Content>(
    cx: &Context<H>,
    collection: &Collection,
    key: &str,
) -> Result<Vec<Candidate>, ToolError> {
    let unqualified = key.strip_prefix(&format!("{collection}/"));
    let keys = Vec::from_iter(std::iter::once(key).chain(unqualified));
    let is_match = |term: &Term| {
        keys.iter().any(|key| term.id == *key || term.name.to_lowercase() == key.to_lowercase())
    };
    load_readable_terms(cx, collection, &keys, is_match).await
}

async fn load_readable_terms<H: Content>(
    cx: &Context<H>,
    collection: &Collection,
    keys: &[&str],
    is_match: impl Fn(&Term) -> bool,
) -> Result<Vec<Candidate>, ToolError> {
    let mut terms = cx.host().terms(cx.site(), collection, keys).await?;
    let mut seen_ids = BTreeSet::new();
    terms.retain(|term| is_match(term) && seen_ids.insert(term.id.clone()));
    let candidates = Vec::from_iter(terms.into_iter().map(|term| {
        let target = format!("{collection}/{}", term.id);
        Candidate { collection: collection.clone(), term, target }
    }));
    access::filter_permitted(cx, READ, candidates, |candidate| &candidate.target).await
}

fn collect_taxonomies(fields: &[Field], taxonomies: &mut BTreeSet<Collection>) {
    for field in fields {
        match &field.field_type {
            FieldType::Term(taxonomy @ Collection::Taxonomy(_)) => {
                taxonomies.insert(taxonomy.clone());
            }
            FieldType::List(item) => collect_taxonomies(std::slice::from_ref(item), taxonomies),
            FieldType::Object(fields) | FieldType::Blocks(fields) => {
                collect_taxonomies(fields, taxonomies);
            }
            _ => {}
        }
    }
}
