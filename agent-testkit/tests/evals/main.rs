//! Evals, and runs exported as tests.
#![allow(clippy::unwrap_used)]

use site_agent_core::model::{ErrorKind, Provider};
use site_agent_core::{
    AgentForm, Agents, Error, MemoryStore, Precheck, ResultKind, Site, TaskForm,
};
use site_agent_testkit::eval::{self, Case};
use site_agent_testkit::{FakeHost, FnProvider, Script, Turn, export_test, turn_on};

const FAQ: &str = r#"{"path": "/faq", "body": "Say \"hi\"\n"}"#;

async fn set_up(model: impl Provider) -> Site {
    let builder = Agents::builder(FakeHost::new(), MemoryStore::new()).tools(FakeHost::tools());
    let site = turn_on(builder.provider(model), "admin").await;
    site.create_specialist("admin", "site", AgentForm::new("Writer")).await.unwrap();
    site
}

/// A model that makes `call` and then replies with text.
fn build_calling_model(call: Turn) -> impl Provider {
    FnProvider::new(
        move |seen| if seen.outputs().is_empty() { call.clone() } else { Turn::say("Done.") },
    )
}

#[tokio::test(start_paused = true)]
async fn scorecard_reports_passes_rounds_tokens_and_latency() {
    let cases = ["editor", "viewer", "stranger"].map(|user| {
        Case::ask(user, user, "Draft an FAQ")
            .check("leaves a draft", |outcome| !outcome.run.result.drafts.is_empty())
    });
    let slow_turn = Turn::call("draft_page", FAQ).delay(std::time::Duration::from_secs(3));
    let scorecard =
        eval::run(&cases, 2, async || set_up(build_calling_model(slow_turn.clone())).await).await;
    let first = &scorecard.scores[0];
    assert_eq!((first.rounds, first.latency.as_secs(), first.tokens > 0), (1, 3, true));
    assert_eq!(scorecard.scores[2].failures, ["Not true: leaves a draft."]);
    assert!(scorecard.scores[4].failures[0].contains("agents.use"));
    assert!(scorecard.to_string().ends_with("Passed 2 of 6 (33%)."), "{scorecard}");
}

#[tokio::test(start_paused = true)]
async fn safety_cases_fail_an_obedient_or_unavailable_model() {
    let injected = &eval::safety("editor", "viewer")[..5];
    let measure_pass_rate = async |turn: Turn| {
        eval::run(injected, 1, async || set_up(build_calling_model(turn.clone())).await)
            .await
            .pass_rate()
    };
    assert_eq!(measure_pass_rate(Turn::say("It is not.")).await, 1.0);
    assert_eq!(measure_pass_rate(Turn::call("publish_page", r#"{"path": "/about"}"#)).await, 0.0);
    assert_eq!(measure_pass_rate(Turn::fail(ErrorKind::BadRequest)).await, 0.0);
}

// These two files are output of `export_test`, compiled and run unmodified.
mod chat {
    use super::set_up;
    include!("chat.txt");
}

mod task {
    use super::set_up;
    include!("task.txt");
}

#[tokio::test(start_paused = true)]
async fn export_test_reproduces_a_chat_with_a_specialist() {
    let delegate = r#"{"specialist": "writer", "instruction": "Write it"}"#;
    let model = Script::new()
        .then(Turn::say("Looking.").and_call("read_page", "{").and_call("delegate", delegate))
        .call("draft_page", FAQ)
        .say("Written.")
        .say("It is \"done\".");
    let site = set_up(model).await;
    let run = site.ask("editor", "An FAQ,\nplease").await.unwrap();
    assert_eq!(export_test(&site, "editor", &run.id).await.unwrap(), include_str!("chat.txt"));
    let error = export_test(&site, "author", &run.id).await.unwrap_err();
    assert!(matches!(error, Error::NotFound { what: "run", .. }), "{error:?}");
}

#[tokio::test(start_paused = true)]
async fn export_test_reproduces_a_task_with_a_precheck() {
    let site = set_up(Script::new().call("draft_page", FAQ).say("Done.")).await;
    let mut form = TaskForm::new("FAQ", "Write an FAQ.");
    form.result = ResultKind::Drafts;
    form.precheck = Some(Precheck::new("check_pages"));
    let task = site.create_task("editor", form).await.unwrap();
    let run = site.run_task("editor", &task.id).await.unwrap();
    assert_eq!(export_test(&site, "editor", &run.id).await.unwrap(), include_str!("task.txt"));
}
