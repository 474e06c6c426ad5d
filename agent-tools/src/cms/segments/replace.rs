//! Replaces ranges of a segment's plain text, across marks and links.

use std::ops::Range;

use super::alignment::align_tokens;
use super::error::SegmentError;
use super::inline::{Inline, push_text};
use super::placeholder::PlaceholderKind;
use super::segment::{ATOM_CHARACTER, Segment};

/// One replacement, reduced to the words that differ. Offsets are into the plain text.
struct Edit<'a> {
    deleted: Range<usize>,
    inserted: &'a str,
    /// `inserted` gets the formatting of the character at this offset.
    anchor: usize,
    is_after_anchor: bool,
}

impl Segment {
    /// Replaces every occurrence of `find` in the [plain text](Self::plain_text), as
    /// [`replace_ranges`](Self::replace_ranges) does. Returns the number of occurrences.
    pub fn replace_text(&mut self, find: &str, replacement: &str) -> Result<usize, SegmentError> {
        let plain_text = self.plain_text();
        let replacements: Vec<_> = plain_text
            .match_indices(find)
            .map(|(start, _)| (start..start + find.len(), replacement))
            .collect();
        self.replace_ranges(&replacements)?;
        Ok(replacements.len())
    }

    /// Replaces ascending byte ranges of the [plain text](Self::plain_text) with literal text.
    ///
    /// Words that the replacement repeats keep their formatting. So do words that it replaces one
    /// for one. Other new words get that of the first replaced character, or go into a link whose
    /// whole text is replaced. A mark that has no text left is removed.
    ///
    /// # Errors
    ///
    /// If a range contains a placeholder such as code, or a link or the segment would be empty.
    pub fn replace_ranges(
        &mut self,
        replacements: &[(Range<usize>, &str)],
    ) -> Result<(), SegmentError> {
        let plain_text = self.plain_text();
        let required_pairs = self.list_required_pairs(&plain_text);
        let mut edits = Vec::new();
        let mut previous_end = 0;
        for (range, replacement) in replacements {
            let matched = plain_text.get(range.clone()).filter(|matched| {
                previous_end <= range.start
                    && !matched.is_empty()
                    && !matched.contains(ATOM_CHARACTER)
            });
            let matched =
                matched.ok_or(SegmentError::InvalidRange { start: range.start, end: range.end })?;
            previous_end = range.end;
            edits.extend(build_edits(range.start, matched, replacement, &required_pairs));
        }
        self.set_inlines(self.apply_replacements(&edits))
    }

    /// Returns the plain-text ranges of the pairs that cannot be removed, trimmed and sorted.
    fn list_required_pairs(&self, plain_text: &str) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        let mut starts = Vec::new();
        let mut offset = 0;
        for inline in &self.inlines {
            match inline {
                Inline::Text(text) => offset += text.len(),
                Inline::Atom(_) => offset += ATOM_CHARACTER.len_utf8(),
                Inline::Open(_) => starts.push(offset),
                Inline::Close(number) => {
                    let text = plain_text[starts.pop().unwrap_or(offset)..offset].trim_start();
                    let start = offset - text.len();
                    if !text.is_empty() && !self.has_kind(*number, PlaceholderKind::Mark) {
                        ranges.push(start..start + text.trim_end().len());
                    }
                }
            }
        }
        ranges.sort_by_key(|range| (range.start, range.end));
        ranges
    }

    fn apply_replacements(&self, mut edits: &[Edit<'_>]) -> Vec<Inline> {
        let mut output = Vec::new();
        let mut offset = 0;
        let mut last_edited_length = 0;
        for inline in &self.inlines {
            let Inline::Text(text) = inline else {
                offset +=
                    usize::from(matches!(inline, Inline::Atom(_))) * ATOM_CHARACTER.len_utf8();
                match inline {
                    Inline::Close(number) if self.has_kind(*number, PlaceholderKind::Mark) => {
                        close_mark(&mut output, *number, last_edited_length);
                    }
                    _ => output.push(inline.clone()),
                }
                continue;
            };
            for character in text.split_inclusive(|_| true) {
                while let [edit, rest @ ..] = edits
                    && edit.deleted.end <= offset
                    && edit.anchor < offset
                {
                    edits = rest;
                }
                let edit = edits.first();
                let is_deleted = edit.is_some_and(|edit| edit.deleted.contains(&offset));
                let kept = if is_deleted { "" } else { character };
                let parts = match edit.filter(|edit| edit.anchor == offset) {
                    Some(edit) if edit.is_after_anchor => [kept, edit.inserted],
                    Some(edit) => [edit.inserted, kept],
                    None => [kept, ""],
                };
                parts.iter().for_each(|part| push_text(&mut output, part));
                if is_deleted {
                    last_edited_length = output.len();
                }
                offset += character.len();
            }
        }
        output
    }
}

/// Closes mark `number`, or removes it if a deletion left it with only whitespace. `output` had
/// `last_edited_length` items at the latest deletion.
fn close_mark(output: &mut Vec<Inline>, number: usize, last_edited_length: usize) {
    let whitespace = match output.as_slice() {
        [.., Inline::Open(open)] if *open == number => Some(String::new()),
        [.., Inline::Open(open), Inline::Text(text)]
            if *open == number
                && text.trim().is_empty()
                && last_edited_length + 1 >= output.len() =>
        {
            Some(text.clone())
        }
        _ => None,
    };
    let Some(whitespace) = whitespace else { return output.push(Inline::Close(number)) };
    output.truncate(output.len() - 1 - usize::from(!whitespace.is_empty()));
    push_text(output, &whitespace);
}

/// Reduces one replacement to an edit for each run of words that differ.
fn build_edits<'a>(
    mut start: usize,
    matched: &str,
    replacement: &'a str,
    required_pairs: &[Range<usize>],
) -> Vec<Edit<'a>> {
    let mut edits: Vec<Edit<'a>> = Vec::new();
    let mut parts = split_after_common_words(matched, replacement);
    // An insertion at the end attaches to the preceding character.
    let appended = parts.pop_if(|(old, _)| old.is_empty()).map_or("", |(_, new)| new);
    for (old, new) in parts.into_iter().flat_map(split_word_for_word) {
        let edit = build_edit(start, old, new, required_pairs);
        edits.extend((!edit.deleted.is_empty() || !edit.inserted.is_empty()).then_some(edit));
        start += old.len();
    }
    if !appended.is_empty() {
        let anchor = start - matched.chars().next_back().map_or(0, char::len_utf8);
        if edits.last().is_some_and(|edit| edit.anchor == anchor) {
            return vec![build_edit(start - matched.len(), matched, replacement, required_pairs)];
        }
        edits.push(Edit {
            deleted: start..start,
            inserted: appended,
            anchor,
            is_after_anchor: true,
        });
    }
    edits
}

/// Splits both texts after each word that they have in common.
fn split_after_common_words<'o, 'n>(old: &'o str, new: &'n str) -> Vec<(&'o str, &'n str)> {
    let [(old_words, old_ends), (new_words, new_ends)] = [old, new].map(|text| {
        let mut end = 0;
        let words = split_words(text).map(|word| {
            end += word.len();
            (word, end)
        });
        words.filter(|(word, _)| !word.trim().is_empty()).unzip::<_, _, Vec<_>, Vec<_>>()
    });
    let aligned = align_tokens(&old_words, &new_words).into_iter().zip(new_ends);
    let ends = aligned.filter_map(|(old_index, new_end)| Some((old_ends[old_index?], new_end)));
    let mut starts = (0, 0);
    let to_part = |(old_end, new_end)| {
        let (old_start, new_start) = std::mem::replace(&mut starts, (old_end, new_end));
        (&old[old_start..old_end], &new[new_start..new_end])
    };
    ends.chain([(old.len(), new.len())]).map(to_part).collect()
}

/// Pairs the words of two texts that have equally many.
fn split_word_for_word<'o, 'n>((old, new): (&'o str, &'n str)) -> Vec<(&'o str, &'n str)> {
    if split_words(old).count() == split_words(new).count() {
        return split_words(old).zip(split_words(new)).collect();
    }
    // Punctuation may account for the difference.
    let old_words = old.split_inclusive(char::is_whitespace);
    let new_words = new.split_inclusive(char::is_whitespace);
    if old_words.clone().count() == new_words.clone().count() {
        return old_words.zip(new_words).collect();
    }
    vec![(old, new)]
}

fn build_edit<'a>(
    start: usize,
    matched: &str,
    replacement: &'a str,
    required_pairs: &[Range<usize>],
) -> Edit<'a> {
    let prefix_length = measure_common_words(split_words(matched), split_words(replacement));
    let suffix_length = measure_common_words(
        split_words(&matched[prefix_length..]).rev(),
        split_words(&replacement[prefix_length..]).rev(),
    );
    let deleted = start + prefix_length..start + matched.len() - suffix_length;
    let inserted = &replacement[prefix_length..replacement.len() - suffix_length];
    if deleted.is_empty()
        && let Some((offset, _)) = matched[..prefix_length].char_indices().next_back()
    {
        return Edit { deleted, inserted, anchor: start + offset, is_after_anchor: true };
    }
    let next_pair =
        required_pairs.get(required_pairs.partition_point(|pair| pair.start < deleted.start));
    let anchor =
        next_pair.filter(|pair| pair.end <= deleted.end).map_or(deleted.start, |pair| pair.start);
    Edit { deleted, inserted, anchor, is_after_anchor: false }
}

fn measure_common_words<'a>(
    left: impl Iterator<Item = &'a str>,
    right: impl Iterator<Item = &'a str>,
) -> usize {
    left.zip(right).take_while(|(left, right)| left == right).map(|(word, _)| word.len()).sum()
}

/// Splits `text` into words and single other characters. CJK scripts have no word separator, so
/// each of their characters is a word.
fn split_words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let is_separator = |character: char| !character.is_alphanumeric() || character >= '\u{2e80}';
    text.split_inclusive(is_separator)
        .flat_map(move |part| {
            let (word, separator) = part.split_at(part.trim_end_matches(is_separator).len());
            [word, separator]
        })
        .filter(|word| !word.is_empty())
}
