//! Compares two versions of a field's rows.

use std::collections::HashMap;
use std::time::Duration;

use similar::{DiffOp, TextDiff};

use crate::cms::paging::truncate_text;
use crate::cms::values::rows::Row;
use crate::preview::FieldChange;

/// How many unchanged paragraphs are shown on each side of a change in a text.
const CONTEXT_ROWS: usize = 1;
/// After this timeout the diff is still correct, but not minimal.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);

/// The old and new rows of one run of changes.
type Hunk<'a> = [Vec<&'a Row>; 2];

pub(super) fn diff_rows(old: &[Row], new: &[Row]) -> Vec<FieldChange> {
    let [old_texts, new_texts] = [old, new].map(list_texts);
    let mut rows = old.iter().chain(new);
    let is_one_text = rows
        .clone()
        .next()
        .is_some_and(|first| !first.is_setting && rows.all(|row| row.label == first.label));
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(&old_texts, &new_texts);
    let to_hunk = |operations: Vec<DiffOp>| -> Hunk<'_> {
        let old_rows = operations.iter().flat_map(|operation| &old[operation.old_range()]);
        let new_rows = operations.iter().flat_map(|operation| &new[operation.new_range()]);
        [old_rows.collect(), new_rows.collect()]
    };
    let context_rows = if is_one_text { CONTEXT_ROWS } else { 0 };
    let mut hunks = Vec::from_iter(diff.grouped_ops(context_rows).into_iter().map(to_hunk));
    let mut changes = take_moves(&mut hunks);
    changes.extend(hunks.iter().flat_map(group_by_label));
    changes
}

fn list_texts<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Vec<&'a str> {
    rows.into_iter().map(|row| row.text.as_str()).collect()
}

/// Empties each deletion and insertion of the same rows, and returns one change for the pair.
fn take_moves(hunks: &mut [Hunk<'_>]) -> Vec<FieldChange> {
    let deletions = hunks.iter().enumerate().filter(|(_, [_, new])| new.is_empty());
    let mut deletions: HashMap<_, _> =
        deletions.map(|(index, [old, _])| (list_texts(old.iter().copied()), index)).collect();
    let mut moves = Vec::new();
    for index in 0..hunks.len() {
        if let [old, new] = &hunks[index]
            && old.is_empty()
            && let Some(source_index) = deletions.remove(&list_texts(new.iter().copied()))
        {
            let [source, _] = std::mem::take(&mut hunks[source_index]);
            let [_, destination] = std::mem::take(&mut hunks[index]);
            moves.extend(source.first().zip(destination.first()).map(|(old, new)| FieldChange {
                field: format!("Moved: “{}”", truncate_text(&new.text)),
                before: old.label.as_str().into(),
                after: new.label.as_str().into(),
            }));
        }
    }
    moves
}

/// Returns one change for each label. Rows that are replaced one for one take the new labels,
/// since a block that is inserted before them changes their numbers.
fn group_by_label([old, new]: &Hunk<'_>) -> Vec<FieldChange> {
    let remove_digits = |row: &Row| row.label.replace(|c: char| c.is_ascii_digit(), "");
    let is_paired =
        old.iter().copied().map(remove_digits).eq(new.iter().copied().map(remove_digits));
    let old_rows = old.iter().zip(if is_paired { new } else { old });
    let old_rows = old_rows.map(|(row, labelled)| (0, &labelled.label, &row.text));
    let mut groups: Vec<(&str, [Vec<&str>; 2])> = Vec::new();
    let mut indexes = HashMap::new();
    for (side, label, text) in old_rows.chain(new.iter().map(|row| (1, &row.label, &row.text))) {
        let index = *indexes.entry(label).or_insert_with(|| {
            groups.push((label, Default::default()));
            groups.len() - 1
        });
        groups[index].1[side].push(text);
    }
    let changes = groups.into_iter().map(|(label, texts)| {
        let [before, after] =
            texts.map(|texts| (!texts.is_empty()).then(|| texts.join("\n\n")).into());
        FieldChange { field: label.to_owned(), before, after }
    });
    changes.collect()
}
