//! Defines `SiteContext`, with its permission checks and audit helpers.

use std::sync::Arc;

use site_agent_tools::{AgentId, SiteId, UserId};
use tracing::Instrument;

use crate::domain::audit::AuditRow;
use crate::domain::error::Error;
use crate::repository::records::agent::AgentUser;
use crate::repository::stored_record::StoredRecord;
use crate::runtime::engine::Engine;
use crate::runtime::fair_limiter::Owner;
use crate::store::Change;
use crate::util::id::is_valid_id;
use crate::util::keyed_mutex::KeyedMutexGuard;

/// The engine, and the site that a use case acts on.
#[derive(Clone)]
pub(crate) struct SiteContext {
    pub(crate) engine: Arc<Engine>,
    pub(crate) id: SiteId,
}

impl SiteContext {
    /// Rejects an invalid id, and the empty id, which is reserved for the instance.
    pub(crate) fn validate_site_id(&self) -> Result<(), Error> {
        if self.id.as_str().is_empty() || !is_valid_id(self.id.as_str()) {
            return Err(Error::invalid("site", "must be an id of 1 to 255 bytes, without NUL"));
        }
        Ok(())
    }

    pub(crate) async fn has_permission(
        &self,
        user: &UserId,
        permission: &str,
    ) -> Result<bool, Error> {
        self.has_permission_on(user, permission, None).await
    }

    pub(crate) async fn has_permission_on(
        &self,
        user: &UserId,
        permission: &str,
        target: Option<&str>,
    ) -> Result<bool, Error> {
        self.validate_site_id()?;
        if !is_valid_id(user.as_str()) {
            return Err(Error::invalid("user", "must be an id of up to 255 bytes, without NUL"));
        }
        let authorization = self.engine.host.authorize(&self.id, user, permission, target);
        self.engine.host.query("Host::authorize", authorization).await.map_err(Error::Host)
    }

    /// Fails with `Error::Forbidden` if `user` lacks `permission` or is an agent's service user,
    /// whatever its role.
    pub(crate) async fn require_permission(
        &self,
        user: &UserId,
        permission: &str,
    ) -> Result<(), Error> {
        let is_allowed = self.has_permission(user, permission).await?
            && self.engine.repository.get_record(&AgentUser::key(&self.id, user)).await?.is_none();
        if is_allowed { Ok(()) } else { Err(Error::Forbidden(permission.to_owned())) }
    }

    /// Serializes this process's updates to the counter of `subject`, such as a user's hourly limit.
    pub(crate) async fn lock_counter(
        &self,
        subject: &str,
    ) -> KeyedMutexGuard<'_, (SiteId, Arc<str>)> {
        self.engine.rate_limit_locks.lock((self.id.clone(), subject.into())).await
    }

    /// Awaits `operation` on a spawned task, so that dropping the caller's future does not cancel
    /// it and a drain waits for it. `method` names it in errors.
    pub(crate) async fn run_detached<T: Send + 'static, F>(
        &self,
        method: &str,
        operation: impl FnOnce(Self) -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        let permit = self.engine.concurrency.unlimited.acquire(&Owner::from_site(&self.id)).await;
        let operation = operation(self.clone());
        let task = async move {
            let _permit = permit;
            operation.await
        };
        tokio::spawn(task.in_current_span()).await.map_err(|error| {
            Error::Host(format!("the Tokio task of `{method}` ended early: {error}").into())
        })?
    }

    /// Builds the audit row for a user's change, to commit with that change.
    pub(crate) fn build_audit_change(&self, by: &UserId, event: &str, target: &str) -> Change {
        self.engine.create_audit_row(by, event, Some(target)).into_change(&self.id)
    }

    pub(crate) fn build_agent_audit_change(
        &self,
        by: &UserId,
        event: &str,
        agent: &AgentId,
    ) -> Change {
        let row = self.engine.create_audit_row(by, event, Some(agent.as_str()));
        AuditRow { agent: Some(agent.clone()), ..row }.into_change(&self.id)
    }
}
