//! Use cases: authorization, validation and the changes to commit.
//!
//! A service may enqueue a run, but never executes one.

pub(crate) mod agent;
pub(crate) mod audit;
pub(crate) mod budget;
pub(crate) mod chat;
pub(crate) mod connection;
pub(crate) mod context;
pub(crate) mod direct_call;
pub(crate) mod dismissal;
pub(crate) mod fleet;
pub(crate) mod idempotency;
pub(crate) mod model_check;
pub(crate) mod outbox;
pub(crate) mod privacy;
pub(crate) mod proposal;
pub(crate) mod queue;
pub(crate) mod rate_limit;
pub(crate) mod run;
pub(crate) mod session;
pub(crate) mod settings;
pub(crate) mod setup;
pub(crate) mod task;
pub(crate) mod trigger;
pub(crate) mod undo;
pub(crate) mod usage;
