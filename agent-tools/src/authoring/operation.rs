//! The ten operations, and the seven that are refused by name.
//!
//! The doc comments here go to the model with every request, so they are terse.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::block::{Field, Values};
use super::page::{Layout, Seo};
use super::theme::Theme;
use super::value::CSS_ERROR;
use crate::cms::paging::truncate_text;
use crate::cms::schema::scalar::SCRIPT_ERROR;
use crate::cms::tools::arguments::non_empty;
use crate::cms::validation::{ValidationErrors, format_list, quote_input};
use crate::error::ToolError;

const MAX_OPERATIONS: usize = 50;

macro_rules! operations {
    ($($name:literal $variant:ident),* $(,)?) => {
        /// One step. All steps concern one page, so only the first needs `page`.
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(tag = "op")]
        pub(super) enum Operation {
            $(#[serde(rename = $name)] $variant($variant),)*
        }

        impl Operation {
            /// Its `op`.
            pub(super) fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)*
                }
            }

            // Serde buffers a tagged enum, and then cannot say where in it an error lies.
            fn parse(name: &str, fields: Value, location: &str) -> Result<Self, (String, String)> {
                match name {
                    $($name => deserialize_fields(fields, location).map(Self::$variant),)*
                    _ => Err((location.to_owned(), format_unsupported_operation(name, &[$($name),*]))),
                }
            }
        }
    };
}

operations! {
    "create_page" CreatePage,
    "ensure_draft" EnsureDraft,
    "patch_page" PatchPage,
    "replace_layout" ReplaceLayout,
    "update_block_content" UpdateBlockContent,
    "create_block_schema" CreateBlockSchema,
    "update_block_schema" UpdateBlockSchema,
    "delete_block_schema" DeleteBlockSchema,
    "patch_theme" PatchTheme,
    "replace_seo" ReplaceSeo,
}

/// Start a new page as a draft.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CreatePage {
    pub owner: Option<String>,
    pub slug: String,
    pub title: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[serde(alias = "memberAuthRequired")]
    pub member_auth_required: Option<bool>,
}

/// Copy a published page to a draft.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EnsureDraft {
    /// An id or path
    pub page: Option<String>,
}

/// Turn the member gate on or off.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PatchPage {
    pub page: Option<String>,
    #[serde(alias = "memberAuthRequired")]
    pub member_auth_required: bool,
}

/// Set the layout. Every existing section and module must stay in it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReplaceLayout {
    pub page: Option<String>,
    pub layout: Layout,
}

/// Set fields of one module. Others keep their values; null clears one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct UpdateBlockContent {
    pub page: Option<String>,
    /// Its id
    pub module: String,
    pub content: Values,
}

/// Add a block type for this owner, if the palette lacks what is needed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CreateBlockSchema {
    pub owner: Option<String>,
    /// In snake_case. Later steps use it as a module's `type`
    pub alias: String,
    pub label: Option<String>,
    pub fields: Vec<Field>,
    pub html: String,
    pub css: Option<String>,
}

/// Revise an owned type that no published page uses.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct UpdateBlockSchema {
    pub owner: Option<String>,
    pub block_type: String,
    pub label: Option<String>,
    /// All of them, as in create_block_schema
    #[schemars(with = "Option<Vec<Values>>")]
    pub fields: Option<Vec<Field>>,
    pub html: Option<String>,
    pub css: Option<String>,
}

/// Remove an owned type that no page uses.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DeleteBlockSchema {
    pub owner: Option<String>,
    pub block_type: String,
}

/// Override the theme kit on this page.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PatchTheme {
    pub page: Option<String>,
    pub theme: Theme,
}

/// Write the SEO record.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReplaceSeo {
    pub page: Option<String>,
    pub seo: Seo,
}

impl Operation {
    /// Parses the model's operations. The error names each invalid one.
    pub(super) fn parse_all(values: Vec<Value>) -> Result<Vec<Self>, ToolError> {
        let mut errors = ValidationErrors::default();
        if !(1..=MAX_OPERATIONS).contains(&values.len()) {
            errors.add("operations", format!("give 1 to {MAX_OPERATIONS}"));
        }
        let mut operations = Vec::new();
        for (index, mut fields) in values.into_iter().take(MAX_OPERATIONS).enumerate() {
            let name = fields.as_object_mut().and_then(|fields| fields.remove("op"));
            let name = name.as_ref().and_then(Value::as_str).unwrap_or_default();
            match Self::parse(&name.trim().to_lowercase(), fields, &format_location(index)) {
                Ok(operation) => operations.push(operation),
                Err((location, message)) => errors.add(location, message),
            }
        }
        errors.finish().map(|()| operations)
    }

    /// The page that it names.
    pub(super) fn page(&self) -> Option<&str> {
        non_empty(match self {
            Self::EnsureDraft(EnsureDraft { page })
            | Self::PatchPage(PatchPage { page, .. })
            | Self::ReplaceLayout(ReplaceLayout { page, .. })
            | Self::UpdateBlockContent(UpdateBlockContent { page, .. })
            | Self::PatchTheme(PatchTheme { page, .. })
            | Self::ReplaceSeo(ReplaceSeo { page, .. }) => page,
            _ => &None,
        })
    }

    /// The owner that it names.
    pub(super) fn owner(&self) -> Option<&str> {
        non_empty(match self {
            Self::CreatePage(CreatePage { owner, .. })
            | Self::CreateBlockSchema(CreateBlockSchema { owner, .. })
            | Self::UpdateBlockSchema(UpdateBlockSchema { owner, .. })
            | Self::DeleteBlockSchema(DeleteBlockSchema { owner, .. }) => owner,
            _ => &None,
        })
    }

    /// The existing block type that it changes or deletes.
    pub(super) fn get_changed_type(&self) -> Option<&str> {
        match self {
            Self::UpdateBlockSchema(UpdateBlockSchema { block_type, .. })
            | Self::DeleteBlockSchema(DeleteBlockSchema { block_type, .. }) => {
                Some(block_type.trim())
            }
            _ => None,
        }
    }
}

/// Formats the location of the operation at `index`, for error messages.
pub(super) fn format_location(index: usize) -> String {
    format!("operations[{index}]")
}

fn format_unsupported_operation(name: &str, known: &[&str]) -> String {
    let reason = match name {
        "publish" => "an agent never puts anything live",
        "archive" | "unpublish" => "an agent never takes anything down",
        "delete_page" | "discard_draft" | "delete_section" | "delete_subtree" => {
            "an agent never destroys an author's work"
        }
        "" => return format!("it needs `op`, one of {}", format_list(known)),
        _ => {
            return format!(
                "there is no operation {}. Use {}",
                quote_input(name),
                format_list(known)
            );
        }
    };
    format!("`{name}` is forbidden: {reason}. Leave it out, and say that a person must do it")
}

fn deserialize_fields<T: DeserializeOwned>(
    fields: Value,
    location: &str,
) -> Result<T, (String, String)> {
    serde_path_to_error::deserialize(fields).map_err(|error| {
        let path = error.path().to_string();
        let message = error.inner().to_string();
        let message = match path.rsplit('.').next().filter(|_| message.starts_with("unknown field"))
        {
            Some("css" | "custom_css" | "style" | "styles") => CSS_ERROR.into(),
            Some("script" | "scripts" | "js" | "javascript") => SCRIPT_ERROR.into(),
            Some("platform" | "platform_wide" | "global" | "scope") => PLATFORM_TYPE_ERROR.into(),
            _ => truncate_text(&message).into_owned(),
        };
        (if path == "." { location.to_owned() } else { format!("{location}.{path}") }, message)
    })
}

pub(super) const PLATFORM_TYPE_ERROR: &str =
    "an agent never makes or changes a platform-wide block type. Its types belong to one owner";
