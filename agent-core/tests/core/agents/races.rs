//! Concurrent accepts of one proposal.

use crate::fixture::*;

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn concurrent_accepts_in_five_processes_apply_once() {
    let fixture = Fixture::for_agents().await;
    let sites: Vec<_> = (0..5).map(|_| fixture.open_site()).collect();
    for round in 1..=5 {
        // `add_step` is not idempotent, so a second call would write again.
        let id = fixture.create_proposal("editor", r#"call add_step {"text":"one"}"#).await.id;
        fixture.site.ask_an_admin("editor", &id).await.unwrap();
        let barrier = Arc::new(tokio::sync::Barrier::new(100));
        let spawn_accept = |index: usize| {
            let site = sites[index % 5].clone();
            let id = id.clone();
            let barrier = barrier.clone();
            tokio::spawn(async move {
                barrier.wait().await;
                site.accept(["editor", "admin"][index % 2], &id).await
            })
        };
        let mut applied_count = 0;
        for handle in (0..100).map(spawn_accept).collect::<Vec<_>>() {
            match handle.await.unwrap() {
                Ok(_) => applied_count += 1,
                refused => assert_refused(refused, RefusedCode::ProposalClosed, "applied"),
            }
        }
        assert_eq!((applied_count, fixture.list_written_texts("steps").len()), (1, round));
        assert_eq!(fixture.list_audit_rows("proposal.accepted").await.len(), round);
    }
}

#[tokio::test(start_paused = true)]
async fn accept_with_stale_pending_status_is_refused() {
    let fixture = Fixture::for_agents().await;
    let id = fixture.create_proposal("editor", r#"call add_step {"text":"one"}"#).await.id;
    fixture.site.ask_an_admin("editor", &id).await.unwrap();
    let Node { site: slow_site, process, .. } = fixture.start_node();
    process.inject_fault("before enqueue", Fault::Freeze);
    let accept_first = async {
        process.wait_until_frozen().await;
        fixture.site.accept("editor", &id).await.unwrap();
        process.unfreeze();
    };
    assert_refused(
        tokio::join!(slow_site.accept("admin", &id), accept_first).0,
        RefusedCode::ProposalClosed,
        "was applied",
    );
    assert_eq!(fixture.list_written_texts("steps"), ["one"]);
}
