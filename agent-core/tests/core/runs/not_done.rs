//! `RunResult::not_done`, the final turn at a limit, and tool calls written as text.

use crate::fixture::*;

fn list_not_done(run: &Run) -> Vec<(&str, Option<&str>)> {
    run.result.not_done.iter().map(|call| (call.tool.as_str(), call.target.as_deref())).collect()
}

fn create_draft_arguments(index: usize) -> Value {
    json!({"path": format!("/{index}"), "body": "Text"})
}

#[tokio::test(start_paused = true)]
async fn not_done_lists_failure_until_later_call_succeeds() {
    let read_missing_page = || Turn::call("read_page", r#"{"path": "/gone"}"#);
    let read_about = || Turn::call("read_page", ABOUT_ARGUMENTS);
    let build_invalid_arguments = |index: usize| json!({"body": index.to_string()});
    for (turns, expected) in [
        (vec![read_missing_page()], vec![("read_page", Some("/gone"))]),
        (vec![read_missing_page(), read_missing_page()], vec![("read_page", Some("/gone"))]),
        (vec![read_missing_page(), read_about()], vec![("read_page", Some("/gone"))]),
        (vec![Turn::call("publish_page", ABOUT_ARGUMENTS)], vec![("publish_page", Some("/about"))]),
        (vec![Turn::call("read_page", "{}"), Turn::call("read_page", "[]"), read_about()], vec![]),
        (
            vec![Turn::call("read_page", "{}").and_call("read_page", ABOUT_ARGUMENTS)],
            vec![("read_page", None)],
        ),
        (vec![Turn::call("get_page", ABOUT_ARGUMENTS), read_about()], vec![]),
        (
            vec![
                Turn::call("draft_page", FAQ_ARGUMENTS).stop(Stop::Length),
                Turn::call("draft_page", FAQ_ARGUMENTS),
            ],
            vec![],
        ),
        (
            vec![
                Turn::call("draft_page", build_invalid_arguments(1))
                    .and_call("draft_page", build_invalid_arguments(2)),
                Turn::call("draft_page", FAQ_ARGUMENTS),
            ],
            vec![("draft_page", None)],
        ),
    ] {
        let description = format!("{turns:?}");
        let model = turns.into_iter().fold(Script::new(), Script::then).say("Done.");
        let (run, _) = run_script(create_builder(model)).await;
        assert_eq!(list_not_done(&run), expected, "{description}");
    }
}

#[tokio::test(start_paused = true)]
async fn run_at_call_limit_gets_final_turn_and_lists_skipped_calls() {
    let drafts = (0..25).fold(Turn::default(), |turn, index| {
        turn.and_call("draft_page", create_draft_arguments(index))
    });
    let model = Script::new().then(drafts).say("I saved 4 of 25.");
    let (run, _) =
        run_script(create_builder(model.clone()).limits(|limits| limits.tool_calls = 4)).await;

    assert_ended(&run, RunStatus::StoppedByBudget, Cause::ToolCalls, "4 tool calls");
    assert_contains(&model.seen()[0].system, "allows 4 tool calls");
    assert_contains(model.seen()[1].asked(), "what is left");
    assert_valid_transcript(&model.seen()[1]);
    assert_eq!((run.answer.as_str(), run.result.drafts.len()), ("I saved 4 of 25.", 4));
    let targets: Vec<_> =
        run.result.not_done.iter().map(|call| call.target.clone().unwrap()).collect();
    assert_eq!(targets, (4..25).map(|index| format!("/{index}")).collect::<Vec<_>>());
}

#[tokio::test(start_paused = true)]
async fn final_turn_runs_no_call_and_keeps_reason() {
    for last_turn in
        [Turn::call("draft_page", FAQ_ARGUMENTS), Turn::fail(ErrorKind::BadKey), Turn::say("")]
    {
        let fixture = Fixture::new();
        let model = Script::new()
            .call("read_page", ABOUT_ARGUMENTS)
            .call("read_page", ABOUT_ARGUMENTS)
            .then(last_turn);
        let (run, _) =
            run_script(fixture.create_builder(model).limits(|limits| limits.tool_calls = 1)).await;
        assert_ended(&run, RunStatus::StoppedByBudget, Cause::ToolCalls, "1 tool calls");
        assert_eq!(fixture.host.writes(), [""; 0]);
    }
}

const TEXT_CALL: &str = r#"{"name": "draft_page", "arguments": {"path": "/faq", "body": "Hello"}}"#;

#[tokio::test(start_paused = true)]
async fn call_written_as_text_is_retried_and_not_emitted() {
    let model = Script::new().say(TEXT_CALL).call("draft_page", FAQ_ARGUMENTS).say("Drafted.");
    let site = enable_site(create_builder(model.clone())).await;
    let (run, _) = run_chat(&site).await;
    assert_succeeded(&run);
    assert_contains(model.seen()[1].asked(), "tool call as text");
    assert_eq!((run.answer.as_str(), run.result.drafts.len()), ("Drafted.", 1));

    let mut events = site.events("editor", &run.id, 0).await.unwrap();
    let mut messages = Vec::new();
    while let Some(event) = events.next().await {
        if let Event::Message { text, .. } = event.unwrap() {
            messages.push(text);
        }
    }
    assert_eq!(messages, ["Drafted."]);
}

#[tokio::test(start_paused = true)]
async fn repeated_calls_written_as_text_fail_run_without_answer() {
    let (run, _) = run_script(create_builder(FnProvider::new(|_| Turn::say(TEXT_CALL)))).await;
    assert_ended(&run, RunStatus::Failed, Cause::EmptyReply, "tool call as text");
    assert_eq!(run.answer, "");
}

#[tokio::test(start_paused = true)]
async fn builtin_tools_reject_unknown_arguments() {
    for (tool, arguments, expected_error) in [
        (
            "propose_task",
            json!({"name": "News", "instruction": "Write.", "publishes": true}),
            "publishes",
        ),
        (
            "propose_task",
            json!({"task": "7", "name": "News", "instruction": "Write."}),
            "leave `task` out",
        ),
        ("list_tasks", json!({"agent": "site"}), "agent"),
        ("keep_checklist", json!({"goal": "Launch", "items": ["A"], "due": "May"}), "due"),
        (
            "propose_specialist",
            json!({"name": "A", "description": "", "instructions": "", "tools": [], "model": "x"}),
            "model",
        ),
    ] {
        let (run, steps) = run_script(create_builder(script_call(tool, arguments))).await;
        assert_step(&steps[0], StepStatus::Failed, expected_error);
        assert!(run.result.proposals.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn write_with_escaped_mask_marker_is_not_run() {
    let arguments = r#"{"path": "/faq", "body": "\u005bsecret masked]"}"#;
    let (_, steps) = run_script(create_builder(script_call("draft_page", arguments))).await;
    assert_step(&steps[0], StepStatus::Failed, "cut or masked");
}
