//! A declared field of JSON blocks, and a value of one.

use std::sync::Arc;

use crate::cms::segments::format::RichTextFormat;
use crate::cms::segments::json::Json;
use crate::cms::segments::segment::SegmentKind;

#[derive(Clone)]
pub(super) struct Field {
    pub names: Vec<String>,
    pub kind: SegmentKind,
    pub format: Arc<dyn RichTextFormat>,
}

/// A string value that a field declares.
pub(super) struct Leaf<'a> {
    pub pointer: String,
    pub value: &'a Json<'a>,
    pub text: String,
    pub field: &'a Field,
}
