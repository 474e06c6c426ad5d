//! Stores site-agent's runs, journals and settings in SQLite or PostgreSQL.
//!
//! ```
//! use site_agent_core::store::{Store, Version};
//! use site_agent_store_sqlx::SqlStore;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // Or `sqlite://agents.db`, or `postgres://cms:password@localhost/cms`.
//! let store = SqlStore::connect("sqlite::memory:").await?;
//! assert_eq!(store.queued(Version::default()).await?, 0);
//! # Ok(()) }
//! ```
//!
//! The features `sqlite`, `postgres` and `tls` (for PostgreSQL) are all on by default. Without
//! either database the crate is empty.
#![cfg(any(feature = "sqlite", feature = "postgres"))]
#![deny(unreachable_pub, missing_debug_implementations)]

mod counters;
mod db;
mod dialect;
mod error;
mod journal;
mod migrate;
mod queue;
mod records;
mod statement;
mod store;

pub use dialect::Dialect;
pub use error::ConnectError;
pub use migrate::{Migrations, SCHEMA_VERSION};
pub use store::SqlStore;
