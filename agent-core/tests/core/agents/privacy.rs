//! Exporting and erasing a person, and removing a site.

use crate::fixture::*;

/// Unlike the fake host's user ids, this one is not also a role name.
const ZOE: &str = "zoe-4711";

/// Stores data about `ZOE` in every kind of record. All of her text starts with `zoes-`.
async fn create_populated_fixture() -> Fixture {
    let fixture = Fixture::for_agents().await;
    for permission_name in
        ["agents.use", "agents.manage", permission::GRANT_ROLE, "content.read", "content.draft"]
    {
        fixture.host.grant(ZOE, permission_name);
    }
    fixture.create_writer(|_| {}).await;
    let recipients = Recipients::to([to_audience(ZOE)]);
    let desk_form = build_agent_form("Desk", |form| {
        form.delivery = recipients.clone();
        form.runs_per_hour = Some(1);
        form.triggers = vec![Trigger::new("Saved", On::event("page.saved"), "Go")];
    });
    fixture.site.create_agent(ZOE, desk_form).await.unwrap();
    let triggers = vec![Trigger::new("Hook", On::Endpoint, plan_delegation("writer", "Go"))];
    fixture.edit_agent("admin", "site", |form| form.triggers = triggers).await.unwrap();
    fixture
        .site
        .invoke(ZOE, Invoke::endpoint("site", json!("zoes-payload")).id("zoes-id"))
        .await
        .unwrap();

    let own_task = fixture.create_task(ZOE, "Go", |_| {}).await;
    fixture.site.run_task(ZOE, &own_task.id).await.unwrap();
    let other_task =
        fixture.create_task("editor", "Go", |form| form.recipients = Some(recipients)).await;
    fixture.site.run_task("editor", &other_task.id).await.unwrap();
    fixture
        .create_proposal(
            "editor",
            &format!("call propose_task {}", json!({"action": "delete", "task": other_task.id})),
        )
        .await;

    let checklist_line = r#"call keep_checklist {"goal":"zoes-goal","items":["a"]}"#;
    let plan = [
        checklist_line,
        r#"call set_tagline {"text":"zoes-card"}"#,
        &plan_delegation("writer", "say zoes-child"),
    ];
    let message = Ask::new(plan.join("\n")).id("zoes-id").image(Image::new("image/png", b"zoes"));
    let run = fixture.ask(ZOE, message.selected(Item::new("page", "zoes-selection"))).await;
    fixture.site.ask_an_admin(ZOE, &run.result.proposals[0]).await.unwrap();
    fixture.site.accept("admin", &run.result.proposals[0]).await.unwrap();
    fixture.site.call_tool(ZOE, "echo", r#"{"text":"zoes-call"}"#).await.unwrap();
    fixture.ask("author", "say The author's own.").await;
    fixture.work_until_idle().await;

    for number in 0..2 {
        fixture.site.emit(HostEvent::new("page.saved", json!(number))).await.unwrap();
    }
    fixture.site.start(ZOE, "wait\nsay zoes-last").await.unwrap();
    sleep(SECOND).await;
    fixture
}

#[tokio::test(start_paused = true)]
async fn export_person_includes_own_data_and_no_other_chats() {
    let fixture = create_populated_fixture().await;
    assert_forbidden(fixture.site.export_person("manager", ZOE).await, "agents.admin");
    let export = fixture.site.export_person(ZOE, ZOE).await.unwrap();
    for expected_text in
        ["zoes-payload", "zoes-goal", "zoes-card", "zoes-selection", "zoes-last", "base64,em9lcw=="]
    {
        assert_contains(to_json(&export), expected_text);
    }
    assert_eq!(
        (export.threads.len(), export.tasks.len(), export.triggers.len(), export.proposals.len()),
        (2, 1, 1, 1)
    );
    assert!(export.audit.len() > 10 && !to_json(&export).contains("author's own"));
    assert_eq!(fixture.list_audit_rows("person.exported").await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn erase_person_removes_id_and_content_from_store() {
    let fixture = create_populated_fixture().await;
    fixture.site.export_person("admin", ZOE).await.unwrap();
    let call_count = fixture.list_audit_rows("tool.called").await.len();
    let run_count = fixture.list_runs().await.len();
    assert_forbidden(fixture.site.erase_person("manager", ZOE).await, "agents.admin");
    with_timeout(fixture.site.erase_person("admin", ZOE)).await.unwrap();
    fixture.clock.advance(DAY / 8);
    fixture.work_until_idle().await;

    let mut stored = fixture.dump_store("main").await;
    assert!(stored.concat().contains("author's own"));
    stored.retain(|record| record.contains("zoe") || record.contains("em9lcw"));
    assert!(stored.is_empty(), "{stored:#?}");
    assert_eq!(
        (fixture.list_audit_rows("tool.called").await.len(), fixture.list_runs().await.len()),
        (call_count, run_count)
    );
    let agent = fixture.site.agent("admin", "desk").await.unwrap();
    assert!(
        agent.form.triggers[0].paused
            && fixture.site.tasks("admin", &MAX_PAGE).await.unwrap().items[1].form.paused
    );
    fixture.site.compare_agent("admin", "desk", 1, agent.revision).await.unwrap();
    let endpoint_run =
        fixture.list_runs().await.into_iter().find(|run| run.origin == Origin::Endpoint).unwrap();
    assert_eq!(
        fixture.get_run(&endpoint_run.result.children[0]).await.answer,
        "",
        "the child's answer may repeat the erased payload"
    );
}

#[tokio::test(start_paused = true)]
async fn remove_site_deletes_its_data_and_keeps_other_sites() {
    let fixture = create_populated_fixture().await;
    fixture.enable_other_site().await.ask("editor", CALL_SET_TAGLINE).await.unwrap();
    let other_record_count = fixture.dump_store("other").await.len();
    with_timeout(fixture.start_node().agents.remove_site("main")).await.unwrap();
    sleep(2 * MINUTE).await;
    fixture.work_until_idle().await;

    assert_eq!(fixture.dump_store("main").await, [] as [String; 0]);
    assert!(!fixture.dump_store("").await.concat().contains("main"));
    assert_eq!(fixture.site.usage("admin", fixture.clock.now()).await.unwrap(), []);
    assert_eq!(
        (
            fixture.dump_store("other").await.len(),
            fixture.agents.fleet(&MAX_PAGE).await.unwrap().items.len()
        ),
        (other_record_count, 1)
    );
    assert_turned_off(fixture.site.ask("editor", "Hi").await, Switch::Site);
}

#[tokio::test(start_paused = true)]
async fn export_and_erase_cover_event_subject_and_derived_runs() {
    let fixture = Fixture::for_agents().await;
    fixture.create_writer(|_| {}).await;
    let plan = [
        r#"call set_tagline {"text":"janes-card"}"#,
        &plan_delegation("writer", "say janes-child"),
    ];
    let save_triggers = vec![Trigger::new("Saved", On::event("page.saved"), "Go")];
    let desk = fixture.create_agent("Desk", |form| form.triggers = save_triggers.clone()).await;
    let after_desk = On::AgentResult { agent: desk.id };
    fixture
        .create_agent("Next", |form| form.triggers = vec![Trigger::new("Next", after_desk, "Go")])
        .await;
    let plan = plan.join("\n") + "\nsay janes-answer";
    let task = fixture.create_task("admin", &plan, |form| form.result = ResultKind::Drafts).await;
    let task_triggers = vec![save_triggers[0].clone().task(&task.id)];
    fixture.edit_agent("admin", "site", |form| form.triggers = task_triggers).await.unwrap();
    let event = HostEvent::new("page.saved", json!("janes-message")).about("Jane@Example.org ");
    fixture.site.emit(event).await.unwrap();
    fixture.site.emit(HostEvent::new("page.saved", json!("zoes-edit")).actor(ZOE)).await.unwrap();
    fixture.work_until_idle().await;

    let export = fixture.site.export_person("admin", "jane@example.org").await.unwrap();
    assert_eq!((export.runs.len(), export.requests.len()), (3, 3));
    assert_contains(to_json(&export.requests), "janes-message");
    // The store holds the digests of data subjects, and plain serialization must not.
    let subjects_field = r#""about":["#;
    assert_contains(fixture.dump_store("main").await.concat(), subjects_field);
    let exported_json = serde_json::to_string(&export).unwrap();
    assert!(!exported_json.contains(subjects_field) && !exported_json.contains(r#""kept""#));
    let proposals = Vec::from_iter(export.runs.iter().flat_map(|run| &run.result.proposals));
    let child = export.runs.iter().flat_map(|run| &run.result.children).next().unwrap();
    assert_eq!((proposals.len(), &*fixture.get_run(child).await.answer), (1, "janes-child"));

    with_timeout(fixture.site.erase_person("admin", "jane@example.org")).await.unwrap();
    let stored = fixture.dump_store("main").await.concat();
    assert!(!stored.contains("janes-message") && stored.contains("zoes-edit"));
    assert!(!stored.to_lowercase().contains("jane@"));
    assert_not_found(fixture.site.proposal("admin", proposals[0]).await);
    for id in export.runs.iter().map(|run| &run.id).chain([child]) {
        let run = fixture.get_run(id).await;
        assert_eq!(
            (&*run.answer, &run.result.report, fixture.list_steps(&run).await.len()),
            ("", &None, 0)
        );
    }
    with_timeout(fixture.site.erase_person("admin", ZOE)).await.unwrap();
    assert!(!fixture.dump_store("main").await.concat().contains("zoes-edit"));
}
