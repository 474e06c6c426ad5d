//! Text analysis for search: the keywords of a query, and the terms of a text.
//!
//! A dictionary segments the same word differently in different sentences, so only queries are
//! segmented by one. Text without spaces is indexed by character, and a keyword matches as a phrase.

pub(super) mod normalize;
pub(super) mod stem;
pub(super) mod tokenize;

use std::collections::HashMap;

use super::entity::Entity;
use crate::host::SiteFacts;
use stem::Language;
use tokenize::{CharClass, classify_char, split_by_dictionary, split_tokens};

const MAX_KEYWORDS: usize = 32;
const MAX_KEYWORD_BYTES: usize = 200;
/// The length of the prefix of one unspaced run in a query that is segmented.
const MAX_SEGMENTED_BYTES: usize = 2_000;

/// Common English, Japanese, Chinese and Thai words that do not identify the topic of a query.
const STOP_WORDS: &str = "a about an and any are as at be by can could did do does for from had has \
    have how i in is it many me much my of on or our please s say says should site tell that the \
    there this to us was we were what when where which who why will with would you your \
    です ます ですか ますか から まで する した して いる ある この その どこ どう 何 \
    的 了 是 在 和 吗 嗎 呢 我 你 有 什么 什麼 怎么 怎麼 如何 \
    ที่ และ ของ ใน การ เป็น ได้ มี จะ ไหม อะไร อย่างไร ครับ ค่ะ";

/// Returns the first 32 keywords of `query`, in lowercase, each cut at 200 bytes. They contain only
/// letters, digits, combining marks and dots. Stop words are omitted, unless there are no other
/// words. Text without spaces, such as Japanese or Thai, is returned whole and then word by word.
///
/// ```
/// use site_agent_tools::cms::keywords;
///
/// assert_eq!(keywords("What's new in Rust 1.45?"), ["new", "rust", "1.45"]);
/// assert_eq!(keywords("延滞料金"), ["延滞料金", "延滞", "料金"]);
/// ```
pub fn keywords(query: &str) -> Vec<String> {
    let all_words = || split_query(query).map(to_keyword).filter(|word| !word.is_empty());
    let keywords: Vec<_> =
        all_words().filter(|word| !is_stop_word(word)).take(MAX_KEYWORDS).collect();
    if keywords.is_empty() { all_words().take(MAX_KEYWORDS).collect() } else { keywords }
}

/// Returns the terms of `text` for a search index, in order: each word without case or accents and
/// stemmed, and each character of Chinese, Japanese, Korean or Thai. A term contains only letters,
/// digits and combining marks.
///
/// `locale` is a language tag, which selects the stemmer for words in the Latin script. English is
/// the default. A word in another script gets that script's stemmer, whatever `locale` is.
///
/// Index the terms of a page with its locale. To search, take the terms of each of the query's
/// [`keywords`] as a phrase, once for each locale in the index, and match any of those phrases.
/// Rebuild the index after an upgrade of this crate or of its stemmers (`frostem`).
///
/// ```
/// use site_agent_tools::cms::extract_search_terms;
///
/// assert_eq!(extract_search_terms("Café classes", None), ["cafe", "class"]);
/// assert_eq!(extract_search_terms("Häuser 梯子", Some("de-CH")), ["haus", "梯", "子"]);
/// ```
pub fn extract_search_terms(text: &str, locale: Option<&str>) -> Vec<String> {
    extract_terms(text, Language::from_locale(locale)).map(|(_, term)| term).collect()
}

/// Returns the locale of `entity`, or else the site's first locale.
pub(super) fn get_locale<'a>(facts: &'a SiteFacts, entity: &'a Entity) -> Option<&'a str> {
    entity.locale.as_ref().or(facts.locales.first()).map(String::as_str)
}

/// Returns each term of `text` with the byte offset of its token.
pub(super) fn extract_terms(
    text: &str,
    language: Language,
) -> impl Iterator<Item = (usize, String)> {
    let mut term_cache = HashMap::new();
    split_tokens(text).filter_map(move |(offset, token)| {
        let term = term_cache.entry(token).or_insert_with(|| language.build_term(token));
        (!term.is_empty()).then(|| (offset, term.clone()))
    })
}

/// Returns the terms of each of the [`keywords`] of `query`: at most 32 distinct, non-empty phrases.
pub(super) fn extract_query_phrases(query: &str, language: Language) -> Vec<Vec<String>> {
    let to_phrase = |keyword: &String| -> Vec<String> {
        // Version "1.45.0" is also written "1.45".
        let keyword = keyword.strip_suffix(".0").unwrap_or(keyword);
        extract_terms(keyword, language).map(|(_, term)| term).collect()
    };
    let mut phrases: Vec<_> =
        keywords(query).iter().map(to_phrase).filter(|phrase| !phrase.is_empty()).collect();
    phrases.sort();
    phrases.dedup();
    phrases
}

/// Returns each run of word characters in `query`, followed by its words if it has several.
fn split_query(query: &str) -> impl Iterator<Item = &str> {
    // A dot inside a word is kept, so that "1.45" is one keyword.
    let runs = query.split(|c: char| c != '.' && classify_char(c) == CharClass::Separator);
    runs.map(|run| run.trim_matches('.')).flat_map(|run| {
        let prefix = &run[..run.floor_char_boundary(MAX_SEGMENTED_BYTES)];
        let has_unspaced = prefix.chars().any(|c| classify_char(c) == CharClass::Unspaced);
        let words = if has_unspaced { split_by_dictionary(prefix) } else { Vec::new() };
        std::iter::once(run).chain(words.into_iter().filter(move |word| word.len() < run.len()))
    })
}

fn to_keyword(word: &str) -> String {
    let mut keyword = word.trim_matches('.').to_lowercase();
    keyword.retain(|c| !tokenize::is_invisible(c));
    keyword.truncate(keyword.floor_char_boundary(MAX_KEYWORD_BYTES));
    keyword
}

fn is_stop_word(word: &str) -> bool {
    // A single hiragana is a particle or an inflection.
    matches!(word.parse(), Ok('ぁ'..='ゖ'))
        || STOP_WORDS.split(' ').any(|stop_word| stop_word == word)
}
