//! The segments of all of an entity's fields.

use std::collections::HashMap;

use super::node::{Location, parse_fields};
use crate::cms::entity::Entity;
use crate::cms::segments::edits::apply_edits;
use crate::cms::segments::{Segment, SegmentError, splice_segments};

impl Entity {
    /// Returns the segments of the title and of every text in the fields, in order. A path is the
    /// value's path, `#`, and the segment's path in that value: `body/3/caption#0`.
    ///
    /// # Errors
    ///
    /// If a value is not a document of its format, or is nested too deeply.
    pub fn extract_segments(&self) -> Result<Vec<Segment>, SegmentError> {
        let mut segment_lists = Vec::new();
        for field in parse_fields(self) {
            field.visit(&mut |location| {
                segment_lists.push(location.node.read_segments().map(|mut segments| {
                    for segment in &mut segments {
                        segment.path = format!("{}#{}", format_prefix(location), segment.path);
                        segment.kind = location.node.apply_role(segment.kind);
                    }
                    segments
                }));
            });
        }
        let segment_lists: Result<Vec<_>, _> = segment_lists.into_iter().collect();
        Ok(segment_lists?.into_iter().flatten().collect())
    }

    /// Writes the changes in `segments`, which are some or all of those that
    /// [`extract_segments`](Self::extract_segments) returned. Everything else stays identical.
    ///
    /// # Errors
    ///
    /// As [`splice_segments`]. The entity is then unchanged.
    pub fn splice_segments(&mut self, segments: &[Segment]) -> Result<(), SegmentError> {
        let mut segments_by_value: HashMap<_, Vec<_>> = HashMap::new();
        for segment in segments {
            let (prefix, inner_path) = segment.path.split_once('#').unwrap_or_default();
            let mut inner_segment = segment.clone();
            inner_segment.path = inner_path.into();
            segments_by_value.entry(prefix).or_default().push(inner_segment);
        }
        let mut texts = Vec::new();
        for field in parse_fields(self) {
            let mut edits = Vec::new();
            field.visit(&mut |location| {
                let node = location.node;
                if let Some(format) = node.get_format()
                    && let Some(segments) = segments_by_value.remove(&*format_prefix(location))
                {
                    let original = node.get_text();
                    edits.extend(match splice_segments(format, &original, &segments) {
                        Ok(text) if text == original => None,
                        result => Some(result.map(|text| node.build_text_edit(text))),
                    });
                }
            });
            if !edits.is_empty() {
                let source = self.text(&field.key);
                let edits = edits.into_iter().collect::<Result<_, _>>()?;
                texts.push((field.key, apply_edits(source, 0..source.len(), edits)));
            }
        }
        if let Some(path) = segments_by_value.into_keys().min() {
            return Err(SegmentError::Stale { path: path.into() });
        }
        for (name, text) in texts {
            self.set_text(&name, text);
        }
        Ok(())
    }
}

fn format_prefix(location: Location<'_, '_, '_>) -> String {
    location.format_path().replace('#', "~2")
}
