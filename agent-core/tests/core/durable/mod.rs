//! Recovery from crashes, pauses and deployments. Several `Agents` share one `MemoryStore`, as
//! processes share a database, and Tokio's clock is paused.

mod attempts;
mod budgets;
mod crashes;
mod leases;
mod queries;
mod retention;
mod side_calls;
mod workers;
mod writes;
