//! The conversation: the prompts, the calls that the model makes and its answer.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, ensure};

use crate::tools::{self, Args, Page};
use crate::{ScenarioConfig, ScenarioKind};

/// The system prompt: 2,048 bytes.
pub static SYSTEM_PROMPT: LazyLock<String> = LazyLock::new(|| {
    repeat_to_length(
        "You look after the content of a website. Read an item before you say anything about it, \
         keep to the house style, and name the path of every page that you mention.\n",
        2048,
    )
});

/// The user message.
pub const USER_PROMPT: &str = "Which pages are out of date?";

/// The number of fragments in a streamed call's arguments.
pub const ARGUMENT_FRAGMENT_COUNT: usize = 10;

/// The number of five-byte deltas in the answer of `stream-N`.
const ANSWER_DELTA_COUNT: usize = 2000;

/// Repeats `text` to about `len` bytes. The result ends in a period, so trimming leaves it intact.
pub(crate) fn repeat_to_length(text: &str, len: usize) -> String {
    let text = text.repeat(len.div_ceil(text.len()));
    format!("{}.", &text[..text.floor_char_boundary(len - 1)])
}

/// One scripted tool call.
#[derive(Debug)]
pub struct Call {
    /// The call's id.
    pub id: String,
    /// The tool's name.
    pub name: &'static str,
    /// [`Args`] as JSON.
    pub arguments: String,
    /// What the tool returns, as JSON. In the demo, the text of the page that it reads.
    pub result: String,
}

/// The model's replies in a thread: for each run, replies with tool calls and then the answer.
#[derive(Debug)]
pub struct Script {
    /// The scenario's parameters.
    pub config: ScenarioConfig,
    /// The tool names, in the order that [`call_tool`](Self::call_tool) indexes them.
    pub tool_names: Vec<&'static str>,
    /// A run's last reply: 200 bytes, or 10,000 in `stream-N`.
    pub answer: String,
    calls: Vec<Call>,
    page_template: Page,
    executed_call_count: AtomicUsize,
}

impl Script {
    /// Builds the script for `config`. Calls are assigned to the tools round-robin.
    pub fn new(config: ScenarioConfig) -> Result<&'static Self> {
        let tool_names = Vec::from_iter((0..config.tool_count).map(tools::get_name));
        let page_template = Page::new(&config);
        let build_call = |id: usize| {
            let call_id = format!("call_{id:024}");
            if config.is_demo_host {
                let arguments = format!(r#"{{"id":"/page-{id}"}}"#);
                let result =
                    repeat_to_length(&format!("Room {id} opens at nine on weekdays. "), 1900);
                return Ok(Call { id: call_id, name: "get_entity", arguments, result });
            }
            let args = Args {
                id,
                path: format!("/visit/page-{id}"),
                locale: "en-GB".into(),
                draft: false,
                fields: vec!["title".into(), "body".into()],
            };
            Ok(Call {
                id: call_id,
                name: tool_names[id % tool_names.len()],
                arguments: serde_json::to_string(&args)?,
                result: serde_json::to_string(&page_template.clone_for(args))?,
            })
        };
        let calls =
            (0..config.call_count * config.turn_count).map(build_call).collect::<Result<_>>()?;
        let text = "Three pages still give the opening hours of last year and need an update. ";
        let answer = repeat_to_length(
            text,
            if config.kind == ScenarioKind::Stream { ANSWER_DELTA_COUNT * 5 } else { 200 },
        );
        Ok(Box::leak(Box::new(Self {
            config,
            tool_names,
            answer,
            calls,
            page_template,
            executed_call_count: 0.into(),
        })))
    }

    /// Iterates over the calls of each reply in the thread. A reply without calls is an answer.
    pub fn iter_replies(&self) -> impl Iterator<Item = &[Call]> {
        (0..self.config.turn_count * (self.config.round_count() + 1))
            .map(|reply_index| self.get_calls(reply_index))
    }

    /// Returns the calls of the reply at `reply_index`.
    pub fn get_calls(&self, reply_index: usize) -> &[Call] {
        let rounds = self.config.round_count();
        let calls_per_reply = self.config.calls_per_reply;
        let turn = reply_index / (rounds + 1);
        let round = reply_index % (rounds + 1);
        if round == rounds {
            &[]
        } else {
            &self.calls[(turn * rounds + round) * calls_per_reply..][..calls_per_reply]
        }
    }

    /// Returns the index of the next reply after `message_count` messages (excluding the system
    /// prompt), where a reply and its tool results total `messages_per_round` messages.
    pub fn get_reply_index(&self, message_count: usize, messages_per_round: usize) -> usize {
        let messages_per_turn = self.config.round_count() * messages_per_round + 2;
        message_count / messages_per_turn * (self.config.round_count() + 1)
            + (message_count % messages_per_turn - 1) / messages_per_round
    }

    /// Executes the tool at `tool_index`. The call is counted only if the script expects that tool.
    pub fn call_tool(&self, tool_index: usize, args: Args) -> Page {
        self.executed_call_count
            .fetch_add(usize::from(tool_index == args.id % self.tool_names.len()), Relaxed);
        self.page_template.clone_for(args)
    }

    /// Returns the index of the tool `name`, for sides that do their own dispatch.
    pub fn find_tool_index(&self, name: &str) -> Option<usize> {
        self.tool_names.iter().position(|tool_name| *tool_name == name)
    }

    /// Verifies the tool call count and the `answers` of all runs since the previous verification.
    pub fn verify_runs(&self, answers: &[String]) -> Result<()> {
        let actual = self.executed_call_count.swap(0, Relaxed);
        let expected = self.config.call_count * answers.len();
        ensure!(actual == expected, "expected {expected} tool calls, got {actual}");
        for answer in answers {
            ensure!(*answer == self.answer, "the answer differs from the script: {answer:.300}");
        }
        Ok(())
    }
}
