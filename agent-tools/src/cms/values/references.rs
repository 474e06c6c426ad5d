//! Loads the entities and terms that values refer to, restricted to what the run may read.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::node::parse_fields;
use crate::cms::access;
use crate::cms::content::Content;
use crate::cms::entity::Entity;
use crate::cms::schema::reference::{Collection, Reference, Term};
use crate::context::Context;
use crate::error::ToolError;
use crate::permission::READ;

/// The most keys in one call of the host.
const BATCH_SIZE: usize = 100;

/// What the references of some entities refer to. It holds only published text.
#[derive(Default)]
pub(crate) struct Referents {
    /// The path and title of each entity, by id.
    entities: HashMap<String, (String, String)>,
    terms: HashMap<Reference, String>,
}

impl Referents {
    /// Loads the referents of the reference fields of `entities`, and of `links`.
    pub(crate) async fn load<H: Content>(
        cx: &Context<H>,
        entities: &[&Entity],
        links: Vec<Reference>,
    ) -> Result<Self, ToolError> {
        let mut references = BTreeSet::from_iter(links);
        for field in entities.iter().flat_map(|entity| parse_fields(entity)) {
            field.visit(&mut |location| references.extend(location.node.get_reference()));
        }
        let mut entity_ids = Vec::new();
        let mut term_ids = BTreeMap::<_, Vec<_>>::new();
        for reference in &references {
            match reference {
                Reference::Entity(id) => entity_ids.push(id.as_str()),
                Reference::Term(collection, id) => {
                    term_ids.entry(collection).or_default().push(&**id)
                }
            }
        }
        let mut referents = Self::default();
        for ids in access::filter_permitted(cx, READ, entity_ids, |id| id).await?.chunks(BATCH_SIZE)
        {
            for Entity { id, path, title, .. } in access::load_published(cx, ids).await? {
                referents.entities.insert(id, (path, title));
            }
        }
        for (collection, ids) in term_ids {
            for term in load_terms(cx, collection, &ids).await? {
                referents.terms.insert(Reference::Term(collection.clone(), term.id), term.name);
            }
        }
        Ok(referents)
    }

    /// Returns an entity's title or a term's name.
    pub(crate) fn get_name(&self, reference: &Reference) -> Option<&str> {
        match reference {
            Reference::Entity(id) => self.entities.get(id).map(|(_, title)| title.as_str()),
            term => self.terms.get(term).map(String::as_str),
        }
    }

    /// Returns the most readable text that a write accepts for `reference`, if that is not its id.
    pub(crate) fn get_key(&self, reference: &Reference) -> Option<&str> {
        match reference {
            Reference::Entity(id) => self.entities.get(id).map(|(path, _)| path.as_str()),
            Reference::Term(Collection::Media, _) => None,
            term => self.get_name(term),
        }
    }
}

/// Loads the readable members of `collection` that the host returns for `keys`.
pub(crate) async fn load_terms<H: Content>(
    cx: &Context<H>,
    collection: &Collection,
    keys: &[&str],
) -> Result<Vec<Term>, ToolError> {
    let mut terms = BTreeMap::new();
    for batch in keys.chunks(BATCH_SIZE).chain(keys.is_empty().then_some(keys)) {
        for term in cx.host().terms(cx.site(), collection, batch).await? {
            terms.insert(format!("{collection}/{}", term.id), term);
        }
    }
    let terms = access::filter_permitted(cx, READ, Vec::from_iter(terms), |(target, _)| target);
    Ok(terms.await?.into_iter().map(|(_, term)| term).collect())
}
