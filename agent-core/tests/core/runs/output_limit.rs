//! A model call's output limit: lowered to fit the budgets, and raised after a reply that was all
//! reasoning.

use futures_util::future::join_all;

use crate::fixture::*;

type OutputLimits = Arc<Mutex<Vec<u32>>>;

/// A model with a configured output limit of 32,000 tokens, which records each request's limit.
fn create_model(
    context_window: u32,
    respond: impl Fn(&Seen) -> Turn + Send + Sync + 'static,
) -> (Model, OutputLimits) {
    create_model_with_limit(Some(32_000), context_window, respond)
}

/// Without an `output_limit`, the model has the default of 8,192 tokens.
fn create_model_with_limit(
    output_limit: Option<u32>,
    context_window: u32,
    respond: impl Fn(&Seen) -> Turn + Send + Sync + 'static,
) -> (Model, OutputLimits) {
    let limits = OutputLimits::default();
    let recorded_limits = limits.clone();
    let provider = FnProvider::new(move |request| {
        recorded_limits.lock().push(request.max_output_tokens);
        respond(request)
    });
    let provider = output_limit.into_iter().fold(provider, FnProvider::max_output_tokens);
    (provider.context_window(context_window).into(), limits)
}

fn exhaust_output_limit(request: &Seen) -> Turn {
    Turn::default().stop(Stop::Length).usage(Usage::new(100, request.max_output_tokens.into()))
}

/// Calls `expand`, a tool that makes `call_count` concurrent model calls, and then answers.
fn call_expand_tool(request: &Seen, call_count: usize) -> Turn {
    let turn = match (request.tools.len(), request.outputs().len()) {
        (1.., 0) => Turn::call("expand", json!({"call_count": call_count})),
        _ => Turn::say("Done.").delay(SECOND),
    };
    turn.usage(Usage::new(100, 20))
}

fn create_expand_tool() -> Tool<FakeHost, Value> {
    create_read_tool("expand", |cx: ToolContext, args: Value| async move {
        let calls =
            (0..args["call_count"].as_u64().unwrap()).map(|_| cx.complete("Expand.", "Text"));
        Ok(join_all(calls).await.into_iter().collect::<Result<Vec<_>, _>>()?.len())
    })
}

type SetBudget = fn(&mut Limits, u64);

/// Setters for each kind of budget, with the cause and message of a run that it stops.
const BUDGETS: [(SetBudget, Cause, &str); 3] = [
    (|limits, tokens| limits.run_tokens = tokens, Cause::RunTokens, "tokens a run"),
    (|limits, tokens| limits.agent_tokens_per_month = tokens, Cause::MonthlyTokens, "agent's"),
    (
        |limits, tokens| limits.instance_tokens_per_month = Some(tokens),
        Cause::MonthlyTokens,
        "instance's",
    ),
];

#[tokio::test(start_paused = true)]
async fn all_reasoning_reply_is_retried_with_doubled_limit_and_charged() {
    let (model, limits) =
        create_model_with_limit(None, 200_000, |request| match request.max_output_tokens {
            ..=8_192 => exhaust_output_limit(request),
            _ => Turn::say("Done.").usage(Usage::new(100, 10_000)),
        });
    let (run, _) = run_script(create_builder(model)).await;
    assert_succeeded(&run);
    assert_eq!(*limits.lock(), [8_192, 16_384]);
    assert_eq!(run.usage, Usage::new(200, 18_192));
}

#[tokio::test(start_paused = true)]
async fn configured_output_limit_is_never_exceeded() {
    for output_limit in [1, 1_000, 8_192, 32_000] {
        let (model, limits) =
            create_model_with_limit(Some(output_limit), 200_000, exhaust_output_limit);
        let site = enable_site(create_builder(model)).await;
        let (run, _) = run_chat(&site).await;
        let expected_text = format!("limit of {output_limit} tokens");
        assert_ended(&run, RunStatus::StoppedByBudget, Cause::ReplyLength, &expected_text);
        assert_eq!(*limits.lock(), [output_limit]);

        assert_model_error(site.check_model("admin", None).await, &expected_text);
        assert_eq!(limits.lock().iter().max(), Some(&output_limit));
    }
}

#[tokio::test(start_paused = true)]
async fn all_reasoning_reply_ends_run_if_retry_fails_or_cannot_be_higher() {
    for (window, model_maximum, request_count, expected_text) in [
        (200_000, u32::MAX, 2, "limit of 16384 tokens on reasoning"),
        (200_000, 8_192, 2, "limit of 8192 tokens on reasoning"),
        (12_000, u32::MAX, 1, "limit of 8192 tokens on reasoning"),
    ] {
        let (model, limits) = create_model_with_limit(None, window, move |request| {
            if request.max_output_tokens > model_maximum {
                return Turn::fail(ErrorKind::BadRequest);
            }
            exhaust_output_limit(request)
        });
        let (run, _) = run_script(create_builder(model)).await;
        assert_ended(&run, RunStatus::StoppedByBudget, Cause::ReplyLength, expected_text);
        assert_eq!(limits.lock().len(), request_count);
    }
}

#[tokio::test(start_paused = true)]
async fn all_reasoning_reply_is_retried_for_tool_completion_and_summary() {
    let (model, _) =
        create_model_with_limit(None, 200_000, |request| match request.max_output_tokens {
            ..=8_192 if request.tools.is_empty() => exhaust_output_limit(request),
            _ => call_expand_tool(request, 1),
        });
    let (_, steps) = run_script(create_builder(model).tool(create_expand_tool())).await;
    assert_step(&steps[0], StepStatus::Done, "1");

    let (model, _) =
        create_model_with_limit(None, 200_000, |request| match request.max_output_tokens {
            ..=8_192 if request.tools.is_empty() => exhaust_output_limit(request),
            _ if request.tools.is_empty() => Turn::say("The summary."),
            _ if request.contains("The summary.") => Turn::say("Compacted."),
            _ => Turn::say("word ".repeat(70_000)),
        });
    let site = enable_site(create_builder(model)).await;
    let thread = site.ask("editor", "First").await.unwrap().thread;
    let run = site.ask("editor", Ask::new("Second").thread(thread)).await.unwrap();
    assert_eq!((run.compactions, &*run.answer), (1, "Compacted."));
}

#[tokio::test(start_paused = true)]
async fn small_budget_lowers_limit_and_serves_concurrent_tool_completions() {
    for (set_budget, ..) in BUDGETS {
        let (model, limits) = create_model(200_000, |request| call_expand_tool(request, 5));
        let builder = create_builder(model).tool(create_expand_tool());
        let (run, steps) = run_script(builder.limits(|limits| set_budget(limits, 20_000))).await;
        assert_succeeded(&run);
        assert_step(&steps[0], StepStatus::Done, "5");
        let limits = limits.lock();
        assert_eq!(limits.len(), 7);
        assert!(limits.iter().all(|limit| (8_192..20_000).contains(limit)), "{limits:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn small_budget_serves_summary_in_middle_of_run() {
    let (model, _) = create_model(16_000, |request| {
        let turn = match request.tools.len() {
            0 => Turn::say("The summary."),
            _ if request.contains("The summary.") => Turn::say("Done."),
            _ => Turn::call("big", "{}"),
        };
        // No input is reported, so the transcript's size is estimated from its bytes.
        turn.usage(Usage::new(0, 20))
    });
    let builder = create_builder(model).tool(create_constant_tool("big", json!("x".repeat(5_000))));
    let (run, _) =
        run_script(builder.limits(|limits| limits.agent_tokens_per_month = 42_000)).await;
    assert_succeeded(&run);
    assert_eq!(run.compactions, 1);
}

#[tokio::test(start_paused = true)]
async fn reply_truncated_by_budget_names_that_budget() {
    for (set_budget, cause, expected_text) in BUDGETS {
        for text in ["", "Half"] {
            let (model, limits) = create_model(200_000, move |request| {
                let usage = Usage::new(100, request.max_output_tokens.into());
                Turn::say(text).stop(Stop::Length).usage(usage)
            });
            let builder = create_builder(model).limits(|limits| set_budget(limits, 20_000));
            let (run, _) = run_script(builder).await;
            assert_ended(&run, RunStatus::StoppedByBudget, cause, expected_text);
            assert_eq!((limits.lock().len(), &*run.answer), (1, text));
            assert!(run.usage.tokens() <= 20_000);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn run_waiting_for_reservations_can_be_stopped() {
    let (model, limits) = create_model(200_000, |_| Turn::say("Done.").delay(MINUTE));
    let builder = create_builder(model).limits(|limits| limits.agent_tokens_per_month = 20_000);
    let site = enable_site(builder).await;
    let first_id = start_run(&site).await;
    let second_id = start_run(&site).await;
    sleep(10 * SECOND).await;
    site.stop("editor", &second_id).await.unwrap();
    let (run, _) = wait_for_run(&site, &second_id).await;
    assert_eq!((run.status, run.usage), (RunStatus::Stopped, Usage::default()));
    assert_succeeded(&wait_for_run(&site, &first_id).await.0);
    assert_eq!(limits.lock().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn check_model_distinguishes_output_limit_from_missing_tool_support() {
    for required_tokens in [10_000, u32::MAX] {
        let (model, limits) = create_model(200_000, move |request| {
            if request.max_output_tokens < required_tokens {
                return exhaust_output_limit(request);
            }
            Turn::call("echo", r#"{"word": "ready"}"#)
        });
        let result = enable_site(create_builder(model)).await.check_model("admin", None).await;
        assert_eq!(*limits.lock(), [2_048, 32_000]);
        if required_tokens == u32::MAX {
            assert_model_error(result, "spent its output limit of 32000 tokens");
        } else {
            result.unwrap();
        }
    }
}

#[tokio::test(start_paused = true)]
async fn small_monthly_budget_is_used_up_to_the_size_of_one_request() {
    let (model, _) = create_model(200_000, |_| Turn::say("Hello.").usage(Usage::new(2_500, 50)));
    let builder = create_builder(model).limits(|limits| limits.agent_tokens_per_month = 20_000);
    let site = enable_site(builder).await;
    // With the prompt, this is about 11,000 bytes.
    let message = "word ".repeat(1_400);
    let mut used_tokens = 0;
    for _ in 0..10 {
        used_tokens += site.ask("editor", &*message).await.unwrap().usage.tokens();
    }
    assert!((15_000..=20_000).contains(&used_tokens), "{used_tokens}");
}

#[tokio::test(start_paused = true)]
async fn small_budget_is_not_exceeded_by_input_of_one_token_per_byte() {
    for (set_budget, cause, expected_text) in BUDGETS {
        // The model counts each digit as a token, and spends its whole output limit on an answer.
        let (model, limits) = create_model(200_000, |request| {
            let Some(output) = request.outputs().pop() else {
                return Turn::call("read_numbers", "{}").usage(Usage::new(1_000, 20));
            };
            let input_tokens = 1_020 + output.content.len() as u64;
            Turn::say("Done.").usage(Usage::new(input_tokens, request.max_output_tokens.into()))
        });
        let tool = create_constant_tool("read_numbers", json!("7".repeat(15_000)));
        let builder = create_builder(model).tool(tool).limits(|limits| set_budget(limits, 20_000));
        let (run, _) = run_script(builder).await;
        assert_succeeded(&run);
        assert_eq!(limits.lock().len(), 2);
        assert!((19_000..=20_000).contains(&run.usage.tokens()), "{:?}", run.usage);

        let (model, limits) = create_model(200_000, |_| Turn::say("Done."));
        let builder = create_builder(model).limits(|limits| set_budget(limits, 7_000));
        let run = enable_site(builder).await.ask("editor", "7".repeat(7_500)).await.unwrap();
        assert_ended(&run, RunStatus::StoppedByBudget, cause, expected_text);
        assert_eq!(limits.lock().len(), 0);
    }
}
