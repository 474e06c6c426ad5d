//! Chunks are deleted with the last run or task that references them, and never before.

use super::*;

/// Returns a fixture whose chunks are released but not yet deleted.
async fn create_fixture_with_released_chunks() -> ScanFixture {
    let fixture = ScanFixture::new(create_findings(300)).await;
    let run = fixture.ask("editor", CALL_SCAN).await;
    fixture.site.delete_thread("editor", &run.thread.unwrap()).await.unwrap();
    assert!(fixture.count_chunks().await > 0);
    fixture
}

#[tokio::test(start_paused = true)]
async fn delete_thread_deletes_its_findings() {
    let fixture = create_fixture_with_released_chunks().await;
    fixture.run_retention(MINUTE).await;
    assert!(!fixture.dump_store("main").await.concat().contains("/page-"));
    assert_eq!(fixture.list_runs().await[0].result.findings, []);
}

#[tokio::test(start_paused = true)]
async fn run_keeps_reused_chunks_when_retention_runs_at_any_point() {
    for index in 0.. {
        let fixture = create_fixture_with_released_chunks().await;
        let node = fixture.start_node();
        let injected_at = inject_fault_in_run(&node, index, Fault::Freeze);
        let id = node.start_run(CALL_SCAN).await;
        sleep(SECOND).await;
        if injected_at.lock().is_none() {
            assert!(index > 10, "only {index} fault points");
            break;
        }
        fixture.agents.tick().await.unwrap();
        node.process.unfreeze();
        let run = node.site.wait("editor", &id).await.unwrap();
        fixture.run_retention(MINUTE).await;
        assert!(fixture.load_findings(&run).await == create_findings(300), "point {index}");
    }
}

#[tokio::test(start_paused = true)]
async fn retention_keeps_chunks_that_a_run_reuses_at_any_point() {
    for index in 0.. {
        let fixture = create_fixture_with_released_chunks().await;
        let Some(resume_tick) = pause_tick(&fixture, index).await else {
            assert_eq!(fixture.count_chunks().await, 0);
            break;
        };
        let run = fixture.ask("editor", CALL_SCAN).await;
        resume_tick.await;
        assert!(fixture.load_findings(&run).await == create_findings(300), "point {index}");
    }
}

#[tokio::test(start_paused = true)]
async fn baseline_outlives_its_runs_until_task_is_deleted() {
    let fixture = ScanFixture::new(create_findings(300)).await;
    let task = fixture.create_scan_task().await;
    fixture.run_task(&task).await;
    fixture.run_retention(401 * DAY).await;
    assert_eq!(fixture.list_runs().await, []);
    fixture.findings.lock()[0].items.clear();
    let report = fixture.run_task(&task).await.result.report.unwrap();
    assert_eq!((report.new, report.fixed, report.still_open), (0, 300, 600));

    fixture.site.delete_task("editor", &task.id).await.unwrap();
    fixture.run_retention(401 * DAY).await;
    assert_eq!(fixture.count_chunks().await, 0);
}

#[tokio::test(start_paused = true)]
async fn export_person_has_findings_and_erase_person_deletes_them() {
    let fixture = ScanFixture::new(create_findings(300)).await;
    let answer = "Confidential. ".repeat(500);
    let run = fixture.ask("editor", format!("{CALL_SCAN}\nsay {answer}")).await;
    let data = fixture.site.export_person("editor", "editor").await.unwrap();
    assert!(data.findings[&run.id] == create_findings(300));
    assert_eq!(data.runs, [run]);

    fixture.site.erase_person("admin", "editor").await.unwrap();
    let dump = fixture.dump_store("main").await.concat();
    assert!(!dump.contains("/page-") && !dump.contains("Confidential"));
}

#[tokio::test(start_paused = true)]
async fn remove_site_deletes_only_its_own_chunks() {
    let fixture = ScanFixture::new(create_findings(300)).await;
    fixture.run_task(&fixture.create_scan_task().await).await;
    let other_site = fixture.enable_other_site().await;
    let run = other_site.ask("editor", CALL_SCAN).await.unwrap();
    fixture.agents.remove_site("main").await.unwrap();
    assert_eq!(fixture.dump_store("main").await, Vec::<String>::new());
    assert!(other_site.all_findings("editor", &run.id).await.unwrap() == create_findings(300));
}
