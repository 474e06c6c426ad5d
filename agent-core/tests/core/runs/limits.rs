//! The limits on one run.

use crate::fixture::*;

#[tokio::test(start_paused = true)]
async fn run_is_limited_to_thirty_tool_calls() {
    for calls_per_reply in [1, 7, 1_000] {
        let calls =
            (0..calls_per_reply).fold(Turn::default(), |turn, _| turn.and_call("look", "{}"));
        let log = CallLog::default();
        let model = FnProvider::new(move |_| calls.clone());
        let (run, steps) =
            run_script(create_builder(model).tool(log.create_tool("look", Risk::Read))).await;
        assert_ended(&run, RunStatus::StoppedByBudget, Cause::ToolCalls, "30 tool calls");
        assert_eq!(log.entries().len(), 2 * 30);
        assert_step(&steps[30], StepStatus::Failed, "Not run");
    }
}

#[tokio::test(start_paused = true)]
async fn run_can_answer_after_last_allowed_call() {
    let builder = create_builder(script_call("draft_page", FAQ_ARGUMENTS))
        .limits(|limits| limits.tool_calls = 1);
    assert_succeeded(&run_script(builder).await.0);
}

#[tokio::test(start_paused = true)]
async fn run_times_out_after_ten_minutes_in_model_call_or_read() {
    for turn in [Turn::say("Slow.").delay(HOUR), Turn::call("look", json!({"secs": 110}))] {
        let model = FnProvider::new(move |_| turn.clone());
        let started_at = Instant::now();
        let (run, _) = run_script(
            create_builder(model).tool(CallLog::default().create_tool("look", Risk::Read)),
        )
        .await;
        assert_ended(&run, RunStatus::StoppedByBudget, Cause::Time, "600s");
        assert_eq!(started_at.elapsed().as_secs(), 600);
    }
}

/// Every reply reads `cached` of its 100,000 input tokens from the cache.
fn create_high_usage_model(cached: u64) -> Model {
    let usage = Usage { cache_read_tokens: cached, ..Usage::new(100_000, 0) };
    FnProvider::new(move |request| match request.outputs().len() {
        0 => Turn::call("draft_page", FAQ_ARGUMENTS).usage(usage),
        1..20 => Turn::call("read_page", ABOUT_ARGUMENTS).usage(usage),
        _ => Turn::say("Done.").usage(usage),
    })
    .into()
}

#[tokio::test(start_paused = true)]
async fn run_stops_within_one_million_tokens_and_keeps_drafts() {
    let (run, _) = run_script(create_builder(create_high_usage_model(0))).await;
    assert_ended(&run, RunStatus::StoppedByBudget, Cause::RunTokens, "1000000 tokens");
    assert_eq!(run.usage.tokens(), 900_000);
    assert_eq!(run.result.drafts[0].place, DraftPlace::Review);
}

#[tokio::test(start_paused = true)]
async fn cache_read_tokens_count_one_tenth() {
    let (run, _) = run_script(create_builder(create_high_usage_model(100_000))).await;
    assert_succeeded(&run);
    assert_eq!((run.usage.input_tokens, run.usage.tokens()), (2_100_000, 210_000));
}

#[tokio::test(start_paused = true)]
async fn agent_budget_can_only_lower_run_token_limit() {
    for (budget, expected_text) in [(250_000, "of 250000 tokens"), (9_000_000, "of 1000000 tokens")]
    {
        let site = enable_site(create_builder(create_high_usage_model(0))).await;
        edit_agent(&site, "manager", "site", |form| form.budget.tokens_per_run = Some(budget))
            .await
            .unwrap();
        assert_ended(
            &run_chat(&site).await.0,
            RunStatus::StoppedByBudget,
            Cause::RunTokens,
            expected_text,
        );
    }
}

#[tokio::test(start_paused = true)]
async fn oversized_result_is_truncated_at_char_boundary_with_marker() {
    for (window, limit) in [(128_000, 16_384), (8_192, 3_072)] {
        for prefix in ["", "a", "ab", "abc"] {
            let text = format!("{prefix}{}", "🗺".repeat(50_000));
            let model = script_call("big", "{}").context_window(window);
            let (run, _) = run_script(
                create_builder(model.clone()).tool(create_constant_tool("big", json!(text))),
            )
            .await;
            assert_succeeded(&run);
            let output = model.seen()[1].outputs()[0].content.clone();
            assert!((limit - 3..=limit).contains(&output.len()), "{}", output.len());
            assert_contains(output, "🗺\n[result cut: this is only the start of 20000");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn result_within_result_limit_is_not_truncated() {
    let tool = create_read_tool("fits", |cx: ToolContext, _: Value| async move {
        Ok("a".repeat(cx.result_limit() - 2))
    });
    let (_, steps) =
        run_script(create_builder(script_call("fits", "{}").context_window(8_192)).tool(tool))
            .await;
    assert_eq!(steps[0].output, format!("\"{}\"", "a".repeat(3_070)));
}

#[tokio::test(start_paused = true)]
async fn requests_never_exceed_small_context_window() {
    let model = FnProvider::new(|request| {
        let result_bytes: usize = request.outputs().iter().map(|output| output.content.len()).sum();
        assert!(
            (request.system.len() + result_bytes) / 3 + request.max_output_tokens as usize <= 4_096
        );
        Turn::call("big", "{}").and_call("big", "{}")
    });
    let tool = create_constant_tool("big", json!("word ".repeat(9_000)));
    let (run, steps) = run_script(create_builder(model.context_window(4_096)).tool(tool)).await;
    assert_ended(&run, RunStatus::StoppedByBudget, Cause::ToolCalls, "30 tool calls");
    assert!(steps.len() > 30 && run.compactions > 0);

    let site = enable_site(create_builder(Script::new().context_window(2_000))).await;
    let run = site.ask("editor", "word ".repeat(1_500)).await.unwrap();
    assert_ended(&run, RunStatus::StoppedByBudget, Cause::ContextWindow, "2000 tokens");
}

#[tokio::test(start_paused = true)]
async fn reply_over_16_mib_fails_run() {
    let model = Script::new().call("read_page", "a".repeat(16 * 1024 * 1024 + 1));
    let (run, steps) = run_script(create_builder(model)).await;
    assert_ended(&run, RunStatus::Failed, Cause::Model, "16 MiB");
    assert_eq!(steps, []);
}

#[test]
fn build_rejects_zero_chat_runs() {
    let result = create_builder(Script::new()).limits(|limits| limits.chat_runs = 0).build();
    assert_setup_error(result, "`chat_runs`");
}

#[tokio::test(start_paused = true)]
async fn agent_is_limited_to_twenty_million_tokens_per_month() {
    let model = FnProvider::new(|_| Turn::say("Done.").usage(Usage::new(499_000, 0)));
    let site = enable_site(create_builder(model)).await;
    for _ in 0..40 {
        assert_succeeded(&run_chat(&site).await.0);
    }
    // This run is admitted on its estimated tokens, which the reported usage then exceeds.
    run_chat(&site).await;
    for _ in 0..10 {
        let (run, _) = run_chat(&site).await;
        assert_eq!((run.status, run.usage.tokens()), (RunStatus::StoppedByBudget, 0));
        assert_contains(run.reason.unwrap().message, "20000000");
    }
}

#[tokio::test(start_paused = true)]
async fn tool_call_times_out_after_two_minutes() {
    for (seconds, status) in
        [(119, StepStatus::Done), (121, StepStatus::Failed), (9_999, StepStatus::Failed)]
    {
        let tool = CallLog::default().create_tool("look", Risk::Read);
        let (_, steps) =
            run_script(create_builder(script_call("look", json!({"secs": seconds}))).tool(tool))
                .await;
        assert_eq!(steps[0].status, status, "{seconds}");
    }
}

#[tokio::test(start_paused = true)]
async fn retry_delay_is_capped_at_thirty_seconds() {
    let attempt_times = Arc::new(Mutex::new(Vec::new()));
    let recorded = attempt_times.clone();
    let model = FnProvider::new(move |_| {
        recorded.lock().push(Instant::now());
        Turn::fail(ErrorKind::Overloaded)
    });
    run_script(create_builder(model).limits(|limits| limits.model_retries = 16)).await;
    let delays =
        Vec::from_iter(attempt_times.lock().windows(2).map(|pair| (pair[1] - pair[0]).as_secs()));
    assert_eq!(delays.len(), 16);
    assert!(delays[6..].iter().all(|delay| (15..=30).contains(delay)), "{delays:?}");
}
