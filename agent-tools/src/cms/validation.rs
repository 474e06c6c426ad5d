//! Collects validation errors and their locations into one message for the model.

use std::fmt::{Display, Write};

use crate::cms::paging::truncate_text;
use crate::error::ToolError;

const MAX_MESSAGES: usize = 12;
const MAX_LISTED_NAMES: usize = 40;
const MAX_NAME_CHARS: usize = 100;

/// Collects all errors, so that the model can fix them in one retry.
#[derive(Default)]
pub(crate) struct ValidationErrors {
    messages: Vec<String>,
    omitted_count: usize,
}

impl ValidationErrors {
    /// `message` is a sentence without its full stop.
    pub(crate) fn add(&mut self, location: impl Display, message: impl Display) {
        if self.messages.len() < MAX_MESSAGES {
            self.messages.push(format!("{}: {message}.", truncate_text(&location.to_string())));
        } else {
            self.omitted_count += 1;
        }
    }

    /// Returns the value of `result`, or records its error.
    pub(crate) fn check<T>(
        &mut self,
        location: impl Display,
        result: Result<T, String>,
    ) -> Option<T> {
        result.map_err(|message| self.add(location, message)).ok()
    }

    #[cfg(feature = "authoring")]
    pub(crate) fn count(&self) -> usize {
        self.messages.len() + self.omitted_count
    }

    pub(crate) fn finish(self) -> Result<(), ToolError> {
        if self.messages.is_empty() {
            return Ok(());
        }
        let mut message = String::from("Nothing was saved or proposed. Fix this and call again:");
        for error in &self.messages {
            let _ = write!(message, "\n- {error}");
        }
        if self.omitted_count > 0 {
            let _ = write!(message, "\n- and {} more.", self.omitted_count);
        }
        Err(message.into())
    }
}

/// "`a`, `b`", or "(none)".
pub(crate) fn format_list(names: impl IntoIterator<Item = impl Display>) -> String {
    let mut names = names.into_iter();
    let mut list: Vec<_> = names
        .by_ref()
        .take(MAX_LISTED_NAMES)
        .map(|name| format!("`{name:.MAX_NAME_CHARS$}`"))
        .collect();
    list.extend(names.next().map(|_| "and more".into()));
    if list.is_empty() { "(none)".into() } else { list.join(", ") }
}

/// Wraps model input in backticks, truncated if it is long.
pub(crate) fn quote_input(text: &str) -> String {
    format!("`{}`", truncate_text(text))
}
