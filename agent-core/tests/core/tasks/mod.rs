//! Tasks, their reports and their delivery.

mod clock_jumps;
mod delivery;
mod editing;
mod faults;
mod health;
mod reports;
mod results;
mod retries;
mod scheduling;
mod set_up;
mod status;
