//! Stemming, by Snowball.

use frostem::{Algorithm, Stemmer};
use icu_normalizer::DecomposingNormalizerBorrowed;
use icu_properties::props::Script;

use super::normalize::{NormalizedText, is_diacritic};
use super::tokenize::{CharClass, classify_char, get_script};

/// A longer token is not a word, and is not stemmed.
const MAX_STEMMED_BYTES: usize = 100;

const ENGLISH_ENDINGS: [&str; 5] = ["s", "es", "d", "ed", "ing"];
const GERMAN_ENDINGS: [&str; 11] = ["e", "m", "n", "r", "s", "em", "en", "er", "es", "ern", "nen"];
/// The maximum length of an inflectional ending in any other language.
const MAX_ENDING_CHARS: usize = 2;

/// The Arabic definite article, alone and after a conjunction or a preposition.
const ARABIC_ARTICLES: [&str; 8] = ["وبال", "وال", "بال", "كال", "فال", "ولل", "لل", "ال"];

/// The stemmer of each language subtag in the Latin script, other than English.
const LATIN_ALGORITHMS: [(&str, Algorithm); 10] = [
    ("de", Algorithm::German),
    ("es", Algorithm::Spanish),
    ("fr", Algorithm::French),
    ("id", Algorithm::Indonesian),
    ("it", Algorithm::Italian),
    ("nl", Algorithm::Dutch),
    ("pl", Algorithm::Polish),
    ("pt", Algorithm::Portuguese),
    ("sv", Algorithm::Swedish),
    ("tr", Algorithm::Turkish),
];

/// The language of a text's words in the Latin script. The stemmer of any other word follows from
/// its script, so a page without a locale, or with words of two scripts, is stemmed correctly.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::cms) struct Language(Algorithm);

impl Default for Language {
    fn default() -> Self {
        Self(Algorithm::English)
    }
}

impl Language {
    /// Returns English if `locale` is `None` or has no stemmer for the Latin script.
    pub(in crate::cms) fn from_locale(locale: Option<&str>) -> Self {
        let entry = LATIN_ALGORITHMS.iter().find(|(subtag, _)| has_language(locale, subtag));
        entry.map_or_else(Self::default, |&(_, algorithm)| Self(algorithm))
    }

    /// Whether `ending` can inflect the word `base`. A shared stem alone does not show that, because
    /// a stemmer also joins derived words such as "universe" and "university".
    pub(in crate::cms) fn is_inflectional_ending(self, base: &str, ending: &str) -> bool {
        match self.select_algorithm(base) {
            Some(Algorithm::English) => {
                // A final consonant may be doubled, as in "stopped".
                let undoubled = ending.strip_prefix(|c| base.ends_with(c)).unwrap_or(ending);
                ENGLISH_ENDINGS.contains(&ending) || ENGLISH_ENDINGS.contains(&undoubled)
            }
            Some(Algorithm::German) => GERMAN_ENDINGS.contains(&ending),
            _ => ending.chars().count() <= MAX_ENDING_CHARS,
        }
    }

    /// Normalizes and stems `token`. The result is empty if `token` has no visible letter or digit.
    pub(in crate::cms) fn build_term(self, token: &str) -> String {
        let mut word = NormalizedText::new(token).text;
        if !token.is_ascii() {
            // NFKC expands some characters to punctuation, as in "1⁄2".
            word.retain(|c| classify_char(c) != CharClass::Separator);
            // Accents are removed before stemming, so that a query without them has the same stem.
            if word.starts_with(|c| matches!(get_script(c), Script::Latin | Script::Greek)) {
                let nfd = DecomposingNormalizerBorrowed::new_nfd();
                word = nfd.normalize(&word).replace(is_diacritic, "").replace('ı', "i");
            }
        }
        let Some(algorithm) = self.select_algorithm(&word) else { return word };
        // Snowball applies other suffix rules after an article, which gives one noun two stems.
        let stem = Stemmer::new(algorithm).stem(strip_arabic_article(&word));
        if stem.is_empty() { word } else { stem.into_owned() }
    }

    fn select_algorithm(self, word: &str) -> Option<Algorithm> {
        match get_script(word.chars().next()?) {
            _ if word.len() > MAX_STEMMED_BYTES => None,
            Script::Latin => Some(self.0),
            Script::Arabic => Some(Algorithm::Arabic),
            Script::Cyrillic => Some(Algorithm::Russian),
            Script::Devanagari => Some(Algorithm::Hindi),
            _ => None,
        }
    }
}

/// Whether the primary subtag of the language tag `locale` is `subtag`.
pub(in crate::cms) fn has_language(locale: Option<&str>, subtag: &str) -> bool {
    let primary_subtag = locale.and_then(|locale| locale.split(['-', '_']).next());
    primary_subtag.is_some_and(|primary_subtag| primary_subtag.eq_ignore_ascii_case(subtag))
}

/// Removes the Arabic definite article from `word`, if at least two letters follow it.
pub(in crate::cms) fn strip_arabic_article(word: &str) -> &str {
    let mut remainders = ARABIC_ARTICLES.iter().filter_map(|article| word.strip_prefix(article));
    remainders.find(|remainder| remainder.chars().count() >= 2).unwrap_or(word)
}
