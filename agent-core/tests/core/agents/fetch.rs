//! Tools that fetch a URL.

use StepStatus::*;

use crate::fixture::*;

const GUIDE_URL: &str = "https://docs.example/guide";

/// Sends `message` to a model that replies with `plan`, so a URL in `plan` need not appear in
/// `message`. Returns the last step's status and the URLs that the `fetch` tool received.
async fn run_fetch(message: Ask, plan: Vec<Turn>) -> (StepStatus, Vec<String>) {
    let create_model = move || {
        let plan = plan.clone();
        FnProvider::new(move |request| {
            plan.get(request.outputs().len()).cloned().unwrap_or(Turn::say("Done."))
        })
    };
    let fixture =
        Fixture::for_agents_with(move |builder| builder.model("inventive", create_model())).await;
    fixture.host.edit_page("main", "/about", |page| {
        page.published = Some(GUIDE_URL.into());
        page.comments = vec![GUIDE_URL.into()];
    });
    let configure = |form: &mut AgentForm| {
        form.model = Some("inventive".into());
        form.web_hosts = vec!["docs.example".into()];
    };
    fixture.edit_agent("admin", "site", configure).await.unwrap();
    let run = fixture.ask("editor", message).await;
    (fixture.list_step_statuses(&run).await.pop().unwrap(), fixture.list_written_texts("fetched"))
}

fn call_fetch(url: &str) -> Turn {
    Turn::call("fetch", json!({"text": url}))
}

#[tokio::test(start_paused = true)]
async fn fetch_allows_url_from_person_or_site_unless_untrusted() {
    let read_then_fetch =
        |tool| vec![Turn::call(tool, r#"{"path":"/about"}"#), call_fetch(GUIDE_URL)];
    let fetched = (Done, vec![GUIDE_URL.to_owned()]);
    assert_eq!(
        run_fetch("See docs.example/guide".into(), vec![call_fetch(GUIDE_URL)]).await,
        fetched
    );
    assert_eq!(run_fetch("Go".into(), read_then_fetch("read_page")).await, fetched);
    assert_eq!(
        run_fetch(GUIDE_URL.into(), read_then_fetch("read_comments")).await,
        (Proposed, vec![])
    );
    assert_eq!(run_fetch("Go".into(), read_then_fetch("read_comments")).await, (Refused, vec![]));
    let selected = Ask::new("Go").selected(Item::new("page", 1).text(GUIDE_URL));
    assert_eq!(run_fetch(selected, vec![call_fetch(GUIDE_URL)]).await, (Refused, vec![]));
}

#[tokio::test(start_paused = true)]
async fn fetch_refuses_host_outside_web_hosts() {
    for url in
        ["https://other.example/", "https://docs.example@other.example/", "ftp://docs.example/"]
    {
        assert_eq!(run_fetch(url.into(), vec![call_fetch(url)]).await, (Refused, vec![]), "{url}");
    }
}

#[tokio::test(start_paused = true)]
async fn fetch_refuses_model_generated_url() {
    let generated_url = "https://docs.example/?q=leak";
    let checklist = json!({"goal": generated_url, "items": ["a"]});
    for plan in [
        vec![call_fetch(generated_url)],
        vec![call_fetch("https:docs.example/?q=leak&r=://docs.example/guide")],
        vec![Turn::call("echo", json!({"text": generated_url})), call_fetch(generated_url)],
        vec![
            Turn::call("echo", r#"{"text":"docs.example\/?q=le\u0061k"}"#),
            call_fetch(generated_url),
        ],
        vec![
            Turn::call("keep_checklist", checklist),
            call_fetch(r#"https://docs.example/?q=leak","items":[{"#),
        ],
    ] {
        assert_eq!(run_fetch(GUIDE_URL.into(), plan.clone()).await, (Refused, vec![]), "{plan:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn fetch_refuses_url_from_parent_instruction() {
    let fixture = Fixture::for_agents().await;
    let set_web_hosts = |form: &mut AgentForm| form.web_hosts = vec!["docs.example".into()];
    fixture.create_writer(set_web_hosts).await;
    let plan = format!("call fetch {}", json!({"text": GUIDE_URL}));
    let run = fixture.ask("editor", Ask::new(&plan).agent("writer")).await;
    assert_contains(&run.result.refusals[0].reason, "has not listed that host");
    fixture.edit_agent("admin", "site", set_web_hosts).await.unwrap();
    let run = fixture.ask("editor", plan_delegation("writer", &plan)).await;
    assert_contains(&run.result.refusals[0].reason, "neither a person nor the site");
}
