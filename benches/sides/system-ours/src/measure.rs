//! Percentiles, and process statistics from `/proc`.

use std::process::Child;
use std::time::Duration;

use anyhow::{Context, Result};
use workload::sample::report_metric;

/// Reports the given percentile of `durations`, in milliseconds.
pub fn report_percentile(percentile: usize, mut durations: Vec<Duration>) {
    durations.sort_unstable();
    report_metric(
        durations[(durations.len() * percentile).div_ceil(100) - 1].as_secs_f64() * 1e3,
        "ms",
    );
}

/// Reads `field` of `/proc/self/status`: `VmRSS` is resident memory, and `VmHWM` is its peak.
pub fn read_memory_mib(field: &str) -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find(|line| line.starts_with(field));
    let kibibytes = line
        .and_then(|line| line.split_whitespace().nth(1))
        .with_context(|| format!("/proc/self/status has no `{field}` field"))?;
    Ok(kibibytes.parse::<f64>()? / 1024.0)
}

/// A line of `/proc/PID/stat`. Times are user and system time, in seconds.
pub struct ProcessStat {
    pub name: String,
    pub parent_pid: u32,
    pub cpu_seconds: f64,
    /// CPU time of the child processes that have been reaped.
    pub children_cpu_seconds: f64,
}

impl ProcessStat {
    pub fn read(pid: u32) -> Result<Self> {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat"))?;
        let parts = stat.split_once('(').and_then(|(_, rest)| rest.rsplit_once(") "));
        let (name, rest) = parts.with_context(|| format!("cannot parse /proc/{pid}/stat"))?;
        let fields = Vec::from_iter(rest.split(' '));
        // The unit is `USER_HZ` (1/100 s), regardless of the kernel's tick rate.
        let parse_cpu_seconds = |index: usize| -> Result<f64> {
            Ok((fields[index].parse::<f64>()? + fields[index + 1].parse::<f64>()?) / 100.0)
        };
        let cpu_seconds = parse_cpu_seconds(11)?;
        let children_cpu_seconds = parse_cpu_seconds(13)?;
        Ok(Self {
            name: name.into(),
            parent_pid: fields[1].parse()?,
            cpu_seconds,
            children_cpu_seconds,
        })
    }
}

/// Kills and reaps the child process on drop, so that it does not outlive a failed check.
pub struct ChildGuard(pub Child);

impl Drop for ChildGuard {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
