//! Model selection, retries and fallbacks.

use serde_json::value::RawValue;
use site_agent_core::store::Entry;

use crate::fixture::*;

fn script_failures(kind: ErrorKind, failure_count: usize) -> Script {
    (0..failure_count).fold(Script::new(), |script, _| script.then(Turn::fail(kind)))
}

fn script_rate_limit(delay: Duration) -> Script {
    let error = ProviderError::new(ErrorKind::RateLimited, "slow down").retry_after(delay);
    Script::new().then(Turn::default().then_fail(error))
}

fn create_builder_with_fallback(primary: Script, fallback: Script) -> Builder<FakeHost> {
    create_builder(Model::new(primary).fallback("spare")).model("spare", fallback)
}

#[tokio::test(start_paused = true)]
async fn transient_error_is_retried_with_exponential_backoff_and_jitter() {
    use ErrorKind::{BadReply, Connection, Overloaded, RateLimited};
    let mut total_delays = std::collections::HashSet::new();
    for kind in [RateLimited, Overloaded, Connection, BadReply] {
        let started_at = Instant::now();
        assert_succeeded(
            &run_script(create_builder(script_failures(kind, 4).say("At last."))).await.0,
        );
        assert!((3_750..=7_510).contains(&started_at.elapsed().as_millis()));
        total_delays.insert(started_at.elapsed());
    }
    assert!(total_delays.len() > 1);
}

#[tokio::test(start_paused = true)]
async fn run_fails_after_last_retry_or_on_permanent_error() {
    for (kind, failure_count, expected_text) in [
        (ErrorKind::Overloaded, 5, "overloaded"),
        (ErrorKind::QuotaSpent, 1, "quota"),
        (ErrorKind::BadKey, 1, "key"),
        (ErrorKind::NoToolSupport, 1, "cannot call tools"),
        (ErrorKind::BadRequest, 1, "refused the request"),
    ] {
        let (run, _) = run_script(create_builder(script_failures(kind, failure_count))).await;
        assert_ended(&run, RunStatus::Failed, Cause::Model, expected_text);
        assert_eq!(
            (run.reason.unwrap().retryable, run.usage),
            (failure_count > 1, Usage::default())
        );
    }
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_honoured_unless_past_run_deadline() {
    let started_at = Instant::now();
    assert_succeeded(
        &run_script(create_builder(script_rate_limit(Duration::from_secs(90)).say("Now."))).await.0,
    );
    assert_eq!(started_at.elapsed().as_secs(), 90);
    for delay in [HOUR, Duration::MAX] {
        let (run, _) = run_script(create_builder(script_rate_limit(delay))).await;
        assert_ended(&run, RunStatus::Failed, Cause::Model, "rate limit");
    }
    assert_eq!(started_at.elapsed().as_secs(), 90);
}

#[tokio::test(start_paused = true)]
async fn fallback_model_serves_rest_of_run() {
    let primary =
        Script::new().call("draft_page", FAQ_ARGUMENTS).then(Turn::fail(ErrorKind::QuotaSpent));
    let fallback = script_call("read_page", ABOUT_ARGUMENTS);
    assert_succeeded(&run_script(create_builder_with_fallback(primary, fallback.clone())).await.0);
    assert_eq!(fallback.seen()[1].outputs().len(), 2);

    for primary in [script_failures(ErrorKind::Overloaded, 5), script_rate_limit(HOUR)] {
        assert_eq!(
            run_script(create_builder_with_fallback(primary, Script::new().say("Spare.")))
                .await
                .0
                .answer,
            "Spare."
        );
    }
}

#[tokio::test(start_paused = true)]
async fn blocked_content_is_not_sent_to_fallback() {
    let (run, _) = run_script(create_builder_with_fallback(
        script_failures(ErrorKind::Blocked, 1),
        Script::new(),
    ))
    .await;
    assert_ended(&run, RunStatus::Failed, Cause::Refused, "blocked");
}

#[tokio::test(start_paused = true)]
async fn cyclic_fallbacks_are_each_tried_once() {
    let create_model = |next| Model::new(script_failures(ErrorKind::BadKey, 1)).fallback(next);
    let builder = create_builder(create_model("b"))
        .model("b", create_model("default"))
        .model("c", Script::new());
    assert_ended(&run_script(builder).await.0, RunStatus::Failed, Cause::Model, "key");
}

#[tokio::test(start_paused = true)]
async fn provider_panic_fails_run_and_check_model() {
    let site =
        enable_site(create_builder(FnProvider::new(|_| panic!("injected panic in a provider"))))
            .await;
    assert_ended(&run_chat(&site).await.0, RunStatus::Failed, Cause::Model, "panicked");
    assert_model_error(site.check_model("admin", None).await, "panicked");
}

#[tokio::test(start_paused = true)]
async fn model_precedence_is_agent_then_site_then_default() {
    let create_named_model =
        |name| FnProvider::new(move |request| Turn::say(format!("{name} {}", request.site)));
    let site = enable_site(
        create_builder(create_named_model("a"))
            .model("b", create_named_model("b"))
            .model("c", create_named_model("c")),
    )
    .await;
    assert_eq!(run_chat(&site).await.0.answer, "a main");
    site.set_model("admin", Some("b")).await.unwrap();
    assert_eq!(run_chat(&site).await.0.answer, "b main");
    edit_agent(&site, "manager", "site", |form| form.model = Some("c".into())).await.unwrap();
    assert_eq!(run_chat(&site).await.0.answer, "c main");
    assert_invalid(site.set_model("admin", Some("d")).await, "model", "`default`, `b`, `c`");
}

#[test]
fn build_rejects_duplicate_model_and_unknown_fallback() {
    let result = create_builder(Script::new()).provider(Script::new()).build();
    assert_setup_error(result, "two models are named `default`");
    assert_setup_error(
        create_builder(Model::new(Script::new()).fallback("gone")).build(),
        "`gone`",
    );
}

#[tokio::test(start_paused = true)]
async fn missing_model_rejects_ask_and_keeps_history_readable() {
    let fixture = Fixture::new();
    let (run, steps) =
        run_script(fixture.create_builder(script_call("read_page", ABOUT_ARGUMENTS))).await;
    let site = Agents::builder(fixture.host, fixture.store).build().unwrap().site("main");
    assert_no_model(site.ask("editor", "Go").await, "no model is set up");
    assert_no_model(site.check_model("admin", None).await, "");
    assert_eq!(wait_for_run(&site, &run.id).await, (run, steps));
}

#[tokio::test(start_paused = true)]
async fn check_model_reports_connectivity_and_tool_support() {
    for (turn, expected_error) in [
        (Turn::call("echo", r#"{"word": "ready"}"#), None),
        (Turn::say("ready"), Some(ErrorKind::NoToolSupport)),
        (Turn::fail(ErrorKind::BadKey), Some(ErrorKind::BadKey)),
        (Turn::say("").delay(HOUR), Some(ErrorKind::Connection)),
    ] {
        let builder = create_builder(Script::new()).model("other", Script::new().then(turn));
        let site = builder.build().unwrap().site("main");
        assert_forbidden(site.check_model("editor", None).await, "agents.manage");
        match site.check_model("manager", Some("other")).await {
            Err(Error::Model(error)) => assert_eq!(Some(error.kind), expected_error),
            other => assert!(other.is_ok() && expected_error.is_none(), "{other:?}"),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn signed_reasoning_round_trips_through_store_unchanged() {
    const SIGNED: &str = "{\"z\": 1.50e0,\n \"a\":\"\\u00e9\\/\\u0000é\", \"z\":[ ]}";
    let echo = Some(RawValue::from_string(SIGNED.into()).unwrap());
    let fixture = Fixture::new();
    let (run, _) = run_script(
        fixture.create_builder(script_turn(Reply { echo, ..build_reply(&["a"]) }.into())),
    )
    .await;

    let stored = fixture.dump_journal(&run).await;
    assert_contains(String::from_utf8(stored.concat()).unwrap(), SIGNED);
    for bytes in stored {
        let mut encoded = Vec::new();
        Entry::decode(&bytes).unwrap().encode(&mut encoded);
        assert_eq!(encoded, bytes);
        std::assert_matches!(Entry::decode(&bytes[..5]), Err(store::StoreError::Corrupt(_)));
    }

    let model = Script::new().say("Again.");
    fixture
        .enable_site(model.clone())
        .await
        .ask("editor", Ask::new("More").thread(run.thread))
        .await
        .unwrap();
    let Message::Reply(reply) = &model.seen()[0].messages[1] else {
        panic!("`messages[1]` is not a reply")
    };
    assert_eq!(reply.echo.as_ref().unwrap().get(), SIGNED);
}
