//! The tools. They share one argument type and one implementation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::script::repeat_to_length;
use crate::{ScenarioConfig, TextKind};

/// The names of the first twenty tools.
pub const NAMES: [&str; 20] = [
    "get_page",
    "get_post",
    "get_product",
    "get_event",
    "get_author",
    "get_category",
    "get_tag",
    "get_menu",
    "get_form",
    "get_comment",
    "get_image",
    "get_video",
    "get_redirect",
    "get_template",
    "get_snippet",
    "get_banner",
    "get_review",
    "get_course",
    "get_recipe",
    "get_venue",
];

/// The description of every tool.
pub const DESCRIPTION: &str = "Reads one item of the site and returns its title and body.";

/// The arguments of every tool.
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The item's number.
    pub id: usize,
    /// The item's path, starting with a slash.
    pub path: String,
    /// The language to read it in.
    pub locale: String,
    /// Whether to read the draft rather than the published version.
    pub draft: bool,
    /// The fields to return.
    pub fields: Vec<String>,
}

/// The result of every tool.
// The fields are in alphabetical order, so serializing through a `Value` gives the same JSON.
#[derive(Debug, Clone, Serialize)]
pub struct Page {
    body: String,
    id: usize,
    path: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    title: String,
}

impl Page {
    /// Builds the template that every result is cloned from.
    pub(crate) fn new(config: &ScenarioConfig) -> Self {
        let text = match config.text {
            TextKind::Plain => {
                "The museum opens at nine on weekdays and at ten on Sundays. Guided tours leave \
                 from the main hall every hour, and \"Rivers of the North\" stays on show until \
                 the end of May. Members and children under twelve come in free.\n"
            }
            TextKind::Unicode => {
                "博物館は平日の九時に開きます。Музей открыт по будням с девяти часов. \
                 Οι ξεναγήσεις ξεκινούν κάθε ώρα. Entrée gratuite 🎟️ pour les élèves 🏛️.\n"
            }
            TextKind::Escapes => {
                "<a href=\"/a\" id=\"b\">\n\t\t<b>\"Hi\"</b>\r\n\t</a>\n\
                 {\"dir\":\"C:\\\\site\\\\a\",\"re\":\"\\\\d+\\\\.\"}\n"
            }
        };
        // `overhead_bytes` covers the other fields, and the escapes in the default text.
        let (title, overhead_bytes) =
            if config.result_bytes > 200 { ("Opening hours", 100) } else { ("", 42) };
        let body = repeat_to_length(text, config.result_bytes - overhead_bytes);
        Self { body, id: 0, path: String::new(), title: title.into() }
    }

    pub(crate) fn clone_for(&self, args: Args) -> Self {
        Self { id: args.id, path: args.path, ..self.clone() }
    }
}

/// Returns the name of the tool at `index`.
pub(crate) fn get_name(index: usize) -> &'static str {
    match (NAMES[index % NAMES.len()], index / NAMES.len()) {
        (name, 0) => name,
        (name, cycle) => format!("{name}_{cycle}").leak(),
    }
}

/// The JSON Schema of [`Args`], for sides that do not derive it themselves.
pub fn build_schema() -> Value {
    let mut schema = schemars::schema_for!(Args);
    for annotation in ["$schema", "title", "description"] {
        schema.remove(annotation);
    }
    schema.to_value()
}
