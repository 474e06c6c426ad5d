//! The trait of a rich-text format, and the two functions that validate its input and output.

use std::collections::{HashMap, HashSet};
use std::fmt;

use super::error::SegmentError;
use super::render::segments::render_segment;
use super::segment::Segment;

/// A rich-text format. Call it through [`extract_segments`] and [`splice_segments`], which
/// validate what it is given and what it returns.
pub trait RichTextFormat: Send + Sync {
    /// Returns the segments of `source` in document order. Each path is unique, and is the same
    /// after [`write_segments`](Self::write_segments).
    fn read_segments(&self, source: &str) -> Result<Vec<Segment>, SegmentError>;

    /// Returns `source` with each segment of `changed` written at its path, and everything else
    /// identical. `changed` is in document order, and was read from this `source`.
    fn write_segments(&self, source: &str, changed: &[Segment]) -> Result<String, SegmentError>;

    /// Returns `source` as HTML for the checks, in which the target of a link in a
    /// [`LinkForm`](super::LinkForm) is its `href`. It is not sanitized, so never serve it.
    ///
    /// The default renders the segments, which have no heading levels and no ids.
    fn render_html(&self, source: &str) -> Result<String, SegmentError> {
        let segments = self.read_segments(source)?;
        Ok(segments.iter().map(|segment| render_segment(segment, None, str::to_owned)).collect())
    }

    /// What a model is told to write, such as `Markdown`.
    fn get_name(&self) -> &str {
        "rich text"
    }

    /// Whether a document is a JSON array or object, rather than a string.
    fn is_json(&self) -> bool {
        false
    }

    /// Describes each piece of broken or unsafe markup in `source`. A write is refused if it adds
    /// a description, so none may include a position.
    fn find_defects(&self, _source: &str) -> Vec<String> {
        Vec::new()
    }
}

impl fmt::Debug for dyn RichTextFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.get_name())
    }
}

/// Returns the segments of `source` in document order. For a JSON format, `source` is JSON text.
///
/// # Errors
///
/// If `source` is nested too deeply, or is not a document of a JSON format.
pub fn extract_segments(
    format: &dyn RichTextFormat,
    source: &str,
) -> Result<Vec<Segment>, SegmentError> {
    let segments = format.read_segments(source)?;
    let mut paths = HashSet::new();
    if let Some(duplicate) = segments.iter().find(|segment| !paths.insert(segment.path())) {
        return Err(SegmentError::DuplicatePath { path: duplicate.path().into() });
    }
    Ok(segments)
}

/// Returns `source` with the changes in `segments`, which are some or all of those that
/// [`extract_segments`] returned for it, in any order.
///
/// The result is parsed again, and returned only if it has exactly the expected segments. So no
/// text can add markup, a template tag or a block.
///
/// # Errors
///
/// If a segment is given twice, is not in `source`, or cannot be represented in `format`.
pub fn splice_segments(
    format: &dyn RichTextFormat,
    source: &str,
    segments: &[Segment],
) -> Result<String, SegmentError> {
    let mut expected = extract_segments(format, source)?;
    let mut segments_by_path = HashMap::new();
    for segment in segments {
        if segments_by_path.insert(segment.path(), segment).is_some() {
            return Err(SegmentError::DuplicatePath { path: segment.path().into() });
        }
    }
    let mut changed = Vec::new();
    for current in &mut expected {
        let Some(segment) = segments_by_path.remove(current.path()) else { continue };
        if segment.original_hash != current.original_hash {
            return Err(SegmentError::Stale { path: segment.path().into() });
        }
        // A field's role can have replaced the kind that the format gives.
        let mut segment = segment.clone();
        segment.kind = current.kind;
        if segment != *current {
            *current = segment;
            changed.push(current.clone());
        }
    }
    if let Some(path) = segments_by_path.into_keys().min() {
        return Err(SegmentError::Stale { path: path.into() });
    }
    let Some(first_changed) = changed.first() else { return Ok(source.to_owned()) };

    let output = format.write_segments(source, &changed)?;
    let actual = format.read_segments(&output)?;
    let mismatch_index = (0..expected.len().max(actual.len())).find(|&index| {
        !expected.get(index).zip(actual.get(index)).is_some_and(|(expected, actual)| {
            expected.path == actual.path
                && expected.kind == actual.kind
                && expected.is_equivalent(actual)
        })
    });
    let Some(mismatch_index) = mismatch_index else { return Ok(output) };
    // The cause is the nearest changed segment at or before the mismatch.
    let mut preceding = expected.iter().take(mismatch_index + 1).rev();
    let cause = preceding.find(|segment| segment.is_changed()).unwrap_or(first_changed);
    Err(SegmentError::Unrepresentable { path: cause.path().into() })
}
