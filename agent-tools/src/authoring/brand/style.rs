//! A site's colours and fonts, from its CSS.

use std::collections::{BTreeMap, HashMap};

use cssparser::{ParseError, Parser, Token};

use crate::authoring::contract::{Contract, ThemeSetting};
use crate::authoring::render::css::opens_block;
use crate::authoring::theme::Theme;
use crate::authoring::value;
use crate::cms::validation::ValidationErrors;

const MAX_COLORS: usize = 8;
const MAX_FONTS: usize = 5;
const MAX_DECLARATION_BYTES: usize = 300;
const MAX_VARIABLE_DEPTH: usize = 8;

/// Generic font families and CSS keywords, which name no specific font.
const GENERIC_FONTS: &str = "serif sans-serif monospace cursive system-ui ui-sans-serif ui-serif \
    ui-monospace -apple-system blinkmacsystemfont inherit initial unset";

/// The category of element that a selector matches.
#[derive(Clone, Copy, PartialEq)]
enum SelectorKind {
    Page,
    Heading,
    Action,
    Other,
}

#[derive(Default)]
pub(super) struct Styles {
    declarations: Vec<(SelectorKind, String, String)>,
    variables: BTreeMap<String, String>,
}

pub(super) struct BrandStyles {
    /// By their names in a theme.
    selected: Vec<(&'static str, Option<String>)>,
    /// The most used first.
    pub colors: Vec<String>,
    pub fonts: Vec<String>,
}

fn classify_selector(selectors: &str) -> SelectorKind {
    let selectors = selectors.to_ascii_lowercase();
    let matches_any =
        |names: &[&str]| selectors.split(',').any(|selector| names.contains(&selector.trim()));
    if matches_any(&["body", "html", ":root"]) {
        SelectorKind::Page
    } else if matches_any(&["h1", "h2"]) {
        SelectorKind::Heading
    } else if matches_any(&["a", "button", ".btn", ".button", ".btn-primary", ".cta"]) {
        SelectorKind::Action
    } else {
        SelectorKind::Other
    }
}

impl Styles {
    pub(super) fn parse(&mut self, css: &str) {
        // Declarations before a parse error are kept.
        let _ = self.parse_block(&mut Parser::new(css), SelectorKind::Other);
    }

    fn parse_block(
        &mut self,
        parser: &mut Parser<'_>,
        selector_kind: SelectorKind,
    ) -> Result<(), ParseError<()>> {
        parser.skip_whitespace();
        let mut start = parser.position();
        loop {
            let token = parser.next().ok().cloned();
            match &token {
                Some(Token::CurlyBracketBlock) => {
                    let prelude = parser.slice_from(start).trim_end_matches('{');
                    let is_ignored = prelude.contains("dark")
                        || prelude.starts_with('@')
                            && ["print", "font-face", "keyframes"]
                                .iter()
                                .any(|keyword| prelude.contains(keyword));
                    let selector_kind = classify_selector(prelude);
                    if !is_ignored {
                        parser
                            .parse_nested_block(|inner| self.parse_block(inner, selector_kind))?;
                    }
                }
                Some(Token::Semicolon) | None => {
                    self.add_declaration(selector_kind, parser.slice_from(start))
                }
                Some(_) => continue,
            }
            if token.is_none() {
                return Ok(());
            }
            parser.skip_whitespace();
            start = parser.position();
        }
    }

    fn add_declaration(&mut self, selector_kind: SelectorKind, text: &str) {
        let Some((name, value)) =
            text.split_once(':').filter(|_| text.len() <= MAX_DECLARATION_BYTES)
        else {
            return;
        };
        let value = value.trim_end_matches(';').replace("!important", "").trim().to_owned();
        match name.trim() {
            name if !name.starts_with("--") => {
                self.declarations.push((selector_kind, name.to_ascii_lowercase(), value));
            }
            name if selector_kind == SelectorKind::Page => {
                drop(self.variables.insert(name.into(), value))
            }
            name => drop(self.variables.entry(name.into()).or_insert(value)),
        }
    }

    fn resolve_variables(&self, value: &str) -> String {
        let mut value = value.to_owned();
        for _ in 0..MAX_VARIABLE_DEPTH {
            let Some((before, rest)) = value.rsplit_once("var(") else { break };
            let (inside, after) = rest.split_once(')').unwrap_or((rest, ""));
            let (name, fallback) = inside.split_once(',').unwrap_or((inside, ""));
            let substitution = self.variables.get(name.trim()).map_or(fallback, String::as_str);
            value = format!("{before}{substitution}{after}");
        }
        value
    }

    /// Returns the last parsable value of `properties` in rules of `selector_kind`, as in the
    /// cascade.
    fn find_last_value(
        &self,
        selector_kind: SelectorKind,
        properties: &[&str],
        parse: impl Fn(&str) -> Option<String>,
    ) -> Option<String> {
        let mut declarations = self.declarations.iter().rev();
        declarations.find_map(|(declared_kind, name, value)| {
            (*declared_kind == selector_kind && properties.contains(&&**name))
                .then(|| parse(&self.resolve_variables(value)))?
        })
    }

    /// Returns the colour of the variable with the shortest name that contains one of `words`.
    fn find_variable_color(&self, words: &[&str]) -> Option<String> {
        let variables = self
            .variables
            .iter()
            .filter(|(name, _)| words.iter().any(|keyword| name.contains(keyword)));
        let colors = variables.filter_map(|(name, value)| {
            Some((name.len(), parse_saturated_color(&self.resolve_variables(value))?))
        });
        colors.min().map(|(_, color)| color)
    }

    fn rank_by_frequency(
        &self,
        is_relevant: fn(&str) -> bool,
        parse: fn(&str) -> Option<String>,
    ) -> Vec<String> {
        let mut counts = HashMap::<_, usize>::new();
        for (_, _, value) in self.declarations.iter().filter(|(_, name, _)| is_relevant(name)) {
            if let Some(found) = parse(&self.resolve_variables(value)) {
                *counts.entry(found).or_default() += 1;
            }
        }
        let mut counts = Vec::from_iter(counts);
        counts.sort_by(|left, right| right.1.cmp(&left.1).then_with(|| left.0.cmp(&right.0)));
        counts.into_iter().map(|(found, _)| found).collect()
    }

    pub(super) fn extract_brand(
        &self,
        theme_color: Option<&str>,
        linked_fonts: &[String],
    ) -> BrandStyles {
        const BACKGROUND: &[&str] = &["background", "background-color"];
        const FONT: &[&str] = &["font-family", "font"];
        let mut colors = self
            .rank_by_frequency(|name| name.ends_with("color") || name == "background", parse_color);
        let mut fonts = self.rank_by_frequency(|name| FONT.contains(&name), parse_font_family);
        for linked in linked_fonts.iter().filter_map(|name| parse_font_family(name)).take(MAX_FONTS)
        {
            if !fonts.contains(&linked) {
                fonts.push(linked);
            }
        }
        let primary = (self.find_variable_color(&["primary", "brand"]))
            .or_else(|| {
                self.find_last_value(SelectorKind::Action, BACKGROUND, parse_saturated_color)
            })
            .or_else(|| parse_saturated_color(theme_color?))
            .or_else(|| {
                self.find_last_value(SelectorKind::Action, &["color"], parse_saturated_color)
            })
            .or_else(|| colors.iter().find_map(|color| parse_saturated_color(color)));
        let is_other = |color: &String| Some(color) != primary.as_ref();
        let accent =
            (self.find_variable_color(&["accent", "secondary"]).filter(is_other)).or_else(|| {
                colors.iter().filter_map(|color| parse_saturated_color(color)).find(is_other)
            });
        let body = self
            .find_last_value(SelectorKind::Page, FONT, parse_font_family)
            .or(fonts.first().cloned());
        let selected = vec![
            ("background", self.find_last_value(SelectorKind::Page, BACKGROUND, parse_color)),
            ("text", self.find_last_value(SelectorKind::Page, &["color"], parse_color)),
            ("primary", primary),
            ("accent", accent),
            (
                "heading",
                self.find_last_value(SelectorKind::Heading, FONT, parse_font_family)
                    .or(body.clone()),
            ),
            ("body", body),
        ];
        let is_unused =
            |found: &String| selected.iter().all(|(_, used)| used.as_ref() != Some(found));
        colors.retain(is_unused);
        fonts.retain(is_unused);
        colors.truncate(MAX_COLORS);
        fonts.truncate(MAX_FONTS);
        BrandStyles { selected, colors, fonts }
    }
}

impl BrandStyles {
    /// Converts the selected values to a theme, omitting settings that `contract` lacks.
    pub(super) fn to_theme(&self, contract: &Contract) -> Theme {
        let mut found = Theme::default();
        for (name, value) in &self.selected {
            let Some(value) = value else { continue };
            let group = if value.starts_with('#') { &mut found.colors } else { &mut found.fonts };
            group.insert((*name).into(), value.clone().into());
        }
        let mut theme = Theme::default();
        theme.apply_patch(
            &found,
            &Theme::default(),
            contract,
            "",
            &mut ValidationErrors::default(),
        );
        theme
    }
}

/// The first opaque colour in a declaration's value.
fn parse_color(value: &str) -> Option<String> {
    let mut parser = Parser::new(value);
    loop {
        parser.skip_whitespace();
        let start = parser.position();
        let token = parser.next().ok()?.clone();
        let is_color = match &token {
            Token::Ident(name) => cssparser::color::parse_named_color(name).is_ok(),
            token => matches!(token, Token::Hash(_) | Token::IDHash(_) | Token::Function(_)),
        };
        if opens_block(&token) {
            // This skips the block's content.
            parser.skip_whitespace();
        }
        if is_color && let Ok(color) = csscolorparser::parse(parser.slice_from(start)) {
            let [red, green, blue, alpha] = color.to_rgba8();
            return (alpha == u8::MAX).then(|| value::format_hex_color([red, green, blue]));
        }
    }
}

/// Like `parse_color`, but returns `None` for a colour that is nearly grey.
fn parse_saturated_color(value: &str) -> Option<String> {
    let color = parse_color(value)?;
    let [red, green, blue] = value::parse_rgb(&color)?;
    (red.max(green).max(blue) - red.min(green).min(blue) >= 32).then_some(color)
}

/// The first family of a `font` or `font-family`, unless that is the system's.
fn parse_font_family(value: &str) -> Option<String> {
    let first = value.split(',').next()?.trim();
    let name = first.split(['"', '\'']).nth(1).map(str::to_owned).unwrap_or_else(|| {
        let words: Vec<_> = first.split_whitespace().collect();
        let is_size = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit() || c == '.');
        words.rsplit(is_size).next().unwrap_or_default().join(" ")
    });
    let lower = name.to_lowercase();
    let is_text = !GENERIC_FONTS.split_whitespace().any(|generic| generic == lower)
        && !["icon", "awesome"].iter().any(|word| lower.contains(word));
    ThemeSetting::Font.normalize(&name.clone().into()).ok().filter(|_| is_text).map(|_| name)
}
