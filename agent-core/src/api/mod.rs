//! The public handles. Their methods convert arguments and call the layers below.

pub(crate) mod agents;
pub(crate) mod agents_handle;
pub(crate) mod builder;
pub(crate) mod chat;
pub(crate) mod connections;
pub(crate) mod dismissals;
pub(crate) mod privacy;
pub(crate) mod proposals;
pub(crate) mod runs;
pub(crate) mod site;
pub(crate) mod tasks;
pub(crate) mod triggers;
pub(crate) mod worker;
