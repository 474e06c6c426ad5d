//! Replaces ranges of a text.

use std::ops::Range;

/// Returns `source[range]` with `edits` applied. Their ranges are offsets into `source`. An edit
/// that overlaps an earlier one or lies outside `range` is skipped.
pub(in crate::cms) fn apply_edits(
    source: &str,
    range: Range<usize>,
    mut edits: Vec<(Range<usize>, String)>,
) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut output = String::with_capacity(range.len());
    let mut offset = range.start;
    for (edit_range, replacement) in edits {
        if offset <= edit_range.start && edit_range.end <= range.end {
            output.extend([&source[offset..edit_range.start], &replacement]);
            offset = edit_range.end;
        }
    }
    output + &source[offset..range.end]
}
