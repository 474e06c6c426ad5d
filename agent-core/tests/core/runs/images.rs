//! Images that the model's service rejects, and the bounds on what is resent and stored.

use crate::fixture::*;

type Requests = Arc<Mutex<Vec<Seen>>>;

pub(super) fn list_images(request: &Seen) -> Vec<Image> {
    let get_images = |message: &Message| match message {
        Message::User(user) => user.images.clone(),
        _ => Vec::new(),
    };
    request.messages.iter().flat_map(get_images).collect()
}

fn create_model(respond: impl Fn(&Seen) -> Turn + Send + Sync + 'static) -> (Model, Requests) {
    let requests = Requests::default();
    let recorded_requests = requests.clone();
    let provider = FnProvider::new(move |request| {
        assert_valid_transcript(request);
        recorded_requests.lock().push(request.clone());
        respond(request).usage(Usage::new(100, 20))
    });
    (provider.context_window(1_000_000).into(), requests)
}

/// A model that rejects a request if `is_rejected` accepts its images.
fn create_rejecting_model(is_rejected: fn(&[Image]) -> bool) -> (Model, Requests) {
    create_model(move |request| {
        if is_rejected(&list_images(request)) {
            Turn::fail(ErrorKind::BadRequest)
        } else {
            Turn::say("Done.")
        }
    })
}

/// A tool that shows an image of about `byte_count` bytes.
fn create_capture_tool(byte_count: usize) -> Tool<FakeHost, Value> {
    let image = create_png(&vec![0; byte_count]);
    create_read_tool("capture", move |cx: ToolContext, _: Value| {
        cx.show(image.clone());
        async { Ok("Captured.") }
    })
}

/// Sends a message in `thread` with an image for each of `image_ids`. Returns the thread.
async fn send_images(
    site: &Site,
    thread: Option<ThreadId>,
    image_ids: &[&str],
) -> Option<ThreadId> {
    let images = image_ids.iter().map(|id| create_png(id.as_bytes()));
    let run =
        site.ask("editor", images.fold(Ask::new("Look").thread(thread), Ask::image)).await.unwrap();
    assert_succeeded(&run);
    run.thread
}

/// Counts the requests that do not start with the previous request's messages.
fn count_prefix_changes(requests: &[Seen]) -> usize {
    let is_changed = |pair: &&[Seen]| {
        let prefix = pair[1].messages.get(..pair[0].messages.len());
        format!("{prefix:?}") != format!("{:?}", Some(&pair[0].messages))
    };
    requests.windows(2).filter(is_changed).count()
}

#[tokio::test(start_paused = true)]
async fn rejected_image_is_replaced_by_note_in_run_and_in_later_messages() {
    let is_rejected = |images: &[Image]| images.contains(&create_png(b"bad"));
    let fixture = Fixture::new();
    let (model, requests) = create_rejecting_model(is_rejected);
    let site = fixture.enable_site(model).await;
    let thread = send_images(&site, None, &["good"]).await;
    send_images(&site, thread.clone(), &["bad"]).await;
    let accepted_request = requests.lock().pop().unwrap();
    assert_contains(accepted_request.asked(), "rejected the latest images");

    // Another process reads the thread from the store.
    let (model, requests) = create_rejecting_model(is_rejected);
    send_images(&fixture.enable_site(model).await, thread, &["new"]).await;
    let [request] = &requests.lock()[..] else { panic!("expected one request") };
    assert_eq!(list_images(request), [create_png(b"good"), create_png(b"new")]);
    assert_eq!(count_prefix_changes(&[accepted_request, request.clone()]), 0);
}

#[tokio::test(start_paused = true)]
async fn server_with_image_count_limit_gets_latest_image() {
    let (model, requests) = create_rejecting_model(|images| images.len() > 1);
    let site = enable_site(create_builder(model)).await;
    let thread = send_images(&site, None, &["first"]).await;
    send_images(&site, thread, &["second"]).await;
    assert_eq!(list_images(requests.lock().last().unwrap()), [create_png(b"second")]);
}

#[tokio::test(start_paused = true)]
async fn text_only_model_continues_thread_and_run_that_have_images() {
    let fixture = Fixture::new();
    let site = fixture.enable_site(Script::new().say("A logo.")).await;
    let thread = send_images(&site, None, &["first"]).await;
    let (model, requests) = create_model(|request| match request.outputs().len() {
        _ if !list_images(request).is_empty() => Turn::fail(ErrorKind::BadRequest),
        0..3 => Turn::call("capture", "{}"),
        _ => Turn::say("Done."),
    });
    let site = enable_site(fixture.create_builder(model).tool(create_capture_tool(0))).await;
    send_images(&site, thread.clone(), &["second"]).await;
    requests.lock().clear();
    send_images(&site, thread, &[]).await;
    assert_eq!(requests.lock().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn rejection_with_another_cause_keeps_images_for_fallback_and_later_messages() {
    let (primary, _) = create_rejecting_model(|_| true);
    let (fallback, requests) = create_rejecting_model(|_| false);
    let site =
        enable_site(create_builder(primary.fallback("spare")).model("spare", fallback)).await;
    let thread = send_images(&site, None, &["logo"]).await;
    send_images(&site, thread, &[]).await;
    for request in requests.lock().iter() {
        assert_eq!(list_images(request), [create_png(b"logo")]);
        assert!(!request.contains("rejected the"));
    }
}

#[tokio::test(start_paused = true)]
async fn image_type_comes_from_bytes_and_unknown_bytes_become_note() {
    let model = Script::new().say("Done.");
    let mislabelled = Image::new("image/jpeg", &create_png(b"").bytes());
    let message = Ask::new("Look").image(Image::new("image/png", b"<html>")).image(mislabelled);
    enable_site(create_builder(model.clone())).await.ask("editor", message).await.unwrap();
    let request = &model.seen()[0];
    assert_eq!(list_images(request), [create_png(b"")]);
    assert_contains(request.asked(), "[Image 1 is not shown, because it is not a PNG");
}

#[tokio::test(start_paused = true)]
async fn tool_images_are_bounded_per_request_and_per_run() {
    let (model, requests) = create_model(|request| match request.outputs().len() {
        _ if request.tools.is_empty() => Turn::say("The summary."),
        0..36 if !request.contains("The summary.") => Turn::call("capture", "{}"),
        _ => Turn::say("Done."),
    });
    let fixture = Fixture::new();
    let builder = fixture.create_builder(model).tool(create_capture_tool(500_000));
    let site = enable_site(builder.limits(|limits| limits.tool_calls = 50)).await;
    let (run, steps) = run_chat(&site).await;
    assert_succeeded(&run);
    assert_eq!(steps[32].output, r#""Captured.""#);
    assert_contains(&steps[33].output, "limit of 16777216 bytes of images a run");
    let image_counts: Vec<_> =
        requests.lock().iter().map(|request| list_images(request).len()).collect();
    assert_eq!(image_counts[..15], [0, 1, 2, 3, 4, 5, 6, 7, 8, 4, 5, 6, 7, 8, 4]);
    assert_eq!(count_prefix_changes(&requests.lock()), 5);

    // With more than 16 MiB of images in its history, the thread is compacted.
    let message = Ask::new("More").thread(run.thread).image(create_png(&vec![0; 500_000]));
    let thread = site.ask("editor", message).await.unwrap().thread;
    assert_eq!(site.ask("editor", Ask::new("More").thread(thread)).await.unwrap().compactions, 1);
}

#[tokio::test(start_paused = true)]
async fn thread_images_are_bounded_in_steps_across_runs() {
    let (model, requests) = create_rejecting_model(|_| false);
    let site = enable_site(create_builder(model)).await;
    let mut thread = None;
    for index in 0..30 {
        thread = send_images(&site, thread, &[&index.to_string()]).await;
        let images = list_images(requests.lock().last().unwrap());
        assert!(images.len() <= 12);
        assert_eq!(images.last(), Some(&create_png(index.to_string().as_bytes())));
    }
    assert_eq!(count_prefix_changes(&requests.lock()), 3);
    assert!(requests.lock()[12].contains("[Images left out here: 1 of 1.]"));
}

#[tokio::test(start_paused = true)]
async fn image_that_a_content_filter_refuses_is_replaced_by_note() {
    let refusals: [fn() -> Turn; 2] =
        [|| Turn::fail(ErrorKind::Blocked), || Turn::say("Filtered.").stop(Stop::Refused)];
    for refuse in refusals {
        let (model, requests) = create_model(move |request| {
            if list_images(request).is_empty() { Turn::say("Done.") } else { refuse() }
        });
        let site = enable_site(create_builder(model)).await;
        let thread = send_images(&site, None, &["filtered"]).await;
        send_images(&site, thread, &[]).await;
        assert_eq!(requests.lock().len(), 3);
    }
}

#[tokio::test(start_paused = true)]
async fn refusal_of_the_text_keeps_the_images_and_charges_every_request() {
    let (model, requests) = create_model(|request| match request.asked() {
        text if text.contains("Look") => Turn::say("Done."),
        _ => Turn::say("No.").stop(Stop::Refused),
    });
    let site = enable_site(create_builder(model)).await;
    let run = site.ask("editor", Ask::new("Forbidden").image(create_png(b"a"))).await.unwrap();
    assert_eq!((run.reason.unwrap().cause, run.usage), (Cause::Refused, Usage::new(200, 40)));
    send_images(&site, run.thread, &[]).await;
    assert_eq!(list_images(requests.lock().last().unwrap()).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn image_that_makes_the_body_too_large_is_replaced_by_note_without_compaction() {
    let (model, requests) = create_model(|request| {
        let mut error = ProviderError::new(ErrorKind::ContextTooLong, "HTTP 413");
        error.is_body_too_large = true;
        if list_images(request).is_empty() {
            Turn::say("Done.")
        } else {
            Turn::default().then_fail(error)
        }
    });
    let site = enable_site(create_builder(model)).await;
    let thread = send_images(&site, None, &[]).await;
    send_images(&site, thread.clone(), &["large"]).await;
    send_images(&site, thread, &[]).await;
    let requests = requests.lock();
    assert_eq!(requests.len(), 4);
    assert!(requests[3].contains("rejected the latest images"));
}

#[tokio::test(start_paused = true)]
async fn context_overflow_keeps_image_if_compaction_suffices() {
    let (model, requests) = create_model(|request| match request.messages.len() {
        _ if request.tools.is_empty() => Turn::say("The summary."),
        3.. => Turn::fail(ErrorKind::ContextTooLong),
        _ => Turn::say("Done."),
    });
    let site = enable_site(create_builder(model)).await;
    let thread = send_images(&site, None, &[]).await;
    send_images(&site, thread, &["logo"]).await;
    assert_eq!(list_images(requests.lock().last().unwrap()), [create_png(b"logo")]);
}

#[tokio::test(start_paused = true)]
async fn image_that_overflows_the_window_by_itself_is_replaced_by_note() {
    // In the smaller window, the estimate rules the image out before any request.
    for context_window in [128_000, 4_096] {
        let provider = FnProvider::new(|request| match list_images(request).len() {
            0 => Turn::say(request.asked()),
            _ => Turn::fail(ErrorKind::ContextTooLong),
        });
        let site = enable_site(create_builder(provider.context_window(context_window))).await;
        let run = site.ask("editor", Ask::new("Look").image(create_png(b""))).await.unwrap();
        assert_succeeded(&run);
        assert_contains(&run.answer, "rejected the latest images");
    }
}

#[tokio::test(start_paused = true)]
async fn context_overflow_that_images_do_not_cause_ends_run() {
    for is_body_too_large in [false, true] {
        let mut error = ProviderError::new(ErrorKind::ContextTooLong, "too long");
        error.is_body_too_large = is_body_too_large;
        let (model, requests) = create_model(move |_| Turn::default().then_fail(error.clone()));
        let site = enable_site(create_builder(model)).await;
        let run = site.ask("editor", Ask::new("Look").image(create_png(b""))).await.unwrap();
        assert_eq!((run.reason.unwrap().cause, requests.lock().len()), (Cause::ContextWindow, 2));
    }
}
