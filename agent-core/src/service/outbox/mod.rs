//! The transactional outbox for notices, reports and listener events.
//!
//! Each delivery is stored in the commit that causes it and sent afterwards, so a crash loses none.

pub(crate) mod dispatcher;
pub(crate) mod format;
pub(crate) mod listener;
pub(crate) mod recipients;
pub(crate) mod reports;
pub(crate) mod send;
pub(crate) mod webhook;
