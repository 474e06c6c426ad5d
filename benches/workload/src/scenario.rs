//! Runs the agent loop scenarios against a side.

use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::runtime::Builder;
use tokio::task::{JoinSet, spawn_blocking};

use crate::mock::Mock;
use crate::sample::{SampleRequest, report_metric};
use crate::script::Script;
use crate::{ScenarioConfig, ScenarioKind};

/// What a side needs to build its agent.
#[derive(Debug, Clone)]
pub struct Setup {
    /// The scenario's settings and the model's scripted replies.
    pub script: &'static Script,
    /// The mock's base URL, such as `http://127.0.0.1:4000/v1`. It accepts any API key. With
    /// `None`, the side replays `script` from an in-process model.
    pub base_url: Option<String>,
}

/// One library's implementation of the workload.
pub trait Side: Sized + Send + Sync + 'static {
    /// The conversation state carried between runs. The default value is a new thread.
    type Thread: Default + Send;

    /// Builds the agent, its tools and its client. This is not measured.
    fn build(setup: Setup) -> impl Future<Output = Result<Self>>;

    /// Sends the prompt and returns the answer. When streaming, it returns the concatenated text
    /// deltas, which proves that each one reached the caller.
    fn run(&self, thread: &mut Self::Thread) -> impl Future<Output = Result<String>> + Send;
}

/// A side's entry point: measures the scenario named on the command line and prints the sample.
pub fn main<S: Side>() -> Result<()> {
    let request = SampleRequest::from_args()?;
    let config: ScenarioConfig = request.scenario.parse()?;
    let runtime = match config.worker_threads {
        0 => Builder::new_current_thread().enable_all().build(),
        threads => Builder::new_multi_thread().worker_threads(threads).enable_all().build(),
    };
    runtime?.block_on(measure_sample::<S>(request, config))
}

async fn measure_sample<S: Side>(request: SampleRequest, config: ScenarioConfig) -> Result<()> {
    let script = Script::new(config)?;
    let mut mock =
        (config.kind != ScenarioKind::Loop).then(|| Mock::start(&request.scenario)).transpose()?;
    let base_url = mock.as_mut().map(Mock::read_line).transpose()?;
    let side = Arc::new(S::build(Setup { script, base_url }).await?);

    if let Some(mock) = mock.take_if(|_| config.kind == ScenarioKind::Parked) {
        report_metric(measure_parked_memory(side, script, mock).await? / 1024.0, "KiB");
        return Ok(());
    }
    if let Some(mut mock) = mock.take_if(|_| config.kind == ScenarioKind::Prefix) {
        run_and_verify(&side, script).await?;
        mock.send_signal()?;
        report_metric(mock.read_line()?.parse()?, "%");
        return Ok(());
    }
    // Spawn a task, as a server would: waking the `block_on` future is slower.
    let measurement = async move { request.measure_cost(|| run_and_verify(&side, script)).await };
    let cost = tokio::spawn(measurement).await??;
    let run_count = (config.concurrency * config.turn_count) as f64;
    match config.kind {
        ScenarioKind::Loop => report_metric(cost.elapsed * 1e6 / run_count, "µs"),
        ScenarioKind::Stream => report_metric(cost.cpu * 1e3 / run_count, "ms"),
        _ => report_metric(cost.cpu * 1e6 / run_count, "µs"),
    }
    Ok(())
}

/// Executes `turn_count` runs in a new thread and returns their answers.
async fn run_thread<S: Side>(side: Arc<S>, turn_count: usize) -> Result<Vec<String>> {
    let mut thread = S::Thread::default();
    let mut answers = Vec::with_capacity(turn_count);
    for _ in 0..turn_count {
        answers.push(side.run(&mut thread).await?);
    }
    Ok(answers)
}

type ThreadTasks = JoinSet<Result<Vec<String>>>;

fn spawn_threads(side: &Arc<impl Side>, config: &ScenarioConfig) -> ThreadTasks {
    (0..config.concurrency).map(|_| run_thread(side.clone(), config.turn_count)).collect()
}

async fn join_and_verify(threads: ThreadTasks, script: &Script) -> Result<()> {
    script.verify_runs(&threads.join_all().await.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

async fn run_and_verify(side: &Arc<impl Side>, script: &Script) -> Result<()> {
    match script.config.concurrency {
        1 => script.verify_runs(&run_thread(side.clone(), script.config.turn_count).await?),
        _ => join_and_verify(spawn_threads(side, &script.config), script).await,
    }
}

/// Returns the growth of resident memory in bytes per run, while every run awaits its answer.
async fn measure_parked_memory(
    side: Arc<impl Side>,
    script: &Script,
    mut mock: Mock,
) -> Result<f64> {
    let read_resident_bytes = || Some(memory_stats::memory_stats()?.physical_mem as f64);
    let before = read_resident_bytes();
    let mut runs = spawn_threads(&side, &script.config);
    let mut mock = tokio::select! {
        parked = spawn_blocking(move || mock.read_line().map(|_| mock)) => parked??,
        Some(early_result) = runs.join_next() => {
            // Returning would wait for the blocking read, which now never ends.
            eprintln!("a run ended before all were parked: {early_result:?}");
            std::process::exit(1)
        }
    };
    let (after, before) =
        read_resident_bytes().zip(before).context("cannot read the resident memory")?;
    mock.send_signal()?;
    join_and_verify(runs, script).await?;
    Ok((after - before) / script.config.concurrency as f64)
}
