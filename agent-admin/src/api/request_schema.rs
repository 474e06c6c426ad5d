//! The query parameters and body fields that a route accepts. The route table checks every request
//! against them before its handler runs.

use std::collections::HashSet;

use http::request::Parts;
use serde_json::{Value, json};

use super::deserialize::parse_object;
use super::known_fields::check_fields;
use super::problem::Problem;

/// Derived from the route's OpenAPI description, so a route accepts exactly what it documents.
pub(super) struct RequestSchema {
    query_parameters: Vec<String>,
    body_schema: Value,
}

impl RequestSchema {
    /// Without a `body_schema`, the body must be empty or `{}`.
    pub(super) fn new(query_parameters: Vec<String>, body_schema: Option<Value>) -> Self {
        let body_schema = body_schema.unwrap_or_else(|| json!({"additionalProperties": false}));
        Self { query_parameters, body_schema }
    }

    /// Rejects unknown and repeated query parameters, except those in `host_parameters`.
    pub(super) fn check_query(
        &self,
        head: &Parts,
        host_parameters: &[String],
    ) -> Result<(), Problem> {
        let mut seen_names = HashSet::new();
        for (name, _) in form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()) {
            let is_listed_in = |names: &[String]| names.iter().any(|listed| *listed == name);
            if is_listed_in(&self.query_parameters) {
                if !seen_names.insert(name.clone()) {
                    return Err(Problem::invalid(&name, "is given twice"));
                }
            } else if !is_listed_in(host_parameters) {
                let accepted = match self.query_parameters.as_slice() {
                    [] => "none".to_owned(),
                    names => format!("`{}`", names.join("`, `")),
                };
                let reason = format!("is not a known query parameter; this route takes {accepted}");
                return Err(Problem::invalid(&name, reason));
            }
        }
        Ok(())
    }

    /// Rejects a body that is not one JSON object, or that has unknown or repeated fields.
    pub(super) fn check_body(&self, body: &[u8]) -> Result<(), Problem> {
        if body.is_empty() { Ok(()) } else { check_fields(&self.body_schema, parse_object(body)?) }
    }
}
