//! The handle for a whole instance.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use site_agent_tools::{SiteId, Skill, UserId};

use crate::api::site::Site;
use crate::domain::audit::AuditRow;
use crate::domain::error::Error;
use crate::domain::event_kind::EventKind;
use crate::domain::limits::Limits;
use crate::domain::page::{Page, Paging};
use crate::runtime::engine::Engine;
use crate::runtime::tool_catalog::ToolInfo;
use crate::service::audit::list_instance_audit_rows;
use crate::service::context::SiteContext;
use crate::service::fleet::{SiteStatus, list_site_statuses};
use crate::service::settings::set_instance_enabled;
use crate::service::usage::{InstanceUsage, read_instance_usage};

/// The agents of every site of one host. Clones are cheap and share all state.
///
/// Its methods are for the host's own code and check no permissions. Operations on behalf of a user
/// go through a [`Site`].
#[derive(Clone)]
pub struct Agents {
    pub(crate) engine: Arc<Engine>,
}

impl Agents {
    /// Returns the handle for one site. Nothing is read or created until one of its methods is
    /// called.
    pub fn site(&self, id: impl Into<SiteId>) -> Site {
        Site { context: SiteContext { engine: self.engine.clone(), id: id.into() } }
    }

    /// Enables or disables the whole instance, in every process. Disabling it stops all runs at
    /// their next step and suspends all tasks. Each site's mode and data are retained. `by` is
    /// recorded as the actor in the [instance's audit log](Self::audit).
    pub async fn set_enabled(&self, by: impl Into<UserId>, enabled: bool) -> Result<(), Error> {
        set_instance_enabled(&self.engine, &by.into(), enabled).await
    }

    /// Masks `value` in everything that this process subsequently sends to a model or stores in a
    /// journal. Fields that are named like secrets are masked without registration.
    ///
    /// # Errors
    ///
    /// If `value` has fewer than six characters.
    pub fn add_secret(&self, value: &str) -> Result<(), Error> {
        Ok(self.engine.secrets.add([value])?)
    }

    /// Lists the registered tools, followed by the built-in ones.
    pub fn tools(&self) -> Vec<ToolInfo> {
        self.engine.catalog.list_tools().map(ToolInfo::from_tool).collect()
    }

    /// Returns the registered skills.
    pub fn skills(&self) -> &[Skill] {
        &self.engine.skills
    }

    /// Lists the event kinds that the host has declared.
    pub fn events(&self) -> Vec<EventKind> {
        self.engine.event_kinds.clone()
    }

    /// Returns the configured limits.
    pub fn limits(&self) -> &Limits {
        &self.engine.limits
    }

    /// Lists every site that has ever been enabled, in descending order of id. The result spans
    /// sites, so show it only to the instance's operators.
    pub async fn fleet(&self, paging: &Paging) -> Result<Page<SiteStatus>, Error> {
        list_site_statuses(&self.engine, paging).await
    }

    /// Returns the whole instance's usage in the calendar month (UTC) of `time`.
    pub async fn usage(&self, time: DateTime<Utc>) -> Result<InstanceUsage, Error> {
        read_instance_usage(&self.engine, time).await
    }

    /// Lists the instance-level audit rows, newest first: one for each call to
    /// [`set_enabled`](Self::set_enabled) that changed the setting.
    pub async fn audit(&self, paging: &Paging) -> Result<Page<AuditRow>, Error> {
        list_instance_audit_rows(&self.engine, paging).await
    }
}

impl std::fmt::Debug for Agents {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let models = Vec::from_iter(self.engine.models.list_names());
        f.debug_struct("Agents").field("models", &models).finish_non_exhaustive()
    }
}
