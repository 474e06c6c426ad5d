//! Threads and runs that exceed the model's context window.

use std::assert_matches;

use crate::fixture::*;

const NOTES: &str = "They want British spelling.";

fn estimate_tokens(request: &Seen) -> usize {
    let count_bytes = |message: &Message| match message {
        Message::User(user) => user.text.len(),
        Message::Reply(reply) => reply.text.len() + 60 * reply.calls.len(),
        Message::Output(output) => output.content.len(),
    };
    (request.system.len() + request.messages.iter().map(count_bytes).sum::<usize>()) / 3
}

type Requests = Arc<Mutex<Vec<Seen>>>;

/// Returns a model with a context window of `window` tokens, and its recorded requests. Its summary
/// contains `NOTES` only if the request mentions British spelling. Other requests go to `respond`.
fn create_model(
    window: u32,
    respond: impl Fn(&Seen) -> Turn + Send + Sync + 'static,
) -> (Model, Requests) {
    let requests = Requests::default();
    let recorded = requests.clone();
    let model = FnProvider::new(move |request| {
        recorded.lock().push(request.clone());
        match request.tools.is_empty() {
            true if request.contains("British spelling") => Turn::say(NOTES),
            true => Turn::say("Nothing of note."),
            false => respond(request),
        }
    });
    (model.context_window(window).into(), requests)
}

fn create_large_result_tool() -> Tool<FakeHost, Value> {
    create_constant_tool("big", json!("word ".repeat(400))).vouches()
}

fn ends_with_tool_output(request: &Seen) -> bool {
    matches!(request.messages.last(), Some(Message::Output(_)))
}

fn build_signed_turn(tool: &str) -> Turn {
    let calls =
        vec![ToolCall { id: "call_0".into(), name: tool.into(), arguments: "{}".into() }; 2];
    let echo = serde_json::value::to_raw_value("signed").ok();
    Reply { calls, echo, ..Reply::default() }.into()
}

#[tokio::test(start_paused = true)]
async fn compaction_fits_500_messages_in_32k_window_and_keeps_intent_proposals_and_untrusted_flag()
{
    let (model, requests) = create_model(32_000, |request| match request.asked() {
        _ if ends_with_tool_output(request) => Turn::say("More. ".repeat(50)),
        message if message.contains("launch") => {
            Turn::call("read_comments", ABOUT_ARGUMENTS).and_call("draft_page", FAQ_ARGUMENTS)
        }
        _ => Turn::call("big", "{}"),
    });
    let site = enable_site(
        create_builder(model)
            .tool(create_large_result_tool())
            .limits(|limits| limits.person_runs_per_hour = 500),
    )
    .await;
    site.set_access("admin", "site", "draft_page", Access::Ask).await.unwrap();
    let first = site.ask("editor", "Help me launch the shop.").await.unwrap();
    let mut compactions = 0;
    for index in 1..500 {
        let text = if index == 40 {
            "Always use British spelling.".into()
        } else {
            format!("Next {index}")
        };
        let run = site.ask("editor", Ask::new(text).thread(first.thread.clone())).await.unwrap();
        assert_succeeded(&run);
        assert!(run.untrusted);
        compactions += run.compactions;
    }
    let requests = requests.lock();
    requests.iter().for_each(assert_valid_transcript);
    assert!(requests.iter().all(|request| estimate_tokens(request) < 24_000));
    assert!((10..50).contains(&compactions), "{compactions}");
    for expected in
        ["Help me launch the shop.", NOTES, first.result.proposals[0].as_str(), "Next 499"]
    {
        assert!(requests.last().unwrap().contains(expected), "{expected}");
    }
}

#[tokio::test(start_paused = true)]
async fn compaction_precedes_history_truncation_in_long_thread() {
    let (model, requests) = create_model(1_000_000, |_| Turn::say("Yes."));
    let site =
        enable_site(create_builder(model).limits(|limits| limits.person_runs_per_hour = 500)).await;
    let thread = site.ask("editor", "Use British spelling.").await.unwrap().thread;
    for _ in 0..220 {
        site.ask("editor", Ask::new("Go on").thread(thread.clone())).await.unwrap();
    }
    let requests = requests.lock();
    assert!(requests.len() == 222 && requests[221].contains(NOTES));
}

#[tokio::test(start_paused = true)]
async fn compaction_keeps_whole_rounds_and_effects_but_drops_signed_reasoning() {
    let rounds = std::sync::atomic::AtomicU32::new(0);
    let (model, requests) = create_model(8_192, move |_| {
        match rounds.fetch_add(1, std::sync::atomic::Ordering::Relaxed) {
            0 => Turn::call("draft_page", FAQ_ARGUMENTS),
            1..14 => build_signed_turn("big"),
            _ => Turn::say("Done."),
        }
    });
    let (run, steps) = run_script(create_builder(model).tool(create_large_result_tool())).await;
    assert_succeeded(&run);
    assert!(run.compactions > 1 && steps.len() == 28, "{run:?}");
    let requests = requests.lock();
    requests.iter().for_each(assert_valid_transcript);
    for pair in requests.windows(2).filter(|pair| pair[0].tools.is_empty()) {
        let is_signed =
            |message: &Message| matches!(message, Message::Reply(reply) if reply.echo.is_some());
        assert!(!pair[1].messages.iter().any(is_signed) && ends_with_tool_output(&pair[1]));
        assert!(pair[1].asked().ends_with("Go") && pair[1].contains("already drafted \"/faq\""));
    }
    let summaries = requests.iter().filter(|request| request.tools.is_empty()).count();
    assert_eq!(summaries, run.compactions as usize);
}

#[tokio::test(start_paused = true)]
async fn context_too_long_error_triggers_compaction() {
    let (model, requests) = create_model(128_000, |request| match estimate_tokens(request) {
        6_000.. => Turn::fail(ErrorKind::ContextTooLong),
        _ if ends_with_tool_output(request) => Turn::say("Done."),
        _ => Turn::call("big", "{}"),
    });
    let site = enable_site(create_builder(model).tool(create_large_result_tool())).await;
    let thread = site.ask("editor", "Use British spelling.").await.unwrap().thread;
    for _ in 0..20 {
        assert_succeeded(&site.ask("editor", Ask::new("Go").thread(thread.clone())).await.unwrap());
    }
    assert!(requests.lock().last().unwrap().contains(NOTES));
}

#[tokio::test(start_paused = true)]
async fn refused_summary_falls_back_to_user_message_excerpts() {
    let requests = Requests::default();
    let recorded = requests.clone();
    let model = FnProvider::new(move |request| {
        recorded.lock().push(request.clone());
        if request.tools.is_empty() {
            Turn::say("No.").stop(Stop::Refused)
        } else {
            Turn::say("word ".repeat(500))
        }
    });
    let site = enable_site(create_builder(model.context_window(8_192))).await;
    let mut run = site.ask("editor", "First wish").await.unwrap();
    let mut index = 0;
    while run.compactions == 0 {
        index += 1;
        run =
            site.ask("editor", Ask::new(format!("Wish {index}")).thread(run.thread)).await.unwrap();
        assert_succeeded(&run);
    }
    let last = requests.lock().pop().unwrap();
    assert!(last.contains("First wish") && last.contains(&format!("Wish {}", index - 1)));
}

#[tokio::test(start_paused = true)]
async fn failed_summary_call_drops_no_instruction() {
    for error_kind in [ErrorKind::RateLimited, ErrorKind::BadKey] {
        let is_failing = Arc::new(Mutex::new(true));
        let is_summary_failing = is_failing.clone();
        let model = FnProvider::new(move |request| match request.tools.is_empty() {
            true if *is_summary_failing.lock() => Turn::fail(error_kind),
            true if request.contains("British spelling") => Turn::say(NOTES),
            true => Turn::say("Nothing of note."),
            false if request.contains("British spelling") => Turn::say("colour ".repeat(400)),
            false => Turn::say("color"),
        });
        let site = enable_site(create_builder(model.context_window(8_192))).await;
        let thread = site.ask("editor", "Hello").await.unwrap().thread;
        let send_message =
            async |text| site.ask("editor", Ask::new(text).thread(thread.clone())).await.unwrap();
        let mut run = send_message("Use British spelling.").await;
        // Runs succeed while the thread fits the context window without a summary.
        while run.status == RunStatus::Succeeded {
            assert!(run.answer.starts_with("colour") && run.compactions == 0);
            run = send_message("Next.").await;
        }
        assert_ended(&run, RunStatus::Failed, Cause::Model, "a scripted failure");

        *is_failing.lock() = false;
        let run = send_message("Next.").await;
        assert!(run.answer.starts_with("colour") && run.compactions == 1, "{run:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn second_worker_resumes_from_stored_summary() {
    let fixture = Fixture::new();
    let respond =
        |request: &Seen| match request.contains("left out") && request.asked().ends_with("Last") {
            true => Turn::say("Done.").delay(Duration::from_secs(60)),
            false => Turn::say("word ".repeat(2_500)),
        };
    let (first, first_requests) = create_model(8_192, respond);
    let (second, second_requests) = create_model(8_192, respond);
    let agents = fixture.create_builder(first).build().unwrap();
    let site = agents.site("main");
    site.set_mode("admin", Mode::Write).await.unwrap();
    let thread = site.ask("editor", "Use British spelling.").await.unwrap().thread;
    let id = site.start("editor", Ask::new("Last").thread(thread)).await.unwrap();
    sleep(SECOND).await;
    agents.drain().await;
    fixture.create_builder(second).build().unwrap().worker().until_idle().await.unwrap();

    let run = site.run("editor", &id).await.unwrap();
    assert_eq!((run.status, run.compactions), (RunStatus::Succeeded, 1));
    let first_requests = first_requests.lock();
    let second_requests = second_requests.lock();
    assert_eq!(second_requests.len(), 1, "the second worker requested another summary");
    assert_eq!(
        format!("{:?}", second_requests[0].messages),
        format!("{:?}", first_requests.last().unwrap().messages)
    );
}

#[tokio::test(start_paused = true)]
async fn compaction_keeps_tool_results_not_yet_sent_to_model() {
    let rounds = std::sync::atomic::AtomicU32::new(0);
    let (model, requests) = create_model(8_192, move |_| {
        match rounds.fetch_add(1, std::sync::atomic::Ordering::Relaxed) {
            0..6 => (0..3).fold(Turn::default(), |turn, _| turn.and_call("big", "{}")),
            _ => Turn::say("Done."),
        }
    });
    let (run, _) = run_script(create_builder(model).tool(create_large_result_tool())).await;
    assert!(run.status == RunStatus::Succeeded && run.compactions > 0, "{run:?}");
    let requests = requests.lock();
    assert!(
        requests
            .iter()
            .skip(1)
            .filter(|request| !request.tools.is_empty())
            .all(ends_with_tool_output)
    );
}

#[tokio::test(start_paused = true)]
async fn compaction_starts_at_half_capacity_for_thread_and_three_quarters_for_run() {
    const WINDOW: u32 = 100_000;
    // The percentage of the history capacity in use just before and after the first summary.
    let measure_usage = |requests: Requests| {
        let requests = requests.lock();
        let summary_index = requests.iter().position(|request| request.tools.is_empty()).unwrap();
        let prompt_tokens = estimate_tokens(&requests[0]);
        let get_percentage = |index: usize| {
            100 * (estimate_tokens(&requests[index]) - prompt_tokens)
                / (WINDOW as usize - prompt_tokens)
        };
        (get_percentage(summary_index - 1), get_percentage(summary_index + 1))
    };

    let (verbose_model, requests) = create_model(WINDOW, |_| Turn::say("word ".repeat(600)));
    let site = enable_site(create_builder(verbose_model)).await;
    let thread = site.ask("editor", "Go").await.unwrap().thread;
    for _ in 0..55 {
        site.ask("editor", Ask::new("Go").thread(thread.clone())).await.unwrap();
    }
    assert_matches!(measure_usage(requests), (43..=50, 0));

    let (calling_model, requests) = create_model(WINDOW, |_| Turn::call("big", "{}"));
    run_script(create_builder(calling_model).tool(create_large_result_tool()).limits(|limits| {
        limits.tool_calls = 130;
        limits.run_tokens = 1 << 30;
    }))
    .await;
    assert_matches!(measure_usage(requests), (68..=75, 20..=25));
}

#[tokio::test(start_paused = true)]
async fn context_too_long_error_is_retried_at_most_twice() {
    for (max_refusals, status) in [(2, RunStatus::Succeeded), (100, RunStatus::StoppedByBudget)] {
        let refusal_count = Arc::new(Mutex::new(0));
        let counter = refusal_count.clone();
        let (model, _) = create_model(128_000, move |request| {
            let mut count = counter.lock();
            if request.asked().ends_with("Last") && *count < max_refusals {
                *count += 1;
                return Turn::fail(ErrorKind::ContextTooLong);
            }
            Turn::say("word ".repeat(600))
        });
        let site = enable_site(create_builder(model)).await;
        let thread = site.ask("editor", "Go").await.unwrap().thread;
        for _ in 0..40 {
            site.ask("editor", Ask::new("Go").thread(thread.clone())).await.unwrap();
        }
        let run = site.ask("editor", Ask::new("Last").thread(thread)).await.unwrap();
        assert_eq!(run.status, status, "{run:?}");
        assert_matches!(*refusal_count.lock(), 2..=3);
    }
}
