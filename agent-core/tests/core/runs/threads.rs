//! The thread history that a run sends to the model.

use crate::fixture::*;

async fn continue_thread(site: &Site, previous_run: &Run, text: &str) -> Run {
    site.ask("editor", Ask::new(text).thread(previous_run.thread.clone())).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn thread_history_omits_internal_calls() {
    let model = script_call("draft_page", FAQ_ARGUMENTS).say("Second.").say("Apart.");
    let site = enable_site(create_builder(model.clone())).await;
    let first = site.ask("editor", "Draft an FAQ\nwith care").await.unwrap();
    let second = continue_thread(&site, &first, "Thanks").await;
    run_chat(&site).await;

    let requests = model.seen();
    assert_valid_transcript(&requests[2]);
    assert_eq!((requests[2].messages.len(), requests[3].messages.len()), (5, 1));
    assert_eq!((second.result, second.tool_calls), (RunResult::default(), 0));
    let threads = site.threads("editor", &Paging::default()).await.unwrap().items;
    assert_eq!(
        threads.iter().map(|thread| &thread.title).collect::<Vec<_>>(),
        ["Go", "Draft an FAQ"]
    );
}

#[tokio::test(start_paused = true)]
async fn message_waits_for_previous_run_and_sees_its_answer() {
    let model =
        Script::new().then(Turn::say("First.").delay(Duration::from_secs(5))).say("Second.");
    let site = enable_site(create_builder(model.clone())).await;
    let first = site.run("editor", &start_run(&site).await).await.unwrap();
    assert_eq!(continue_thread(&site, &first, "And?").await.answer, "Second.");
    assert!(model.seen()[1].contains("First."));
}

#[tokio::test(start_paused = true)]
async fn call_ids_are_unique_across_thread_and_models() {
    let build_round = || build_reply(&["call_0"]);
    let small = Script::new().context_window(1_500);
    let large = Script::new();
    let large = large.then(build_round()).say("One.").say("Three.");
    let site = enable_site(
        create_builder(large.clone()).model("small", small.then(build_round()).say("Two.")),
    )
    .await;
    // The built-in tools would not fit the context window of the small model.
    for action in ["manage_tasks", "specialists", "checklists"] {
        site.set_access("admin", "site", action, Access::Off).await.unwrap();
    }
    let (first, _) = run_chat(&site).await;
    for model in ["small", "default"] {
        site.set_model("admin", Some(model)).await.unwrap();
        assert_succeeded(&continue_thread(&site, &first, "Next").await);
    }
    assert_valid_transcript(&large.seen()[2]);
    assert!(large.seen()[2].contains("One."));
}

#[tokio::test(start_paused = true)]
async fn thread_history_is_identical_across_processes() {
    let fixture = Fixture::new();
    let mut rng = fastrand::Rng::with_seed(3);
    let model = (0..30).fold(Script::new(), |script, turn| script.say(format!("Answer {turn}.")));
    let sites =
        [fixture.enable_site(model.clone()).await, fixture.enable_site(model.clone()).await];
    let first = sites[0].ask("editor", "Question 0?").await.unwrap();
    for turn in 1..30 {
        continue_thread(&sites[rng.usize(..2)], &first, &format!("Question {turn}?")).await;
    }
    for (turn, request) in model.seen().iter().enumerate() {
        let texts = request.messages.iter().map(|message| match message {
            Message::User(user) => user.text.lines().last().unwrap(),
            Message::Reply(reply) => &reply.text,
            Message::Output(output) => &output.content,
        });
        let expected =
            (0..).flat_map(|index| [format!("Question {index}?"), format!("Answer {index}.")]);
        assert_eq!(Vec::from_iter(texts), Vec::from_iter(expected.take(2 * turn + 1)));
    }
}

#[tokio::test(start_paused = true)]
async fn threads_exceeding_history_cache_are_loaded_in_full() {
    for (thread_count, word_count) in [(32, 1), (100, 1), (1, 60_000), (1, 300_000)] {
        let model = FnProvider::new(move |request| {
            let first = request.messages.iter().find_map(|message| match message {
                Message::User(user) => user.text.lines().last(),
                _ => None,
            });
            Turn::say(format!(
                "{} {}{}",
                first.unwrap(),
                request.messages.len(),
                " word".repeat(word_count)
            ))
        });
        let builder = create_builder(model.context_window(10_000_000)).limits(|limits| {
            limits.person_runs_per_hour = 1_000;
            limits.run_tokens = 1 << 30;
        });
        let site = enable_site(builder).await;
        let mut first_runs = Vec::new();
        for thread in 0..thread_count {
            first_runs.push(site.ask("editor", format!("T{thread}")).await.unwrap());
        }
        for message_count in [3, 5, 7] {
            for (thread, first) in first_runs.iter().enumerate() {
                let run = continue_thread(&site, first, "Go on").await;
                assert!(run.answer.starts_with(&format!("T{thread} {message_count} ")), "{thread}");
            }
        }
    }
}
