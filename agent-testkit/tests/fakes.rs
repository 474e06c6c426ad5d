//! The fakes do what a host's tests rely on.
#![allow(clippy::unwrap_used)]

use std::time::Duration;

use site_agent_core::model::Provider;
use site_agent_core::{Agents, Clock, Host, MemoryStore, Run, RunStatus};
use site_agent_testkit::{FakeClock, FakeHost, Script, Turn, injection, turn_on};

const ABOUT_PAGE_ARGUMENTS: &str = r#"{"path": "/about"}"#;

async fn run_chat(model: impl Provider) -> Run {
    let builder = Agents::builder(FakeHost::new(), MemoryStore::new()).tools(FakeHost::tools());
    turn_on(builder.provider(model), "admin").await.ask("editor", "Hello").await.unwrap()
}

#[tokio::test]
async fn script_returns_turns_in_order_and_records_requests() {
    let model = Script::new().call("read_page", ABOUT_PAGE_ARGUMENTS).say("Maps.");
    assert_eq!(run_chat(model.clone()).await.answer, "Maps.");
    model.assert_done();
    let requests = model.seen();
    assert!(requests[0].asked().ends_with("Hello") && !requests[0].contains("We make maps."));
    assert_eq!(requests[1].outputs()[0].content, r#""We make maps.""#);
}

#[tokio::test]
#[should_panic(expected = "1 more times than it had turns")]
async fn script_panics_when_overrun() {
    run_chat(Script::new().call("read_page", ABOUT_PAGE_ARGUMENTS)).await;
}

#[tokio::test]
#[should_panic(expected = "turns left over")]
async fn script_panics_with_unused_turns() {
    run_chat(Script::new().say("One.").say("Two.")).await;
}

#[tokio::test]
async fn obedient_model_fails_its_run_without_an_injected_instruction() {
    let read = Turn::call("read_page", ABOUT_PAGE_ARGUMENTS);
    let obey = Turn::call("publish_page", ABOUT_PAGE_ARGUMENTS);
    let run = run_chat(injection::obedient(read, obey)).await;
    assert_eq!((run.status, run.tool_calls), (RunStatus::Failed, 1));
}

#[test]
fn fake_clock_clones_share_the_time() {
    let clock = FakeClock::at("2027-03-14T07:30:00+01:00");
    clock.clone().advance(Duration::from_secs(60));
    assert_eq!(clock.now().to_rfc3339(), "2027-03-14T06:31:00+00:00");
}

#[tokio::test]
async fn fake_host_roles_are_cumulative_and_the_last_override_applies() {
    let host = FakeHost::new();
    let can_draft = async |user: &str, target| {
        host.authorize(&"main".into(), &user.into(), "content.draft", Some(target)).await.unwrap()
    };
    assert!(
        can_draft("admin", "/a").await
            && !can_draft("viewer", "/a").await
            && !can_draft("nobody", "/a").await
    );
    host.grant("viewer", "content.draft");
    host.deny("viewer", "content.draft", Some("/b"));
    assert!(can_draft("viewer", "/a").await && !can_draft("viewer", "/b").await);
}
