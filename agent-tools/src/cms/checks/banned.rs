//! Finds a site's banned words and phrases in a text.

use std::ops::Range;

use aho_corasick::AhoCorasick;
use icu_properties::props::Script;

use crate::cms::words::normalize::NormalizedText;
use crate::cms::words::stem::{Language, strip_arabic_article};
use crate::cms::words::tokenize::{CharClass, classify_char, get_script, is_dictionary_boundary};
use crate::error::ToolError;

/// English endings that replace a word's last letter.
const ENGLISH_REPLACEMENTS: [(char, &str); 3] = [('e', "ing"), ('y', "ies"), ('y', "ied")];
/// The characters on each side of a match that are read to find the word that contains it.
const MAX_AFFIX_CHARS: usize = 5;
/// A longer phrase in an unspaced script rarely occurs by accident, and matches without the
/// dictionary, which misplaces the boundaries of names and loanwords that it lacks.
const MAX_AMBIGUOUS_CHARS: usize = 4;
const MAX_AMBIGUOUS_HAN_CHARS: usize = 2;

/// Matches all phrases in one scan, and stems or segments only the text around each match.
pub(super) struct BannedPhrases<'a> {
    phrases: &'a [String],
    normalized_phrases: Vec<String>,
    automaton: AhoCorasick,
    /// The index in `phrases` of each pattern of `automaton`.
    phrase_indices: Vec<usize>,
}

impl<'a> BannedPhrases<'a> {
    pub(super) fn new(phrases: &'a [String]) -> Result<Self, ToolError> {
        let normalized_phrases: Vec<_> =
            phrases.iter().map(|phrase| NormalizedText::new(phrase).text).collect();
        let mut patterns = Vec::new();
        let mut phrase_indices = Vec::new();
        for (phrase_index, phrase) in normalized_phrases.iter().enumerate() {
            patterns.extend((!phrase.is_empty()).then(|| phrase.clone()));
            patterns.extend(list_respelled_inflections(phrase));
            phrase_indices.resize(patterns.len(), phrase_index);
        }
        let automaton = AhoCorasick::new(patterns)?;
        Ok(Self { phrases, normalized_phrases, automaton, phrase_indices })
    }

    /// Returns each phrase that occurs in `text`, with its first byte offset. An occurrence is ignored if `is_excluded`
    /// returns true for its byte offset.
    pub(super) fn find_phrases(
        &self,
        text: &str,
        language: Language,
        is_excluded: impl Fn(usize) -> bool,
    ) -> Vec<(usize, &'a str)> {
        let mut found_phrases = Vec::new();
        if self.phrases.is_empty() {
            return found_phrases;
        }
        let normalized = NormalizedText::new(text);
        for hit in self.automaton.find_overlapping_iter(&normalized.text) {
            let phrase_index = self.phrase_indices[hit.pattern().as_usize()];
            let phrase = self.phrases[phrase_index].as_str();
            let normalized_phrase = &self.normalized_phrases[phrase_index];
            let get_offset = || normalized.get_source_offset(hit.start());
            if found_phrases.iter().all(|(_, found)| *found != phrase)
                && !is_excluded(get_offset())
                && is_occurrence(&normalized.text, hit.range(), normalized_phrase, language)
            {
                found_phrases.push((get_offset(), phrase));
            }
        }
        found_phrases
    }
}

/// Returns the English inflections of `phrase` that do not start with it, if it is a single word.
fn list_respelled_inflections(phrase: &str) -> impl Iterator<Item = String> {
    let replacements = ENGLISH_REPLACEMENTS.iter().filter(|_| is_single_word(phrase));
    replacements
        .filter_map(|(letter, ending)| Some(format!("{}{ending}", phrase.strip_suffix(*letter)?)))
}

fn is_word_char(c: char) -> bool {
    matches!(classify_char(c), CharClass::Spaced | CharClass::Extending)
}

fn is_single_word(phrase: &str) -> bool {
    phrase.chars().all(is_word_char)
}

/// Whether the pattern that matched at `range` of `text` is `phrase` as whole words, or is part of
/// an inflection of `phrase`.
fn is_occurrence(text: &str, range: Range<usize>, phrase: &str, language: Language) -> bool {
    if !is_single_word(phrase) {
        return has_word_boundaries(text, range);
    }
    let count_bytes = |chars: &mut dyn Iterator<Item = char>| -> usize {
        chars.take(MAX_AFFIX_CHARS).take_while(|c| is_word_char(*c)).map(char::len_utf8).sum()
    };
    let start = range.start - count_bytes(&mut text[..range.start].chars().rev());
    let end = range.end + count_bytes(&mut text[range.end..].chars());
    // Marks at the end of a preceding Thai word are not a prefix.
    let word = text[start..end].trim_start_matches(|c| classify_char(c) == CharClass::Extending);
    word == phrase || is_inflection(word, phrase, language)
}

fn is_inflection(word: &str, base: &str, language: Language) -> bool {
    let ending = word.strip_prefix(base).or_else(|| strip_arabic_article(word).strip_prefix(base));
    let has_inflected_form = match ending {
        Some(ending) => language.is_inflectional_ending(base, ending),
        None => list_respelled_inflections(base).any(|inflection| inflection == word),
    };
    has_inflected_form && language.build_term(word) == language.build_term(base)
}

/// Whether `range` of `text` starts and ends at word boundaries.
fn has_word_boundaries(text: &str, range: Range<usize>) -> bool {
    let matched = &text[range.clone()];
    let char_count = matched.chars().count();
    let is_han = matched.chars().all(|c| get_script(c) == Script::Han);
    let is_ambiguous =
        char_count <= if is_han { MAX_AMBIGUOUS_HAN_CHARS } else { MAX_AMBIGUOUS_CHARS };
    let is_boundary = |offset: usize, inner: Option<CharClass>, outer: Option<CharClass>| {
        if inner != Some(CharClass::Unspaced) {
            return !matches!(outer, Some(CharClass::Spaced | CharClass::Extending));
        }
        match outer {
            Some(CharClass::Extending) => false,
            Some(CharClass::Unspaced) => !is_ambiguous || is_dictionary_boundary(text, offset),
            _ => true,
        }
    };
    let classify_last_letter = |text: &str| {
        text.chars().rev().map(classify_char).find(|class| *class != CharClass::Extending)
    };
    let classify_first_char = |text: &str| text.chars().next().map(classify_char);
    // The dictionary lists many Han words with a particle or a suffix, such as 最好的, so the end
    // of a Han word need not be a boundary.
    let is_han_word = is_han && char_count > 1;
    let before = classify_last_letter(&text[..range.start]);
    let after = classify_first_char(&text[range.end..]);
    is_boundary(range.start, classify_first_char(matched), before)
        && (is_han_word || is_boundary(range.end, classify_last_letter(matched), after))
}
