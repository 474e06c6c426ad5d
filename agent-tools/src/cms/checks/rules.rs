//! A site's settings for the checks.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::rendered::PageCheck;
use super::vague::list_vague_texts;
use crate::cms::document::Document;
use crate::cms::entity::Entity;
use crate::cms::words::normalize::NormalizedText;
use crate::cms::words::tokenize::{CharClass, classify_char};

type CustomCheck = Box<dyn Fn(&Entity, &Document) -> Vec<(String, String)> + Send + Sync>;

/// A site's settings for the built-in checks, and checks of its own.
///
/// ```
/// use site_agent_tools::cms::{Rules, check};
///
/// let rules = Rules::default()
///     .require("post", "body")
///     .ban(["world-class", "best in class"])
///     .skip(check::SEO_TITLE)
///     .check("insecure_link", |_entity, document| {
///         let insecure = document.links.iter().filter(|link| link.href.starts_with("http:"));
///         insecure.map(|link| (link.href.clone(), format!("{} is not HTTPS", link.href))).collect()
///     });
/// ```
pub struct Rules {
    pub(super) required_fields: Vec<(String, String)>,
    pub(super) banned_phrases: Vec<String>,
    pub(super) vague_link_texts: HashSet<String>,
    pub(super) title_level: u8,
    pub(super) title_length: RangeInclusive<usize>,
    pub(super) description_length: RangeInclusive<usize>,
    pub(super) anchors: Vec<String>,
    skipped_checks: Vec<String>,
    pub(super) custom_checks: Vec<(String, CustomCheck)>,
    page_checks: Vec<Arc<dyn PageCheck>>,
}

impl std::fmt::Debug for Rules {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Rules")
            .field("required_fields", &self.required_fields)
            .field("title_level", &self.title_level)
            .field("title_length", &self.title_length)
            .field("description_length", &self.description_length)
            .field("skipped_checks", &self.skipped_checks)
            .finish_non_exhaustive()
    }
}

impl Default for Rules {
    fn default() -> Self {
        let rules = Self {
            required_fields: Vec::new(),
            banned_phrases: Vec::new(),
            vague_link_texts: HashSet::new(),
            title_level: 1,
            title_length: 10..=60,
            description_length: 50..=160,
            anchors: Vec::new(),
            skipped_checks: Vec::new(),
            custom_checks: Vec::new(),
            page_checks: Vec::new(),
        };
        rules.vague(list_vague_texts())
    }
}

impl Rules {
    /// Requires `field` in entities of this `kind`. A title is always required.
    pub fn require(mut self, kind: &str, field: &str) -> Self {
        self.required_fields.push((kind.to_owned(), field.to_owned()));
        self
    }

    /// Bans whole words or phrases, in any letter case, outside code samples. A single word is also
    /// banned with an inflection's ending, in the language of the page: `leverage` bans "leveraging".
    pub fn ban(mut self, words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let words = words.into_iter().map(|word| collapse_whitespace(word.as_ref()).to_lowercase());
        self.banned_phrases.extend(words.filter(|word| !word.is_empty()));
        self
    }

    /// Adds to the link texts that count as vague. The built-in ones are in 17 languages.
    pub fn vague(mut self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let texts = texts.into_iter().map(|text| normalize_link_text(text.as_ref()));
        self.vague_link_texts.extend(texts.filter(|text| !text.is_empty()));
        self
    }

    /// Sets the heading level at which the site's templates render a page's title: 1 by default. A
    /// page's first heading may be one level deeper. `level` is clamped to the range 1 to 6.
    pub fn title_level(self, level: u8) -> Self {
        Self { title_level: level.clamp(1, 6), ..self }
    }

    /// Sets the display width that a title for search engines may have: 10 to 60 columns by default.
    /// A Latin letter is one column, a full-width character is two and a combining mark is none.
    pub fn title_length(self, title_length: RangeInclusive<usize>) -> Self {
        Self { title_length, ..self }
    }

    /// Sets the display width that a description may have: 50 to 160 columns by default.
    pub fn description_length(self, description_length: RangeInclusive<usize>) -> Self {
        Self { description_length, ..self }
    }

    /// Names an anchor that the site's templates put on every page, such as `comments`.
    pub fn anchor(mut self, id: &str) -> Self {
        self.anchors.push(id.to_owned());
        self
    }

    /// Turns off one [check](super::check).
    pub fn skip(mut self, check: &str) -> Self {
        self.skipped_checks.push(check.to_owned());
        self
    }

    /// Adds a check, which gives a [`key`](crate::Finding::key) and a message for each problem of one
    /// published entity. The run trusts those messages as it does the page.
    pub fn check(
        mut self,
        name: &str,
        check: impl Fn(&Entity, &Document) -> Vec<(String, String)> + Send + Sync + 'static,
    ) -> Self {
        self.custom_checks.push((name.to_owned(), Box::new(check)));
        self
    }

    /// Adds a check of the pages as they are served.
    pub fn page_check(mut self, check: Arc<dyn PageCheck>) -> Self {
        self.page_checks.push(check);
        self
    }

    pub(in crate::cms) fn page_checks(&self) -> impl Iterator<Item = &dyn PageCheck> {
        self.page_checks.iter().map(|check| &**check).filter(|check| self.is_enabled(check.name()))
    }

    pub(super) fn is_enabled(&self, check: &str) -> bool {
        !self.skipped_checks.iter().any(|skipped| skipped == check)
    }
}

/// Normalizes `text`, and removes the punctuation and symbols around it.
pub(super) fn normalize_link_text(text: &str) -> String {
    let normalized = NormalizedText::new(text).text;
    collapse_whitespace(normalized.trim_matches(|c| classify_char(c) == CharClass::Separator))
}

fn collapse_whitespace(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
