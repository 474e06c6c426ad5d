//! Measures one sample and reports it to the runner.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use cpu_time::ProcessTime;

/// The minimum duration of a sample, unless the command line sets `ITERATIONS`.
const MIN_SAMPLE_DURATION: Duration = Duration::from_millis(100);

/// A side's command line: `SCENARIO [ITERATIONS]`.
#[derive(Debug)]
pub struct SampleRequest {
    /// The scenario's name.
    pub scenario: String,
    /// An exact iteration count. It disables the warm-up, so that profiler counts are reproducible.
    pub iterations: Option<u32>,
}

/// The mean cost of one iteration, in seconds.
#[derive(Debug)]
pub struct Cost {
    /// Wall-clock time.
    pub elapsed: f64,
    /// User and system time of all this process's threads.
    pub cpu: f64,
}

impl SampleRequest {
    /// Reads the process's arguments.
    pub fn from_args() -> Result<Self> {
        const USAGE: &str = "usage: side-NAME SCENARIO [ITERATIONS]";
        let mut args = std::env::args().skip(1);
        let scenario = args.next().context(USAGE)?;
        let iterations = args.next().map(|count| count.parse()).transpose().context(USAGE)?;
        ensure!(iterations != Some(0) && args.next().is_none(), USAGE);
        Ok(Self { scenario, iterations })
    }

    /// Measures the mean cost of `work`, which must return an error if its result is incorrect.
    pub async fn measure_cost<F>(&self, mut work: impl FnMut() -> F) -> Result<Cost>
    where
        F: Future<Output = Result<()>>,
    {
        if self.iterations.is_none() {
            work().await?;
        }
        let start = Instant::now();
        let cpu_start = ProcessTime::now();
        let mut iteration_count = 0;
        let mut batch_size = self.iterations.unwrap_or(1);
        loop {
            for _ in 0..batch_size {
                work().await?;
            }
            iteration_count += batch_size;
            if self.iterations.is_some() || start.elapsed() >= MIN_SAMPLE_DURATION {
                let mean = |total: Duration| total.as_secs_f64() / f64::from(iteration_count);
                return Ok(Cost { elapsed: mean(start.elapsed()), cpu: mean(cpu_start.elapsed()) });
            }
            // Growing batches amortize the cost of reading the clock.
            batch_size = iteration_count.div_ceil(4);
        }
    }
}

/// Prints one metric in the format that the runner parses: `VALUE UNIT`.
pub fn report_metric(value: f64, unit: &str) {
    println!("{value:.4} {unit}");
}
