//! `Agents::health`.

use crate::fixture::*;

#[tokio::test]
async fn health_reports_worker_in_any_process_until_heartbeat_expires() {
    let fixture = Fixture::for_tasks().await;
    let has_worker = async || fixture.agents.health().await.unwrap().has_worker;
    assert!(!has_worker().await);
    let worker = fixture.start_node().agents;
    for _ in 0..2 {
        worker.tick().await.unwrap();
        assert!(has_worker().await);
        fixture.clock.advance(HOUR);
        assert!(!has_worker().await);
    }
}

#[tokio::test(start_paused = true)]
async fn worker_heartbeat_expires_after_three_minutes() {
    let fixture = Fixture::for_tasks().await;
    fixture.start_node().agents.tick().await.unwrap();
    for (seconds, expected) in [(179, true), (1, false)] {
        fixture.clock.advance(Duration::from_secs(seconds));
        assert_eq!(fixture.agents.health().await.unwrap().has_worker, expected);
    }
}
