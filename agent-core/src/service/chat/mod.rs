//! Use cases for chat.

pub(crate) mod checklist;
pub(crate) mod enqueue;
pub(crate) mod thread;
