//! A whole host with one tool. Set `AGENT_MODEL`, such as `ollama:qwen3`, to run it.

use site_agent_core::{AgentProfile, Agents, Context, Host, HostError, MemoryStore, Mode};
use site_agent_core::{SiteFacts, SiteId, Tool, UserId, async_trait};

type Answer<T> = Result<T, HostError>;
struct Cms;

#[async_trait]
impl Host for Cms {
    async fn site(&self, _: &SiteId) -> Answer<SiteFacts> {
        Ok(SiteFacts::new("Harbour Library"))
    }
    async fn agent_user(&self, _: &SiteId, agent: &AgentProfile) -> Answer<UserId> {
        Ok(format!("agent-{}", agent.id).into())
    }
    async fn authorize(&self, _: &SiteId, who: &UserId, to: &str, _: Option<&str>) -> Answer<bool> {
        Ok(*who == "admin" || to == "content.read")
    }
}

/// Look up a page by its path, such as /hours.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct GetPage {
    path: String,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Answer<()> {
    let get_page = Tool::read("get_page", |_: Context<Cms>, args: GetPage| async move {
        Ok((args.path == "/hours").then_some("Open daily, 9 to 5.").ok_or("try /hours")?)
    })
    .needs("content.read", |args| &args.path);
    let model = site_agent_providers::from_env()?;
    let agents = Agents::builder(Cms, MemoryStore::new()).provider(model).tool(get_page).build()?;
    agents.site("main").set_mode("admin", Mode::ReadOnly).await?;
    let run = agents.site("main").ask("admin", "What does the page /hours say?").await?;
    println!("{}", run.reason.map_or(run.answer, |reason| reason.message));
    Ok(())
}
