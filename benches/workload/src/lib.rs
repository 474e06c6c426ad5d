//! The workload that every side runs, and the code that measures it.
//!
//! A side is one implementation under test: a program that implements [`Side`] and passes it to
//! [`main`]. It is run as `side-NAME SCENARIO [ITERATIONS]` and prints one sample, such as `1214.5
//! µs`.

#![deny(unreachable_pub, missing_debug_implementations)]

mod config;
pub mod mock;
pub mod sample;
mod scenario;
pub mod script;
pub mod tools;

pub use anyhow::{Context, Result, bail};
pub use config::{Api, ScenarioConfig, ScenarioKind, TextKind};
pub use scenario::{Setup, Side, main};
