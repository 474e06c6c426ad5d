//! The limits of one call, tested at the limit, just above it and far above it.

use serde_json::{Value, json};
use site_agent_tools::cms;

use crate::fake::{Fake, build_page};

#[tokio::test]
async fn tools_limit_edit_comment_and_path_counts() {
    type Arguments = fn(usize) -> Value;
    let edits: Arguments = |count| {
        let edit = |index: usize| json!({"field": "title", "replace": index.to_string()});
        json!({"id": "0", "revision": "1", "edits": Vec::from_iter((0..count).map(edit))})
    };
    let comments: Arguments = |count| {
        let comment = |index: usize| json!({"id": index.to_string(), "text": "Old"});
        json!({"comments": Vec::from_iter((0..count).map(comment))})
    };
    let paths: Arguments =
        |count| json!({"paths": Vec::from_iter((0..count).map(|index| format!("/{index}")))});
    for (tool, limit, arguments) in
        [("update_entity", 100, edits), ("add_comment", 50, comments), ("measure_pages", 50, paths)]
    {
        let host =
            Fake::with_revisions((0..50).map(|index| build_page(index, &format!("/{index}"), "")));
        host.add_tools(cms::performance());
        for count in [limit + 1, limit * 100] {
            let outcome = host.call(tool, arguments(count)).await;
            assert!(outcome.error().contains(&format!(" to {limit} ")), "{}", outcome.error());
        }
        assert!(host.call(tool, arguments(limit)).await.json()["error"].is_null());
    }
}

#[tokio::test]
async fn propose_settings_change_accepts_at_most_20_changes() {
    let host = Fake::with_revisions([]);
    host.add_tools(cms::settings());
    for (count, expected_error) in [(20, "given twice"), (21, "1 to 20"), (2_000, "1 to 20")] {
        let changes = json!({"changes": vec![json!({"key": "banner", "value": "on"}); count]});
        let error = host.preview("propose_settings_change", &changes).await.unwrap_err();
        assert!(error.message().contains(expected_error), "{error:?}");
    }
}

#[tokio::test]
async fn tools_limit_row_finding_and_hit_counts() {
    let body = format!("![](/a.png) [here](/1) {}", "Ladders are lent for a week. ".repeat(40));
    for (tool, arguments, limit) in [
        ("list_entities", json!({}), 50),
        ("audit_site", json!({}), 100),
        ("search_site", json!({"query": "ladders"}), 5),
    ] {
        let cms = Fake::with_revisions(
            (0..400).map(|index| build_page(index, &format!("/{index}"), &body)),
        );
        let result = cms.call_with_limit(1 << 20, tool, arguments).await.json();
        let items = result["items"].as_array().unwrap();
        assert_eq!(items.len(), limit, "{tool}");
        let mut snippets = items.iter().filter_map(|item| item["snippet"].as_str());
        assert!(snippets.all(|snippet| (300..=600).contains(&snippet.len())), "{result}");
    }
}

#[tokio::test]
async fn update_entity_replaces_whole_field_only_up_to_300_bytes() {
    for (bytes, is_accepted) in [(300, true), (301, false), (1_000_000, false)] {
        let cms = Fake::with_revisions([build_page(1, "/a", &"a".repeat(bytes))]);
        let edits = json!([{"field": "body", "replace": "New"}]);
        let edit = json!({"id": "1", "revision": "1", "edits": edits});
        let outcome = cms.call("update_entity", edit).await;
        if is_accepted {
            assert_eq!(outcome.json()["status"], "draft");
        } else {
            assert!(outcome.error().contains("too long to set whole"), "{bytes}");
        }
    }
}

#[tokio::test]
async fn audit_site_measures_seo_lengths_in_characters() {
    for (field, check, minimum, limit) in
        [("seo_title", "seo_title", 10, 60), ("description", "seo_description", 50, 160)]
    {
        for length in [minimum - 1, minimum, limit, limit + 1, 100_000] {
            let cms =
                Fake::with_revisions(
                    [build_page(1, "/a", "Text").field(field, "é".repeat(length))],
                );
            let counts = cms.call("audit_site", json!({})).await.json()["counts"].take();
            assert_eq!(
                counts[check] == 1,
                !(minimum..=limit).contains(&length),
                "{length}: {counts}"
            );
        }
    }
}

#[tokio::test]
async fn search_site_paginates_up_to_the_last_match() {
    let cms = Fake::with_revisions(
        (0..5_000).map(|index| build_page(index, &format!("/{index}"), "Ladders")),
    );
    for (offset, expected_hit_count) in [(4_999, 1), (5_000, 0), (usize::MAX, 0)] {
        let result = cms.call("search_site", json!({"query": "ladders", "offset": offset})).await;
        assert_eq!(
            result.json()["items"].as_array().unwrap().len(),
            expected_hit_count,
            "{offset}"
        );
        assert!(result.json()["next_offset"].is_null());
    }
}

#[tokio::test]
async fn search_manual_returns_at_most_4_passages() {
    for sections in [4, 5, 1_000] {
        let text =
            String::from_iter((0..sections).map(|index| format!("# Part {index}\n\nLadders.\n\n")));
        let host = Fake::with_revisions([]);
        host.add_tools(cms::manual(cms::Manual::new([("/help", text)])));
        let result = host.call("search_manual", json!({"query": "ladders"})).await.json();
        assert_eq!(result["items"].as_array().unwrap().len(), 4);
    }
}

#[tokio::test]
async fn audit_site_loads_pages_in_batches_of_100() {
    for pages in [100, 101, 2_000] {
        let cms = Fake::with_revisions(
            (0..pages).map(|index| build_page(index, &format!("/{index}"), "![](/a.png)")),
        );
        let result = cms.call("audit_site", json!({})).await.json();
        assert!(result["counts"].as_object().unwrap().values().any(|count| *count == pages));
        assert_eq!(cms.state().max_batch_size, 100);
    }
}
