//! Integration tests of `site-agent-core`, through its public API.
#![allow(clippy::unwrap_used)]

mod agents;
mod durable;
mod findings;
mod fixture;
mod isolation;
mod layers;
mod live_writes;
mod runs;
mod tasks;
