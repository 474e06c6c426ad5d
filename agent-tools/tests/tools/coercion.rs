//! Arguments of another JSON type than the schema declares.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use site_agent_tools::engine::BoundTool;
use site_agent_tools::{Context, Tool};

/// Returns the arguments that `tool` received, which its label holds.
fn prepare_arguments(tool: &BoundTool, arguments: &str) -> Result<Value, String> {
    Ok(serde_json::from_str(&tool.prepare(arguments)?.label().unwrap()).unwrap())
}

fn coerce_property(schema: &Value, json: &str) -> Result<Value, String> {
    let schema = json!({"type": "object", "properties": {"value": schema}});
    let tool = Tool::from_schema("tool", schema, async |_: Context<()>, _: Value| Ok(()));
    let tool = BoundTool::new(tool.label(Value::to_string).into(), Arc::new(())).unwrap();
    Ok(prepare_arguments(&tool, &format!(r#" {{"value": {json} }} "#))?["value"].take())
}

fn build_list_schema(item_type: &str) -> Value {
    json!({"type": "array", "items": {"type": item_type}})
}

#[test]
fn prepare_coerces_unambiguous_values() {
    for (schema, json, expected) in [
        (json!({"type": "string"}), "1", json!("1")),
        (json!({"type": "string"}), "1.10", json!("1.10")),
        (json!({"type": "string"}), "123456789012345678901234", json!("123456789012345678901234")),
        (json!({"type": "string"}), "true", json!("true")),
        (json!({"type": "string"}), r#"["a"]"#, json!("a")),
        (json!({"type": ["integer", "null"]}), r#"" 6 ""#, json!(6)),
        (json!({"type": "integer"}), r#""60.0""#, json!(60)),
        (json!({"type": "integer"}), r#""18446744073709551615""#, json!(u64::MAX)),
        (json!({"type": "number"}), r#""-0.250""#, json!(-0.25)),
        (json!({"type": "boolean"}), r#""False""#, json!(false)),
        (json!({"enum": [1, 2]}), r#""2""#, json!(2)),
        (json!({"type": "object"}), r#""{\"a\": \"\\u00e9\\n\"}""#, json!({"a": "é\n"})),
        (json!({"additionalProperties": {"type": "string"}}), r#"{"a": 1}"#, json!({"a": "1"})),
        (build_list_schema("string"), r#""/a""#, json!(["/a"])),
        (build_list_schema("string"), r#""[\"a\", 1.50]""#, json!(["a", "1.50"])),
        (build_list_schema("integer"), r#""7""#, json!([7])),
        (build_list_schema("object"), r#""{\"a\": 1}""#, json!([{"a": 1}])),
        (json!({"prefixItems": [{"type": "string"}, {}]}), "[1, 2]", json!(["1", 2])),
        (json!({"allOf": [{"type": "integer"}, {"minimum": 1}]}), r#""3""#, json!(3)),
        (json!({"oneOf": [{"type": "integer"}, {"type": "boolean"}]}), r#""3""#, json!(3)),
    ] {
        assert_eq!(coerce_property(&schema, json), Ok(expected), "{json} as {schema}");
    }
}

#[test]
fn prepare_rejects_lossy_and_ambiguous_values() {
    for (schema, json) in [
        (json!({"type": "string"}), "null"),
        (json!({"type": "string"}), "1e3"),
        (json!({"type": "string"}), r#"{"a": 1}"#),
        (json!({"type": "string"}), r#"["a", "b"]"#),
        (json!({"type": "integer"}), r#""1.5""#),
        (json!({"type": "integer"}), r#""007""#),
        (json!({"type": "integer"}), r#""1,000""#),
        (json!({"type": "integer"}), r#""18446744073709551616""#),
        (json!({"type": "integer"}), "true"),
        (json!({"type": "integer", "maximum": 5}), r#""6""#),
        (json!({"type": "number"}), r#""0.12345678901234567890123""#),
        (json!({"type": "number"}), r#""NaN""#),
        (json!({"type": "boolean"}), "1"),
        (json!({"type": "boolean"}), r#""yes""#),
        (build_list_schema("string"), r#""a, b""#),
        (build_list_schema("string"), r#""""#),
        (build_list_schema("string"), r#""[\"a\"""#),
        (build_list_schema("string"), "false"),
        (build_list_schema("object"), "{}"),
        (json!({"anyOf": [{"type": "integer"}, build_list_schema("string")]}), r#""5""#),
    ] {
        let error = coerce_property(&schema, json).unwrap_err();
        assert!(error.contains("`value`"), "{json} as {schema}: {error}");
    }
}

#[test]
fn prepare_does_not_decode_escapes_that_hide_a_mask_marker_or_url() {
    let schema = build_list_schema("string");
    for inner in
        [r#"["\u005bsecret masked]"]"#, r#"["[result\u0020cut:"]"#, r#"["https:\/\/a.test"]"#]
    {
        let error = coerce_property(&schema, &json!(inner).to_string()).unwrap_err();
        assert!(error.contains("`value`"), "{inner}: {error}");
    }
    let escaped_backslash = json!(r#"["\\/ \\u0041"]"#).to_string();
    assert_eq!(coerce_property(&schema, &escaped_backslash), Ok(json!([r"\/ \u0041"])));
}

#[test]
fn prepare_survives_deeply_nested_json_in_a_string() {
    let nested = json!("[".repeat(100_000) + &"]".repeat(100_000)).to_string();
    for schema in [json!({"type": "array"}), build_list_schema("string"), json!({"type": "object"})]
    {
        let error = coerce_property(&schema, &nested).unwrap_err();
        assert!(error.starts_with("The arguments"), "{schema}: {error}");
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    revision: String,
    steps: Vec<Step>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "op", deny_unknown_fields)]
enum Step {
    Resize { value: u64, sizes: Option<Vec<i32>> },
    Rename { value: String, is_draft: bool },
}

fn bind_typed_tool() -> BoundTool {
    let tool = Tool::read("tool", async |_: Context<()>, _: Arguments| Ok(()));
    let tool = tool.label(|arguments| json!(arguments).to_string());
    BoundTool::new(tool.into(), Arc::new(())).unwrap()
}

#[test]
fn prepare_reports_only_the_errors_that_coercion_leaves() {
    let tool = bind_typed_tool();
    let error = prepare_arguments(&tool, r#"{"revision": 1, "steps": "[]", "x": 1}"#).unwrap_err();
    assert!(error.contains("'x'") && !error.contains("revision"), "{error}");
    let duplicate = r#"{"revision": 1, "revision": 2, "steps": []}"#;
    assert!(prepare_arguments(&tool, duplicate).unwrap_err().contains("duplicate field"));
}

/// Randomly replaces nested values with another type that denotes the same value.
fn change_types(value: &Value, rng: &mut fastrand::Rng) -> Value {
    let changed = match value {
        Value::Null => return Value::Null,
        Value::String(text) => {
            return text
                .parse::<u64>()
                .ok()
                .filter(|_| rng.bool())
                .map_or(json!(text), Value::from);
        }
        Value::Array(items) if items.len() == 1 && rng.bool() => {
            return change_types(&items[0], rng);
        }
        Value::Array(items) => items.iter().map(|item| change_types(item, rng)).collect(),
        Value::Object(properties) => {
            properties.iter().map(|(name, value)| (name, change_types(value, rng))).collect()
        }
        scalar => scalar.clone(),
    };
    if rng.bool() { json!(changed.to_string()) } else { changed }
}

#[test]
fn prepare_recovers_typed_arguments_at_any_depth() {
    let tool = bind_typed_tool();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let steps = (0..rng.usize(..4)).map(|_| {
            if rng.bool() {
                return Step::Rename { value: rng.u64(..).to_string(), is_draft: rng.bool() };
            }
            let sizes = rng.bool().then(|| (0..rng.usize(..3)).map(|_| rng.i32(..)).collect());
            Step::Resize { value: rng.u64(..), sizes }
        });
        let expected = json!(Arguments { steps: steps.collect(), revision: "12".into() });
        let sent = json!({
            "revision": change_types(&expected["revision"], &mut rng),
            "steps": change_types(&expected["steps"], &mut rng),
        });
        assert_eq!(prepare_arguments(&tool, &sent.to_string()), Ok(expected), "{sent}");
    }
}
