//! Renders a page.

pub(super) mod css;
pub(super) mod escape;
pub(super) mod template;

use std::collections::BTreeMap;

use pulldown_cmark::{Event, Tag};
use serde_json::Value;

use self::escape::escape;
use self::template::{Node, Template};
use super::block::{BlockType, Field, Shape, Values};
use super::contract::Contract;
use super::media::Media;
use super::page::{BlockPage, Module};
use super::plan::state::State;
use super::theme::{Theme, ThemeKit};
use super::value;

/// A page with all that is needed to show it. A preview and a stored revision give the same scene.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Scene {
    /// The page.
    pub page: BlockPage,
    /// The kit that it was built on.
    pub kit: Option<ThemeKit>,
    /// The kit's theme, with the page's overrides.
    pub theme: Theme,
    /// The types of its modules by id, those that are only proposed included.
    pub block_types: BTreeMap<String, BlockType>,
    /// Its images by id.
    pub media: BTreeMap<String, Media>,
    /// The site's rules.
    pub contract: Contract,
    templates: BTreeMap<String, Template>,
}

impl Scene {
    pub(super) fn new(state: &State, page: BlockPage, media: Vec<Media>) -> Self {
        let types = state.list_used_types();
        let templates = types.iter().filter_map(|block_type| {
            let template =
                Template::parse(block_type.html.as_ref()?, &block_type.fields, &state.contract);
            Some((block_type.id.clone(), template.ok()?))
        });
        Self {
            theme: page.theme.over(&state.kit.clone().unwrap_or_default().theme),
            kit: state.kit.clone(),
            templates: templates.collect(),
            block_types: types
                .iter()
                .map(|&block_type| (block_type.id.clone(), block_type.clone()))
                .collect(),
            media: media.into_iter().map(|media| (media.id.clone(), media)).collect(),
            contract: state.contract.clone(),
            page,
        }
    }

    /// `module` by its type's template, or [by its fields](Self::fields_html) if the type has none
    /// in this library's dialect. Its colour fields are CSS variables of the same names.
    pub fn module_html(&self, module: &Module) -> String {
        let Some(template) = self.templates.get(&module.block_type) else {
            return self.fields_html(module);
        };
        let colors = module.content.iter().filter_map(|(name, input)| {
            let color = value::normalize_color(input.as_str()?).filter(|_| value::is_name(name))?;
            Some(format!(";--{name}:{color}"))
        });
        // The outer element is outside the type's `@scope`, and clips any positioned content.
        let mut html = format!(
            "<div id=\"{}\" style=\"contain:paint{}\"><div class=\"{}\">",
            escape(&module.id),
            String::from_iter(colors),
            format_class_name(&module.block_type)
        );
        self.write_nodes(&template.0, &module.content, &mut html);
        self.escape_member_tokens(html + "</div></div>")
    }

    /// A `<style>` for each block type that has styles, which apply only inside its modules.
    pub fn styles(&self) -> String {
        let styles = self.block_types.values().filter_map(|block_type| {
            let css = block_type.css.as_ref().filter(|css| css::validate_css(css).is_ok())?;
            Some(format!(
                "<style>@scope (.{}) {{\n{css}\n}}</style>\n",
                format_class_name(&block_type.id)
            ))
        });
        styles.collect()
    }

    /// `module` from its field kinds alone, for a site that cannot yet render its type.
    pub fn fields_html(&self, module: &Module) -> String {
        let mut html = format!("<div id=\"{}\">", escape(&module.id));
        if let Some(block_type) = self.block_types.get(&module.block_type) {
            self.write_fields(&block_type.fields, &module.content, &mut html);
        }
        self.escape_member_tokens(html + "</div>")
    }

    /// A plain HTML document with the page's grid, and each module
    /// [by its fields](Self::fields_html).
    pub fn outline(&self) -> String {
        let title = escape(&self.page.title);
        format!(
            "<!doctype html><meta charset=\"utf-8\"><title>{title}</title><style>\
             body{{font-family:sans-serif}}img{{max-width:100%}}.row{{display:flex;gap:1em}}\
             .column{{flex:var(--span)}}</style>{}",
            self.sections_html(Self::fields_html)
        )
    }

    /// The layout as `section`s that hold `.row`s that hold `.column`s, with `module` for each
    /// module. A column has the variable `--span`, and a section may have `data-background`.
    pub fn sections_html(&self, module: impl Fn(&Self, &Module) -> String) -> String {
        let mut html = String::new();
        for section in &self.page.layout.sections {
            html.extend(["<section id=\"", &escape(&section.id)]);
            if let Some(background) = &section.background {
                html.extend(["\" data-background=\"", &escape(background)]);
            }
            html.push_str("\">");
            for row in &section.rows {
                html.push_str("<div class=\"row\">");
                for column in &row.columns {
                    html += &format!("<div class=\"column\" style=\"--span:{}\">", column.span);
                    html.extend(column.modules.iter().map(|item| module(self, item)));
                    html.push_str("</div>");
                }
                html.push_str("</div>");
            }
            html.push_str("</section>\n");
        }
        html
    }

    /// On a public page no member token may reach the host, even one formed by two adjacent fields.
    fn escape_member_tokens(&self, html: String) -> String {
        if self.page.member_auth_required { html } else { html.replace('{', "&#123;") }
    }

    fn find_media(&self, id: Option<&Value>) -> Option<&Media> {
        self.media.get(id?.as_str()?)
    }

    fn write_nodes(&self, nodes: &[Node], values: &Values, html: &mut String) {
        for node in nodes {
            let find_media = |name: &str| self.find_media(values.get(name));
            match node {
                Node::Markup(markup) => html.push_str(markup),
                Node::Value(name, shape) => {
                    html.extend(values.get(name).map(|value| render_value(value, *shape)))
                }
                Node::ImageUrl(name) => {
                    html.extend(find_media(name).map(|media| escape(&media.url)))
                }
                Node::ImageAlt(name) => {
                    html.extend(find_media(name).map(|media| escape(&media.alt)))
                }
                Node::If(name, then_nodes, else_nodes) => {
                    let is_set = values.get(name).is_some_and(|value| *value != false);
                    self.write_nodes(if is_set { then_nodes } else { else_nodes }, values, html);
                }
                Node::Each(name, body) => {
                    iter_items(values.get(name))
                        .for_each(|item| self.write_nodes(body, item, html));
                }
            }
        }
    }

    fn write_fields(&self, fields: &[Field], values: &Values, html: &mut String) {
        let mut is_first_line = true;
        for field in fields {
            let Some(input) = values.get(&field.name) else { continue };
            let shape = self.contract.get_shape(&field.kind).unwrap_or(Shape::Text);
            let name = escape(&field.name.replace('_', " "));
            let text = || render_value(input, shape);
            match shape {
                Shape::Line if std::mem::take(&mut is_first_line) => {
                    html.extend(["<h3>", &text(), "</h3>"])
                }
                Shape::Line | Shape::Text => html.extend(["<p>", &text(), "</p>"]),
                Shape::Markdown => html.push_str(&text()),
                Shape::Link => html.extend(["<p><a href=\"", &text(), "\">", &text(), "</a></p>"]),
                Shape::Image => html.extend(self.find_media(Some(input)).map(|media| {
                    format!("<img src=\"{}\" alt=\"{}\">", escape(&media.url), escape(&media.alt))
                })),
                Shape::List => {
                    html.push_str("<ul>");
                    for item in iter_items(Some(input)) {
                        html.push_str("<li>");
                        self.write_fields(&field.fields, item, html);
                        html.push_str("</li>");
                    }
                    html.push_str("</ul>");
                }
                _ => html.extend(["<p>", &name, ": ", &text(), "</p>"]),
            }
        }
    }
}

fn format_class_name(block_type: &str) -> String {
    format!("block-{}", block_type.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-"))
}

fn iter_items(list: Option<&Value>) -> impl Iterator<Item = &Values> {
    list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_object)
}

/// Whether `url` has a scheme that runs no code. People may write relative URLs, although agents
/// may not.
fn is_safe_url(url: &str) -> bool {
    match url::Url::parse(url) {
        Ok(url) => matches!(url.scheme(), "http" | "https" | "mailto" | "tel"),
        Err(error) => error == url::ParseError::RelativeUrlWithoutBase,
    }
}

/// A stored value may never have passed the validators, so nothing here relies on them.
fn render_value(input: &Value, shape: Shape) -> String {
    let Value::String(text) = input else { return escape(&input.to_string()) };
    match shape {
        Shape::Link => escape(if is_safe_url(text) { text } else { "" }),
        Shape::Markdown => {
            let events = value::parse_markdown(text).map(|mut event| {
                match &mut event {
                    Event::Html(html) | Event::InlineHtml(html) => {
                        return Event::Text(html.clone());
                    }
                    Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. })
                        if !is_safe_url(dest_url) =>
                    {
                        *dest_url = "".into();
                    }
                    _ => {}
                }
                event
            });
            let mut html = String::new();
            pulldown_cmark::html::push_html(&mut html, events);
            html
        }
        _ => escape(text),
    }
}
