//! A field of a content type, and the type of its values.

use std::sync::Arc;

use super::reference::Collection;
use crate::cms::segments::{RichTextFormat, SegmentKind};

/// The type of a field's values.
///
/// In [`Entity::fields`](crate::cms::Entity::fields), a list, an object, blocks and a JSON
/// document are JSON text. Any other value is its own text, without quotes, and an empty string
/// is no value.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum FieldType {
    /// Plain text on one line.
    Line,
    /// Plain text.
    Text,
    /// Text with markup, or a JSON document.
    RichText(Arc<dyn RichTextFormat>),
    /// Any finite number.
    Number,
    /// A whole number.
    Integer,
    /// `true` or `false`.
    Boolean,
    /// `2027-03-14`.
    Date,
    /// `19:30:00`.
    Time,
    /// RFC 3339. A new value has the offset of the site's zone: `2027-03-14T19:30:00+01:00`.
    DateTime,
    /// One of these options.
    Choice(Vec<String>),
    /// A path, a fragment, or an `http`, `https`, `mailto` or `tel` URL.
    Link,
    /// The id of an entity of one of these content types, or of any type if there are none.
    Entity(Vec<String>),
    /// The id of a term or a media item.
    Term(Collection),
    /// An array of values of this field.
    List(Box<Field>),
    /// An object with these fields.
    Object(Vec<Field>),
    /// An array of `{"type", "value", "id"}`. Each of these fields is a block type: its name is
    /// the `type`, and it describes the `value`.
    Blocks(Vec<Field>),
}

impl FieldType {
    /// Whether a value is a JSON array or object.
    pub(crate) fn is_structured(&self) -> bool {
        match self {
            Self::List(_) | Self::Object(_) | Self::Blocks(_) => true,
            Self::RichText(format) => format.is_json(),
            _ => false,
        }
    }
}

/// A value of an entity, a property of an object, or a type of block.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Field {
    /// Its key.
    pub name: String,
    /// What editors call it. The default is the name, with spaces and a capital.
    pub label: String,
    /// The type of its values.
    pub field_type: FieldType,
    /// Whether an agent must give it a value, and cannot clear it.
    pub is_required: bool,
    /// Whether agents can only read it.
    pub is_read_only: bool,
    /// The most characters of a text, without its markup, or the most items of a list.
    pub max_length: Option<usize>,
    /// The role of its paragraphs, such as a heading or alt text.
    pub role: SegmentKind,
}

impl Field {
    /// An optional field with no limit.
    pub fn new(name: &str, field_type: FieldType) -> Self {
        Self {
            name: name.to_owned(),
            label: format_default_label(name),
            field_type,
            is_required: false,
            is_read_only: false,
            max_length: None,
            role: SegmentKind::Paragraph,
        }
    }

    /// A [`FieldType::Line`].
    pub fn line(name: &str) -> Self {
        Self::new(name, FieldType::Line)
    }

    /// A [`FieldType::Text`].
    pub fn text(name: &str) -> Self {
        Self::new(name, FieldType::Text)
    }

    /// A [`FieldType::RichText`].
    pub fn rich_text(name: &str, format: impl RichTextFormat + 'static) -> Self {
        Self::new(name, FieldType::RichText(Arc::new(format)))
    }

    /// A [`FieldType::Number`].
    pub fn number(name: &str) -> Self {
        Self::new(name, FieldType::Number)
    }

    /// A [`FieldType::Integer`].
    pub fn integer(name: &str) -> Self {
        Self::new(name, FieldType::Integer)
    }

    /// A [`FieldType::Boolean`].
    pub fn boolean(name: &str) -> Self {
        Self::new(name, FieldType::Boolean)
    }

    /// A [`FieldType::Date`].
    pub fn date(name: &str) -> Self {
        Self::new(name, FieldType::Date)
    }

    /// A [`FieldType::Time`].
    pub fn time(name: &str) -> Self {
        Self::new(name, FieldType::Time)
    }

    /// A [`FieldType::DateTime`].
    pub fn date_time(name: &str) -> Self {
        Self::new(name, FieldType::DateTime)
    }

    /// A [`FieldType::Choice`].
    pub fn choice(name: &str, options: impl IntoIterator<Item: Into<String>>) -> Self {
        Self::new(name, FieldType::Choice(options.into_iter().map(Into::into).collect()))
    }

    /// A [`FieldType::Link`].
    pub fn link(name: &str) -> Self {
        Self::new(name, FieldType::Link)
    }

    /// A reference to an entity of one of `content_types`, or of any type if there are none.
    pub fn entity(name: &str, content_types: &[&str]) -> Self {
        Self::new(name, FieldType::Entity(content_types.iter().map(|&kind| kind.into()).collect()))
    }

    /// One term of `taxonomy`, such as a category.
    pub fn term(name: &str, taxonomy: &str) -> Self {
        Self::new(name, FieldType::Term(Collection::Taxonomy(taxonomy.to_owned())))
    }

    /// A list of terms of `taxonomy`, such as tags.
    pub fn terms(name: &str, taxonomy: &str) -> Self {
        Self::list(name, Self::term(name, taxonomy))
    }

    /// An item of the media library.
    pub fn media(name: &str) -> Self {
        Self::new(name, FieldType::Term(Collection::Media))
    }

    /// A [`FieldType::List`]. The name of `item` is not used.
    pub fn list(name: &str, item: Field) -> Self {
        Self::new(name, FieldType::List(Box::new(item)))
    }

    /// A [`FieldType::Object`].
    pub fn object(name: &str, fields: impl IntoIterator<Item = Field>) -> Self {
        Self::new(name, FieldType::Object(fields.into_iter().collect()))
    }

    /// A [`FieldType::Blocks`].
    pub fn blocks(name: &str, block_types: impl IntoIterator<Item = Field>) -> Self {
        Self::new(name, FieldType::Blocks(block_types.into_iter().collect()))
    }

    /// Sets [`label`](Self::label).
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    /// Sets [`is_required`](Self::is_required).
    pub fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    /// Sets [`is_read_only`](Self::is_read_only).
    pub fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    /// Sets [`max_length`](Self::max_length).
    pub fn max(self, max_length: usize) -> Self {
        Self { max_length: Some(max_length), ..self }
    }

    /// Sets [`role`](Self::role).
    pub fn role(self, role: SegmentKind) -> Self {
        Self { role, ..self }
    }

    /// Returns the field `key` of an object.
    pub(crate) fn get_property(&self, key: &str) -> Option<&Self> {
        match &self.field_type {
            FieldType::Object(fields) => find_field(fields, key),
            _ => None,
        }
    }
}

pub(crate) fn find_field<'a>(fields: &'a [Field], name: &str) -> Option<&'a Field> {
    fields.iter().find(|field| field.name == name)
}

/// `hero_text` becomes "Hero text", and `seo_title` "SEO title".
pub(crate) fn format_default_label(name: &str) -> String {
    let words = name.split(['_', '-']).map(|word| if word == "seo" { "SEO" } else { word });
    let label = Vec::from_iter(words).join(" ");
    let mut characters = label.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}
