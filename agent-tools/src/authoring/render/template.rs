//! The template dialect of block types: plain HTML with `{{field}}`, `{{#if}}` and `{{#each}}`.
//!
//! A template is parsed and then re-serialized for storage and rendering, so no markup that a
//! browser would parse differently survives.

use std::collections::HashMap;

use html5gum::{StartTag, Token, Tokenizer};

use super::escape::escape;
use crate::authoring::block::{Field, Shape};
use crate::authoring::contract::Contract;
use crate::authoring::value::{self, CSS_ERROR};
use crate::cms::schema::scalar;
use crate::cms::schema::scalar::SCRIPT_ERROR;
use crate::cms::validation::{format_list, quote_input};

const MAX_BYTES: usize = 8 * 1024;
const MAX_DEPTH: usize = 32;
const MAX_FIELD_USES: usize = 6;
const ALLOWED_ELEMENTS: &str = "a abbr address article aside b blockquote br caption cite dd details div dl \
    dt em figcaption figure footer h1 h2 h3 h4 h5 h6 header hr i img li mark ol p q section small \
    span strong sub summary sup table tbody td th thead time tr ul";
const ALLOWED_ATTRIBUTES: &str =
    "alt class colspan datetime height href lang loading open role rowspan scope src title width";

#[derive(Debug, Clone)]
pub(in crate::authoring) struct Template(pub(super) Vec<Node>);

#[derive(Debug, Clone)]
pub(super) enum Node {
    Markup(String),
    Value(String, Shape),
    ImageUrl(String),
    ImageAlt(String),
    If(String, Vec<Node>, Vec<Node>),
    Each(String, Vec<Node>),
}

enum OpenBlock<'a> {
    Element(String),
    /// With the first branch, once `{{else}}` has been read.
    If(String, Option<Vec<Node>>),
    Each(&'a Field),
}

struct TemplateParser<'a> {
    contract: &'a Contract,
    fields: &'a [Field],
    nodes: Vec<Node>,
    /// The open blocks, each with the nodes that precede it.
    stack: Vec<(OpenBlock<'a>, Vec<Node>)>,
    use_counts: HashMap<*const Field, usize>,
}

impl Template {
    pub(in crate::authoring) fn parse(
        html: &str,
        fields: &[Field],
        contract: &Contract,
    ) -> Result<Self, String> {
        let check_size = |html: &str| match html.len() {
            1..=MAX_BYTES => Ok(()),
            bytes => Err(format!("it has {bytes} bytes, and needs 1 to {MAX_BYTES}")),
        };
        check_size(html.trim())?;
        let mut parser = TemplateParser {
            contract,
            fields,
            nodes: Vec::new(),
            stack: Vec::new(),
            use_counts: HashMap::new(),
        };
        let mut text = String::new();
        for Ok(token) in Tokenizer::new(html.trim()) {
            match token {
                Token::String(fragment) => text.push_str(&String::from_utf8_lossy(&fragment)),
                Token::StartTag(tag) => {
                    parser.parse_text(&std::mem::take(&mut text), None)?;
                    parser.parse_start_tag(&tag)?;
                }
                Token::EndTag(tag) => {
                    parser.parse_text(&std::mem::take(&mut text), None)?;
                    parser.close_block(&format!("</{}>", String::from_utf8_lossy(&tag.name)))?;
                }
                Token::Comment(_) => {}
                Token::Doctype(_) | Token::ProcessingInstruction(_) => {
                    return Err("write the block alone, not a document".into());
                }
                Token::Error(error) => {
                    return Err(format!(
                        "it is not well-formed HTML ({}). Quote attributes, write `&lt;` for `<`, \
                         and keep `{{{{#if}}}}` out of tags",
                        error.value
                    ));
                }
            }
        }
        parser.parse_text(&text, None)?;
        if let Some((open, _)) = parser.stack.last() {
            return Err(format!("`{}` is missing", open.format_end_tag()));
        }
        let template = Self(parser.nodes);
        check_size(&template.to_source()).map(|()| template)
    }

    /// The canonical text, which parses to the same template.
    pub(in crate::authoring) fn to_source(&self) -> String {
        fn serialize_nodes(nodes: &[Node]) -> String {
            let text = |node: &Node| match node {
                Node::Markup(html) => html.clone(),
                Node::Value(name, _) => format!("{{{{{name}}}}}"),
                Node::ImageUrl(name) => format!("{{{{{name}.url}}}}"),
                Node::ImageAlt(name) => format!("{{{{{name}.alt}}}}"),
                Node::If(name, then_nodes, else_nodes) => {
                    let else_tag = if else_nodes.is_empty() { "" } else { "{{else}}" };
                    format!(
                        "{{{{#if {name}}}}}{}{else_tag}{}{{{{/if}}}}",
                        serialize_nodes(then_nodes),
                        serialize_nodes(else_nodes)
                    )
                }
                Node::Each(name, body) => {
                    format!("{{{{#each {name}}}}}{}{{{{/each}}}}", serialize_nodes(body))
                }
            };
            nodes.iter().map(text).collect()
        }
        serialize_nodes(&self.0).trim().to_owned()
    }
}

impl OpenBlock<'_> {
    fn format_end_tag(&self) -> String {
        match self {
            Self::Element(name) => format!("</{name}>"),
            Self::If(..) => "{{/if}}".into(),
            Self::Each(_) => "{{/each}}".into(),
        }
    }
}

impl<'a> TemplateParser<'a> {
    fn parse_start_tag(&mut self, tag: &StartTag<()>) -> Result<(), String> {
        let name = String::from_utf8_lossy(&tag.name).into_owned();
        match &*name {
            "script" => return Err(SCRIPT_ERROR.into()),
            "style" | "link" => return Err("styles belong in the type's `css`".into()),
            name if !ALLOWED_ELEMENTS.split_whitespace().any(|known| known == name) => {
                return Err(format!(
                    "the element {} is not allowed. Use: {ALLOWED_ELEMENTS}",
                    quote_input(name)
                ));
            }
            _ => {}
        }
        self.nodes.push(Node::Markup(format!("<{name}")));
        for (key, value) in &tag.attributes {
            self.parse_attribute(&String::from_utf8_lossy(key), &String::from_utf8_lossy(value))?;
        }
        self.nodes.push(Node::Markup(">".into()));
        match &*name {
            "img" if !tag.attributes.keys().any(|key| key.as_slice() == b"alt") => {
                Err("an `img` needs `alt`, such as \"{{photo.alt}}\"".into())
            }
            "img" | "br" | "hr" => Ok(()),
            _ => self.open_block(OpenBlock::Element(name)),
        }
    }

    fn parse_attribute(&mut self, name: &str, value: &str) -> Result<(), String> {
        let is_aria = name
            .strip_prefix("aria-")
            .is_some_and(|rest| rest.chars().all(|c| c.is_ascii_lowercase()));
        if name == "style" {
            return Err(format!("the attribute `style`: {CSS_ERROR}"));
        } else if !is_aria && !ALLOWED_ATTRIBUTES.split(' ').any(|known| known == name) {
            let reason = if name.starts_with("on") { SCRIPT_ERROR } else { "it is not allowed" };
            return Err(format!(
                "the attribute {}: {reason}. Use: {ALLOWED_ATTRIBUTES}, aria-*",
                quote_input(name)
            ));
        }
        self.nodes.push(Node::Markup(format!(" {name}=\"")));
        let start_index = self.nodes.len();
        self.parse_text(value, Some(name))?;
        match (name, &self.nodes[start_index..]) {
            ("href", [Node::Value(_, Shape::Link)]) | ("src", [Node::ImageUrl(_)]) => {}
            ("href", [Node::Markup(_)]) => drop(scalar::validate_link(value)?),
            ("href", _) => return Err("`href` must be one link field, as \"{{link}}\"".into()),
            ("src", _) => return Err("`src` must be an image field, as \"{{photo.url}}\"".into()),
            _ => {}
        }
        self.nodes.push(Node::Markup("\"".into()));
        Ok(())
    }

    fn parse_text(&mut self, mut text: &str, attribute: Option<&str>) -> Result<(), String> {
        while let Some((before, token, after)) = value::split_token(text) {
            self.push_literal(before);
            text = after.ok_or("a `{{` has no `}}`")?;
            let words: Vec<_> = token.split_whitespace().collect();
            match (&words[..], attribute) {
                ([name], _) if !name.starts_with(['#', '/']) && *name != "else" => {
                    self.parse_value(name, attribute.is_some())?;
                }
                (_, Some(name)) => return Err(format!("`{name}` can hold only `{{{{field}}}}`")),
                (["#if", name], _) => {
                    self.resolve_field(name)?;
                    self.open_block(OpenBlock::If((*name).into(), None))?;
                }
                (["#each", name], _) => match self.resolve_field(name)? {
                    (field, Shape::List) => self.open_block(OpenBlock::Each(field))?,
                    _ => return Err(format!("`#each` needs a list, and `{name}` is none")),
                },
                (["else"], _) => match self.stack.last_mut() {
                    Some((OpenBlock::If(_, then_nodes @ None), _)) => {
                        *then_nodes = Some(std::mem::take(&mut self.nodes))
                    }
                    _ => return Err("`{{else}}` must stand directly in an `{{#if}}`".into()),
                },
                ([end @ ("/if" | "/each")], _) => self.close_block(&format!("{{{{{end}}}}}"))?,
                _ => {
                    return Err(format!("{} is not a field, `#if` or `#each`", quote_input(token)));
                }
            }
        }
        self.push_literal(text);
        Ok(())
    }

    fn push_literal(&mut self, text: &str) {
        if !text.is_empty() {
            self.nodes.push(Node::Markup(escape(text)));
        }
    }

    fn parse_value(&mut self, path: &str, in_attribute: bool) -> Result<(), String> {
        let (name, property) =
            path.split_once('.').map_or((path, None), |(name, property)| (name, Some(property)));
        let node = match (self.resolve_field(name)?.1, property) {
            (Shape::Image, Some("url")) => Node::ImageUrl(name.into()),
            (Shape::Image, Some("alt")) => Node::ImageAlt(name.into()),
            (Shape::Image, _) => return Err(format!("write `{name}.url` or `{name}.alt`")),
            (Shape::List, _) => return Err(format!("`{name}` is a list. Use `#each {name}`")),
            (_, Some(_)) => return Err(format!("`{name}` has no parts. Write it alone")),
            (Shape::Markdown, _) if in_attribute => {
                return Err(format!("`{name}` is Markdown, which cannot stand in an attribute"));
            }
            (shape, None) => Node::Value(name.into(), shape),
        };
        self.nodes.push(node);
        Ok(())
    }

    /// Inside `#each`, only the item's fields are in scope.
    fn resolve_field(&mut self, name: &str) -> Result<(&'a Field, Shape), String> {
        let list = self.stack.iter().rev().find_map(|(open, _)| match open {
            OpenBlock::Each(list) => Some(*list),
            _ => None,
        });
        let fields = list.map_or(self.fields, |list| &list.fields);
        let field = fields.iter().find(|field| field.name == name).ok_or_else(|| {
            let names = format_list(fields.iter().map(|field| &field.name));
            format!("there is no field {} at that place. There are {names}", quote_input(name))
        })?;
        let use_count = self.use_counts.entry(field).or_default();
        *use_count += 1;
        if *use_count > MAX_FIELD_USES {
            return Err(format!("`{name}` is used more than {MAX_FIELD_USES} times"));
        }
        Ok((field, self.contract.get_shape(&field.kind).unwrap_or(Shape::Text)))
    }

    fn open_block(&mut self, open: OpenBlock<'a>) -> Result<(), String> {
        if self.stack.len() == MAX_DEPTH {
            return Err(format!("it is nested more than {MAX_DEPTH} deep"));
        }
        self.stack.push((open, std::mem::take(&mut self.nodes)));
        Ok(())
    }

    fn close_block(&mut self, end_tag: &str) -> Result<(), String> {
        let (open, before) =
            self.stack.pop().ok_or_else(|| format!("{} closes nothing", quote_input(end_tag)))?;
        if open.format_end_tag() != end_tag {
            return Err(format!(
                "`{}` must come before {}",
                open.format_end_tag(),
                quote_input(end_tag)
            ));
        }
        let inner = std::mem::replace(&mut self.nodes, before);
        match open {
            OpenBlock::Element(_) => {
                self.nodes.extend(inner.into_iter().chain([Node::Markup(end_tag.into())]));
            }
            OpenBlock::If(name, None) => self.nodes.push(Node::If(name, inner, Vec::new())),
            OpenBlock::If(name, Some(then_nodes)) => {
                self.nodes.push(Node::If(name, then_nodes, inner))
            }
            OpenBlock::Each(list) => self.nodes.push(Node::Each(list.name.clone(), inner)),
        }
        Ok(())
    }
}
