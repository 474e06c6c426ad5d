//! Removes the differences between spellings of one word that a reader ignores.

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::CodePointSetData;
use icu_properties::props::ChangesWhenNfkcCasefolded;

use super::tokenize::is_invisible;

/// A text in lowercase NFKC, without invisible characters or Arabic vowel marks.
pub(in crate::cms) struct NormalizedText {
    pub(in crate::cms) text: String,
    /// The offsets in `text` and in the source after each replacement, in order.
    offset_pairs: Vec<(usize, usize)>,
}

impl NormalizedText {
    pub(in crate::cms) fn new(source: &str) -> Self {
        let mut text = String::with_capacity(source.len());
        let mut offset_pairs = Vec::new();
        // Most text is unchanged, and is copied in bulk.
        let mut copied_offset = 0;
        let mut offset = 0;
        while let Some(distance) = source.as_bytes()[offset..].iter().position(|b| !b.is_ascii())
            && let Some(c) = source[offset + distance..].chars().next()
        {
            let start = offset + distance;
            offset = start + c.len_utf8();
            if may_change(c) {
                text.push_str(&source[copied_offset..start]);
                push_normalized(&mut text, c);
                copied_offset = offset;
                offset_pairs.push((text.len(), offset));
            }
        }
        text.push_str(&source[copied_offset..]);
        text.make_ascii_lowercase();
        Self { text, offset_pairs }
    }

    /// Maps a byte `offset` in [`text`](Self::text) to the offset in the source.
    pub(in crate::cms) fn get_source_offset(&self, offset: usize) -> usize {
        let pair_count = self.offset_pairs.partition_point(|&(end, _)| end <= offset);
        match self.offset_pairs[..pair_count].last() {
            Some(&(end, source_end)) => source_end + offset.saturating_sub(end),
            None => offset,
        }
    }
}

/// Whether `c` is a diacritic of the Latin, Greek or Cyrillic script.
pub(super) fn is_diacritic(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}')
}

/// Whether `c` is a diacritic or a kana voicing mark, at full or half width.
fn is_composing(c: char) -> bool {
    is_diacritic(c) || matches!(c, '\u{3099}' | '\u{309a}' | '\u{ff9e}' | '\u{ff9f}')
}

/// Whether `c` is an Arabic vowel mark or the tatweel, which only lengthens a word.
fn is_optional_arabic(c: char) -> bool {
    matches!(c, '\u{640}' | '\u{64b}'..='\u{65f}' | '\u{670}')
}

fn may_change(c: char) -> bool {
    match c {
        // The commonest kana and ideographs skip the property lookup.
        'ぁ'..='ゖ' | 'ァ'..='ヺ' | '\u{4e00}'..='\u{9fff}' => false,
        '’' | 'أ' | 'إ' | 'آ' | 'ٱ' => true,
        _ => {
            is_composing(c)
                || is_optional_arabic(c)
                || CodePointSetData::new::<ChangesWhenNfkcCasefolded>().contains(c)
        }
    }
}

fn push_normalized(text: &mut String, c: char) {
    let base = if is_composing(c) { text.pop() } else { None };
    let nfkc = ComposingNormalizerBorrowed::new_nfkc();
    for c in nfkc.normalize_iter(base.into_iter().chain([c])) {
        match c {
            // A zero-width space separates words.
            '\u{200b}' => text.push(c),
            _ if is_invisible(c) || is_optional_arabic(c) => {}
            '’' => text.push('\''),
            'İ' => text.push('i'),
            'ß' | 'ẞ' => text.push_str("ss"),
            'ς' => text.push('σ'),
            // Writers often omit the hamza.
            'أ' | 'إ' | 'آ' | 'ٱ' => text.push('ا'),
            _ => text.extend(c.to_lowercase()),
        }
    }
}
