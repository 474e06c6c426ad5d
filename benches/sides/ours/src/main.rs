//! site-agent on its `MemoryStore`, with permissions, validation, masking, journal and budgets.

use product::{CONTEXT_WINDOW_TOKENS, Product, ScriptedModel};
use site_agent_core::{MemoryStore, ThreadId};
use site_agent_providers::HttpModel;
use workload::{Api, Result, Setup, Side};

struct Ours {
    product: Product,
    stream: bool,
}

impl Side for Ours {
    type Thread = Option<ThreadId>;

    async fn build(Setup { script, base_url }: Setup) -> Result<Self> {
        let store = MemoryStore::new();
        let api = script.config.api;
        let stream = script.config.is_streaming();
        let Some(base_url) = base_url else {
            let product = Product::new(store, ScriptedModel::new(script), script).await?;
            return Ok(Self { product, stream });
        };
        let model = match api {
            Api::Chat => HttpModel::openai_chat(api.model_name()),
            Api::Responses => HttpModel::openai_responses(api.model_name()),
            Api::Anthropic => HttpModel::anthropic(api.model_name()),
            Api::Gemini => HttpModel::gemini(api.model_name()),
        };
        let model = model
            .base_url(&base_url)?
            .key("key")
            .stream(stream)
            .context_window(CONTEXT_WINDOW_TOKENS);
        Ok(Self { product: Product::new(store, model, script).await?, stream })
    }

    async fn run(&self, thread: &mut Self::Thread) -> Result<String> {
        if self.stream { self.product.stream(thread).await } else { self.product.ask(thread).await }
    }
}

fn main() -> Result<()> {
    workload::main::<Ours>()
}
