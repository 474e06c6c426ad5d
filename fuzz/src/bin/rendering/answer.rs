//! A model's Markdown, as delivered to users.

use std::sync::Mutex;

use pulldown_cmark::{Options, Parser};
use site_agent_core::channel::{Email, Mailer, SendError};
use site_agent_core::{
    Agents, Audience, MemoryStore, Recipients, RunStatus, Site, SiteFacts, TaskForm, TaskId,
    async_trait,
};
use site_agent_fuzz::html::assert_inert;
use site_agent_testkit::{FakeHost, FnProvider, Turn, turn_on};

/// Building a site costs more than a run, but reusing one indefinitely would exhaust memory.
const RUNS_PER_SITE: usize = 200;

static MODEL_TEXT: Mutex<String> = Mutex::new(String::new());
static INBOX: Mutex<Vec<Email>> = Mutex::new(Vec::new());

struct Inbox;

#[async_trait]
impl Mailer for Inbox {
    async fn send(&self, email: &Email) -> Result<(), SendError> {
        INBOX.lock().unwrap().push(email.clone());
        Ok(())
    }
}

/// Returns a site whose model replies with `text`, and its task that reports by e-mail.
async fn prepare_site(text: &str) -> (Site, TaskId) {
    static SITE_POOL: Mutex<Vec<(Site, TaskId)>> = Mutex::new(Vec::new());
    text.clone_into(&mut MODEL_TEXT.lock().unwrap());
    if let Some(site_and_task) = SITE_POOL.lock().unwrap().pop() {
        return site_and_task;
    }
    let host = FakeHost::new();
    host.set_facts(SiteFacts::new("A").url("https://example.org").link_host("docs.example"));
    let builder = Agents::builder(host, MemoryStore::new())
        .provider(FnProvider::new(|_| Turn::say(&*MODEL_TEXT.lock().unwrap())))
        .mailer(Inbox)
        .limits(|limits| limits.person_runs_per_hour = u32::MAX);
    let site = turn_on(builder, "admin").await;
    let mut form = TaskForm::new("Weekly", "Report");
    form.recipients = Some(Recipients::to([Audience::Person("editor".into())]));
    let site_and_task = (site.clone(), site.create_task("editor", form).await.unwrap().id);
    *SITE_POOL.lock().unwrap() = vec![site_and_task.clone(); RUNS_PER_SITE];
    site_and_task
}

fn assert_allowed_urls(html: &str) {
    let urls = assert_inert(html);
    urls.assert_same_site_images();
    for url in urls.links {
        assert!(
            matches!(url.host_str(), Some("example.org" | "docs.example")),
            "{url} in {html:?}"
        );
    }
}

/// Checks `markdown` as rendered by parsers that preserve raw HTML.
fn assert_safe_markdown(markdown: &str) {
    let tables = Options::ENABLE_TABLES;
    let strikethrough = Options::ENABLE_STRIKETHROUGH;
    for dialect in [
        Options::empty(),
        tables | strikethrough,
        tables | strikethrough | Options::ENABLE_FOOTNOTES,
    ] {
        let mut html = String::new();
        pulldown_cmark::html::push_html(&mut html, Parser::new_ext(markdown, dialect));
        assert_allowed_urls(&html);
    }
}

pub async fn check_chat_answer(text: &str) {
    assert_safe_markdown(&prepare_site(text).await.0.ask("editor", "Hi").await.unwrap().answer);
}

pub async fn check_email_report(text: &str) {
    let (site, task) = prepare_site(text).await;
    let run = site.run_task("editor", &task).await.unwrap();
    assert_safe_markdown(&run.result.report.unwrap().markdown);
    let emails = std::mem::take(&mut *INBOX.lock().unwrap());
    assert_eq!(emails.len(), usize::from(run.status == RunStatus::Succeeded));
    emails.iter().for_each(|email| assert_allowed_urls(&email.html));
}
