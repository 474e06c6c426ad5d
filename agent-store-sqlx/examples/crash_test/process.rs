//! Child processes and their output. A line `+x` means that a child has started the activity `x`,
//! and `-x` that it has finished it. Any other line is a message.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};

use crate::diagnostics::{check_children, record_line};

const WAIT_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Supervisor {
    url: String,
    /// The messages of all children.
    messages: Arc<Mutex<Vec<String>>>,
}

/// Dropping it kills the process.
pub struct Child {
    process: std::process::Child,
    activities: Arc<Mutex<HashSet<String>>>,
    reader: Option<JoinHandle<()>>,
}

impl Supervisor {
    pub fn new(url: &str) -> Self {
        Self { url: url.into(), messages: Arc::default() }
    }

    pub fn spawn(&self, role: &str) -> Result<Child> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args([&self.url, "child"]).args(role.split_whitespace());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(process.stdout.take().context("the child has no stdout pipe")?);
        let messages = self.messages.clone();
        let activities = Arc::new(Mutex::new(HashSet::new()));
        let reader_activities = activities.clone();
        let pid = process.id();
        let reader = std::thread::spawn(move || {
            for line in output.lines().map_while(Result::ok) {
                record_line(pid, &line);
                match line.split_at_checked(1) {
                    Some(("+", activity)) => {
                        reader_activities.lock().insert(activity.to_owned());
                    }
                    Some(("-", activity)) => {
                        reader_activities.lock().remove(activity);
                    }
                    _ => messages.lock().push(line),
                }
            }
        });
        Ok(Child { process, activities, reader: Some(reader) })
    }

    pub fn spawn_many(&self, count: usize, role: &str) -> Result<Vec<Child>> {
        (0..count).map(|_| self.spawn(role)).collect()
    }

    /// Returns the messages that start with `prefix`, without it.
    pub fn get_messages(&self, prefix: &str) -> Vec<String> {
        let messages = self.messages.lock();
        messages
            .iter()
            .filter_map(|line| Some(line.strip_prefix(prefix)?.trim().to_owned()))
            .collect()
    }

    /// Waits until all `children` are ready, and then starts them simultaneously.
    pub async fn start_together(&self, children: &mut [Child]) -> Result<()> {
        let count = children.len();
        wait_until("all children to be ready", async || {
            Ok(self.get_messages("ready").len() == count)
        })
        .await?;
        children.iter_mut().try_for_each(|child| child.send_line("go"))
    }
}

impl Child {
    /// Returns the number of its current activities whose names start with `kind`.
    pub fn count_active(&self, kind: &str) -> usize {
        self.activities.lock().iter().filter(|activity| activity.starts_with(kind)).count()
    }

    pub fn send_line(&mut self, line: &str) -> Result<()> {
        Ok(writeln!(self.process.stdin.as_ref().context("the child has no stdin pipe")?, "{line}")?)
    }

    /// The child has not been reaped, so its pid cannot have been reused.
    pub fn send_signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.process), signal)?)
    }

    /// Waits for the process to exit successfully, and reads the remaining output.
    pub async fn wait_for_exit(&mut self) -> Result<()> {
        wait_until("a child to exit", async || Ok(self.process.try_wait()?.is_some())).await?;
        drop(self.reader.take().map(JoinHandle::join));
        let status = self.process.wait()?;
        ensure!(status.success(), "a child exited with {status}");
        Ok(())
    }

    /// Sends `SIGKILL`, and reads the remaining output.
    pub fn kill(&mut self) -> Result<()> {
        if let Some(status) = self.process.try_wait()? {
            drop(self.reader.take().map(JoinHandle::join));
            bail!("child {} exited with {status} before it was killed", self.process.id());
        }
        self.process.kill()?;
        self.process.wait()?;
        drop(self.reader.take().map(JoinHandle::join));
        Ok(())
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        drop(self.kill());
    }
}

pub async fn wait_until(
    description: &str,
    mut condition: impl AsyncFnMut() -> Result<bool>,
) -> Result<()> {
    let started_at = Instant::now();
    while !condition().await.with_context(|| format!("failed while waiting for {description}"))? {
        check_children()?;
        ensure!(
            started_at.elapsed() < WAIT_TIMEOUT,
            "timed out after {WAIT_TIMEOUT:?} waiting for {description}"
        );
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    Ok(())
}
