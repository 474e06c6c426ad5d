//! Rules for concurrent and cancelled calls.

use std::collections::HashSet;
use std::future::poll_fn;
use std::panic::resume_unwind;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use parking_lot::Mutex;
use site_agent_core::store::{Append, Batch, Change, Claim, Expect, Then};
use tokio::task::{JoinSet, yield_now};

use super::support::*;

super::rules![
    concurrent_claims_lease_each_run_once,
    concurrent_workers_lease_one_run_per_slot,
    exactly_one_concurrent_append_commits,
    append_concurrent_with_a_claim_is_visible_or_fenced,
    exactly_one_concurrent_creation_commits,
    concurrent_updates_are_not_lost,
    concurrent_charges_respect_the_limit,
    commits_in_opposite_orders_do_not_deadlock,
    cancelled_call_is_atomic_and_blocks_no_other_call,
];

const TASK_COUNT: usize = 8;

/// Runs `TASK_COUNT` tasks concurrently, passing each its index.
async fn run_concurrently<F>(
    store: &TestStore,
    task: impl Fn(TestStore, usize) -> F,
) -> Vec<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    let mut tasks: JoinSet<_> =
        (0..TASK_COUNT).map(|task_index| task(store.clone(), task_index)).collect();
    let mut outputs = Vec::new();
    while let Some(output) = tasks.join_next().await {
        outputs.push(output.unwrap_or_else(|error| resume_unwind(error.into_panic())));
    }
    outputs
}

fn assert_one_committed(outcomes: &[CommitResult], expected_rejection: Rejection) {
    let rejected_count =
        outcomes.iter().filter(|outcome| **outcome == Err(expected_rejection)).count();
    assert!(rejected_count == TASK_COUNT - 1 && outcomes.contains(&COMMITTED), "{outcomes:?}");
}

async fn concurrent_claims_lease_each_run_once(store: TestStore) {
    for run in (0..60).map(|run| run.to_string()) {
        store.add_run(&run[..1], &run, &run).await;
    }
    let claim_first =
        |store: TestStore, _| async move { store.try_claim(claim_by_id("0", "0")).await };
    let by_id = run_concurrently(&store, claim_first).await;
    assert_eq!(by_id.iter().flatten().count(), 1);
    let leases = run_concurrently(&store, |store, task_index| async move {
        let mut leases = Vec::new();
        while let Some(lease) = store.try_claim(claim_next(&task_index.to_string())).await {
            leases.push(lease);
        }
        leases
    });
    let leases = leases.await.concat();
    assert!(leases.iter().all(|lease| lease.epoch == 1), "{leases:?}");
    let runs: HashSet<_> = leases.iter().map(|lease| &lease.run).collect();
    assert_eq!((leases.len(), runs.len()), (59, 59));
}

/// Run ids decrease, so each new run becomes the head of its slot unless another is already
/// claimed.
async fn concurrent_workers_lease_one_run_per_slot(store: TestStore) {
    async fn process_next_run(store: &TestStore, busy_slots: &Mutex<HashSet<char>>) -> bool {
        let Some(lease) = store.try_claim(claim_next("")).await else { return false };
        let slot = lease.run.as_str().chars().next().unwrap();
        assert!(busy_slots.lock().insert(slot), "two runs of slot {slot} were leased at once");
        advance_clock().await;
        busy_slots.lock().remove(&slot);
        assert_eq!(store.append_entries(&lease, 0, &[], Then::End).await, COMMITTED);
        true
    }
    let busy_slots = Arc::new(Mutex::new(HashSet::new()));
    run_concurrently(&store, |store, task_index| {
        let busy_slots = busy_slots.clone();
        async move {
            for round in (10..30).rev() {
                let slot = ((task_index + round) % 2).to_string();
                store.add_run("a", &format!("{slot}-{round}-{task_index}"), &slot).await;
                while process_next_run(&store, &busy_slots).await {}
            }
        }
    })
    .await;
    while process_next_run(&store, &busy_slots).await {}
    assert_eq!(store.queued(V1).await.unwrap(), 0, "some runs were never claimed");
}

async fn exactly_one_concurrent_append_commits(store: TestStore) {
    let lease = store.start_run("a", "r", LONG_DURATION).await;
    for after in 0..10 {
        let outcomes = run_concurrently(&store, |store, _| {
            let lease = lease.clone();
            async move { store.append_entries(&lease, after, &["x"], Then::Keep).await }
        });
        assert_one_committed(&outcomes.await, Rejection::Fenced);
    }
    store.assert_journal(("a", "r"), 0, &["x"; 10]).await;
}

async fn append_concurrent_with_a_claim_is_visible_or_fenced(store: TestStore) {
    run_concurrently(&store, |store, task_index| async move {
        for run in (0..5).map(|round| format!("{task_index}-{round}")) {
            let old = store.start_run("a", &run, Duration::ZERO).await;
            let reclaim = async {
                let new = store.wait_for_lease(claim_by_id("a", &run)).await;
                store.journal(&new.site, &new.run, 0).await.unwrap().len()
            };
            let (outcome, observed) =
                tokio::join!(store.append_entries(&old, 0, &["x"], Then::Keep), reclaim);
            assert_eq!(observed, usize::from(outcome.is_ok()), "{outcome:?}");
        }
    })
    .await;
}

async fn exactly_one_concurrent_creation_commits(store: TestStore) {
    for round in 0..10 {
        let records = run_concurrently(&store, |store, _| async move {
            store.commit_changes(&[build_put("a", &round.to_string(), Expect::Revision(0))]).await
        });
        assert_one_committed(&records.await, Rejection::Conflict);
        let runs = run_concurrently(&store, |store, task_index| async move {
            store
                .enqueue_run(build_enqueue(
                    &build_run_ids("a", &round.to_string()),
                    &task_index.to_string(),
                ))
                .await
        });
        assert_one_committed(&runs.await, Rejection::Conflict);
        // Each task creates its own record, on condition that no other task's record exists.
        let exclusive = run_concurrently(&store, |store, task_index| async move {
            let site = format!("site-{round}");
            let absent = Expect::Revision(0);
            let change = |other: usize| match other.to_string() {
                id if other == task_index => build_put(&site, &id, absent),
                id => Change::Delete(build_key(&site, &id), absent),
            };
            store.commit_changes(&(0..TASK_COUNT).map(change).collect::<Vec<_>>()).await
        });
        assert_one_committed(&exclusive.await, Rejection::Conflict);
    }
}

async fn concurrent_updates_are_not_lost(store: TestStore) {
    run_concurrently(&store, |store, _| async move {
        let mut commit_count = 0;
        while commit_count < 5 {
            let old = store.get(&build_key("a", "1")).await.unwrap();
            let (revision, length) = old.map_or((0, 0), |old| (old.revision, old.body.len()));
            let longer = build_record(build_key("a", "1"), &"x".repeat(length + 1));
            let outcome =
                store.commit_changes(&[Change::Put(longer, Expect::Revision(revision))]).await;
            commit_count += usize::from(outcome.is_ok());
        }
    })
    .await;
    let last = store.get(&build_key("a", "1")).await.unwrap().unwrap();
    assert_eq!((last.revision as usize, last.body.len()), (5 * TASK_COUNT, 5 * TASK_COUNT));
}

async fn concurrent_charges_respect_the_limit(store: TestStore) {
    let totals = run_concurrently(&store, |store, task_index| async move {
        let charges = [
            build_charge("", "cap", 3, Some(200)),
            build_charge("a", &task_index.to_string(), 3, None),
        ];
        let mut observed = Vec::new();
        while let Ok(totals) = store.commit_charges(&charges).await {
            observed.push(totals[0].tokens);
            assert!(observed.len() <= 66, "the counter exceeded its limit of 200");
        }
        observed
    });
    let mut totals = totals.await.concat();
    totals.sort_unstable();
    assert_eq!(totals, (3..=198).step_by(3).collect::<Vec<_>>());
    assert_eq!(
        store.get_totals("a").await.iter().map(|(_, totals)| totals.tokens).sum::<i64>(),
        198
    );
}

async fn commits_in_opposite_orders_do_not_deadlock(store: TestStore) {
    run_concurrently(&store, |store, task_index| async move {
        let names = if task_index % 2 == 0 { ["x", "y", "z"] } else { ["z", "y", "x"] };
        for round in 0..8 {
            let lease = store.start_run("a", &format!("{task_index}-{round}"), LONG_DURATION).await;
            let runs =
                names.map(|name| build_run_ids("a", &format!("{name}-{task_index}-{round}")));
            let neighbor_slot = format!("{}-{round}", task_index ^ 1);
            let batch = Batch {
                append: Some(Append { lease: &lease, after: 0, entries: &[], then: Then::End }),
                changes: &names.map(|id| build_put("a", id, Expect::Any)),
                enqueue: &[
                    build_enqueue(&runs[0], names[0]),
                    build_enqueue(&runs[1], &neighbor_slot),
                    build_enqueue(&runs[2], names[2]),
                ],
                drop_journals: &[],
                drop_counters: None,
                charges: &[build_charge("", "x", 1, None), build_charge("a", "x", 1, None)],
            };
            assert!(store.try_commit(batch).await.is_ok());
        }
    })
    .await;
    assert_eq!(store.get_revision("a", "y").await, 8 * TASK_COUNT as u64);
}

/// Polls `future` up to `poll_count` times, yielding in between, and drops it.
async fn poll_then_drop(poll_count: usize, future: impl Future) {
    let mut future = pin!(future);
    for poll in 0..poll_count {
        if poll_fn(|context| Poll::Ready(future.as_mut().poll(context).is_ready())).await {
            return;
        }
        if poll % 8 == 7 { advance_clock().await } else { yield_now().await }
    }
}

async fn cancelled_call_is_atomic_and_blocks_no_other_call(store: TestStore) {
    store.add_run("a", "r", "s").await;
    let claim = Claim { duration: Duration::ZERO, ..claim_next("") };
    let batch = Batch {
        changes: &[build_put("a", "1", Expect::Any), build_put("a", "2", Expect::Any)],
        charges: &[build_charge("a", "x", 1, None)],
        ..Batch::default()
    };
    for poll_count in 1..40 {
        poll_then_drop(poll_count, store.commit(batch)).await;
        poll_then_drop(poll_count, store.claim(&claim)).await;
        poll_then_drop(poll_count, store.list(&build_query("a"))).await;
        let count = store.try_commit(batch).await.unwrap()[0].tokens as u64;
        let revisions = store.revisions(&[build_key("a", "1"), build_key("a", "2")]).await.unwrap();
        // A dropped commit may still be applied between those two calls.
        assert!(revisions[0] == revisions[1] && revisions[0] >= count, "{revisions:?}, {count}");
    }
    let lease = store.wait_for_lease(claim_next("")).await;
    store.finish_lease(&lease, Then::End).await;
    assert_eq!(store.get_totals("a").await[0].1.tokens as u64, store.get_revision("a", "1").await);
}
