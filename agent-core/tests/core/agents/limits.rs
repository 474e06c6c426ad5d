//! Fixed and default limits, each tested at the limit, just above it and far above it.

use std::fmt::Debug;

use crate::fixture::*;

/// A limit, and a function that sets the limited field of a form to a given size.
type Case<F> = (usize, fn(&mut F, usize));

async fn assert_limit<T: Debug>(maximum: usize, attempt: impl AsyncFn(usize) -> Result<T, Error>) {
    for count in [maximum + 1, maximum * 100] {
        let error = attempt(count).await.unwrap_err();
        std::assert_matches!(error, Error::Invalid { .. });
        let message = error.to_string();
        assert!(
            message.contains(&format!(" {maximum}")) && message.len() < 300,
            "{maximum}: {message}"
        );
    }
    attempt(maximum).await.unwrap();
}

fn repeat_two_byte_char(count: usize) -> String {
    "é".repeat(count)
}

fn build_role_recipients(count: usize) -> Recipients {
    Recipients::to((0..count).map(|index| Audience::Role(index.to_string())))
}

#[tokio::test(start_paused = true)]
async fn edit_agent_enforces_form_limits() {
    let fixture = Fixture::for_agents().await;
    let cases: [Case<AgentForm>; 6] = [
        (100, |form, count| form.name = repeat_two_byte_char(count)),
        (1_000, |form, count| form.description = repeat_two_byte_char(count)),
        (20_000, |form, count| form.instructions = repeat_two_byte_char(count)),
        (20, |form, count| form.triggers = vec![Trigger::new("A", On::Endpoint, "Go"); count]),
        (100, |form, count| {
            form.web_hosts = (0..count).map(|index| format!("h{index}.test")).collect()
        }),
        (100, |form, count| form.delivery = build_role_recipients(count)),
    ];
    for (maximum, set_size) in cases {
        assert_limit(maximum, async |count| {
            fixture.edit_agent("admin", "site", |form| set_size(form, count)).await
        })
        .await;
    }
    assert_eq!(fixture.ask("editor", CALL_READ_PAGE).await.status, RunStatus::Succeeded);
}

#[tokio::test(start_paused = true)]
async fn create_task_enforces_form_limits() {
    let fixture = Fixture::for_agents().await;
    let cases: [Case<TaskForm>; 3] = [
        (200, |form, count| form.name = repeat_two_byte_char(count)),
        (4_000, |form, count| form.instruction = repeat_two_byte_char(count)),
        (100, |form, count| form.recipients = Some(build_role_recipients(count))),
    ];
    for (maximum, set_size) in cases {
        assert_limit(maximum, async |count| {
            let mut form = TaskForm::new("Job", CALL_READ_PAGE);
            set_size(&mut form, count);
            let task = fixture.site.create_task("admin", form).await?;
            let run = fixture.site.run_task("admin", &task.id).await?;
            assert_eq!(run.status, RunStatus::Succeeded);
            Ok(())
        })
        .await;
    }
}

#[tokio::test(start_paused = true)]
async fn ask_enforces_message_limits() {
    let fixture = Fixture::for_agents().await;
    let send_message = async |message: Ask| {
        let run = fixture.site.ask("editor", message).await?;
        assert_eq!((run.status, run.reason), (RunStatus::Succeeded, None));
        Ok(())
    };
    let build_png = |bytes| Image::new("image/png", &vec![0; bytes]);
    assert_limit(8_000, async |count| send_message(Ask::new(repeat_two_byte_char(count))).await)
        .await;
    let build_message_with_images =
        |count| (0..count).fold(Ask::new("Look"), |ask, _| ask.image(build_png(1)));
    assert_limit(2, async |count| send_message(build_message_with_images(count)).await).await;
    send_message(Ask::new("Look").image(build_png(5 << 20)).image(build_png(5 << 20)))
        .await
        .unwrap();
    assert_invalid(
        send_message(Ask::new("Look").image(build_png(20 << 20))).await,
        "images",
        "5242880 bytes",
    );
    let build_message_with_item =
        |bytes| Ask::new("Hi").item(Item::new("page", 7).text("x".repeat(bytes)));
    send_message(build_message_with_item(16_000)).await.unwrap();
    assert_invalid(send_message(build_message_with_item(2 << 20)).await, "items", "16384 bytes");
}

#[tokio::test(start_paused = true)]
async fn site_and_user_ids_are_limited_to_255_bytes() {
    let fixture = Fixture::for_agents().await;
    assert_limit(255, async |bytes| fixture.agents.site("s".repeat(bytes)).agents("admin").await)
        .await;
    assert_limit(255, async |bytes| {
        let person = "p".repeat(bytes);
        fixture.host.grant(&*person, "agents.use");
        fixture.site.ask(person, "Hi").await
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn agents_are_limited_to_50_and_pages_to_200_items() {
    let fixture = Fixture::for_agents().await;
    for index in 1..50 {
        fixture.create_agent(&format!("Desk {index}"), |_| {}).await;
    }
    assert_refused(
        fixture.site.create_agent("admin", AgentForm::new("A")).await,
        RefusedCode::LimitReached,
        "limit of 50",
    );

    for _ in 0..201 {
        fixture.create_task("admin", CALL_READ_PAGE, |_| {}).await;
    }
    let list_tasks =
        async |limit| fixture.site.tasks("admin", &Paging { cursor: None, limit }).await;
    assert_limit(200, async |limit| list_tasks(Some(limit)).await).await;
    assert_eq!(list_tasks(Some(200)).await.unwrap().items.len(), 200);
}

#[tokio::test(start_paused = true)]
async fn call_tool_is_limited_to_2000_per_hour() {
    let fixture = Fixture::for_agents().await;
    let call_echo = async || fixture.site.call_tool("editor", "echo", r#"{"text":"Hi"}"#).await;
    for _ in 0..2_000 {
        call_echo().await.unwrap();
    }
    assert_rate_limited(call_echo().await, "2000");
}

#[tokio::test(start_paused = true)]
async fn checklist_is_limited_to_20_items() {
    let fixture = Fixture::for_agents().await;
    for (count, expected_text) in
        [(20, r#""number":20"#), (21, "limit of 20"), (1_500, "limit of 20")]
    {
        let checklist = json!({"goal": "Launch", "items": vec!["A"; count]});
        let run = fixture.ask("editor", format!("call keep_checklist {checklist}")).await;
        assert_contains(&fixture.list_steps(&run).await[0].output, expected_text);
    }
}

#[tokio::test(start_paused = true)]
async fn follow_up_runs_are_limited_to_20() {
    for (requested_runs, expected_runs) in [(20, 21), (21, 1), (2_000, 1)] {
        let start_runs = move |cx: Context<FakeHost>, _: NoArgs| async move {
            (0..requested_runs).for_each(|_| cx.start_run("say Hi".into(), Default::default()));
            Ok(())
        };
        let create_tool = move || Tool::read("start", start_runs).permission("content.read");
        let fixture = Fixture::for_agents_with(move |builder| builder.tool(create_tool())).await;
        let run = fixture.ask("editor", "call start {}").await;
        fixture.work_until_idle().await;
        assert_eq!(fixture.list_runs().await.len(), expected_runs);
        assert_eq!(
            fixture.list_steps(&run).await[0].output.contains("up to 20"),
            expected_runs == 1
        );
    }
}

#[tokio::test(start_paused = true)]
async fn proposal_preview_is_limited_to_4_mib() {
    for (bytes, fits) in [((4 << 20) - 1_000, true), (4 << 20, false), (12 << 20, false)] {
        let build_preview = move |_: Context<FakeHost>, _: NoArgs| async move {
            Ok(Preview::new("Large").details("x".repeat(bytes).into()))
        };
        let create_tool = move || {
            let create_tool = Tool::draft("large", async |_: Context<FakeHost>, _: NoArgs| Ok(()));
            create_tool.proposes("content.read").permission("content.read").preview(build_preview)
        };
        let fixture = Fixture::for_agents_with(move |builder| builder.tool(create_tool())).await;
        let run = fixture.ask("editor", "call large {}").await;
        if fits {
            let id = fixture.get_only_proposal(&run).await.id;
            fixture.site.accept("editor", &id).await.unwrap();
            assert_eq!(fixture.get_proposal_status(&id).await, ProposalStatus::Applied);
        } else {
            assert_contains(&fixture.list_steps(&run).await[0].output, "limit of 4 MiB");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn tasks_are_limited_to_500() {
    let fixture = Fixture::for_agents().await;
    for count in 1..=600 {
        let task = fixture.site.create_task("admin", TaskForm::new("Job", CALL_READ_PAGE)).await;
        if count <= 500 {
            task.unwrap();
        } else {
            assert_refused(task, RefusedCode::LimitReached, "limit of 500 tasks");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn ask_is_limited_to_60_per_person_per_hour() {
    let fixture = Fixture::for_agents().await;
    for _ in 0..60 {
        fixture.ask("editor", "Hi").await;
    }
    for _ in 0..600 {
        assert_rate_limited(fixture.site.ask("editor", "Hi").await, "60 runs an hour");
    }
    fixture.clock.advance(61 * MINUTE);
    fixture.ask("editor", "Hi").await;
}

async fn create_fixture_with_triggers() -> Fixture {
    let fixture = Fixture::for_agents().await;
    let triggers = [On::event("page.saved"), On::Endpoint].map(|on| Trigger::new("A", on, "Go"));
    fixture.create_agent("Desk", |form| form.triggers = triggers.into()).await;
    fixture
}

#[tokio::test(start_paused = true)]
async fn event_burst_starts_60_runs_defers_100_and_audits_60_refusals() {
    let fixture = create_fixture_with_triggers().await;
    for number in 0..1_000 {
        match fixture.site.emit(HostEvent::new("page.saved", json!(number))).await {
            Ok(runs) => assert!(runs.len() == 1 && number < 160, "{number}"),
            Err(error) => assert!(matches!(error, Error::TooMany { .. }) && number >= 160),
        }
    }
    assert_eq!(fixture.list_audit_rows("trigger.refused").await.len(), 60);
    assert_eq!(fixture.list_audit_rows("audit.limit_reached").await.len(), 1);
    for expected_requests in [60, 120, 160] {
        fixture.work_until_idle().await;
        assert_eq!(fixture.count_requests(), expected_requests);
        fixture.clock.advance(61 * MINUTE);
    }
    let notices = fixture.host.notices();
    let [notice] = &notices[..] else { panic!("expected one notice, got {notices:?}") };
    assert_eq!(notice.event, "agent.trigger_limit_reached");
    assert_contains(&notice.text, "60 runs an hour");
}

#[tokio::test(start_paused = true)]
async fn event_subjects_and_invoke_payload_are_limited() {
    let fixture = create_fixture_with_triggers().await;
    assert_limit(100, async |count| {
        let event = HostEvent::new("page.saved", json!({}));
        fixture
            .site
            .emit((0..count).fold(event, |event, index| event.about(format!("p{index}"))))
            .await
    })
    .await;
    assert_limit(16_384, async |bytes| {
        fixture.site.invoke("editor", Invoke::endpoint("desk", json!("x".repeat(bytes - 2)))).await
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn message_and_event_ids_are_deduplicated_for_one_day() {
    for (interval, expected_runs) in [(DAY - MINUTE, 2), (10 * DAY, 4)] {
        let fixture = create_fixture_with_triggers().await;
        for _ in 0..2 {
            fixture.ask("editor", Ask::new("Hi").id("m")).await;
            fixture.site.emit(HostEvent::new("page.saved", json!({})).id("e")).await.unwrap();
            fixture.work_until_idle().await;
            fixture.clock.advance(interval);
            fixture.work_until_idle().await;
        }
        assert_eq!(fixture.list_runs().await.len(), expected_runs);
    }
}

#[tokio::test(start_paused = true)]
async fn call_tool_arguments_are_limited_to_2_mib() {
    let fixture = Fixture::for_agents().await;
    let call_echo = async |bytes: usize| {
        let arguments = json!({"text": "x".repeat(bytes - r#"{"text":""}"#.len())});
        fixture.site.call_tool("editor", "echo", &arguments.to_string()).await
    };
    assert_eq!(call_echo(2 << 20).await.unwrap().0.status, RunStatus::Succeeded);
    for bytes in [(2 << 20) + 1, 20 << 20] {
        assert_invalid(call_echo(bytes).await, "arguments", "2 MiB");
    }
}

#[tokio::test(start_paused = true)]
async fn edit_proposal_arguments_are_limited_to_2_mib() {
    let fixture = Fixture::for_agents().await;
    let proposal_id = fixture.create_proposal("editor", &plan_draft("/faq")).await.id;
    let edit_proposal = async |bytes: usize| {
        let body = "x".repeat(bytes - r#"{"body":"","path":"/faq"}"#.len());
        let arguments = json!({"body": body, "path": "/faq"}).to_string();
        fixture.site.edit_proposal("editor", &proposal_id, &arguments).await
    };
    for bytes in [(2 << 20) + 1, 20 << 20] {
        assert_invalid(edit_proposal(bytes).await, "arguments", "2 MiB");
    }
    // The preview repeats the body and has its own limit, so stay below 2 MiB.
    edit_proposal((2 << 20) - 1_000).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn figures_are_limited_to_20_tables_and_50_report_rows() {
    let report_figures = async |cx: Context<FakeHost>, args: Value| {
        for table in 0..args["tables"].as_u64().unwrap() {
            let rows = 0..args["rows"].as_u64().unwrap();
            let table = Figures::new(format!("Table {table}"), ["Row", "Count"]);
            cx.report(Effect::Measured(
                rows.fold(table, |table, index| table.row(format!("r{index}"), [index])),
            ));
        }
        Ok(())
    };
    let fixture = Fixture::for_agents_with(move |builder| {
        builder.tool(Tool::read("count", report_figures).permission("content.read"))
    })
    .await;
    for (tables, rows) in [(20, 50), (21, 51), (200, 500)] {
        let plan = format!("call count {}", json!({"tables": tables, "rows": rows}));
        let task = fixture.create_task("editor", &plan, |_| {}).await;
        let result = fixture.site.run_task("editor", &task.id).await.unwrap().result;
        assert_eq!((result.figures.len(), result.figures[19].rows.len()), (20, rows));
        assert_eq!(result.omitted_figure_count, tables - 20);
        let report = result.report.unwrap().markdown;
        let omission_note = format!("past the limit of a report: {}.", tables - 20);
        assert_eq!(report.contains(&omission_note), tables > 20);
        assert_eq!(report.matches("\n| r").count(), 20 * 50);
        assert_eq!(report.contains(&format!("And {} more.", rows - 50)), rows > 50);
    }
}

#[tokio::test(start_paused = true)]
async fn background_runs_are_limited_to_2_concurrent() {
    let fixture = Fixture::for_agents().await;
    for _ in 0..20 {
        let task = fixture.create_task("editor", "wait", |_| {}).await;
        fixture.site.start_task("editor", &task.id).await.unwrap();
    }
    fixture.agents.tick().await.unwrap();
    sleep(30 * SECOND).await;
    assert_eq!(fixture.count_requests(), 2);
    fixture.work_until_idle().await;
    assert!(fixture.list_runs().await.iter().all(|run| run.status == RunStatus::Succeeded));
}

#[tokio::test(start_paused = true)]
async fn keep_threads_hours_ranges_from_one_hour_to_90_days() {
    let fixture = Fixture::for_agents().await;
    let set_retention = async |hours: usize| {
        let settings = fixture.site.settings().await.unwrap();
        let mut form = settings.form();
        form.keep_threads_hours = Some(hours as u32);
        fixture.site.edit_settings("admin", settings.revision, form).await
    };
    assert_limit(90 * 24, set_retention).await;
    set_retention(1).await.unwrap();
    fixture.ask("editor", "Hi").await;
    for (minutes, expected_threads) in [(59, 1), (6, 0)] {
        fixture.clock.advance(minutes * MINUTE);
        fixture.work_until_idle().await;
        assert_eq!(
            fixture.site.threads("editor", &MAX_PAGE).await.unwrap().items.len(),
            expected_threads
        );
    }
}
