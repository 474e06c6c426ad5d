//! Proposing and accepting a live write.

use super::{build_replacement, plan_creation};
use crate::fixture::*;

#[tokio::test(start_paused = true)]
async fn update_entity_waits_as_a_proposal_and_goes_live_when_accepted() {
    let fixture = Fixture::for_live_writes().await;
    let plan = fixture.plan_update(json!([build_replacement("maps", "globes")])).await;
    let run = fixture.ask("editor", &plan).await;
    let proposal = fixture.get_only_proposal(&run).await;
    assert_eq!(run.status, RunStatus::NeedsApproval);
    assert_eq!(proposal.preview.title, "Edit “/about”: the change goes live at once");
    assert_eq!(proposal.preview.changes[0].after, "We make globes.");
    assert!(fixture.host.writes().is_empty());

    let ending = fixture.site.accept("editor", &proposal.id).await.unwrap().ending.unwrap();
    std::assert_matches!(&ending.effects[..], [Effect::Published(entity)] if entity.id == "/about");
    let output: Value = serde_json::from_str(&ending.output.unwrap()).unwrap();
    assert_eq!(output["status"], "published");
    assert_eq!(output["revision"], fixture.build_update_arguments(json!([])).await["revision"]);
    assert_eq!(fixture.get_body("/about"), "We make globes.");
    assert_eq!(fixture.host.page("main", "/about").unwrap().author, Some("editor".into()));
    let approval_run = fixture.get_run(&ending.run.unwrap()).await;
    assert!(approval_run.result.drafts.is_empty());

    let undo = Undo::new("editor".into(), approval_run.id, "key".into(), ending.effects).unwrap();
    assert_eq!(fixture.host.undo(&"main".into(), &undo).await.unwrap(), Undone::Reversed);
    assert_eq!(fixture.get_body("/about"), "We make maps.");
}

#[tokio::test(start_paused = true)]
async fn proposing_needs_update_or_create_and_accepting_needs_publish() {
    let fixture = Fixture::for_live_writes().await;
    let update = fixture.plan_update(json!([build_replacement("maps", "globes")])).await;
    let creation = plan_creation(json!({"title": "Open day", "body": "Come."}));
    for (plan, permission) in [(update, "`content.update`"), (creation, "`content.create`")] {
        let run = fixture.ask("viewer", &plan).await;
        assert_step(&fixture.list_steps(&run).await[0], StepStatus::Refused, permission);
        let id = fixture.propose("author", &plan).await.id;
        assert!(!fixture.site.may_accept("author", &id).await.unwrap());
        let result = fixture.site.accept("author", &id).await;
        assert_refused(result, RefusedCode::CallForbidden, "`content.publish`");
        fixture.site.ask_an_admin("author", &id).await.unwrap();
        fixture.site.accept("admin", &id).await.unwrap();
    }
    assert_eq!(fixture.host.writes(), ["update /about", "create /open-day"]);
}

#[tokio::test(start_paused = true)]
async fn accept_authorizes_the_resolved_id_and_the_derived_path() {
    let fixture = Fixture::for_live_writes().await;
    let mut arguments =
        fixture.build_update_arguments(json!([build_replacement("maps", "x")])).await;
    arguments["id"] = "about/".into();
    let update = format!("call update_entity {arguments}");
    for (plan, target) in [(update, "/about"), (plan_creation(json!({"title": "Jobs"})), "/jobs")] {
        fixture.host.deny("editor", "content.publish", Some(target));
        let id = fixture.propose("editor", &plan).await.id;
        let result = fixture.site.accept("editor", &id).await;
        assert_refused(result, RefusedCode::CallForbidden, "`content.publish`");
        assert_eq!(fixture.get_proposal_status(&id).await, ProposalStatus::Pending);
    }
    assert!(fixture.host.writes().is_empty());
}

#[tokio::test(start_paused = true)]
async fn persons_edit_before_accept_makes_the_proposal_stale() {
    let fixture = Fixture::for_live_writes().await;
    let update = fixture.plan_update(json!([{"field": "body", "value": "New."}])).await;
    for (plan, path) in [(update, "/about"), (plan_creation(json!({"title": "Jobs"})), "/jobs")] {
        let id = fixture.propose("editor", &plan).await.id;
        fixture.set_published_text(path, "A person's text.");
        assert_refused(fixture.site.accept("editor", &id).await, RefusedCode::ProposalClosed, "");
        assert_eq!(fixture.get_proposal_status(&id).await, ProposalStatus::Stale);
        assert_eq!(fixture.get_body(path), "A person's text.");
    }
}

#[tokio::test(start_paused = true)]
async fn second_update_must_include_the_pending_edits() {
    let fixture = Fixture::for_live_writes().await;
    let first_edit = build_replacement("maps", "globes");
    let second_edit = build_replacement("make", "sell");
    let run = fixture.ask("editor", &fixture.plan_update(json!([first_edit])).await).await;
    let first_id = fixture.get_only_proposal(&run).await.id;

    let plan = fixture.plan_update(json!([second_edit])).await;
    let steps = fixture.list_steps(&fixture.continue_thread(&run, &plan).await).await;
    assert_step(&steps[0], StepStatus::Failed, "would discard its edits");
    assert_contains(&steps[0].output, "globes");
    assert_eq!(fixture.get_proposal_status(&first_id).await, ProposalStatus::Pending);

    let plan = fixture.plan_update(json!([first_edit, second_edit])).await;
    let combined = fixture.get_only_proposal(&fixture.continue_thread(&run, &plan).await).await;
    assert!(!combined.preview.title.contains("replaces"));
    assert_eq!(fixture.get_proposal_status(&first_id).await, ProposalStatus::Superseded);

    let plan = fixture.plan_update(json!([first_edit, build_replacement("make", "lend")])).await;
    let revised = fixture.get_only_proposal(&fixture.continue_thread(&run, &plan).await).await;
    assert_contains(&revised.preview.title, "replaces a different edit");
    fixture.site.accept("editor", &revised.id).await.unwrap();
    assert_eq!(fixture.get_body("/about"), "We lend globes.");
}

#[tokio::test(start_paused = true)]
async fn update_from_another_thread_does_not_overwrite_an_accepted_one() {
    let fixture = Fixture::for_live_writes().await;
    let mut ids = Vec::new();
    for value in ["First.", "Second."] {
        let plan = fixture.plan_update(json!([{"field": "body", "value": value}])).await;
        ids.push(fixture.propose("editor", &plan).await.id);
    }
    fixture.site.accept("editor", &ids[0]).await.unwrap();
    let result = fixture.site.accept("editor", &ids[1]).await;
    assert_refused(result, RefusedCode::ProposalClosed, "not the newest revision");
    assert_eq!(fixture.get_body("/about"), "First.");
}

#[tokio::test(start_paused = true)]
async fn create_entity_needs_a_free_path() {
    let fixture = Fixture::for_live_writes().await;
    let run = fixture.ask("editor", &plan_creation(json!({"title": "Open day"}))).await;
    let proposal = fixture.get_only_proposal(&run).await;
    assert_eq!(proposal.preview.title, "Create “Open day”: it goes live at once");
    assert_eq!(proposal.preview.changes.last().unwrap().after, "/open-day");
    for (arguments, expected) in [
        (json!({"title": "About"}), "`/about` is taken"),
        (json!({"title": "?!"}), "Give a `path`"),
        (json!({"title": "Open day", "body": "In May."}), "`/open-day` still waits"),
    ] {
        let next_run = fixture.continue_thread(&run, &plan_creation(arguments)).await;
        assert_step(&fixture.list_steps(&next_run).await[0], StepStatus::Failed, expected);
    }
    assert_eq!(fixture.get_proposal_status(&proposal.id).await, ProposalStatus::Pending);
}

#[tokio::test(start_paused = true)]
async fn edit_proposal_stores_a_new_proposal_and_writes_nothing() {
    let fixture = Fixture::for_live_writes().await;
    let plan = fixture.plan_update(json!([build_replacement("maps", "globes")])).await;
    let id = fixture.propose("editor", &plan).await.id;
    let arguments = fixture.build_update_arguments(json!([build_replacement("We", "I")])).await;
    let edited = fixture.site.edit_proposal("editor", &id, &arguments.to_string()).await.unwrap();
    assert!(fixture.host.writes().is_empty());
    fixture.site.accept("editor", &edited.id).await.unwrap();
    assert_eq!(fixture.get_body("/about"), "I make maps.");
}

#[tokio::test(start_paused = true)]
async fn call_tool_proposes_and_read_only_mode_refuses() {
    let fixture = Fixture::for_live_writes().await;
    let site = &fixture.site;
    let call =
        async || site.call_tool("admin", "create_entity", r#"{"title": "A"}"#).await.unwrap();
    let id = call().await.1.proposal.unwrap();
    site.set_mode("admin", Mode::ReadOnly).await.unwrap();
    assert_step(&call().await.1, StepStatus::Refused, "read-only");
    assert_refused(site.accept("admin", &id).await, RefusedCode::CallForbidden, "read-only");
    assert!(fixture.host.writes().is_empty());
}

#[tokio::test(start_paused = true)]
async fn weekly_draft_task_proposes_and_its_dry_run_does_not() {
    let fixture = Fixture::for_live_writes().await;
    let templates = fixture.site.task_templates("editor").await.unwrap();
    let template = templates.into_iter().find(|template| template.key == "weekly_draft");
    let mut form = template.unwrap().form;
    form.instruction = plan_creation(json!({"title": "News", "body": "Hello."}));
    let task = fixture.site.create_task("editor", form).await.unwrap();

    let dry_run = fixture.site.dry_run_task("editor", &task.id).await.unwrap();
    assert_eq!((dry_run.result.planned.len(), dry_run.result.proposals.len()), (1, 0));

    let run = fixture.run_task(&task).await;
    assert_eq!((run.status, run.result.drafts.len()), (RunStatus::NeedsApproval, 0));
    assert_contains(&run.result.report.as_ref().unwrap().summary, "1 proposal to approve");
    assert!(fixture.host.writes().is_empty());
    fixture.site.accept("editor", &fixture.get_only_proposal(&run).await.id).await.unwrap();
    assert_eq!(fixture.host.writes(), ["create /news"]);
}
