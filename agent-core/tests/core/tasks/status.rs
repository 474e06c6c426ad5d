//! A task run's status, email subject and counts.

use futures_util::future::join_all;

use crate::fixture::*;

fn get_cause(run: &Run) -> (RunStatus, Option<Cause>) {
    (run.status, run.reason.as_ref().map(|reason| reason.cause))
}

fn get_last_subject(fixture: &Fixture) -> String {
    fixture.channels.lock().emails.last().unwrap().subject.clone()
}

#[tokio::test(start_paused = true)]
async fn refused_precheck_fails_run_in_status_subject_and_notice() {
    let fixture = Fixture::for_tasks().await;
    let task = fixture
        .create_task("editor", "say No problems were found.", |form| {
            form.precheck = Some(Precheck::new("check_pages"));
            form.send_when = SendWhen::SomethingToReport;
        })
        .await;
    fixture.site.set_access("admin", "site", "check_pages", Access::Off).await.unwrap();
    let run = fixture.run_task(&task).await;

    assert_eq!(get_cause(&run), (RunStatus::Failed, Some(Cause::Incomplete)));
    assert!(get_last_subject(&fixture).ends_with("1 step not done; not finished"));
    assert!(fixture.list_notices("agent.report")[0].text.contains("not finished"));
    assert!(run.result.report.unwrap().markdown.contains("## Not done"));
    assert_eq!(fixture.reload_task(&task).await.failures, 1);
}

#[tokio::test(start_paused = true)]
async fn task_fails_only_when_essential_call_is_not_done() {
    let failed_read = r#"call read_page {"path":"/gone"}"#;
    let draft = r#"call draft_page {"path":"/faq","body":"Text"}"#;
    let denied_draft = r#"call draft_page {"path":"/staff","body":"Text"}"#;
    for (result, lines, expected_status, expected_summary) in [
        (ResultKind::Report, vec![failed_read], RunStatus::Failed, "1 step not done; not finished"),
        (
            ResultKind::Drafts,
            vec![failed_read, draft],
            RunStatus::Succeeded,
            "1 draft; 1 step not done",
        ),
        (
            ResultKind::Drafts,
            vec![draft, denied_draft],
            RunStatus::Failed,
            "1 draft; 1 step not done; not finished",
        ),
        (ResultKind::Drafts, vec!["call draft_page {}", draft], RunStatus::Succeeded, "1 draft"),
    ] {
        let fixture = Fixture::for_tasks().await;
        fixture.host.deny("editor", "content.draft", Some("/staff"));
        let task =
            fixture.create_task("editor", &lines.join("\n"), |form| form.result = result).await;
        let run = fixture.run_task(&task).await;
        let summary = run.result.report.unwrap().summary;
        assert_eq!(
            (run.status, summary.as_str()),
            (expected_status, expected_summary),
            "{lines:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn draft_task_on_read_only_site_stops_without_tokens_or_failure() {
    let fixture = Fixture::for_tasks().await;
    let task = fixture
        .create_task("editor", "say I wrote it.", |form| form.result = ResultKind::Drafts)
        .await;
    fixture.site.set_mode("admin", Mode::ReadOnly).await.unwrap();
    let run = fixture.run_task(&task).await;

    assert_eq!(get_cause(&run), (RunStatus::Stopped, Some(Cause::WritingOff)));
    assert!(get_last_subject(&fixture).ends_with("0 drafts; not finished"));
    assert!(run.result.report.unwrap().markdown.contains("read-only"));
    assert_eq!((fixture.count_requests(), fixture.reload_task(&task).await.failures), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn findings_of_run_stopped_at_limit_are_not_new_in_next_run() {
    let fixture = Fixture::for_tasks().await;
    fixture.set_published_text("/old", "lorem");
    let task = fixture
        .create_task("editor", &"call leave_comment {}\n".repeat(31), |form| {
            form.result = ResultKind::Comments;
            form.precheck = Some(Precheck::new("check_pages"));
            form.send_when = SendWhen::SomethingToReport;
        })
        .await;
    for expected_counts in [(1, 0), (0, 1)] {
        let run = fixture.run_task(&task).await;
        assert_eq!(get_cause(&run), (RunStatus::StoppedByBudget, Some(Cause::ToolCalls)));
        let report = run.result.report.unwrap();
        assert_eq!((report.new, report.still_open), expected_counts);
    }
}

#[tokio::test(start_paused = true)]
async fn concurrent_start_task_respects_queue_limit() {
    let fixture = Fixture::for_tasks().await;
    let task = fixture.create_task("editor", "wait", |_| {}).await;
    let sites: Vec<_> = (0..4).map(|_| fixture.open_site()).collect();
    let people = ["editor", "manager", "admin"].into_iter().cycle();
    let starts = sites.iter().cycle().zip(people).take(24);
    let results = join_all(starts.map(|(site, person)| site.start_task(person, &task.id))).await;
    let (started, rejected): (Vec<_>, Vec<_>) = results.into_iter().partition(Result::is_ok);
    assert_eq!(started.len(), 5);
    for result in rejected {
        assert_invalid_field(result, "task");
    }
}

#[tokio::test(start_paused = true)]
async fn trigger_is_paused_when_its_task_or_source_agent_is_deleted() {
    let fixture = Fixture::for_tasks().await;
    let site = &fixture.site;
    let task = fixture.create_task("manager", "say Done.", |_| {}).await;
    let source = site.create_specialist("manager", "site", AgentForm::new("Source")).await.unwrap();
    let mut agent = site.agent("manager", "site").await.unwrap();
    agent.form.triggers = vec![
        Trigger::new("Run the task", On::Endpoint, "").task(&task.id),
        Trigger::new("Read results", On::AgentResult { agent: source.id.clone() }, "Read."),
        Trigger::new("Unrelated", On::Endpoint, "Go."),
    ];
    site.edit_agent("manager", "site", agent.revision, agent.form).await.unwrap();

    site.delete_task("manager", &task.id).await.unwrap();
    site.delete_agent("manager", &source.id).await.unwrap();
    fixture.agents.flush_deliveries().await;
    let agent = site.agent("manager", "site").await.unwrap();
    let paused: Vec<_> = agent.form.triggers.iter().map(|trigger| trigger.paused).collect();
    assert_eq!((paused, agent.specialists), (vec![true, true, false], vec![]));
    let notices = fixture.list_notices("agent.trigger_paused");
    assert_eq!(notices.len(), 2);
    assert!(notices.iter().all(|notice| notice.to == Audience::Person("manager".into())));
}
