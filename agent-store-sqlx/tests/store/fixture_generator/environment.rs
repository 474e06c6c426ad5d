//! The host, tools and channels that the fixtures are written with and reopened with.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use site_agent_core::channel::{Email, Mailer, SendError, Slack, SlackMessage};
use site_agent_core::connection::{Connector, RemoteTool, Server};
use site_agent_core::model::Image;
use site_agent_core::{
    Agents, AuditRow, Builder, Context, Coverage, Effect, EntityRef, EventKind, Figures, Finding,
    Findings, HostError, Listener, NoArgs, Preview, ProposalStatus, SiteFacts, SiteId, Skill, Tool,
    ToolError, Zone,
};
use site_agent_store_sqlx::SqlStore;
use site_agent_testkit::{FakeClock, FakeHost, FakeSealer};
use tokio::sync::Notify;

/// 08:00 in the site's time zone, when the daily task is due.
pub const WRITTEN_AT: &str = "2027-03-10T07:00:00Z";
pub const EXTERNAL_EMAIL: &str = "agency@example.com";
pub const WEBHOOK_URL: &str = "https://slack.example/services/fixture";
pub const SERVER_URL: &str = "https://crm.example/mcp";
pub const SERVER_TOKEN: &str = "fixture-token";

type ToolContext = Context<FakeHost>;

/// In-memory mailer, Slack client, connector and listener. Clones share the log.
#[derive(Clone, Default)]
pub struct FakeChannels {
    /// Whether mail to `EXTERNAL_EMAIL` and the `webhook.added` listener event fail, which leaves
    /// their deliveries pending.
    pub is_failing: bool,
    pub log: Arc<Mutex<Vec<String>>>,
}

#[async_trait]
impl Mailer for FakeChannels {
    async fn send(&self, email: &Email) -> Result<(), SendError> {
        if self.is_failing && email.to == EXTERNAL_EMAIL {
            return Err(SendError::temporary("mailbox unavailable"));
        }
        self.log.lock().push(format!("email {}", email.to));
        Ok(())
    }
}

#[async_trait]
impl Slack for FakeChannels {
    fn check(&self, _: &str) -> Result<(), String> {
        Ok(())
    }

    async fn post(&self, webhook: &str, _: &SlackMessage) -> Result<(), SendError> {
        self.log.lock().push(format!("slack {webhook}"));
        Ok(())
    }
}

#[async_trait]
impl Connector for FakeChannels {
    async fn tools(&self, server: &Server) -> Result<Vec<RemoteTool>, HostError> {
        self.log.lock().push(format!("list {} {:?}", server.url(), server.token()));
        let create_tool = |name: &str| RemoteTool {
            name: name.into(),
            description: "Finds a contact.".into(),
            schema: json!({"type": "object", "properties": {"name": {"type": "string"}}}),
            claims_read_only: true,
        };
        Ok(vec![create_tool("find_contact"), create_tool("invalid name")])
    }

    async fn call(
        &self,
        _: &Server,
        _: &RemoteTool,
        _: Map<String, Value>,
    ) -> Result<Value, ToolError> {
        Ok(Value::Null)
    }
}

#[async_trait]
impl Listener for FakeChannels {
    async fn audited(&self, _: &SiteId, row: &AuditRow) -> Result<(), HostError> {
        if self.is_failing && row.event == "webhook.added" {
            return Err("listener unavailable".into());
        }
        self.log.lock().push(format!("audit {}", row.event));
        Ok(())
    }
}

#[derive(Deserialize, JsonSchema)]
struct DeployPageArgs {
    path: String,
}

/// Reports every read effect, a note and an image.
async fn check_links(context: ToolContext, _: NoArgs) -> Result<&'static str, ToolError> {
    let within = Box::new(Coverage::Only(vec!["/about".into()]));
    let finding = Finding { target: "/about".into(), key: "/gone".into(), message: "404".into() };
    context.report(Effect::Found(Findings {
        check: "links".into(),
        covered: Coverage::Except { within, keys: vec!["/slow".into()] },
        items: vec![finding],
    }));
    context.report(Effect::Measured(Figures::new("Links", ["Page", "Count"]).row("/about", [3])));
    context.report(Effect::Linked(EntityRef::new("links", "Link report").link("/admin/links")));
    context.note("checker_version", 3);
    context.show(Image::new("image/png", b"screenshot"));
    Ok("checked")
}

/// Makes a model call of its own, and requests two follow-up runs.
async fn annotate_page(context: ToolContext, _: NoArgs) -> Result<String, ToolError> {
    let entity = EntityRef::new("/about", "About").link("/about").revision(7);
    context.report(Effect::Commented { entity, comment: "comment-1".into() });
    context.report(Effect::Changed(EntityRef::new("menu", "Main menu")));
    for index in 1..=2 {
        context.start_run(format!("Follow-up {index}."), [("index".into(), json!(index))].into());
    }
    context.complete("Summarize.", "We make maps.").await
}

/// A live tool whose output is untrusted.
async fn deploy_page(context: ToolContext, args: DeployPageArgs) -> Result<String, ToolError> {
    context.report(Effect::Published(EntityRef::new(&args.path, &args.path)));
    Ok(format!("deployed {}", args.path))
}

async fn preview_deploy(context: ToolContext, args: DeployPageArgs) -> Result<Preview, ToolError> {
    let mut preview = Preview::new(format!("Deploy {}", args.path))
        .kind("deploy")
        .change("state", "staged", "live")
        .details(json!({"region": "eu"}))
        .revision(1)
        .subject(args.path);
    for proposal in context.proposals().await? {
        if proposal.status == ProposalStatus::Applied {
            preview = preview.depends_on(proposal.id);
        }
    }
    Ok(preview)
}

pub fn create_host() -> FakeHost {
    let host = FakeHost::new();
    let zone: Zone = "Europe/Berlin".parse().unwrap();
    host.set_facts(SiteFacts::new("Fake site").url("https://example.org").zone(zone));
    host.edit_page("main", "/old", |page| page.published = Some("lorem".into()));
    host
}

/// Returns a builder without models. If `tag_started` is given, the idempotent write tool `tag`
/// notifies it and never returns, which simulates a crash during the write.
pub fn create_builder(
    host: &FakeHost,
    store: SqlStore,
    clock: &FakeClock,
    channels: &FakeChannels,
    tag_started: Option<Arc<Notify>>,
) -> Builder<FakeHost> {
    let tag = move |_, _: NoArgs| {
        let tag_started = tag_started.clone();
        async move {
            if let Some(tag_started) = tag_started {
                tag_started.notify_one();
                pending::<()>().await;
            }
            Ok("tagged")
        }
    };
    Agents::builder(host.clone(), store)
        .clock(clock.clone())
        .limits(|limits| limits.drain_time = Duration::from_millis(50))
        .tools(FakeHost::tools())
        .tool(Tool::draft("tag", tag).permission("content.draft").idempotent())
        .tool(Tool::read("check_links", check_links).permission("content.read").vouches())
        .tool(Tool::draft("annotate_page", annotate_page).permission("content.draft").vouches())
        .tool(
            Tool::new("deploy_page", deploy_page)
                .permission("content.draft")
                .preview(preview_deploy),
        )
        .skill(Skill::new("tone", "2", "How to write", "Write plainly.").unwrap())
        .event(EventKind::new("form.sent", "A form is sent", "content.read").fields(["form"]))
        .sealer(FakeSealer)
        .mailer(channels.clone())
        .slack(channels.clone())
        .connector(channels.clone())
        .listener(channels.clone())
}
