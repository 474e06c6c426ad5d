//! Builds the sides and takes samples from them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::scenarios::{MetricSpec, Scenario};

const PYTHON_PATH: &str = "venv/bin/python";

/// Returns the side's path if it is a Python script and not a crate.
fn find_script(side: &str) -> Option<PathBuf> {
    Some(Path::new("sides").join(side)).filter(|path| path.is_file())
}

/// Returns the path of `name` in the directory of the runner executable.
fn get_artifact_path(name: &str) -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(name))
}

fn run_command(command: &mut Command) -> Result<()> {
    let status = command.stdout(std::io::stderr()).status();
    let status = status.with_context(|| format!("cannot start {command:?}"))?;
    ensure!(status.success(), "{command:?} exited with {status}");
    Ok(())
}

/// Builds the mock and the sides that are crates, and installs what the scripts need.
pub fn build_sides(sides: &[&str]) -> Result<()> {
    let crates = sides.iter().filter(|side| find_script(side).is_none());
    // Build one at a time, or cargo would unify their features.
    for directory in crates.map(|side| format!("sides/{side}")).chain(["mock".into()]) {
        let args = ["build", "--release"];
        run_command(Command::new("cargo").args(args).current_dir(directory))?;
    }
    if sides.iter().any(|side| find_script(side).is_some()) {
        if !get_artifact_path(PYTHON_PATH)?.exists() {
            run_command(
                Command::new("python3").args(["-m", "venv"]).arg(get_artifact_path("venv")?),
            )?;
        }
        let install = ["-m", "pip", "install", "--quiet", "-r", "python/requirements.txt"];
        run_command(Command::new(get_artifact_path(PYTHON_PATH)?).args(install))?;
    }
    Ok(())
}

/// Runs `side` once in a new process and returns a value for each metric of `scenario`.
fn take_sample(side: &str, scenario: &Scenario) -> Result<Vec<f64>> {
    let script = find_script(side);
    let program = if script.is_some() { PYTHON_PATH.into() } else { format!("side-{side}") };
    let output = Command::new(get_artifact_path(&program)?)
        .args(script)
        .arg(&scenario.name)
        .envs([("PYTHONPATH", "python"), ("PYTHONDONTWRITEBYTECODE", "1")])
        // The default temporary directory may be a tmpfs, where fsync costs nothing.
        .env("TMPDIR", get_artifact_path(".")?)
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "`{program}` exited with {}", output.status);
    let stdout = String::from_utf8_lossy(&output.stdout);
    let parse_value = |(line, MetricSpec { unit, .. }): (&str, &MetricSpec)| {
        line.strip_suffix(unit)?.strip_suffix(' ')?.parse().ok()
    };
    let values: Option<Vec<f64>> = stdout.lines().zip(&scenario.metrics).map(parse_value).collect();
    values.filter(|_| stdout.lines().count() == scenario.metrics.len()).with_context(|| {
        format!("expected one `VALUE UNIT` line per metric on stdout, got {stdout:?}")
    })
}

/// Returns each side's median for each metric of `scenario`. Sides are interleaved, in an order
/// that is reversed every round, so that drift in machine speed affects all equally.
pub fn measure_medians<'a>(
    scenario: &Scenario,
    sides: &[&'a str],
) -> Result<Vec<Vec<(&'a str, f64)>>> {
    let mut samples: Vec<_> = sides.iter().map(|side| (*side, Vec::new())).collect();
    for round in 0..scenario.sample_count {
        let mut run_order: Vec<_> = samples.iter_mut().collect();
        if round % 2 == 1 {
            run_order.reverse();
        }
        for (side, values) in run_order {
            let value = take_sample(side, scenario);
            values.push(value.with_context(|| format!("{side} failed in {}", scenario.name))?);
        }
    }
    let compute_median = |side_samples: &[Vec<f64>], metric_index: usize| {
        let mut values: Vec<_> = side_samples.iter().map(|sample| sample[metric_index]).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    let compute_medians = |metric_index| {
        samples
            .iter()
            .map(|(side, side_samples)| (*side, compute_median(side_samples, metric_index)))
            .collect()
    };
    Ok((0..scenario.metrics.len()).map(compute_medians).collect())
}
