//! The state of one tool call, and the services that core provides to it.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde_json::Value;

use crate::effect::{Effect, EntityRef, Findings};
use crate::error::ToolError;
use crate::host::SiteFacts;
use crate::id::{RunId, SiteId, ThreadId, UserId};
use crate::image::Image;
use crate::preview::{Preview, Proposed};

/// The prefix of the keys of notes about what is in the model's context. Core drops them when it
/// compacts the conversation, and omits them from the run's record.
#[doc(hidden)]
pub const CONTEXT_NOTE_PREFIX: &str = "context:";

/// Identifies one write across crashes.
///
/// To honour it, store `key`, `digest` and the result in the write's own transaction. When the
/// key comes again, return the stored result before checking anything else, and report the same
/// effects. The same key with another digest is an error.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Idempotency {
    /// The run, and the call's position in it.
    pub key: String,
    /// SHA-256 of the tool's name and arguments, in hex.
    pub digest: String,
}

/// The values that are constant for the duration of a run.
#[doc(hidden)]
#[derive(Debug)]
pub struct RunScope {
    pub site: SiteId,
    pub run: RunId,
    pub actor: UserId,
    pub people: Vec<UserId>,
    pub agent_name: String,
    pub task_name: Option<String>,
    pub facts: SiteFacts,
    pub web_hosts: Vec<String>,
}

/// The operations that core provides to a running tool.
#[doc(hidden)]
#[async_trait]
pub trait ToolServices: Any + Send + Sync {
    fn scope(&self) -> &RunScope;
    fn now(&self) -> DateTime<Utc>;
    async fn allowed(&self, permission: &str, targets: &[&str]) -> Result<Vec<bool>, ToolError>;
    async fn proposals(&self) -> Result<Vec<Proposed>, ToolError> {
        Ok(Vec::new())
    }
    fn parent(&self) -> Option<&RunId> {
        None
    }
    fn thread(&self) -> Option<&ThreadId> {
        None
    }
    /// Whether the call is a proposal's, which a person has accepted or edited.
    fn is_from_proposal(&self) -> bool {
        false
    }
    fn noted(&self, _key: &str) -> Option<Value> {
        None
    }
    /// Whether the run is that of a task whose result is a report or an answer.
    fn is_report_task(&self) -> bool {
        false
    }
    async fn remove_dismissed(&self, _checks: &mut [Findings]) -> Result<usize, ToolError> {
        Ok(0)
    }
    async fn images(&self) -> Result<Vec<Image>, ToolError> {
        Ok(Vec::new())
    }
    async fn complete(
        &self,
        instruction: &str,
        text: &str,
        schema: Option<Value>,
    ) -> Result<String, ToolError>;
}

/// One tool call in progress. Core keeps a handle, so that `report` survives a panic or a timeout.
#[doc(hidden)]
pub struct Call {
    pub services: Arc<dyn ToolServices>,
    pub idempotency: Option<Idempotency>,
    pub result_limit: usize,
    pub approved: Option<Arc<Preview>>,
    /// The drafts that the run has saved and may submit.
    pub run_drafts: Vec<EntityRef>,
    pub report: Mutex<CallOutput>,
}

impl std::fmt::Debug for Call {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let scope = self.services.scope();
        f.debug_struct("Call")
            .field("site", &scope.site)
            .field("run", &scope.run)
            .field("result_limit", &self.result_limit)
            .finish_non_exhaustive()
    }
}

impl Call {
    pub fn report(&self) -> MutexGuard<'_, CallOutput> {
        self.report.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[doc(hidden)]
#[derive(Default)]
pub struct CallOutput {
    pub effects: Vec<Effect>,
    pub label: Option<String>,
    pub vouched: bool,
    pub notes: BTreeMap<String, Value>,
    pub images: Vec<Image>,
    pub follow_ups: Vec<FollowUp>,
}

impl std::fmt::Debug for CallOutput {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // The other fields hold tool output that has not been masked yet.
        f.debug_struct("Report")
            .field("effect_count", &self.effects.len())
            .field("vouched", &self.vouched)
            .finish_non_exhaustive()
    }
}

/// A run to start in the same thread.
#[doc(hidden)]
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct FollowUp {
    pub instruction: String,
    pub notes: BTreeMap<String, Value>,
}
