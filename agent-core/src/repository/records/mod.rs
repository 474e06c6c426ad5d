//! Every record kind, with its stored format, tags and index time.

pub(crate) mod agent;
pub(crate) mod audit;
pub(crate) mod chunk;
pub(crate) mod connection;
pub(crate) mod delivery;
pub(crate) mod dismissal;
pub(crate) mod instance;
pub(crate) mod proposal;
pub(crate) mod queue;
pub(crate) mod rate_limit;
pub(crate) mod run;
pub(crate) mod task;
pub(crate) mod thread;
pub(crate) mod usage;
