//! Schedules in a time zone: next runs, descriptions and RRULEs, with no I/O and no clock.
//!
//! ```
//! use site_agent_schedule::{Schedule, Zone};
//!
//! let schedule: Schedule = serde_json::from_str(r#"{"kind":"weekly","days":["Mon"],"time":"8am"}"#)?;
//! assert_eq!(schedule.to_string(), "Every Monday at 8:00");
//!
//! let zone: Zone = "America/New_York".parse()?;
//! let now = "2027-03-03T12:00:00Z".parse()?;
//! let runs: Vec<_> = schedule.runs_after(now, &zone).take(2).map(|run| run.to_string()).collect();
//! // The clocks change in between, and both runs are at 8:00 in New York.
//! assert_eq!(runs, ["2027-03-08 13:00:00 UTC", "2027-03-15 12:00:00 UTC"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! - A time that the clock skips moves forward by the length of the gap: 02:30 becomes 03:30.
//! - A time that the clock repeats runs once, the first time.
//! - A day that the month lacks becomes the month's last day.

#![deny(unreachable_pub, missing_debug_implementations)]

mod describe;
mod error;
mod field;
mod json;
mod pattern;
mod rrule;
mod runs;
mod schedule;
mod zone;

pub use chrono::Weekday;
pub use error::{ScheduleError, UnknownZone};
pub use pattern::{Pattern, Week};
pub use runs::Runs;
pub use schedule::Schedule;
pub use zone::{Zone, ZoneOffset};
