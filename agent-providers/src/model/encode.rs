//! JSON writing that all request encoders share.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use site_agent_core::model::{Image, Prompt, ToolSpec};
use xxhash_rust::xxh64::xxh64;

use super::target::{Target, is_identifier};

/// Replaces empty text, which some APIs reject.
pub(super) const EMPTY_PLACEHOLDER: &str = "(empty)";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Role {
    #[default]
    Start,
    User,
    Reply,
    Output,
}

/// The state that the encoder carries from one message to the next.
#[derive(Clone, Copy, Default)]
pub(super) struct EncoderState {
    pub last_role: Role,
    /// Whether the last reply's call ids came from this target, and are replayed unchanged.
    pub has_native_ids: bool,
    pub has_calls: bool,
    previous_byte: u8,
}

/// Writes a request's JSON body incrementally.
pub(super) struct BodyWriter {
    pub bytes: Vec<u8>,
    pub state: EncoderState,
}

impl BodyWriter {
    pub(super) fn new(bytes: Vec<u8>, state: EncoderState) -> Self {
        Self { bytes, state }
    }

    /// Returns the state from which another writer can continue this body.
    pub(super) fn snapshot_state(&self) -> EncoderState {
        EncoderState { previous_byte: self.last_byte(), ..self.state }
    }

    fn last_byte(&self) -> u8 {
        self.bytes.last().copied().unwrap_or(self.state.previous_byte)
    }

    /// Appends `json`, a JSON fragment, without escaping.
    pub(super) fn write_raw(&mut self, json: &str) -> &mut Self {
        self.bytes.extend_from_slice(json.as_bytes());
        self
    }

    pub(super) fn write_string(&mut self, text: &str) -> &mut Self {
        self.bytes.reserve(text.len());
        self.write_value(text)
    }

    pub(super) fn write_value(&mut self, value: &(impl Serialize + ?Sized)) -> &mut Self {
        // Writing strings, numbers and `Value`s to memory cannot fail.
        let _ = serde_json::to_writer(&mut self.bytes, value);
        self
    }

    /// Appends `json` as the start of an array element or object member, after a comma if one is
    /// needed.
    pub(super) fn write_item(&mut self, json: &str) -> &mut Self {
        if !matches!(self.last_byte(), b'[' | b'{') {
            self.bytes.push(b',');
        }
        self.write_raw(json)
    }

    /// Writes the member `name`, unless `value` is `None`.
    pub(super) fn write_field(&mut self, name: &str, value: Option<impl Serialize>) -> &mut Self {
        match value {
            Some(value) => {
                self.write_item("").write_string(name).write_raw(":").write_value(&value)
            }
            None => self,
        }
    }

    /// Whether a list was just opened.
    pub(super) fn is_list_empty(&self) -> bool {
        self.last_byte() == b'['
    }

    /// For APIs whose turns are lists of parts. Unless `continues_turn`, closes the current turn
    /// and starts one with `turn_prefix`.
    pub(super) fn begin_turn(&mut self, continues_turn: bool, turn_prefix: &str) {
        if !continues_turn {
            self.end_turn().write_item(turn_prefix);
        }
    }

    pub(super) fn end_turn(&mut self) -> &mut Self {
        if self.state.last_role == Role::Start { self } else { self.write_raw("]}") }
    }

    /// Writes the tool's name, description and schema, the last as `schema_field`.
    pub(super) fn write_tool_fields(&mut self, tool: &ToolSpec, schema_field: &str) -> &mut Self {
        self.write_item(r#""name":"#).write_string(&tool.name);
        if !tool.description.is_empty() {
            self.write_raw(r#","description":"#).write_string(&tool.description);
        }
        self.write_raw(",\"").write_raw(schema_field).write_raw("\":").write_raw(tool.schema.get())
    }

    pub(super) fn write_data_url(&mut self, image: &Image) -> &mut Self {
        self.write_value(&format_args!("data:{};base64,{}", image.media_type(), image.base64()))
    }

    /// Writes `target.options`. An output `format` is merged into the named object, which the
    /// options may also set.
    pub(super) fn write_options(
        &mut self,
        target: &Target,
        format: Option<(&str, Value)>,
    ) -> &mut Self {
        let format_field = format.as_ref().map(|(name, _)| *name);
        for (name, value) in &target.options {
            self.write_field(name, (format_field != Some(name)).then_some(value));
        }
        if let Some((name, format)) = format {
            let configured = target.options.get(name).and_then(Value::as_object);
            let mut object = configured.cloned().unwrap_or_default();
            object.insert("format".into(), format);
            self.write_field(name, Some(object));
        }
        self
    }

    /// Writes `id`, or a deterministic substitute if `target` would reject it, so that a call and
    /// its output still match.
    pub(super) fn write_call_id(&mut self, id: &str, target: &Target) -> &mut Self {
        if self.state.has_native_ids || target.accepts_call_id(id) {
            return self.write_string(id);
        }
        // The strictest server, Mistral, requires exactly nine alphanumeric characters.
        const DIGITS: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
        let hash = xxh64(id.as_bytes(), 0);
        let digit = |exponent| char::from(DIGITS[(hash / 62_u64.pow(exponent) % 62) as usize]);
        self.write_value(&(0..9).map(digit).collect::<String>())
    }

    /// Writes `name`, or `unknown_tool` if it is invalid. A model can generate a name that its own
    /// API rejects in a history.
    pub(super) fn write_call_name(&mut self, name: &str) -> &mut Self {
        let has_valid_start = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        self.write_string(if has_valid_start && is_identifier(name, 64) {
            name
        } else {
            "unknown_tool"
        })
    }
}

/// Returns `text` unless it is blank.
pub(super) fn non_blank(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.trim_start().is_empty())
}

/// Builds the system prompt. Unless `schema_is_enforced`, it includes the output schema as an
/// instruction.
pub(super) fn build_system_prompt(
    prompt: &Prompt,
    schema_is_enforced: bool,
) -> Option<Cow<'_, str>> {
    match prompt.output_schema.as_deref().filter(|_| !schema_is_enforced).map(RawValue::get) {
        None => non_blank(&prompt.system).map(Cow::from),
        Some(schema) => {
            let instruction = "Your final answer must be only a JSON object, with no code fence, that \
                       fits this JSON Schema:";
            Some(
                format!("{}\n\n{instruction}\n{schema}", prompt.system)
                    .trim_start()
                    .to_owned()
                    .into(),
            )
        }
    }
}
