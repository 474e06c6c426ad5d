//! The entries of a run's append-only journal, and their encoding.
//!
//! A run's transcript, steps, events and result are all derived from its journal.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use site_agent_tools::engine::FollowUp;
use site_agent_tools::{Effect, Image, ProposalId, RunId};

use crate::domain::chunk::ChunkRef;
use crate::domain::findings::StoredFindings;
use crate::domain::permission_set::PermissionSet;
use crate::domain::reason::Reason;
use crate::domain::run_result::{NotDone, PlannedCall, Refusal};
use crate::domain::step::StepStatus;
use crate::domain::store_error::StoreError;
use crate::domain::usage::{Reservation, Spend};
use crate::model::{Reply, ToolCall, ToolOutput};
use crate::util::serialization::is_default;

/// Incremented whenever an older release could not resume what this one writes.
pub(crate) const JOURNAL_FORMAT: u32 = 2;

/// One entry of a run's journal. A store keeps it as it is, or as [`encode`](Self::encode) writes
/// it. Cloning it copies no text.
#[derive(Debug, Clone)]
pub struct Entry {
    /// Milliseconds since the Unix epoch.
    pub(crate) timestamp_ms: i64,
    pub(crate) kind: EntryKind,
}

impl Entry {
    /// An entry that holds `text`, for testing a store.
    pub fn note(text: &str) -> Self {
        Self { timestamp_ms: 0, kind: EntryKind::Note(text.into()) }
    }

    /// Appends the encoded entry to `output`. The encoding can contain any byte and is not
    /// self-delimiting.
    pub fn encode(&self, output: &mut Vec<u8>) {
        // Our types have only string keys and infallible fields, so this always succeeds.
        let _ = serde_json::to_writer(&mut *output, &(self.timestamp_ms, &self.kind));
        // A tool's output is most of a journal, and is JSON already. It follows unescaped.
        if let EntryKind::Outcome(outcome) = &self.kind {
            output.extend_from_slice(outcome.output.content.as_bytes());
        }
    }

    /// Decodes the output of [`encode`](Self::encode).
    pub fn decode(bytes: &[u8]) -> Result<Self, StoreError> {
        let corrupt_error = |cause: &str| {
            StoreError::Corrupt(format!("a journal entry of {} bytes {cause}", bytes.len()))
        };
        let mut values = serde_json::Deserializer::from_slice(bytes).into_iter();
        let (timestamp_ms, mut kind) = values
            .next()
            .ok_or_else(|| corrupt_error("is empty"))?
            .map_err(|error: serde_json::Error| {
                // The parser's own message could quote the entry's text.
                corrupt_error(&format!(
                    "is invalid at line {}, column {}",
                    error.line(),
                    error.column()
                ))
            })?;
        if let EntryKind::Outcome(outcome) = &mut kind {
            let content = str::from_utf8(&bytes[values.byte_offset()..])
                .map_err(|_| corrupt_error("has a tool output that is not UTF-8"))?;
            let outcome = Arc::make_mut(outcome);
            let output = Arc::make_mut(&mut outcome.output);
            output.content = content.to_owned();
            output.is_error = outcome.status.is_error();
        }
        Ok(Self { timestamp_ms, kind })
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EntryKind {
    /// The run's input.
    Request(Arc<RunRequest>),
    /// The form in which the model gets each of the request's images.
    ImagesPrepared(Arc<[PreparedImage]>),
    /// A message from the library to the model.
    Note(Arc<str>),
    /// A worker has claimed the run.
    Attempt,
    /// The run has inherited the untrusted flag.
    #[serde(rename = "marked")]
    Tainted,
    /// A worker has released the run, which does not count as an attempt.
    Released,
    /// The run has left the queue after a transient failure, and is retried later.
    Deferred,
    /// The run has reached this limit. The model gets one last turn, whose calls do not run.
    LimitReached(Arc<Reason>),
    /// The text of the reply that follows is a tool call, and so is no answer.
    TextCall,
    /// Tokens are reserved for the model call that follows.
    Reserved(Reservation),
    /// The model's reply, and its monetary cost. It settles the reservation.
    Reply(Arc<Reply>, u64),
    /// The transcript's token count after the preceding reply, whose usage sums several requests.
    ContextTokens(u64),
    /// Tokens used without a reply, by a failed model call or by a tool. It settles any
    /// reservation.
    Spent(Arc<Spend>),
    /// Permissions used by reads, which the result's recipients must also hold.
    Read(Arc<PermissionSet>),
    /// Like `Read`, for a long set. Its chunks are kept until the run ends.
    ChunkedRead(Arc<ChunkRef>),
    /// Values that tools have recorded with `Context::note`.
    Noted(Arc<BTreeMap<String, serde_json::Value>>),
    /// Runs to start in the thread, sequentially, once this one has ended.
    FollowUps(Arc<[FollowUp]>),
    /// From here on the transcript starts with a summary.
    Compacted(Arc<Compaction>),
    /// A child run's result, excluding its effects.
    Child(Arc<ChildResult>),
    /// A call that the library makes itself. It is omitted from the transcript.
    #[serde(rename = "own_call")]
    InternalCall(Arc<ToolCall>),
    /// The first unanswered call is a write, and is about to run.
    Intent {
        label: Arc<str>,
        #[serde(rename = "rights")]
        permissions: Arc<PermissionSet>,
    },
    /// The outcome of the first unanswered call.
    Outcome(Arc<CallOutcome>),
    /// The model loop has ended, successfully or for this reason. Only internal calls follow.
    Ending(Option<Arc<Reason>>),
    End,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RunRequest {
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PreparedImage {
    Unchanged,
    Converted(Image),
    /// The model gets a note with this cause instead.
    Unusable(String),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct CallOutcome {
    #[serde(with = "output_head", rename = "call")]
    pub output: Arc<ToolOutput>,
    pub label: Arc<str>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub status: StepStatus,
    #[serde(rename = "millis", default, skip_serializing_if = "is_default")]
    pub duration_ms: u64,
    /// Whether the output is untrusted text.
    #[serde(rename = "marks", default, skip_serializing_if = "is_default")]
    pub is_untrusted: bool,
    /// Only in format 1 does this contain `Effect::Found`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Effect>,
    /// What the call's checks found. Their chunks are kept until the run ends.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<StoredFindings>,
    /// The target of an executed read, which may be empty.
    #[serde(rename = "read", default, skip_serializing_if = "is_default")]
    pub read_target: Option<Arc<str>>,
    /// The target of any other call.
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: Option<Arc<str>>,
    /// Whether the call named a tool that does not exist.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_unknown_tool: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub proposal: Option<ProposalId>,
    /// Whether it failed because its target changed after the call was prepared.
    #[serde(rename = "stale", default, skip_serializing_if = "is_default")]
    pub is_stale: bool,
    /// Images for the model.
    #[serde(rename = "shown", default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

impl CallOutcome {
    pub(crate) fn get_target(&self) -> Option<&str> {
        self.read_target.as_deref().or(self.target.as_deref()).filter(|target| !target.is_empty())
    }
}

/// Replaces the transcript with `summary`, the run's request and its last `kept_count` messages.
/// The thread's earlier runs are then no longer loaded.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Compaction {
    pub summary: String,
    /// The thread's first message, for the next summary.
    #[serde(rename = "opening")]
    pub first_message: String,
    #[serde(rename = "kept")]
    pub kept_count: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ChildResult {
    pub run: RunId,
    pub proposals: Vec<ProposalId>,
    pub planned: Vec<PlannedCall>,
    pub refusals: Vec<Refusal>,
    #[serde(rename = "wrote")]
    pub write_permissions: PermissionSet,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_done: Vec<NotDone>,
    /// Why it did not succeed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
}

/// The single tool call of a direct run, which has no model.
#[derive(Clone)]
pub(crate) struct AttemptedCall {
    pub outcome: Arc<CallOutcome>,
    /// Whether it passed the gate as a write.
    pub has_started: bool,
}

/// Serializes a `ToolOutput` without its content, which `Entry::encode` appends separately.
mod output_head {
    use super::{Arc, Deserialize, Serialize, ToolOutput};

    pub(super) fn serialize<S: serde::Serializer>(
        output: &ToolOutput,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        (&output.call_id, &output.name).serialize(serializer)
    }

    pub(super) fn deserialize<'de, D: serde::Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Arc<ToolOutput>, D::Error> {
        let (call_id, name) = Deserialize::deserialize(deserializer)?;
        Ok(Arc::new(ToolOutput { call_id, name, ..ToolOutput::default() }))
    }
}
