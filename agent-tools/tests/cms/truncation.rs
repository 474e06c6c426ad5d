//! A list either has a next page, or says that it is incomplete.

use std::sync::Arc;

use serde_json::json;
use site_agent_tools::cms::{self, Entity, Manual, Status};
use site_agent_tools::permission::READ;

use crate::fake::Fake;

/// The ids have equal lengths, so the fake's search ranks them by index.
fn build_site(page_count: usize) -> Arc<Fake> {
    Fake::with_revisions((0..page_count).map(|index| {
        Entity::new(format!("{index:05}"), format!("/{index}"), "Page", Status::Published, 1)
    }))
}

#[tokio::test]
async fn search_site_continues_beyond_500_matches() {
    let cms = build_site(503);
    let search =
        async |offset| cms.call("search_site", json!({"query": "page", "offset": offset})).await;
    assert_eq!(search(495).await.json()["next_offset"], 500);
    let last_page = search(500).await.json();
    assert_eq!(last_page["items"][2]["path"], "/502");
    assert!(last_page["next_offset"].is_null() && last_page["note"].is_null(), "{last_page}");
}

#[tokio::test]
async fn search_site_finds_a_readable_match_after_500_denied_ones() {
    let cms = build_site(511);
    cms.state().denied.extend((0..510).map(|index| (READ, &*format!("{index:05}").leak())));
    let result = cms.call("search_site", json!({"query": "page"})).await.json();
    assert_eq!(
        result,
        json!({"items": [{"id": "00510", "path": "/510", "title": "Page", "snippet": ""}]})
    );
}

#[tokio::test]
async fn search_site_notes_the_limit_of_10000_matches() {
    let cms = build_site(10_001);
    let result = cms.call("search_site", json!({"query": "page", "offset": 9_995})).await.json();
    assert_eq!(result["items"][4]["path"], "/9999");
    assert!(result["note"].as_str().unwrap().starts_with("More pages may match"));
}

#[tokio::test]
async fn search_manual_paginates_through_every_matching_section() {
    // The chunks of the first section outrank all other sections.
    let long_section = format!("# Logo\n\n{}", format!("{}\n\n", "logo ".repeat(250)).repeat(90));
    let sections = (0..9).map(|index| format!("# Part {index}\n\nSee the logo here.\n\n"));
    let cms = Fake::with_revisions([]);
    cms.add_tools(cms::manual(Manual::new([(
        "/help",
        long_section + &String::from_iter(sections),
    )])));
    let mut page_lengths = Vec::new();
    let mut offset = json!(0);
    while !offset.is_null() {
        let args = json!({"query": "logo", "offset": offset});
        let result = cms.call("search_manual", args).await.json();
        page_lengths.push(result["items"].as_array().unwrap().len());
        offset = result["next_offset"].clone();
    }
    assert_eq!(page_lengths, [4, 4, 2]);
}

#[tokio::test]
async fn list_items_counts_groups_when_it_omits_some() {
    for (group_count, expected) in [(10, json!(null)), (11, json!(11))] {
        let cms = build_site(group_count);
        cms.state().revisions.iter_mut().for_each(|page| page.owner = Some(page.id.clone()));
        cms.add_tools(cms::inventory());
        let result = cms.call("list_items", json!({"kind": "menu"})).await.json();
        assert_eq!(result["group_count"], expected);
    }
}
