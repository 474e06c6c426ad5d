//! Parses an entity's fields into their visible text, headings, links, images and anchors.

mod builder;
mod fields;
mod hidden;
mod model;
mod outline;
mod tag;

pub(super) use model::AnchorSources;
pub use model::{Document, DocumentImage, Heading, Link};

use super::entity::Entity;

impl Document {
    /// Parses every field of `entity` except its title, description and SEO title, the body first.
    /// A value that is not a document of its format is named in
    /// [`unreadable_fields`](Self::unreadable_fields).
    pub fn of(entity: &Entity) -> Self {
        fields::read_fields(entity)
    }

    /// Parses HTML as it is served, in which a template tag is only text.
    pub fn from_html(html: &str) -> Self {
        let mut builder = builder::DocumentBuilder::default();
        builder.append_html(html);
        builder.finish()
    }
}
