//! `Site::events`: the event stream of a run.

use futures_util::TryStreamExt;

use crate::fixture::*;

async fn collect_events(site: &Site, id: &RunId, after: u64) -> Vec<Event> {
    site.events("editor", id, after).await.unwrap().try_collect().await.unwrap()
}

fn filter_stored_events(events: &[Event]) -> Vec<Event> {
    events.iter().filter(|event| event.id().is_some()).cloned().collect()
}

/// Applies `events` as a client would, checks the invariants of `Event`, and returns the messages.
#[track_caller]
fn replay_messages(events: &[Event]) -> Vec<&str> {
    let mut partial = String::new();
    let mut started = Vec::new();
    let mut messages = Vec::new();
    for event in events {
        match event {
            Event::TextDelta { text } => partial.push_str(text),
            Event::TextReset => partial.clear(),
            Event::Message { text, .. } => {
                assert_eq!(std::mem::take(&mut partial), *text);
                messages.push(text.as_str());
            }
            Event::StepStarted { position, .. } => started.push(*position),
            Event::StepFinished { step, .. } => assert!(started.contains(&step.position)),
            _ => {}
        }
    }
    assert_eq!(partial, "");
    assert!(started.is_sorted_by(|previous, next| previous < next), "{started:?}");
    assert!(events.iter().filter_map(Event::id).is_sorted_by(|previous, next| previous < next));
    assert!(matches!(events.last(), Some(Event::Ended { .. })));
    messages
}

const MESSAGES: [&str; 2] = ["Let me look first.", "It is drafted now."];

/// Returns a site whose run takes five seconds, with a read, an unknown tool, a write and a submit.
async fn create_scripted_site(fixture: &Fixture) -> Site {
    let calls = Turn::say(MESSAGES[0])
        .and_call("look", json!({"secs": 3}))
        .and_call("nothing", "{}")
        .and_call("draft_page", FAQ_ARGUMENTS);
    let model = Script::new().then(calls.delay(SECOND)).then(Turn::say(MESSAGES[1]).delay(SECOND));
    enable_site(
        fixture.create_builder(model).tool(CallLog::default().create_tool("look", Risk::Read)),
    )
    .await
}

#[tokio::test(start_paused = true)]
async fn events_stream_text_and_steps_as_they_happen() {
    let site = create_scripted_site(&Fixture::new()).await;
    let started_at = Instant::now();
    let id = site.start("editor", "Go").await.unwrap();
    let mut events = site.events("editor", &id, 0).await.unwrap();
    let first = events.next().await.unwrap().unwrap();
    assert_eq!(
        (first, started_at.elapsed()),
        (Event::TextDelta { text: MESSAGES[0].into() }, Duration::from_secs(0))
    );
    while !matches!(events.next().await.unwrap().unwrap(), Event::StepStarted { .. }) {}
    assert_eq!(started_at.elapsed().as_secs(), 1);
}

#[tokio::test(start_paused = true)]
async fn subscribers_get_same_events_at_any_time_in_any_process() {
    let fixture = Fixture::new();
    let site = create_scripted_site(&fixture).await;
    let second_instance = fixture.open_second_instance().await;
    let id = site.start("editor", "Go").await.unwrap();
    let subscribers = (0..14).flat_map(|index| [(index, &site), (index, &second_instance)]).map(
        async |(index, site)| {
            sleep(Duration::from_millis(450) * index).await;
            collect_events(site, &id, 0).await
        },
    );
    let streams = futures_util::future::join_all(subscribers).await;

    let (run, steps) = wait_for_run(&site, &id).await;
    assert_eq!(steps.len(), 4);
    for stream in &streams {
        assert_eq!(replay_messages(stream), MESSAGES);
        assert_eq!(filter_stored_events(stream), filter_stored_events(&streams[0]));
        assert!(
            matches!(stream.last(), Some(Event::Ended { run: ended_run, .. }) if **ended_run == run)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn reconnecting_after_every_id_misses_and_repeats_nothing() {
    let site = create_scripted_site(&Fixture::new()).await;
    let id = site.start("editor", "Go").await.unwrap();
    let mut received: Vec<Event> = Vec::new();
    while !matches!(received.last(), Some(Event::Ended { .. })) {
        let after = received.last().and_then(Event::id).unwrap_or(0);
        let mut events = site.events("editor", &id, after).await.unwrap();
        received.push(loop {
            let event = events.next().await.unwrap().unwrap();
            if event.id().is_some() {
                break event;
            }
        });
    }
    assert_eq!(received, filter_stored_events(&collect_events(&site, &id, 0).await));
}

#[tokio::test(start_paused = true)]
async fn slow_subscriber_neither_blocks_run_nor_loses_events() {
    let site = create_scripted_site(&Fixture::new()).await;
    let started_at = Instant::now();
    let id = start_run(&site).await;
    let mut events = site.events("editor", &id, 0).await.unwrap();
    let mut stream = vec![events.next().await.unwrap().unwrap()];
    wait_for_run(&site, &id).await;
    assert_eq!(started_at.elapsed().as_secs(), 5);
    stream.extend(events.try_collect::<Vec<_>>().await.unwrap());
    assert_eq!(replay_messages(&stream), MESSAGES);
}

#[tokio::test(start_paused = true)]
async fn discarded_text_emits_text_reset() {
    let error = ProviderError::new(ErrorKind::Connection, "cut");
    for discarded in [Turn::say("The answer is").then_fail(error), Turn::say("\n\n")] {
        let answer = Turn::say("The answer is 42.").delay(SECOND);
        let site =
            enable_site(create_builder(Script::new().then(discarded.delay(SECOND)).then(answer)))
                .await;
        let id = site.start("editor", "Go").await.unwrap();
        let live_events = collect_events(&site, &id, 0).await;
        assert!(live_events.contains(&Event::TextReset));
        assert_eq!(replay_messages(&live_events), ["The answer is 42."]);
        assert_eq!(replay_messages(&collect_events(&site, &id, 0).await), ["The answer is 42."]);
    }
}

#[tokio::test(start_paused = true)]
async fn message_event_is_sanitised() {
    let site = enable_site(create_builder(Script::new().say("Hi <b>there"))).await;
    let events = filter_stored_events(&collect_events(&site, &run_chat(&site).await.0.id, 0).await);
    assert!(matches!(&events[0], Event::Message { text, .. } if text == "Hi &lt;b>there"));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn events_stay_consistent_on_multi_thread_runtime() {
    let model = FnProvider::new(|request| match request.outputs().len() {
        0..4 => Turn::say("One more look.")
            .and_call("read_page", ABOUT_ARGUMENTS)
            .and_call("draft_page", FAQ_ARGUMENTS),
        _ => Turn::say("That is all."),
    });
    let site = enable_site(create_builder(model)).await;
    for _ in 0..50 {
        let events = collect_events(&site, &site.start("editor", "Go").await.unwrap(), 0).await;
        assert_eq!(replay_messages(&events), ["One more look.", "One more look.", "That is all."]);
    }
}
