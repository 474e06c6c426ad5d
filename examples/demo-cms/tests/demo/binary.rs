//! Runs the binary in a temporary directory, and provides a loopback server for it to call.

use std::process::{Child, Command, Output, Stdio};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;
use tiny_http::{Request, Server};

pub struct DemoCli {
    pub directory: TempDir,
}

impl DemoCli {
    pub fn new() -> Self {
        Self { directory: crate::create_directory(&[]) }
    }

    pub fn spawn(&self, environment: &[(&str, &str)], args: &[&str]) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_demo-cms"));
        command.current_dir(self.directory.path()).env_clear().envs(environment.iter().copied());
        command.args(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn run_for_output(&self, environment: &[(&str, &str)], args: &[&str]) -> Output {
        self.spawn(environment, args).wait_with_output().unwrap()
    }

    pub fn run_for_text(&self, args: &[&str]) -> String {
        wait_for_stdout(self.spawn(&[], args))
    }

    pub fn run_for_json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.run_for_text(&[&["--json"], args].concat())).unwrap()
    }
}

/// Waits for `child`, asserts that it succeeded, and returns its standard output.
pub fn wait_for_stdout(child: Child) -> String {
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// A mock HTTP server. The test responds to each request explicitly.
pub struct MockServer {
    server: Server,
    pub url: String,
}

impl MockServer {
    pub fn new() -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        Self { url: format!("http://{}", server.server_addr()), server }
    }

    /// The next request, and its body.
    pub fn receive_request(&self) -> (Request, Value) {
        let request = self.server.recv_timeout(Duration::from_secs(60)).unwrap();
        let mut request = request.expect("the mock server received no request within 60 s");
        let body = serde_json::from_reader(request.as_reader()).unwrap();
        (request, body)
    }
}
