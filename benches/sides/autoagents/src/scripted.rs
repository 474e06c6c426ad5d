//! An in-process model that replays the script.

use std::fmt;

use autoagents::async_trait;
use autoagents::llm::chat::{
    ChatMessage, ChatProvider, ChatResponse, StructuredOutputFormat, Tool,
};
use autoagents::llm::completion::{CompletionProvider, CompletionRequest, CompletionResponse};
use autoagents::llm::embedding::EmbeddingProvider;
use autoagents::llm::error::LLMError;
use autoagents::llm::models::ModelsProvider;
use autoagents::llm::{FunctionCall, LLMProvider, ToolCall};
use workload::script::{Call, Script};

pub struct ScriptedModel(pub &'static Script);

#[derive(Debug)]
enum Reply {
    Calls(&'static [Call]),
    Answer(&'static str),
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl ChatResponse for Reply {
    fn text(&self) -> Option<String> {
        let Self::Answer(text) = *self else { return None };
        Some(text.into())
    }

    fn tool_calls(&self) -> Option<Vec<ToolCall>> {
        let Self::Calls(calls) = self else { return None };
        let to_tool_call = |call: &Call| {
            let function =
                FunctionCall { name: call.name.into(), arguments: call.arguments.clone() };
            ToolCall { id: call.id.clone(), call_type: "function".into(), function }
        };
        Some(calls.iter().map(to_tool_call).collect())
    }
}

#[async_trait]
impl ChatProvider for ScriptedModel {
    async fn chat_with_tools(
        &self,
        messages: &[ChatMessage],
        _: Option<&[Tool]>,
        _: Option<StructuredOutputFormat>,
    ) -> Result<Box<dyn ChatResponse>, LLMError> {
        Ok(Box::new(match self.0.get_calls(self.0.get_reply_index(messages.len() - 1, 2)) {
            [] => Reply::Answer(&self.0.answer),
            calls => Reply::Calls(calls),
        }))
    }
}

#[async_trait]
impl CompletionProvider for ScriptedModel {
    async fn complete(
        &self,
        _: &CompletionRequest,
        _: Option<StructuredOutputFormat>,
    ) -> Result<CompletionResponse, LLMError> {
        Err(LLMError::Generic("the script has no completions".into()))
    }
}

#[async_trait]
impl EmbeddingProvider for ScriptedModel {
    async fn embed(&self, _: Vec<String>) -> Result<Vec<Vec<f32>>, LLMError> {
        Err(LLMError::Generic("the script has no embeddings".into()))
    }
}

impl ModelsProvider for ScriptedModel {}

impl LLMProvider for ScriptedModel {}
