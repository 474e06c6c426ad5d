//! Resolves the model's name of a content type, locale or field.
//!
//! A name is valid if the site declares it, or an entity that the run may read has it. So a host
//! needs no schema, and an error reveals nothing of other entities.

use std::collections::HashSet;

use super::conditions::StatusCondition;
use super::missing::list_field_paths;
use super::scan::Scan;
use crate::cms::content::{Content, Filter};
use crate::cms::entity::{Entity, field};
use crate::cms::paging::truncate_text;
use crate::cms::schema::Schema;
use crate::context::Context;
use crate::error::ToolError;

const MAX_LISTED_NAMES: usize = 40;
const MAX_NAME_CHARS: usize = 80;

pub(super) async fn resolve_kind<H: Content>(
    cx: &Context<H>,
    schema: &Schema,
    kind: &str,
) -> Result<String, ToolError> {
    let declared = schema.list_types().iter().map(|content_type| content_type.name.clone());
    let scans = build_scans(cx, &Filter::default(), false);
    let kinds = collect_names(declared.collect(), scans, kind, |entity| vec![entity.kind]).await?;
    find_name(&kinds, kind).ok_or_else(|| build_unknown_name_error("type", kind, &kinds))
}

/// `en` and `en-US` both resolve to `en-GB`, if that is the site's only English locale.
pub(super) async fn resolve_locale<H: Content>(
    cx: &Context<H>,
    tag: &str,
) -> Result<String, ToolError> {
    let tag = &tag.replace('_', "-");
    let scans = build_scans(cx, &Filter::default(), false);
    let list_locales = |entity: Entity| Vec::from_iter(entity.locale);
    let mut locales = collect_names(cx.facts().locales.clone(), scans, tag, list_locales).await?;
    // Tags are case-insensitive, and the site's own spelling is first.
    let mut seen_tags = HashSet::new();
    locales.retain(|locale| seen_tags.insert(locale.to_ascii_lowercase()));
    let get_language = |tag: &str| tag.split('-').next().map(str::to_lowercase);
    let similar =
        Vec::from_iter(locales.iter().filter(|locale| get_language(locale) == get_language(tag)));
    match (find_name(&locales, tag), &similar[..]) {
        (Some(locale), _) => Ok(locale),
        (None, [locale]) => Ok((*locale).clone()),
        (None, _) => Err(build_unknown_name_error("locale", tag, &locales)),
    }
}

/// Resolves a field of the type `kind`, or of any type.
pub(super) async fn resolve_field<H: Content>(
    cx: &Context<H>,
    schema: &Schema,
    kind: Option<&str>,
    name: &str,
) -> Result<String, ToolError> {
    let content_types = schema.list_types().iter();
    let declared = content_types
        .filter(|content_type| kind.is_none_or(|kind| kind == content_type.name))
        .flat_map(|content_type| list_field_paths(&content_type.fields));
    let declared = std::iter::once(field::TITLE.to_owned()).chain(declared).collect();
    let filter = Filter { kind: kind.map(str::to_owned), ..Filter::default() };
    let scans = build_scans(cx, &filter, true);
    let list_fields = |entity: Entity| {
        let standard = [field::BODY, field::DESCRIPTION, field::SEO_TITLE].map(str::to_owned);
        let standard = standard.into_iter().filter(|_| entity.content_type.is_none());
        standard.chain(entity.fields.into_keys()).collect()
    };
    let fields = collect_names(declared, scans, name, list_fields).await?;
    find_name(&fields, name).ok_or_else(|| build_unknown_name_error("field", name, &fields))
}

/// Drafts come last, because whoever views a run needs every permission that the run has used.
fn build_scans<'a, H: Content>(
    cx: &'a Context<H>,
    filter: &Filter,
    loads_fields: bool,
) -> [Scan<'a, H>; 2] {
    [StatusCondition::Published, StatusCondition::Draft]
        .map(|status| Scan::new(cx, status, filter, loads_fields))
}

/// Returns the distinct names of `declared`, and then those of the entities in `scans`. It reads no
/// further once it has `expected`.
async fn collect_names<H: Content>(
    declared: Vec<String>,
    scans: [Scan<'_, H>; 2],
    expected: &str,
    list_names: fn(Entity) -> Vec<String>,
) -> Result<Vec<String>, ToolError> {
    let mut names = Vec::new();
    extend_distinct(&mut names, declared);
    for mut scan in scans {
        while !names.iter().any(|name| name == expected)
            && let Some(batch) = scan.load_next_batch().await?
        {
            extend_distinct(&mut names, batch.into_iter().flat_map(list_names));
        }
    }
    Ok(names)
}

fn extend_distinct(names: &mut Vec<String>, candidates: impl IntoIterator<Item = String>) {
    for name in candidates {
        if !names.contains(&name) {
            names.push(name);
        }
    }
}

/// Returns the one of `names` that equals `expected`, or else does so in any letter case.
fn find_name(names: &[String], expected: &str) -> Option<String> {
    let exact = names.iter().find(|name| *name == expected);
    exact.or_else(|| names.iter().find(|name| name.eq_ignore_ascii_case(expected))).cloned()
}

pub(super) fn build_unknown_name_error(noun: &str, name: &str, valid: &[String]) -> ToolError {
    let hint = match valid {
        [] => "The site has none that you may read".into(),
        _ => format!("Use one of: {}", format_names(valid)),
    };
    format!("There is no {noun} `{}`. {hint}.", truncate_text(name)).into()
}

pub(super) fn format_names(names: &[String]) -> String {
    let listed = names.iter().take(MAX_LISTED_NAMES).map(|name| format!("{name:.MAX_NAME_CHARS$}"));
    let suffix = (names.len() > MAX_LISTED_NAMES).then(|| "and more".to_owned());
    Vec::from_iter(listed.chain(suffix)).join(", ")
}
