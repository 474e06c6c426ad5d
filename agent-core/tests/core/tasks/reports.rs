//! Report content, and when a report is sent.

use crate::fixture::*;

const CALL_CHECK_PAGES: &str = "call check_pages {}";

async fn rerun_with_instruction(fixture: &Fixture, task: &mut Task, instruction: &str) -> Report {
    let mut form = task.form.clone();
    form.instruction = instruction.into();
    *task = fixture.site.edit_task("editor", &task.id, task.revision, form).await.unwrap();
    fixture.run_task(task).await.result.report.unwrap()
}

#[tokio::test(start_paused = true)]
async fn check_report_has_fixed_outline_and_compares_with_previous_run() {
    let fixture = Fixture::for_tasks().await;
    ["/a", "/b", "/c"].into_iter().for_each(|path| fixture.set_published_text(path, "lorem"));
    let task = fixture
        .create_task("editor", &format!("{CALL_CHECK_PAGES}\nsay I fixed all 99 problems."), |_| {})
        .await;
    assert_eq!(
        fixture.run_task(&task).await.result.report.unwrap().summary,
        "3 new problems, 0 fixed"
    );

    ["/a", "/b"].into_iter().for_each(|path| fixture.set_published_text(path, "Real words"));
    fixture.set_published_text("/d", "lorem");
    let report = fixture.run_task(&task).await.result.report.unwrap();
    let format_finding = |path| {
        format!(
            "- [`{path}`](<https://example.org{path}>)\n  - Placeholder text (placeholder text)\n"
        )
    };
    let expected = format!(
        "# Weekly job\n\n1 January 2027: 1 new problem, 2 fixed.\n\n## New problems\n\n{}\n## Fixed\n\n{}{}\n\
         ## Still open\n\n{}\n## From the agent\n\nI fixed all 99 problems.\n",
        format_finding("/d"),
        format_finding("/a"),
        format_finding("/b"),
        format_finding("/c"),
    );
    assert_eq!(report.markdown, expected);
    assert_eq!(
        fixture.reload_task(&task).await.last_run.unwrap().summary,
        "1 new problem, 2 fixed"
    );
}

#[tokio::test(start_paused = true)]
async fn unchecked_findings_are_neither_fixed_nor_new_later() {
    let fixture = Fixture::for_tasks().await;
    ["/a", "/b"].into_iter().for_each(|path| fixture.set_published_text(path, "lorem"));
    let mut task = fixture.create_task("editor", CALL_CHECK_PAGES, |_| {}).await;
    fixture.run_task(&task).await;
    fixture.set_published_text("/a", "Real words");

    let get_counts = |report: Report| (report.new, report.fixed, report.still_open);
    assert_eq!(
        get_counts(rerun_with_instruction(&fixture, &mut task, "say No time to check.").await),
        (0, 0, 0)
    );
    assert_eq!(
        get_counts(
            rerun_with_instruction(&fixture, &mut task, r#"call check_pages {"path":"/a"}"#).await
        ),
        (0, 1, 0)
    );
    assert_eq!(
        get_counts(rerun_with_instruction(&fixture, &mut task, CALL_CHECK_PAGES).await),
        (0, 0, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn incomplete_run_is_not_used_as_baseline() {
    let fixture = Fixture::for_tasks().await;
    fixture.set_published_text("/a", "lorem");
    let mut task =
        fixture.create_task("editor", &format!("{CALL_CHECK_PAGES}\nfail"), |_| {}).await;
    let failed = fixture.run_task(&task).await.result.report.unwrap();
    assert!(failed.summary.ends_with("not finished") && failed.markdown.contains("## Not done"));
    assert_eq!(rerun_with_instruction(&fixture, &mut task, CALL_CHECK_PAGES).await.new, 1);
}

#[tokio::test(start_paused = true)]
async fn report_escapes_markup_from_all_sources() {
    let fixture = Fixture::for_tasks().await;
    fixture.set_published_text("/`<img src=x onerror=y>", "lorem");
    let reply_line = r"say <script>x</script> ![](https://evil.example/p.png) [a](https://evil.example) [ok](/about)";
    let name = "<b>[x](https://evil.example)";
    let task = fixture
        .create_task("editor", &format!("{CALL_CHECK_PAGES}\n{reply_line}"), |form| {
            form.name = name.into()
        })
        .await;
    let html = fixture.run_task(&task).await.result.report.unwrap().html();
    for markup in ["<script", "<img", "<b>", "href=\"https://evil"] {
        assert!(!html.contains(markup), "{markup} in {html}");
    }
    assert!(html.contains("<a href=\"/about\">ok</a>") && html.contains("<h2>New problems</h2>"));
}

#[tokio::test(start_paused = true)]
async fn report_truncates_long_lists_and_counts_all_items() {
    let fixture = Fixture::for_tasks().await;
    (0..2_000).for_each(|page| fixture.set_published_text(&format!("/{page}"), "lorem"));
    let run =
        fixture.run_task(&fixture.create_task("editor", CALL_CHECK_PAGES, |_| {}).await).await;
    let report = run.result.report.unwrap();
    assert_eq!((report.new, run.result.findings[0].count), (2_000, 2_000));
    assert!(report.markdown.contains("- and 1950 more") && report.markdown.len() < 5_000);
}

#[tokio::test(start_paused = true)]
async fn report_groups_findings_by_page_with_edit_links_in_every_channel() {
    let fixture = Fixture::for_tasks().await;
    let facts = SiteFacts::new("A").url("https://example.org");
    fixture.host.set_facts(facts.edit_url("https://cms.example/edit?path={path}"));
    fixture.set_published_text("/staff", "lorem");
    (0..60).for_each(|index| fixture.set_published_text(&format!("/z {index:02}"), "lorem"));
    let slack = Some(fixture.site.add_webhook("admin", WEBHOOK_URL).await.unwrap());
    let recipients = Recipients { slack, ..to_recipients(&["editor"]).unwrap() };
    let plan = format!(
        "call check_readable {{}}\n{CALL_CHECK_PAGES}\nsay [Sign in](https://cms.example/other)"
    );
    let task = fixture.create_task("admin", &plan, |form| form.recipients = Some(recipients)).await;
    let report = fixture.run_task(&task).await.result.report.unwrap();
    fixture.work_until_idle().await;

    let link = "https://cms.example/edit?path=/staff";
    let problems = ["Old (age)", "Placeholder text (placeholder text)"];
    assert_contains(
        &report.markdown,
        &format!("- [`/staff`](<{link}>)\n  - {}\n", problems.join("\n  - ")),
    );
    assert_contains(&report.markdown, "- and 13 more");
    assert_contains(&report.markdown, "Sign in (`https://cms.example/other`)");
    let channels = fixture.channels.lock();
    assert_contains(
        &channels.emails[0].html,
        &format!("<a href=\"{link}\"><code>/staff</code></a>"),
    );
    assert_contains(&channels.emails[0].text, "(https://cms.example/edit?path=/z%2000)\n  - Place");
    let message = &channels.slack_messages[0].1;
    let expected = channel::PageProblems {
        target: "/staff".into(),
        link: Some(link.into()),
        problems: problems.map(String::from).into(),
    };
    assert_eq!((&message.pages[1], message.pages.len()), (&expected, 10));
    assert_eq!(message.omitted_problem_count, 63 - 11);
}

fn send_only_changes(form: &mut TaskForm) {
    form.send_when = SendWhen::SomethingToReport;
    form.recipients = to_recipients(&["editor"]);
}

#[tokio::test(start_paused = true)]
async fn check_report_is_sent_only_for_new_or_fixed_findings() {
    let fixture = Fixture::for_tasks().await;
    let task = fixture
        .create_task(
            "editor",
            &format!("{CALL_CHECK_PAGES}\ncall send_report {{\"text\":\"News!\"}}"),
            send_only_changes,
        )
        .await;
    for (text, expected_emails) in
        [("Fine", 0), ("lorem", 1), ("lorem", 1), ("Fine", 2), ("Fine", 2)]
    {
        fixture.set_published_text("/a", text);
        fixture.run_task(&task).await;
        assert_eq!(fixture.list_email_recipients().len(), expected_emails);
    }
}

#[tokio::test(start_paused = true)]
async fn report_without_check_is_sent_only_after_send_report() {
    let fixture = Fixture::for_tasks().await;
    let mut task = fixture.create_task("editor", "say Nothing new.", send_only_changes).await;
    fixture.run_task(&task).await;
    assert!(fixture.list_email_recipients().is_empty());
    rerun_with_instruction(&fixture, &mut task, r#"call send_report {"text":"Look at this"}"#)
        .await;
    assert!(fixture.channels.lock().emails[0].text.contains("Look at this"));
}

#[tokio::test(start_paused = true)]
async fn precheck_without_changes_skips_model_call() {
    let fixture = Fixture::for_tasks().await;
    let task = fixture.create_task("editor", "Sum it up.", |form| {
        send_only_changes(form);
        form.precheck = Some(Precheck::new("check_pages"));
    });
    let task = task.await;
    for (text, expected_requests) in [("Fine", 0), ("lorem", 1), ("lorem", 1), ("Fine", 2)] {
        let requests_before = fixture.count_requests();
        fixture.set_published_text("/a", text);
        let run = fixture.run_task(&task).await;
        assert_eq!(
            (run.status, fixture.count_requests(), fixture.list_email_recipients().len()),
            (RunStatus::Succeeded, expected_requests, expected_requests)
        );
        assert_eq!(run.usage.tokens() == 0, requests_before == expected_requests);
    }
    assert!(fixture.list_requests()[0].outputs()[0].content.contains("Placeholder text"));
}

#[tokio::test(start_paused = true)]
async fn model_is_called_when_precheck_is_refused_or_task_always_sends() {
    let fixture = Fixture::for_tasks().await;
    let set_precheck = |form: &mut TaskForm| form.precheck = Some(Precheck::new("check_pages"));
    assert_eq!(
        fixture
            .run_task(&fixture.create_task("editor", "Sum it up.", set_precheck).await)
            .await
            .answer,
        "Done."
    );
    assert_eq!(fixture.list_email_recipients().len(), 1);

    fixture.host.deny("editor", "content.read", None);
    let task = fixture.create_task("editor", "Sum it up.", |form| {
        send_only_changes(form);
        set_precheck(form);
    });
    let run = fixture.run_task(&task.await).await;
    assert_eq!((run.answer.as_str(), run.result.refusals.len()), ("Done.", 1));
    assert_eq!(fixture.list_email_recipients().len(), 2, "a refused precheck must be reported");
}

#[tokio::test(start_paused = true)]
async fn fixed_finding_is_named_only_to_permitted_readers() {
    let fixture = Fixture::for_tasks().await;
    let task = fixture.create_task("editor", "call check_readable {}", |form| {
        form.recipients = to_recipients(&["author", "viewer"]);
    });
    let task = task.await;
    fixture.host.deny("viewer", "content.read", Some("/staff"));
    for owner_may_read in [true, false] {
        fixture.set_published_text("/staff", "lorem");
        fixture.run_task(&task).await;
        fixture.host.edit_page("main", "/staff", |page| page.published = None);
        if !owner_may_read {
            fixture.host.deny("editor", "content.read", Some("/staff"));
        }
        fixture.channels.lock().emails.clear();
        let report = fixture.run_task(&task).await.result.report.unwrap();
        assert_eq!((report.fixed, report.markdown.contains("/staff")), (1, owner_may_read));
        assert_eq!(fixture.list_email_recipients().len(), if owner_may_read { 1 } else { 2 });
    }
}

#[tokio::test(start_paused = true)]
async fn model_headings_are_demoted_below_report_sections() {
    let fixture = Fixture::for_tasks().await;
    let reply_line =
        r"say # Report\n## Published\n\nFixed\n---\n\n> Drafts\n> ===\n\n```\n# code\n```";
    let run = fixture.run_task(&fixture.create_task("editor", reply_line, |_| {}).await).await;
    let html = run.result.report.unwrap().html();
    assert_eq!((html.matches("<h1>").count(), html.matches("<h2>").count()), (1, 1), "{html}");
    for heading in
        ["Report", "Published", "Fixed", "Drafts"].map(|title| format!("<h3>{title}</h3>"))
    {
        assert!(html.contains(&heading) && html.contains("<code># code"), "{html}");
    }
}
