//! Request extractors. Each one parses itself from a request and describes itself for OpenAPI. The
//! route table rejects whatever that description omits.

use http::request::Parts;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::deserialize::deserialize_with_path;
use super::operation::Operation;
use super::problem::Problem;

pub(super) trait Input: Sized {
    fn read(head: &Parts, body: &[u8]) -> Result<Self, Problem>;

    fn describe(operation: &mut Operation<'_>);
}

impl Input for () {
    fn read(_: &Parts, _: &[u8]) -> Result<Self, Problem> {
        Ok(())
    }

    fn describe(_: &mut Operation<'_>) {}
}

impl<A: Input, B: Input> Input for (A, B) {
    fn read(head: &Parts, body: &[u8]) -> Result<Self, Problem> {
        Ok((A::read(head, body)?, B::read(head, body)?))
    }

    fn describe(operation: &mut Operation<'_>) {
        A::describe(operation);
        B::describe(operation);
    }
}

/// The query parameters. An empty value, as HTML forms send it, is treated as absent.
pub(super) struct Query<T>(pub T);

impl<T: DeserializeOwned + JsonSchema> Input for Query<T> {
    fn read(head: &Parts, _: &[u8]) -> Result<Self, Problem> {
        let pairs = head.uri.query().unwrap_or_default().split('&');
        let non_empty_pairs =
            pairs.filter(|pair| pair.split_once('=').is_some_and(|(_, value)| !value.is_empty()));
        let query = Vec::from_iter(non_empty_pairs).join("&");
        let pairs = form_urlencoded::parse(query.as_bytes());
        deserialize_with_path(serde_urlencoded::Deserializer::new(pairs)).map(Self)
    }

    fn describe(operation: &mut Operation<'_>) {
        operation.add_query_parameters::<T>();
    }
}

/// A JSON object. As input, a field that the schema of `T` lacks is rejected, since a misspelled
/// field would otherwise be saved as its default. A type of an external protocol opts out with
/// `additionalProperties: true`.
pub(super) struct Json<T>(pub T);

impl<T: DeserializeOwned + JsonSchema> Input for Json<T> {
    fn read(_: &Parts, body: &[u8]) -> Result<Self, Problem> {
        // `RequestSchema::check_body` has verified that a non-empty body is one JSON object.
        let body = if body.is_empty() { b"{}" } else { body };
        deserialize_with_path(&mut serde_json::Deserializer::from_slice(body)).map(Self)
    }

    fn describe(operation: &mut Operation<'_>) {
        operation.set_request_body::<T>();
    }
}
