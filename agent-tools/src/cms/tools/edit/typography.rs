//! Find-and-replace that treats typographic variants of a character as equal.

use std::ops::Range;

use similar::{Algorithm, DiffOp, capture_diff_slices};

use crate::cms::typography::normalize_chars;

/// Diffing is quadratic in the worst case. Above this many tokens between the common prefix and
/// suffix, that part is taken from the replacement. A timeout would make the result differ between
/// a preview and its write.
const MAX_DIFF_TOKENS: usize = 2_000;

pub(super) enum MatchError {
    NotFound,
    Ambiguous,
}

fn normalize_text(text: &str) -> String {
    normalize_chars(text).map(|(character, _)| character).collect()
}

/// Replaces the only occurrence of `find` in `text`, comparing normalized characters. Where
/// `replacement` repeats `find`, the characters of `text` are preserved.
pub(super) fn replace_normalized(
    text: &mut String,
    find: &str,
    replacement: &str,
) -> Result<(), MatchError> {
    let haystack = normalize_text(text);
    let needle = normalize_text(find);
    let start = haystack.find(&needle).filter(|_| !needle.is_empty());
    let start = start.ok_or(MatchError::NotFound)?;
    if haystack.rfind(&needle) != Some(start) {
        return Err(MatchError::Ambiguous);
    }
    let matched = normalize_chars(text).skip(haystack[..start].chars().count());
    let mut char_offsets = Vec::new();
    let mut end = 0;
    for (_, range) in matched.take(needle.chars().count()) {
        char_offsets.push(range.start);
        end = range.end;
    }
    char_offsets.push(end);
    let merged = merge_replacement(text, &char_offsets, find, replacement);
    text.replace_range(char_offsets[0]..end, &merged);
    Ok(())
}

/// `char_offsets` has the offset in `text` of each normalized character of `find`, then the end.
fn merge_replacement(text: &str, char_offsets: &[usize], find: &str, replacement: &str) -> String {
    let (old_tokens, char_indices) = split_tokens(find);
    let (new_tokens, _) = split_tokens(replacement);
    let uses_crlf = text.contains("\r\n");
    let join_new_tokens = |range: Range<usize>| {
        let inserted = new_tokens[range].concat();
        if uses_crlf { convert_to_crlf(&inserted) } else { inserted }
    };
    let get_text_offset = |token_index: usize| char_offsets[char_indices[token_index]];
    let mut merged = String::new();
    let mut merged_tokens = 0;
    for (old_index, new_index, length) in find_common_runs(&old_tokens, &new_tokens) {
        merged += &join_new_tokens(merged_tokens..new_index);
        merged += &text[get_text_offset(old_index)..get_text_offset(old_index + length)];
        merged_tokens = new_index + length;
    }
    merged + &join_new_tokens(merged_tokens..new_tokens.len())
}

/// Splits `text` into words and single other characters. Also returns the index of each token's
/// first normalized character, then the number of normalized characters.
fn split_tokens(text: &str) -> (Vec<&str>, Vec<usize>) {
    let mut tokens = Vec::new();
    let mut char_indices = vec![0];
    let mut token_start = 0;
    let mut char_count = 0;
    let mut is_in_word = false;
    for (character, range) in normalize_chars(text) {
        if char_count > 0 && !(is_in_word && character.is_alphanumeric()) {
            tokens.push(&text[token_start..range.start]);
            char_indices.push(char_count);
            token_start = range.start;
        }
        is_in_word = character.is_alphanumeric();
        char_count += 1;
    }
    tokens.push(&text[token_start..]);
    char_indices.push(char_count);
    (tokens, char_indices)
}

/// Returns the old index, new index and length of each run of unchanged tokens, in order.
fn find_common_runs(old: &[&str], new: &[&str]) -> Vec<(usize, usize, usize)> {
    let prefix_length = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let suffix_pairs = old[prefix_length..].iter().rev().zip(new[prefix_length..].iter().rev());
    let suffix_length = suffix_pairs.take_while(|(old, new)| old == new).count();
    let old_middle = &old[prefix_length..old.len() - suffix_length];
    let new_middle = &new[prefix_length..new.len() - suffix_length];
    let mut runs = vec![(0, 0, prefix_length)];
    if old_middle.len() + new_middle.len() <= MAX_DIFF_TOKENS {
        for operation in capture_diff_slices(Algorithm::Myers, old_middle, new_middle) {
            // A single space between rewritten words is common to both only by coincidence.
            if let DiffOp::Equal { old_index, new_index, len } = operation
                && old_middle[old_index..old_index + len] != [" "]
            {
                runs.push((prefix_length + old_index, prefix_length + new_index, len));
            }
        }
    }
    runs.push((old.len() - suffix_length, new.len() - suffix_length, suffix_length));
    runs
}

pub(super) fn convert_to_crlf(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', "\r\n")
}
