//! Reads the settings that structured content stores next to a heading or an image. Each property
//! is a key and its value's source text.

use super::markup::parse_heading_level;

/// Returns the level in a property such as `level: 2` or `size: "h2"`.
pub(in crate::cms) fn find_heading_level<'a>(
    properties: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Option<u8> {
    properties.into_iter().find_map(|(key, source)| {
        let value = source.trim_matches('"');
        let number = value.parse().ok().filter(|level| (1..=6).contains(level));
        let number = number.filter(|_| key.to_ascii_lowercase().ends_with("level"));
        number.or(parse_heading_level(value))
    })
}

/// Whether there is a property such as `decorative: true`.
pub(in crate::cms) fn is_decorative<'a>(
    properties: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> bool {
    properties
        .into_iter()
        .any(|(key, source)| source == "true" && key.to_ascii_lowercase().contains("decorative"))
}
