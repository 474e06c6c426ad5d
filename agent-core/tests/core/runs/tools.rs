//! Tool definitions, arguments and context.

use crate::fixture::*;

/// Find pages.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct FindArguments {
    #[schemars(length(min = 2))]
    words: String,
    filters: Option<Vec<Filter>>,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Filter {
    since: chrono::NaiveDate,
    limit: u8,
}

fn create_find_tool() -> Tool<FakeHost, FindArguments> {
    let handler = |_: ToolContext, args: FindArguments| async move {
        let filters = args.filters.iter().flatten().map(|filter| (filter.since, filter.limit));
        Ok(filters.collect::<Vec<_>>())
    };
    Tool::read("find", handler)
        .permission("content.read")
        .label(|args| format!("Finding {}", args.words))
}

#[tokio::test(start_paused = true)]
async fn typed_arguments_are_validated_against_original_schema() {
    let build_arguments =
        |since, limit| json!({"words": "map", "filters": [{"since": since, "limit": limit}]});
    for (arguments, status, expected_text) in [
        (build_arguments("2027-01-02", 5), StepStatus::Done, r#"[["2027-01-02",5]]"#),
        (json!({"words": "map", "filters": null}), StepStatus::Done, "[]"),
        (build_arguments("2027-01-02", 256), StepStatus::Failed, "filters.0.limit"),
        (build_arguments("last week", 5), StepStatus::Failed, "since"),
        (json!({"words": "m"}), StepStatus::Failed, "`words`"),
        (json!({"words": "map", "colour": 1}), StepStatus::Failed, "colour"),
    ] {
        let (_, steps) =
            run_script(create_builder(script_call("find", arguments)).tool(create_find_tool()))
                .await;
        assert_step(&steps[0], status, expected_text);
        assert_eq!(steps[0].label == "Finding map", status == StepStatus::Done);
    }
}

#[tokio::test(start_paused = true)]
async fn runtime_schema_is_enforced_on_duplicate_and_escaped_fields() {
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer", "maximum": 9}}});
    let tool =
        Tool::from_schema("count", schema, |_: ToolContext, args: Value| async move { Ok(args) });
    let calls = [r#"{"n": 9}"#, r#"{"n": 10}"#, r#"{"n": 1, "n": 10}"#, r#"{"\u006e": 10}"#];
    let turn = calls.iter().fold(Turn::default(), |turn, call| turn.and_call("count", call));
    let tool = tool.risk(Risk::Read).permission("content.read");
    let (_, steps) = run_script(create_builder(script_turn(turn)).tool(tool)).await;
    assert_step(&steps[0], StepStatus::Done, r#"{"n":9}"#);
    for step in &steps[1..4] {
        assert_step(step, StepStatus::Failed, "`n`");
    }
}

#[tokio::test(start_paused = true)]
async fn tool_names_are_normalized_for_provider_apis() {
    let build_long_name = |suffix| format!("{}{suffix}", "x".repeat(70));
    let names = ["seo.check/é".into(), "404s".into(), build_long_name("a"), build_long_name("b")];
    let model = script_call("seo_check__", "{}");
    let tools = names.iter().map(|name| create_constant_tool(name, json!(name)));
    let (_, steps) = run_script(create_builder(model.clone()).tools(tools)).await;
    assert_step(&steps[0], StepStatus::Done, "seo.check/é");
    let offered = &model.seen()[0].tools[5..];
    assert_eq!(offered[..2], ["seo_check__", "_404s"]);
    assert!(offered[2].len() == 64 && offered[3].len() == 64 && offered[2] != offered[3]);
}

#[test]
fn build_rejects_invalid_tool_definitions() {
    let create_tool =
        |schema| Tool::from_schema("odd", schema, |_: ToolContext, _: Value| async { Ok(()) });
    for (tool, expected_text) in [
        (create_constant_tool("read.page", json!(1)), "`read_page` and `read.page`"),
        (create_constant_tool("", json!(1)), "empty name"),
        (create_constant_tool("again", json!(1)).submits_drafts(), "`submit_page` and `again`"),
        (create_tool(json!({"type": "objekt"})), "`odd` cannot be used: it is not a valid"),
        (create_tool(json!({"type": "array"})), "plain object"),
        (create_tool(json!({"properties": {"a": {"$ref": "#"}}})), "contains itself"),
    ] {
        assert_setup_error(create_builder(Script::new()).tool(tool).build(), expected_text);
    }
}

#[test]
fn tools_lists_tool_info() {
    let tools = create_builder(Script::new())
        .tool(create_find_tool().action("read"))
        .build()
        .unwrap()
        .tools();
    let tool = tools.iter().find(|tool| tool.name == "find");
    let expected = json!({
        "name": "find", "description": "Find pages.", "action": "read",
        "permission": "content.read", "risk": "read", "third_party": false,
        "proposes": false, "sends_off_site": false, "schema": tool.unwrap().schema,
    });
    assert_eq!(json!(tool), expected);
    assert_eq!(expected["schema"]["type"], "object");
}

#[tokio::test(start_paused = true)]
async fn context_exposes_call_details_and_updates_label() {
    let tool = create_read_tool("who", |cx: ToolContext, _: Value| async move {
        cx.label("Reading 42 published pages");
        let has_idempotency_key = cx.idempotency().is_some();
        Ok(json!([
            cx.site(),
            cx.run(),
            cx.actor(),
            cx.on_behalf_of(),
            cx.now(),
            has_idempotency_key
        ]))
    });
    let now = "2027-03-14T07:30:00Z";
    let (run, steps) =
        run_script(create_builder(script_call("who", "{}")).tool(tool).clock(FakeClock::at(now)))
            .await;
    let expected = json!(["main", run.id, AGENT_USER, ["editor"], now, false]);
    assert_eq!(steps[0].output, expected.to_string());
    assert_eq!(steps[0].label, "Reading 42 published pages");
}

#[tokio::test(start_paused = true)]
async fn idempotent_write_is_retried_with_same_key_and_next_call_gets_new_key() {
    let log = CallLog::default();
    let keys = log.clone();
    let put = create_read_tool("put", move |cx: ToolContext, _: Value| {
        let Idempotency { key, digest } = cx.idempotency().unwrap();
        keys.push(format!("{key} {digest}"));
        let is_first_call = keys.entries().len() == 1;
        async move { if is_first_call { Err(ToolError::outcome_unknown("lost")) } else { Ok("stored") } }
    });
    let model = script_turn(Turn::call("put", "{}").and_call("put", "{}"));
    let (_, steps) =
        run_script(create_builder(model).tool(put.risk(Risk::Draft).idempotent())).await;
    assert_eq!(get_statuses(&steps), [StepStatus::Done; 2]);
    let keys = log.entries();
    assert!(keys.len() == 3 && keys[0] == keys[1] && keys[1] != keys[2], "{keys:?}");
}
