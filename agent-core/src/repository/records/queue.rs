//! Records of deferred runs, queued prechecks, stop requests and idempotency keys.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use site_agent_tools::RunId;

use crate::domain::journal::EntryKind;
use crate::repository::stored_record::StoredRecord;

/// A run that is enqueued at `until`, in Unix milliseconds.
#[derive(Serialize, Deserialize)]
pub(crate) struct DeferredRun {
    pub run: RunId,
    #[serde(rename = "until")]
    pub due_at: i64,
    /// The first entries of the run's journal.
    #[serde(rename = "opening")]
    pub initial_entries: Vec<EntryKind>,
}

impl StoredRecord for DeferredRun {
    const KIND: &'static str = "held";

    fn id(&self) -> Arc<str> {
        (&self.run).into()
    }

    fn get_index_time(&self) -> Option<i64> {
        Some(self.due_at)
    }
}

/// A run that is deferred after a transient failure. Its journal stays in the store.
#[derive(Serialize, Deserialize)]
pub(crate) struct ScheduledRetry {
    pub run: RunId,
    #[serde(rename = "due")]
    pub due_at: i64,
}

impl StoredRecord for ScheduledRetry {
    const KIND: &'static str = "retry";

    fn id(&self) -> Arc<str> {
        (&self.run).into()
    }

    fn get_index_time(&self) -> Option<i64> {
        Some(self.due_at)
    }
}

/// Marks a queued run that starts with a precheck, so that a worker finds it while the background
/// lane is full. It is stored with the run, and deleted by the first commit of its attempt.
#[derive(Serialize, Deserialize)]
pub(crate) struct QueuedPrecheck {
    pub run: RunId,
    pub slot: Arc<str>,
    pub queued_at: i64,
}

impl StoredRecord for QueuedPrecheck {
    const KIND: &'static str = "precheck";

    fn id(&self) -> Arc<str> {
        (&self.run).into()
    }

    fn get_index_time(&self) -> Option<i64> {
        Some(self.queued_at)
    }
}

/// Maps an idempotency key to the run that its first request created.
#[derive(Serialize, Deserialize)]
pub(crate) struct IdempotencyRecord {
    pub(crate) id: Arc<str>,
    /// A digest of the request's content.
    #[serde(rename = "content")]
    pub(crate) content_digest: Arc<str>,
    pub(crate) run: RunId,
    #[serde(rename = "at")]
    pub(crate) created_at: i64,
}

impl StoredRecord for IdempotencyRecord {
    const KIND: &'static str = "once";

    fn id(&self) -> Arc<str> {
        self.id.clone()
    }

    fn get_index_time(&self) -> Option<i64> {
        Some(self.created_at)
    }
}

/// Requests that the process that executes `run` cancel it.
#[derive(Serialize, Deserialize)]
pub(crate) struct StopRequest {
    pub(crate) run: RunId,
    #[serde(rename = "at")]
    pub(crate) requested_at: i64,
}

impl StoredRecord for StopRequest {
    const KIND: &'static str = "stop";

    fn id(&self) -> Arc<str> {
        (&self.run).into()
    }

    fn get_index_time(&self) -> Option<i64> {
        Some(self.requested_at)
    }
}
