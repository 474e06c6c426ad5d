//! The built-in tools.
//!
//! The doc comments of their arguments go to the model with every request, so they are terse.

pub(crate) mod checklist;
pub(crate) mod delegate;
pub(crate) mod registry;
pub(crate) mod report;
pub(crate) mod specialist;
pub(crate) mod support;
pub(crate) mod tasks;
