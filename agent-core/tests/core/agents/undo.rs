//! Undoing a run.

use crate::fixture::*;

#[tokio::test(start_paused = true)]
async fn undo_reverses_run_and_children_and_reports_later_edits() {
    let fixture = Fixture::for_agents().await;
    fixture.create_writer(|_| {}).await;
    let plan =
        [plan_draft("/about"), plan_draft("/faq"), plan_delegation("writer", &plan_draft("/help"))];
    let run = fixture.ask("editor", plan.join("\n")).await;
    fixture.host.edit_page("main", "/faq", |page| page.draft = Some("Mine".into()));
    assert_refused(
        fixture.site.undo("editor", &run.result.children[0]).await,
        RefusedCode::ChildRun,
        "undo that",
    );

    for _ in 0..2 {
        let items = fixture.site.undo("editor", &run.id).await.unwrap();
        assert_eq!(fixture.get_run(&run.id).await.undone, items);
        let mut outcomes: Vec<_> =
            items.iter().map(|item| format!("{} {:?}", item.entity.id, item.outcome)).collect();
        outcomes.sort();
        assert_eq!(outcomes, ["/about Reversed", "/faq ChangedSince", "/help Reversed"]);
    }
    let drafts = ["/about", "/faq", "/help"]
        .map(|path| fixture.host.page("main", path).map(|page| page.draft));
    assert_eq!(drafts, [Some(None), Some(Some("Mine".into())), None]);
    assert_eq!(
        fixture.list_audit_rows("run.undone").await.len(),
        4,
        "the second undo retries only `/faq`"
    );
}

#[tokio::test(start_paused = true)]
async fn undo_requires_finished_run_and_write_permissions() {
    let fixture = Fixture::for_agents().await;
    fixture.create_writer(|_| {}).await;
    let id = fixture
        .site
        .start("editor", plan_delegation("writer", &format!("{}\nwait", plan_draft("/faq"))))
        .await
        .unwrap();
    assert_refused(fixture.site.undo("editor", &id).await, RefusedCode::RunUnfinished, "under way");
    fixture.site.wait("editor", &id).await.unwrap();
    assert_not_found(fixture.site.undo("manager", &id).await);
    fixture.host.deny("editor", "content.draft", Some("/faq"));
    assert_forbidden(fixture.site.undo("editor", &id).await, "content.draft");
    assert_eq!(fixture.list_audit_rows("run.undone").await[0].outcome, StepStatus::Refused);
    assert!(fixture.host.page("main", "/faq").is_some());
}

#[tokio::test(start_paused = true)]
async fn undo_reports_host_failure_for_item() {
    let fixture = Fixture::for_agents().await;
    let proposal = fixture.create_proposal("admin", CALL_SET_TAGLINE).await;
    let run =
        fixture.site.accept("admin", &proposal.id).await.unwrap().ending.unwrap().run.unwrap();
    let items = fixture.site.undo("admin", &run).await.unwrap();
    assert_eq!(
        items[0].outcome,
        Undone::Cannot("the host failed: that run wrote nothing there".into())
    );
}

#[tokio::test(start_paused = true)]
async fn undo_completes_and_is_audited_after_caller_disconnects() {
    let fixture = Fixture::for_agents().await;
    let run = fixture.ask("editor", [plan_draft("/a"), plan_draft("/b")].join("\n")).await;
    let Node { site, process, .. } = fixture.start_node();
    process.inject_fault("before commit", Fault::Freeze);
    tokio::select! {
        result = site.undo("editor", &run.id) => panic!("`undo` returned while the process was frozen: {result:?}"),
        () = process.wait_until_frozen() => process.unfreeze(),
    }
    sleep(SECOND).await;
    assert_eq!(fixture.list_audit_rows("run.undone").await.len(), 2);
    assert_eq!(fixture.get_run(&run.id).await.undone.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn drain_waits_for_an_undo_that_retries_any_commit() {
    for failing_index in 0..3 {
        let fixture = Fixture::for_agents().await;
        let run = fixture.ask("editor", [plan_draft("/a"), plan_draft("/b")].join("\n")).await;
        let Node { site, process, agents } = fixture.start_node();
        process.inject_nth_fault(failing_index, Fault::Hang, |point| point == "before commit");
        timeout(SECOND, site.undo("editor", &run.id)).await.unwrap_err();
        agents.drain().await;
        assert_eq!(fixture.list_audit_rows("run.undone").await.len(), 2);
        assert_eq!(fixture.get_run(&run.id).await.undone.len(), 2, "commit {failing_index}");
    }
}
