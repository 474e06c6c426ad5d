//! The conditions of a query, as a model writes them.

use schemars::JsonSchema;
use serde::Deserialize;

// An entity must meet every condition that is not blank. Doc comments here go to the model with
// every request. Unknown fields are refused, because a misspelt condition would select too much.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Selection {
    /// latest: drafts too
    pub status: Option<StatusCondition>,
    pub kind: Option<String>,
    pub locale: Option<String>,
    /// Path prefix
    pub section: Option<String>,
    /// Updated since YYYY-MM-DD
    pub since: Option<String>,
    pub before: Option<String>,
    /// Tag or category
    pub term: Option<String>,
    /// An empty field
    pub missing: Option<String>,
    pub contains: Option<String>,
    /// Path, URL or id
    pub links_to: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StatusCondition {
    #[default]
    Published,
    // Includes the drafts that are in review.
    Draft,
    InReview,
    // The newest revision that the run may read, whatever its status.
    Latest,
}
