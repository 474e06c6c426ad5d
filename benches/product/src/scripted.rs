//! An in-process model that replays the script.

use site_agent_core::async_trait;
use site_agent_core::model::{ModelInfo, Provider, ProviderError, Reply, Request, ToolCall};
use workload::script::{Call, Script};

/// Answers each request with a fresh copy of the script's next reply.
#[derive(Debug)]
pub struct ScriptedModel {
    script: &'static Script,
    info: ModelInfo,
}

impl ScriptedModel {
    /// A model that replays `script`.
    pub fn new(script: &'static Script) -> Self {
        let mut info = ModelInfo::new("script", script.config.api.model_name());
        info.context_window = crate::CONTEXT_WINDOW_TOKENS;
        Self { script, info }
    }
}

#[async_trait]
impl Provider for ScriptedModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn reply(&self, request: Request<'_>) -> Result<Reply, ProviderError> {
        let script = self.script;
        let calls = script.get_calls(
            script.get_reply_index(request.messages.len(), 1 + script.config.calls_per_reply),
        );
        if calls.is_empty() {
            return Ok(Reply { text: script.answer.clone(), ..Reply::default() });
        }
        let to_tool_call = |call: &Call| ToolCall {
            id: call.id.clone(),
            name: call.name.into(),
            arguments: call.arguments.clone(),
        };
        Ok(Reply { calls: calls.iter().map(to_tool_call).collect(), ..Reply::default() })
    }
}
