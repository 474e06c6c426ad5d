//! Findings and other long results: their chunked storage, pagination, deletion and migration.

mod deletion;
mod dismissal;
mod long_runs;
mod migration;
mod paging;
mod recovery;
mod storage_size;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use site_agent_core::store::{Query, Record, Store};

use crate::fixture::*;

const CALL_SCAN: &str = "call scan {}";

/// A fixture with the tool `scan`, which authorizes each target and reports `findings`.
struct ScanFixture {
    fixture: Fixture,
    findings: Arc<Mutex<Vec<Findings>>>,
}

impl std::ops::Deref for ScanFixture {
    type Target = Fixture;

    fn deref(&self) -> &Fixture {
        &self.fixture
    }
}

impl ScanFixture {
    async fn new(findings: Vec<Findings>) -> Self {
        let findings = Arc::new(Mutex::new(findings));
        let shared_findings = findings.clone();
        let scan = move |cx: ToolContext, _: Value| {
            let checks = shared_findings.lock().clone();
            async move {
                let items = checks.iter().flat_map(|findings| &findings.items);
                let targets: BTreeSet<_> = items.map(|item| &*item.target).collect();
                cx.allowed("content.read", &Vec::from_iter(targets)).await?;
                checks.into_iter().for_each(|findings| cx.report(Effect::Found(findings)));
                Ok("scanned")
            }
        };
        let fixture = Fixture::for_agents_with(move |builder| {
            builder
                .limits(|limits| limits.person_runs_per_hour = u32::MAX)
                .tool(create_read_tool("scan", scan.clone()))
        });
        Self { fixture: fixture.await, findings }
    }

    async fn create_scan_task(&self) -> Task {
        self.create_task("editor", CALL_SCAN, |_| {}).await
    }

    async fn load_findings(&self, run: &Run) -> Vec<Findings> {
        self.site.all_findings("admin", &run.id).await.unwrap()
    }

    async fn list_records(&self, kind: &'static str) -> Vec<Record> {
        let query = Query { site: "main".into(), kind, tag: None, before: None, limit: 100_000 };
        self.store.list(&query).await.unwrap()
    }

    async fn count_chunks(&self) -> usize {
        self.list_records("chunk").await.len()
    }

    /// Lets `duration` pass, and then retention finish.
    async fn run_retention(&self, duration: Duration) {
        self.advance_and_work(duration).await;
        for _ in 0..3 {
            self.advance_and_work(2 * MINUTE).await;
        }
    }
}

/// Three checks, each with one finding on each of `page_count` pages. Everything is sorted.
fn create_findings(page_count: usize) -> Vec<Findings> {
    let targets: Vec<_> = (0..page_count).map(|index| format!("/page-{index:06}")).collect();
    let create_check = |check: &str| {
        let create_item = |target: &String| Finding {
            target: target.clone(),
            key: String::new(),
            message: format!("The page fails {check}"),
        };
        let items = targets.iter().map(create_item).collect();
        Findings { check: check.into(), covered: Coverage::Only(targets.clone()), items }
    };
    ["alt_text", "description", "headings"].map(create_check).into()
}

/// Starts counting the store calls of `process`.
fn count_store_calls(process: &Process) -> impl Fn() -> usize + use<> {
    let call_count = Arc::new(AtomicUsize::new(0));
    let counter = call_count.clone();
    process.set_fault_injector(move |point| {
        counter.fetch_add(usize::from(!point.starts_with("after ")), Relaxed);
        None
    });
    move || call_count.swap(0, Relaxed)
}

/// Injects `fault` at the fault point with `index`, counted from the first claim of a run. The
/// returned cell then holds the name of that point.
fn inject_fault_in_run(node: &Node, index: usize, fault: Fault) -> Arc<Mutex<Option<String>>> {
    let is_claimed = AtomicBool::new(false);
    node.process.inject_nth_fault(index, fault, move |point| {
        is_claimed.fetch_or(point == "after claim", Relaxed) && point != "site"
    })
}

/// Ticks in a new process, which freezes at the fault point with `index`. Returns a future that
/// resumes the tick and waits for its end, or `None` if the tick has fewer fault points.
async fn pause_tick(fixture: &Fixture, index: usize) -> Option<impl Future<Output = ()> + use<>> {
    let Node { process, agents, .. } = fixture.start_node();
    let injected_at = process.inject_nth_fault(index, Fault::Freeze, |_| true);
    let tick = tokio::spawn(async move { agents.tick().await });
    sleep(SECOND).await;
    injected_at.lock().is_some().then_some(async move {
        process.unfreeze();
        tick.await.unwrap().unwrap();
    })
}

fn measure_json(value: &impl serde::Serialize) -> usize {
    serde_json::to_vec(value).unwrap().len()
}
