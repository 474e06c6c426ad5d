//! The host's rules for pages, which both the validators and the skills follow.

use std::collections::BTreeMap;

use serde_json::Value;

use super::block::Shape;
use super::value;
use crate::cms::schema::scalar;
use crate::cms::validation::format_list;

const MAX_FONT_NAME_BYTES: usize = 60;

/// What pages on a site may be made of. Start from the default, and set what differs.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Contract {
    /// What the spans of a row add up to. 12 by default.
    pub grid_columns: u16,
    /// The field kinds, by the host's names. A field of a kind that is not here can be read, and
    /// not written.
    pub field_kinds: BTreeMap<String, Shape>,
    /// The types of page that can be created, the default one first.
    pub page_types: Vec<String>,
    /// What a theme can set, by names such as `colors.primary`.
    pub theme: BTreeMap<String, ThemeSetting>,
    /// The names that can follow `member.` in a token. None by default.
    pub member_tokens: Vec<String>,
    /// The maximum number of characters in an SEO title. 60 by default.
    pub seo_title: usize,
    /// The maximum number of characters in an SEO description. 160 by default.
    pub seo_description: usize,
    /// The maximum number of new pages that one request may ask for. 5 by default; 1 turns page
    /// sets off.
    pub pages_per_request: usize,
}

impl Default for Contract {
    fn default() -> Self {
        let kinds = [
            ("line", Shape::Line),
            ("text", Shape::Text),
            ("markdown", Shape::Markdown),
            ("number", Shape::Number),
            ("toggle", Shape::Toggle),
            ("choice", Shape::Choice),
            ("link", Shape::Link),
            ("image", Shape::Image),
            ("color", Shape::Color),
            ("list", Shape::List),
        ];
        let one_of =
            |words: &[&str]| ThemeSetting::Choice(words.iter().map(|&word| word.into()).collect());
        let theme = [
            ("colors.background", ThemeSetting::Color),
            ("colors.surface", ThemeSetting::Color),
            ("colors.text", ThemeSetting::Color),
            ("colors.primary", ThemeSetting::Color),
            ("colors.accent", ThemeSetting::Color),
            ("fonts.heading", ThemeSetting::Font),
            ("fonts.body", ThemeSetting::Font),
            ("typography.base_size", ThemeSetting::Number(14.0, 24.0)),
            ("typography.scale", ThemeSetting::Number(1.1, 1.6)),
            ("typography.line_height", ThemeSetting::Number(1.2, 2.0)),
            ("buttons.radius", ThemeSetting::Number(0.0, 40.0)),
            ("buttons.style", one_of(&["solid", "outline"])),
            ("grid.max_width", ThemeSetting::Number(640.0, 1920.0)),
            ("grid.gutter", ThemeSetting::Number(0.0, 64.0)),
        ];
        Self {
            grid_columns: 12,
            field_kinds: kinds.into_iter().map(|(name, shape)| (name.into(), shape)).collect(),
            page_types: vec!["page".into()],
            theme: theme.into_iter().map(|(name, setting)| (name.into(), setting)).collect(),
            member_tokens: Vec::new(),
            seo_title: 60,
            seo_description: 160,
            pages_per_request: 5,
        }
    }
}

impl Contract {
    /// What the [skills](super::skills) say of this site. Return it from
    /// [`Host::skill_facts`](crate::Host::skill_facts).
    pub fn skill_facts(&self) -> BTreeMap<String, String> {
        let format_line = |name: &String, description: &str| format!("- `{name}`: {description}");
        let kinds =
            self.field_kinds.iter().map(|(name, shape)| format_line(name, shape.describe()));
        let theme = self.theme.iter().map(|(name, setting)| format_line(name, &setting.describe()));
        let facts = [
            ("grid_columns", self.grid_columns.to_string()),
            ("field_kinds", Vec::from_iter(kinds).join("\n")),
            ("page_types", format_list(&self.page_types)),
            ("theme_settings", Vec::from_iter(theme).join("\n")),
            ("member_tokens", self.format_member_tokens()),
            ("seo_title", self.seo_title.to_string()),
            ("seo_description", self.seo_description.to_string()),
            ("pages_per_request", self.pages_per_request.to_string()),
        ];
        facts.into_iter().map(|(name, fact)| (name.to_owned(), fact)).collect()
    }

    pub(super) fn get_shape(&self, kind: &str) -> Option<Shape> {
        self.field_kinds.get(kind).copied()
    }

    pub(super) fn format_member_tokens(&self) -> String {
        format_list(self.member_tokens.iter().map(|name| format!("{{{{member.{name}}}}}")))
    }

    /// Returns the site's spelling of the page type `requested`, or its default.
    pub(super) fn resolve_page_type(&self, requested: Option<&str>) -> Result<&str, String> {
        let mut types = self.page_types.iter();
        let found = types
            .find(|known| requested.is_none_or(|requested| known.eq_ignore_ascii_case(requested)));
        found.map(String::as_str).ok_or_else(|| {
            format!("there is no such page type. Use one of: {}", format_list(&self.page_types))
        })
    }
}

/// What one setting of a theme takes.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum ThemeSetting {
    /// `#rrggbb`.
    Color,
    /// One font family's name: letters, digits, spaces and hyphens.
    Font,
    /// A number in this inclusive range.
    Number(f64, f64),
    /// One of these words.
    Choice(Vec<String>),
}

impl ThemeSetting {
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Color => Shape::Color.describe().into(),
            Self::Font => "the name of one font family".into(),
            Self::Number(minimum, maximum) => format!("a number from {minimum} to {maximum}"),
            Self::Choice(words) => format!("one of {}", format_list(words)),
        }
    }

    pub(super) fn normalize(&self, input: &Value) -> Result<Value, String> {
        let text = input.as_str().unwrap_or_default().trim();
        let canonical = match self {
            Self::Color => value::normalize_color(text).map(Value::from),
            Self::Font => {
                let name = text.trim_matches(['"', '\'']);
                let is_plain = name.chars().all(|c| c.is_alphanumeric() || matches!(c, ' ' | '-'));
                (is_plain && (1..=MAX_FONT_NAME_BYTES).contains(&name.len())).then(|| name.into())
            }
            Self::Number(minimum, maximum) => {
                let text = if input.is_number() { &input.to_string() } else { text };
                scalar::parse_number(text.trim_end_matches("px").trim_end()).filter(|number| {
                    number.as_f64().is_some_and(|number| (*minimum..=*maximum).contains(&number))
                })
            }
            Self::Choice(words) => scalar::find_choice(words, text).map(Value::from),
        };
        canonical.ok_or_else(|| format!("it takes {}, and never CSS", self.describe()))
    }
}
