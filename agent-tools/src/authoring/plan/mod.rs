//! Converts operations to the canonical form that is both previewed and applied.

pub(super) mod apply;
mod content;
mod layout;
mod planner;
pub(super) mod state;
mod types;

use std::collections::BTreeSet;

use serde::Serialize;

use super::block::BlockType;
use super::page::BlockPage;
use crate::cms::entity::Entity;

/// The result of a chain of operations. It is valid, aliases are resolved, and every part of the
/// layout has an id.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Plan {
    /// The id of the owner that it all belongs to.
    pub owner: String,
    /// The revision that it was made on, unless the page is new.
    pub base: Option<Entity>,
    /// The draft to save, unless only block types change.
    pub page: Option<BlockPage>,
    /// The block types to add, change and remove.
    pub block_types: Vec<TypeChange>,
    /// The ids of the images that the page uses.
    pub media: BTreeSet<String>,
}

impl Plan {
    /// A plan that changes nothing, to fill in for a test of
    /// [`Authoring::apply`](super::Authoring::apply).
    pub fn new(owner: impl Into<String>) -> Self {
        let block_types = Vec::new();
        let media = BTreeSet::new();
        Self { owner: owner.into(), base: None, page: None, block_types, media }
    }
}

/// One block type before and after.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TypeChange {
    /// Its id.
    pub id: String,
    /// None if it is new.
    pub before: Option<BlockType>,
    /// None if it is removed.
    pub after: Option<BlockType>,
}
