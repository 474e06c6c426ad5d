//! The stored form of a path. It is percent-decoded, except for the characters that a URL parser
//! would interpret, so a stored path is also a valid link: the page of `c#.md` is `/c%23`.

use site_agent_tools::cms::site_path;

/// Converts a URL path to its stored form. It is idempotent.
pub(crate) fn normalize_path(url_path: &str) -> String {
    escape_path(&site_path(url_path))
}

/// Percent-encodes each `#` and `?` of `decoded_path`, and each `%` that precedes two hex digits.
pub(crate) fn escape_path(decoded_path: &str) -> String {
    let mut escaped = String::with_capacity(decoded_path.len());
    for (index, character) in decoded_path.char_indices() {
        let next_bytes = decoded_path.as_bytes().get(index + 1..index + 3);
        match character {
            '#' => escaped.push_str("%23"),
            '?' => escaped.push_str("%3F"),
            '%' if next_bytes.is_some_and(|bytes| bytes.iter().all(u8::is_ascii_hexdigit)) => {
                escaped.push_str("%25");
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Converts a file's relative path, in which no character has URL syntax, to its stored form.
pub(crate) fn convert_file_path(file: &str) -> String {
    normalize_path(&escape_path(file))
}
