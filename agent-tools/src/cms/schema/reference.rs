//! What a value or a link can refer to.

use std::fmt;

use crate::cms::segments::LinkForm;

/// A set of things other than entities that fields refer to by id.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Collection {
    /// The site's images and files.
    Media,
    /// The tags, categories or other named records of the taxonomy with this name.
    Taxonomy(String),
}

/// Writes `media` or the taxonomy's name. A term's permission target is this, `/` and its id.
impl fmt::Display for Collection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Media => "media",
            Self::Taxonomy(name) => name,
        })
    }
}

/// A member of a [`Collection`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Term {
    /// What a field stores.
    pub id: String,
    /// What editors call it.
    pub name: String,
}

impl Term {
    /// A term with these fields.
    pub fn new(id: impl ToString, name: impl Into<String>) -> Self {
        Self { id: id.to_string(), name: name.into() }
    }
}

/// What a field's value or a link's target refers to.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Reference {
    /// An entity, by id.
    Entity(String),
    /// A member of a collection, by id.
    Term(Collection, String),
}

impl Reference {
    /// Parses the target of a link in one of the host's own [forms](LinkForm).
    pub(crate) fn from_target(target: &str) -> Option<Self> {
        if let Some(id) = target.strip_prefix(LinkForm::ENTITY_PREFIX) {
            return Some(Self::Entity(id.split('#').next().unwrap_or(id).to_owned()));
        }
        let id = target.strip_prefix(LinkForm::MEDIA_PREFIX)?;
        Some(Self::Term(Collection::Media, id.to_owned()))
    }
}
