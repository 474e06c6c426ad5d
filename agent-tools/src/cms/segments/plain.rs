//! Formats with no markup.

use super::defects::{describe_script, is_script_url};
use super::error::SegmentError;
use super::format::RichTextFormat;
use super::inline::Inline;
use super::placeholder::{Placeholder, PlaceholderKind};
use super::render::markup::{render_bare_link, render_image, render_start_tag};
use super::rewrite::rewrite_source;
use super::segment::{Segment, SegmentKind};
use super::source_map::{MappedSegment, SegmentBuilder, Syntax, discard_source_maps};
use super::template::{find_template_tags, mask_tags};

/// Plain text. Blank lines separate its segments, and template tags are its only placeholders.
#[derive(Debug, Clone, Copy, Default)]
pub struct PlainText;

impl RichTextFormat for PlainText {
    fn read_segments(&self, source: &str) -> Result<Vec<Segment>, SegmentError> {
        Ok(discard_source_maps(parse_plain_text(source)))
    }

    fn write_segments(&self, source: &str, changed: &[Segment]) -> Result<String, SegmentError> {
        rewrite_source(source, changed, &[], |text| Ok(parse_plain_text(text)))
    }
}

fn parse_plain_text(source: &str) -> Vec<MappedSegment> {
    let tags = find_template_tags(source, &[]);
    let mut builder = SegmentBuilder::new(source, &tags, Syntax::Plain);
    let masked = mask_tags(source, &tags);
    let mut paragraph_start = None;
    let mut paragraph_end = 0;
    let mut offset = 0;
    for line in masked.split_inclusive('\n').chain([""]) {
        if !line.trim().is_empty() {
            paragraph_start.get_or_insert(offset + line.len() - line.trim_start().len());
            paragraph_end = offset + line.trim_end().len();
        } else if let Some(start) = paragraph_start.take() {
            builder.push_literal(start..paragraph_end);
            builder.finish_segment(SegmentKind::Paragraph);
        }
        offset += line.len();
    }
    builder.segments
}

/// A value that is one URL, such as a field of an image block. It is one segment with one
/// placeholder of the given kind.
#[derive(Debug, Clone, Copy)]
pub struct Url(pub PlaceholderKind);

impl RichTextFormat for Url {
    fn find_defects(&self, source: &str) -> Vec<String> {
        Vec::from_iter(is_script_url(source).then(|| describe_script(source)))
    }

    fn read_segments(&self, source: &str) -> Result<Vec<Segment>, SegmentError> {
        if source.is_empty() {
            return Ok(Vec::new());
        }
        let placeholder =
            Placeholder { target: Some(source.into()), ..Placeholder::new(self.0, source) };
        Ok(vec![Segment::new("0", SegmentKind::Paragraph, [Inline::Atom(1)], vec![placeholder])])
    }

    fn write_segments(&self, source: &str, changed: &[Segment]) -> Result<String, SegmentError> {
        let target =
            changed.first().and_then(|segment| segment.get_placeholder(1)?.target.as_deref());
        Ok(target.unwrap_or(source).into())
    }

    fn render_html(&self, source: &str) -> Result<String, SegmentError> {
        Ok(match self.0 {
            _ if source.is_empty() => String::new(),
            PlaceholderKind::Link => render_bare_link(source),
            // The alt text is another value's, or the host's.
            PlaceholderKind::Image => render_image(source, Some("")),
            _ => render_start_tag("embed", [("src", source)]),
        })
    }
}
