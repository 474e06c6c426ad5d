//! Creating, editing and deleting tasks.

use site_agent_core::schedule::Schedule;

use crate::fixture::*;

#[tokio::test(start_paused = true)]
async fn task_form_json_needs_only_name_and_instruction_and_is_normalized() {
    let fixture = Fixture::for_tasks().await;
    let json = r#"{"name": " Weekly\n news ", "instruction": "Write",
        "schedule": {"kind": "weekly", "days": ["Mon"], "time": "8am"}}"#;
    let task =
        fixture.site.create_task("author", serde_json::from_str(json).unwrap()).await.unwrap();
    assert_eq!((task.form.name.as_str(), task.owner.as_str()), ("Weekly news", "author"));
    assert_eq!(task.form.schedule.unwrap().to_string(), "Every Monday at 8:00");
    assert_eq!(task.next_run, Some(parse_time("2027-01-04T08:00:00Z")));
}

#[tokio::test(start_paused = true)]
async fn create_task_rejects_invalid_form_by_field() {
    let fixture = Fixture::for_tasks().await;
    let build_past_schedule = || Schedule::once("2026-12-31".parse().unwrap(), "8:00").unwrap();
    for (field, form) in [
        ("name", build_task_form("x", |form| form.name = " ".into())),
        ("instruction", build_task_form(&"é".repeat(4_001), |_| {})),
        ("schedule", build_task_form("x", |form| form.schedule = Some(build_past_schedule()))),
        ("publishes", build_task_form("x", |form| form.publishes = true)),
        ("drafts", build_task_form("x", |form| form.drafts = DraftTarget::Workstream("".into()))),
        ("precheck", build_task_form("x", |form| form.precheck = Some(Precheck::new("nothing")))),
        ("precheck", build_task_form("x", |form| form.precheck = Some(Precheck::new("read_page")))),
        (
            "precheck",
            build_task_form("x", |form| form.precheck = Some(Precheck::new("leave_comment"))),
        ),
    ] {
        assert_invalid_field(fixture.site.create_task("admin", form).await, field);
    }
    let unknown_agent_result = fixture
        .site
        .create_task("admin", build_task_form("x", |form| form.agent = "ghost".into()))
        .await;
    assert!(matches!(unknown_agent_result, Err(Error::NotFound { what: "agent", .. })));
    assert!(fixture.site.tasks("admin", &Paging::default()).await.unwrap().items.is_empty());
    fixture.create_task("admin", &"é".repeat(4_000), |_| {}).await;
}

#[tokio::test(start_paused = true)]
async fn task_access_is_limited_to_owner_and_managers() {
    let fixture = Fixture::for_tasks().await;
    let site = &fixture.site;
    let task = fixture.create_daily_task("say Hi").await;
    assert_forbidden(
        site.create_task("stranger", build_task_form("x", |_| {})).await,
        "agents.use",
    );
    assert_forbidden(site.task("author", &task.id).await, "agents.manage");
    assert_forbidden(
        site.edit_task("author", &task.id, 1, build_task_form("x", |_| {})).await,
        "agents.manage",
    );
    assert_forbidden(site.set_task_paused("author", &task.id, true).await, "agents.manage");
    assert_forbidden(site.duplicate_task("author", &task.id).await, "agents.manage");
    assert_forbidden(site.run_task("author", &task.id).await, "agents.manage");
    assert_forbidden(site.delete_task("author", &task.id).await, "agents.manage");
    for (person, count) in [("author", 0), ("editor", 1), ("manager", 1)] {
        assert_eq!(site.tasks(person, &Paging::default()).await.unwrap().items.len(), count);
    }
    let other_site_result = fixture.agents.site("other").task("admin", &task.id).await;
    assert_not_found(other_site_result);
}

#[tokio::test(start_paused = true)]
async fn task_edit_transfers_ownership_except_pause_and_rename() {
    let fixture = Fixture::for_tasks().await;
    let site = &fixture.site;
    let task = fixture.create_daily_task("say Hi").await;
    let mut renamed = task.form.clone();
    renamed.name = "New name".into();
    let task = site.edit_task("manager", &task.id, task.revision, renamed).await.unwrap();
    assert_eq!(task.owner, "editor");
    assert_eq!(site.set_task_paused("manager", &task.id, true).await.unwrap().owner, "editor");
    let task = site.set_task_paused("manager", &task.id, false).await.unwrap();
    assert_eq!(task.owner, "manager");
    let mut reworded = task.form.clone();
    reworded.instruction = "say Bye".into();
    assert_eq!(
        site.edit_task("admin", &task.id, task.revision, reworded).await.unwrap().owner,
        "admin"
    );
}

#[tokio::test(start_paused = true)]
async fn concurrent_edits_conflict_but_firing_does_not() {
    let fixture = Fixture::for_tasks().await;
    let task = fixture.create_daily_task("say Hi").await;
    fixture.advance_and_work(DAY).await;
    let edit_as = |by: &'static str| {
        fixture.site.edit_task(by, &task.id, task.revision, build_task_form(by, |_| {}))
    };
    let (first, second) = tokio::join!(edit_as("editor"), edit_as("manager"));
    assert!(first.is_ok() && matches!(second, Err(Error::Conflict)));
    assert_eq!(fixture.reload_task(&task).await.form.instruction, "editor");
}

#[tokio::test(start_paused = true)]
async fn duplicate_task_is_paused_and_delete_task_keeps_runs() {
    let fixture = Fixture::for_tasks().await;
    let task = fixture.create_daily_task("say Hi").await;
    let run = fixture.run_task(&task).await;
    let copy = fixture.site.duplicate_task("manager", &task.id).await.unwrap();
    assert_eq!((copy.form.name.as_str(), copy.owner.as_str()), ("Weekly job (copy)", "manager"));
    assert!(copy.form.paused && copy.next_run.is_none() && copy.last_run.is_none());

    fixture.site.delete_task("editor", &task.id).await.unwrap();
    fixture.advance_and_work(2 * DAY).await;
    assert_eq!(fixture.list_task_runs(&task).await, [run]);
    assert!(fixture.list_task_runs(&copy).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn manual_run_has_intersection_of_owner_and_starter_permissions() {
    let fixture = Fixture::for_tasks().await;
    let draft = r#"call draft_page {"path":"/a","body":"x"}"#;
    let viewer_task =
        fixture.create_task("viewer", draft, |form| form.result = ResultKind::Drafts).await;
    let editor_task =
        fixture.create_task("editor", draft, |form| form.result = ResultKind::Drafts).await;
    fixture.host.deny("manager", "content.draft", None);
    for (by, task) in [("admin", viewer_task), ("manager", editor_task)] {
        let run = fixture.site.run_task(by, &task.id).await.unwrap();
        assert!(run.result.refusals[0].reason.contains("content.draft"));
    }
    assert!(fixture.host.writes().is_empty());
}

#[tokio::test(start_paused = true)]
async fn task_steps_expire_after_thirty_days_and_report_stays() {
    let fixture = Fixture::for_tasks().await;
    let task = fixture
        .create_task("editor", "call check_pages {}", |form| {
            form.recipients = to_recipients(&["editor"])
        })
        .await;
    let run = fixture.run_task(&task).await;
    fixture.advance_and_work(29 * DAY).await;
    assert_eq!(fixture.site.steps("editor", &run.id).await.unwrap().len(), 1);
    fixture.advance_and_work(2 * DAY).await;
    assert!(fixture.site.steps("editor", &run.id).await.unwrap().is_empty());
    assert_eq!(fixture.site.run("editor", &run.id).await.unwrap(), run);
    fixture.advance_and_work(400 * DAY).await;
    assert!(fixture.list_task_runs(&task).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn delete_task_stops_queued_runs() {
    let fixture = Fixture::for_tasks().await;
    let task = fixture.create_daily_task("wait").await;
    for _ in 0..3 {
        fixture.site.start_task("editor", &task.id).await.unwrap();
    }
    sleep(10 * SECOND).await;
    fixture.site.delete_task("editor", &task.id).await.unwrap();
    sleep(HOUR).await;
    let statuses: Vec<_> =
        fixture.list_task_runs(&task).await.iter().map(|run| run.status).collect();
    assert_eq!(statuses, [RunStatus::Succeeded, RunStatus::Stopped, RunStatus::Stopped]);
}
