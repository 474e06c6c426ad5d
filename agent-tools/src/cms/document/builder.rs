//! Builds a document from the HTML of its values.

use std::convert::Infallible;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};

use super::hidden::HiddenElement;
use super::model::{Document, DocumentImage, Link};
use super::outline::Outline;
use super::tag::Tag;
use crate::cms::schema::reference::Reference;
use crate::cms::segments::render::markup::{self, parse_heading_level};
use crate::cms::segments::start_tag::is_void;

struct OpenLink {
    href: String,
    label: Option<String>,
    title: Option<String>,
    /// The labels and alt texts inside it.
    nested_labels: String,
    text_start: usize,
    first_image_index: usize,
    is_bare: bool,
}

struct OpenHeading {
    level: Option<u8>,
    text_start: usize,
    /// Whether a template tag in it has been seen.
    has_template: bool,
    is_markdown: bool,
    /// Renderers derive no id from the text of a heading that has one.
    has_explicit_id: bool,
}

#[derive(Default)]
pub(super) struct DocumentBuilder {
    pub document: Document,
    outline: Outline,
    state: ParserState,
}

/// The state of one value, so that its unclosed elements do not affect the next.
#[derive(Default)]
struct ParserState {
    tag: Tag,
    hidden: Option<HiddenElement>,
    code_depth: usize,
    heading: Option<OpenHeading>,
    link: Option<OpenLink>,
    /// The number of links before the open `main` element.
    main_start: Option<usize>,
    is_markdown_image: bool,
    has_heading_ids: bool,
    has_embedded_content: bool,
}

impl DocumentBuilder {
    pub(super) fn start_field(&mut self) {
        self.outline.start_field(self.document.headings.len());
    }

    /// Appends one value, and returns whether it has text or any other content.
    pub(super) fn append_html(&mut self, html: &str) -> bool {
        self.break_line("p");
        let text_start = self.document.text.len();
        self.document.text.reserve(html.len());
        let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| {
            self.handle_event(event);
            None::<Infallible>
        });
        emitter.naively_switch_states(true);
        let Ok(()) = Tokenizer::new_with_emitter(html, emitter).finish();
        self.close_link();
        self.close_heading();
        std::mem::take(&mut self.state).has_embedded_content
            || !self.document.text[text_start..].trim().is_empty()
    }

    pub(super) fn finish(mut self) -> Document {
        self.outline.finish(&mut self.document.headings);
        self.document
    }

    fn handle_event(&mut self, event: CallbackEvent<'_>) {
        let decode = String::from_utf8_lossy;
        match event {
            CallbackEvent::OpenStartTag { name } => {
                self.state.tag = Tag { name: decode(name).into(), attributes: Vec::new() };
            }
            CallbackEvent::AttributeName { name } => {
                self.state.tag.attributes.push((decode(name).into(), String::new()));
            }
            CallbackEvent::AttributeValue { value } => {
                if let Some(attribute) = self.state.tag.attributes.last_mut() {
                    attribute.1.push_str(&decode(value));
                }
            }
            CallbackEvent::CloseStartTag { self_closing } => {
                let tag = std::mem::take(&mut self.state.tag);
                self.handle_start_tag(&tag, self_closing || is_void(&tag.name));
            }
            CallbackEvent::EndTag { name } => self.handle_end_tag(&decode(name)),
            CallbackEvent::String { value } if self.state.hidden.is_none() => {
                self.append_text(&decode(value))
            }
            _ => {}
        }
    }

    fn handle_start_tag(&mut self, tag: &Tag, is_empty_element: bool) {
        let name = &*tag.name;
        let is_markdown_image =
            std::mem::replace(&mut self.state.is_markdown_image, name == markup::MARKDOWN_IMAGE);
        match name {
            markup::MARKDOWN_IMAGE => return,
            markup::HEADING_IDS => {
                self.state.has_heading_ids = true;
                return;
            }
            markup::OPAQUE => return self.handle_opaque_content(tag),
            _ => self.collect_anchors(tag),
        }
        self.state.has_embedded_content |= tag.is_embedded_content();
        self.state.hidden.take_if(|hidden| hidden.ends_before(name));
        if let Some(hidden) = &mut self.state.hidden {
            hidden.open_count += usize::from(hidden.tracks_element(name) && !is_empty_element);
            return;
        }
        if tag.is_hidden() {
            self.state.hidden =
                (!is_empty_element).then(|| HiddenElement { name: name.to_owned(), open_count: 0 });
            return;
        }
        self.break_line(name);
        let mut label = tag.get_aria_label();
        if name == "img" {
            let is_decorative = matches!(tag.get("role"), Some("presentation" | "none"))
                || (tag.get("alt") == Some("") && !is_markdown_image);
            label = label
                .or(tag.get_non_empty("alt"))
                // Vue binds an attribute to an expression.
                .or(tag.get_non_empty(":alt"))
                .or(tag.get_non_empty("title").filter(|_| !is_markdown_image));
            let alt = label.or(is_decorative.then_some("")).map(str::to_owned);
            self.document
                .images
                .push(DocumentImage { src: tag.get("src").unwrap_or("").into(), alt });
        } else if name == "a" {
            self.close_link();
            self.state.link = tag.get("href").map(|href| OpenLink {
                href: href.trim().to_owned(),
                label: label.take().map(str::to_owned),
                title: tag.get_non_empty("title").map(str::to_owned),
                nested_labels: String::new(),
                text_start: self.document.text.len(),
                first_image_index: self.document.images.len(),
                is_bare: tag.get(markup::BARE_LINK).is_some(),
            });
        } else if let Some(level) = parse_heading_level(name) {
            self.close_heading();
            self.state.heading = Some(OpenHeading {
                level: tag.get(markup::UNKNOWN_LEVEL).is_none().then_some(level),
                text_start: self.document.text.len(),
                has_template: false,
                is_markdown: tag.get(markup::MARKDOWN_HEADING).is_some(),
                has_explicit_id: tag.get_non_empty("id").is_some(),
            });
        } else if name == "main" {
            self.state.main_start = Some(self.document.links.len());
        } else if let Some(src) = tag.get("src").filter(|src| Reference::from_target(src).is_some())
        {
            let link = Link { href: src.into(), text: String::new(), code: false, is_bare: true };
            self.document.links.push(link);
        } else if is_code(name) && !is_empty_element {
            self.state.code_depth += 1;
        }
        if let (Some(link), Some(label)) = (&mut self.state.link, label) {
            link.nested_labels.extend([" ", label]);
        }
    }

    fn collect_anchors(&mut self, tag: &Tag) {
        let sources = &mut self.document.anchor_sources;
        for id in [tag.get("id"), tag.get("name").filter(|_| tag.name == "a")].into_iter().flatten()
        {
            if let Some((prefix, _)) = id.split_once('{') {
                sources.prefixes.push(prefix.to_owned());
            } else if tag.get("class") == Some("footnote-definition") {
                sources.footnotes.push(id.to_owned());
            }
            self.document.anchors.push(id.to_owned());
        }
    }

    fn handle_opaque_content(&mut self, tag: &Tag) {
        self.state.has_embedded_content = true;
        let sources = &mut self.document.anchor_sources;
        let arguments = tag.get(markup::ARGUMENTS).unwrap_or_default().lines();
        sources.arguments.extend(arguments.filter(|line| !line.is_empty()).map(str::to_owned));
        if tag.get(markup::INCLUDE).is_some() {
            sources.prefixes.push(String::new());
            self.outline.push_unknown_content();
        }
        let Some(source) = tag.get(markup::SOURCE).filter(|_| self.state.hidden.is_none()) else {
            return;
        };
        if let Some(heading) = &mut self.state.heading
            && !std::mem::replace(&mut heading.has_template, true)
            && self.state.has_heading_ids
        {
            sources.prefixes.push(self.document.text[heading.text_start..].to_owned());
        }
        if self.state.heading.is_some() || self.state.link.is_some() || self.state.code_depth > 0 {
            self.state.code_depth += 1;
            self.append_text(source);
            self.state.code_depth -= 1;
        }
    }

    fn handle_end_tag(&mut self, name: &str) {
        if let Some(hidden) = &mut self.state.hidden {
            if hidden.open_count > 0 {
                hidden.open_count -= usize::from(hidden.tracks_element(name));
                return;
            }
            if !hidden.ends_at(name) {
                return;
            }
            // This end tag belongs to the hidden element's parent only if the names differ.
            if self.state.hidden.take().is_some_and(|hidden| hidden.name == name) {
                return;
            }
        }
        if name == "a" {
            self.close_link();
        } else if parse_heading_level(name).is_some() {
            self.close_heading();
        } else if let Some(start) = self.state.main_start.take_if(|_| name == "main") {
            self.document.main_links = Some(start..self.document.links.len());
        } else if is_code(name) {
            self.state.code_depth = self.state.code_depth.saturating_sub(1);
        }
        self.break_line(name);
    }

    fn append_text(&mut self, fragment: &str) {
        let text = &mut self.document.text;
        let start = text.len();
        for (index, word) in fragment.split(|c: char| c.is_ascii_whitespace()).enumerate() {
            if index > 0 && !matches!(text.as_bytes().last(), None | Some(b' ' | b'\n')) {
                text.push(' ');
            }
            text.push_str(word);
        }
        if self.state.code_depth > 0 && text.len() > start {
            self.document.code.push(start..text.len());
        }
    }

    fn break_line(&mut self, name: &str) {
        let is_block = parse_heading_level(name).is_some()
            || matches!(name, "p" | "div" | "br" | "li" | "dt" | "dd" | "td" | "th" | "pre")
            || matches!(name, "blockquote" | "section" | "figcaption" | "summary");
        let text = &mut self.document.text;
        if is_block && !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
    }

    fn close_heading(&mut self) {
        let Some(heading) = self.state.heading.take() else { return };
        let mut text = self.document.text[heading.text_start..].trim();
        // Markdown omits a final `{…}` from a heading's text, which is a finding's key.
        if heading.is_markdown
            && heading.has_template
            && let Some((before, last_tag)) = text.rsplit_once("{%")
            && last_tag.ends_with("%}")
        {
            text = before.trim_end();
        }
        if self.state.has_heading_ids && !heading.has_explicit_id {
            self.document.anchor_sources.headings.push(text.to_owned());
        }
        let heading = self.outline.push_heading(heading.level, text);
        self.document.headings.push(heading);
    }

    fn close_link(&mut self) {
        let Some(link) = self.state.link.take() else { return };
        let document = &mut self.document;
        let visible = document.text[link.text_start..].trim();
        if !visible.is_empty() {
            // An image in a link that has visible text is decorative.
            for image in &mut document.images[link.first_image_index..] {
                image.alt.get_or_insert_default();
            }
        }
        let content_text = Some(format!("{visible}{}", link.nested_labels).trim().to_owned());
        let text = link
            .label
            .or(content_text.filter(|content_text| !content_text.is_empty()))
            .or(link.title);
        let code = document.code.last().is_some_and(|code| code.end > link.text_start);
        document.links.push(Link {
            href: link.href,
            text: text.unwrap_or_default(),
            code,
            is_bare: link.is_bare,
        });
    }
}

fn is_code(name: &str) -> bool {
    matches!(name, "code" | "pre" | "kbd" | "samp")
}
