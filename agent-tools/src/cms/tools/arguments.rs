//! Helpers for the arguments that tools share.

/// Returns `text` trimmed, or `None` if it is blank. Models often send an empty string for an
/// argument that they mean to omit.
pub(crate) fn non_empty(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

/// Keeps the `default` and `minimum` of an offset out of the prompt.
pub(super) fn remove_default_and_minimum(schema: &mut schemars::Schema) {
    schema.remove("default");
    schema.remove("minimum");
}
