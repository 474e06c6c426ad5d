//! `Site::findings` and `Site::all_findings` return what the tools reported.

use std::assert_matches;

use fastrand::Rng;

use super::*;

fn generate_values(rng: &mut Rng, prefix: &str) -> Vec<String> {
    let count = [0, 2, 30, 1_500][rng.usize(..4)];
    let indexes = (0..count).filter(|_| rng.u8(..10) > 0);
    indexes.map(|index| format!("{prefix}{index:05}")).collect()
}

/// Returns sorted findings, with any kind of coverage and some messages longer than a chunk.
fn generate_findings(rng: &mut Rng, check: &str) -> Findings {
    let mut covered = match rng.bool() {
        true => Coverage::Everything,
        false => Coverage::Only(generate_values(rng, "/page-")),
    };
    for _ in 0..rng.usize(..3) {
        covered = Coverage::Except { within: covered.into(), keys: generate_values(rng, "key-") };
    }
    let targets = generate_values(rng, "/page-");
    let create_item = |target| {
        let repeat_count = if rng.u16(..500) == 0 { 8_000 } else { 1 };
        Finding { target, key: "k".into(), message: "é\"\n\0,]".repeat(repeat_count) }
    };
    Findings { check: check.into(), covered, items: targets.into_iter().map(create_item).collect() }
}

async fn collect_pages(site: &Site, run: &Run, check: Option<&str>, limit: usize) -> Vec<Value> {
    let mut paging = Paging { cursor: None, limit: Some(limit) };
    let mut items = Vec::new();
    loop {
        let page = site.findings("editor", &run.id, check, &paging).await.unwrap();
        assert!(page.items.len() == limit || page.next.is_none() && page.items.len() < limit);
        items.extend(page.items.iter().map(|item| json!([item.id, item.check, item.finding])));
        paging.cursor = page.next;
        if paging.cursor.is_none() {
            return items;
        }
    }
}

/// Numbers the findings of `checks`, and returns those of `selected_check` by target.
fn flatten_findings(checks: &[Findings], selected_check: Option<&str>) -> Vec<Value> {
    let items = checks
        .iter()
        .flat_map(|findings| findings.items.iter().map(|item| (&findings.check, item)));
    let mut items: Vec<_> = items.enumerate().collect();
    items.retain(|(_, (check, _))| selected_check.is_none_or(|selected| selected == *check));
    items.sort_by_key(|(_, (_, item))| &item.target);
    items.into_iter().map(|(id, (check, item))| json!([id, check, item])).collect()
}

#[tokio::test(start_paused = true)]
async fn paged_findings_equal_reported_findings_while_other_runs_are_deleted() {
    for seed in 0..4 {
        let mut rng = Rng::with_seed(seed);
        let fixture = ScanFixture::new(Vec::new()).await;
        let task = fixture.create_scan_task().await;
        let mut runs = Vec::new();
        let mut expected = ["a", "b", "c"].map(|check| generate_findings(&mut rng, check));
        for _ in 0..6 {
            let changed = &mut expected[rng.usize(..3)];
            *changed = generate_findings(&mut rng, &changed.check);
            let mut reported = expected.to_vec();
            reported.iter_mut().for_each(|findings| rng.shuffle(&mut findings.items));
            *fixture.findings.lock() = reported;
            let run = match rng.bool() {
                true => fixture.run_task(&task).await,
                false => fixture.ask("editor", CALL_SCAN).await,
            };
            match run.thread.as_ref().filter(|_| rng.bool()) {
                Some(thread) => fixture.site.delete_thread("editor", thread).await.unwrap(),
                None => runs.push((run, expected.clone())),
            }
            fixture.run_retention(MINUTE).await;
        }
        for (run, expected) in runs {
            assert!(fixture.load_findings(&run).await == expected, "seed {seed}");
            let counts = run.result.findings.iter().map(|summary| summary.count);
            assert!(counts.eq(expected.iter().map(|findings| findings.items.len())), "seed {seed}");
            let all_items = collect_pages(&fixture.site, &run, None, rng.usize(60..=200)).await;
            assert!(all_items == flatten_findings(&expected, None), "seed {seed}");
            let items = collect_pages(&fixture.site, &run, Some("b"), rng.usize(60..=200)).await;
            assert!(items == flatten_findings(&expected, Some("b")), "seed {seed}");
        }
        fixture.site.delete_task("editor", &task.id).await.unwrap();
        fixture.run_retention(401 * DAY).await;
        for kind in ["run", "run_detail", "chunk", "chunk_roots", "chunk_release"] {
            assert_eq!(fixture.list_records(kind).await.len(), 0, "seed {seed}: `{kind}`");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn findings_rejects_invalid_arguments_and_other_users() {
    let fixture = ScanFixture::new(create_findings(100)).await;
    let run = fixture.ask("editor", CALL_SCAN).await;
    let site = &fixture.site;
    for cursor in ["0.101.0", "0.0", "0.0.0.0", "-1.0.0", "x", ""] {
        let paging = Paging { cursor: Some(cursor.into()), limit: None };
        let result = site.findings("editor", &run.id, None, &paging).await;
        assert_matches!(result, Err(Error::Invalid { field: "cursor", .. }));
    }
    let paging = &Paging::default();
    let result = site.findings("editor", &run.id, Some("spelling"), paging).await;
    assert_matches!(result, Err(Error::Invalid { field: "check", .. }));

    let result = site.findings("manager", &run.id, None, paging).await;
    assert_matches!(result, Err(Error::NotFound { .. }));
    assert_matches!(site.all_findings("manager", &run.id).await, Err(Error::NotFound { .. }));
    let listed = site.runs("manager", RunFilter::All, paging).await.unwrap().items;
    assert_eq!(listed[0].result, RunResult::default());
    let other_site = fixture.enable_other_site().await;
    let result = other_site.findings("admin", &run.id, None, paging).await;
    assert_matches!(result, Err(Error::NotFound { .. }));
}

#[tokio::test(start_paused = true)]
async fn report_is_withheld_from_recipient_who_lacks_a_chunked_permission() {
    let fixture = ScanFixture::new(create_findings(1_000)).await;
    fixture.host.deny("manager", "content.read", Some("/page-000777"));
    let recipients = to_recipients(&["editor", "manager"]);
    let task = fixture.create_task("editor", CALL_SCAN, |form| form.recipients = recipients).await;
    let run = fixture.run_task(&task).await;
    fixture.work_until_idle().await;
    let deliveries = fixture.site.deliveries("admin", &run.id).await.unwrap();
    let get_status = |user: &str| {
        let destination = Destination::Bell(user.into());
        deliveries.iter().find(|delivery| delivery.to == destination).unwrap().status
    };
    assert_eq!(get_status("editor"), DeliveryStatus::Sent);
    assert_eq!(get_status("manager"), DeliveryStatus::Skipped);
}

#[tokio::test(start_paused = true)]
async fn report_states_count_of_page_whose_findings_are_truncated() {
    let mut findings = create_findings(1);
    let first = findings[0].items[0].clone();
    findings[0].items.extend((0..97).map(|key| Finding { key: key.to_string(), ..first.clone() }));
    let fixture = ScanFixture::new(findings).await;
    let task = fixture.create_scan_task().await;
    for expected in ["/page-000000>) (50 of 100)", "/page-000000>) (25 of 100)"] {
        assert_contains(fixture.run_task(&task).await.result.report.unwrap().markdown, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn parent_run_has_findings_of_its_specialist() {
    let fixture = ScanFixture::new(create_findings(500)).await;
    fixture.create_writer(|_| {}).await;
    let task = fixture.create_task("editor", &plan_delegation("writer", CALL_SCAN), |_| {}).await;
    let run = fixture.run_task(&task).await;
    assert_succeeded(&run);
    assert!(fixture.load_findings(&run).await == create_findings(500));
    assert_eq!(run.result.report.unwrap().new, 1_500);
}
