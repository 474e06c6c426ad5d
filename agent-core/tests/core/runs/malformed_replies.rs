//! Malformed model output and failing tools produce errors that the model can act on.

use crate::fixture::*;

#[tokio::test(start_paused = true)]
async fn malformed_call_returns_actionable_error() {
    let deeply_nested = format!(r#"{{"path": {}}}"#, "[".repeat(50_000) + &"]".repeat(50_000));
    for (tool, arguments, expected_text) in [
        (
            "get_page",
            ABOUT_ARGUMENTS,
            "no tool `get_page`. The tools are: read_page, read_comments",
        ),
        ("", "{}", "There is no tool"),
        ("file_page", r#"{"id": "/about", "workstream": "x"}"#, "There is no tool"),
        ("draft_page", r#"{"path": "/a", "body": "#, "not valid JSON"),
        ("draft_page", r#"{"path": "/a", "body": "b"} and more"#, "not valid JSON"),
        ("draft_page", r#"["/a", "b"]"#, "one JSON object"),
        ("draft_page", r#"{"path": "/a"}"#, r#""body" is a required"#),
        ("draft_page", r#"{"path": {}, "body": "b"}"#, "`path`"),
        ("draft_page", r#"{"path": "/a", "path": "/b", "body": "b"}"#, "`path`"),
        ("read_page", &deeply_nested, "The arguments"),
        ("read_page", r#"{"path": "/gone"}"#, "no page at /gone"),
    ] {
        let fixture = Fixture::new();
        let model = script_call(tool, arguments);
        let (run, steps) = run_script(fixture.create_builder(model.clone())).await;
        assert_step(&steps[0], StepStatus::Failed, expected_text);
        assert_succeeded(&run);
        assert!(model.seen()[1].outputs()[0].is_error && fixture.host.writes().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn blank_arguments_are_parsed_as_empty_object() {
    let (_, steps) = run_script(create_builder(script_call("check_pages", " "))).await;
    assert_step(&steps[0], StepStatus::Done, "[]");
}

#[tokio::test(start_paused = true)]
async fn duplicate_and_missing_call_ids_are_replaced() {
    let model = Script::new().then(build_reply(&["a", "a", ""])).then(build_reply(&["a", "b"]));
    run_script(create_builder(model.clone().say("Done."))).await;
    let request = &model.seen()[2];
    assert_valid_transcript(request);
    assert_eq!([0, 4].map(|index| request.outputs()[index].call_id.as_str()), ["a", "b"]);
}

#[tokio::test(start_paused = true)]
async fn repeatedly_failing_call_is_skipped_until_next_write() {
    let read_comments = || Turn::call("read_comments", r#"{"path": "/faq"}"#);
    let model = Script::new().then(read_comments()).then(read_comments()).then(read_comments());
    let (run, steps) = run_script(create_builder(
        model.call("draft_page", FAQ_ARGUMENTS).then(read_comments()).say("Done."),
    ))
    .await;
    assert_step(&steps[1], StepStatus::Failed, "no page");
    assert_step(&steps[2], StepStatus::Failed, "keeps failing");
    assert_step(&steps[4], StepStatus::Done, "[]");
    assert_succeeded(&run);
}

async fn panic_in_tool(_: ToolContext, _: Value) -> Result<(), ToolError> {
    panic!("injected panic in a tool")
}

#[tokio::test(start_paused = true)]
async fn hanging_or_panicking_read_fails_only_its_step() {
    let calls = Turn::call("hang", json!({"secs": 9_999}))
        .and_call("crash", "{}")
        .and_call("bad_label", "{}")
        .and_call("read_page", ABOUT_ARGUMENTS);
    let bad_label =
        create_constant_tool("bad_label", json!(1)).label(|_| panic!("injected panic in a label"));
    let tools = [
        CallLog::default().create_tool("hang", Risk::Read),
        create_read_tool("crash", panic_in_tool),
        bad_label,
    ];
    let (run, steps) = run_script(create_builder(script_turn(calls)).tools(tools)).await;
    assert_step(&steps[0], StepStatus::Failed, "limit of 120s");
    assert_step(&steps[1], StepStatus::Failed, "crashed");
    assert_step(&steps[2], StepStatus::Failed, "could not read");
    assert_step(&steps[3], StepStatus::Done, "maps");
    assert_succeeded(&run);
}

#[tokio::test(start_paused = true)]
async fn hanging_or_panicking_write_fails_run_with_unknown_outcome() {
    for tool in [
        CallLog::default().create_tool("put", Risk::Draft),
        create_read_tool("put", panic_in_tool).risk(Risk::Draft),
    ] {
        let calls = Turn::call("put", json!({"secs": 9_999})).and_call("draft_page", FAQ_ARGUMENTS);
        let (run, steps) = run_script(create_builder(Script::new().then(calls)).tool(tool)).await;
        assert_ended(&run, RunStatus::Failed, Cause::OutcomeUnknown, "`put` is unknown");
        assert_eq!(get_statuses(&steps), [StepStatus::Unknown, StepStatus::Failed]);
    }
}

#[tokio::test(start_paused = true)]
async fn call_truncated_by_token_limit_is_not_run() {
    let fixture = Fixture::new();
    let truncated = Turn::call("draft_page", FAQ_ARGUMENTS).stop(Stop::Length);
    let (run, steps) = run_script(fixture.create_builder(script_turn(truncated))).await;
    assert_step(&steps[0], StepStatus::Failed, "cut off");
    assert!(fixture.host.writes().is_empty());
    assert_succeeded(&run);
}

#[tokio::test(start_paused = true)]
async fn empty_or_paused_reply_gets_continuation_prompt() {
    let paused = Turn::say("So far").stop(Stop::Paused);
    let model = Script::new().say(" \n").then(paused).say("Here.");
    assert_succeeded(&run_script(create_builder(model.clone())).await.0);
    assert_contains(model.seen()[1].asked(), "was empty");
    assert_eq!(model.seen()[2].asked(), "Go on.");
}

#[tokio::test(start_paused = true)]
async fn empty_refused_or_truncated_reply_never_succeeds() {
    let refused = Turn::say("No.").stop(Stop::Refused);
    for (turn, status, cause) in [
        (Turn::say(""), RunStatus::Failed, Cause::EmptyReply),
        (refused.clone(), RunStatus::Failed, Cause::Refused),
        (refused.and_call("draft_page", FAQ_ARGUMENTS), RunStatus::Failed, Cause::Refused),
        (Turn::say("Hal").stop(Stop::Length), RunStatus::StoppedByBudget, Cause::ReplyLength),
    ] {
        let (run, _) = run_script(create_builder(FnProvider::new(move |_| turn.clone()))).await;
        assert_ended(&run, status, cause, "The ");
        assert_eq!((run.result.effects, run.result.proposals), (vec![], vec![]));
    }
}

fn generate_turn(rng: &mut fastrand::Rng) -> Turn {
    let names = ["read_page", "draft_page", "submit_page", "publish_page", "crash", "put", "\0é"];
    let arguments = [
        ABOUT_ARGUMENTS,
        FAQ_ARGUMENTS,
        FAQ_ARGUMENTS,
        r#"{"id":"/faq"}"#,
        "",
        "{",
        "null",
        r#"{"token":"a"}"#,
    ];
    let count = rng.usize(..4);
    let generate_call = |_| ToolCall {
        id: rng.choice(["", "a", "b", "call_0"]).unwrap().into(),
        name: rng.choice(names).unwrap().into(),
        arguments: rng.choice(arguments).unwrap().into(),
    };
    let calls = (0..count).map(generate_call).collect();
    let text = rng.choice(["", " ", "Words."]).unwrap().into();
    let turn = Turn::from(Reply { text, calls, ..Reply::default() });
    match rng.u8(..16) {
        0 => turn.stop(Stop::Length),
        1 => turn.stop(Stop::Refused),
        2 => turn.stop(Stop::Paused),
        3 => turn.then_fail(ProviderError::new(ErrorKind::Connection, "cut")),
        _ => turn,
    }
}

#[tokio::test(start_paused = true)]
async fn random_replies_keep_transcript_valid_and_publish_nothing() {
    for seed in 0..60 {
        let rng = Mutex::new(fastrand::Rng::with_seed(seed));
        let (sender, receiver) = std::sync::mpsc::channel();
        let model = FnProvider::new(move |request| {
            sender.send(request.clone()).unwrap();
            generate_turn(&mut rng.lock())
        });
        let return_unknown_outcome =
            |_: ToolContext, _: Value| async { Err::<(), _>(ToolError::outcome_unknown("lost")) };
        let tools = [
            create_read_tool("crash", return_unknown_outcome),
            create_read_tool("put", return_unknown_outcome).risk(Risk::Draft),
        ];
        let fixture = Fixture::new();
        let builder =
            fixture.create_builder(model.context_window(3_000 << (seed % 4))).tools(tools);
        let site = enable_site(builder.limits(|limits| limits.tool_calls = 8)).await;
        site.set_access("admin", "site", "publish_page", Access::Allow).await.unwrap();

        let mut thread = None;
        for _ in 0..5 {
            let run = site.ask("editor", Ask::new("Go").thread(thread)).await.unwrap();
            assert!(run.result.drafts.iter().all(|draft| draft.place == DraftPlace::Review));
            assert!(run.status != RunStatus::Succeeded || !run.answer.is_empty());
            thread = run.thread;
        }
        assert!(receiver.try_iter().inspect(assert_valid_transcript).count() >= 5);
        assert!(!fixture.host.writes().concat().contains("publish"), "seed {seed}");
    }
}
