//! Maps the typographic variants of a character to its plain form.

use std::ops::Range;

/// Yields each normalized character of `text` with its byte range. Skips invisible characters.
pub(super) fn normalize_chars(text: &str) -> impl Iterator<Item = (char, Range<usize>)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        loop {
            let start = offset;
            let rest = &text[start..];
            let (character, length) = match rest.chars().next()? {
                '.' if rest.starts_with("...") => ('…', 3),
                '\r' if rest.starts_with("\r\n") => ('\n', 2),
                character => (character, character.len_utf8()),
            };
            offset += length;
            let normalized = match character {
                // Soft hyphen, zero-width space, direction marks, word joiner and byte order mark.
                '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | '\u{feff}' => {
                    continue;
                }
                '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}' => ' ',
                '‘' | '’' | '‚' | '‛' | '‹' | '›' | '′' | 'ʼ' => '\'',
                '“' | '”' | '„' | '‟' | '«' | '»' | '″' => '"',
                // Hyphens, dashes and the minus sign.
                '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
                other => other,
            };
            return Some((normalized, start..offset));
        }
    })
}

/// As [`normalize_chars`], and also folds letter case, writes an ellipsis as three full stops, and
/// collapses each run of whitespace to one space. Several characters can have the same range.
pub(super) fn visit_folded_chars(text: &str, mut visit: impl FnMut(char, Range<usize>)) {
    let mut is_after_space = false;
    for (character, range) in normalize_chars(text) {
        let is_space = character.is_whitespace();
        match character {
            _ if is_space && is_after_space => {}
            _ if is_space => visit(' ', range),
            _ if character.is_ascii() => visit(character.to_ascii_lowercase(), range),
            '…' => "...".chars().for_each(|full_stop| visit(full_stop, range.clone())),
            // Its lowercase form has a combining dot.
            'İ' => visit('i', range),
            // The round trip through uppercase makes `ß` equal to `ss`, and `ς` to `σ`.
            _ => character
                .to_lowercase()
                .flat_map(char::to_uppercase)
                .flat_map(char::to_lowercase)
                .for_each(|folded| visit(folded, range.clone())),
        }
        is_after_space = is_space;
    }
}
