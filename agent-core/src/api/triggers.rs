//! The methods of `Site` for triggers.

use site_agent_tools::{RunId, UserId};

use crate::api::site::Site;
use crate::domain::error::Error;
use crate::domain::trigger::Gesture;
use crate::executor::local::launch_run;
use crate::service::context::SiteContext;
use crate::service::trigger::events::{HostEvent, emit_event};
use crate::service::trigger::manual::{Invoke, SendTarget, enqueue_invocation, list_send_targets};

impl Site {
    /// Queues a run for each trigger that matches `event`, and returns their ids. It never waits
    /// for a model: a [worker](crate::Agents::worker) executes the runs. Call it after your own
    /// commit.
    ///
    /// A trigger that its gate rejects starts no run, and writes an audit row.
    ///
    /// # Errors
    ///
    /// [`Error::TooMany`] if a matching trigger has no capacity for another run. The other triggers
    /// have still fired, and that trigger's owner is notified. Also fails if the event kind is not
    /// declared, no model is registered, or the store or the host fails. Emitting an event with the
    /// same [id](HostEvent::id) again starts only the missing runs.
    pub async fn emit(&self, event: HostEvent) -> Result<Vec<RunId>, Error> {
        emit_event(&self.context, event).await
    }

    /// Fires one of an agent's triggers, and returns as soon as the run is stored. Requires
    /// `agents.use` and the trigger's own permission. The run has only the permissions that both
    /// `by` and the trigger's owner have. Follow it with [`events`](Self::events), or
    /// [`wait`](Self::wait) for it. It requires a worker only if it is
    /// [deferred](crate::Run::held_until).
    pub async fn invoke(&self, by: impl Into<UserId>, invocation: Invoke) -> Result<RunId, Error> {
        let by = by.into();
        let enqueue =
            |site: SiteContext| async move { enqueue_invocation(&site, &by, invocation).await };
        Ok(launch_run(&self.context, enqueue).await?.id)
    }

    /// Lists the triggers to which `by` can send, or on which they can drop, an entity of this
    /// `kind`. Requires `agents.use`.
    pub async fn send_targets(
        &self,
        by: impl Into<UserId>,
        gesture: Gesture,
        kind: &str,
    ) -> Result<Vec<SendTarget>, Error> {
        list_send_targets(&self.context, &by.into(), gesture, kind).await
    }
}
