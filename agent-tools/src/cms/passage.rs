//! Choosing the part of a page that best answers a query.

use super::document::Document;
use super::entity::Entity;
use super::words::stem::Language;
use super::words::tokenize::{CharClass, classify_char};
use super::words::{extract_query_phrases, extract_terms, get_locale};
use crate::host::SiteFacts;

/// A keyword gains weight with its length, up to this many characters.
const MAX_WEIGHTED_CHARS: usize = 5;

/// Returns the passage of the text of `entity` that best matches `query`, in the entity's language.
pub(super) fn select_snippet(
    facts: &SiteFacts,
    entity: &Entity,
    query: &str,
    max_bytes: usize,
) -> String {
    let language = Language::from_locale(get_locale(facts, entity));
    select_passage(&Document::of(entity).text, query, language, max_bytes)
}

/// Returns about `max_bytes` of `text`, starting at the sentence where the rarer words of `query`
/// are densest.
pub(super) fn select_passage(
    text: &str,
    query: &str,
    language: Language,
    max_bytes: usize,
) -> String {
    let phrases = extract_query_phrases(query, language);
    let hits = find_phrases(text, &phrases, language);
    let mut frequency = vec![0_usize; phrases.len()];
    for &(_, phrase_index) in &hits {
        frequency[phrase_index] += 1;
    }
    // Short and frequent words are mostly stop words.
    let compute_weight = |(phrase, frequency): (&Vec<String>, usize)| {
        let chars = phrase.iter().flat_map(|term| term.chars()).take(MAX_WEIGHTED_CHARS);
        chars.map(char::len_utf8).sum::<usize>().pow(2) as f64 / (frequency as f64).sqrt()
    };
    let weights: Vec<_> = phrases.iter().zip(frequency).map(compute_weight).collect();

    let mut best = (0.0, 0);
    for start in find_sentence_starts(text, max_bytes / 2) {
        let window_hits = &hits[hits.partition_point(|&(offset, _)| offset < start)..];
        // A match at the end of the passage would have no context after it.
        let window_hits =
            window_hits.iter().take_while(|&&(offset, _)| offset < start + max_bytes / 2);
        let phrase_mask = window_hits.fold(0_u32, |mask, &(_, index)| mask | 1 << index);
        let matched_indices = (0..phrases.len()).filter(|index| phrase_mask >> index & 1 == 1);
        let score: f64 = matched_indices.map(|index| weights[index]).sum();
        if score > best.0 {
            best = (score, start);
        }
    }
    let rest = text[best.1..].trim();
    if rest.len() <= max_bytes {
        return rest.to_owned();
    }
    let truncated = &rest[..rest.floor_char_boundary(max_bytes)];
    let word_boundary =
        truncated.rfind(char::is_whitespace).filter(|&offset| offset > max_bytes / 2);
    format!("{}…", &truncated[..word_boundary.unwrap_or(truncated.len())])
}

/// Returns the byte offset and the index in `phrases` of each occurrence in `text`, in order.
fn find_phrases(text: &str, phrases: &[Vec<String>], language: Language) -> Vec<(usize, usize)> {
    let (offsets, terms): (Vec<_>, Vec<_>) = extract_terms(text, language).unzip();
    let mut hits = Vec::new();
    for (term_index, offset) in offsets.into_iter().enumerate() {
        let matches =
            (0..phrases.len()).filter(|&index| terms[term_index..].starts_with(&phrases[index]));
        hits.extend(matches.map(|phrase_index| (offset, phrase_index)));
    }
    hits
}

/// Where a passage may start: after each sentence or line, and at least every `max_gap` bytes, at a
/// word if there is one.
fn find_sentence_starts(text: &str, max_gap: usize) -> impl Iterator<Item = usize> {
    let mut last_start = 0;
    let mut previous = ' ';
    let mut is_after_sentence = true;
    text.char_indices().filter_map(move |(offset, c)| {
        let is_start = is_after_sentence
            || (previous == ' ' && offset - last_start >= max_gap / 2)
            || (offset - last_start >= max_gap && classify_char(c) != CharClass::Extending);
        is_after_sentence = matches!(c, '\n' | '。' | '！' | '？')
            || (c == ' ' && matches!(previous, '.' | '?' | '!' | '؟' | '।'));
        previous = c;
        last_start = if is_start { offset } else { last_start };
        is_start.then_some(offset)
    })
}
