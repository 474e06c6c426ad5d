//! The parsed prompt of the scripted model, and the tool results of the current turn.

use chrono::NaiveDate;
use serde_json::Value;
use site_agent_core::model::{Message, ToolOutput};
use site_agent_testkit::{Seen, Turn};

#[derive(Clone)]
pub(super) struct Request<'a> {
    /// The user's message, or the task's instruction.
    pub text: &'a str,
    pub is_task: bool,
    pub today: NaiveDate,
    /// The text's words in lower case, with a space on each side of each.
    words: String,
    model_request: &'a Seen,
    outputs: Vec<&'a ToolOutput>,
}

impl<'a> Request<'a> {
    pub fn parse(model_request: &'a Seen) -> Self {
        // The library prepends the date and a task's expected result to the user's message.
        let split_preamble = |prefix, text: &'a str| text.strip_prefix(prefix)?.split_once("\n\n");
        let (date, prompt) = split_preamble("Today is ", model_request.asked())
            .unwrap_or(("", model_request.asked()));
        let task = split_preamble("This is a task. ", prompt);
        let unattended =
            split_preamble("Nobody is there", prompt).or(split_preamble("Another agent", prompt));
        let user_text = task.or(unattended).map_or(prompt, |(_, instruction)| instruction);
        // It appends context: the screen, the selection and earlier proposals.
        let context_start =
            user_text.find(":\n<data>\n").and_then(|fence| user_text[..fence].rfind("\n\n"));
        let end = context_start.into_iter().chain(user_text.find("\n\nFrom the CMS:")).min();
        let text = user_text[..end.unwrap_or(user_text.len())].trim();
        let this_turn =
            model_request.messages.rsplit(|message| matches!(message, Message::User(_))).next();
        let outputs = this_turn.unwrap_or_default().iter().filter_map(|message| match message {
            Message::Output(output) => Some(&**output),
            _ => None,
        });
        Self {
            text,
            is_task: task.is_some(),
            today: date.split([' ', '.']).find_map(|word| word.parse().ok()).unwrap_or_default(),
            words: normalize_words(text, task.is_some()),
            model_request,
            outputs: outputs.collect(),
        }
    }

    /// Returns a copy of this request with `text` as its prompt.
    pub fn with_text<'b>(&self, text: &'b str) -> Request<'b>
    where
        'a: 'b,
    {
        Request { text, words: normalize_words(text, false), ..self.clone() }
    }

    /// Returns the JSON that the library appended to the prompt under `heading`, or null.
    pub fn get_context_data(&self, heading: &str) -> Value {
        let rest = self.model_request.asked().split_once(&format!("\n\n{heading}:\n<data>\n"));
        rest.and_then(|(_, rest)| serde_json::from_str(rest.lines().next()?).ok())
            .unwrap_or_default()
    }

    /// The page that is named, selected or attached, or that an event was about.
    pub fn find_page_id(&self) -> Option<String> {
        let trigger = self.get_context_data("What started this run");
        let attached = self.get_context_data("What I have attached");
        let selected = self.get_context_data("What I have selected");
        let ids =
            [&selected["id"], &attached[0]["id"], &trigger["data"]["path"], &trigger[0]["id"]];
        self.find_path().or(ids.into_iter().find_map(Value::as_str)).map(str::to_owned)
    }

    /// The id of the agent's first specialist.
    pub fn get_specialist_id(&self) -> Option<&str> {
        self.model_request.system.split_once("Your specialist `")?.1.split('`').next()
    }

    /// Whether the text has any of `phrases`, which are separated by `|`, as whole words.
    pub fn contains_any(&self, phrases: &str) -> bool {
        phrases.split('|').any(|phrase| self.words.contains(&format!(" {phrase} ")))
    }

    pub fn is_question(&self) -> bool {
        let first = self.words.split_whitespace().next().unwrap_or_default();
        matches!(first, "what" | "when" | "where" | "which" | "who" | "why" | "how")
    }

    /// What follows the first of `markers` that the text has, without quotes or a full stop.
    pub fn get_text_after(&self, markers: &[&str]) -> Option<&'a str> {
        let lower = self.text.to_ascii_lowercase();
        let start = markers.iter().find_map(|marker| Some(lower.find(marker)? + marker.len()))?;
        let rest = self.text[start..].lines().next()?.trim().trim_end_matches('.');
        Some(rest.trim_matches(['"', '\'', '“', '”', '‘', '’'])).filter(|rest| !rest.is_empty())
    }

    /// The first word that is a path.
    pub fn find_path(&self) -> Option<&'a str> {
        let path = self.text.split_whitespace().find(|word| word.starts_with('/'))?;
        Some(path.trim_end_matches(['.', ',', '?', '!', ':']))
    }

    pub fn has_tool(&self, tool: &str) -> bool {
        self.model_request.tools.iter().any(|name| name == tool)
    }

    /// Returns the results of `tool` so far, or the final answer if a call failed.
    pub fn get_results(&self, tool: &str) -> Result<Vec<Value>, Turn> {
        let outputs = self.outputs.iter().filter(|output| output.name == tool);
        let parse_output = |output: &&ToolOutput| match output.is_error {
            true => Err(Turn::say(format!("That was not done. {}", output.content))),
            // A write that awaits approval, or is part of a dry run, returns plain text.
            false => {
                Ok(serde_json::from_str(&output.content).unwrap_or(output.content.as_str().into()))
            }
        };
        outputs.map(parse_output).collect()
    }

    /// Returns the result of call number `index` (from 0) to `tool`. If there is none yet, `Err`
    /// holds the turn that makes the call.
    pub fn call_nth(&self, index: usize, tool: &str, arguments: Value) -> Result<Value, Turn> {
        self.get_results(tool)?.into_iter().nth(index).ok_or_else(|| Turn::call(tool, arguments))
    }

    pub fn call(&self, tool: &str, arguments: Value) -> Result<Value, Turn> {
        self.call_nth(0, tool, arguments)
    }

    /// Like [`call`](Self::call), but returns the final answer as `Err` unless the write was
    /// applied.
    pub fn write(&self, tool: &str, arguments: Value) -> Result<Value, Turn> {
        match self.call(tool, arguments)? {
            Value::String(message) if message.starts_with("Not done yet") => {
                Err(Turn::say("Here is the card. Nothing changes until it is accepted."))
            }
            Value::String(message) => Err(Turn::say(format!("I was told: {message}"))),
            result => Ok(result),
        }
    }
}

/// A template's first line says what to do, and the rest how to report it.
fn normalize_words(text: &str, is_task: bool) -> String {
    let instruction = if is_task { text.lines().next().unwrap_or_default() } else { text };
    let words = instruction.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    format!(" {} ", words.collect::<Vec<_>>().join(" ").to_lowercase())
}

pub(super) fn capitalize(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

pub(super) fn as_slice(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn get_items(result: &Value) -> &[Value] {
    as_slice(&result["items"])
}

/// Formats a string without its quotes, and null as the empty string.
pub(super) fn format_value(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// A Markdown link to the page that a row describes.
pub(super) fn format_link(row: &Value) -> String {
    format!(
        "[{}](<{}>)",
        format_value(&row["title"]).replace(['[', ']'], ""),
        format_value(&row["path"])
    )
}

/// A Markdown list, or "None."
pub(super) fn format_bullets(lines: impl IntoIterator<Item = String>) -> String {
    let lines: Vec<_> = lines.into_iter().map(|line| format!("- {line}")).collect();
    if lines.is_empty() { "None.".into() } else { lines.join("\n") }
}

/// Formats each of `parts` under its heading.
pub(super) fn format_outline<'h>(parts: impl IntoIterator<Item = (&'h str, String)>) -> Turn {
    let parts = parts.into_iter().map(|(heading, text)| format!("### {heading}\n\n{text}"));
    Turn::say(parts.collect::<Vec<_>>().join("\n\n"))
}
