//! MCP tool definitions, and validation of arguments against their schemas.

use rmcp::model::{Tool, ToolAnnotations};
use serde_json::Value;
use site_agent_core::{Risk, ToolInfo};

use crate::api::known_fields::check_fields;
use crate::api::problem::Problem;

pub(super) fn build_host_tool(tool: ToolInfo) -> Tool {
    let annotations =
        build_annotations(tool.risk).open_world(tool.third_party || tool.sends_off_site);
    let mut schema = into_object(tool.schema);
    // A derived schema of a struct without fields has only a `title`. A bare `"type": "object"`
    // from `Tool::from_schema` declares free-form arguments.
    let lists_fields = schema.contains_key("properties")
        || schema.contains_key("title") && schema.get("type").is_some_and(|name| name == "object");
    let is_extended = ["$ref", "allOf", "unevaluatedProperties"]
        .iter()
        .any(|keyword| schema.contains_key(*keyword));
    if lists_fields && !is_extended {
        schema.entry("additionalProperties").or_insert(false.into());
    }
    Tool::new(tool.name, tool.description, schema).annotate(annotations)
}

/// Rejects fields of `arguments` that the input schema of `tool` does not declare.
pub(super) fn check_arguments(tool: &Tool, arguments: &Value) -> Result<(), Problem> {
    let json = serde_json::value::to_raw_value(arguments)
        .map_err(|error| Problem::invalid("arguments", format!("cannot be serialized: {error}")))?;
    check_fields(&Value::Object(tool.input_schema.as_ref().clone()), &json)
}

pub(super) fn build_annotations(risk: Risk) -> ToolAnnotations {
    ToolAnnotations::new().read_only(risk == Risk::Read).destructive(risk == Risk::Live)
}

pub(super) fn into_object(schema: Value) -> serde_json::Map<String, Value> {
    if let Value::Object(fields) = schema { fields } else { Default::default() }
}
