//! The conditions of `list_entities`.

mod conditions;
mod host;
mod properties;
mod text;
