//! Passes the children's warnings and fatal errors to the harness, which prints them on failure.

use std::collections::VecDeque;
use std::fmt::Display;

use anyhow::{Result, bail};
use parking_lot::Mutex;

const FATAL_PREFIX: &str = "FATAL ";
const MAX_RECENT_WARNINGS: usize = 30;

static FIRST_FATAL_ERROR: Mutex<Option<String>> = Mutex::new(None);
static RECENT_WARNINGS: Mutex<VecDeque<String>> = Mutex::new(VecDeque::new());

/// Makes a child report its warnings and panics on stdout.
pub fn init_child() {
    tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).without_time().init();
    std::panic::set_hook(Box::new(|panic| report_fatal_error(panic)));
}

pub fn report_fatal_error(error: impl Display) {
    println!("{FATAL_PREFIX}{}", format!("{error:#}").replace('\n', " "));
}

/// Records `line` of the child with `pid`, if it is a warning or an error.
pub fn record_line(pid: u32, line: &str) {
    if let Some(error) = line.strip_prefix(FATAL_PREFIX) {
        FIRST_FATAL_ERROR.lock().get_or_insert_with(|| format!("child {pid} failed: {error}"));
    } else if line.starts_with(" WARN") || line.starts_with("ERROR") {
        let mut warnings = RECENT_WARNINGS.lock();
        if warnings.len() == MAX_RECENT_WARNINGS {
            warnings.pop_front();
        }
        warnings.push_back(format!("child {pid}: {line}"));
    }
}

/// Fails with the first fatal error of any child.
pub fn check_children() -> Result<()> {
    match &*FIRST_FATAL_ERROR.lock() {
        Some(error) => bail!("{error}"),
        None => Ok(()),
    }
}

pub fn print_recent_warnings() {
    RECENT_WARNINGS.lock().iter().for_each(|warning| eprintln!("{warning}"));
}
