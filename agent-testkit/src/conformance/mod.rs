//! Suites that check an implementation against its contract.

#[cfg(feature = "cms")]
mod host;
mod store;

#[cfg(feature = "cms")]
pub use host::{Fixture, HostKit, host};
pub use store::store;
