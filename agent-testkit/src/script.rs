//! A fake model driven by a list of turns.

use std::collections::VecDeque;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use site_agent_core::model::{ErrorKind, ModelInfo, Provider, ProviderError, Reply, Request};

use crate::model::{Seen, Turn};

/// A fake model that returns its turns in order and records its requests. Clones share both.
///
/// # Panics
///
/// When the last clone is dropped, if it received more requests than it had turns, or has unused
/// turns. A run that exhausts the script also fails, with that reason. If a background task may
/// outlive your test, keep a clone and call [`assert_done`](Self::assert_done).
#[derive(Debug, Clone)]
#[must_use]
pub struct Script {
    state: Arc<Mutex<ScriptState>>,
    info: ModelInfo,
}

#[derive(Debug, Default)]
struct ScriptState {
    turns: VecDeque<Turn>,
    requests: Vec<Seen>,
    overrun_count: usize,
    auxiliary_turn: Option<Turn>,
}

impl Default for Script {
    fn default() -> Self {
        Self { state: Arc::default(), info: ModelInfo::new("testkit", "script") }
    }
}

impl Script {
    /// A script with no turns yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds any turn.
    pub fn then(self, turn: impl Into<Turn>) -> Self {
        self.state.lock().turns.push_back(turn.into());
        self
    }

    /// Adds [`Turn::say`].
    pub fn say(self, text: impl Into<String>) -> Self {
        self.then(Turn::say(text))
    }

    /// Adds [`Turn::call`].
    pub fn call(self, tool: &str, arguments: impl ToString) -> Self {
        self.then(Turn::call(tool, arguments))
    }

    /// Replies with `text` to every request that has no tools, without consuming a turn. Those
    /// requests come from tools that call the model, and from compaction.
    pub fn asides(self, text: impl Into<String>) -> Self {
        self.state.lock().auxiliary_turn = Some(Turn::say(text));
        self
    }

    /// Sets the context window, in tokens.
    pub fn context_window(mut self, tokens: u32) -> Self {
        self.info.context_window = tokens;
        self
    }

    /// The requests so far.
    pub fn seen(&self) -> Vec<Seen> {
        self.state.lock().requests.clone()
    }

    /// Panics unless every turn was consumed and no further request was made.
    #[track_caller]
    pub fn assert_done(&self) {
        self.state.lock().assert_done();
    }
}

impl ScriptState {
    #[track_caller]
    fn assert_done(&self) {
        assert!(
            self.overrun_count == 0,
            "the script was asked {} more times than it had turns",
            self.overrun_count
        );
        assert!(self.turns.is_empty(), "the script has turns left over: {:#?}", self.turns);
    }
}

impl Drop for ScriptState {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.assert_done();
        }
    }
}

#[async_trait]
impl Provider for Script {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn reply(&self, request: Request<'_>) -> Result<Reply, ProviderError> {
        let turn = {
            let mut state = self.state.lock();
            state.requests.push(Seen::from_request(&request));
            let auxiliary_turn =
                state.auxiliary_turn.clone().filter(|_| request.prompt.tools.is_empty());
            let turn = auxiliary_turn.or_else(|| state.turns.pop_front());
            state.overrun_count += usize::from(turn.is_none());
            turn
        };
        let build_overrun_error =
            || ProviderError::new(ErrorKind::BadRequest, "the test's script has no turn left");
        turn.ok_or_else(build_overrun_error)?.stream_reply(request).await
    }
}
