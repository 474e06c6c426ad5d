//! Masks registered secrets in text, before the model or the journal sees it.

use aho_corasick::{AhoCorasick, MatchKind};
use parking_lot::RwLock;

use crate::util::secret_fields::mask_secret_fields;
use crate::util::text::MASK_MARKER;

/// Shorter values occur in ordinary text, where masking them would reveal them.
const MIN_SECRET_CHARS: usize = 6;

/// The secrets that the host has registered.
#[derive(Default)]
pub(crate) struct Secrets(RwLock<Option<SecretMatcher>>);

/// Why a secret cannot be registered. The message completes the phrase "the secret".
pub(crate) struct InvalidSecret(pub String);

struct SecretMatcher {
    /// Each secret in its raw, JSON-escaped and URL-encoded forms.
    forms: Vec<String>,
    automaton: AhoCorasick,
}

impl Secrets {
    /// Registers all of `secrets`, or none if one is invalid.
    pub(crate) fn add<'a>(
        &self,
        secrets: impl IntoIterator<Item = &'a str>,
    ) -> Result<(), InvalidSecret> {
        let mut matcher = self.0.write();
        let mut forms = matcher.as_ref().map(|matcher| matcher.forms.clone()).unwrap_or_default();
        for secret in secrets {
            let secret = secret.trim();
            if secret.chars().count() < MIN_SECRET_CHARS {
                let problem = format!("must have at least {MIN_SECRET_CHARS} characters");
                return Err(InvalidSecret(problem));
            }
            // Tool results are JSON, whose strings can contain nested JSON or URLs.
            let escaped = escape_json_string(secret);
            let query_encoded: String =
                url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
            let path_encoded = query_encoded.replace('+', "%20");
            forms.extend([
                escape_json_string(&escaped),
                escaped,
                query_encoded,
                path_encoded,
                secret.to_owned(),
            ]);
        }
        forms.sort_unstable();
        forms.dedup();
        if !forms.is_empty() {
            let automaton =
                AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&forms);
            let automaton = automaton.map_err(|error| InvalidSecret(error.to_string()))?;
            *matcher = Some(SecretMatcher { forms, automaton });
        }
        Ok(())
    }

    /// Masks registered secrets in `text`. Returns the original text if it changed.
    pub(crate) fn mask(&self, text: &mut String) -> Option<String> {
        let matcher = self.0.read();
        let matcher = matcher.as_ref()?;
        matcher.automaton.is_match(text.as_str()).then(|| {
            let mut masked = String::with_capacity(text.len());
            matcher.automaton.replace_all_with(text, &mut masked, |_, _, output| {
                output.push_str(MASK_MARKER);
                true
            });
            std::mem::replace(text, masked)
        })
    }

    pub(crate) fn to_masked(&self, text: impl Into<String>) -> String {
        let mut text = text.into();
        self.mask(&mut text);
        text
    }

    /// Masks registered secrets and the values of secret-named fields in `json`. Returns the
    /// original text if it changed.
    pub(crate) fn mask_json(&self, json: &mut String) -> Option<String> {
        let original = mask_secret_fields(json).map(|masked| std::mem::replace(json, masked));
        let partly_masked = self.mask(json);
        original.or(partly_masked)
    }

    /// The number of encoded forms, which increases with each new secret.
    pub(crate) fn count_forms(&self) -> usize {
        self.0.read().as_ref().map_or(0, |matcher| matcher.forms.len())
    }

    pub(crate) fn is_found_in(&self, text: &str) -> bool {
        self.0.read().as_ref().is_some_and(|matcher| matcher.automaton.is_match(text))
    }

    /// Masks registered secrets in every string value of `target`.
    pub(crate) fn mask_all<T: serde::Serialize + serde::de::DeserializeOwned>(
        &self,
        target: &mut T,
    ) {
        if self.0.read().is_some()
            && let Ok(mut value) = serde_json::to_value(&*target)
        {
            self.mask_strings(&mut value);
            if let Ok(masked) = serde_json::from_value(value) {
                *target = masked;
            }
        }
    }

    fn mask_strings(&self, value: &mut serde_json::Value) {
        use serde_json::Value::{Array, Object, String};
        match value {
            String(text) => drop(self.mask(text)),
            Array(items) => items.iter_mut().for_each(|item| self.mask_strings(item)),
            Object(fields) => fields.values_mut().for_each(|item| self.mask_strings(item)),
            _ => {}
        }
    }
}

fn escape_json_string(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn register_secrets(values: &[&str]) -> Secrets {
        let secrets = Secrets::default();
        if let Err(InvalidSecret(problem)) = secrets.add(values.iter().copied()) {
            panic!("`Secrets::add` rejected {values:?}: {problem}");
        }
        secrets
    }

    #[test]
    fn add_rejects_whole_batch_if_one_secret_is_too_short() {
        let secrets = register_secrets(&["ééééé1"]);
        for short_secret in ["", "12345", "  12345  ", "ééééé"] {
            let problem = secrets.add(["valid-secret", short_secret]).err().map(|error| error.0);
            assert_eq!(problem.as_deref(), Some("must have at least 6 characters"));
        }
        assert!(!secrets.is_found_in("valid-secret"));
        assert!(secrets.is_found_in("ééééé1"));
    }

    #[test]
    fn count_forms_increases_only_for_new_secret() {
        let secrets = register_secrets(&["secret-1"]);
        assert_eq!(secrets.count_forms(), 1);
        assert!(secrets.add([" secret-1\n"]).is_ok());
        assert_eq!(secrets.count_forms(), 1);
        assert!(secrets.add(["secret-2"]).is_ok());
        assert_eq!(secrets.count_forms(), 2);
    }

    #[test]
    fn mask_replaces_every_occurrence_and_returns_original() {
        let mut text = String::from("secret-1, secret-2, secret-1");
        let original = register_secrets(&["secret-1", "secret-2"]).mask(&mut text);
        assert_eq!(original.as_deref(), Some("secret-1, secret-2, secret-1"));
        assert_eq!(text, "[secret masked], [secret masked], [secret masked]");
    }

    #[test]
    fn mask_leaves_text_without_secret_unchanged() {
        for secrets in [Secrets::default(), register_secrets(&["secret-1"])] {
            let mut text = String::from("secret-2");
            assert_eq!(secrets.mask(&mut text), None);
            assert_eq!(text, "secret-2");
        }
    }

    #[test]
    fn to_masked_prefers_longest_match() {
        let secrets = register_secrets(&["secret", "secret-suffix"]);
        assert_eq!(secrets.to_masked("secret-suffix"), MASK_MARKER);
    }

    #[test]
    fn to_masked_replaces_json_escaped_and_url_encoded_forms() {
        let secrets = register_secrets(&[r#"a"b c/d"#]);
        for form in [r#"a"b c/d"#, r#"a\"b c/d"#, r#"a\\\"b c/d"#, "a%22b+c%2Fd", "a%22b%20c%2Fd"] {
            assert_eq!(secrets.to_masked(form), MASK_MARKER, "form: {form}");
        }
    }

    #[test]
    fn mask_json_masks_fields_and_secrets_and_returns_unmasked_original() {
        let input = r#"{"token":"unregistered","note":"secret-1"}"#;
        let mut json = input.to_owned();
        assert_eq!(register_secrets(&["secret-1"]).mask_json(&mut json).as_deref(), Some(input));
        assert_eq!(json, r#"{"token":"[secret masked]","note":"[secret masked]"}"#);
    }

    #[test]
    fn mask_all_masks_nested_string_values() {
        let mut value = json!({"items": [{"text": "a secret-1"}, 7, null]});
        register_secrets(&["secret-1"]).mask_all(&mut value);
        assert_eq!(value, json!({"items": [{"text": "a [secret masked]"}, 7, null]}));
    }

    #[test]
    fn to_masked_replaces_random_secret_at_each_json_nesting_depth() {
        const ALPHABET: [char; 10] = ['a', '7', '"', '\\', '\n', ' ', '+', '%', 'é', '🦀'];
        let nest_in_json = |text: &str, depth: usize| {
            (0..depth).fold(format!("<{text}>"), |nested, _| Value::from(nested).to_string())
        };
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let infix: String =
                (0..rng.usize(4..20)).map(|_| ALPHABET[rng.usize(..ALPHABET.len())]).collect();
            let secret = format!("K{infix}Z");
            let secrets = register_secrets(&[&secret]);
            for depth in 0..=2 {
                let masked = secrets.to_masked(nest_in_json(&secret, depth));
                assert_eq!(masked, nest_in_json(MASK_MARKER, depth), "secret: {secret:?}");
            }
        }
    }
}
