//! Dismissing findings as intended, and restoring them.

use super::*;

const CALL_CHECK_PAGES: &str = "call check_pages {}";

/// Returns a fixture in which `/a` and `/b` have one finding each, and a task that has reported them.
async fn create_fixture() -> (Fixture, Task, Run) {
    let fixture = Fixture::for_tasks().await;
    ["/a", "/b"].into_iter().for_each(|path| fixture.set_published_text(path, "lorem"));
    let task = fixture.create_task("editor", &format!("{CALL_CHECK_PAGES}\nwait"), |_| {}).await;
    let run = fixture.run_task(&task).await;
    (fixture, task, run)
}

/// The numbers of new, fixed and still open problems.
fn get_counts(run: &Run) -> [usize; 3] {
    let report = run.result.report.as_ref().unwrap();
    [report.new, report.fixed, report.still_open]
}

async fn list_dismissals(site: &Site, user: &str) -> Vec<Dismissal> {
    site.dismissals(user, &MAX_PAGE).await.unwrap().items
}

#[tokio::test(start_paused = true)]
async fn dismissed_finding_is_omitted_by_later_runs_until_restored() {
    let (fixture, task, first_run) = create_fixture().await;
    let site = &fixture.site;
    let dismissal = site.dismiss_finding("editor", &first_run.id, 0).await.unwrap();
    assert_eq!((&*dismissal.check, &*dismissal.finding.target), ("placeholder_text", "/a"));
    assert_eq!(site.dismiss_finding("manager", &first_run.id, 0).await.unwrap(), dismissal);
    let listed = site.findings("editor", &first_run.id, None, &MAX_PAGE).await.unwrap().items;
    assert_eq!((listed[0].dismissal.as_ref(), &listed[1].dismissal), (Some(&dismissal.id), &None));

    let run = fixture.run_task(&task).await;
    assert_eq!(get_counts(&run), [0, 0, 1]);
    assert!(!run.result.report.unwrap().markdown.contains("/a"));
    let other_task = fixture.create_task("author", CALL_CHECK_PAGES, |_| {}).await;
    assert_eq!(get_counts(&fixture.run_task(&other_task).await), [1, 0, 0]);
    let chat_run = fixture.ask("viewer", CALL_CHECK_PAGES).await;
    assert_eq!(chat_run.result.findings[0].count, 1);
    assert_eq!(fixture.list_steps(&chat_run).await[0].findings[0].count, 1);

    site.restore_finding("editor", &dismissal.id).await.unwrap();
    assert_not_found(site.restore_finding("editor", &dismissal.id).await);
    assert_eq!(list_dismissals(site, "admin").await, []);
    assert_eq!(get_counts(&fixture.run_task(&task).await), [1, 0, 1]);
    for event in ["finding.dismissed", "finding.restored"] {
        let [row] = fixture.list_audit_rows(event).await.try_into().unwrap();
        assert_eq!((row.actor.as_str(), row.target.as_deref()), ("editor", Some("/a")));
    }

    fixture.clock.advance(MINUTE);
    fixture.set_published_text("/a", "Real words");
    assert_eq!(get_counts(&fixture.run_task(&task).await), [0, 1, 1]);
}

#[tokio::test(start_paused = true)]
async fn dismissed_finding_is_not_counted_as_fixed_after_its_page_is_fixed() {
    let (fixture, task, run) = create_fixture().await;
    fixture.site.dismiss_finding("editor", &run.id, 0).await.unwrap();
    ["/a", "/b"].into_iter().for_each(|path| fixture.set_published_text(path, "Real words"));
    assert_eq!(get_counts(&fixture.run_task(&task).await), [0, 1, 0]);
}

#[tokio::test(start_paused = true)]
async fn finding_dismissed_or_restored_during_run_is_neither_listed_nor_fixed() {
    let (fixture, task, first_run) = create_fixture().await;
    let site = &fixture.site;
    let dismissal = site.dismiss_finding("editor", &first_run.id, 0).await.unwrap();
    let swap_dismissals = async {
        // The check has run by then, and the model takes a minute.
        sleep(10 * SECOND).await;
        site.restore_finding("editor", &dismissal.id).await.unwrap();
        site.dismiss_finding("editor", &first_run.id, 1).await.unwrap();
    };
    let (run, ()) = tokio::join!(fixture.run_task(&task), swap_dismissals);
    assert_eq!(fixture.list_steps(&run).await[0].findings[0].count, 1);
    assert_eq!((get_counts(&run), run.result.findings[0].count), ([0, 0, 0], 0));
}

#[tokio::test(start_paused = true)]
async fn dismissal_causes_no_model_call_and_no_delivery() {
    let fixture = Fixture::for_tasks().await;
    fixture.set_published_text("/a", "lorem");
    let task = fixture.create_task("editor", "Sum it up.", |form| {
        form.send_when = SendWhen::SomethingToReport;
        form.precheck = Some(Precheck::new("check_pages"));
    });
    let task = task.await;
    let run = fixture.run_task(&task).await;
    fixture.site.dismiss_finding("editor", &run.id, 0).await.unwrap();
    assert_succeeded(&fixture.run_task(&task).await);
    assert_eq!((fixture.count_requests(), fixture.list_email_recipients().len()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn dismiss_finding_requires_publish_permission_on_target_or_manage() {
    let (fixture, ..) = create_fixture().await;
    let site = &fixture.site;
    let recipients = to_recipients(&["author", "editor"]);
    let task = fixture.create_task("admin", CALL_CHECK_PAGES, |form| form.recipients = recipients);
    let run = fixture.run_task(&task.await).await;
    fixture.work_until_idle().await;
    fixture.host.deny("editor", "content.publish", Some("/b"));
    fixture.host.deny("manager", "content.publish", None);
    fixture.host.grant(AGENT_USER, "content.publish");
    fixture.host.grant(AGENT_USER, "agents.manage");

    let listed = site.findings("editor", &run.id, None, &MAX_PAGE).await.unwrap().items;
    assert_eq!(Vec::from_iter(listed.iter().map(|item| item.may_dismiss)), [true, false]);
    assert_not_found(site.run("editor", &run.id).await);
    assert_not_found(site.findings("viewer", &run.id, None, &MAX_PAGE).await);
    assert_not_found(site.dismiss_finding("viewer", &run.id, 0).await);
    assert_forbidden(site.dismiss_finding("author", &run.id, 0).await, "content.publish");
    assert_forbidden(site.dismiss_finding("editor", &run.id, 1).await, "content.publish");
    assert_forbidden(site.dismiss_finding(AGENT_USER, &run.id, 0).await, "agents.use");
    for finding_id in [2, usize::MAX] {
        assert_not_found(site.dismiss_finding("editor", &run.id, finding_id).await);
    }
    let first = site.dismiss_finding("editor", &run.id, 0).await.unwrap();
    let second = site.dismiss_finding("manager", &run.id, 1).await.unwrap();

    assert_forbidden(site.restore_finding("editor", &second.id).await, "content.publish");
    assert_forbidden(site.restore_finding(AGENT_USER, &second.id).await, "agents.use");
    assert_eq!(list_dismissals(site, "author").await, []);
    assert_eq!(list_dismissals(site, "manager").await, [second, first.clone()]);
    assert_eq!(list_dismissals(site, "editor").await, [first]);
}

#[tokio::test(start_paused = true)]
async fn dismissal_matches_only_its_site_check_target_and_key() {
    let mut findings = create_findings(2);
    let sibling = Finding { key: "other".into(), ..findings[1].items[0].clone() };
    findings[1].items.insert(1, sibling);
    let fixture = ScanFixture::new(findings.clone()).await;
    let run = fixture.ask("editor", CALL_SCAN).await;
    let dismissal = fixture.site.dismiss_finding("editor", &run.id, 2).await.unwrap();

    let other_site = fixture.enable_other_site().await;
    let other_run = other_site.ask("editor", CALL_SCAN).await.unwrap();
    assert_eq!(other_site.all_findings("editor", &other_run.id).await.unwrap(), findings);
    assert_not_found(other_site.restore_finding("admin", &dismissal.id).await);
    assert_not_found(other_site.dismiss_finding("admin", &run.id, 0).await);

    fixture.findings.lock()[1].items[0].message = "Reworded".into();
    findings[1].items.remove(0);
    assert_eq!(fixture.load_findings(&fixture.ask("editor", CALL_SCAN).await).await, findings);
}

#[tokio::test(start_paused = true)]
async fn remove_dismissed_matches_long_key_that_contains_secret() {
    const SECRET: &str = "sk-live-123";
    let scan = async |cx: ToolContext, _: Value| {
        let key = format!("{SECRET}{}", "k".repeat(500));
        let items = vec![Finding { target: "/a".into(), key, message: "Bad link".into() }];
        let mut checks = [Findings { check: "links".into(), covered: Coverage::Everything, items }];
        cx.report(Effect::Found(checks[0].clone()));
        cx.remove_dismissed(&mut checks).await
    };
    let fixture = Fixture::for_agents_with(move |builder| {
        builder.secret(SECRET).tool(Tool::read("scan", scan).permission("content.read"))
    });
    let fixture = fixture.await;
    let run = fixture.ask("editor", CALL_SCAN).await;
    fixture.site.dismiss_finding("editor", &run.id, 0).await.unwrap();
    let run = fixture.ask("editor", CALL_SCAN).await;
    assert_eq!(
        (&*fixture.list_steps(&run).await[0].output, run.result.findings[0].count),
        ("1", 0)
    );
    assert!(!fixture.dump_store("main").await.concat().contains(SECRET));
}

#[tokio::test(start_paused = true)]
async fn concurrent_dismissals_stop_at_site_limit() {
    let fixture = ScanFixture::new(create_findings(10)).await;
    let run = fixture.ask("editor", CALL_SCAN).await;
    let ids = Value::from_iter((0..4_997).map(|index| (index.to_string(), "id")));
    let index = Record {
        key: store::Key { site: "main".into(), kind: "dismissal_index", id: "".into() },
        revision: 0,
        tags: Default::default(),
        at: None,
        body: json!({"ids": ids, "restorations": []}).to_string().into(),
    };
    let changes = &[store::Change::Put(index, store::Expect::Any)];
    fixture.store.commit(store::Batch { changes, ..Default::default() }).await.unwrap();

    let dismissals = (0..6).map(|id| fixture.site.dismiss_finding("editor", &run.id, id));
    let results = futures_util::future::join_all(dismissals).await;
    let (accepted, refused): (Vec<_>, Vec<_>) = results.into_iter().partition(Result::is_ok);
    assert_eq!((accepted.len(), fixture.list_records("dismissal").await.len()), (3, 3));
    for result in refused {
        assert_refused(result, RefusedCode::LimitReached, "limit of 5000 dismissed findings");
    }
    fixture.site.restore_finding("editor", &accepted[0].as_ref().unwrap().id).await.unwrap();
    fixture.site.dismiss_finding("editor", &run.id, 29).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn dismissal_is_exported_outlives_erasure_and_retention_and_is_deleted_with_site() {
    let fixture = ScanFixture::new(create_findings(1)).await;
    let site = &fixture.site;
    let run = fixture.ask("editor", CALL_SCAN).await;
    let dismissal = site.dismiss_finding("editor", &run.id, 0).await.unwrap();
    assert_eq!(site.export_person("editor", "editor").await.unwrap().dismissals, [dismissal]);
    assert_eq!(site.export_person("author", "author").await.unwrap().dismissals, []);

    site.erase_person("admin", "editor").await.unwrap();
    fixture.run_retention(401 * DAY).await;
    assert_eq!(list_dismissals(site, "admin").await[0].by.as_str(), "(erased)");
    assert_eq!(fixture.ask("author", CALL_SCAN).await.result.findings[0].count, 0);

    fixture.agents.remove_site("main").await.unwrap();
    assert_eq!(fixture.dump_store("main").await, Vec::<String>::new());
}

#[tokio::test(start_paused = true)]
async fn erase_person_removes_text_of_dismissal_from_run_about_them() {
    let mut findings = create_findings(1);
    findings[0].items[0].message = "janes-message".into();
    let fixture = ScanFixture::new(findings).await;
    let site = &fixture.site;
    let triggers = vec![Trigger::new("Saved", On::event("page.saved"), CALL_SCAN)];
    fixture.edit_agent("admin", "site", |form| form.triggers = triggers).await.unwrap();
    site.emit(HostEvent::new("page.saved", json!({})).about("jane@example.org")).await.unwrap();
    fixture.work_until_idle().await;
    let run = &fixture.list_runs().await[0];
    let dismissal = site.dismiss_finding("admin", &run.id, 0).await.unwrap();
    assert_eq!(dismissal.finding.message, "janes-message");

    site.erase_person("admin", "jane@example.org").await.unwrap();
    assert!(!fixture.dump_store("main").await.concat().contains("janes-message"));
    assert_eq!(fixture.ask("author", CALL_SCAN).await.result.findings[0].count, 0);
    site.restore_finding("admin", &dismissal.id).await.unwrap();
    assert_eq!(fixture.ask("author", CALL_SCAN).await.result.findings[0].count, 1);
}

#[tokio::test(start_paused = true)]
async fn dismissals_omit_the_text_of_a_finding_from_a_private_run() {
    let (fixture, ..) = create_fixture().await;
    let chat_run = fixture.ask("admin", CALL_CHECK_PAGES).await;
    let dismissal = fixture.site.dismiss_finding("admin", &chat_run.id, 0).await.unwrap();
    assert_eq!(list_dismissals(&fixture.site, "admin").await, std::slice::from_ref(&dismissal));
    let finding = list_dismissals(&fixture.site, "manager").await.remove(0).finding;
    assert_eq!(
        [finding.target, finding.key, finding.message],
        [&*dismissal.finding.target, "", ""]
    );
}
