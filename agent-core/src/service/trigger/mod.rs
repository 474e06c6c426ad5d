//! Use cases for triggers.

pub(crate) mod enqueue;
pub(crate) mod events;
pub(crate) mod manual;
pub(crate) mod orphans;
pub(crate) mod validate;
