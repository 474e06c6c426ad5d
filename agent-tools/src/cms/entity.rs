//! A page or post, as the tools see it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use icu_normalizer::ComposingNormalizerBorrowed;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::content_type::{ContentType, Schema};
use crate::effect::EntityRef;
use crate::id::UserId;

/// The fields that the tools know by name. A host may add any others.
pub mod field {
    /// Stands for [`Entity::title`](super::Entity::title).
    pub const TITLE: &str = "title";
    /// The main text, in the entity's [`Format`](super::Format).
    pub const BODY: &str = "body";
    /// The summary that search engines show.
    pub const DESCRIPTION: &str = "description";
    /// The title that search engines show, where it differs.
    pub const SEO_TITLE: &str = "seo_title";
    /// The fields that describe a page, and are not part of its [`Document`](crate::cms::Document).
    pub(crate) const METADATA: [&str; 3] = [TITLE, DESCRIPTION, SEO_TITLE];
}

/// Where one revision stands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(description = "")]
#[allow(missing_docs, reason = "a variant's doc would be sent to the model with every request")]
pub enum Status {
    #[default]
    Published,
    Draft,
    InReview,
}

/// How a body is written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// CommonMark, with tables, footnotes, heading ids and raw HTML.
    #[default]
    Markdown,
    /// HTML, whole or a fragment.
    Html,
}

/// A person who saved a revision of a draft. See [`Entity::unsubmitted_by`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct DraftAuthor {
    /// Their id, as [`Host::authorize`](crate::Host::authorize) takes it.
    pub id: UserId,
    /// Their name, for previews and reports.
    pub name: String,
}

impl DraftAuthor {
    /// An author with these fields.
    pub fn new(id: impl Into<UserId>, name: impl Into<String>) -> Self {
        Self { id: id.into(), name: name.into() }
    }
}

/// One revision of a page, post or other piece of content. Each translation is its own entity.
///
/// Everything in it, the title and path included, must be that revision's: a published entity
/// holds no word of a newer draft.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Entity {
    /// The host's id.
    pub id: String,
    /// Where it is, or will be, served, such as `/news/open-day`.
    pub path: String,
    /// Its title.
    pub title: String,
    /// The status of this revision.
    pub status: Status,
    /// Changes with every edit. If it is empty, the tools use a hash of the content.
    pub revision: String,
    /// Its content type. `page` unless set.
    pub kind: String,
    /// Its language tag, unless it is the site's default.
    pub locale: Option<String>,
    /// The name of the person responsible for it.
    pub owner: Option<String>,
    /// When this revision was saved or, if it is published, when it went live.
    pub updated: Option<DateTime<Utc>>,
    /// Whether a person has locked it against changes.
    pub locked: bool,
    /// Every person who has saved a revision since the entity was last published or submitted,
    /// without agents' users. Only [`Content::get`](super::Content::get) needs to set it.
    ///
    /// `None`, the default, means that the host does not know. A revision with the status
    /// [`Draft`](Status::Draft) then counts as a person's work, unless the current run saved it.
    pub unsubmitted_by: Option<Vec<DraftAuthor>>,
    /// The ids of the other entities whose drafts are submitted and published with this one, such
    /// as translations that share one pending change. Only [`Content::get`](super::Content::get)
    /// needs to set it. See [`Write::shared_drafts`](super::Write::shared_drafts).
    pub shares_draft_with: Vec<String>,
    /// How the fields that its content type does not declare are written, except for the
    /// description and the SEO title, which are plain text.
    pub format: Format,
    /// Its [fields](field), each as the text that its [type](super::schema::FieldType) specifies.
    /// Include empty ones that the content type does not declare, or agents cannot edit them.
    pub fields: BTreeMap<String, String>,
    pub(super) content_type: Option<Arc<ContentType>>,
}

impl Entity {
    /// A Markdown page with no fields.
    pub fn new(
        id: impl ToString,
        path: impl Into<String>,
        title: impl Into<String>,
        status: Status,
        revision: impl ToString,
    ) -> Self {
        Self {
            id: id.to_string(),
            path: path.into(),
            title: title.into(),
            status,
            revision: revision.to_string(),
            kind: "page".into(),
            locale: None,
            owner: None,
            updated: None,
            locked: false,
            unsubmitted_by: None,
            shares_draft_with: Vec::new(),
            format: Format::default(),
            fields: BTreeMap::new(),
            content_type: None,
        }
    }

    /// Gives it the content type that `schema` has for its [`kind`](Self::kind). The tools do this
    /// for each entity that they load.
    pub fn attach_schema(&mut self, schema: &Schema) {
        self.content_type = schema.get_type(&self.kind).cloned();
    }

    /// Sets one of the [`fields`](Self::fields).
    pub fn field(mut self, name: &str, text: impl Into<String>) -> Self {
        self.fields.insert(name.to_owned(), text.into());
        self
    }

    /// Sets one of the [`fields`](Self::fields) from JSON: a string to its value, `null` to no
    /// value, and anything else to its JSON text.
    pub fn json_field(self, name: &str, value: &serde_json::Value) -> Self {
        match value {
            serde_json::Value::Null => self.field(name, ""),
            serde_json::Value::String(text) => self.field(name, text),
            value => self.field(name, value.to_string()),
        }
    }

    pub(super) fn set_text(&mut self, name: &str, text: String) {
        if name == field::TITLE {
            self.title = text;
        } else {
            self.fields.insert(name.to_owned(), text);
        }
    }

    /// The text of a field or of the title. It is empty if there is no such field.
    pub fn text(&self, name: &str) -> &str {
        if name == field::TITLE {
            &self.title
        } else {
            self.fields.get(name).map_or("", |text| text)
        }
    }

    /// Returns a reference to this revision for a run's result. It links to the path.
    pub fn to_ref(&self) -> EntityRef {
        EntityRef::new(&self.id, &self.title).link(&self.path).revision(self.resolve_revision())
    }

    pub(super) fn is_published(&self) -> bool {
        self.status == Status::Published
    }

    pub(super) fn cmp_newest_first(&self, other: &Self) -> std::cmp::Ordering {
        other.updated.cmp(&self.updated).then_with(|| self.id.cmp(&other.id))
    }

    /// Returns the name and text of the title, and then of each field.
    pub(super) fn list_texts(&self) -> impl Iterator<Item = (&str, &str)> {
        let fields = self.fields.iter().map(|(name, text)| (name.as_str(), text.as_str()));
        std::iter::once((field::TITLE, self.title.as_str())).chain(fields)
    }

    /// Whether it has a value for `name`, or its content type declares one.
    pub(super) fn has_field(&self, name: &str) -> bool {
        let mut declared = self.content_type.iter().flat_map(|content_type| &content_type.fields);
        self.fields.contains_key(name) || declared.any(|field| field.name == name)
    }
}

/// Normalizes a path for comparison: percent-decoded, in Unicode NFC, with a leading slash, and
/// with no trailing slash, dot segments, query or fragment. Write a `#` in a file's name as `%23`.
///
/// ```
/// # use site_agent_tools::cms::site_path;
/// assert_eq!(site_path("news/../caf%C3%A9/#menu"), "/café");
/// assert_eq!(site_path("/cafe\u{301}/c%23"), "/café/c#");
/// ```
pub fn site_path(text: &str) -> String {
    let path = text.trim().split(['?', '#']).next().unwrap_or_default();
    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    let path = normalize_unicode(&path);
    let mut segments = Vec::new();
    for segment in path.split(['/', '\\']) {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            name => segments.push(name),
        }
    }
    format!("/{}", segments.join("/"))
}

/// Converts `text` to Unicode NFC.
pub(super) fn normalize_unicode(text: &str) -> Cow<'_, str> {
    ComposingNormalizerBorrowed::new_nfc().normalize(text)
}

/// A title as one segment of a path.
///
/// ```
/// assert_eq!(site_agent_tools::cms::slug("Café: open day!"), "cafe-open-day");
/// ```
pub fn slug(title: &str) -> String {
    let ascii = deunicode::deunicode(title).to_ascii_lowercase();
    let words = ascii.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-")
}
