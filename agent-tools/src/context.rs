//! The API that is available to a running tool.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde_json::Value;

use crate::call::{Call, FollowUp, Idempotency, RunScope};
use crate::effect::{Effect, Findings};
use crate::error::ToolError;
use crate::host::SiteFacts;
use crate::id::{RunId, SiteId, ThreadId, UserId};
use crate::image::Image;
use crate::preview::{Preview, Proposed};
use crate::schema::{generate_schema, portable_schema};

/// The host, and the call that a tool is serving.
pub struct Context<H> {
    pub(crate) host: Arc<H>,
    pub(crate) call: Arc<Call>,
}

impl<H> std::fmt::Debug for Context<H> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context").field("call", &self.call).finish_non_exhaustive()
    }
}

impl<H> Clone for Context<H> {
    fn clone(&self) -> Self {
        Self { host: self.host.clone(), call: self.call.clone() }
    }
}

impl<H> Context<H> {
    fn scope(&self) -> &RunScope {
        self.call.services.scope()
    }

    /// The value that was given to `Agents::builder`.
    pub fn host(&self) -> &H {
        &self.host
    }

    /// The site to work on. A tool must touch no other.
    pub fn site(&self) -> &SiteId {
        &self.scope().site
    }

    /// The site's facts, as they were when the run started.
    pub fn facts(&self) -> &SiteFacts {
        &self.scope().facts
    }

    /// The run that made the call.
    pub fn run(&self) -> &RunId {
        &self.scope().run
    }

    /// The user to record as the author of a change: the agent's service user, or the person who
    /// accepted or made the call.
    pub fn actor(&self) -> &UserId {
        &self.scope().actor
    }

    /// The users on whose behalf the run acts.
    pub fn on_behalf_of(&self) -> &[UserId] {
        &self.scope().people
    }

    /// The agent's name.
    pub fn agent_name(&self) -> &str {
        &self.scope().agent_name
    }

    /// The task's name, if this is a task's run.
    pub fn task_name(&self) -> Option<&str> {
        self.scope().task_name.as_deref()
    }

    /// The current time from the library's clock, which tests can set.
    pub fn now(&self) -> DateTime<Utc> {
        self.call.services.now()
    }

    /// The idempotency key of this write. `None` for a read.
    pub fn idempotency(&self) -> Option<&Idempotency> {
        self.call.idempotency.as_ref()
    }

    /// The preview that a person approved, if this call runs from a proposal. Its revision has just
    /// been checked; check it again in the write's transaction to avoid a race.
    pub fn approved(&self) -> Option<&Preview> {
        self.call.approved.as_deref()
    }

    /// The host names from which an admin lets this agent read, in lowercase.
    pub fn web_hosts(&self) -> &[String] {
        &self.scope().web_hosts
    }

    /// The latest 200 proposals of the run's thread or task, oldest first. While one is being
    /// accepted or edited, only those before it.
    ///
    /// # Errors
    ///
    /// When the store fails.
    pub async fn proposals(&self) -> Result<Vec<Proposed>, ToolError> {
        self.call.services.proposals().await
    }

    /// The run's thread, if it is a chat's.
    pub fn thread(&self) -> Option<&ThreadId> {
        self.call.services.thread()
    }

    /// The images that users attached in the run's thread, oldest first.
    ///
    /// # Errors
    ///
    /// When the store fails.
    pub async fn images(&self) -> Result<Vec<Image>, ToolError> {
        self.call.services.images().await
    }

    /// Shows `image` to the model after this call's result. It is journalled with the step.
    pub fn show(&self, image: Image) {
        self.call.report().images.push(image);
    }

    /// Stores a small `value` under `key` for the run's later calls, and on the run's record. It is
    /// stored even if the tool then fails, and is never sent to a model.
    pub fn note(&self, key: &str, value: impl Into<Value>) {
        self.call.report().notes.insert(key.to_owned(), value.into());
    }

    /// Returns the last value [noted](Self::note) under `key` in this run.
    pub fn noted(&self, key: &str) -> Option<Value> {
        let pending_note = self.call.report().notes.get(key).cloned();
        pending_note.or_else(|| self.call.services.noted(key))
    }

    /// Queues a follow-up run of the agent with `instruction`, in the same thread and for the same
    /// user. It starts with `notes`, after this run and earlier follow-ups have ended. A stop or an
    /// exhausted monthly budget drops follow-ups that have not started.
    pub fn start_run(&self, instruction: String, notes: BTreeMap<String, Value>) {
        self.call.report().follow_ups.push(FollowUp { instruction, notes });
    }

    /// The maximum size of the JSON result that the model receives, in bytes. A longer result is
    /// truncated, so paginate by this limit.
    pub fn result_limit(&self) -> usize {
        self.call.result_limit
    }

    /// Records what the tool did or found. It is kept even if the tool then fails.
    pub fn report(&self, effect: Effect) {
        self.call.report().effects.push(effect);
    }

    /// Removes the findings that an editor has dismissed from `checks`, and returns their number.
    /// Call it before showing findings to the model. A reported [`Effect::Found`] needs no such call.
    ///
    /// # Errors
    ///
    /// When the store fails.
    pub async fn remove_dismissed(&self, checks: &mut [Findings]) -> Result<usize, ToolError> {
        self.call.services.remove_dismissed(checks).await
    }

    /// Replaces the step's label, once the tool knows more: "Reading 42 published pages".
    pub fn label(&self, label: impl Into<String>) {
        self.call.report().label = Some(label.into());
    }

    /// Declares that this call's result holds only text that the site's own staff approved, so
    /// that it does not mark the run as untrusted. See [`Tool::vouches`](crate::Tool::vouches).
    pub fn vouch(&self) {
        self.call.report().vouched = true;
    }

    /// For each target, whether the agent and every person whom the run is for hold
    /// `permission` on it. Filter lists by it.
    ///
    /// # Errors
    ///
    /// When the host's authorization call fails.
    pub async fn allowed(
        &self,
        permission: &str,
        targets: &[&str],
    ) -> Result<Vec<bool>, ToolError> {
        self.call.services.allowed(permission, targets).await
    }

    /// Asks the run's model, with no tools, to apply `instruction` to `text`. The tokens are
    /// charged to the run.
    ///
    /// # Errors
    ///
    /// When the model fails, refuses or is truncated, or a budget is exhausted.
    pub async fn complete(&self, instruction: &str, text: &str) -> Result<String, ToolError> {
        self.call.services.complete(instruction, text, None).await
    }

    /// Like [`complete`](Self::complete), with a reply of the shape `T`. A code fence, reasoning
    /// or prose around the JSON object is ignored.
    ///
    /// # Errors
    ///
    /// Also when no object in the reply fits `T` and its schema, or several different ones do.
    pub async fn complete_as<T>(&self, instruction: &str, text: &str) -> Result<T, ToolError>
    where
        T: serde::de::DeserializeOwned + schemars::JsonSchema,
    {
        let schema = portable_schema(&generate_schema::<T>())?;
        let reply = self.call.services.complete(instruction, text, Some(schema)).await?;
        Ok(crate::structured_reply::parse_reply(&reply)?)
    }
}

/// The call that `cx` serves, for core's own tools.
#[doc(hidden)]
pub fn get_call<H>(cx: &Context<H>) -> &Call {
    &cx.call
}
