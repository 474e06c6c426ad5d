//! Why a zone or a schedule was rejected.

/// A name that is not in the IANA time zone database.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown time zone {0}; use an IANA name such as `Europe/Berlin`, or `UTC`")]
pub struct UnknownZone(pub(crate) String);

/// Why a schedule was rejected. The message is suitable for a person or a model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ScheduleError {
    /// A field's value cannot be parsed or is out of range.
    #[error("`{field}` cannot be {input}; use {expected}")]
    Invalid {
        /// The JSON field, or `schedule` for the whole value.
        field: &'static str,
        /// The value, quoted and truncated.
        input: String,
        /// A description of the valid values.
        expected: &'static str,
    },
    /// A field that this kind of schedule needs is absent or blank.
    #[error("`{field}` is missing; use {expected}")]
    Missing {
        /// The JSON field.
        field: &'static str,
        /// A description of the valid values.
        expected: &'static str,
    },
    /// A field is unknown, or does not apply to this kind of schedule.
    #[error("{field} does not belong in this schedule, which takes only {accepted}")]
    Unexpected {
        /// The field's name, quoted and truncated.
        field: String,
        /// The fields that this kind accepts.
        accepted: String,
    },
    /// The schedule has no run, or none left.
    #[error("the schedule would never run: {reason}")]
    NeverRuns {
        /// Which dates rule it out, and what to change.
        reason: String,
    },
}

/// Quotes, escapes and truncates `input` for an error message, which can reach logs and models.
pub(crate) fn quote_input(input: &str) -> String {
    const MAX_CHARS: usize = 64;
    let mut chars = input.chars();
    let escaped: String = chars.by_ref().take(MAX_CHARS).flat_map(char::escape_debug).collect();
    format!("`{escaped}{}`", if chars.next().is_some() { "…" } else { "" })
}
