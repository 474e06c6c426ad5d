//! Markdown.

use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Parser, Tag, TagEnd};

use super::error::SegmentError;
use super::format::RichTextFormat;
use super::html::Html;
use super::limits::MAX_DEPTH;
use super::link_form::LinkForm;
use super::markdown_defects::find_markdown_defects;
use super::markdown_events::{find_body_start, find_tags_outside_code, parse_events};
use super::markup::{MarkdownLink, Markup};
use super::placeholder::PlaceholderKind;
use super::render::link_forms::rewrite_link_forms;
use super::render::markdown::{dedent_containers, render_markdown};
use super::render::templates::MaskedText;
use super::rewrite::rewrite_source;
use super::segment::{Segment, SegmentKind};
use super::source_map::{MappedSegment, Node, SegmentBuilder, Syntax, discard_source_maps};
use super::template::{get_overlapping, map_outside_tags, mask_tags};
use super::tokenizer::tokenize_tags;

/// CommonMark with GitHub's extensions, heading ids and raw HTML. Front matter has no segments.
#[derive(Debug, Clone, Default)]
pub struct Markdown {
    html: Html,
}

impl RichTextFormat for Markdown {
    fn get_name(&self) -> &str {
        "Markdown"
    }

    fn find_defects(&self, source: &str) -> Vec<String> {
        find_markdown_defects(source)
    }

    fn read_segments(&self, source: &str) -> Result<Vec<Segment>, SegmentError> {
        self.parse(source).map(discard_source_maps)
    }

    fn render_html(&self, source: &str) -> Result<String, SegmentError> {
        let source = dedent_containers(source);
        let masked = MaskedText::new(&source, &find_tags_outside_code(&source, 0));
        Ok(masked.expand_tokens(rewrite_link_forms(render_markdown(&masked), &self.html.forms)))
    }

    fn write_segments(&self, source: &str, changed: &[Segment]) -> Result<String, SegmentError> {
        rewrite_source(source, changed, &self.html.forms, |text| self.parse(text))
    }
}

impl Markdown {
    /// Markdown with the standard forms of link.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a form of link for raw HTML. It takes precedence over earlier ones.
    pub fn link_form(self, form: LinkForm) -> Self {
        Self { html: self.html.link_form(form) }
    }

    fn parse(&self, source: &str) -> Result<Vec<MappedSegment>, SegmentError> {
        let body_start = find_body_start(source);
        let tags = find_tags_outside_code(source, body_start);
        let masked = mask_tags(source, &tags);
        let mut reader = MarkdownReader {
            html: &self.html,
            masked: &masked,
            builder: SegmentBuilder::new(source, &tags, Syntax::Markdown),
            kinds: Vec::new(),
            open_links: Vec::new(),
            pending_text: None,
        };
        let mut events = parse_events(&masked, body_start);
        while let Some((event, range)) = events.next() {
            reader.handle_event(event, range, &mut events)?;
        }
        Ok(reader.builder.segments)
    }
}

/// The start of a link or image.
struct LinkStart {
    link_type: LinkType,
    url: String,
    title: String,
    text_start: usize,
}

struct MarkdownReader<'a> {
    html: &'a Html,
    masked: &'a str,
    builder: SegmentBuilder<'a>,
    /// The kind of each open block.
    kinds: Vec<SegmentKind>,
    open_links: Vec<LinkStart>,
    /// Adjacent literal text events, merged so that a URL in them is found whole.
    pending_text: Option<Range<usize>>,
}

impl<'a> MarkdownReader<'a> {
    fn handle_event(
        &mut self,
        event: Event<'a>,
        range: Range<usize>,
        events: &mut impl Iterator<Item = (Event<'a>, Range<usize>)>,
    ) -> Result<(), SegmentError> {
        if let Event::Text(text) = &event {
            self.push_text(text, range);
            return Ok(());
        }
        self.flush_text();
        let kind = self.kinds.last().copied().unwrap_or(SegmentKind::Paragraph);
        let end = self.builder.get_end().unwrap_or(range.start).min(range.end);
        match event {
            Event::SoftBreak => self.builder.push_whitespace(range),
            Event::HardBreak => {
                self.builder.push_atom(range, Node::new(PlaceholderKind::LineBreak))
            }
            Event::Code(_) => self.builder.push_atom(range, Node::new(PlaceholderKind::Code)),
            Event::FootnoteReference(_) => {
                self.builder.push_atom(range, Node::new(PlaceholderKind::Opaque))
            }
            Event::InlineHtml(_) => self.push_inline_html(range)?,
            Event::Start(tag @ (Tag::Emphasis | Tag::Strong | Tag::Strikethrough)) => {
                let source = &self.masked[range.clone()];
                let is_double = tag == Tag::Strong || source.starts_with("~~");
                let markup = Markup::Delimiter(source.chars().next().unwrap_or('*'));
                let end = self.masked.ceil_char_boundary(range.start + 1 + usize::from(is_double));
                self.builder.open_pair(
                    "",
                    range.start..end,
                    Node { markup, ..Node::new(PlaceholderKind::Mark) },
                )?;
            }
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough) => {
                self.builder.close_pair("", end..range.end);
            }
            Event::Start(Tag::Link { link_type: LinkType::Autolink | LinkType::Email, .. }) => {
                consume_children(events);
                self.push_url(range.clone(), range.start + 1..range.end - 1);
            }
            Event::Start(Tag::Link { link_type, dest_url, title, .. }) => {
                let text_start = self.masked.ceil_char_boundary(range.start + 1);
                self.open_links.push(LinkStart {
                    link_type,
                    url: dest_url.into_string(),
                    title: title.into_string(),
                    text_start,
                });
                self.builder.open_pair(
                    "",
                    range.start..text_start,
                    Node::new(PlaceholderKind::Link),
                )?;
            }
            Event::End(TagEnd::Link) => {
                let Some(start) = self.open_links.pop() else { return Ok(()) };
                let (link, target) = self.locate_link(start, end, range.end);
                if let Some(node) = self.builder.close_pair("", link.text.end..link.suffix.end) {
                    node.placeholder.target = target;
                    node.markup = Markup::MarkdownLink(Box::new(link));
                }
            }
            Event::Start(Tag::Image { link_type, dest_url, title, .. }) => {
                let text_start = self.masked.ceil_char_boundary(range.start + 2);
                let start = LinkStart {
                    link_type,
                    url: dest_url.into_string(),
                    title: title.into_string(),
                    text_start,
                };
                self.push_image(start, range, consume_children(events));
            }
            Event::Start(Tag::CodeBlock(_)) => {
                self.builder.finish_segment(kind);
                consume_children(events);
                self.builder.push_atom(range, Node::new(PlaceholderKind::Code));
                self.builder.finish_segment(SegmentKind::Code);
            }
            Event::Start(Tag::HtmlBlock) => {
                self.builder.finish_segment(kind);
                self.push_html_block(consume_children(events), kind)?;
            }
            Event::Start(tag) => {
                self.builder.finish_segment(kind);
                if self.kinds.len() == MAX_DEPTH {
                    return Err(SegmentError::TooDeep);
                }
                self.kinds.push(match tag {
                    Tag::Heading { .. } => SegmentKind::Heading,
                    Tag::Item => SegmentKind::ListItem,
                    Tag::BlockQuote(_) => SegmentKind::Quote,
                    Tag::TableCell => SegmentKind::TableCell,
                    _ => kind,
                });
            }
            Event::End(_) => {
                self.builder.finish_segment(kind);
                self.kinds.pop();
            }
            Event::Rule => self.builder.finish_segment(kind),
            _ => {}
        }
        Ok(())
    }

    fn push_text(&mut self, text: &str, mut range: Range<usize>) {
        if *text != self.masked[range.clone()] {
            self.flush_text();
            return self.builder.push_decoded(range, text);
        }
        if let Some(pending) = &mut self.pending_text
            && pending.end == range.start
        {
            pending.end = range.end;
            return;
        }
        self.flush_text();
        // The parser omits the backslash of an escape from the range.
        if self.masked[..range.start].ends_with('\\')
            && self.builder.get_end().is_none_or(|end| end < range.start)
            && text.starts_with(|first: char| first.is_ascii_punctuation())
        {
            self.builder.push_decoded(range.start - 1..range.start + 1, &text[..1]);
            range.start += 1;
        }
        self.pending_text = Some(range);
    }

    /// Appends the pending text, in which a bare URL is a link.
    fn flush_text(&mut self) {
        let Some(range) = self.pending_text.take() else { return };
        let mut offset = range.start;
        let masked = self.masked;
        for (index, _) in masked[range.clone()].match_indices("http") {
            let start = range.start + index;
            if start >= offset
                && !self.builder.is_in_link()
                && let Some(length) = measure_bare_url(&masked[start..range.end])
            {
                self.builder.push_literal(offset..start);
                offset = start + length;
                self.push_url(start..offset, start..offset);
            }
        }
        self.builder.push_literal(offset..range.end);
    }

    fn push_url(&mut self, range: Range<usize>, url_range: Range<usize>) {
        let mut node = Node::new(PlaceholderKind::Link);
        let url = &self.builder.source[url_range.clone()];
        let is_email = !self.masked[url_range.clone()].contains(':');
        node.placeholder.target = Some(if is_email { format!("mailto:{url}") } else { url.into() });
        node.markup = Markup::RawUrl(url_range);
        self.builder.push_atom(range, node);
    }

    fn push_image(
        &mut self,
        start: LinkStart,
        range: Range<usize>,
        children: Vec<(Event<'_>, Range<usize>)>,
    ) {
        let mut alt_text = String::new();
        let mut text_end = start.text_start;
        for (event, child_range) in children {
            text_end = text_end.max(child_range.end);
            match event {
                Event::Text(text) if *text == self.masked[child_range.clone()] => {
                    alt_text += &self.builder.source[child_range];
                }
                Event::Text(text) | Event::Code(text) => alt_text += &text,
                Event::SoftBreak | Event::HardBreak => alt_text.push(' '),
                _ => {}
            }
        }
        let (link, target) = self.locate_link(start, text_end.min(range.end), range.end);
        let range = range.start..link.suffix.end;
        let mut node = Node::new(PlaceholderKind::Image);
        node.placeholder.target = target;
        node.placeholder.alt_text = Some(alt_text);
        node.markup = Markup::MarkdownLink(Box::new(link));
        self.builder.push_atom(range, node);
    }

    /// Returns the ranges and the target of a link whose last child ends at `content_end`.
    fn locate_link(
        &self,
        start: LinkStart,
        content_end: usize,
        mut end: usize,
    ) -> (MarkdownLink, Option<String>) {
        let LinkStart { link_type, mut url, title, text_start } = start;
        let text_end =
            self.masked[content_end..end].find(']').map_or(end, |index| content_end + index);
        let suffix_start = end.min(text_end + 1);
        if link_type == LinkType::Collapsed && self.masked[suffix_start..].starts_with("[]") {
            end = suffix_start + 2;
        }
        let destination = (link_type == LinkType::Inline)
            .then(|| find_destination(&self.masked[..end], suffix_start));
        if let Some(destination) = &destination
            && !get_overlapping(self.builder.template_tags, destination).is_empty()
        {
            url = map_outside_tags(&self.builder.source[destination.clone()], decode_destination);
        }
        let target = (link_type != LinkType::ReferenceUnknown).then_some(url);
        let text = text_start.min(text_end)..text_end;
        (MarkdownLink { text, suffix: suffix_start..end, destination, title }, target)
    }

    fn push_inline_html(&mut self, range: Range<usize>) -> Result<(), SegmentError> {
        let tags = tokenize_tags(self.builder.source, &self.masked[range.clone()], range.start);
        // In a block quote, the `>` prefix of a second line ends the tag early.
        let tag = tags.into_iter().find(|(tag_range, _)| *tag_range == range);
        let tag = tag.map_or(super::tokenizer::Tag::Other, |(_, tag)| tag);
        self.html.push_inline_tag(&mut self.builder, range, tag)
    }

    fn push_html_block(
        &mut self,
        lines: Vec<(Event<'_>, Range<usize>)>,
        kind: SegmentKind,
    ) -> Result<(), SegmentError> {
        let Some(start) = lines.first().map(|(_, range)| range.start) else { return Ok(()) };
        let mut html = String::new();
        for (_, range) in lines {
            let offset = start + html.len();
            if offset <= range.start {
                html.extend(std::iter::repeat_n(' ', range.start - offset));
                html += &self.masked[range];
            }
        }
        self.builder.syntax = Syntax::Html;
        self.html.parse_blocks(&mut self.builder, &html, start, kind)?;
        self.builder.syntax = Syntax::Markdown;
        Ok(())
    }
}

/// Consumes the events up to the end of the element that has just started, and returns its content.
fn consume_children<'a>(
    events: &mut impl Iterator<Item = (Event<'a>, Range<usize>)>,
) -> Vec<(Event<'a>, Range<usize>)> {
    let mut depth = 1_usize;
    let is_child = |(event, _): &(Event<'_>, Range<usize>)| {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
        depth > 0
    };
    events.take_while(is_child).collect()
}

/// Returns the range of the URL in the `(url "title")` at `suffix_start`, without angle brackets.
fn find_destination(text: &str, suffix_start: usize) -> Range<usize> {
    let mut rest =
        text[text.ceil_char_boundary(suffix_start + 1)..].trim_start_matches([' ', '\t']);
    if rest.starts_with(['\n', '\r']) {
        rest = rest.trim_start_matches(['\n', '\r', ' ', '\t', '>']);
    }
    let is_bracketed = rest.starts_with('<');
    let start = text.len() - rest.len() + usize::from(is_bracketed);
    let mut is_escaped = false;
    // The last character closes the link.
    let candidate = &text[start..text.floor_char_boundary(text.len().saturating_sub(1)).max(start)];
    let length = candidate.find(|character: char| {
        let is_end = if is_bracketed {
            character == '>' && !is_escaped
        } else {
            character.is_ascii_whitespace()
        };
        is_escaped = character == '\\' && !is_escaped;
        is_end
    });
    start..start + length.unwrap_or(candidate.len())
}

/// Decodes the escapes and entities in a part of a link destination.
fn decode_destination(text: &str) -> String {
    let link = format!("[](<{text}>)");
    let url = Parser::new(&link).find_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. }) => Some(dest_url.into_string()),
        _ => None,
    });
    url.unwrap_or_else(|| text.into())
}

/// Returns the length of the URL at the start of `text`, without trailing punctuation.
fn measure_bare_url(text: &str) -> Option<usize> {
    let rest = text.strip_prefix("https://").or(text.strip_prefix("http://"))?;
    let is_url_character = |character: char| {
        (character.is_ascii_graphic() && !matches!(character, '<' | '>' | '"'))
            || (character.is_alphanumeric() && character < '\u{2e80}')
    };
    let mut address = &rest[..rest.find(|next| !is_url_character(next)).unwrap_or(rest.len())];
    let mut unmatched_count =
        address.matches(')').count().saturating_sub(address.matches('(').count());
    loop {
        address =
            address.trim_end_matches(['.', ',', ':', ';', '!', '?', '*', '_', '~', '\'', ']']);
        match address.strip_suffix(')') {
            Some(shorter) if unmatched_count > 0 => address = shorter,
            _ => break,
        }
        unmatched_count -= 1;
    }
    (!address.is_empty()).then_some(text.len() - rest.len() + address.len())
}
