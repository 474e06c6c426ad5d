//! The kinds of event that a host declares.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::util::text::truncate_chars;

type Filter = Map<String, Value>;

type Matcher = dyn Fn(&Filter, &Value) -> bool + Send + Sync;

/// Something that happens in the host and can start an agent. Register it with
/// [`Builder::event`](crate::Builder::event).
///
/// With a [matcher](Self::matcher) of its own it is a new kind of trigger:
///
/// ```
/// use site_agent_core::EventKind;
///
/// let mail = EventKind::new("mail.received", "An e-mail arrives", "mail.read")
///     .fields(["from_domain"])
///     .matcher(|filter, mail| {
///         let domain = mail["from"].as_str().and_then(|from| from.rsplit('@').next());
///         filter.get("from_domain").is_none_or(|expected| expected.as_str() == domain)
///     });
/// assert_eq!(mail.fields, ["from_domain"]);
/// ```
#[derive(Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct EventKind {
    /// Its name, such as `page.published`.
    pub name: String,
    /// What happens, for a settings page.
    pub description: String,
    /// The host's permission to read the payload. The agent and the trigger's owner must hold it
    /// on the event's target, and so must anyone who is sent the result.
    pub permission: String,
    /// The fields that a trigger can filter by.
    pub fields: Vec<String>,
    #[serde(skip)]
    matcher: Option<Arc<Matcher>>,
}

impl EventKind {
    /// A kind with no fields to filter by.
    pub fn new(name: &str, description: &str, permission: &str) -> Self {
        let [name, description, permission] = [name, description, permission].map(str::to_owned);
        Self { name, description, permission, fields: Vec::new(), matcher: None }
    }

    /// Sets [`fields`](Self::fields).
    pub fn fields(self, fields: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { fields: fields.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets a predicate that matches a trigger's filter against a payload, replacing the default
    /// field comparison.
    pub fn matcher(
        self,
        matches: impl Fn(&Map<String, Value>, &Value) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { matcher: Some(Arc::new(matches)), ..self }
    }

    /// Rejects a `filter` on an undeclared field. The error completes the phrase "a trigger,
    /// which".
    pub(crate) fn validate_filter(&self, filter: &Filter) -> Result<(), String> {
        let Some(field) = filter.keys().find(|field| !self.fields.contains(field)) else {
            return Ok(());
        };
        let field = truncate_chars(field, 80);
        let fields = &self.fields;
        Err(format!("filters by `{field}`; the fields of `{}` are {fields:?}", self.name))
    }

    pub(crate) fn matches_payload(&self, filter: &Filter, payload: &Value) -> bool {
        match &self.matcher {
            Some(matches) => {
                catch_unwind(AssertUnwindSafe(|| matches(filter, payload))).unwrap_or(false)
            }
            None => filter
                .iter()
                .all(|(field, expected)| matches_filter_value(expected, &payload[field])),
        }
    }
}

impl std::fmt::Debug for EventKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("EventKind").field(&self.name).finish()
    }
}

/// Compares values as trimmed, lowercased text, since a form submits a string where the payload has
/// a number.
fn matches_filter_value(expected: &Value, actual: &Value) -> bool {
    let to_text =
        |value: &Value| value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into());
    match (expected, actual) {
        (Value::Array(choices), _) => {
            choices.iter().any(|choice| matches_filter_value(choice, actual))
        }
        (_, Value::Array(values)) => {
            values.iter().any(|value| matches_filter_value(expected, value))
        }
        (_, Value::Null) => expected.is_null(),
        _ => {
            let expected = to_text(expected).to_lowercase();
            let actual = to_text(actual).to_lowercase();
            expected
                .strip_suffix('*')
                .map_or(expected == actual, |prefix| actual.starts_with(prefix))
        }
    }
}
