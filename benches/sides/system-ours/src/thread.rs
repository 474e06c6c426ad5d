//! Measures the time from loading a long thread on SQLite to sending its next model request.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Context, Result};
use product::{CONTEXT_WINDOW_TOKENS, EDITOR};
use site_agent_core::{Ask, Paging, RunFilter, async_trait};
use site_agent_providers::HttpModel;
use site_agent_providers::http::{DefaultClient, HttpClient, HttpError, HttpRequest, HttpResponse};
use site_agent_store_sqlx::SqlStore;
use workload::mock::Mock;
use workload::script::{Script, USER_PROMPT};

use crate::measure::report_percentile;

/// The number of runs in the thread before the first sample.
const HISTORY_RUN_COUNT: usize = 50;
const SAMPLE_COUNT: usize = 5;

/// Wraps the built-in client and records the time of the first request.
#[derive(Default)]
struct TimestampingClient {
    client: DefaultClient,
    first_sent_at: Mutex<Option<Instant>>,
}

#[async_trait]
impl HttpClient for TimestampingClient {
    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        self.first_sent_at.lock().expect("mutex poisoned").get_or_insert_with(Instant::now);
        self.client.send(request).await
    }
}

pub async fn measure_thread(scale: usize) -> Result<()> {
    // A run is a message, its calls with their results, and an answer: 4 messages, or 40.
    let scenario = format!("http-{},turns={}", 2 * scale - 1, HISTORY_RUN_COUNT + SAMPLE_COUNT);
    let script = Script::new(scenario.parse()?)?;
    let mut mock = Mock::start(&scenario)?;
    let client = Arc::new(TimestampingClient::default());
    let model =
        HttpModel::openai_chat(script.config.api.model_name()).base_url(&mock.read_line()?)?;
    let model =
        model.key("key").stream(false).context_window(CONTEXT_WINDOW_TOKENS).client(client.clone());
    let (url, _temp_directory) = crate::database::create_sqlite_url()?;
    let agents = product::create_builder(SqlStore::connect(&url).await?, model, script).build()?;
    let site = product::configure_site(agents.site("main")).await?;

    let mut thread = None;
    let mut durations = Vec::new();
    for _ in 0..script.config.turn_count {
        let start = Instant::now();
        if let Some(id) = &thread {
            let id = site.thread(EDITOR, id).await?.id;
            site.runs(EDITOR, RunFilter::Thread(id), &Paging::default()).await?;
        }
        let run = site.ask(EDITOR, Ask::new(USER_PROMPT).thread(thread)).await?;
        product::ensure_succeeded(&run)?;
        script.verify_runs(&[run.answer])?;
        let first_sent_at = client.first_sent_at.lock().expect("mutex poisoned").take();
        durations.push(first_sent_at.context("no request was sent")? - start);
        thread = run.thread;
    }
    report_percentile(50, durations.split_off(HISTORY_RUN_COUNT));
    Ok(())
}
