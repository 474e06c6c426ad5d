//! One JSON file, read as a page whose body is an editor's document.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;
use site_agent_tools::cms::{Entity, Status, field};

use crate::cms::content_types::{
    ARTICLE, BUILT_IN_TYPES, EDITOR_JS_PAGE, PROSEMIRROR_PAGE, STREAM_FIELD_PAGE,
};

#[derive(Deserialize)]
pub(super) struct SourceDocument<'a> {
    pub title: Option<String>,
    pub description: Option<String>,
    format: String,
    /// The source text, which keeps the key order and the numbers.
    #[serde(borrow)]
    pub body: &'a RawValue,
}

impl<'a> SourceDocument<'a> {
    /// Returns `None` if `text` is JSON without the keys `format` and `body`, such as a data file.
    pub fn parse(text: &'a str) -> Result<Option<Self>, String> {
        let describe_error = |error| format!("its JSON is not valid: {error}");
        serde_json::from_str::<IgnoredAny>(text).map_err(describe_error)?;
        let keys: HashMap<String, IgnoredAny> = serde_json::from_str(text).unwrap_or_default();
        if !keys.contains_key("format") || !keys.contains_key("body") {
            return Ok(None);
        }
        serde_json::from_str(text).map(Some).map_err(describe_error)
    }

    /// Validates the body, and returns the content type for it.
    pub fn select_kind(&self) -> Result<&'static str, String> {
        let format = &self.format;
        let body: Value = serde_json::from_str(self.body.get())
            .map_err(|error| format!("its `body` cannot be read: {error}"))?;
        let kind = match &**format {
            "stream_field" if body.is_array() => STREAM_FIELD_PAGE,
            "editorjs" if body["blocks"].is_array() => EDITOR_JS_PAGE,
            "prosemirror" if body["type"].is_string() => PROSEMIRROR_PAGE,
            "stream_field" | "editorjs" | "prosemirror" => {
                return Err(format!("its `body` is not a JSON document of the format `{format}`"));
            }
            _ => {
                return Err(format!(
                    "its `format` is `{format}`; write stream_field, editorjs or prosemirror"
                ));
            }
        };
        let segment_count = self.count_segments(kind)?;
        // An article's blocks are typed, so prefer it unless it would hide some of the text.
        let is_article = kind == STREAM_FIELD_PAGE
            && self.count_segments(ARTICLE).is_ok_and(|count| count >= segment_count);
        Ok(if is_article { ARTICLE } else { kind })
    }

    fn count_segments(&self, kind: &str) -> Result<usize, String> {
        let mut entity =
            Entity::new("", "", "", Status::Draft, "").field(field::BODY, self.body.get());
        entity.kind = kind.into();
        entity.attach_schema(&BUILT_IN_TYPES);
        let segments = entity.extract_segments();
        Ok(segments.map_err(|error| format!("its `body` cannot be read: {error}"))?.len())
    }
}
