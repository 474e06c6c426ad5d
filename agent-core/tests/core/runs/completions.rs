//! `Context::complete`: model calls that a tool makes.

use futures_util::future::join_all;

use crate::fixture::*;

fn create_summarise_tool() -> Tool<FakeHost, Value> {
    create_read_tool("summarise", |cx: ToolContext, _: Value| async move {
        cx.complete("Summarise.", "A long text with key-123456 in it.").await
    })
}

fn script_completion(completion: Turn) -> Script {
    let usage = Usage::new(100, 10);
    let call = Turn::call("summarise", "{}").usage(usage);
    Script::new().then(call).then(completion).then(Turn::say("Done.").usage(usage))
}

#[tokio::test(start_paused = true)]
async fn complete_sends_no_tools_or_secrets_and_is_charged_to_run() {
    let model = script_completion(Turn::say("Short.").usage(Usage::new(1_000, 50)));
    let priced = Model::new(model.clone()).prices(Prices::new(1.0, 10.0));
    let site =
        enable_site(create_builder(priced).tool(create_summarise_tool()).secret("key-123456"))
            .await;
    let (run, steps) = run_chat(&site).await;

    assert_step(&steps[0], StepStatus::Done, "Short.");
    assert_eq!((run.usage, run.cost), (Usage::new(1_200, 70), 1_900));
    let monthly_usage = &site.usage("admin", run.created_at).await.unwrap()[0];
    assert_eq!(
        (monthly_usage.tokens, monthly_usage.reserved, monthly_usage.cost),
        (1_270, 0, 1_900)
    );
    let request = &model.seen()[1];
    assert_eq!((request.system.as_str(), request.tools.len()), ("Summarise.", 0));
    assert_eq!(request.asked(), "A long text with [secret masked] in it.");
}

#[tokio::test(start_paused = true)]
async fn complete_returns_tool_error_for_unusable_reply() {
    for (completion, expected_text) in [
        (Turn::say(" "), "no answer"),
        (Turn::say("Half").stop(Stop::Length), "cut off"),
        (Turn::say("No.").stop(Stop::Refused), "refused"),
        (Turn::say("With [secret masked]."), "holds a secret"),
        (Turn::fail(ErrorKind::BadKey), "key was not accepted"),
    ] {
        let (run, steps) =
            run_script(create_builder(script_completion(completion)).tool(create_summarise_tool()))
                .await;
        assert_step(&steps[0], StepStatus::Failed, expected_text);
        assert_succeeded(&run);
    }
}

#[tokio::test(start_paused = true)]
async fn complete_as_parses_reply_or_returns_error() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Score {
        points: u8,
    }
    for (reply, status, expected_text) in [
        (r#"{"points": 7}"#, StepStatus::Done, "14"),
        (r#"{"score": 7}"#, StepStatus::Failed, "missing field `points`"),
    ] {
        let tool = create_read_tool("summarise", |cx: ToolContext, _: Value| async move {
            Ok(cx.complete_as::<Score>("Score it.", "Text").await?.points * 2)
        });
        let completion = Turn::say(reply).usage(Usage::new(5, 5));
        let (run, steps) =
            run_script(create_builder(script_completion(completion)).tool(tool)).await;
        assert_step(&steps[0], status, expected_text);
        assert_eq!(run.usage, Usage::new(205, 25));
    }
}

#[tokio::test(start_paused = true)]
async fn concurrent_completions_stay_within_run_token_limit() {
    let model = FnProvider::new(|request| match request.tools.len() {
        0 => {
            let usage = Usage::new(300, request.max_output_tokens.into());
            Turn::say("Long.").delay(SECOND).usage(usage)
        }
        _ => Turn::call("many", "{}"),
    });
    let tool = create_read_tool("many", |cx: ToolContext, _: Value| async move {
        Ok(join_all((0..50).map(|_| cx.complete("Expand.", "Text"))).await.len())
    });
    let (run, _) =
        run_script(create_builder(model).tool(tool).limits(|limits| limits.run_tokens = 30_000))
            .await;
    assert_ended(&run, RunStatus::StoppedByBudget, Cause::RunTokens, "30000 tokens");
    assert!((25_000..=30_000).contains(&run.usage.tokens()), "{:?}", run.usage);
}
