//! Parses, generates and compares an entity's values by its content type. Nothing here writes to
//! the host, so the rules of any write method can use it.

mod builder;
mod compare;
mod generate;
mod nodes;
mod rich_text;

pub(super) use builder::count_variants;
pub(super) use compare::find_differences;
pub(super) use generate::{Generator, list_collections};
pub(super) use nodes::{Node, is_structured, list_nodes, read_text, split_block};
