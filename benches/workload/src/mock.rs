//! Controls the mock server process. The `mock` crate documents the line protocol.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};

/// A running mock server, which exits when this handle is dropped.
#[derive(Debug)]
pub struct Mock {
    child: Child,
    stdout: BufReader<ChildStdout>,
}

impl Mock {
    /// Spawns the `mock` executable from the directory of the current executable.
    pub fn start(scenario: &str) -> Result<Self> {
        let program = std::env::current_exe()?.with_file_name("mock");
        let mut child = Command::new(&program)
            .arg(scenario)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| {
                format!("cannot start {}; `benches/run` builds it", program.display())
            })?;
        let stdout = BufReader::new(child.stdout.take().context("the mock has no piped stdout")?);
        Ok(Self { child, stdout })
    }

    /// Blocks until the mock prints its next line.
    pub fn read_line(&mut self) -> Result<String> {
        let mut line = String::new();
        ensure!(self.stdout.read_line(&mut line)? > 0, "the mock closed its stdout");
        Ok(line.trim_end().into())
    }

    /// Writes an empty line, which releases the parked requests or requests the prefix percentage.
    pub(crate) fn send_signal(&mut self) -> Result<()> {
        Ok(writeln!(self.child.stdin.as_mut().context("the mock has no piped stdin")?)?)
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        // `wait` closes the mock's stdin, which makes it exit.
        let _ = self.child.wait();
    }
}
