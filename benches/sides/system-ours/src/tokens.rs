//! The input tokens that a provider's prompt cache and a task's precheck save.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use demo_cms::{Cms, Role};
use product::{Product, ScriptedModel};
use site_agent_core::model::{Message, ModelInfo, Provider, ProviderError, Reply, Request};
use site_agent_core::{MemoryStore, async_trait};
use workload::sample::report_metric;
use workload::script::Script;

/// OpenAI caches a prefix of at least this many tokens, in steps of [`CACHE_BLOCK_TOKENS`].
const MIN_CACHED_TOKENS: usize = 1024;
const CACHE_BLOCK_TOKENS: usize = 128;

/// Wraps a model and records the tokens of each request, using GPT-4o's tokenizer.
struct TokenRecorder<P> {
    model: P,
    requests: Mutex<Vec<Vec<u32>>>,
}

impl<P> TokenRecorder<P> {
    fn new(model: P) -> Arc<Self> {
        Arc::new(Self { model, requests: Mutex::default() })
    }

    fn take_requests(&self) -> Vec<Vec<u32>> {
        std::mem::take(&mut self.requests.lock().expect("mutex poisoned"))
    }
}

#[async_trait]
impl<P: Provider> Provider for TokenRecorder<P> {
    fn info(&self) -> &ModelInfo {
        self.model.info()
    }

    async fn reply(&self, request: Request<'_>) -> Result<Reply, ProviderError> {
        let tools = request.prompt.tools.iter();
        let mut texts = Vec::from_iter(
            tools.flat_map(|tool| [&*tool.name, &tool.description, tool.schema.get()]),
        );
        texts.push(&request.prompt.system);
        for message in request.messages {
            match message {
                Message::User(user) => texts.push(&user.text),
                Message::Output(output) => texts.push(&output.content),
                Message::Reply(reply) => {
                    texts.push(&reply.text);
                    texts
                        .extend(reply.calls.iter().flat_map(|call| [&*call.name, &call.arguments]));
                }
            }
        }
        let encode = |text| tiktoken_rs::o200k_base_singleton().encode_ordinary(text);
        let tokens = texts.into_iter().flat_map(encode).collect();
        self.requests.lock().expect("mutex poisoned").push(tokens);
        self.model.reply(request).await
    }
}

fn count_tokens(requests: &[Vec<u32>]) -> usize {
    requests.iter().map(Vec::len).sum()
}

/// Reports the total and the uncached input tokens of a 30-call run on a cold cache.
pub async fn measure_cache() -> Result<()> {
    let script = Script::new("loop-30".parse()?)?;
    let model = TokenRecorder::new(ScriptedModel::new(script));
    let product = Product::new(MemoryStore::new(), model.clone(), script).await?;
    script.verify_runs(&[product.ask(&mut None).await?])?;
    let requests = model.take_requests();
    let shared_prefix_lengths = requests.windows(2).map(|pair| {
        pair[0].iter().zip(&pair[1]).take_while(|(earlier, later)| earlier == later).count()
    });
    let cached = shared_prefix_lengths
        .filter(|length| *length >= MIN_CACHED_TOKENS)
        .map(|length| length - length % CACHE_BLOCK_TOKENS);
    report_metric(count_tokens(&requests) as f64, "tokens");
    report_metric((count_tokens(&requests) - cached.sum::<usize>()) as f64, "tokens");
    Ok(())
}

/// Reports the input tokens of the demo's quality check: without its precheck, with a precheck that
/// finds changes, and with one that finds none.
pub async fn measure_precheck() -> Result<()> {
    let data_directory = tempfile::tempdir()?;
    let model = TokenRecorder::new(demo_cms::scripted());
    let builder = demo_cms::builder(Cms::open(data_directory.path()).await?, MemoryStore::new());
    let site = demo_cms::site(&builder.provider(model.clone()).build()?).await?;
    let admin = Role::Admin.user();
    let mut templates = site.task_templates(&admin).await?.into_iter();
    let form = templates
        .find(|template| template.key == "quality_check")
        .context("the demo has no `quality_check` template")?
        .form;
    let mut form_without_precheck = form.clone();
    form_without_precheck.precheck = None;
    let task_without_precheck = site.create_task(&admin, form_without_precheck).await?;
    let task = site.create_task(&admin, form).await?;
    for task in [&task_without_precheck, &task, &task] {
        let run = site.run_task(&admin, &task.id).await?;
        product::ensure_succeeded(&run)?;
        ensure!(!run.result.findings.is_empty(), "the quality check returned no findings");
        report_metric(count_tokens(&model.take_requests()) as f64, "tokens");
    }
    Ok(())
}
