//! Block types and their fields.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::cms::schema::scalar::LINK_DESCRIPTION;
use crate::digest::compute_sha256_hex;
use crate::id::SiteId;

/// A kind of module that a page can hold.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BlockType {
    /// What modules name as their type.
    pub id: String,
    /// What people call it.
    pub label: String,
    /// The id of its owner. Agents cannot change a platform-wide type, which has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// What a module of this type holds.
    pub fields: Vec<Field>,
    /// Its template. A type without one is previewed from its field kinds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub html: Option<String>,
    /// Styles for its template. [`Scene::styles`](super::Scene::styles) keeps them inside it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub css: Option<String>,
}

impl BlockType {
    /// Derives the block type id for `alias`. It is deterministic, so previews, writes and retries
    /// agree.
    pub(super) fn derive_id(site: &SiteId, owner: &str, alias: &str) -> String {
        let name = serde_json::json!([site, owner, alias]).to_string();
        format!("{alias}_{}", &compute_sha256_hex(name.as_bytes())[..10])
    }
}

/// One value of a module.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Field {
    /// In snake_case
    pub name: String,
    /// One of the site's field kinds
    pub kind: String,
    /// Whether it must be filled
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub required: bool,
    /// The most characters, or items of a list
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<u32>,
    /// For a choice
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    /// For a list: each item's fields, shaped like this one
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<Values>")]
    pub fields: Vec<Field>,
}

/// What the values of a field kind look like. A host gives [its own names](super::Contract) to
/// these.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// Plain text on one line.
    Line,
    /// Plain text.
    Text,
    /// Markdown, without HTML or images.
    Markdown,
    /// A JSON number.
    Number,
    /// `true` or `false`.
    Toggle,
    /// One of the field's options.
    Choice,
    /// A path, a fragment, or an `http`, `https`, `mailto` or `tel` URL.
    Link,
    /// The id of one of the owner's [`Media`](super::Media).
    Image,
    /// `#rrggbb`.
    Color,
    /// Objects, each with the field's own fields.
    List,
}

impl Shape {
    pub(super) fn describe(self) -> &'static str {
        match self {
            Self::Line => "one line of plain text",
            Self::Text => "plain text",
            Self::Markdown => "Markdown without HTML or images",
            Self::Number => "a number",
            Self::Toggle => "true or false",
            Self::Choice => "one of the field's `options`",
            Self::Link => LINK_DESCRIPTION,
            Self::Image => "an id from list_media",
            Self::Color => "a colour such as #1a2b3c",
            Self::List => "a list of objects, each with the field's own `fields`",
        }
    }
}

/// Which pages hold a module of some type.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TypeUsage {
    /// The paths of the pages whose published revision uses the type.
    pub published: Vec<String>,
    /// The paths of the pages whose newest, unpublished revision uses the type.
    pub drafts: Vec<String>,
}

/// A module's values, by the names of its type's fields.
pub type Values = Map<String, Value>;
