//! A site's content types.

use std::sync::Arc;

use super::field::{Field, format_default_label};
use crate::cms::validation::{format_list, quote_input};

/// The fields of one kind of entity.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ContentType {
    /// The [`kind`](crate::cms::Entity::kind) of its entities.
    pub name: String,
    /// What editors call it. The default is the name, with spaces and a capital.
    pub label: String,
    /// Its fields, in the editor's order. Declare `title` only to change its label or limit, or to
    /// make it read-only for a record whose title the host derives.
    pub fields: Vec<Field>,
}

impl ContentType {
    /// A content type with these fields.
    pub fn new(name: &str, fields: impl IntoIterator<Item = Field>) -> Self {
        let fields = fields.into_iter().collect();
        Self { name: name.to_owned(), label: format_default_label(name), fields }
    }

    /// Sets [`label`](Self::label).
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }
}

/// A name identifies a content type within a site.
impl PartialEq for ContentType {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// A site's content types. The first is the default for a new entity. Clones share the types.
#[derive(Debug, Clone, Default)]
pub struct Schema {
    content_types: Arc<[Arc<ContentType>]>,
}

impl Schema {
    /// A schema with these content types.
    pub fn new(content_types: impl IntoIterator<Item = ContentType>) -> Self {
        Self { content_types: content_types.into_iter().map(Arc::new).collect() }
    }

    /// Returns the content type called `name`.
    pub fn get_type(&self, name: &str) -> Option<&Arc<ContentType>> {
        self.content_types.iter().find(|content_type| content_type.name == name)
    }

    /// Returns the content type whose name or label is the model's `text`, in any letter case.
    pub(crate) fn resolve_type(&self, text: &str) -> Result<&Arc<ContentType>, String> {
        let lowercase_text = text.to_lowercase();
        let has_name = |known: &&Arc<ContentType>| {
            [&known.name, &known.label].iter().any(|name| name.to_lowercase() == lowercase_text)
        };
        self.get_type(text).or_else(|| self.content_types.iter().find(has_name)).ok_or_else(|| {
            let names = format_list(self.content_types.iter().map(|known| &known.name));
            format!("There is no kind {}. Use one of: {names}.", quote_input(text))
        })
    }

    /// Returns the content types, in the order in which they were declared.
    pub fn list_types(&self) -> &[Arc<ContentType>] {
        &self.content_types
    }
}
