//! Character classes, tokens and word boundaries.

use std::sync::LazyLock;

use icu_properties::props::{
    DefaultIgnorableCodePoint, GeneralCategory, GeneralCategoryGroup, LineBreak, Script,
};
use icu_properties::{CodePointMapData, CodePointSetData};
use icu_segmenter::options::WordBreakInvariantOptions;
use icu_segmenter::{WordSegmenter, WordSegmenterBorrowed};

/// The bytes on each side of an offset that are segmented to find whether it is a word boundary.
const CONTEXT_BYTES: usize = 96;

static SEGMENTER: LazyLock<WordSegmenterBorrowed<'static>> =
    LazyLock::new(|| WordSegmenter::new_dictionary(WordBreakInvariantOptions::default()));

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::cms) enum CharClass {
    /// A letter or digit of a script that puts spaces between words.
    Spaced,
    /// A letter of Chinese, Japanese, Thai, Lao, Khmer or Burmese, or of Korean, which puts no
    /// space before a particle.
    Unspaced,
    /// A combining mark or an invisible character, which belongs to the letter before it.
    Extending,
    Separator,
}

pub(in crate::cms) fn classify_char(c: char) -> CharClass {
    match c {
        'a'..='z' | 'A'..='Z' | '0'..='9' => CharClass::Spaced,
        // U+200B is the zero-width space.
        '\0'..='\x7f' | '\u{200b}' => CharClass::Separator,
        // The half-width voicing marks have the general category of a letter.
        '\u{ff9e}' | '\u{ff9f}' => CharClass::Extending,
        _ if is_mark(c) || is_invisible(c) => CharClass::Extending,
        _ if !c.is_alphanumeric() => CharClass::Separator,
        _ if is_unspaced(c) => CharClass::Unspaced,
        _ => CharClass::Spaced,
    }
}

pub(in crate::cms) fn get_script(c: char) -> Script {
    match c {
        // The prolonged sound marks have the script `Common`.
        'ー' | 'ｰ' => Script::Katakana,
        _ => CodePointMapData::<Script>::new().get(c),
    }
}

/// Whether `c` is a soft hyphen, a joiner, a direction mark or the like.
pub(super) fn is_invisible(c: char) -> bool {
    !c.is_ascii() && CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c)
}

fn is_mark(c: char) -> bool {
    GeneralCategoryGroup::Mark.contains(CodePointMapData::<GeneralCategory>::new().get(c))
}

fn is_unspaced(c: char) -> bool {
    matches!(get_script(c), Script::Han | Script::Hiragana | Script::Katakana | Script::Hangul)
        || CodePointMapData::<LineBreak>::new().get(c) == LineBreak::ComplexContext
}

/// Returns each token of `text` with its byte offset. A token is a word of a spaced script, or one
/// letter of an unspaced script with its marks.
pub(in crate::cms) fn split_tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut chars = text.char_indices().map(|(offset, c)| (offset, classify_char(c))).peekable();
    std::iter::from_fn(move || {
        let (start, first_class) =
            chars.find(|(_, class)| matches!(class, CharClass::Spaced | CharClass::Unspaced))?;
        let continues_token = |&(_, class): &(usize, CharClass)| {
            class == CharClass::Extending || (class == CharClass::Spaced && class == first_class)
        };
        while chars.next_if(continues_token).is_some() {}
        let end = chars.peek().map_or(text.len(), |&(offset, _)| offset);
        Some((start, &text[start..end]))
    })
}

/// Splits `text` into words. A run of katakana stays whole, because the dictionary splits a loanword
/// that it lacks into single letters.
pub(super) fn split_by_dictionary(text: &str) -> Vec<&str> {
    let is_katakana = |c: char| get_script(c) == Script::Katakana;
    let is_inside_katakana = |offset: usize| {
        text[..offset].ends_with(is_katakana) && text[offset..].starts_with(is_katakana)
    };
    let boundaries: Vec<_> =
        SEGMENTER.segment_str(text).filter(|&offset| !is_inside_katakana(offset)).collect();
    boundaries.array_windows().map(|&[start, end]| &text[start..end]).collect()
}

/// Whether the dictionary puts a word boundary at the byte `offset` of `text`.
pub(in crate::cms) fn is_dictionary_boundary(text: &str, offset: usize) -> bool {
    let start = text.floor_char_boundary(offset.saturating_sub(CONTEXT_BYTES));
    let end = text.floor_char_boundary(offset + CONTEXT_BYTES);
    let mut boundaries = SEGMENTER.segment_str(&text[start..end]).map(|boundary| start + boundary);
    boundaries.find(|&boundary| boundary >= offset) == Some(offset)
}
