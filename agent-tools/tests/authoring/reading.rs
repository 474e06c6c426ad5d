//! The palette, layouts, pinned kit, images and site plans of a run.

use serde_json::{Value, json};
use site_agent_tools::Image;

use crate::operations::start_with_rooms_page;
use crate::run::Run;
use crate::{
    assert_contains, build_card_module, build_create_page, build_section, build_stacked_layout,
};

fn build_palette_args(new_pages: usize) -> Value {
    json!({"owner": "The Inn", "new_pages": new_pages})
}

fn build_plan_args(slugs: &[&str]) -> Value {
    let pages = slugs.iter().map(|slug| json!({"slug": slug, "title": slug, "purpose": "To tell"}));
    json!({"owner": "inn", "brief": "For guests", "pages": Vec::from_iter(pages)})
}

#[tokio::test]
async fn get_palette_and_list_media_return_only_the_owners_items() {
    let run = Run::new();
    let ids = |result: Value| {
        Vec::from_iter(result["items"].as_array().unwrap().iter().map(|item| item["id"].clone()))
    };
    assert_eq!(ids(run.call("get_palette", build_palette_args(1)).await.unwrap()), ["card"]);
    let spa = json!({"owner": "spa", "new_pages": 0});
    assert_eq!(ids(run.call("get_palette", spa).await.unwrap()), ["card", "menu"]);
    assert_eq!(ids(run.call("list_media", json!({"owner": "inn"})).await.unwrap()), ["lobby"]);
    assert!(ids(run.call("list_media", json!({"owner": "spa"})).await.unwrap()).is_empty());
}

#[tokio::test]
async fn list_media_notes_that_a_long_list_may_be_incomplete() {
    let run = Run::new();
    let args = json!({"owner": "inn"});
    assert!(run.call("list_media", args.clone()).await.unwrap()["note"].is_null());
    run.host.data().media.extend((0..30).map(|index| (format!("room{index}"), [].into())));
    let result = run.call("list_media", args).await.unwrap();
    assert_eq!(result["note"], "More may exist. Use `query` to find others.");
}

#[tokio::test]
async fn get_page_layout_shows_the_latest_proposals_and_counts_the_rest() {
    let run = start_with_rooms_page().await;
    for _ in 0..7 {
        run.propose(json!([{"op": "patch_page", "page": "/rooms", "member_auth_required": true}]))
            .await;
    }
    let result = run.call("get_page_layout", json!({"page": "/rooms"})).await.unwrap();
    assert_eq!(result["proposals"].as_array().unwrap().len(), 5);
    assert_eq!(result["earlier_proposals"], 2);
}

#[tokio::test]
async fn get_page_layout_paginates_and_omitted_content_survives_write_back() {
    let run = Run::new();
    let cards = [10, 3_000, 500, 500]
        .map(|size| build_card_module(json!({"heading": "A", "body": "x".repeat(size)})));
    run.apply(json!([build_create_page("long"), build_stacked_layout(cards)])).await;
    let before = run.host.last().layout;
    run.thread().result_limit = Some(1_200);
    let mut sections = Vec::new();
    let mut offset = json!(0);
    while !offset.is_null() {
        let result =
            run.call("get_page_layout", json!({"page": "/long", "offset": offset})).await.unwrap();
        sections.extend(result["items"].as_array().unwrap().clone());
        offset = result["next_offset"].clone();
    }
    assert!(sections[1].as_object_mut().unwrap().remove("note").is_some());
    let long = run.call("get_page_layout", json!({"page": "/long", "module": "m2"})).await.unwrap();
    assert_eq!(long["items"][0], json!({"field": "body", "note": "Too long to show or rewrite."}));
    let rewrite = json!({"op": "update_block_content", "page": "/long", "module": "m2", "content": {"body": "Short"}});
    run.thread().result_limit = None;
    assert_contains(
        &run.preview(&json!([rewrite])).await.unwrap_err(),
        "only a person can rewrite it",
    );
    sections.push(build_section(build_card_module(json!({"heading": "B"}))));
    run.apply(json!([{"op": "replace_layout", "page": "/long", "layout": {"sections": sections}}]))
        .await;
    assert_eq!(run.host.last().layout.sections[..4], before.sections);
}

#[tokio::test]
async fn get_page_layout_reports_pending_proposals_without_applying_them() {
    let run = start_with_rooms_page().await;
    run.propose(json!([{"op": "patch_page", "page": "/rooms", "member_auth_required": true}]))
        .await;
    let result = run.call("get_page_layout", json!({"page": "/rooms"})).await.unwrap();
    assert_eq!(result["proposals"], json!([{"operations": ["patch_page"], "status": "pending"}]));
    assert_eq!(
        (&result["member_auth_required"], &result["status"]),
        (&json!(false), &json!("published"))
    );
}

#[tokio::test]
async fn theme_kit_version_is_pinned_for_the_run() {
    let run = Run::new();
    assert_eq!(
        run.call("get_palette", build_palette_args(1)).await.unwrap()["theme_kit"]["version"],
        "1"
    );
    run.host.add_kit("#00aa00");
    let preview = run.preview(&json!([build_create_page("a")])).await.unwrap();
    assert_contains(preview.details["html"].as_str().unwrap(), "#aa0000");
    assert_eq!(run.thread().notes["theme_kit:inn"], "1");
    run.apply(json!([build_create_page("a")])).await;
    assert_eq!(run.host.last().theme_kit.as_deref(), Some("2"));
}

#[tokio::test]
async fn preview_page_shows_screenshot_when_host_can_capture() {
    let run = start_with_rooms_page().await;
    let step = json!({"op": "update_block_content", "module": "m1", "content": {"heading": "Uno"}});
    let preview_args = json!({"page": "/rooms", "operations": [step]});
    assert_eq!(
        run.call("preview_page", preview_args.clone()).await.unwrap()["capture"],
        "unavailable"
    );
    run.host.data().can_capture = true;
    let before = run.host.data().clone();
    for (args, heading) in [(preview_args, "<h3>Uno"), (json!({"page": "/rooms"}), "<h3>One")] {
        assert_eq!(run.call("preview_page", args).await.unwrap()["capture"], "shown");
        assert_contains(
            &String::from_utf8(run.thread().report.images[0].bytes()).unwrap(),
            heading,
        );
    }
    assert_eq!(*run.host.data(), before);
}

#[tokio::test]
async fn stage_image_deduplicates_and_discards_unused_images_after_failed_run() {
    let run = start_with_rooms_page().await;
    run.thread().images =
        [b"a", b"a", b"b", b"c"].map(|bytes| Image::new("image/png", bytes)).into();
    let mut ids = Vec::new();
    for image in 1..=4 {
        let staged =
            run.call("stage_image", json!({"owner": "inn", "image": image, "alt": "A room"}));
        ids.push(staged.await.unwrap()["id"].as_str().unwrap().to_owned());
    }
    assert_eq!((&ids[0], run.host.data().media.len()), (&ids[1], 4));
    let missing = run.call("stage_image", json!({"owner": "inn", "image": 0, "alt": "A"})).await;
    assert_contains(&missing.unwrap_err(), "from 1 to 4");

    let photo = |id| json!([{"op": "update_block_content", "page": "/rooms", "module": "m1", "content": {"photo": id}}]);
    run.apply(photo(&ids[0])).await;
    run.propose(photo(&ids[2])).await;
    run.finish_run(true).await;
    assert_eq!(run.host.data().media.len(), 4);
    run.finish_run(false).await;
    let is_stored = ids.iter().map(|id| run.host.data().media.contains_key(id));
    assert_eq!(Vec::from_iter(is_stored), [true, true, true, false]);
}

#[tokio::test]
async fn plan_pages_starts_one_run_per_page() {
    let run = start_with_rooms_page().await;
    assert_contains(
        &run.next().call("get_palette", build_palette_args(2)).await.unwrap_err(),
        "call plan_pages",
    );
    assert_contains(
        &run.call("plan_pages", build_plan_args(&["rooms", "a"])).await.unwrap_err(),
        "`/rooms` is taken",
    );
    run.call("plan_pages", build_plan_args(&["Dining", "spa"])).await.unwrap();
    let runs = run.thread().report.follow_ups.clone();
    assert_contains(
        &run.preview(&json!([build_create_page("dining")])).await.unwrap_err(),
        "none is built in this run",
    );

    run.host.add_kit("#00aa00");
    assert_eq!(runs.len(), 2);
    assert_contains(&runs[1].instruction, "Build the page /spa");
    run.thread().notes = runs[1].notes.clone();
    assert_eq!(
        run.call("get_palette", build_palette_args(2)).await.unwrap()["theme_kit"]["version"],
        "1"
    );
    assert_contains(
        &run.call("plan_pages", build_plan_args(&["a", "b"])).await.unwrap_err(),
        "Too late",
    );
    assert_contains(
        &run.preview(&json!([build_create_page("dining")])).await.unwrap_err(),
        "this run's is `/spa`",
    );
    assert!(!run.preview(&json!([build_create_page("spa")])).await.unwrap().asks);
}

#[tokio::test]
async fn get_palette_rejects_too_many_new_pages() {
    let run = Run::new();
    assert_contains(
        &run.call("get_palette", build_palette_args(6)).await.unwrap_err(),
        "a set of up to 5",
    );
    assert_contains(
        &run.preview(&json!([build_create_page("a")])).await.unwrap_err(),
        "none is built in this run",
    );
    let six = build_plan_args(&["a", "b", "c", "d", "e", "f"]);
    assert_contains(&run.next().call("plan_pages", six).await.unwrap_err(), "this one asks for 6");
    assert!(run.thread().report.follow_ups.is_empty());

    run.apply(json!([build_create_page("a")])).await;
    assert_contains(
        &run.preview(&json!([build_create_page("b")])).await.unwrap_err(),
        "One run builds one new page",
    );
}
