//! The working state of planning. Its methods are in the sibling modules, by topic.

use std::collections::{BTreeMap, BTreeSet};

use super::state::State;
use crate::cms::validation::ValidationErrors;

pub(super) struct Planner {
    pub state: State,
    pub aliases: BTreeMap<String, String>,
    /// The types whose fields failed validation. Their size is unbounded, so modules are not
    /// validated against them.
    pub invalid_types: BTreeSet<String>,
    pub referenced_media: BTreeMap<String, String>,
    pub errors: ValidationErrors,
}
