//! Chains of page operations, one per line. The result of the first chain is then published.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use serde_json::{Value, json};
use site_agent_fuzz::fake::Data;
use site_agent_fuzz::run::{PROPOSE, Run};
use site_agent_fuzz::{block_on, html};
use site_agent_tools::authoring::{Authoring, BlockPage, Scene};
use site_agent_tools::cms::Status;

async fn render_page(run: &Run, page: &BlockPage) -> String {
    let site = "main".into();
    let scene = Scene::load(&run.host, &site, page.clone()).await.unwrap();
    run.host.render(&site, &scene).await.unwrap()
}

/// Renders every published page.
async fn render_published_pages(run: &Run) -> Vec<String> {
    let revisions = run.host.data().revisions.clone();
    let mut pages = Vec::new();
    for (_, page) in revisions.iter().filter(|(entity, _)| entity.status == Status::Published) {
        pages.push(render_page(run, page).await);
    }
    pages
}

async fn check_operations(run: &Run, operations: Value) {
    let before = run.host.data().clone();
    let card = run.next().preview(&operations).await;
    assert_eq!(*run.host.data(), before, "a preview stored something");
    let card = match card {
        Ok(card) => card,
        Err(error) => return assert!(error.len() < 16_000, "{error}"),
    };
    let published_html = render_published_pages(run).await;
    let approved = card.asks.then_some(&card);
    let args = json!({"operations": operations});
    let result = run.call_as(None, approved, PROPOSE, args).await.unwrap();
    assert_eq!(
        render_published_pages(run).await,
        published_html,
        "a proposal changed a published page"
    );
    assert_eq!(result["draft"].is_null(), card.details["page"].is_null(), "{result}");
    if card.details["page"].is_null() {
        return;
    }

    let page = run.host.last();
    let html_output = render_page(run, &page).await;
    assert_eq!((&json!(page), &json!(html_output)), (&card.details["page"], &card.details["html"]));
    html::assert_inert(&html_output).assert_same_site_images();
    if let Some((_, old)) = before.revisions.iter().rfind(|(_, old)| old.path == page.path) {
        assert!(card.asks, "a page changed without approval");
        let is_retained = |id| page.layout.modules().any(|module| module.id == id);
        assert!(old.layout.modules().all(|module| is_retained(&*module.id)), "a module was lost");
    }

    // The canonical form is a fixed point: sent as a new page, it comes out the same.
    let create = json!({"op": "create_page", "owner": page.owner, "slug": "copy-of-it", "title": "A",
        "member_auth_required": page.member_auth_required});
    let copy = json!([create, {"op": "replace_layout", "layout": page.layout}]);
    if let Ok(card) = run.next().preview(&copy).await {
        assert_eq!(card.details["page"]["layout"], json!(page.layout));
    }
}

fuzz_target!(|input: &str| {
    static RUN: LazyLock<Run> = LazyLock::new(Run::new);
    static INITIAL_DATA: LazyLock<Data> = LazyLock::new(|| Run::new().host.data().clone());
    *RUN.host.data() = INITIAL_DATA.clone();
    let chains = input.lines().take(3).map_while(|line| serde_json::from_str(line).ok());
    for (index, operations) in chains.enumerate() {
        block_on(check_operations(&RUN, operations));
        if index == 0 && !RUN.host.data().revisions.is_empty() {
            RUN.host.publish_last();
        }
    }
});
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    site_agent_fuzz::json::mutate(data, size, max_size, seed)
});
