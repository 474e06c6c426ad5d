//! An entity's values, read by the types of its fields and addressed by path.

pub(crate) mod compact;
pub(crate) mod encode;
pub(crate) mod node;
pub(crate) mod path;
mod problems;
pub(crate) mod references;
pub(crate) mod reorder;
pub(crate) mod rows;
mod segments;
pub(crate) mod validate;
