//! Authorization, execution and recording of tool calls.

pub(crate) mod availability;
pub(crate) mod dispatch;
pub(crate) mod gate;
pub(crate) mod proposal;
pub(crate) mod result;
pub(crate) mod services;
pub(crate) mod timeout;
pub(crate) mod url_provenance;
