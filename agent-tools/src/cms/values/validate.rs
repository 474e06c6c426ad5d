//! Validates a write: the types of its changed values, and that what they refer to exists.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::encode::TextEdit;
use super::node::{Node, get_field, list_field_names, parse_field};
use super::problems::{Excess, Inspection, Problem, Target};
use super::references::load_terms;
use crate::cms::access::find_readable_entity;
use crate::cms::content::{Content, View};
use crate::cms::entity::{Entity, site_path};
use crate::cms::schema::field::FieldType;
use crate::cms::schema::reference::{Collection, Reference};
use crate::cms::segments::edits::apply_edits;
use crate::cms::segments::json::encode_string;
use crate::cms::segments::template::count_open_tags;
use crate::cms::validation::{ValidationErrors, format_list, quote_input};
use crate::context::Context;
use crate::error::ToolError;

/// Each new reference or internal link costs a call of the host.
const MAX_NEW_TARGETS: usize = 1_000;
/// A message can quote a script, or describe every block type.
const MAX_MESSAGE_CHARS: usize = 1_500;

/// Validates the values in which `edited` differs from `original`, and converts them to canonical
/// form. A problem that `original` already has is no error, since a person may have saved it.
pub(crate) async fn validate_entity<H: Content>(
    cx: &Context<H>,
    original: Option<&Entity>,
    edited: &mut Entity,
) -> Result<(), ToolError> {
    let mut resolver = Resolver {
        cx,
        own_path: site_path(&edited.path),
        errors: Default::default(),
        lookup_count: 0,
    };
    let mut texts = Vec::new();
    for name in Vec::from_iter(list_field_names(edited)) {
        let text = edited.text(name);
        if original.is_some_and(|original| original.text(name) == text) {
            continue;
        }
        let Some(field) = parse_field(edited, name) else { continue };
        let old_field = original.and_then(|original| parse_field(original, name));
        if holds_undeclared_json(old_field.as_ref()) {
            if !field.is_empty() && !holds_undeclared_json(Some(&field)) {
                resolver.errors.add(name, "it holds JSON, and the edit makes that invalid");
            }
            continue;
        }
        let is_structured =
            get_field(edited, name).is_some_and(|field| field.field_type.is_structured());
        if is_structured && !field.is_json && !field.is_empty() {
            resolver.errors.add(name, "it is not valid JSON, or is nested too deeply");
            continue;
        }
        for tag in list_unpaired_tags(old_field.as_ref().map_or("", |old| old.source), text) {
            let tag = quote_input(tag);
            resolver
                .errors
                .add(name, format!("the template tag {tag} needs both its start and its end"));
        }
        let edits = resolver.check_field(&field, old_field.as_ref()).await?;
        if !text.is_empty() {
            texts.push((name.to_owned(), apply_edits(text, 0..text.len(), edits)));
        }
    }
    for (name, text) in texts {
        edited.set_text(&name, text);
        if count_repeated_references(Some(edited), &name)
            > count_repeated_references(original, &name)
        {
            resolver.errors.add(name, "a list has the same term or entity twice");
        }
    }
    resolver.errors.finish()
}

/// Returns the names of the template tags that pair up worse in `new` than in `old`. Only a closing
/// tag in either shows that a name needs one.
fn list_unpaired_tags<'a>(old: &'a str, new: &'a str) -> Vec<&'a str> {
    let counts = [old, new].map(|text| count_open_tags(text, &[]));
    let names =
        Vec::from_iter(BTreeSet::from_iter(counts.into_iter().flat_map(HashMap::into_keys)));
    let [old_counts, new_counts] = [old, new].map(|text| count_open_tags(text, &names));
    names.into_iter().filter(|name| new_counts[name].abs() > old_counts[name].abs()).collect()
}

/// A host can keep JSON in a field that it has not declared, which is then not rich text.
fn holds_undeclared_json(field: Option<&Node<'_>>) -> bool {
    field.is_some_and(|node| {
        node.field.is_some_and(|field| field.name.is_empty())
            && node.source.trim_start().starts_with(['[', '{'])
            && node.source.contains('"')
            && serde_json::from_str::<serde::de::IgnoredAny>(node.source).is_ok()
    })
}

fn count_repeated_references(entity: Option<&Entity>, name: &str) -> usize {
    let mut count = 0;
    if let Some(field) = entity.and_then(|entity| parse_field(entity, name)) {
        field.visit(&mut |location| {
            if matches!(location.node.get_type(), Some(FieldType::List(_))) {
                let references = location.node.children.iter().filter_map(Node::get_reference);
                count += references.clone().count() - references.collect::<HashSet<_>>().len();
            }
        });
    }
    count
}

struct Resolver<'c, H> {
    cx: &'c Context<H>,
    own_path: String,
    errors: ValidationErrors,
    lookup_count: usize,
}

impl<H: Content> Resolver<'_, H> {
    /// Records the new problems of `field`, and returns the edits that give canonical values.
    async fn check_field(
        &mut self,
        field: &Node<'_>,
        old_field: Option<&Node<'_>>,
    ) -> Result<Vec<TextEdit>, ToolError> {
        let zone = &self.cx.facts().zone;
        let Inspection { defects, excesses, errors, mut edits, targets } =
            Inspection::new(field, old_field, zone);
        let old = old_field.map(|old| Inspection::new(old, Some(field), zone)).unwrap_or_default();
        let mut old_defect_counts = HashMap::<_, usize>::new();
        for defect in &old.defects {
            *old_defect_counts.entry(&*defect.message).or_default() += 1;
        }
        let new_defects = defects.into_iter().filter(|defect| {
            let count = old_defect_counts.get_mut(&*defect.message).filter(|count| **count > 0);
            count.map(|count| *count -= 1).is_none()
        });
        let mut old_excesses = old.excesses;
        let new_excesses = excesses.into_iter().filter(|excess| {
            let is_at_least = |old: &Excess<'_>| {
                std::ptr::eq(old.field, excess.field) && old.length >= excess.length
            };
            old_excesses
                .iter()
                .position(is_at_least)
                .map(|index| old_excesses.swap_remove(index))
                .is_none()
        });
        let problems =
            errors.into_iter().chain(new_defects).chain(new_excesses.map(|excess| excess.problem));
        let mut problems = Vec::from_iter(problems);
        problems.dedup();
        for Problem { path, message } in problems {
            self.errors.add(path, format_args!("{message:.MAX_MESSAGE_CHARS$}"));
        }

        let mut known_links: HashSet<_> =
            old.targets.iter().map(|target| target.key.as_str()).collect();
        let has_string_ids = old_field.is_some_and(has_string_ids);
        for target in &targets {
            let Target { path, key, .. } = target;
            let Some((field_type, range)) = &target.value else {
                if known_links.insert(key) {
                    let result = self.check_link(key).await?;
                    self.errors.check(path, result);
                }
                continue;
            };
            let result = self.resolve_reference(field_type, key).await?;
            let Some(id) = self.errors.check(path, result) else { continue };
            let is_integer = id.parse::<u64>().is_ok_and(|number| number.to_string() == id);
            let is_quoted = target.is_json && (has_string_ids || !is_integer);
            edits.push((range.clone(), if is_quoted { encode_string(&id) } else { id }));
        }
        Ok(edits)
    }

    fn count_lookup(&mut self) -> Result<(), ToolError> {
        self.lookup_count += 1;
        if self.lookup_count > MAX_NEW_TARGETS {
            let message = format!(
                "Nothing was saved: a write can add at most {MAX_NEW_TARGETS} references and \
                 internal links."
            );
            return Err(message.into());
        }
        Ok(())
    }

    async fn check_link(&mut self, target: &str) -> Result<Result<(), String>, ToolError> {
        let (field_type, key) = match Reference::from_target(target) {
            Some(Reference::Entity(id)) => (FieldType::Entity(Vec::new()), id),
            Some(Reference::Term(collection, id)) => (FieldType::Term(collection), id),
            None => return self.check_route(target).await,
        };
        Ok(self.resolve_reference(&field_type, &key).await?.and_then(|id| {
            if id == key { Ok(()) } else { Err(format!("link to the id `{id}`, not to `{key}`")) }
        }))
    }

    async fn check_route(&mut self, target: &str) -> Result<Result<(), String>, ToolError> {
        let has_scheme = url::Url::parse(target).is_ok() || target.starts_with("//");
        if has_scheme || target.is_empty() || target.starts_with(['#', '?']) || target.contains('{')
        {
            return Ok(Ok(()));
        }
        // A site can serve the page `/a/b` as `/a/b/`.
        let bases = match target.starts_with('/') {
            true => vec![String::new()],
            false => vec![format!("{}/", self.own_path), format!("{}/../", self.own_path)],
        };
        let mut result = Ok(());
        for path in bases.iter().map(|base| site_path(&format!("{base}{target}"))) {
            if path == self.own_path || self.cx.host().has_route(self.cx.site(), &path).await? {
                return self.count_lookup().map(Ok);
            }
            result = self.resolve_reference(&FieldType::Entity(Vec::new()), &path).await?.map(drop);
            if result.is_ok() {
                break;
            }
        }
        Ok(result)
    }

    /// Returns the id that `key` names, or else a message for the model.
    async fn resolve_reference(
        &mut self,
        field_type: &FieldType,
        key: &str,
    ) -> Result<Result<String, String>, ToolError> {
        self.count_lookup()?;
        let kinds = match field_type {
            FieldType::Term(collection) => return self.resolve_term(collection, key).await,
            FieldType::Entity(kinds) => &kinds[..],
            _ => &[],
        };
        let quoted_key = quote_input(key);
        Ok(match find_readable_entity(self.cx, View::Latest, key).await? {
            None => Err(format!(
                "nothing that you may read has the id or path {quoted_key}. Look it up with \
                 list_entities"
            )),
            Some(entity) if kinds.is_empty() || kinds.contains(&entity.kind) => Ok(entity.id),
            Some(_) => Err(format!("{quoted_key} is not of the type {}", format_list(kinds))),
        })
    }

    async fn resolve_term(
        &self,
        collection: &Collection,
        key: &str,
    ) -> Result<Result<String, String>, ToolError> {
        let terms = load_terms(self.cx, collection, &[key]).await?;
        let lowercase_key = key.to_lowercase();
        let by_id = Vec::from_iter(terms.iter().filter(|term| term.id == key));
        let by_name = Vec::from_iter(terms.iter().filter(|term| term.name == key));
        let by_lowercase_name =
            Vec::from_iter(terms.iter().filter(|term| term.name.to_lowercase() == lowercase_key));
        // The model is shown the ids of media, and the names of other terms.
        let candidates = match collection {
            Collection::Media => [by_id, by_name, by_lowercase_name],
            _ => [by_name, by_id, by_lowercase_name],
        };
        let key = quote_input(key);
        Ok(match candidates.iter().find(|matches| !matches.is_empty()).map(Vec::as_slice) {
            Some([term]) => Ok(term.id.clone()),
            Some(terms) => {
                let ids = format_list(terms.iter().map(|term| &term.id));
                Err(format!("several of `{collection}` are called {key}. Use one of the ids {ids}"))
            }
            None if *collection == Collection::Media => {
                Err(format!("no media item that you may read has the id {key}"))
            }
            None => {
                let terms = load_terms(self.cx, collection, &[]).await?;
                let names = format_list(terms.iter().map(|term| &term.name));
                Err(format!("`{collection}` has no term {key}. It has {names}"))
            }
        })
    }
}

/// Whether the host writes the ids in this field as JSON strings, even if they are numbers.
fn has_string_ids(field: &Node<'_>) -> bool {
    let mut is_found = false;
    field.visit(&mut |location| {
        let node = location.node;
        is_found |= node.get_reference().is_some()
            && node.is_string()
            && node.get_text().parse::<u64>().is_ok();
    });
    is_found
}
