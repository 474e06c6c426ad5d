//! Helpers that depend on nothing else in this crate.

pub(crate) mod clock;
pub(crate) mod id;
pub(crate) mod keyed_mutex;
pub(crate) mod markdown;
pub(crate) mod nested_json;
pub(crate) mod secret_fields;
pub(crate) mod secrets;
pub(crate) mod serialization;
pub(crate) mod text;
