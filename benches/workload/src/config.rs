//! Parses a scenario name, such as `http-30` or `loop-32,parallel=8,text=escapes`.

use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};

/// Where the model is, and what is measured.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ScenarioKind {
    /// An in-process model; elapsed time.
    Loop,
    /// The mock; CPU time.
    Http,
    /// The mock, streaming; CPU time.
    Stream,
    /// The mock, with its answers blocked; memory.
    Parked,
    /// The mock; the percentage of request bytes that are a prefix shared with the previous
    /// request.
    Prefix,
}

/// The provider API that the mock implements.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Api {
    /// OpenAI Chat Completions.
    Chat,
    /// OpenAI Responses.
    Responses,
    /// Anthropic Messages.
    Anthropic,
    /// Gemini `generateContent`.
    Gemini,
}

impl Api {
    /// The model name that sides request.
    pub fn model_name(self) -> &'static str {
        match self {
            Self::Chat | Self::Responses => "gpt-4o",
            Self::Anthropic => "claude-sonnet-4-6",
            Self::Gemini => "gemini-2.5-flash",
        }
    }
}

/// The kind of text in a tool result.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TextKind {
    /// English prose.
    Plain,
    /// Japanese, Russian, Greek and emoji.
    Unicode,
    /// Markup and code, in which JSON escapes about one byte in four.
    Escapes,
}

/// The workload parameters of a scenario. Each field from `api` on is set by `,NAME=VALUE`.
#[derive(Debug, Clone, Copy)]
pub struct ScenarioConfig {
    /// What is measured.
    pub kind: ScenarioKind,
    /// Tool calls in a run.
    pub call_count: usize,
    /// `chat`, `responses`, `anthropic` or `gemini`.
    pub api: Api,
    /// The number of tools available to the model.
    pub tool_count: usize,
    /// The approximate size of a tool result: `result=50`.
    pub result_bytes: usize,
    /// `plain`, `unicode` or `escapes`.
    pub text: TextKind,
    /// Tool calls per reply: `parallel=8`.
    pub calls_per_reply: usize,
    /// Whether tools are built from a JSON Schema at run time: `schemas=dynamic`.
    pub dynamic_schemas: bool,
    /// Whether the host is the demo, with its own prompt and tools: `host=demo`.
    pub is_demo_host: bool,
    /// The number of secrets to mask: `secrets=100`. No peer masks secrets.
    pub secret_count: usize,
    /// Runs in a thread, each of which continues the ones before.
    pub turn_count: usize,
    /// The number of sites, used round-robin: `sites=1000`. No peer has sites.
    pub site_count: usize,
    /// Worker threads of tokio's multi-threaded runtime, or 0 for the single-threaded one.
    pub worker_threads: usize,
    /// The number of concurrent runs: `at-once=16`.
    pub concurrency: usize,
}

impl ScenarioConfig {
    /// The default workload, with `call_count` tool calls per run.
    pub fn new(kind: ScenarioKind, call_count: usize) -> Self {
        Self {
            kind,
            call_count,
            api: Api::Chat,
            tool_count: 20,
            result_bytes: 2060,
            text: TextKind::Plain,
            calls_per_reply: 1,
            dynamic_schemas: false,
            is_demo_host: false,
            secret_count: 1,
            turn_count: 1,
            site_count: 1,
            worker_threads: 0,
            concurrency: 1,
        }
    }

    /// Whether replies are streamed.
    pub fn is_streaming(&self) -> bool {
        self.kind == ScenarioKind::Stream || self.is_demo_host
    }

    /// The number of replies with tool calls in a run.
    pub fn round_count(&self) -> usize {
        self.call_count / self.calls_per_reply
    }

    fn apply_setting(&mut self, setting: &str) -> Result<()> {
        let parse_count = |value: &str| value.parse::<std::num::NonZero<usize>>().map(usize::from);
        match setting.split_once('=').context("expected `NAME=VALUE`")? {
            ("api", "chat") => self.api = Api::Chat,
            ("api", "responses") => self.api = Api::Responses,
            ("api", "anthropic") => self.api = Api::Anthropic,
            ("api", "gemini") => self.api = Api::Gemini,
            ("text", "plain") => self.text = TextKind::Plain,
            ("text", "unicode") => self.text = TextKind::Unicode,
            ("text", "escapes") => self.text = TextKind::Escapes,
            ("schemas", "dynamic") => self.dynamic_schemas = true,
            ("host", "demo") => self.is_demo_host = true,
            ("tools", value) => self.tool_count = parse_count(value)?,
            ("result", value) => self.result_bytes = parse_count(value)?,
            ("parallel", value) => self.calls_per_reply = parse_count(value)?,
            ("secrets", value) => self.secret_count = parse_count(value)?,
            ("turns", value) => self.turn_count = parse_count(value)?,
            ("sites", value) => self.site_count = parse_count(value)?,
            ("threads", value) => self.worker_threads = parse_count(value)?,
            ("at-once", value) => self.concurrency = parse_count(value)?,
            _ => bail!("unknown setting or value; benches/README.md lists the settings"),
        }
        Ok(())
    }
}

impl FromStr for ScenarioConfig {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut parts = name.split(',');
        let base = parts.next().unwrap_or_default();
        let mut config = match base
            .split_once('-')
            .map(|(kind, call_count)| (kind, call_count.parse()))
        {
            Some(("loop", Ok(call_count))) => Self::new(ScenarioKind::Loop, call_count),
            Some(("http", Ok(call_count))) => Self::new(ScenarioKind::Http, call_count),
            Some(("stream", Ok(call_count))) => Self::new(ScenarioKind::Stream, call_count),
            Some(("prefix", Ok(call_count))) => Self::new(ScenarioKind::Prefix, call_count),
            None if base == "parked" => {
                Self { concurrency: 1000, ..Self::new(ScenarioKind::Parked, 15) }
            }
            _ => bail!(
                "unknown scenario `{base}`; expected loop-N, http-N, stream-N, prefix-N or parked"
            ),
        };
        for setting in parts {
            config.apply_setting(setting).with_context(|| format!("cannot set `{setting}`"))?;
        }
        ensure!(
            config.call_count % config.calls_per_reply == 0,
            "`parallel` is {}; it must divide the call count, {}",
            config.calls_per_reply,
            config.call_count
        );
        ensure!(
            config.result_bytes >= 50,
            "`result` is {}; the minimum is 50",
            config.result_bytes
        );
        ensure!(
            !config.is_streaming() || config.api == Api::Chat,
            "the mock streams only `api=chat`"
        );
        Ok(config)
    }
}
