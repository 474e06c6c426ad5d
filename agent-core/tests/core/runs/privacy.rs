//! Run visibility, and isolation between sites.

use crate::fixture::*;

async fn assert_run_hidden(site: &Site, by: &str, run: &Run) {
    let reply = Ask::new("Go").thread(run.thread.clone());
    for error in [
        site.run(by, &run.id).await.err(),
        site.steps(by, &run.id).await.err(),
        site.events(by, &run.id, 0).await.err(),
        site.wait(by, &run.id).await.err(),
        site.ask(by, reply).await.err(),
    ] {
        assert!(matches!(error, Some(Error::NotFound { .. })), "{by}: {error:?}");
    }
    assert_eq!(site.threads(by, &Paging::default()).await.unwrap().items, []);
}

#[tokio::test(start_paused = true)]
async fn chat_run_is_visible_only_to_owner_and_admins() {
    let site = enable_site(create_builder(script_call("draft_page", FAQ_ARGUMENTS))).await;
    let (run, _) = run_chat(&site).await;
    assert_run_hidden(&site, "author", &run).await;
    assert_run_hidden(&site, "manager", &run).await;
    assert_eq!(site.run("admin", &run.id).await.unwrap(), run);
    let as_admin = site.ask("admin", Ask::new("Go").thread(run.thread.clone())).await;
    assert_not_found(as_admin);

    let thread = RunFilter::Thread(run.thread.clone().unwrap());
    for filter in [RunFilter::All, RunFilter::Agent(run.agent.clone()), thread] {
        let list_runs =
            async |by| site.runs(by, filter.clone(), &Paging::default()).await.unwrap().items;
        assert_eq!(list_runs("author").await, []);
        assert_eq!(list_runs("editor").await, std::slice::from_ref(&run));
        let redacted = list_runs("manager").await.remove(0);
        assert_eq!((redacted.answer.as_str(), redacted.result), ("", RunResult::default()));
        assert_eq!(redacted.usage, run.usage);
    }
}

#[tokio::test(start_paused = true)]
async fn runs_audit_and_usage_are_isolated_between_sites() {
    let fixture = Fixture::new();
    let model = script_turn(Turn::call("draft_page", FAQ_ARGUMENTS).delay(SECOND));
    let agents = fixture.create_builder(model).build().unwrap();
    let main = agents.site("main");
    let other = agents.site("other");
    let paging = Paging::default();
    main.set_mode("admin", Mode::Write).await.unwrap();
    assert_turned_off(other.ask("editor", "Go").await, Switch::Site);
    other.set_mode("admin", Mode::Write).await.unwrap();
    other.set_access("admin", "site", "draft_page", Access::Off).await.unwrap();

    let id = start_run(&main).await;
    assert_not_found(other.stop("admin", &id).await);
    other.set_mode("admin", Mode::Off).await.unwrap();
    let (run, _) = wait_for_run(&main, &id).await;
    assert_succeeded(&run);

    assert_run_hidden(&other, "editor", &run).await;
    assert_run_hidden(&other, "admin", &run).await;
    assert_eq!(other.runs("admin", RunFilter::All, &paging).await.unwrap().items, []);
    assert_eq!(other.audit("admin", &AuditFilter::run(&id), &paging).await.unwrap().items, []);
    assert_eq!(other.usage("admin", run.created_at).await.unwrap(), []);
    assert!(
        fixture.host.page("main", "/faq").is_some() && fixture.host.page("other", "/faq").is_none()
    );
    assert_invalid(agents.site("").set_mode("admin", Mode::Write).await, "site", "`site`");
}

#[tokio::test(start_paused = true)]
async fn audit_rows_name_actor_and_principal_without_content() {
    let fixture = Fixture::new();
    fixture.host.deny("editor", "content.read", None);
    let site = fixture
        .enable_site(script_turn(
            Turn::call("draft_page", FAQ_ARGUMENTS).and_call("read_page", ABOUT_ARGUMENTS),
        ))
        .await;
    let (run, _) = run_chat(&site).await;
    let rows =
        site.audit("manager", &AuditFilter::run(&run.id), &Paging::default()).await.unwrap().items;

    let summaries = rows.iter().rev().map(|row| json!([row.tool, row.target, row.outcome]));
    let expected = json!([
        ["draft_page", "/faq", "done"],
        ["read_page", "/about", "refused"],
        ["submit_page", "/faq", "done"],
        [null, null, "done"],
    ]);
    assert_eq!(summaries.collect::<Value>(), expected);
    assert!(rows.iter().all(|row| row.actor == AGENT_USER && row.on_behalf_of == ["editor"]));
    assert!(!format!("{rows:?}").contains("Hello"));
    assert_forbidden(
        site.audit("editor", &AuditFilter::default(), &Paging::default()).await,
        "agents.manage",
    );
}
