//! rig's agent, with typed tools and no hooks or memory.

use std::convert::Infallible;

use futures_util::{StreamExt, stream};
use rig::completion::{CompletionRequest, CompletionResponse, Usage};
use rig::driver::{Exchange, Model, Opened, Opening, Transport};
use rig::message::{AssistantContent, Message, Origin, ToolCall, ToolFunction, ToolName};
use rig::prelude::{Agent, AgentBuilder, MultiTurnStreamItem, Tool, ToolContext};
use rig::providers::anthropic::AnthropicConfig;
use rig::providers::gemini::GeminiConfig;
use rig::providers::openai::OpenAIConfig;
use rig::streaming::{Item, StreamEvent};
use rig::tool::{DynamicTool, ToolExecutionError, ToolOutput};
use rig_core::test_utils::{MockFrame, MockScript};
use serde_json::Value;
use workload::script::{SYSTEM_PROMPT, Script, USER_PROMPT};
use workload::tools::{self, Args, Page};
use workload::{Api, Result, ScenarioConfig, Setup, Side, bail};

struct ReadTool<const INDEX: usize>(&'static Script);

impl<const INDEX: usize> Tool for ReadTool<INDEX> {
    const NAME: &'static str = tools::NAMES[INDEX];
    type Args = Args;
    type Output = Page;
    type Error = Infallible;

    fn description(&self) -> String {
        tools::DESCRIPTION.into()
    }

    fn parameters(&self) -> Value {
        tools::build_schema()
    }

    async fn call(&self, _: &mut ToolContext, args: Args) -> Result<Page, Infallible> {
        Ok(self.0.call_tool(INDEX, args))
    }
}

fn build_dynamic_tool(script: &'static Script, tool_index: usize) -> Result<DynamicTool> {
    let name = ToolName::new(script.tool_names[tool_index])?;
    Ok(DynamicTool::new(name, tools::DESCRIPTION, tools::build_schema(), move |args| {
        Box::pin(async move {
            serde_json::from_value(args)
                .and_then(|args| serde_json::to_value(script.call_tool(tool_index, args)))
                .map(ToolOutput::json)
                .map_err(|error| ToolExecutionError::other(error.to_string()))
        })
    }))
}

/// An in-process model, built as in rig's `runtime_model_routing` example. rig's own mock retains
/// every request, which would inflate its cost.
#[derive(Clone)]
struct ScriptedModel {
    script: &'static Script,
    replies: &'static [Vec<AssistantContent>],
}

impl ScriptedModel {
    fn new(script: &'static Script) -> Result<Self> {
        let mut replies = Vec::new();
        for calls in script.iter_replies() {
            let mut reply = Vec::new();
            for call in calls {
                let arguments = serde_json::from_str(&call.arguments)?;
                let function = ToolFunction::new(ToolName::new(call.name)?, arguments);
                reply.push(AssistantContent::ToolCall(ToolCall::from_wire(&call.id, function)));
            }
            reply.extend(calls.is_empty().then(|| AssistantContent::text(&script.answer)));
            replies.push(reply);
        }
        Ok(Self { script, replies: replies.leak() })
    }
}

impl Transport<MockScript> for ScriptedModel {
    fn send(&self, request: CompletionRequest, _: Exchange) -> Opening<MockFrame> {
        let reply =
            self.replies[self.script.get_reply_index(request.chat_history.len() - 1, 2)].clone();
        let origin = Origin::new("bench", "script", "");
        let response = CompletionResponse::new(reply, Usage::new(), origin, Value::Null);
        Opening::ready(Opened::new(stream::iter([Ok(MockFrame::Response(Box::new(response)))])))
    }
}

struct Rig {
    agent: Agent,
    config: ScenarioConfig,
}

impl Side for Rig {
    type Thread = Vec<Message>;

    async fn build(Setup { script, base_url }: Setup) -> Result<Self> {
        let config = script.config;
        let model = config.api.model_name();
        if config.is_streaming() && config.turn_count > 1 {
            bail!("this side does not support `turns` > 1 with streaming");
        }
        let build_openai_client =
            |url: String| OpenAIConfig::new("key").with_base_url(&url).client();
        let builder = match base_url.map(|url| (url, config.api)) {
            Some((url, Api::Chat)) => AgentBuilder::new(build_openai_client(url).chat(model)),
            Some((url, Api::Responses)) => {
                AgentBuilder::new(build_openai_client(url).responses(model))
            }
            Some((url, Api::Anthropic)) => AgentBuilder::new(
                AnthropicConfig::new("key").with_base_url(url).client().completion(model),
            ),
            Some((url, Api::Gemini)) => AgentBuilder::new(
                GeminiConfig::new("key").with_base_url(url).client().completion(model),
            ),
            None => {
                AgentBuilder::new(Model::new(MockScript::default(), ScriptedModel::new(script)?))
            }
        };
        // A typed tool's name is a constant, so tools after the twentieth are dynamic.
        let typed_tool_count =
            if config.dynamic_schemas { 0 } else { config.tool_count.min(tools::NAMES.len()) };
        let dynamic_tools =
            (typed_tool_count..config.tool_count).map(|index| build_dynamic_tool(script, index));
        let mut builder = builder
            .preamble(&*SYSTEM_PROMPT)
            .default_max_turns(config.round_count() + 1)
            .dynamic_tools(dynamic_tools.collect::<Result<_>>()?);
        macro_rules! add_typed {
            ($($tool:literal)*) => {
                $(if (0..typed_tool_count).contains(&$tool) { builder = builder.tool(ReadTool::<$tool>(script)); })*
            };
        }
        add_typed!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
        Ok(Self { agent: builder.build(), config })
    }

    async fn run(&self, thread: &mut Self::Thread) -> Result<String> {
        if self.config.turn_count > 1 {
            let response = self.agent.prompt(USER_PROMPT).history(thread.clone()).await?;
            let answer = response.output();
            thread.extend(response.messages);
            return Ok(answer);
        }
        if !self.config.is_streaming() {
            return Ok(self.agent.prompt(USER_PROMPT).await?.output());
        }
        let mut answer = String::new();
        let mut items = self.agent.prompt(USER_PROMPT).stream();
        while let Some(item) = items.next().await {
            if let MultiTurnStreamItem::StreamAssistantItem(Item::Event(event)) = item?
                && let StreamEvent::Text { text, .. } = event
            {
                answer.push_str(&text);
            }
        }
        Ok(answer)
    }
}

fn main() -> Result<()> {
    workload::main::<Rig>()
}
