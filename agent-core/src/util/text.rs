//! Truncation, redaction markers and the fence around untrusted text.

pub(crate) const MASK_MARKER: &str = "[secret masked]";
const TRUNCATION_MARKER: &str = "[result cut:";

/// Converts an identifier to a label: `get_page` becomes "Get page".
pub(crate) fn humanize_identifier(name: &str) -> String {
    let mut chars = name.chars().map(|c| if matches!(c, '_' | '-' | '.' | '/') { ' ' } else { c });
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

/// Whether `text` contains a mask or truncation marker, and so was copied from redacted output.
pub(crate) fn contains_redaction_marker(text: &str) -> bool {
    let contains_marker =
        |text: &str| text.contains(MASK_MARKER) || text.contains(TRUNCATION_MARKER);
    // JSON can encode a marker with `\u` escapes, which reserializing removes.
    let unescape = || serde_json::from_str::<serde_json::Value>(text).map(|json| json.to_string());
    contains_marker(text)
        || text.contains("\\u00") && unescape().is_ok_and(|json| contains_marker(&json))
}

/// Truncates a tool result to at most `limit` bytes, including an appended truncation note. The
/// note is never shortened, so `limit` must be at least its length.
pub(crate) fn truncate_result(text: &mut String, limit: usize) {
    if text.len() > limit {
        let note = format!(
            "\n{TRUNCATION_MARKER} this is only the start of {} bytes. Ask for less, or for the next part. \
             Never write this text back.]",
            text.len()
        );
        text.truncate(text.floor_char_boundary(limit.saturating_sub(note.len())));
        text.push_str(&note);
    }
    // A run holds each result until it ends, and serialization leaves up to half of it unused.
    text.shrink_to_fit();
}

/// Returns the first `max_chars` characters of `text`, with an ellipsis if any were removed.
pub(crate) fn truncate_chars(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Wraps untrusted `data` in a `<data>` fence under `label`. Each `<` is escaped so that `data`
/// cannot close the fence; in JSON, the escape decodes to the same character.
pub(crate) fn fence_untrusted_text(label: &str, data: String) -> String {
    format!("\n\n{label}:\n<data>\n{}\n</data>", data.replace('<', "\\u003c"))
}

/// Returns the part of `text` before the first [`fence_untrusted_text`] fence.
pub(crate) fn strip_fenced_text(text: &str) -> &str {
    text.split_once("\n<data>\n").map_or(text, |(before, _)| before)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Characters of every UTF-8 length, and the parts of a fence.
    const FRAGMENTS: [&str; 8] = ["a", "é", "€", "🦀", "\n", "<", "\n<data>\n", "</data>"];

    fn generate_text(rng: &mut fastrand::Rng) -> String {
        (0..rng.usize(..300)).map(|_| FRAGMENTS[rng.usize(..FRAGMENTS.len())]).collect()
    }

    #[test]
    fn humanize_identifier_replaces_separators_and_capitalizes() {
        assert_eq!(humanize_identifier("get_page-a.b/c"), "Get page a b c");
        assert_eq!(humanize_identifier(""), "");
    }

    #[test]
    fn contains_redaction_marker_detects_plain_and_json_escaped_markers() {
        for text in ["a [secret masked] b", "a\n[result cut: b", r#"["\u005bsecret masked]"]"#] {
            assert!(contains_redaction_marker(text), "text: {text}");
        }
    }

    #[test]
    fn contains_redaction_marker_ignores_other_text() {
        for text in ["", "secret masked", "[result]", r#""caf\u00e9""#, r"not JSON \u00"] {
            assert!(!contains_redaction_marker(text), "text: {text}");
        }
    }

    #[test]
    fn truncate_result_truncates_only_above_limit() {
        let mut text = "a".repeat(256);
        truncate_result(&mut text, 256);
        assert_eq!(text, "a".repeat(256));

        text.push('a');
        truncate_result(&mut text, 256);
        assert_eq!(text.len(), 256);
        assert!(text.contains("a\n[result cut: this is only the start of 257 bytes."), "{text}");
    }

    #[test]
    fn truncate_result_keeps_only_note_if_limit_is_below_note_length() {
        let mut text = "a".repeat(100);
        truncate_result(&mut text, 10);
        assert!(text.starts_with("\n[result cut:") && text.ends_with(']'), "{text}");
    }

    #[test]
    fn truncate_result_keeps_longest_prefix_of_random_text_within_limit() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..500 {
            let original = generate_text(&mut rng);
            let limit = rng.usize(256..600);
            let mut text = original.clone();
            truncate_result(&mut text, limit);
            if original.len() <= limit {
                assert_eq!(text, original);
                continue;
            }
            assert!(text.len() <= limit, "{} bytes exceed the limit of {limit}", text.len());
            assert!(contains_redaction_marker(&text));
            let (prefix, _) = text.split_once("\n[result cut:").expect("the note is appended");
            let removed = original.strip_prefix(prefix).expect("the retained text is a prefix");
            let next_char = removed.chars().next().expect("at least one character is removed");
            assert!(text.len() + next_char.len_utf8() > limit, "{next_char:?} fits in {limit}");
        }
    }

    #[test]
    fn truncate_chars_counts_characters_not_bytes() {
        assert_eq!(truncate_chars("é€🦀", 3), "é€🦀");
        assert_eq!(truncate_chars("é€🦀", 2), "é€…");
        assert_eq!(truncate_chars("é€🦀", 0), "…");
        assert_eq!(truncate_chars("", 0), "");
    }

    #[test]
    fn fence_untrusted_text_escapes_random_json_without_changing_its_value() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..200 {
            let original = generate_text(&mut rng);
            let json = serde_json::Value::from(original.as_str()).to_string();
            let fenced = fence_untrusted_text("Payload", json);
            let content = fenced
                .strip_prefix("\n\nPayload:\n<data>\n")
                .and_then(|rest| rest.strip_suffix("\n</data>"))
                .expect("the fence encloses the content");
            assert!(!content.contains('<'), "content: {content}");
            assert_eq!(serde_json::from_str::<String>(content).ok(), Some(original));
        }
    }

    #[test]
    fn strip_fenced_text_returns_text_before_first_fence() {
        let fenced = fence_untrusted_text("Payload", "untrusted".into());
        assert_eq!(strip_fenced_text(&format!("Request{fenced}{fenced}")), "Request\n\nPayload:");
        assert_eq!(strip_fenced_text("No <data> fence"), "No <data> fence");
    }
}
