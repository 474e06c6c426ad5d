//! A single-table CMS, a model that writes to it, and builders for the agents.

use std::time::Duration;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use site_agent_core::model::Usage;
use site_agent_core::store::{Store, Version};
use site_agent_core::{
    AgentId, Agents, Builder, Context, Effect, EntityRef, Mode, Paging, Run, RunFilter, Site, Tool,
    ToolError,
};
use site_agent_store_sqlx::SqlStore;
use site_agent_testkit::{FakeHost, FnProvider, Turn};
use tokio::time::sleep;

use crate::Safeguard;
use crate::database::SqlClient;
use crate::reporting_store::ReportingStore;

pub const LEASE: Duration = Duration::from_secs(1);
pub const ANY_VERSION: Version = Version { format: u32::MAX, worker: u32::MAX };
/// The tools that each run calls, in order. The last two calls are the library's own.
pub const STEPS: [&str; 5] = ["draft", "read_page", "draft", "submit", "submit"];
/// The rows that each run inserts into `cms_writes`, sorted.
pub const WRITES: [&str; 4] = ["draft a", "draft b", "submit a", "submit b"];

#[derive(Deserialize, JsonSchema)]
struct PageArgs {
    id: String,
    #[expect(dead_code, reason = "it only makes each reply's digest differ")]
    body: Option<u32>,
}

/// Migrates an empty database, and enables its site.
pub async fn set_up(url: &str) -> Result<(SqlStore, Site)> {
    let store = SqlStore::connect(url).await?;
    let create_table =
        "CREATE TABLE cms_writes (key TEXT UNIQUE, digest TEXT, run TEXT, what TEXT)";
    SqlClient::new(url)?.query_strings(create_table.into()).await?;
    let site = create_builder(store.clone()).build()?.site("main");
    site.set_mode("admin", Mode::Write).await?;
    Ok((store, site))
}

/// Returns a host that grants permissions to the agent's user, which another process created.
pub fn create_host() -> FakeHost {
    let host = FakeHost::new();
    let user = format!("agent:main:{}", AgentId::site_agent());
    ["content.read", "content.draft"].iter().for_each(|permission| host.grant(&*user, permission));
    host
}

pub fn create_builder(store: impl Store) -> Builder<FakeHost> {
    Agents::builder(create_host(), store).limits(|limits| limits.person_runs_per_hour = u32::MAX)
}

/// Returns a builder with a short lease, and enough attempts for any number of kills.
pub fn create_retrying_builder(store: impl Store) -> Builder<FakeHost> {
    create_builder(store).limits(|limits| {
        limits.lease = LEASE;
        limits.attempts = 1_000;
        limits.chat_runs = 2;
        limits.agent_tokens_per_month = u64::MAX;
    })
}

/// Builds agents whose runs execute [`STEPS`]. They pass the start and end of each run and write to
/// `report`.
pub fn build_writing_agents(
    url: &str,
    store: SqlStore,
    without: Option<Safeguard>,
    report: fn(&str),
) -> Result<Agents> {
    let sql = SqlClient::new(url)?;
    let fence_bypass = (without == Some(Safeguard::Fence)).then(|| sql.clone());
    let store = ReportingStore { store, fence_bypass, report };
    let create_tool = |verb: &'static str| {
        let cms =
            Cms { sql: sql.clone(), uses_idempotency_key: without != Some(Safeguard::Key), report };
        let run = move |context: Context<FakeHost>, page: PageArgs| {
            cms.clone().write(context, verb, page)
        };
        Tool::draft(verb, run).permission("content.draft").idempotent()
    };
    // Like a real model, it generates different arguments for each request.
    let model = FnProvider::new(|seen| {
        let create_args = |id| json!({"id": id, "body": fastrand::u32(..)});
        let turn = match seen.outputs().len() {
            0 => Turn::call("draft", create_args("a")),
            1 => Turn::call("read_page", json!({"path": "/about"}))
                .and_call("draft", create_args("b")),
            _ => Turn::say("Done."),
        };
        turn.usage(Usage::new(100, 20)).delay(Duration::from_millis(fastrand::u64(50..250)))
    });
    let read = FakeHost::tools().into_iter().filter(|tool| tool.name() == "read_page");
    let builder = create_retrying_builder(store).provider(model).tools(read);
    Ok(builder.tool(create_tool("draft")).tool(create_tool("submit").submits_drafts()).build()?)
}

#[derive(Clone)]
struct Cms {
    sql: SqlClient,
    uses_idempotency_key: bool,
    report: fn(&str),
}

impl Cms {
    async fn write(
        self,
        context: Context<FakeHost>,
        verb: &str,
        page: PageArgs,
    ) -> Result<(), ToolError> {
        let idempotency = context.idempotency().ok_or("the write has no idempotency key")?;
        let key = if self.uses_idempotency_key {
            format!("'{}'", idempotency.key)
        } else {
            "NULL".into()
        };
        let insert = format!(
            "INSERT INTO cms_writes VALUES ({key}, '{}', '{}', '{verb} {}')
             ON CONFLICT (key) DO UPDATE SET digest = cms_writes.digest RETURNING digest",
            idempotency.digest,
            context.run(),
            page.id
        );
        // The delays let a kill occur both before and after the insert.
        (self.report)(&format!("+write {}", idempotency.key));
        sleep(Duration::from_millis(40)).await;
        let stored_digests = self.sql.query_strings(insert).await;
        sleep(Duration::from_millis(40)).await;
        (self.report)(&format!("-write {}", idempotency.key));
        if stored_digests.map_err(ToolError::outcome_unknown)? != [&*idempotency.digest] {
            return Err("the idempotency key was used for a different write".into());
        }
        let entity = EntityRef::new(&page.id, &page.id);
        context.report(if verb == "draft" {
            Effect::Drafted(entity)
        } else {
            Effect::Submitted(entity)
        });
        Ok(())
    }
}

pub async fn list_all_runs(site: &Site) -> Result<Vec<Run>> {
    let mut paging = Paging { cursor: None, limit: Some(200) };
    let mut runs = Vec::new();
    loop {
        let page = site.runs("admin", RunFilter::All, &paging).await?;
        runs.extend(page.items);
        paging.cursor = page.next;
        if paging.cursor.is_none() {
            return Ok(runs);
        }
    }
}
