//! Finds the passage most similar to a `find` text that does not occur, in linear time.

use std::collections::HashMap;

use crate::cms::typography::normalize_chars;

const MAX_EXCERPT_CHARS: usize = 200;
const CONTEXT_CHARS: usize = 12;
/// How far an excerpt is extended to reach whitespace.
const MAX_WORD_BYTES: usize = 100;
const NGRAM_LENGTH: usize = 3;

/// Returns an excerpt of `text` from the window that shares the most trigrams with `find`, or
/// `None` if no window has a third of them.
pub(super) fn find_nearest_excerpt<'a>(text: &'a str, find: &str) -> Option<&'a str> {
    let haystack = fold_chars(text);
    let needle = fold_chars(find);
    let window_length = needle.windows(NGRAM_LENGTH).len();
    // How many more of each trigram `find` has than the current window.
    let mut deficits = HashMap::<&[char], isize>::new();
    for trigram in needle.windows(NGRAM_LENGTH) {
        *deficits.entry(trigram).or_default() += 1;
    }
    let get_trigram = |index: usize| &haystack[index..index + NGRAM_LENGTH];
    let mut score = 0;
    let mut best_score = 0;
    let mut best_end = 0;
    for (index, trigram) in haystack.windows(NGRAM_LENGTH).enumerate() {
        if let Some(deficit) = deficits.get_mut(trigram) {
            score += usize::from(*deficit > 0);
            *deficit -= 1;
        }
        let expired = index.checked_sub(window_length).map(get_trigram);
        if let Some(deficit) = expired.and_then(|trigram| deficits.get_mut(trigram)) {
            *deficit += 1;
            score -= usize::from(*deficit > 0);
        }
        if score > best_score {
            best_score = score;
            best_end = index + 1;
        }
    }
    if best_score == 0 || best_score * 3 < window_length {
        return None;
    }
    let is_shared = |index: &usize| deficits.contains_key(get_trigram(*index));
    let mut start = (best_end.saturating_sub(window_length)..best_end).find(is_shared)?;
    if needle.len() > MAX_EXCERPT_CHARS {
        let first_difference = (start..best_end).find(|index| !is_shared(index));
        let center = first_difference.unwrap_or(best_end);
        start = start.max(center.saturating_sub(MAX_EXCERPT_CHARS / 2));
    }
    let end = start + needle.len().min(MAX_EXCERPT_CHARS) + CONTEXT_CHARS;
    Some(slice_words(text, start.saturating_sub(CONTEXT_CHARS), end))
}

/// One lowercase character for each normalized character of `text`.
fn fold_chars(text: &str) -> Vec<char> {
    let to_lowercase = |character: char| character.to_lowercase().next().unwrap_or(character);
    normalize_chars(text).map(|(character, _)| to_lowercase(character)).collect()
}

/// Slices `text` by normalized character indices, extended to whole words: core masks a
/// registered secret only if it is complete.
fn slice_words(text: &str, start_index: usize, end_index: usize) -> &str {
    let get_offset =
        |index| normalize_chars(text).nth(index).map_or(text.len(), |(_, range)| range.start);
    let start = get_offset(start_index);
    let end = get_offset(end_index);
    let is_word_char = |character: char| !character.is_ascii_whitespace();
    let word_start = text[..start].trim_end_matches(is_word_char).len();
    let word_end = text.len() - text[end..].trim_start_matches(is_word_char).len();
    let start = text.floor_char_boundary(word_start.max(start.saturating_sub(MAX_WORD_BYTES)));
    let end = text.floor_char_boundary(word_end.min(end + MAX_WORD_BYTES));
    text[start..end].trim()
}
