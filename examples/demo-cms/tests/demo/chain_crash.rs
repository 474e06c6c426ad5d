//! A process that is killed while it applies a chain.

use std::time::Duration;

use serde_json::json;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{Connection, SqliteConnection};

use crate::binary::{DemoCli, MockServer, wait_for_stdout};
use crate::workers::{kill_child, send_reply, spawn_with_model};

/// Blocks the chain's last insert forever, after the block type and the page have been inserted.
const STALL_TRIGGER_SQL: &str = "CREATE TRIGGER stall BEFORE INSERT ON block_pages BEGIN
    SELECT count(*) FROM (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n);
END";
const SAVED_ROWS_SQL: &str =
    "SELECT (SELECT count(*) FROM block_types), (SELECT count(*) FROM block_pages),
    (SELECT count(*) FROM pages WHERE path = '/owls')";
const INTENT_COUNT_SQL: &str =
    "SELECT count(*) FROM site_agent_journal WHERE instr(CAST(entries AS TEXT), '\"intent\"')";

async fn open_database(demo: &DemoCli, file: &str, busy_timeout: Duration) -> SqliteConnection {
    let options =
        SqliteConnectOptions::new().filename(demo.directory.path().join("demo-data").join(file));
    SqliteConnection::connect_with(&options.busy_timeout(busy_timeout)).await.unwrap()
}

async fn try_execute(db: &mut SqliteConnection, sql: &'static str) -> bool {
    sqlx::raw_sql(sql).execute(db).await.is_ok()
}

async fn count_saved_rows(cms: &mut SqliteConnection) -> (u8, u8, u8) {
    sqlx::query_as(SAVED_ROWS_SQL).fetch_one(cms).await.unwrap()
}

async fn wait_until(mut condition: impl AsyncFnMut() -> bool) {
    for _ in 0..3_000 {
        if condition().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("`wait_until` timed out after 60 s");
}

#[tokio::test]
async fn kill_during_or_after_a_chain_duplicates_no_write() {
    let fields = json!([{"name": "text", "kind": "line"}]);
    let module = json!({"type": "call", "content": {"text": "Hoot"}});
    let sections = json!([{"rows": [{"columns": [{"span": 12, "modules": [module]}]}]}]);
    let chain = json!({"operations": [
        {"op": "create_page", "slug": "owls", "title": "Owls"},
        {"op": "create_block_schema", "alias": "call", "fields": fields, "html": "<q>{{text}}</q>"},
        {"op": "replace_layout", "layout": {"sections": sections}},
    ]});
    let function = json!({"name": "propose_page_changes", "arguments": chain.to_string()});
    let call = json!({"index": 0, "id": "call_1", "type": "function", "function": function});

    for is_committed in [false, true] {
        let demo = DemoCli::new();
        let model = MockServer::new();
        let ask_process =
            spawn_with_model(&demo, &model, &["ask", "--agent", "builder", "A page about owls"]);
        let (request, _) = model.receive_request();
        let mut cms = open_database(&demo, "cms.db", Duration::ZERO).await;
        let mut journal = open_database(&demo, "agents.db", Duration::from_secs(60)).await;
        assert!(
            try_execute(&mut cms, if is_committed { "BEGIN IMMEDIATE" } else { STALL_TRIGGER_SQL })
                .await
        );
        send_reply(request, json!({"tool_calls": [call]}), "tool_calls");
        if is_committed {
            // Unlock the CMS only once the journal is locked, so the outcome cannot be recorded.
            let create_count_query = || sqlx::query_scalar::<_, u8>(INTENT_COUNT_SQL);
            wait_until(async || create_count_query().fetch_one(&mut journal).await.unwrap() > 0)
                .await;
            assert!(
                try_execute(&mut journal, "BEGIN IMMEDIATE").await
                    && try_execute(&mut cms, "COMMIT").await
            );
            wait_until(async || count_saved_rows(&mut cms).await == (1, 1, 1)).await;
            kill_child(ask_process);
        } else {
            wait_until(async || !try_execute(&mut cms, "BEGIN IMMEDIATE; COMMIT").await).await;
            tokio::time::sleep(Duration::from_millis(200)).await;
            kill_child(ask_process);
            assert!(try_execute(&mut cms, "DROP TRIGGER stall").await);
            assert_eq!(count_saved_rows(&mut cms).await, (0, 0, 0));
        }
        journal.close().await.unwrap();

        let worker = spawn_with_model(&demo, &model, &["agents", "work", "--until-idle"]);
        let (request, body) = model.receive_request();
        let tool_result =
            body["messages"].as_array().unwrap().last().unwrap()["content"].to_string();
        assert!(tool_result.contains("applied"), "{tool_result}");
        send_reply(request, json!({"content": "Drafted."}), "stop");
        wait_for_stdout(worker);
        assert_eq!(count_saved_rows(&mut cms).await, (1, 1, 1));
        let run = &demo.run_for_json(&["agents", "runs"])[0];
        assert_eq!((&run["status"], &run["attempts"]), (&json!("succeeded"), &json!(2)));
    }
}
