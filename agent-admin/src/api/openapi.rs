//! The OpenAPI document, generated from the handlers' types.

use http::Method;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::known_fields::close_objects;
use super::operation::Operation;
use super::problem::{self, Problem};
use super::table::{Route, RouteTable};

const SCHEMAS_PATH: &str = "/components/schemas/";
/// The temporary prefix of references to input schemas. A type has two schemas, because a field
/// with a default is optional in a request and required in a response.
const INPUTS_PATH: &str = "/inputs/";

pub(super) fn build_document(table: &RouteTable) -> Value {
    let build_settings = |path: &'static str| {
        SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = path.into())
    };
    let mut inputs = build_settings(INPUTS_PATH)
        .for_deserialize()
        .with_transform(close_objects)
        .into_generator();
    let mut outputs = build_settings(SCHEMAS_PATH).for_serialize().into_generator();
    let mut paths = json!({});
    for route in &table.routes {
        let Some(describe) = route.describe else { continue };
        let value = build_base_operation(route);
        let parameters = list_path_parameters(route.path);
        let mut operation =
            Operation { value, parameters, inputs: &mut inputs, outputs: &mut outputs };
        describe(&mut operation);
        operation.value["parameters"] = operation.parameters.into();
        paths[route.path][route.method.as_str().to_ascii_lowercase()] = operation.value;
    }
    let problem = json!({problem::MEDIA_TYPE: {"schema": outputs.subschema_for::<Problem>()}});
    let mut schemas: Map<_, _> = outputs.take_definitions(true);
    schemas.extend(
        inputs.take_definitions(true).into_iter().map(|(name, schema)| (name + "Input", schema)),
    );
    let mut document = json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Site agents",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Sign-in is the host's: its session cookie, or a bearer token. \
                Unknown and repeated query parameters and body fields are refused with 422.",
        },
        "servers": [{"url": ".", "description": "Where this document is served"}],
        "security": [{"host": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "responses": {"Problem": {"description": "An RFC 9457 problem", "content": problem}},
            "securitySchemes": {"host": {"type": "http", "scheme": "bearer"}},
        },
    });
    rewrite_input_references(&mut document);
    document
}

fn build_base_operation(route: &Route) -> Value {
    let mut error_statuses = vec!["401", "403", "404", "409", "422", "429", "503"];
    if route.method != Method::GET {
        error_statuses.extend(["400", "413", "415"]);
    }
    let problem = |status: &str| (status.into(), json!({"$ref": "#/components/responses/Problem"}));
    json!({
        "operationId": route.operation_id,
        "summary": route.summary,
        "tags": [route.path.split('/').nth(1)],
        "responses": Map::from_iter(error_statuses.into_iter().map(problem)),
    })
}

fn list_path_parameters(path: &str) -> Vec<Value> {
    let names = path.split('/').filter_map(|part| part.strip_circumfix('{', '}'));
    let schema = json!({"type": "string", "minLength": 1});
    names
        .map(|name| json!({"name": name, "in": "path", "required": true, "schema": schema}))
        .collect()
}

fn rewrite_input_references(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Some(name) =
                text.strip_prefix('#').and_then(|path| path.strip_prefix(INPUTS_PATH))
            {
                *text = format!("#{SCHEMAS_PATH}{name}Input");
            }
        }
        Value::Array(items) => items.iter_mut().for_each(rewrite_input_references),
        Value::Object(fields) => fields.values_mut().for_each(rewrite_input_references),
        _ => {}
    }
}
