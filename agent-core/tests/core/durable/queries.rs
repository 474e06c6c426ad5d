//! The number of store queries.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures_util::TryStreamExt;

use crate::fixture::*;

async fn count_journal_reads(rounds: usize) -> usize {
    let node = Fixture::for_durability().await.start_node();
    let reads = Arc::new(AtomicUsize::new(0));
    let counter = reads.clone();
    node.process.set_fault_injector(move |point| {
        counter.fetch_add(usize::from(point == "journal"), Relaxed);
        None
    });
    let plan = "think 1; look a; ".repeat(rounds) + "think 1";
    let id = node.site.start("editor", plan).await.unwrap();
    let events = node.site.events("editor", &id, 0).await.unwrap();
    let events: Vec<_> = events.try_collect().await.unwrap();
    let steps = events.iter().filter(|event| matches!(event, Event::StepFinished { .. }));
    assert_eq!(steps.count(), rounds);
    reads.load(Relaxed)
}

#[tokio::test(start_paused = true)]
async fn events_in_same_process_need_no_journal_read_per_round() {
    assert_eq!(count_journal_reads(20).await, count_journal_reads(2).await);
}

#[tokio::test(start_paused = true)]
async fn stop_or_mode_change_between_enqueue_and_claim_applies() {
    for cause in [Cause::Stopped, Cause::TurnedOff] {
        let fixture = Fixture::for_durability().await;
        let node = fixture.start_node();
        let second_instance = fixture.open_site();
        node.process.inject_fault("after claim", Fault::Freeze);
        let id = node.site.start("editor", "mail a").await.unwrap();
        node.process.wait_until_frozen().await;
        match cause {
            Cause::Stopped => second_instance.stop("editor", &id).await.unwrap(),
            _ => second_instance.set_mode("admin", Mode::Off).await.unwrap(),
        }
        node.process.unfreeze();
        let run = node.site.wait("editor", &id).await.unwrap();
        assert_eq!((run.reason.unwrap().cause, fixture.count_requests()), (cause, 0));
    }
}
