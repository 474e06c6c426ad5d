//! Generates `tests/fixtures/format-1-complete.sql` through the public API.
//!
//! A fixture must be written by the release whose format it records, and is never changed
//! afterwards. This one was written by commit 8d329cf. To reproduce it, with new ids:
//!
//! ```sh
//! git worktree add /tmp/release 8d329cf
//! cp -r agent-store-sqlx/tests/store/fixture_generator /tmp/release/agent-store-sqlx/tests/store/
//! cd /tmp/release
//! echo 'mod fixture_generator;' >> agent-store-sqlx/tests/store/main.rs
//! FIXTURE_OUTPUT=/tmp/format-1-complete.sql \
//!     cargo test --workspace --test store generate_fixture -- --ignored
//! ```
//!
//! This directory must therefore not import from the rest of the test crate.

pub mod environment;

use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use site_agent_core::connection::ConnectionForm;
use site_agent_core::model::{Image, Reply, Stop, Usage};
use site_agent_core::schedule::Schedule;
use site_agent_core::{
    Access, AgentForm, AgentId, Agents, Ask, Audience, Budget, ChatAccess, DraftTarget, Gesture,
    HostEvent, Invoke, Item, Mode, Model, On, Precheck, Prices, Recipients, ResultKind, Risk,
    RunId, SendWhen, Site, TaskForm, Trigger,
};
use site_agent_store_sqlx::SqlStore;
use site_agent_testkit::{FakeClock, FakeHost, Script, Turn};
use sqlx::{AssertSqlSafe, SqlitePool};
use tempfile::TempDir;
use tokio::sync::Notify;

use self::environment::{
    EXTERNAL_EMAIL, FakeChannels, SERVER_TOKEN, SERVER_URL, WEBHOOK_URL, WRITTEN_AT,
    create_builder, create_host,
};

const HOUR: Duration = Duration::from_secs(60 * 60);

/// Without `FIXTURE_OUTPUT`, as under `--include-ignored`, the output is a temporary file.
#[tokio::test]
#[ignore = "generates a fixture; see the module's documentation"]
async fn generate_fixture() {
    let temp_directory = TempDir::new().unwrap();
    let output_path = std::env::var_os("FIXTURE_OUTPUT")
        .map_or_else(|| temp_directory.path().join("fixture.sql"), Into::into);
    let url = format!("sqlite://{}/agents.db", temp_directory.path().display());

    let generator = Generator::new(&url).await;
    generator.write_settings().await;
    generator.write_agents().await;
    generator.write_tasks().await;
    generator.write_triggered_runs().await;
    generator.write_chat_with_all_effects().await;
    generator.write_chat_with_proposals().await;
    generator.write_delegation().await;
    generator.write_compacted_thread().await;
    generator.write_direct_call().await;
    generator.write_stopped_runs().await;
    generator.write_unfinished_runs().await;
    generator.script.assert_done();

    let pool = SqlitePool::connect(&url).await.unwrap();
    // Leases use the system clock, and must have expired whenever the fixture is opened.
    sqlx::query("UPDATE site_agent_queue SET due = 0").execute(&pool).await.unwrap();
    let sql = dump_database(&pool).await;
    let mut file = File::create_new(&output_path)
        .unwrap_or_else(|error| panic!("cannot create {}: {error}", output_path.display()));
    file.write_all(sql.as_bytes()).unwrap();
}

struct Generator {
    agents: Agents,
    site: Site,
    host: FakeHost,
    clock: FakeClock,
    script: Script,
    tag_started: Arc<Notify>,
}

impl Generator {
    async fn new(url: &str) -> Self {
        let host = create_host();
        let clock = FakeClock::at("2027-03-10T06:00:00Z");
        let script = Script::new().asides("Summary text.");
        let tag_started = Arc::new(Notify::new());
        let channels = FakeChannels { is_failing: true, ..FakeChannels::default() };
        let store = SqlStore::connect(url).await.unwrap();
        let agents = create_builder(&host, store, &clock, &channels, Some(tag_started.clone()))
            .model("default", Model::new(script.clone()).prices(Prices::new(3.0, 15.0)))
            .model("small", script.clone().context_window(8_000))
            .build()
            .unwrap();
        Self { site: agents.site("main"), agents, host, clock, script, tag_started }
    }

    /// Appends `turns` to the script, each with a usage of 120 tokens.
    fn push_turns(&self, turns: impl IntoIterator<Item = Turn>) {
        turns.into_iter().for_each(|turn| self.push_turn(turn.usage(Usage::new(100, 20))));
    }

    fn push_turn(&self, turn: Turn) {
        drop(self.script.clone().then(turn));
    }

    async fn run_worker(&self) {
        self.agents.worker().until_idle().await.unwrap();
    }

    /// Starts a run, and returns once it is blocked in its first model call.
    async fn start_blocked_run(&self, message: &str) -> RunId {
        self.push_turn(Turn::default().delay(HOUR));
        let request_count = self.script.seen().len();
        let run_id = self.site.start("editor", message).await.unwrap();
        while self.script.seen().len() == request_count {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        run_id
    }

    async fn write_settings(&self) {
        let site = &self.site;
        site.set_up("admin", Mode::Write, &["broken_links"]).await.unwrap();
        site.delete_task("admin", &"broken_links".into()).await.unwrap();
        let settings = site.settings().await.unwrap();
        let mut form = settings.form();
        form.model = Some("default".into());
        form.keep_threads_hours = Some(720);
        site.edit_settings("admin", settings.revision, form).await.unwrap();
        self.agents.set_enabled("operator", false).await.unwrap();
        self.agents.set_enabled("operator", true).await.unwrap();
        let form = ConnectionForm {
            name: "crm".into(),
            url: SERVER_URL.into(),
            token: Some(SERVER_TOKEN.into()),
        };
        site.connect("admin", form).await.unwrap();
        site.set_tool_risk("admin", "crm", "crm__find_contact", Risk::Read).await.unwrap();
    }

    async fn write_agents(&self) {
        let site = &self.site;
        let site_agent = AgentId::site_agent();
        site.set_access("admin", &site_agent, "deploy_page", Access::Allow).await.unwrap();

        let mut form = AgentForm::new("Researcher");
        form.budget.background_seconds = Some(90);
        form.actions.insert("tag".into(), Access::Ask);
        site.create_specialist("admin", &site_agent, form).await.unwrap();

        let mut form = AgentForm::new("Reviewer");
        form.avatar = Some("media-1".into());
        form.description = "Reviews pages.".into();
        form.instructions = "Be brief.".into();
        form.skills = vec!["tone".into()];
        form.role = "editor".into();
        form.actions.insert("draft_page".into(), Access::Ask);
        form.actions.insert("publish_page".into(), Access::Allow);
        form.model = Some("default".into());
        form.budget = Budget {
            tokens_per_run: Some(500_000),
            tokens_per_month: Some(5_000_000),
            rounds: Some(9),
            chat_seconds: Some(60),
            background_seconds: Some(120),
        };
        form.runs_per_hour = Some(30);
        form.delivery = Recipients::to([Audience::Admins, Audience::Person("author".into())]);
        form.chat = ChatAccess::Needs("content.publish".into());
        form.web_hosts = vec!["docs.example".into()];
        form.triggers = vec![
            Trigger::new("Endpoint", On::Endpoint, "Review it.").permission("content.draft"),
            Trigger::new("Send", On::SendTo { kinds: vec!["page".into()] }, "Review it."),
            Trigger::new("Drop", On::Drop { kinds: vec!["media".into()] }, "Review it."),
        ];
        site.create_agent("admin", form).await.unwrap();

        let mut form = AgentForm::new("Moderator");
        form.runs_per_hour = Some(1);
        form.chat = ChatAccess::Nobody;
        let on_contact_form = On::event("form.sent").only("form", "contact");
        form.triggers = vec![Trigger::new("Contact form", on_contact_form, "Moderate it.")];
        site.create_agent("admin", form).await.unwrap();

        let mut form = AgentForm::new("Archivist");
        let on_result = On::AgentResult { agent: "moderator".into() };
        form.triggers = vec![Trigger::new("Moderated", on_result, "Archive it.")];
        site.create_agent("admin", form).await.unwrap();

        site.create_agent("admin", AgentForm::new("Retired")).await.unwrap();
        site.delete_agent("admin", "retired").await.unwrap();
    }

    /// Advances the clock to `WRITTEN_AT`, where it stays.
    async fn write_tasks(&self) {
        let site = &self.site;
        let mut form = TaskForm::new("Quality check", "Check every page.");
        form.agent = "reviewer".into();
        form.schedule = Some(Schedule::daily("8:00").unwrap());
        form.result = ResultKind::Drafts;
        form.drafts = DraftTarget::Workstream("Spring".into());
        form.send_when = SendWhen::SomethingToReport;
        form.publishes = true;
        let arguments = [("path".to_owned(), Value::from("/old"))].into_iter().collect();
        form.precheck = Some(Precheck { tool: "check_pages".into(), arguments });
        form.recipients = Some(Recipients {
            people: vec![Audience::Role("editor".into())],
            emails: vec![EXTERNAL_EMAIL.into()],
            slack: Some(site.add_webhook("admin", WEBHOOK_URL).await.unwrap()),
        });
        site.create_task("admin", form).await.unwrap();
        self.agents.flush_deliveries().await;

        self.push_turns([
            Turn::call("draft_page", json!({"path": "/pricing", "body": "Prices"}))
                .and_call("draft_page", json!({"path": "/stale", "body": "Outdated"}))
                .and_call("draft_page", json!({"path": "/jobs", "body": "Jobs"})),
            Turn::say("Three drafts need approval."),
        ]);
        self.clock.set(WRITTEN_AT.parse().unwrap());
        self.run_worker().await;
        let inbox = site.inbox("admin", &Default::default()).await.unwrap().items;
        let [jobs, stale, _pricing] = &inbox[..] else { panic!("unexpected inbox: {inbox:?}") };
        site.accept("admin", &jobs.id).await.unwrap();
        self.host.edit_page("main", "/stale", |page| page.draft = Some("Newer".into()));
        site.accept("admin", &stale.id).await.unwrap_err();

        // A role without members leaves a `Destination::People` delivery in the store.
        let mut form = TaskForm::new("News", "Draft the news.");
        form.result = ResultKind::Drafts;
        form.recipients = Some(Recipients::to([Audience::Role("translator".into())]));
        let task = site.create_task("editor", form).await.unwrap();
        self.push_turns([
            Turn::call("draft_page", json!({"path": "/news", "body": "News"})),
            Turn::say("I would draft the news."),
        ]);
        site.dry_run_task("editor", &task.id).await.unwrap();

        // Deleting an agent sets `paused_because` on its tasks.
        site.create_agent("admin", AgentForm::new("Temporary")).await.unwrap();
        let mut form = TaskForm::new("Orphan", "Do nothing.");
        form.agent = "temporary".into();
        site.create_task("editor", form).await.unwrap();
        site.delete_agent("admin", "temporary").await.unwrap();
    }

    async fn write_triggered_runs(&self) {
        let site = &self.site;
        for invoke in [
            Invoke::endpoint("reviewer", json!({"path": "/about"})).id("request-1"),
            Invoke::items("reviewer", Gesture::SendTo, vec![Item::new("page", "/about")]),
            Invoke::items("reviewer", Gesture::Drop, vec![Item::new("media", "logo")]),
        ] {
            self.push_turns([Turn::say("Reviewed.")]);
            let run_id = site.invoke("editor", invoke).await.unwrap();
            site.wait("editor", &run_id).await.unwrap();
        }
        // The second event exceeds the moderator's `runs_per_hour`, so its run is held.
        for sender in ["first@example.com", "second@example.com"] {
            let event = HostEvent::new("form.sent", json!({"form": "contact", "from": sender}));
            site.emit(event.target("/contact").about(sender).id(sender)).await.unwrap();
        }
        self.push_turns([Turn::say("Moderated first@example.com."), Turn::say("Archived.")]);
        self.run_worker().await;
    }

    async fn write_chat_with_all_effects(&self) {
        let usage = Usage {
            cache_read_tokens: 50,
            cache_write_tokens: 10,
            reasoning_tokens: 5,
            ..Usage::new(100, 20)
        };
        let echo = Some(to_raw_value(&json!({"signature": "abc"})).unwrap());
        let text = "Checking.".into();
        // A paused reply makes the library add a `note` entry.
        self.push_turn(Reply { text, stop: Stop::Paused, usage, echo, calls: Vec::new() }.into());
        self.push_turns([
            Turn::call("check_links", "{}").and_call("read_comments", json!({"path": "/about"})),
            Turn::call("annotate_page", "{}")
                .and_call("draft_page", json!({"path": "/faq", "body": "Questions"})),
            Turn::say("I drafted the FAQ."),
            Turn::say("First follow-up done."),
            Turn::say("Second follow-up done."),
        ]);
        let ask = Ask::new("Draft an FAQ.").id("message-1").image(Image::new("image/png", b"logo"));
        let mut run = self.site.ask("editor", ask).await.unwrap();
        while let Some(follow_up) = &run.result.follow_up {
            run = self.site.wait("editor", follow_up).await.unwrap();
        }
    }

    /// Leaves a superseded, an applied and a pending proposal, each linked to a checklist item.
    async fn write_chat_with_proposals(&self) {
        let site = &self.site;
        let items = ["Plan", "Deploy the blog", "Deploy the shop"];
        let checklist = json!({"goal": "Launch", "items": items, "done": 1, "work_on": 2});
        self.push_turns([
            Turn::call("keep_checklist", checklist),
            Turn::call("deploy_page", json!({"path": "/blgo"})),
            Turn::say("The blog needs approval."),
            Turn::call("keep_checklist", json!({"work_on": 3})),
            Turn::call("deploy_page", json!({"path": "/shop"})),
            Turn::say("The shop needs approval."),
        ]);
        let run = site.ask("editor", Ask::new("Launch.").thread_named("launch")).await.unwrap();
        let arguments = json!({"path": "/blog"}).to_string();
        let edited = site.edit_proposal("editor", &run.result.proposals[0], &arguments).await;
        site.accept("editor", &edited.unwrap().id).await.unwrap();
        let run = site.ask("editor", Ask::new("Next.").thread_named("launch")).await.unwrap();
        site.ask_an_admin("editor", &run.result.proposals[0]).await.unwrap();
    }

    async fn write_delegation(&self) {
        self.host.deny("agent:main:researcher", "content.read", Some("/secret"));
        self.push_turns([
            Turn::call("delegate", json!({"specialist": "researcher", "instruction": "Research."})),
            Turn::call("read_page", json!({"path": "/secret"}))
                .and_call("draft_page", json!({"path": "/research", "body": "Notes"}))
                .and_call("tag", "{}"),
            Turn::say("Researched."),
            Turn::say("The researcher has finished."),
        ]);
        self.site.ask("editor", "Delegate the research.").await.unwrap();
    }

    async fn write_compacted_thread(&self) {
        let mut form = AgentForm::new("Reader");
        form.model = Some("small".into());
        self.site.create_agent("admin", form).await.unwrap();
        self.push_turn(Turn::say("Hello."));
        let first_run = self.site.ask("editor", Ask::new("Hello, reader.").agent("reader")).await;
        for chapter in 1..=10 {
            let path = format!("/chapter-{chapter}");
            self.host.edit_page("main", &path, |page| page.published = Some("text ".repeat(400)));
            self.push_turn(Turn::call("read_page", json!({"path": path})));
        }
        self.push_turn(Turn::say("I read the manual."));
        let ask = Ask::new("Read the manual.").thread(first_run.unwrap().thread);
        let run = self.site.ask("editor", ask).await.unwrap();
        assert!(run.compactions > 0, "{run:?}");
    }

    async fn write_direct_call(&self) {
        let arguments = json!({"path": "/undone", "body": "Mistake"}).to_string();
        let (run, _) = self.site.call_tool("author", "draft_page", &arguments).await.unwrap();
        self.site.undo("author", &run.id).await.unwrap();
    }

    async fn write_stopped_runs(&self) {
        let mut form = AgentForm::new("Limited");
        form.budget.tokens_per_month = Some(10);
        self.site.create_agent("admin", form).await.unwrap();
        self.site.ask("editor", Ask::new("Exceed the budget.").agent("limited")).await.unwrap();

        let run_id = self.start_blocked_run("Get stopped.").await;
        self.site.stop("editor", &run_id).await.unwrap();
        self.site.wait("editor", &run_id).await.unwrap();
    }

    /// Must be the last step, since a worker tick would resume the released run.
    async fn write_unfinished_runs(&self) {
        self.agents.flush_deliveries().await;
        self.start_blocked_run("Get released.").await;
        self.agents.drain().await;
        self.start_blocked_run("Crash in a model call.").await;
        let draft = Turn::call("draft_page", json!({"path": "/team", "body": "Us"}));
        self.push_turns([draft.and_call("tag", "{}")]);
        self.site.start("editor", "Crash in a write.").await.unwrap();
        self.tag_started.notified().await;
        self.agents.flush_deliveries().await;
    }
}

/// Returns the schema and all rows as SQL. Record bodies are written as text, to be searchable.
async fn dump_database(pool: &SqlitePool) -> String {
    let query_strings = async |sql: String| -> Vec<String> {
        sqlx::query_scalar(AssertSqlSafe(sql)).fetch_all(pool).await.unwrap()
    };
    let mut statements =
        query_strings("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL".into()).await;
    for table in query_strings("SELECT name FROM sqlite_master WHERE type = 'table'".into()).await {
        let columns = query_strings(format!("SELECT name FROM pragma_table_info('{table}')")).await;
        let literals = columns.iter().map(|column| match column.as_str() {
            "body" => "'CAST(' || quote(CAST(body AS TEXT)) || ' AS BLOB)'".into(),
            _ => format!("quote({column})"),
        });
        let values = literals.collect::<Vec<_>>().join(" || ', ' || ");
        let sql = format!("SELECT 'INSERT INTO {table} VALUES (' || {values} || ')' FROM {table}");
        statements.extend(query_strings(sql).await);
    }
    statements.join(";\n") + ";\n"
}
