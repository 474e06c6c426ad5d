//! One segment, and the validation of changes to it.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::error::SegmentError;
use super::inline::{Inline, push_text};
use super::limits::MAX_DEPTH;
use super::notation::{format_inlines, format_placeholder, parse_inlines};
use super::placeholder::{Placeholder, PlaceholderKind};
use super::template::has_same_template_tags;

/// What represents an [`Inline::Atom`] in plain text: U+FFFC OBJECT REPLACEMENT CHARACTER.
pub(super) const ATOM_CHARACTER: char = '\u{fffc}';

/// The role of a [`Segment`] in its document.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SegmentKind {
    /// A paragraph, or a short field.
    Paragraph,
    /// A heading.
    Heading,
    /// A paragraph of a list item.
    ListItem,
    /// A paragraph of a block quote.
    Quote,
    /// A table cell.
    TableCell,
    /// The caption of a figure or table.
    Caption,
    /// Alt text that is a field of its own. An inline image's is in its [`Placeholder`].
    AltText,
    /// A code block, which is one placeholder.
    Code,
}

/// The text of one paragraph, heading, cell, caption or short field.
///
/// A method that changes it validates the change, and leaves it unchanged on an error.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Segment {
    pub(in crate::cms) path: String,
    pub(in crate::cms) kind: SegmentKind,
    pub(super) inlines: Vec<Inline>,
    placeholders: Vec<Placeholder>,
    /// The hash of `inlines` and `placeholders` as they were read.
    pub(super) original_hash: u64,
}

impl Segment {
    /// Creates a segment, for an implementation of [`RichTextFormat`](super::RichTextFormat).
    /// Number `n` in `inlines` refers to `placeholders[n - 1]`, and pairs are well nested.
    pub fn new(
        path: impl Into<String>,
        kind: SegmentKind,
        inlines: impl IntoIterator<Item = Inline>,
        placeholders: Vec<Placeholder>,
    ) -> Self {
        let inlines = merge_text(inlines);
        let mut segment = Self { path: path.into(), kind, inlines, placeholders, original_hash: 0 };
        segment.original_hash = segment.hash_content();
        segment
    }

    /// Its location in the document. Splicing changes no path.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Its role in the document.
    pub fn kind(&self) -> SegmentKind {
        self.kind
    }

    /// Its text with placeholders, as a model receives it: `Read <1>the rules</1>. <2/>`.
    pub fn text(&self) -> String {
        format_inlines(&self.inlines)
    }

    /// Its text as a reader sees it. Pairs are omitted, and each other placeholder is U+FFFC.
    pub fn plain_text(&self) -> String {
        let mut output = String::new();
        for inline in &self.inlines {
            match inline {
                Inline::Text(text) => output += text,
                Inline::Atom(_) => output.push(ATOM_CHARACTER),
                Inline::Open(_) | Inline::Close(_) => {}
            }
        }
        output
    }

    /// Whether it has text besides placeholders and whitespace. A lone image has none.
    pub fn has_text(&self) -> bool {
        self.inlines.iter().any(|inline| matches!(inline, Inline::Text(_)) && has_content(inline))
    }

    /// Its parts, in order.
    pub fn inlines(&self) -> &[Inline] {
        &self.inlines
    }

    /// Its placeholders. The first has the number 1.
    pub fn placeholders(&self) -> &[Placeholder] {
        &self.placeholders
    }

    /// Sets the text, in the notation of [`text`](Self::text). A line break becomes a space,
    /// unless the segment already has one.
    ///
    /// # Errors
    ///
    /// Unless each placeholder occurs exactly once, pairs are well nested and not empty, and
    /// template tags and opaque placeholders keep their order.
    pub fn set_text(&mut self, text: &str) -> Result<(), SegmentError> {
        let inlines = parse_inlines(text);
        self.validate_placeholder_set(&inlines).map_err(SegmentError::InvalidText)?;
        self.set_inlines(inlines)
    }

    /// Sets the target of the link, image or embed with this `number`.
    ///
    /// # Errors
    ///
    /// If it has no target, or `target` is empty, is a script URL, or has other template tags.
    pub fn set_target(&mut self, number: usize, target: &str) -> Result<(), SegmentError> {
        let build_error = |reason| SegmentError::InvalidAttribute { number, reason };
        let placeholder = self.placeholders.get_mut(number.wrapping_sub(1));
        let current = placeholder.and_then(|placeholder| placeholder.target.as_mut());
        let current = current.ok_or(build_error("it has no target"))?;
        let target = target.trim();
        let scheme = target.split_once(':').map(|(scheme, _)| scheme.to_ascii_lowercase());
        if target.is_empty() {
            return Err(build_error("the target is empty"));
        }
        if matches!(scheme.as_deref(), Some("javascript" | "vbscript" | "data")) {
            return Err(build_error("`javascript:`, `vbscript:` and `data:` URLs are not allowed"));
        }
        validate_attribute(current, target).map_err(build_error)?;
        target.clone_into(current);
        Ok(())
    }

    /// Sets the alt text of the image with this `number`.
    ///
    /// # Errors
    ///
    /// If it is not an image, or `alt_text` has a line break or other template tags.
    pub fn set_alt_text(&mut self, number: usize, alt_text: &str) -> Result<(), SegmentError> {
        let build_error = |reason| SegmentError::InvalidAttribute { number, reason };
        let placeholder = self.placeholders.get_mut(number.wrapping_sub(1));
        let image = placeholder.filter(|placeholder| placeholder.kind == PlaceholderKind::Image);
        let image = image.ok_or(build_error("it is not an image"))?;
        validate_attribute(image.alt_text.as_deref().unwrap_or(""), alt_text)
            .map_err(build_error)?;
        image.alt_text = Some(alt_text.into());
        Ok(())
    }

    pub(super) fn get_placeholder(&self, number: usize) -> Option<&Placeholder> {
        self.placeholders.get(number.wrapping_sub(1))
    }

    pub(super) fn has_kind(&self, number: usize, kind: PlaceholderKind) -> bool {
        self.get_placeholder(number).is_some_and(|placeholder| placeholder.kind == kind)
    }

    pub(super) fn set_inlines(&mut self, mut inlines: Vec<Inline>) -> Result<(), SegmentError> {
        if inlines == self.inlines {
            return Ok(());
        }
        let control_characters: HashSet<_> =
            self.plain_text().chars().filter(|character| character.is_control()).collect();
        let is_new_control =
            |character: char| character.is_control() && !control_characters.contains(&character);
        for inline in &mut inlines {
            let Inline::Text(text) = inline else { continue };
            *text = text.replace(
                |character: char| is_new_control(character) && character.is_whitespace(),
                " ",
            );
            if let Some(character) = text.chars().find(|character| is_new_control(*character)) {
                let reason = format!("remove the control character U+{:04X}", character as u32);
                return Err(SegmentError::InvalidText(reason));
            }
        }
        self.validate_structure(&inlines).map_err(SegmentError::InvalidText)?;
        self.inlines = inlines;
        Ok(())
    }

    fn validate_placeholder_set(&self, inlines: &[Inline]) -> Result<(), String> {
        let is_placeholder = |inline: &&Inline| !matches!(inline, Inline::Text(_));
        let expected: HashSet<_> = self.inlines.iter().filter(is_placeholder).collect();
        let mut actual = HashSet::new();
        for inline in inlines.iter().filter(is_placeholder) {
            if !expected.contains(inline) {
                let name = format_placeholder(inline);
                return Err(format!("`{name}` is not in the original; use only its placeholders"));
            }
            if !actual.insert(inline) {
                let name = format_placeholder(inline);
                return Err(format!("`{name}` occurs more than once; use each placeholder once"));
            }
        }
        let missing = self.inlines.iter().filter(is_placeholder);
        let missing = missing.filter(|inline| !actual.contains(inline));
        let names: Vec<_> = missing.take(10).map(format_placeholder).collect();
        if names.is_empty() {
            return Ok(());
        }
        Err(format!("missing `{}`; keep every placeholder", names.join("`, `")))
    }

    fn validate_structure(&self, inlines: &[Inline]) -> Result<(), String> {
        if !inlines.iter().any(has_content) {
            return Err("the text is empty; a segment cannot be removed".into());
        }
        let original_defects = self.find_defects(&self.inlines)?;
        let original_defects: HashSet<_> = original_defects.iter().collect();
        let mut defects = self.find_defects(inlines)?.into_iter();
        if let Some(defect) = defects.find(|defect| !original_defects.contains(defect)) {
            return Err(defect);
        }
        // These can be the two halves of a construct, such as `{% if %}` and `{% endif %}`.
        let is_ordered = |inline: &&Inline| {
            use PlaceholderKind::{Mark, Opaque, Template};
            matches!(inline, Inline::Atom(number)
                if [Mark, Opaque, Template].iter().any(|kind| self.has_kind(*number, *kind)))
        };
        let mut pairs =
            self.inlines.iter().filter(is_ordered).zip(inlines.iter().filter(is_ordered));
        match pairs.find(|(expected, actual)| expected != actual) {
            Some((expected, actual)) => Err(format!(
                "`{}` must stay before `{}`",
                format_placeholder(expected),
                format_placeholder(actual)
            )),
            None => Ok(()),
        }
    }

    /// Describes each empty pair and nested link, which a change may keep but not introduce.
    /// Fails if pairs are not well nested.
    fn find_defects(&self, inlines: &[Inline]) -> Result<Vec<String>, String> {
        let mut defects = Vec::new();
        let mut open_pairs: Vec<(usize, usize)> = Vec::new();
        let mut content_count = 0;
        for inline in inlines {
            if let Inline::Open(number) | Inline::Atom(number) = inline
                && self.has_kind(*number, PlaceholderKind::Link)
                && let Some((outer, _)) = open_pairs
                    .iter()
                    .find(|(outer, _)| self.has_kind(*outer, PlaceholderKind::Link))
            {
                defects.push(format!("link {number} is inside link {outer}; move it outside"));
            }
            match inline {
                Inline::Open(_) if open_pairs.len() == MAX_DEPTH => {
                    return Err(SegmentError::TooDeep.to_string());
                }
                Inline::Open(number) => open_pairs.push((*number, content_count)),
                Inline::Close(number) => match open_pairs.pop() {
                    Some((open, count)) if open == *number => defects.extend(
                        (count == content_count)
                            .then(|| format!("`<{open}></{open}>` is empty; put its text in it")),
                    ),
                    Some((open, _)) if open_pairs.iter().any(|(outer, _)| outer == number) => {
                        return Err(format!("`</{open}>` must come before `</{number}>`"));
                    }
                    _ => return Err(format!("`<{number}>` must come before `</{number}>`")),
                },
                _ => content_count += usize::from(has_content(inline)),
            }
        }
        Ok(defects)
    }

    pub(super) fn is_changed(&self) -> bool {
        self.hash_content() != self.original_hash
    }

    fn hash_content(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.inlines, &self.placeholders).hash(&mut hasher);
        hasher.finish()
    }

    /// Whether both have the same characters and atoms inside the same pairs. Whitespace,
    /// numbering, and the order in which pairs are opened can differ.
    pub(super) fn is_equivalent(&self, other: &Self) -> bool {
        (self.inlines == other.inlines && self.placeholders == other.placeholders)
            || self.list_formatted_units() == other.list_formatted_units()
    }

    /// Returns each character or atom, with a hash of the set of pairs around it.
    fn list_formatted_units(&self) -> Vec<(u64, u64)> {
        let hash =
            |number: &usize| self.get_placeholder(*number).map_or(0, Placeholder::hash_identity);
        let mut units = Vec::new();
        let mut pairs_hash = 0_u64;
        for inline in &self.inlines {
            match inline {
                Inline::Open(number) => pairs_hash = pairs_hash.wrapping_add(hash(number)),
                Inline::Close(number) => pairs_hash = pairs_hash.wrapping_sub(hash(number)),
                Inline::Atom(number) => units.push((hash(number), pairs_hash)),
                Inline::Text(text) => {
                    let visible = text.chars().filter(|character| !character.is_whitespace());
                    units.extend(visible.map(|character| (u64::from(character), pairs_hash)));
                }
            }
        }
        units
    }
}

fn validate_attribute(current: &str, value: &str) -> Result<(), &'static str> {
    if value != current && value.contains(char::is_control) {
        return Err("the value contains a line break or another control character");
    }
    if !has_same_template_tags(current, value) {
        return Err("the value must have the same template tags as the current value");
    }
    Ok(())
}

fn has_content(inline: &Inline) -> bool {
    match inline {
        Inline::Text(text) => !text.trim().is_empty(),
        Inline::Atom(_) => true,
        Inline::Open(_) | Inline::Close(_) => false,
    }
}

fn merge_text(inlines: impl IntoIterator<Item = Inline>) -> Vec<Inline> {
    let mut merged = Vec::new();
    for inline in inlines {
        match inline {
            Inline::Text(text) => push_text(&mut merged, &text),
            placeholder => merged.push(placeholder),
        }
    }
    merged
}
