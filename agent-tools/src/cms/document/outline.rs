//! Determines which heading level precedes each heading.

use super::model::Heading;

/// Tracks the headings of a document's fields.
pub(super) struct Outline {
    previous_level: u8,
    /// Whether the last heading has no stored level, or content that can have headings follows it.
    is_uncertain: bool,
    /// The index of each field's first heading.
    field_starts: Vec<usize>,
}

impl Default for Outline {
    /// The title is level 1. The checks apply `Rules::title_level` to the first heading.
    fn default() -> Self {
        Self { previous_level: 1, is_uncertain: false, field_starts: Vec::new() }
    }
}

impl Outline {
    pub(super) fn start_field(&mut self, heading_count: usize) {
        self.field_starts.push(heading_count);
    }

    pub(super) fn push_unknown_content(&mut self) {
        self.is_uncertain = true;
    }

    /// Returns the next heading. `stored_level` is `None` if the host supplies the level.
    pub(super) fn push_heading(&mut self, stored_level: Option<u8>, text: &str) -> Heading {
        let level = stored_level.unwrap_or(2);
        Heading {
            level,
            text: text.to_owned(),
            previous_level: std::mem::replace(&mut self.previous_level, level),
            is_previous_uncertain: std::mem::replace(
                &mut self.is_uncertain,
                stored_level.is_none(),
            ),
        }
    }

    /// A template can show the fields in any order, so a field's first heading can follow a heading
    /// one level above it in any other field.
    pub(super) fn finish(mut self, headings: &mut [Heading]) {
        self.field_starts.push(headings.len());
        self.field_starts.dedup();
        let count_levels = |headings: &[Heading]| {
            let mut counts = [0_usize; 7];
            headings.iter().for_each(|heading| counts[usize::from(heading.level)] += 1);
            counts
        };
        let total_counts = count_levels(headings);
        for &[start, end] in self.field_starts.array_windows() {
            let parent_level = headings[start].level - 1;
            let index = usize::from(parent_level);
            if total_counts[index] > count_levels(&headings[start..end])[index] {
                headings[start].previous_level = parent_level;
            }
        }
    }
}
