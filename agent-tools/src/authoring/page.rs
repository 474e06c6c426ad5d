//! A page made of blocks.
//!
//! The doc comments of the layout and the SEO record go to the model with every request, so they
//! are terse.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Map;

use super::block::Values;
use super::theme::Theme;

/// All of one revision of a page that agents can change, in canonical form.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BlockPage {
    /// The id of its [`Owner`](super::Owner).
    pub owner: String,
    /// Where it is, or will be, served, such as `/spring-fair`.
    pub path: String,
    /// Its title.
    pub title: String,
    /// One of the site's [page types](super::Contract::page_types).
    #[serde(rename = "type")]
    pub kind: String,
    /// Whether only signed-in members may see it.
    pub member_auth_required: bool,
    /// Its sections.
    pub layout: Layout,
    /// What it overrides in the theme kit.
    pub theme: Theme,
    /// The version of the theme kit that it was built on.
    pub theme_kit: Option<String>,
    /// What search engines and link previews show.
    pub seo: Seo,
}

/// Sections, from top to bottom.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Layout {
    pub sections: Vec<Section>,
}

/// A band across the page. Give only `id` to keep one as it is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Section {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub id: String,
    /// A theme colour's name
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub background: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rows: Vec<Row>,
}

/// Columns side by side. Their spans add up to the grid. Give only `id` to keep one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Row {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub id: String,
    #[serde(default)]
    pub columns: Vec<Column>,
}

/// A stack of modules. Give only `id` to keep one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Column {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub id: String,
    #[serde(default)]
    pub span: u16,
    #[serde(default)]
    pub modules: Vec<Module>,
}

/// One block. Give only `id` to keep one as it is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Module {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub id: String,
    /// A palette id, or an alias from this proposal
    #[serde(rename = "type", default, skip_serializing_if = "String::is_empty")]
    pub block_type: String,
    /// Values by field name
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub content: Values,
}

impl Layout {
    /// Every module, in reading order.
    pub fn modules(&self) -> impl Iterator<Item = &Module> {
        self.sections.iter().flat_map(Section::modules)
    }

    pub(super) fn modules_mut(&mut self) -> impl Iterator<Item = &mut Module> {
        self.sections.iter_mut().flat_map(Section::modules_mut)
    }
}

impl Section {
    /// Its modules, in reading order.
    pub fn modules(&self) -> impl Iterator<Item = &Module> {
        self.rows.iter().flat_map(|row| &row.columns).flat_map(|column| &column.modules)
    }

    pub(super) fn modules_mut(&mut self) -> impl Iterator<Item = &mut Module> {
        self.rows.iter_mut().flat_map(|row| &mut row.columns).flat_map(|column| &mut column.modules)
    }

    /// Its id, and those of everything in it.
    pub(super) fn iter_ids(&self) -> impl Iterator<Item = &str> {
        let columns = self.rows.iter().flat_map(|row| &row.columns).map(|column| &*column.id);
        let rows = self.rows.iter().map(|row| &*row.id);
        let modules = self.modules().map(|module| &*module.id);
        [&*self.id].into_iter().chain(rows).chain(columns).chain(modules)
    }
}

impl Column {
    /// Its id, and those of its modules.
    pub(super) fn iter_ids(&self) -> impl Iterator<Item = &str> {
        [&*self.id].into_iter().chain(self.modules.iter().map(|module| &*module.id))
    }
}

/// The whole SEO record.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Seo {
    pub title: String,
    pub description: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub canonical_url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub social_title: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub social_description: Option<String>,
    /// A media id
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub social_image: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub noindex: bool,
}
