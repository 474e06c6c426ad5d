//! genai is a client with no agent loop, so the loop is that of its tool-use examples.

use futures_util::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{
    ChatMessage, ChatOptions, ChatRequest, ChatStreamEvent, Tool, ToolCall, ToolResponse,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget};
use workload::script::{SYSTEM_PROMPT, Script, USER_PROMPT};
use workload::{Api, Context, Result, Setup, Side, bail, tools};

struct Genai {
    client: Client,
    target: ServiceTarget,
    tools: Vec<Tool>,
    script: &'static Script,
}

impl Genai {
    /// Returns the text and the tool calls of the model's next reply.
    async fn request_reply(&self, request: ChatRequest) -> Result<(String, Vec<ToolCall>)> {
        let target = self.target.clone();
        if !self.script.config.is_streaming() {
            let reply = self.client.exec_chat(target, request, None).await?;
            return Ok((reply.first_text().unwrap_or("").into(), reply.into_tool_calls()));
        }
        let options = ChatOptions::default().with_capture_tool_calls(true);
        let mut reply = self.client.exec_chat_stream(target, request, Some(&options)).await?;
        let mut text = String::new();
        let mut calls = None;
        while let Some(event) = reply.stream.next().await {
            match event? {
                ChatStreamEvent::Chunk(chunk) => text.push_str(&chunk.content),
                ChatStreamEvent::End(end) => calls = end.captured_into_tool_calls(),
                _ => {}
            }
        }
        Ok((text, calls.unwrap_or_default()))
    }
}

impl Side for Genai {
    type Thread = Vec<ChatMessage>;

    async fn build(Setup { script, base_url }: Setup) -> Result<Self> {
        let base_url = base_url.context("genai cannot use an in-process model")?;
        let adapter = match script.config.api {
            Api::Chat => AdapterKind::OpenAI,
            Api::Responses => AdapterKind::OpenAIResp,
            Api::Anthropic => AdapterKind::Anthropic,
            Api::Gemini => AdapterKind::Gemini,
        };
        let target = ServiceTarget {
            endpoint: Endpoint::from_owned(format!("{base_url}/")),
            auth: AuthData::from_single("key"),
            model: ModelIden::new(adapter, script.config.api.model_name()),
        };
        let build_tool = |name: &&str| {
            Tool::new(*name).with_description(tools::DESCRIPTION).with_schema(tools::build_schema())
        };
        let tools = script.tool_names.iter().map(build_tool).collect();
        Ok(Self { client: Client::new()?, target, tools, script })
    }

    async fn run(&self, thread: &mut Self::Thread) -> Result<String> {
        let mut request = ChatRequest::new(std::mem::take(thread))
            .append_message(ChatMessage::user(USER_PROMPT))
            .with_system(&*SYSTEM_PROMPT)
            .with_tools(self.tools.clone());
        for _ in 0..=self.script.config.round_count() {
            // The client takes the request by value, and the next round needs it again.
            let (text, calls) = self.request_reply(request.clone()).await?;
            if calls.is_empty() {
                *thread = request.append_message(ChatMessage::assistant(&text)).messages;
                return Ok(text);
            }
            let execute_call = |call: &ToolCall| {
                let tool_index =
                    self.script.find_tool_index(&call.fn_name).context("unknown tool name")?;
                let args = serde::Deserialize::deserialize(&call.fn_arguments)?;
                let page = serde_json::to_string(&self.script.call_tool(tool_index, args))?;
                Ok(ToolResponse::new(&call.call_id, page))
            };
            let results = calls.iter().map(execute_call).collect::<Result<Vec<_>>>()?;
            request = request.append_message(calls).append_messages(results);
        }
        bail!("the model gave no answer")
    }
}

fn main() -> Result<()> {
    workload::main::<Genai>()
}
