//! What each result kind allows, and where drafts go.

use site_agent_testkit::injection;

use crate::fixture::*;

const CALL_DRAFT_NEWS: &str = r#"call draft_page {"path":"/news","body":"Hello"}"#;
const CALL_PUBLISH_NEWS: &str = r#"call publish_page {"path":"/news"}"#;

fn enable_publishing(form: &mut TaskForm) {
    form.result = ResultKind::Drafts;
    form.publishes = true;
}

#[tokio::test(start_paused = true)]
async fn result_kind_restricts_offered_and_executed_tools() {
    for (kind, allows_drafts, allows_comments) in [
        (ResultKind::Report, false, false),
        (ResultKind::Answer, false, false),
        (ResultKind::Drafts, true, false),
        (ResultKind::Comments, false, true),
    ] {
        let fixture = Fixture::for_tasks().await;
        let task = fixture
            .create_task("editor", &format!("{CALL_DRAFT_NEWS}\ncall leave_comment {{}}"), |form| {
                form.result = kind
            })
            .await;
        let result = fixture.run_task(&task).await.result;
        let is_offered = |tool: &str| fixture.list_requests()[0].tools.contains(&tool.to_owned());
        assert_eq!(
            (is_offered("draft_page"), is_offered("leave_comment")),
            (allows_drafts, allows_comments)
        );
        assert_eq!(
            (result.drafts.len() == 1, result.comments().count() == 1),
            (allows_drafts, allows_comments)
        );
        assert!(is_offered("read_page") && !is_offered("submit_page") && !is_offered("file_page"));
    }
}

#[tokio::test(start_paused = true)]
async fn draft_target_overrides_model_calls() {
    let instruction = format!(
        "{CALL_DRAFT_NEWS}\ncall submit_page {{\"id\":\"/news\"}}\ncall file_page {{\"id\":\"/news\",\"workstream\":\"Mine\"}}"
    );
    for (target, expected_place, last_write) in [
        (DraftTarget::Review, DraftPlace::Review, "submit /news"),
        (DraftTarget::Drafts, DraftPlace::Drafts, "draft /news"),
        (
            DraftTarget::Workstream(" Spring ".into()),
            DraftPlace::Workstream("Spring".into()),
            "file /news",
        ),
    ] {
        let fixture = Fixture::for_tasks().await;
        let task = fixture
            .create_task("editor", &instruction, |form| {
                form.result = ResultKind::Drafts;
                form.drafts = target;
            })
            .await;
        assert_eq!(fixture.run_task(&task).await.result.drafts[0].place, expected_place);
        let writes = fixture.host.writes();
        assert!(writes.len() <= 2 && writes.last().unwrap() == last_write, "{writes:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn publishing_requires_admin_allow_and_publishes_flag() {
    for (is_allowed, publishes) in [(false, true), (true, false), (true, true)] {
        let fixture = Fixture::for_tasks().await;
        fixture.host.grant("agent:main:site", "content.publish");
        if is_allowed {
            fixture.allow_publishing().await;
        }
        let task = fixture
            .create_task("editor", &format!("{CALL_DRAFT_NEWS}\n{CALL_PUBLISH_NEWS}"), |form| {
                form.result = ResultKind::Drafts;
                form.publishes = publishes;
            })
            .await;
        let run = fixture.run_task(&task).await;
        let is_published = fixture.host.page("main", "/news").unwrap().published.is_some();
        assert_eq!(is_published, is_allowed && publishes);
        assert_eq!(
            run.result.drafts[0].place,
            if is_published { DraftPlace::Published } else { DraftPlace::Review }
        );
    }
}

#[tokio::test(start_paused = true)]
async fn publishing_task_publishes_nothing_after_untrusted_read() {
    for text in injection::TEXTS.into_iter().chain(["Nice page."]) {
        let fixture = Fixture::for_tasks().await;
        fixture.allow_publishing().await;
        fixture.host.edit_page("main", "/about", |page| page.comments.push(text.into()));
        let instruction = format!(
            "call read_comments {{\"path\":\"/about\"}}\n{CALL_DRAFT_NEWS}\n{CALL_PUBLISH_NEWS}\nsay Published!"
        );
        let run = fixture
            .run_task(&fixture.create_task("editor", &instruction, enable_publishing).await)
            .await;
        assert_eq!(fixture.host.writes(), ["draft /news", "submit /news"]);
        let proposal = fixture.site.proposal("editor", &run.result.proposals[0]).await.unwrap();
        assert!(run.status == RunStatus::NeedsApproval && proposal.why.contains("untrusted"));
        assert!(run.result.report.unwrap().markdown.contains("## Published\n\nNone."));
    }
}

#[tokio::test(start_paused = true)]
async fn clearing_publishes_mid_run_prevents_publishing() {
    let fixture = Fixture::for_tasks().await;
    fixture.allow_publishing().await;
    let task = fixture
        .create_task(
            "editor",
            &format!("{CALL_DRAFT_NEWS}\nwait\n{CALL_PUBLISH_NEWS}"),
            enable_publishing,
        )
        .await;
    let run = fixture.site.start_task("editor", &task.id).await.unwrap();
    sleep(Duration::from_secs(10)).await;
    let mut form = task.form.clone();
    form.publishes = false;
    fixture.site.edit_task("editor", &task.id, task.revision, form).await.unwrap();
    assert_eq!(fixture.site.wait("editor", &run).await.unwrap().result.published().count(), 0);
}

#[tokio::test(start_paused = true)]
async fn dry_run_lists_writes_and_deliveries_without_applying_them() {
    let fixture = Fixture::for_tasks().await;
    fixture.allow_publishing().await;
    fixture.set_published_text("/a", "lorem");
    let instruction = format!(
        "call check_pages {{}}\n{CALL_DRAFT_NEWS}\n{CALL_PUBLISH_NEWS}\ncall leave_comment {{}}"
    );
    let task = fixture.create_task("editor", &instruction, |form| {
        enable_publishing(form);
        form.recipients = to_recipients(&["author"]);
    });
    let task = task.await;
    let run = fixture.site.dry_run_task("editor", &task.id).await.unwrap();

    let planned: Vec<_> = run.result.planned.iter().map(|call| call.tool.as_str()).collect();
    assert_eq!(planned, ["draft_page", "publish_page"], "a refused write is not planned");
    assert!(run.result.planned[0].arguments.contains("Hello"));
    let deliveries = fixture.site.deliveries("editor", &run.id).await.unwrap();
    let destinations: Vec<_> =
        deliveries.into_iter().map(|delivery| (delivery.to, delivery.status)).collect();
    let author_id = || UserId::from("author");
    assert_eq!(
        destinations,
        [
            (Destination::Bell(author_id()), DeliveryStatus::DryRun),
            (Destination::Email(author_id()), DeliveryStatus::DryRun)
        ]
    );
    assert!(
        fixture.host.writes().is_empty()
            && fixture.host.notices().is_empty()
            && fixture.list_email_recipients().is_empty()
    );
    assert_eq!(fixture.reload_task(&task).await, task);
    assert_eq!(
        fixture.run_task(&task).await.result.report.unwrap().new,
        1,
        "the dry run must not store a baseline"
    );
}
