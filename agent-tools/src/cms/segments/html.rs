//! HTML, also where it occurs in Markdown.

use std::ops::Range;

use super::defects::{find_html_defects, find_scripts};
use super::error::SegmentError;
use super::format::RichTextFormat;
use super::limits::MAX_DEPTH;
use super::link_form::{LinkForm, resolve_target};
use super::markup::Markup;
use super::placeholder::PlaceholderKind;
use super::render::link_forms::rewrite_link_forms;
use super::render::templates::MaskedText;
use super::rewrite::rewrite_source;
use super::segment::{Segment, SegmentKind};
use super::source_map::{MappedSegment, Node, SegmentBuilder, Syntax, discard_source_maps};
use super::start_tag::{StartTag, is_void};
use super::template::{find_template_tags, mask_tags};
use super::tokenizer::{Tag, decode_entities, tokenize_tags};

/// HTML, whole or a fragment.
#[derive(Debug, Clone)]
pub struct Html {
    pub(super) forms: Vec<LinkForm>,
}

impl Default for Html {
    fn default() -> Self {
        let embeds = ["iframe", "embed", "video", "audio"]
            .map(|name| LinkForm::new(PlaceholderKind::Embed, name, "src"));
        let mut forms = Vec::from(embeds);
        forms.push(LinkForm::new(PlaceholderKind::Image, "img", "src"));
        forms.push(LinkForm::new(PlaceholderKind::Link, "a", "href"));
        Self { forms }
    }
}

impl RichTextFormat for Html {
    fn get_name(&self) -> &str {
        "HTML"
    }

    fn find_defects(&self, source: &str) -> Vec<String> {
        let masked = mask_tags(source, &find_template_tags(source, &[]));
        [find_scripts(source), find_html_defects(source, &masked)].concat()
    }

    fn read_segments(&self, source: &str) -> Result<Vec<Segment>, SegmentError> {
        self.parse(source).map(discard_source_maps)
    }

    fn render_html(&self, source: &str) -> Result<String, SegmentError> {
        let masked = MaskedText::new(source, &find_template_tags(source, &[]));
        Ok(masked.expand_tokens(rewrite_link_forms(masked.text.to_string(), &self.forms)))
    }

    fn write_segments(&self, source: &str, changed: &[Segment]) -> Result<String, SegmentError> {
        rewrite_source(source, changed, &self.forms, |text| self.parse(text))
    }
}

impl Html {
    /// HTML whose targets are in `href` and `src`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a form of link. It takes precedence over earlier ones.
    pub fn link_form(mut self, form: LinkForm) -> Self {
        self.forms.push(form);
        self
    }

    fn parse(&self, source: &str) -> Result<Vec<MappedSegment>, SegmentError> {
        let tags = find_template_tags(source, &[]);
        let mut builder = SegmentBuilder::new(source, &tags, Syntax::Html);
        self.parse_blocks(&mut builder, &mask_tags(source, &tags), 0, SegmentKind::Paragraph)?;
        Ok(builder.segments)
    }

    /// Adds the segments of `masked`, which starts at `base_offset` in the source.
    pub(super) fn parse_blocks(
        &self,
        builder: &mut SegmentBuilder<'_>,
        masked: &str,
        base_offset: usize,
        outer_kind: SegmentKind,
    ) -> Result<(), SegmentError> {
        let mut open_blocks: Vec<(String, SegmentKind)> = Vec::new();
        let mut kind = outer_kind;
        let mut offset = base_offset;
        let end = base_offset + masked.len();
        let mut tags = tokenize_tags(builder.source, masked, base_offset).into_iter();
        while let Some((mut range, tag)) = tags.next() {
            push_html_text(
                builder,
                &masked[offset - base_offset..range.start - base_offset],
                offset,
            );
            match tag {
                Tag::Start(tag) if is_atomic(&tag.name) && !tag.is_self_closing => {
                    range.end = skip_element(&mut tags, &tag.name).unwrap_or(end);
                    let is_code_block = tag.name == "pre";
                    if is_code_block {
                        builder.finish_segment(kind);
                    }
                    builder.push_atom(range.clone(), self.build_node(tag));
                    if is_code_block {
                        builder.finish_segment(SegmentKind::Code);
                    }
                }
                Tag::Start(tag) if is_block(&tag.name) => {
                    builder.finish_segment(kind);
                    if let Some(block_kind) = get_block_kind(&tag.name) {
                        open_blocks.pop_if(|(name, open_kind)| {
                            *open_kind == block_kind
                                && has_optional_end_tag(name)
                                && has_optional_end_tag(&tag.name)
                        });
                        if open_blocks.len() == MAX_DEPTH {
                            return Err(SegmentError::TooDeep);
                        }
                        open_blocks.push((tag.name, block_kind));
                    }
                }
                Tag::End(name) if is_block(&name) => {
                    builder.finish_segment(kind);
                    if let Some(index) = open_blocks.iter().rposition(|(open, _)| *open == name) {
                        open_blocks.truncate(index);
                    }
                }
                tag => self.push_inline_tag(builder, range.clone(), tag)?,
            }
            kind = open_blocks.last().map_or(outer_kind, |(_, kind)| *kind);
            offset = range.end;
        }
        push_html_text(builder, &masked[offset - base_offset..], offset);
        builder.finish_segment(kind);
        Ok(())
    }

    pub(super) fn push_inline_tag(
        &self,
        builder: &mut SegmentBuilder<'_>,
        range: Range<usize>,
        tag: Tag,
    ) -> Result<(), SegmentError> {
        match tag {
            Tag::Start(tag) if tag.is_self_closing || is_void(&tag.name) => {
                builder.push_atom(range, self.build_node(tag));
            }
            Tag::Start(tag) => builder.open_pair(&tag.name.clone(), range, self.build_node(tag))?,
            Tag::End(name) => drop(builder.close_pair(&name, range)),
            Tag::Other => builder.push_atom(range, Node::new(PlaceholderKind::Opaque)),
        }
        Ok(())
    }

    fn build_node(&self, tag: StartTag) -> Node {
        let get_value =
            |name: &str| tag.get_attribute(name).map(|attribute| attribute.value.clone());
        let (form, target) = resolve_target(&self.forms, &tag.name, get_value).unzip();
        let kind = form.map_or_else(|| get_placeholder_kind(&tag.name), |form| form.kind);
        let mut node = Node::new(kind);
        node.is_atomic = !(matches!(kind, PlaceholderKind::Link | PlaceholderKind::Mark)
            || is_text_container(&tag.name));
        node.placeholder.target = target;
        if kind == PlaceholderKind::Image {
            node.placeholder.alt_text = get_value("alt");
        }
        if form.is_some() || kind == PlaceholderKind::Image {
            node.markup = Markup::HtmlTag(Box::new((tag, form.cloned())));
        }
        node
    }
}

/// Consumes `tags` up to the end tag of the open element `name`, and returns its end offset.
fn skip_element(tags: &mut impl Iterator<Item = (Range<usize>, Tag)>, name: &str) -> Option<usize> {
    let mut depth = 1_usize;
    tags.find_map(|(range, tag)| {
        match tag {
            Tag::Start(tag) if tag.name == name && !tag.is_self_closing => depth += 1,
            Tag::End(end_name) if end_name == name => depth -= 1,
            _ => {}
        }
        (depth == 0).then_some(range.end)
    })
}

/// Appends the text `masked`, which starts at `base_offset` in the source.
fn push_html_text(builder: &mut SegmentBuilder<'_>, masked: &str, base_offset: usize) {
    let mut literal_start = 0;
    for (start, _) in masked.match_indices('&') {
        let name = &masked.as_bytes()[start + 1..];
        let length =
            name.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'#').count();
        let end = start + 1 + length + usize::from(name.get(length) == Some(&b';'));
        let entity = &masked[start..end];
        // The two differ where a template tag is masked.
        if *entity != builder.source[base_offset + start..base_offset + end] {
            continue;
        }
        let decoded = decode_entities(entity);
        if decoded != entity {
            push_html_literal(builder, &masked[literal_start..start], base_offset + literal_start);
            builder.push_decoded(base_offset + start..base_offset + end, &decoded);
            literal_start = end;
        }
    }
    push_html_literal(builder, &masked[literal_start..], base_offset + literal_start);
}

fn push_html_literal(builder: &mut SegmentBuilder<'_>, masked: &str, mut offset: usize) {
    for line in masked.split_inclusive('\n') {
        // In Markdown, a line's `> ` prefix is masked as indentation.
        let content_start = offset + line.len() - line.trim_ascii_start().len();
        if content_start > offset {
            builder.push_whitespace(offset..content_start);
        }
        offset += line.len();
        builder.push_literal(content_start..offset);
    }
}

fn get_placeholder_kind(name: &str) -> PlaceholderKind {
    match name {
        "b" | "strong" | "i" | "em" | "u" | "s" | "strike" | "del" | "ins" | "mark" | "small"
        | "sub" | "sup" => PlaceholderKind::Mark,
        "code" | "pre" | "kbd" | "samp" | "tt" | "var" => PlaceholderKind::Code,
        "iframe" | "embed" | "video" | "audio" | "object" | "svg" => PlaceholderKind::Embed,
        "img" => PlaceholderKind::Image,
        "br" => PlaceholderKind::LineBreak,
        _ => PlaceholderKind::Opaque,
    }
}

/// Whether `name` is an inline element, other than a mark, whose content is prose.
fn is_text_container(name: &str) -> bool {
    matches!(name, "a" | "span" | "abbr" | "cite" | "q" | "dfn" | "time" | "data" | "font" | "big")
        || matches!(name, "label" | "button" | "bdi" | "bdo" | "ruby" | "rt" | "picture")
        || is_block(name)
}

/// Whether the content of `name` is never prose, even if it has blocks.
fn is_atomic(name: &str) -> bool {
    matches!(name, "pre" | "script" | "style" | "template" | "noscript" | "textarea" | "select")
        || matches!(name, "svg" | "math" | "iframe" | "video" | "audio" | "object" | "title")
        || matches!(name, "xmp" | "noembed" | "noframe" | "noframes" | "plaintext")
}

fn get_block_kind(name: &str) -> Option<SegmentKind> {
    Some(match name {
        "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => SegmentKind::Heading,
        "ul" | "ol" | "dl" | "li" | "dt" | "dd" => SegmentKind::ListItem,
        "table" | "td" | "th" => SegmentKind::TableCell,
        "blockquote" => SegmentKind::Quote,
        "caption" | "figcaption" => SegmentKind::Caption,
        _ => return None,
    })
}

fn has_optional_end_tag(name: &str) -> bool {
    matches!(name, "li" | "dt" | "dd" | "td" | "th")
}

fn is_block(name: &str) -> bool {
    get_block_kind(name).is_some()
        || matches!(
            name,
            "p" | "div" | "hr" | "section" | "article" | "aside" | "header" | "footer"
        )
        || matches!(name, "main" | "nav" | "figure" | "details" | "summary" | "address" | "center")
        || matches!(name, "thead" | "tbody" | "tfoot" | "tr" | "colgroup" | "col" | "hgroup")
        || matches!(name, "html" | "head" | "body" | "form" | "fieldset" | "legend" | "dialog")
}
