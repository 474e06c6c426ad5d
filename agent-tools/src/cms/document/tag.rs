//! A start tag, and what its attributes mean to a screen reader.

use crate::cms::segments::render::markup::BARE_LINK;

#[derive(Default)]
pub(super) struct Tag {
    pub name: String,
    pub attributes: Vec<(String, String)>,
}

impl Tag {
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub(super) fn get_non_empty(&self, name: &str) -> Option<&str> {
        self.get(name).map(str::trim).filter(|value| !value.is_empty())
    }

    /// `aria-labelledby` counts as a label without being resolved.
    pub(super) fn get_aria_label(&self) -> Option<&str> {
        self.get_non_empty("aria-label")
            .or(self.get_non_empty("aria-labelledby").map(|_| "(labelled)"))
    }

    /// Whether the element is content even if it has no text.
    pub(super) fn is_embedded_content(&self) -> bool {
        matches!(&*self.name, "img" | "svg" | "video" | "audio" | "iframe" | "embed" | "object")
            || matches!(&*self.name, "form" | "script")
            || (self.name == "a" && self.get(BARE_LINK).is_some())
    }

    pub(super) fn is_hidden(&self) -> bool {
        matches!(&*self.name, "script" | "style" | "template" | "noscript" | "head")
            || self.get("hidden").is_some()
            || self.get("aria-hidden").is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}
