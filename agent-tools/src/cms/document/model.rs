//! A parsed page and its parts.

use std::ops::Range;

/// The parts of a page that checks look at. Scripts, styles, comments and whatever is hidden from
/// screen readers are omitted, and markup inside a code sample is only text. Template tags are
/// omitted too, except in a heading, a link or code, where they count as code.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Document {
    /// The text, with one line for each block.
    pub text: String,
    /// The headings, in order.
    pub headings: Vec<Heading>,
    /// The links, in order, including link and reference fields.
    pub links: Vec<Link>,
    /// The images, in order.
    pub images: Vec<DocumentImage>,
    /// The ids and anchor names that are explicit in the markup.
    pub anchors: Vec<String>,
    /// The labels of the values that could not be parsed, whose content is missing here.
    pub unreadable_fields: Vec<String>,
    /// Which parts of `text` are code, in order.
    pub(super) code: Vec<Range<usize>>,
    /// The offset in `text` at which each value starts, and its label.
    pub(super) labels: Vec<(usize, String)>,
    /// The names of the entity's fields that have content.
    pub(super) filled_fields: Vec<String>,
    /// The finding key and the label of each empty value that the schema requires.
    pub(in crate::cms) empty_required_fields: Vec<(String, String)>,
    pub(in crate::cms) anchor_sources: AnchorSources,
    /// The indexes of the `links` in the `main` element, if there is one.
    pub(super) main_links: Option<Range<usize>>,
    /// The page as the host serves it, if the host renders it.
    pub(in crate::cms) served: Option<Box<Document>>,
}

/// What a renderer or a template can derive ids from.
#[derive(Debug, Clone, Default, PartialEq)]
pub(in crate::cms) struct AnchorSources {
    /// The text of each heading that a renderer can give an id.
    pub headings: Vec<String>,
    /// The label of each footnote.
    pub footnotes: Vec<String>,
    /// The arguments of template tags, and the ids of blocks.
    pub arguments: Vec<String>,
    /// The known start of each id that a template completes. An empty one allows any id.
    pub prefixes: Vec<String>,
}

/// A heading in a [`Document`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Heading {
    /// From 1 to 6. It is 2 if the content does not store a level.
    pub level: u8,
    /// Its text.
    pub text: String,
    /// The level of the heading before it.
    pub(in crate::cms) previous_level: u8,
    /// Whether a template can put a heading of any level before it.
    pub(in crate::cms) is_previous_uncertain: bool,
}

impl Heading {
    /// Whether it is more than one level below the heading before it in the source.
    pub(in crate::cms) fn skips_level(&self) -> bool {
        self.level > self.previous_level + 1
    }
}

/// A link in a [`Document`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Link {
    /// Its URL as written, or a reference such as `entity:42`.
    pub href: String,
    /// What a screen reader calls it: its label, or else its text and its images' alt text.
    pub text: String,
    /// Whether some of that text is code.
    pub code: bool,
    /// Whether it is only a target, such as a link field, whose text the host supplies.
    pub is_bare: bool,
}

/// An image in a [`Document`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct DocumentImage {
    /// Its URL as written, or a reference such as `media:7`.
    pub src: String,
    /// Its text alternative: `None` if it lacks one, and empty if it is decorative or the content
    /// has no field for one.
    pub alt: Option<String>,
}

impl Document {
    /// Whether the byte of [`text`](Self::text) at `offset` is part of a code sample.
    pub(in crate::cms) fn is_code(&self, offset: usize) -> bool {
        let next = self.code.partition_point(|range| range.end <= offset);
        self.code.get(next).is_some_and(|range| range.contains(&offset))
    }

    /// Returns the label of the value that the byte of [`text`](Self::text) at `offset` is from.
    pub(in crate::cms) fn get_field_label(&self, offset: usize) -> &str {
        let count = self.labels.partition_point(|(start, _)| *start <= offset);
        self.labels[..count].last().map_or("", |(_, label)| label)
    }

    /// Whether the entity's field `name` has text, media or any other value. Empty markup is none.
    pub(in crate::cms) fn has_content(&self, name: &str) -> bool {
        self.filled_fields.iter().any(|filled| filled == name)
    }

    /// Returns the links in the `main` element, or all of them if there is none.
    pub(in crate::cms) fn get_main_links(&self) -> &[Link] {
        self.main_links.clone().and_then(|range| self.links.get(range)).unwrap_or(&self.links)
    }
}
