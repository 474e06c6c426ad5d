//! AutoAgents' direct ReAct agent, with a sliding window that holds the whole conversation.

mod scripted;

use std::sync::{Arc, LazyLock, Mutex};

use autoagents::async_trait;
use autoagents::core::agent::memory::SlidingWindowMemory;
use autoagents::core::agent::prebuilt::executor::{ReActAgent, ReActAgentOutput};
use autoagents::core::agent::task::Task;
use autoagents::core::agent::{
    AgentBuilder, AgentDeriveT, AgentHooks, AgentOutputT, BaseAgent, DirectAgent,
};
use autoagents::core::tool::{ToolCallError, ToolRuntime, ToolT};
use autoagents::llm::LLMProvider;
use autoagents::llm::backends::openai::{OpenAI, OpenAIApiMode};
use autoagents::llm::builder::LLMBuilder;
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use workload::script::{SYSTEM_PROMPT, Script, USER_PROMPT};
use workload::{Api, Context, Result, Setup, Side, bail, tools};

/// Parsed once and cloned on demand, as the `#[tool]` macro does it.
static SCHEMA: LazyLock<Value> = LazyLock::new(tools::build_schema);

#[derive(Debug)]
struct ReadTool {
    script: &'static Script,
    index: usize,
}

impl ToolT for ReadTool {
    fn name(&self) -> &str {
        self.script.tool_names[self.index]
    }

    fn description(&self) -> &str {
        tools::DESCRIPTION
    }

    fn args_schema(&self) -> Value {
        SCHEMA.clone()
    }
}

#[async_trait]
impl ToolRuntime for ReadTool {
    async fn execute(&self, args: Value) -> Result<Value, ToolCallError> {
        Ok(serde_json::to_value(self.script.call_tool(self.index, serde_json::from_value(args)?))?)
    }
}

/// A text delta, or the whole answer when `done`.
#[derive(Debug, Deserialize, Serialize)]
struct Output {
    text: String,
    done: bool,
}

impl From<ReActAgentOutput> for Output {
    fn from(output: ReActAgentOutput) -> Self {
        Self { text: output.response, done: output.done }
    }
}

impl AgentOutputT for Output {
    fn output_schema() -> &'static str {
        "{}"
    }

    fn structured_output_format() -> Value {
        Value::Null
    }
}

#[derive(Debug)]
struct EditorAgent(&'static Script);

impl AgentHooks for EditorAgent {}

impl AgentDeriveT for EditorAgent {
    type Output = Output;

    fn name(&self) -> &str {
        "editor"
    }

    fn description(&self) -> &str {
        &SYSTEM_PROMPT
    }

    fn output_schema(&self) -> Option<Value> {
        None
    }

    fn tools(&self) -> Vec<Box<dyn ToolT>> {
        (0..self.0.tool_names.len())
            .map(|index| Box::new(ReadTool { script: self.0, index }) as _)
            .collect()
    }
}

type Agent = BaseAgent<ReActAgent<EditorAgent>, DirectAgent>;

/// An agent has one memory, so each active thread takes its own agent from this pool.
static AGENT_POOL: Mutex<Vec<Agent>> = Mutex::new(Vec::new());

#[derive(Default)]
struct PooledAgent(Option<Agent>);

impl Drop for PooledAgent {
    fn drop(&mut self) {
        AGENT_POOL.lock().expect("mutex poisoned").extend(self.0.take());
    }
}

struct AutoAgents;

impl Side for AutoAgents {
    type Thread = PooledAgent;

    async fn build(Setup { script, base_url }: Setup) -> Result<Self> {
        let config = script.config;
        let mode = match config.api {
            Api::Chat => OpenAIApiMode::ChatCompletions,
            Api::Responses => OpenAIApiMode::Responses,
            _ => bail!("AutoAgents has a base URL setting only for `api=chat` and `api=responses`"),
        };
        let llm: Arc<dyn LLMProvider> = match &base_url {
            Some(base_url) => LLMBuilder::<OpenAI>::new()
                .api_key("key")
                .base_url(base_url)
                .model(config.api.model_name())
                .api_mode(mode)
                .build()?,
            None => Arc::new(scripted::ScriptedModel(script)),
        };
        let reply_count = config.round_count() + 1;
        for _ in 0..config.concurrency {
            let agent = ReActAgent::with_max_turns(EditorAgent(script), reply_count);
            let handle = AgentBuilder::<_, DirectAgent>::new(agent)
                .llm(llm.clone())
                .memory(Box::new(SlidingWindowMemory::new(reply_count * 2 * config.turn_count)))
                .stream(config.is_streaming())
                .build()
                .await?;
            // Dropping the handle's event receiver stops the agent from queueing events.
            AGENT_POOL.lock().expect("mutex poisoned").push(handle.agent);
        }
        Ok(Self)
    }

    async fn run(&self, PooledAgent(thread): &mut PooledAgent) -> Result<String> {
        let agent = match thread {
            Some(agent) => agent,
            None => {
                let agent = AGENT_POOL
                    .lock()
                    .expect("mutex poisoned")
                    .pop()
                    .context("the agent pool is empty")?;
                agent.memory().context("the agent has no memory")?.lock().await.clear().await?;
                thread.insert(agent)
            }
        };
        if !agent.stream() {
            return Ok(agent.run(Task::new(USER_PROMPT)).await?.text);
        }
        let mut answer = String::new();
        let mut outputs = agent.run_stream(Task::new(USER_PROMPT)).await?;
        while let Some(output) = outputs.next().await {
            if let Output { text, done: false } = output? {
                answer.push_str(&text);
            }
        }
        Ok(answer)
    }
}

fn main() -> Result<()> {
    workload::main::<AutoAgents>()
}
