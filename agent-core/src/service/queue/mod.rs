//! Enqueues, defers and claims runs.

pub(crate) mod claim;
pub(crate) mod deferred;
pub(crate) mod enqueue;
