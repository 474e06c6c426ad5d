//! Use cases for tasks.

pub(crate) mod access;
pub(crate) mod completion;
pub(crate) mod edit;
pub(crate) mod enqueue;
pub(crate) mod report;
pub(crate) mod schedule;
pub(crate) mod templates;
pub(crate) mod validate;
