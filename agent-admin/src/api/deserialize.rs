//! JSON deserialization that reports errors as problems naming the field.

use serde::Deserializer;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::problem::{Code, Problem};

pub(super) fn parse_object(body: &[u8]) -> Result<&RawValue, Problem> {
    let json: &RawValue = serde_json::from_slice(body)
        .map_err(|error| Problem::new(Code::Malformed, format!("the body is not JSON: {error}")))?;
    if !json.get().starts_with('{') {
        return Err(Problem::new(Code::Malformed, "the body must be a JSON object"));
    }
    Ok(json)
}

/// Deserializes `T`, with an error that names the field.
pub(crate) fn deserialize_with_path<'de, T: DeserializeOwned>(
    deserializer: impl Deserializer<'de>,
) -> Result<T, Problem> {
    serde_path_to_error::deserialize(deserializer).map_err(|error| {
        let path = error.path().to_string();
        let message = error.inner().to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
        // Serde reports these errors at the parent object, and names the field only in the message.
        for (prefix, reason) in
            [("missing field `", "is missing"), ("duplicate field `", "is given twice")]
        {
            if let Some(name) = message.strip_prefix(prefix) {
                let path = format!("{path}.{}", name.trim_end_matches('`'));
                return Problem::invalid(format_field_path(&path), reason);
            }
        }
        Problem::invalid(format_field_path(&path), format!("cannot be used: {message}"))
    })
}

/// Strips the `form.` prefix, so that a field has the same path in create and edit requests.
pub(super) fn format_field_path(path: &str) -> &str {
    path.trim_start_matches('.').trim_prefix("form.")
}
