//! Ranking texts for a query, by BM25.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;

use super::words::extract_query_phrases;
use super::words::stem::Language;
use super::words::tokenize::split_tokens;

/// The standard BM25 parameters: term frequency saturation and length normalization.
const BM25_K1: f32 = 1.2;
const BM25_B: f32 = 0.75;
/// The weight of a word in a title, relative to a word in the text.
const TITLE_WEIGHT: u32 = 3;
/// A query term that no document contains matches the terms that share this many first characters.
/// That approximates stemming where the documents' language is not known.
const FALLBACK_PREFIX_CHARS: usize = 5;

/// The index of a document, and the weighted frequency of a term in it.
type Posting = (u32, u32);

#[derive(Default)]
pub(super) struct Index {
    language: Language,
    term_ids: BTreeMap<String, usize>,
    /// The term id of each token as written, so that a token is stemmed once.
    token_cache: HashMap<Box<str>, usize>,
    /// The postings of each term id, in document order.
    term_postings: Vec<Vec<Posting>>,
    /// The postings of each pair of term ids that can be consecutive in one keyword.
    pair_postings: HashMap<[usize; 2], Vec<Posting>>,
    lengths: Vec<u32>,
    total_length: u64,
}

impl Index {
    pub(super) fn new(language: Language) -> Self {
        Self { language, ..Self::default() }
    }

    /// Adds a document. Its index is the number of documents added before it.
    pub(super) fn add(&mut self, title: &str, text: &str) {
        let document_index = self.lengths.len() as u32;
        let mut length = 0;
        for (text, weight) in [(title, TITLE_WEIGHT), (text, 1)] {
            let add_posting = |postings: &mut Vec<Posting>| match postings.last_mut() {
                Some((last_index, count)) if *last_index == document_index => *count += weight,
                _ => postings.push((document_index, weight)),
            };
            let mut previous = None;
            for (offset, token) in split_tokens(text) {
                let term_id = self.intern_token(token);
                add_posting(&mut self.term_postings[term_id]);
                if let Some((previous_id, previous_end)) = previous
                    && matches!(&text[previous_end..offset], "" | "." | "\u{200b}")
                {
                    add_posting(self.pair_postings.entry([previous_id, term_id]).or_default());
                }
                previous = Some((term_id, offset + token.len()));
                length += weight;
            }
        }
        self.lengths.push(length);
        self.total_length += u64::from(length);
    }

    /// Returns the indices of up to `limit` documents that contain any word of `query`, best first.
    pub(super) fn search(&self, query: &str, limit: usize) -> Vec<usize> {
        let document_count = self.lengths.len() as f32;
        let length_factor = BM25_K1 * BM25_B * document_count / self.total_length.max(1) as f32;
        let mut scores = vec![0_f32; self.lengths.len()];
        for phrase in extract_query_phrases(query, self.language) {
            let postings = match &phrase[..] {
                [term] => self.find_term(term),
                terms => Cow::Owned(self.find_phrase(terms).unwrap_or_default()),
            };
            let document_frequency = postings.len() as f32;
            let idf =
                ((document_count - document_frequency + 0.5) / (document_frequency + 0.5)).ln_1p();
            for &(document_index, count) in postings.iter() {
                let count = count as f32;
                let length = self.lengths[document_index as usize] as f32;
                let length_norm = BM25_K1 * (1.0 - BM25_B) + length_factor * length;
                scores[document_index as usize] += idf * count / (count + length_norm);
            }
        }
        let mut matches: Vec<_> =
            (0..scores.len()).filter(|&document_index| scores[document_index] > 0.0).collect();
        let compare_scores =
            |a: &usize, b: &usize| scores[*b].total_cmp(&scores[*a]).then(a.cmp(b));
        if matches.len() > limit {
            matches.select_nth_unstable_by(limit, compare_scores);
            matches.truncate(limit);
        }
        matches.sort_unstable_by(compare_scores);
        matches
    }

    pub(super) fn get_language(&self) -> Language {
        self.language
    }

    /// Returns the id of the term of `token`, and assigns one if the term is new.
    fn intern_token(&mut self, token: &str) -> usize {
        if let Some(&term_id) = self.token_cache.get(token) {
            return term_id;
        }
        let next_id = self.term_ids.len();
        let term_id = *self.term_ids.entry(self.language.build_term(token)).or_insert(next_id);
        self.term_postings.resize_with(self.term_ids.len(), Vec::new);
        self.token_cache.insert(token.into(), term_id);
        term_id
    }

    fn find_term(&self, term: &str) -> Cow<'_, [Posting]> {
        if let Some(&term_id) = self.term_ids.get(term) {
            return Cow::Borrowed(&self.term_postings[term_id]);
        }
        let Some((offset, c)) = term.char_indices().nth(FALLBACK_PREFIX_CHARS - 1) else {
            return Cow::default();
        };
        let prefix = &term[..offset + c.len_utf8()];
        let following_terms =
            self.term_ids.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        let mut counts = BTreeMap::new();
        for (_, &term_id) in following_terms.take_while(|(term, _)| term.starts_with(prefix)) {
            for &(document_index, count) in &self.term_postings[term_id] {
                *counts.entry(document_index).or_default() += count;
            }
        }
        counts.into_iter().collect()
    }

    /// Returns the documents that contain every consecutive pair of `terms`, each with the frequency
    /// of its rarest pair.
    fn find_phrase(&self, terms: &[String]) -> Option<Vec<Posting>> {
        let term_ids: Vec<_> =
            terms.iter().map(|term| self.term_ids.get(term).copied()).collect::<Option<_>>()?;
        let pair_postings: Vec<_> = term_ids
            .array_windows::<2>()
            .map(|pair| self.pair_postings.get(pair))
            .collect::<Option<_>>()?;
        let intersect = |&(document_index, count): &Posting| {
            let count = pair_postings.iter().try_fold(count, |count, postings| {
                let index = postings.binary_search_by_key(&document_index, |posting| posting.0);
                Some(count.min(postings[index.ok()?].1))
            })?;
            Some((document_index, count))
        };
        let shortest = pair_postings.iter().min_by_key(|postings| postings.len())?;
        Some(shortest.iter().filter_map(intersect).collect())
    }
}
