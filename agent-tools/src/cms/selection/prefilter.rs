//! Rules out Markdown, HTML or plain text that cannot contain a phrase, without parsing it.
//!
//! It looks for the phrase's longest word. Markup can split a word, as in `Ac**me**`, so a partial
//! match is suspended at a markup character and resumes after any later one. That is the Shift-And
//! algorithm with one more bit set. It has false positives, and no false negatives.

use crate::cms::schema::FieldType;
use crate::cms::typography::visit_folded_chars;
use crate::cms::values::node::Node;

/// Character references that are neither part of a word nor invisible. Any other might be.
const PUNCTUATION_REFERENCES: [&str; 12] = [
    "amp;", "lt;", "gt;", "quot;", "nbsp;", "#39;", "lsquo;", "rsquo;", "ldquo;", "rdquo;",
    "ndash;", "mdash;",
];

pub(super) struct Prefilter {
    /// For each byte value, bit `n` is set if the word has it at index `n`.
    index_masks: Box<[u64; 256]>,
    /// The bit of the word's last byte, or 0 if the phrase has no word.
    last_bit: u64,
}

impl Prefilter {
    pub(super) fn new(folded_phrase: &str) -> Self {
        let words = folded_phrase.split(|character: char| !character.is_alphanumeric());
        let word = words.max_by_key(|word| word.len()).unwrap_or_default();
        let mut prefilter = Self { index_masks: Box::new([0; 256]), last_bit: 0 };
        for (index, byte) in (0..u64::BITS).zip(word.bytes()) {
            prefilter.last_bit = 1 << index;
            prefilter.index_masks[usize::from(byte)] |= prefilter.last_bit;
        }
        prefilter
    }

    /// Returns `false` only if the visible text of `node` does not contain the phrase.
    pub(super) fn may_match(&self, node: &Node<'_>) -> bool {
        let is_known_format = match node.get_type() {
            Some(FieldType::Line | FieldType::Text) => true,
            Some(FieldType::RichText(format)) => matches!(format.get_name(), "Markdown" | "HTML"),
            _ => false,
        };
        if !is_known_format || self.last_bit == 0 {
            return true;
        }
        let source = node.get_text();
        may_encode_letters(&source) || self.contains_word(&source)
    }

    fn contains_word(&self, source: &str) -> bool {
        // Bit `n` is set if the word's first `n + 1` bytes have matched.
        let mut active = 0_u64;
        let mut suspended = 0_u64;
        let mut reached = 0_u64;
        let mut advance = |byte: u8| {
            if matches!(byte, b'*' | b'_' | b'~' | b'`' | b'[' | b']' | b')' | b'<' | b'>' | 0) {
                suspended |= active;
                active = suspended;
            } else {
                active = ((active << 1) | 1) & self.index_masks[usize::from(byte)];
                reached |= active;
            }
        };
        for character in source.chars() {
            if character.is_ascii() {
                advance(character.to_ascii_lowercase() as u8);
            } else {
                visit_folded_chars(character.encode_utf8(&mut [0; 4]), |folded, _| {
                    folded.encode_utf8(&mut [0; 4]).bytes().for_each(&mut advance);
                });
            }
        }
        reached & self.last_bit != 0
    }
}

fn may_encode_letters(source: &str) -> bool {
    source.split('&').skip(1).any(|rest| {
        rest.starts_with(|first: char| first.is_ascii_alphabetic() || first == '#')
            && !PUNCTUATION_REFERENCES.iter().any(|reference| rest.starts_with(reference))
    })
}
