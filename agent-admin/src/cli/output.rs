//! Terminal output of untrusted text from pages and models.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use serde::Serialize;

const MAX_STATUS_CHARS: usize = 60;

/// Prints text or JSON, without terminal control or bidirectional formatting characters. Flatten it
/// into the host's arguments to get `--json`.
#[derive(Debug, Clone, Copy, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Output {
    /// Print the result as JSON, and all else on standard error
    #[arg(long, global = true)]
    pub json: bool,
}

impl Output {
    /// Prints an informational line. With `json` it goes to standard error.
    pub fn note(self, text: impl Display) -> io::Result<()> {
        let text = printable(&one_line(text));
        if self.json { writeln!(io::stderr(), "{text}") } else { writeln!(io::stdout(), "{text}") }
    }

    /// Overwrites the status line. Does nothing unless standard error is a terminal.
    pub(super) fn print_status(self, text: impl Display) -> io::Result<()> {
        // Truncate, because a wrapped line could not be erased.
        let text = String::from_iter(printable(&one_line(text)).chars().take(MAX_STATUS_CHARS));
        if io::stderr().is_terminal() { write!(io::stderr(), "\r\x1b[K{text}") } else { Ok(()) }
    }

    /// Prints the command's result: `value` with `json`, otherwise `text`.
    pub fn result(self, value: &impl Serialize, text: impl Display) -> io::Result<()> {
        let rendered = match self.json {
            true => escape_control_chars(&serde_json::to_string(value)?),
            false => printable(text.to_string().trim_end()),
        };
        writeln!(io::stdout(), "{rendered}")
    }

    /// Prints one `format_item` line per item, or `empty_message` if `items` is empty.
    pub fn list<T: Serialize>(
        self,
        items: &[T],
        empty_message: &str,
        format_item: impl Fn(&T) -> String,
    ) -> io::Result<()> {
        let lines: Vec<_> = items.iter().map(|item| one_line(format_item(item))).collect();
        self.result(
            &items,
            if items.is_empty() { empty_message.to_owned() } else { lines.join("\n") },
        )
    }
}

/// Replaces newlines in `text` with spaces, so that a title cannot spoof output lines.
pub fn one_line(text: impl Display) -> String {
    text.to_string().replace('\n', " ")
}

/// Removes terminal control and bidirectional formatting characters from `text`.
pub fn printable(text: &str) -> String {
    text.replace(is_control_or_bidi, "")
}

/// Escapes the characters that `printable` removes, so that JSON output is lossless.
fn escape_control_chars(json: &str) -> String {
    let mut escaped_json = String::with_capacity(json.len());
    for character in json.chars() {
        if is_control_or_bidi(character) {
            escaped_json += &format!("\\u{:04x}", u32::from(character))
        } else {
            escaped_json.push(character)
        }
    }
    escaped_json
}

fn is_control_or_bidi(character: char) -> bool {
    let is_bidi = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    is_bidi || (character.is_control() && !matches!(character, '\n' | '\t'))
}
