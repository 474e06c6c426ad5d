//! A run of 30 calls through an example server: authentication, the chat route, the demo's tool and
//! permissions, SQLite, a streaming model over HTTP, and the event stream.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use demo_cms::{Cms, Role};
use serde_json::Value;
use workload::mock::Mock;
use workload::sample::report_metric;
use workload::script::{Script, USER_PROMPT};

use crate::api::build_chat_input;
use crate::measure::{ChildGuard, ProcessStat};

const SCENARIO: &str = "http-30,host=demo";
/// Including the warm-up run, this stays within `Limits::person_runs_per_hour`.
const RUN_COUNT: u32 = 40;

/// `server` is `axum` or `actix`.
pub async fn measure_server(server: &str) -> Result<()> {
    let script = Script::new(SCENARIO.parse()?)?;
    let mut mock = Mock::start(SCENARIO)?;
    let data_directory = tempfile::tempdir()?;
    let import_directory = tempfile::tempdir()?;
    for (index, call) in script.iter_replies().flatten().enumerate() {
        let page = format!("+++\ntitle = \"Opening hours\"\n+++\n{}\n", call.result);
        std::fs::write(import_directory.path().join(format!("page-{index}.md")), page)?;
    }
    let (cms, _) = Cms::import(data_directory.path(), import_directory.path()).await?;
    let token = cms.issue_token(Role::Editor).await?;

    let mut command =
        Command::new(std::env::current_exe()?.with_file_name(format!("{server}-site")));
    command
        .args(["--port", "0", "--data"])
        .arg(data_directory.path())
        .stdout(Stdio::piped())
        .env_clear();
    let model_variables =
        [("AGENT_MODEL", "openai-chat:gpt-4o"), ("AGENT_BASE_URL", &mock.read_line()?)];
    let mut child = ChildGuard(command.envs(model_variables).env("OPENAI_API_KEY", "key").spawn()?);
    let output = BufReader::new(child.0.stdout.as_mut().context("the server has no piped stdout")?);
    let mut lines = output.lines().map_while(Result::ok);
    let url = lines.find_map(|line| line.strip_prefix("Listening on ").map(str::to_owned));
    let url = url.context("the server exited before it printed its URL")? + "/api/agents/site/chat";

    let client = reqwest::Client::builder().no_proxy().build()?;
    let run_chat = async |index: u32| {
        let request = client.post(&url).bearer_auth(&token);
        let request = request.header("content-type", "application/json");
        let response =
            request.body(build_chat_input(index as usize, USER_PROMPT).to_string()).send().await?;
        verify_events(&response.error_for_status()?.text().await?, script)
    };
    run_chat(RUN_COUNT).await?;
    let start = Instant::now();
    let cpu_before = ProcessStat::read(child.0.id())?.cpu_seconds;
    for index in 0..RUN_COUNT {
        run_chat(index).await?;
    }
    report_metric(
        (ProcessStat::read(child.0.id())?.cpu_seconds - cpu_before) * 1e3 / f64::from(RUN_COUNT),
        "ms",
    );
    report_metric((start.elapsed() / RUN_COUNT).as_secs_f64() * 1e3, "ms");
    Ok(())
}

/// Verifies the events that the client received. The mock has already verified the tool results.
fn verify_events(stream: &str, script: &Script) -> Result<()> {
    let data = stream.lines().filter_map(|line| line.strip_prefix("data:"));
    let events = data.map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
    let filter_events =
        |kind: &'static str| events.iter().filter(move |event| event["type"] == kind);
    let answer: String =
        filter_events("TEXT_MESSAGE_CONTENT").filter_map(|event| event["delta"].as_str()).collect();
    let actual =
        (filter_events("TOOL_CALL_RESULT").count(), filter_events("RUN_FINISHED").count(), &answer);
    ensure!(
        actual == (script.config.call_count, 1, &script.answer),
        "unexpected (tool results, finished runs, answer): {actual:?}; the last event is {:?}",
        events.last()
    );
    Ok(())
}
