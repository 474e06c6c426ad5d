//! Tests of the public API.

#![allow(clippy::unwrap_used)]

mod formatting;
mod input;
mod properties;
mod runs;
mod zones;

use chrono::{DateTime, Utc};
use serde_json::Value;
use site_agent_schedule::{Schedule, Zone};

fn parse_schedule(json: Value) -> Schedule {
    serde_json::from_value(json).unwrap()
}

fn parse_zone(name: &str) -> Zone {
    name.parse().unwrap()
}

/// Parses `2027-03-14 07:30` as UTC.
fn parse_utc(text: &str) -> DateTime<Utc> {
    format!("{text}:00Z").parse().unwrap()
}
