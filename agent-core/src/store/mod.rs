//! The interface to a database. `site-agent-store-sqlx` has SQLite and PostgreSQL.
//!
//! A [`Store`] contains no business logic. It stores four things, and changes them only through
//! [`commit`](Store::commit), [`claim`](Store::claim) and [`renew`](Store::renew):
//!
//! - *records*: bytes under a key, with a revision;
//! - *journals*: each run's entries, numbered from 1;
//! - *the queue*: one row for each run that has not ended, which is also its lease;
//! - *counters*: tokens and cost by month.
//!
//! Ids and tags are any text without NUL, up to 255 bytes, and are compared and ordered by their
//! bytes. Any call's future can be dropped: the call then takes effect atomically or not at all,
//! possibly shortly afterwards, and blocks no other call. `site_agent_testkit::conformance::store`
//! checks a store against this contract.

mod batch;
mod interface;
mod memory;
mod queue;
mod record;

pub use batch::{Append, Batch, Change, Charge, Counter, Then, Totals};
pub use interface::Store;
pub use memory::MemoryStore;
pub use queue::{Claim, Enqueue, Lane, Lease, Pick, Version};
pub use record::{Expect, Key, Query, Record, Tag, Tags};

pub use crate::domain::journal::Entry;
pub use crate::domain::store_error::StoreError;
