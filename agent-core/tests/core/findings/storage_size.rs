//! The cost of storing and reading does not grow with the number of findings.

use futures_util::TryStreamExt;

use super::*;

async fn measure_store(fixture: &Fixture) -> usize {
    fixture.dump_store("main").await.iter().map(String::len).sum()
}

#[tokio::test(start_paused = true)]
async fn unchanged_check_stores_no_chunk_and_small_change_stores_few() {
    let fixture = ScanFixture::new(create_findings(5_000)).await;
    let facts =
        SiteFacts::new("A").edit_url("https://cms.example.org/admin/pages/edit?path={path}");
    fixture.host.set_facts(facts);
    let task = fixture.create_scan_task().await;
    fixture.run_task(&task).await;
    let chunk_count = fixture.count_chunks().await;
    let initial_bytes = measure_store(&fixture).await;

    let report = fixture.run_task(&task).await.result.report.unwrap();
    assert_eq!((report.new, report.fixed, report.still_open), (0, 0, 15_000));
    assert_eq!(fixture.count_chunks().await, chunk_count);
    let added_bytes = measure_store(&fixture).await - initial_bytes;
    assert!(added_bytes < 20_000, "{added_bytes} bytes");

    fixture.findings.lock()[1].items.remove(7);
    let report = fixture.run_task(&task).await.result.report.unwrap();
    assert_eq!((report.new, report.fixed, report.still_open), (0, 1, 14_999));
    let added_count = fixture.count_chunks().await - chunk_count;
    assert!((2..=6).contains(&added_count), "{added_count} of {chunk_count} chunks");
}

#[tokio::test(start_paused = true)]
async fn repeated_call_adds_only_references_to_journal() {
    let fixture = ScanFixture::new(create_findings(2_000)).await;
    let task = fixture.create_task("editor", &[CALL_SCAN; 10].join("\n"), |_| {}).await;
    let run = fixture.run_task(&task).await;
    assert_eq!(run.tool_calls, 10);
    let journal_bytes = fixture.dump_journal(&run).await.concat().len();
    assert!(journal_bytes < 15_000, "{journal_bytes} bytes");
}

#[tokio::test(start_paused = true)]
async fn lists_events_and_pages_have_bounded_cost() {
    for page_count in [100, 20_000] {
        let fixture = ScanFixture::new(create_findings(page_count)).await;
        let run = fixture.run_task(&fixture.create_scan_task().await).await;
        assert!(fixture.list_records("run").await[0].body.len() < 4_000);
        assert!(measure_json(&fixture.list_runs().await[0]) < 4_000);
        let events = fixture.site.events("editor", &run.id, 0).await.unwrap();
        let events: Vec<_> = events.try_collect().await.unwrap();
        assert!(measure_json(&events) < 10_000);
        assert_eq!(fixture.list_steps(&run).await[0].findings, run.result.findings);

        let node = fixture.start_node();
        let take_call_count = count_store_calls(&node.process);
        let cursor = Some(format!("{0}.{0}.{0}", page_count / 2));
        let paging = Paging { cursor, limit: None };
        let page = node.site.findings("editor", &run.id, None, &paging).await.unwrap();
        assert_eq!(page.items[0].finding.target, format!("/page-{:06}", page_count / 2));
        let call_count = take_call_count();
        assert!(call_count <= 5 + 3 * 4, "{call_count} calls for 3 checks");
        let chunks = fixture.list_records("chunk").await;
        assert!(chunks.iter().all(|chunk| chunk.body.len() < 33 * 1024));
    }
}
