//! The checks that need only one page.

use std::ops::RangeInclusive;

use unicode_width::UnicodeWidthStr;

use super::banned::BannedPhrases;
use super::check;
use super::collector::FindingCollector;
use super::rules::{Rules, normalize_link_text};
use super::vague::is_vague_in_locale;
use crate::cms::document::Document;
use crate::cms::entity::{Entity, field};
use crate::cms::paging::truncate_text;
use crate::cms::words::get_locale;
use crate::cms::words::stem::Language;
use crate::error::ToolError;
use crate::host::SiteFacts;

pub(super) struct Checker<'a> {
    facts: SiteFacts,
    rules: &'a Rules,
    banned_phrases: BannedPhrases<'a>,
}

impl<'a> Checker<'a> {
    pub(super) fn new(facts: &SiteFacts, rules: &'a Rules) -> Result<Self, ToolError> {
        let banned_phrases = BannedPhrases::new(&rules.banned_phrases)?;
        Ok(Self { facts: facts.clone(), rules, banned_phrases })
    }

    pub(super) fn check(
        &self,
        entity: &Entity,
        document: &Document,
        collector: &mut FindingCollector,
    ) {
        let mut add_finding =
            |check: &str, key: &str, message| collector.add(check, &entity.path, key, message);
        for image in document.images.iter().filter(|image| image.alt.is_none()) {
            // A `data:` URL can be megabytes long.
            let src = truncate_text(&image.src);
            add_finding(check::MISSING_ALT_TEXT, &src, format!("The image {src} has no alt text"));
        }
        for (index, heading) in document.headings.iter().enumerate() {
            let level = heading.level;
            let text = &heading.text;
            let previous_level = match index {
                0 => heading.previous_level.max(self.rules.title_level),
                _ => heading.previous_level,
            };
            if level > previous_level + 1 && !heading.is_previous_uncertain {
                let message =
                    format!("The heading “{text}” jumps from level {previous_level} to {level}");
                add_finding(check::SKIPPED_HEADING_LEVEL, text, message);
            }
        }
        for link in document.links.iter().filter(|link| !link.code && !link.is_bare) {
            let href = &link.href;
            let text = &link.text;
            if text.is_empty() {
                add_finding(
                    check::VAGUE_LINK_TEXT,
                    href,
                    format!("The link to {href} has no text"),
                );
            } else if self.is_vague(entity, text) {
                add_finding(
                    check::VAGUE_LINK_TEXT,
                    href,
                    format!("The link to {href} says only “{text}”"),
                );
            }
        }
        for (key, name) in self.find_empty_fields(entity, document) {
            add_finding(
                check::EMPTY_REQUIRED_FIELD,
                key,
                format!("The required field {name} is empty"),
            );
        }
        for (name, word) in self.find_banned_words(entity, document) {
            add_finding(
                check::BANNED_WORD,
                word,
                format!("The field “{name}” uses the banned word “{word}”"),
            );
        }
        let seo_title = Some(entity.text(field::SEO_TITLE)).filter(|text| !text.trim().is_empty());
        let description = entity.text(field::DESCRIPTION);
        for (check, name, text, allowed_length) in [
            (
                check::SEO_TITLE,
                "title",
                seo_title.unwrap_or(&entity.title),
                &self.rules.title_length,
            ),
            (check::SEO_DESCRIPTION, "description", description, &self.rules.description_length),
        ] {
            if let Some((key, message)) = check_length(name, text, allowed_length) {
                add_finding(check, key, message);
            }
        }
        for (name, custom_check) in &self.rules.custom_checks {
            for (key, message) in custom_check(entity, document) {
                add_finding(name, &key, message);
            }
        }
    }

    fn is_vague(&self, entity: &Entity, link_text: &str) -> bool {
        let text = normalize_link_text(link_text);
        self.rules.vague_link_texts.contains(&text)
            || is_vague_in_locale(&text, get_locale(&self.facts, entity))
    }

    /// Returns the key and the name of each empty field that the rules or the schema require.
    fn find_empty_fields<'d>(
        &'d self,
        entity: &Entity,
        document: &'d Document,
    ) -> Vec<(&'d str, &'d str)> {
        let required = self.rules.required_fields.iter().filter(|(kind, _)| *kind == entity.kind);
        let names = required.map(|(_, name)| name.as_str()).chain([field::TITLE]);
        let empty = names.filter(|name| !document.has_content(name)).map(|name| (name, name));
        let declared = document.empty_required_fields.iter();
        empty.chain(declared.map(|(key, label)| (&**key, &**label))).collect()
    }

    /// Returns the field name and phrase of each banned phrase in each field.
    fn find_banned_words<'e>(
        &self,
        entity: &'e Entity,
        document: &'e Document,
    ) -> Vec<(&'e str, &str)> {
        let mut occurrences = Vec::new();
        let language = Language::from_locale(get_locale(&self.facts, entity));
        for name in field::METADATA {
            let phrases = self.banned_phrases.find_phrases(entity.text(name), language, |_| false);
            occurrences.extend(phrases.into_iter().map(|(_, phrase)| (name, phrase)));
        }
        let is_code = |offset| document.is_code(offset);
        for (offset, phrase) in self.banned_phrases.find_phrases(&document.text, language, is_code)
        {
            occurrences.push((document.get_field_label(offset), phrase));
        }
        occurrences
    }
}

fn check_length(
    name: &str,
    text: &str,
    allowed_length: &RangeInclusive<usize>,
) -> Option<(&'static str, String)> {
    // Search engines cut a title or a description by its width, not by its character count.
    let text = text.trim();
    let width = text.width();
    if allowed_length.contains(&width) {
        return None;
    }
    if width == 0 {
        return Some(("missing", format!("The {name} is missing")));
    }
    let length = if width == text.chars().count() {
        format!("has {width} characters")
    } else {
        format!("is as wide as {width} Latin characters")
    };
    let min_length = allowed_length.start();
    let max_length = allowed_length.end();
    Some(("length", format!("The {name} {length}; use {min_length} to {max_length}")))
}
