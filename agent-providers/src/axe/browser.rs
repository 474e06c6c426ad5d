//! A headless Chromium, driven over its DevTools pipe: JSON messages that end in NUL.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use bytes::{BufMut, BytesMut};
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use serde_json::{Value, json};
use site_agent_core::HostError;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use url::Url;

use super::network::Network;

const EXECUTABLE_NAMES: [&str; 4] = ["chromium", "chromium-browser", "google-chrome", "chrome"];
/// Chromium expects its pipe on file descriptors 3 and 4, which Rust cannot set without `unsafe`.
const LAUNCH_SCRIPT: &str = r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#;
const FLAGS: [&str; 13] = [
    "--headless",
    "--remote-debugging-pipe",
    "--window-size=1280,800",
    "--no-first-run",
    "--disable-gpu",
    "--disable-extensions",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    // These block traffic that bypasses request interception, such as WebSockets and WebRTC.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
];
const MAX_MESSAGE_BYTES: u64 = 16 << 20;
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Browser {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// Partial writes and reads are buffered here, so that cancellation by a timeout keeps messages
    /// intact.
    write_buffer: BytesMut,
    read_buffer: Vec<u8>,
    last_command_id: u64,
    network: Arc<Network>,
    pending_requests: FuturesUnordered<BoxFuture<'static, (&'static str, Value)>>,
    /// The context that holds the open page, with its cookies and storage.
    context: Option<Value>,
    /// The navigations of that context that have finished loading.
    finished_loader_ids: Vec<Value>,
    _profile: TempDir,
}

/// A loaded page, accessed through an isolated world that its own scripts cannot modify.
pub(super) struct Page {
    session: Value,
    execution_context_id: Value,
}

impl Browser {
    pub(super) fn start(program: Option<&Path>, network: Arc<Network>) -> Result<Self, HostError> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let names = program.map_or_else(
            || EXECUTABLE_NAMES.map(PathBuf::from).into(),
            |program| vec![program.into()],
        );
        let join_search_paths =
            |name| std::env::split_paths(&path).map(move |directory| directory.join(name));
        let program = names.iter().flat_map(join_search_paths).find(|file| file.is_file());
        let program = program.ok_or_else(|| format!("no browser was found; tried {names:?}"))?;
        let profile = tempfile::tempdir()?;
        // Chromium refuses to start as root with its sandbox on.
        let is_root = profile.path().metadata()?.uid() == 0;
        let mut child = Command::new("/bin/sh")
            .args(["-c", LAUNCH_SCRIPT])
            .arg(program)
            .args(FLAGS)
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            // Do not pass the host's secrets and proxy settings to the browser.
            .env_clear()
            .envs([("PATH", &*path), ("HOME", profile.path().as_os_str())])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        let (input, output) = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .ok_or("the browser process has no stdin or stdout pipe")?;
        let mut browser = Self {
            child,
            input,
            output: BufReader::new(output),
            write_buffer: BytesMut::new(),
            read_buffer: Vec::new(),
            last_command_id: 0,
            network,
            pending_requests: FuturesUnordered::new(),
            context: None,
            finished_loader_ids: Vec::new(),
            _profile: profile,
        };
        browser.queue_command(&Value::Null, "Fetch.enable", json!({}));
        Ok(browser)
    }

    /// Closes the previous page and loads `url` in a new browser context.
    pub(super) async fn open_page(&mut self, url: &Url) -> Result<Page, HostError> {
        let browser = &Value::Null;
        if let Some(context) = self.context.take() {
            self.call_method(browser, "Target.disposeBrowserContext", context).await?;
        }
        self.pending_requests.clear();
        self.finished_loader_ids.clear();
        let url = self.network.prefetch_page(url).await?;
        let mut target_params =
            self.call_method(browser, "Target.createBrowserContext", json!({})).await?;
        self.context = Some(target_params.clone());
        target_params["url"] = "about:blank".into();
        let mut target = self.call_method(browser, "Target.createTarget", target_params).await?;
        target["flatten"] = true.into();
        let session =
            self.call_method(browser, "Target.attachToTarget", target).await?["sessionId"].take();
        self.queue_command(&session, "Page.enable", json!({}));
        self.queue_command(&session, "Page.setLifecycleEventsEnabled", json!({"enabled": true}));
        let navigation =
            self.call_method(&session, "Page.navigate", json!({"url": url.as_str()})).await?;
        if let Some(error) = navigation["errorText"].as_str() {
            return Err(error.into());
        }
        while !self.finished_loader_ids.contains(&navigation["loaderId"])
            || !self.pending_requests.is_empty()
        {
            self.process_io().await?;
        }
        if self.network.has_missing_stylesheet() {
            return Err("a stylesheet of the page failed to load".into());
        }
        let frame = json!({"frameId": navigation["frameId"]});
        let mut execution_context_id =
            self.call_method(&session, "Page.createIsolatedWorld", frame).await?;
        Ok(Page {
            session,
            execution_context_id: execution_context_id["executionContextId"].take(),
        })
    }

    pub(super) async fn evaluate_script(
        &mut self,
        page: &Page,
        code: &str,
    ) -> Result<Value, HostError> {
        let params = json!({
            "expression": code, "contextId": page.execution_context_id, "awaitPromise": true, "returnByValue": true,
        });
        let mut reply = self.call_method(&page.session, "Runtime.evaluate", params).await?;
        if let Some(exception) = reply.get("exceptionDetails") {
            let text = exception["exception"]["description"].as_str().unwrap_or_default();
            return Err(format!("axe failed: {}", text.lines().next().unwrap_or_default()).into());
        }
        Ok(reply["result"]["value"].take())
    }

    /// Waits up to `EXIT_TIMEOUT` for the browser to exit, so that its profile directory can be
    /// removed.
    pub(super) async fn close(mut self) {
        let exit = async {
            let _ = self.call_method(&Value::Null, "Browser.close", json!({})).await;
            self.child.wait().await
        };
        let _ = tokio::time::timeout(EXIT_TIMEOUT, exit).await;
    }

    fn queue_command(&mut self, session: &Value, method: &str, params: Value) -> u64 {
        self.last_command_id += 1;
        let mut message = json!({"id": self.last_command_id, "method": method});
        message["params"] = params;
        if !session.is_null() {
            message["sessionId"] = session.clone();
        }
        self.write_buffer.put(message.to_string().as_bytes());
        self.write_buffer.put_u8(0);
        self.last_command_id
    }

    async fn call_method(
        &mut self,
        session: &Value,
        method: &str,
        params: Value,
    ) -> Result<Value, HostError> {
        let id = self.queue_command(session, method, params);
        loop {
            if let Some(mut reply) = self.process_io().await?.filter(|reply| reply["id"] == id) {
                return match reply["error"]["message"].as_str() {
                    Some(reason) => {
                        Err(format!("the browser rejected `{method}`: {reason}").into())
                    }
                    None => Ok(reply["result"].take()),
                };
            }
        }
    }

    /// Completes one write, intercepted request or read. Returns the message if it is a command's
    /// response.
    async fn process_io(&mut self) -> Result<Option<Value>, HostError> {
        const STOPPED_MESSAGE: &str = "the browser stopped; check that it starts as this user";
        let mut output = (&mut self.output).take(MAX_MESSAGE_BYTES - self.read_buffer.len() as u64);
        let has_pending_write = !self.write_buffer.is_empty();
        tokio::select! {
            written = self.input.write_buf(&mut self.write_buffer), if has_pending_write => {
                written.map_err(|_| STOPPED_MESSAGE)?;
            }
            Some((method, params)) = self.pending_requests.next() => {
                self.queue_command(&Value::Null, method, params);
            }
            read = output.read_until(0, &mut self.read_buffer) => {
                read?;
                self.read_buffer.pop_if(|end| *end == 0).ok_or(STOPPED_MESSAGE)?;
                let message = serde_json::from_slice(&std::mem::take(&mut self.read_buffer))?;
                return Ok(self.handle_message(message));
            }
        }
        Ok(None)
    }

    fn handle_message(&mut self, mut message: Value) -> Option<Value> {
        let mut params = message["params"].take();
        match message["method"].as_str() {
            None => return Some(message),
            Some("Fetch.requestPaused") => {
                self.pending_requests
                    .push(Box::pin(self.network.clone().handle_paused_request(params)));
            }
            Some("Page.lifecycleEvent") if params["name"] == "load" => {
                self.finished_loader_ids.push(params["loaderId"].take());
            }
            Some("Page.javascriptDialogOpening") => {
                let dismiss = json!({"accept": false});
                self.queue_command(&message["sessionId"], "Page.handleJavaScriptDialog", dismiss);
            }
            Some(_) => {}
        }
        None
    }
}
