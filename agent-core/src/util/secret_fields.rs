//! Masks the values of secret-named JSON fields.
//!
//! It operates on the serialized text, so a result without secrets costs one scan and no parse.

use std::ops::Range;

use memchr::{memchr_iter, memrchr_iter};
use serde::de::IgnoredAny;
use site_agent_tools::engine::ends_in_secret_name;

use crate::util::nested_json::{UnescapedString, measure_json_prefix};
use crate::util::text::MASK_MARKER;

/// The maximum number of strings around a field. A deeper string with a secret name is masked whole.
const MAX_DEPTH: usize = 8;

/// The bytes to replace with the marker.
struct SecretRange {
    range: Range<usize>,
    /// Whether `range` is a whole value, as opposed to the contents of a string.
    needs_quotes: bool,
}

/// Returns `json` with its secret fields masked, or `None` if it has none.
pub(crate) fn mask_secret_fields(json: &str) -> Option<String> {
    let mut masked = String::new();
    let mut copied_end = 0;
    for SecretRange { range, needs_quotes } in find_secrets(json, 0) {
        let quote = if needs_quotes { "\"" } else { "" };
        masked.extend([&json[copied_end..range.start], quote, MASK_MARKER, quote]);
        copied_end = range.end;
    }
    (copied_end > 0).then(|| masked + &json[copied_end..])
}

/// Finds the secrets of `json`, which is nested in `depth` strings. Nested JSON has only secrets
/// that are strings.
///
/// A letter, a quote and a colon in sequence can only end a field name: inside a string, the quote
/// would follow a backslash.
fn find_secrets(json: &str, depth: usize) -> Vec<SecretRange> {
    let mut secrets = Vec::new();
    let mut scanned_end = 0;
    for colon in memchr_iter(b':', json.as_bytes()) {
        let Some(name) = json.as_bytes()[..colon].trim_ascii_end().strip_suffix(b"\"") else {
            continue;
        };
        let backslash_count = count_trailing_backslashes(name);
        if name.len() < scanned_end || !ends_in_secret_name(&name[..name.len() - backslash_count]) {
            continue;
        }
        if backslash_count == 0 {
            let find_range = if depth == 0 { find_value_range } else { find_string_range };
            if let Some(range) = find_range(json, colon + 1) {
                scanned_end = range.end;
                secrets.push(SecretRange { range, needs_quotes: depth == 0 });
            }
            continue;
        }
        let opening_quote = memrchr_iter(b'"', &json.as_bytes()[scanned_end..name.len()])
            .map(|offset| scanned_end + offset)
            .find(|offset| is_unescaped(json, *offset));
        scanned_end = colon;
        if let Some(range) = opening_quote.and_then(|offset| find_string_range(json, offset)) {
            scanned_end = range.end;
            secrets.extend(find_nested_secrets(json, range, depth + 1));
        }
    }
    secrets
}

/// Finds the secrets in the string at `range` of `json`, as far as it contains JSON, as CMS settings
/// often do. A JSON sample in a page's text does not count, since masked text cannot be written back.
fn find_nested_secrets(json: &str, range: Range<usize>, depth: usize) -> Vec<SecretRange> {
    if depth > MAX_DEPTH {
        return vec![SecretRange { range, needs_quotes: false }];
    }
    let string = UnescapedString::new(json, range);
    let after_brackets = string.text.trim_start_matches(['{', '[', ' ']);
    // PHP's `addslashes` escapes JSON without quoting it.
    let mut secrets =
        if after_brackets.len() < string.text.len() && after_brackets.starts_with("\\\"") {
            find_nested_secrets(&string.text, 0..string.text.len(), depth + 1)
        } else {
            find_secrets(&string.text[..measure_json_prefix(&string.text)], depth)
        };
    secrets.iter_mut().for_each(|secret| secret.range = string.to_source_range(&secret.range));
    secrets
}

/// The byte range of the value at `start`, or `None` if it is null, a boolean or an empty string.
fn find_value_range(json: &str, start: usize) -> Option<Range<usize>> {
    let rest = &json[start..];
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
    // A model's arguments can be truncated in the middle of the value.
    let length = if let Some(Ok(_)) = values.next() { values.byte_offset() } else { rest.len() };
    let is_blank = matches!(rest[..length].trim(), "null" | "true" | "false" | "\"\"");
    (!is_blank).then_some(start..start + length)
}

/// The byte range of the contents of the string at `start`, or `None` if it is empty or the value is
/// not a string. A truncated string extends to the end of `json`.
fn find_string_range(json: &str, start: usize) -> Option<Range<usize>> {
    let contents = json[start..].trim_start().strip_prefix('"')?;
    let start = json.len() - contents.len();
    let mut quotes = memchr_iter(b'"', contents.as_bytes()).map(|offset| start + offset);
    let end = quotes.find(|offset| is_unescaped(json, *offset)).unwrap_or(json.len());
    (end > start).then_some(start..end)
}

fn is_unescaped(json: &str, offset: usize) -> bool {
    count_trailing_backslashes(&json.as_bytes()[..offset]).is_multiple_of(2)
}

fn count_trailing_backslashes(text: &[u8]) -> usize {
    text.iter().rev().take_while(|byte| **byte == b'\\').count()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn mask_and_parse(input: &Value) -> Value {
        let masked = mask_secret_fields(&input.to_string()).expect("the input has a secret field");
        serde_json::from_str(&masked).expect("the masked text is valid JSON")
    }

    #[test]
    fn mask_secret_fields_replaces_strings_numbers_and_containers() {
        for value in [json!("a\"b"), json!(1234), json!(["a"]), json!({"token": "nested"})] {
            let masked = mask_and_parse(&json!({"api_key": value, "title": "Home"}));
            assert_eq!(masked, json!({"api_key": MASK_MARKER, "title": "Home"}));
        }
    }

    #[test]
    fn mask_secret_fields_ignores_name_case_separators_and_whitespace() {
        for name in ["password", "API-Key", "accessToken", "client_secret"] {
            let masked = mask_secret_fields(&format!(r#"{{"{name}" : "value"}}"#));
            assert_eq!(masked, Some(format!(r#"{{"{name}" :"{MASK_MARKER}"}}"#)));
        }
    }

    #[test]
    fn mask_secret_fields_skips_null_booleans_and_empty_string() {
        for value in [json!(null), json!(true), json!(false), json!("")] {
            assert_eq!(mask_secret_fields(&json!({"password": value}).to_string()), None);
        }
    }

    #[test]
    fn mask_secret_fields_skips_other_names_and_prose() {
        for input in [
            json!({"next_page_token": "cursor", "token_count": 3}),
            json!({"body": "password: example"}),
            json!({"body": r#"Send {"password": "example"} to sign in."#}),
        ] {
            assert_eq!(mask_secret_fields(&input.to_string()), None, "input: {input}");
        }
    }

    fn nest_in_json(text: &str, depth: usize) -> String {
        (0..depth).fold(text.to_owned(), |nested, _| json!({"text": nested}).to_string())
    }

    #[test]
    fn mask_secret_fields_skips_code_sample_in_page_text() {
        for page_start in [
            "{{< note >}}An example.{{< /note >}}",
            r#"{{% notice "tip" %}}"#,
            "{{ page.title }}",
            r#"{% include "note.html" %}"#,
            "{%- raw -%}",
            "{# A comment: #}",
            "{/* An MDX comment */}",
            r#"{" "}"#,
            "{:toc}",
            "{props.title}",
            "\n  {{< toc >}}",
            r#"[caption id="1"]A map[/caption]"#,
            "[{{< icon >}} Home](/)",
            "[[toc]]",
            "[1] A footnote",
            "[ ] A task",
            r#"["A title"](/a)"#,
            r#""A quotation," she said."#,
            "{\n  \"title\": \"JSON front matter\"\n}",
        ] {
            let page = format!("{page_start}\n\n```json\n{{\"password\": \"example\"}}\n```\n");
            for depth in 1..=3 {
                assert_eq!(mask_secret_fields(&nest_in_json(&page, depth)), None, "{page}");
            }
        }
    }

    #[test]
    fn mask_secret_fields_masks_nested_json_of_any_shape() {
        for template in [
            "\u{feff}\r\n{\n\t\"password\":\n\t\"VALUE\"\n}",
            r#"[[{"password": "VALUE"}]]"#,
            r#"["smtp", 25, {"password": "VALUE"}]"#,
            r#"[{}, {"credentials": {"password": "VALUE"}}]"#,
            "{\"user\": \"a\"}\n{\"password\": \"VALUE\"}",
            r#"{"password": "VALUE"} is the configuration"#,
            r#"{"greeting": "{{< name >}}", "password": "VALUE"}"#,
            r#"{"port": {{ port }}, "password": "VALUE",}"#,
            "{ // SMTP\n /* production */ \"password\": \"VALUE\"}",
            r#"{port: 25, "password": "VALUE"}"#,
            r#"[{}, {'port': 25, "password": "VALUE"}]"#,
            r#""{\"password\": \"VALUE\"}""#,
            r#"{\"password\":\"VALUE\"}"#,
            r#"{smtp-host: "a", "password": "VALUE"}"#,
            r#"["truncated", {"password": "VALUE"#,
        ] {
            for depth in 1..=3 {
                let input = nest_in_json(&template.replace("VALUE", "hunter2"), depth);
                let expected = nest_in_json(&template.replace("VALUE", MASK_MARKER), depth);
                assert_eq!(mask_secret_fields(&input), Some(expected), "{template}");
            }
        }
    }

    #[test]
    fn mask_secret_fields_classifies_each_string_separately() {
        let page = r#"{{< note >}} {"token": "example"}"#;
        let build_input = |token: &str| json!([page, json!({"token": token}).to_string(), page, {"token": token}, page]);
        assert_eq!(mask_and_parse(&build_input("hunter2")), build_input(MASK_MARKER));
    }

    #[test]
    fn mask_secret_fields_masks_whole_string_past_max_depth() {
        let input = nest_in_json(r#"{"password": "hunter2"}"#, MAX_DEPTH + 2);
        assert_eq!(mask_secret_fields(&input), Some(nest_in_json(MASK_MARKER, MAX_DEPTH + 1)));
    }

    #[test]
    fn mask_secret_fields_masks_secret_at_each_truncation_offset() {
        let input = r#"{"a":"{\"title\":\"\u00e9é\ud83e\udd80\\n\",\"token\":\"§\\\"§\u00e9§\"}"}"#;
        for (end, _) in input.char_indices() {
            let masked = mask_secret_fields(&input[..end]).unwrap_or_else(|| input[..end].into());
            assert!(!masked.contains('§'), "{masked}");
        }
    }

    #[test]
    fn mask_secret_fields_masks_truncated_value_to_end_of_input() {
        let masked = mask_secret_fields(r#"{"password":"trunc"#);
        assert_eq!(masked.as_deref(), Some(r#"{"password":"[secret masked]""#));
        let masked = mask_secret_fields(r#"{"data":"{\"password\":\"trunc"#);
        assert_eq!(masked.as_deref(), Some(r#"{"data":"{\"password\":\"[secret masked]"#));
    }

    #[test]
    fn mask_secret_fields_replaces_only_random_secret_at_each_nesting_depth() {
        const ALPHABET: [char; 10] = ['a', '"', '\\', ':', ',', '{', '}', '\n', 'é', '🦀'];
        let build_document = |password: &str, title: &str, depth: usize| {
            let innermost = json!({"before": title, "password": password, "title": title});
            (0..depth).fold(innermost, |nested, _| json!({"settings": nested.to_string()}))
        };
        let mut rng = fastrand::Rng::with_seed(2);
        let mut generate_text = || -> String {
            (0..rng.usize(1..12)).map(|_| ALPHABET[rng.usize(..ALPHABET.len())]).collect()
        };
        for _ in 0..500 {
            let password = generate_text();
            let title = generate_text();
            for depth in 0..=3 {
                let input = build_document(&password, &title, depth);
                let expected = build_document(MASK_MARKER, &title, depth);
                assert_eq!(mask_and_parse(&input), expected, "input: {input}");
            }
        }
    }
}
