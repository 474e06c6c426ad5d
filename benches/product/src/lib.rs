//! site-agent, configured as a host would configure it, for the `*ours` sides.

#![deny(unreachable_pub, missing_debug_implementations)]

mod host;
mod scripted;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use site_agent_core::model::Provider;
use site_agent_core::store::Store;
use site_agent_core::{
    Access, AgentId, Agents, AnyTool, Ask, Builder, Context, Event, Mode, Run, RunStatus, Site,
    ThreadId, Tool,
};
use workload::script::{SYSTEM_PROMPT, Script, USER_PROMPT};
use workload::tools::{self, Args};

use host::READ;
pub use host::{ADMIN, Cms, EDITOR};
pub use scripted::ScriptedModel;

/// Large enough that no tool result is truncated and no conversation is compacted.
pub const CONTEXT_WINDOW_TOKENS: u32 = 100_000_000;

/// The engine's enabled sites. Runs are distributed over them round-robin.
#[derive(Debug)]
pub struct Product {
    sites: Vec<Site>,
    run_count: AtomicUsize,
}

fn build_tool(script: &'static Script, index: usize) -> AnyTool<Cms> {
    let name = script.tool_names[index];
    if !script.config.dynamic_schemas {
        let handler =
            move |_: Context<Cms>, args: Args| async move { Ok(script.call_tool(index, args)) };
        let tool = Tool::read(name, handler).description(tools::DESCRIPTION);
        return tool.needs(READ, |args| &args.path).into();
    }
    let handler = move |_: Context<Cms>, args: Value| async move {
        let args = Args::deserialize(args)?;
        Ok(script.call_tool(index, args))
    };
    Tool::from_schema(name, tools::build_schema(), handler)
        .risk(site_agent_core::Risk::Read)
        .description(tools::DESCRIPTION)
        .needs(READ, |args| args["path"].as_str().unwrap_or_default())
        .into()
}

/// Generates a password, a vendor-prefixed key or a bare token, depending on `index`.
fn generate_secret(index: usize) -> String {
    let mut hasher = DefaultHasher::new();
    index.hash(&mut hasher);
    match (index % 4, hasher.finish()) {
        _ if index == 0 => "mail-password-7Qx2LmV9".into(),
        (0, hash) => format!("sk-live-{hash:016x}"),
        (1, hash) => format!("the harbour {hash}"),
        (2, hash) => format!("{hash:016X}/{hash:o}="),
        (_, hash) => format!("{hash:016x}{hash:016x}"),
    }
}

/// Creates a builder with the host, the script's tools and secrets, and limits raised to fit it.
pub fn create_builder(
    store: impl Store,
    model: impl Provider,
    script: &'static Script,
) -> Builder<Cms> {
    let config = script.config;
    let builder = Agents::builder(Cms::new(), store)
        .provider(model)
        .tools((0..config.tool_count).map(|index| build_tool(script, index)));
    (0..config.secret_count).map(generate_secret).fold(builder, Builder::secret).limits(|limits| {
        limits.tool_calls = limits.tool_calls.max(config.call_count as u32);
        limits.chat_runs = limits.chat_runs.max(config.concurrency as u32);
        limits.result_bytes = limits.result_bytes.max(config.result_bytes * 2);
        limits.person_runs_per_hour = u32::MAX;
        // Budgets are still reserved, charged and checked.
        limits.run_tokens = 1 << 40;
        limits.agent_tokens_per_month = 1 << 50;
    })
}

/// Enables `site` and sets its agent's system prompt.
pub async fn configure_site(site: Site) -> Result<Site> {
    site.set_mode(ADMIN, Mode::Write).await?;
    let mut agent = site.agent(ADMIN, AgentId::site_agent()).await?;
    agent.form.instructions.clone_from(&SYSTEM_PROMPT);
    // Every side exposes the same tools, so the built-in tools are disabled.
    for action in ["manage_tasks", "specialists", "checklists"] {
        agent.form.actions.insert(action.into(), Access::Off);
    }
    site.edit_agent(ADMIN, &agent.id, agent.revision, agent.form).await?;
    Ok(site)
}

impl Product {
    /// Builds the engine and sets up its sites.
    pub async fn new(
        store: impl Store,
        model: impl Provider,
        script: &'static Script,
    ) -> Result<Self> {
        let agents = create_builder(store, model, script).build()?;
        let mut sites = Vec::new();
        for index in 0..script.config.site_count {
            sites.push(configure_site(agents.site(format!("site-{index}"))).await?);
        }
        Ok(Self { sites, run_count: 0.into() })
    }

    fn next_site(&self) -> &Site {
        &self.sites[self.run_count.fetch_add(1, Relaxed) % self.sites.len()]
    }

    /// Sends the prompt in the thread, or in a new one, and returns the answer.
    pub async fn ask(&self, thread: &mut Option<ThreadId>) -> Result<String> {
        let run = self.next_site().ask(EDITOR, Ask::new(USER_PROMPT).thread(thread.take())).await?;
        ensure_succeeded(&run)?;
        *thread = run.thread;
        Ok(run.answer)
    }

    /// Like [`Self::ask`], but consumes the run's events and returns the concatenated text deltas.
    pub async fn stream(&self, thread: &mut Option<ThreadId>) -> Result<String> {
        let site = self.next_site();
        let run = site.start(EDITOR, Ask::new(USER_PROMPT).thread(thread.take())).await?;
        let mut events = site.events(EDITOR, &run, 0).await?;
        let mut answer = String::new();
        while let Some(event) = events.next().await {
            match event? {
                Event::TextDelta { text } => answer.push_str(&text),
                Event::Ended { run, .. } => {
                    ensure_succeeded(&run)?;
                    thread.clone_from(&run.thread);
                }
                _ => {}
            }
        }
        Ok(answer)
    }
}

/// Fails unless the run succeeded.
pub fn ensure_succeeded(run: &Run) -> Result<()> {
    ensure!(
        run.status == RunStatus::Succeeded,
        "expected the run to succeed, got status {:?} with reason {:?}",
        run.status,
        run.reason
    );
    Ok(())
}
