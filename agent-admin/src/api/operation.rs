//! The OpenAPI description of one route, and the request schema derived from it.

use http::StatusCode;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use super::known_fields::close_objects;
use super::request_schema::RequestSchema;
use super::response::JSON;

/// One route's OpenAPI operation, to which its input and output types add.
pub(super) struct Operation<'a> {
    pub value: Value,
    pub parameters: Vec<Value>,
    pub inputs: &'a mut SchemaGenerator,
    pub outputs: &'a mut SchemaGenerator,
}

impl Operation<'_> {
    pub(super) fn add_query_parameters<T: JsonSchema>(&mut self) {
        let schema = T::json_schema(self.inputs).to_value();
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let required =
                schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            let parameter = json!({"name": name, "in": "query", "required": required, "schema": remove_null(field)});
            self.parameters.push(parameter);
        }
    }

    pub(super) fn add_header_parameter(&mut self, name: &str, schema: Value) {
        self.parameters.push(json!({"name": name, "in": "header", "schema": schema}));
    }

    pub(super) fn set_request_body<T: JsonSchema>(&mut self) {
        let required = T::json_schema(self.inputs).get("required").is_some();
        let schema = self.inputs.subschema_for::<T>();
        self.value["requestBody"] =
            json!({"required": required, "content": {JSON: {"schema": schema}}});
    }

    pub(super) fn add_json_response<T: JsonSchema>(
        &mut self,
        status: StatusCode,
        description: &str,
    ) {
        let content = json!({JSON: {"schema": self.outputs.subschema_for::<T>()}});
        self.value["responses"][status.as_str()] =
            json!({"description": description, "content": content});
    }

    pub(super) fn add_no_content_response(&mut self) {
        self.value["responses"]["204"] = json!({"description": "Done"});
    }

    /// Adds a response of server-sent events whose data is a `T`.
    pub(super) fn add_event_stream_response<T: JsonSchema>(&mut self, description: &str) {
        let data = self.outputs.subschema_for::<T>();
        let data = json!({"type": "string", "contentMediaType": JSON, "contentSchema": data});
        let event =
            json!({"type": "object", "properties": {"id": {"type": "string"}, "data": data}});
        let content = json!({"text/event-stream": {"schema": event}});
        self.value["responses"]["200"] = json!({"description": description, "content": content});
    }
}

/// Removes `null` from a parameter's schema: a query string omits an optional parameter instead.
fn remove_null(schema: &Value) -> Value {
    let mut schema = schema.clone();
    let Some(fields) = schema.as_object_mut() else { return schema };
    fields.retain(|name, value| name != "default" || !value.is_null());
    for choices in fields.values_mut().filter_map(Value::as_array_mut) {
        choices.retain(|choice| !choice.is_null() && *choice != "null" && choice["type"] != "null");
    }
    schema
}

/// Collects the query parameters and the body that `describe_input` declares.
pub(super) fn build_request_schema(describe_input: fn(&mut Operation<'_>)) -> RequestSchema {
    let settings = SchemaSettings::draft2020_12();
    let mut inputs = settings.for_deserialize().with_transform(close_objects).into_generator();
    let mut operation = Operation {
        value: json!({}),
        parameters: Vec::new(),
        inputs: &mut inputs,
        outputs: &mut SchemaGenerator::default(),
    };
    describe_input(&mut operation);
    let query_parameters = operation
        .parameters
        .iter()
        .filter(|parameter| parameter["in"] == "query")
        .filter_map(|parameter| parameter["name"].as_str().map(str::to_owned))
        .collect();
    let body_schema = operation.value["requestBody"]["content"][JSON].get("schema").cloned();
    let definitions = inputs.take_definitions(true);
    let body_schema = body_schema.map(|schema| json!({"allOf": [schema], "$defs": definitions}));
    RequestSchema::new(query_parameters, body_schema)
}
