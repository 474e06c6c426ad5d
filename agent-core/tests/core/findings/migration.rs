//! The migration from format 1 is bounded and resumable. The SQL store's tests apply it to the
//! databases that the release wrote.

use site_agent_core::store::{Batch, Change, Expect};

use super::*;

/// Stores `run_count` copies of a task's run, and its baseline, in format 1.
async fn create_format_1_fixture(run_count: usize, page_count: usize) -> (ScanFixture, Task) {
    let fixture = ScanFixture::new(create_findings(1)).await;
    let task = fixture.create_scan_task().await;
    fixture.run_task(&task).await;
    *fixture.findings.lock() = create_findings(page_count);
    let rewrite = |record: &Record, edit: &dyn Fn(&mut Value)| {
        let mut body = serde_json::from_slice(&record.body).unwrap();
        edit(&mut body);
        Record { body: body.to_string().into(), ..record.clone() }
    };
    let findings = json!(create_findings(page_count));
    let baseline = &fixture.list_records("findings").await[0];
    let mut records = vec![rewrite(baseline, &|body| body["findings"] = findings.clone())];
    let run = &fixture.list_records("run").await[0];
    for index in 0..run_count {
        let id = format!("00{index:030}");
        let mut record = rewrite(run, &|body| {
            body["id"] = json!(id);
            body["result"]["findings"] = findings.clone();
            body.as_object_mut().unwrap().remove("kept");
        });
        record.key.id = id.into();
        records.push(record);
    }
    let changes: Vec<_> =
        records.into_iter().map(|record| Change::Put(record, Expect::Any)).collect();
    fixture.store.commit(Batch { changes: &changes, ..Batch::default() }).await.unwrap();
    (fixture, task)
}

async fn count_long_records(fixture: &ScanFixture) -> usize {
    let records = [fixture.list_records("run").await, fixture.list_records("findings").await];
    records.concat().iter().filter(|record| record.body.len() > 4_000).count()
}

#[tokio::test(start_paused = true)]
async fn migration_works_in_batches_and_then_makes_no_query() {
    let (fixture, _) = create_format_1_fixture(250, 30).await;
    let node = fixture.start_node();
    node.agents.tick().await.unwrap();
    assert!((1..100).contains(&count_long_records(&fixture).await));
    node.agents.tick().await.unwrap();
    assert_eq!(count_long_records(&fixture).await, 0);

    // A new process reads the migration's state once.
    let node = fixture.start_node();
    node.agents.tick().await.unwrap();
    let reads = CallLog::default();
    let log = reads.clone();
    node.process.set_fault_injector(move |point| {
        if matches!(point, "get" | "list") {
            log.push(point);
        }
        None
    });
    node.agents.tick().await.unwrap();
    assert_eq!(reads.entries(), Vec::<String>::new());
}

#[tokio::test(start_paused = true)]
async fn migration_finishes_when_a_process_pauses_at_any_point() {
    for index in 0.. {
        let (fixture, task) = create_format_1_fixture(2, 60).await;
        let Some(resume_tick) = pause_tick(&fixture, index).await else {
            assert!(index > 20, "only {index} fault points");
            break;
        };
        fixture.agents.tick().await.unwrap();
        assert_eq!(count_long_records(&fixture).await, 0, "point {index}");
        resume_tick.await;
        fixture.run_retention(MINUTE).await;
        for run in &fixture.list_runs().await[..2] {
            assert!(fixture.load_findings(run).await == create_findings(60), "point {index}");
        }
        let report = fixture.run_task(&task).await.result.report.unwrap();
        assert_eq!((report.new, report.still_open), (0, 180), "point {index}");
    }
}
