//! An HTML start tag, with the source ranges of its attributes.

use std::ops::Range;

#[derive(Default)]
pub(super) struct StartTag {
    pub name: String,
    pub name_end: usize,
    pub attributes: Vec<Attribute>,
    pub is_self_closing: bool,
}

pub(super) struct Attribute {
    pub name: String,
    pub value: String,
    /// The name, the value and its quotes.
    pub range: Range<usize>,
    pub value_range: Range<usize>,
}

impl StartTag {
    pub(super) fn get_attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }
}

pub(in crate::cms) fn is_void(name: &str) -> bool {
    matches!(name, "area" | "base" | "br" | "col" | "embed" | "hr" | "img" | "input" | "link")
        || matches!(name, "meta" | "source" | "track" | "wbr")
}
