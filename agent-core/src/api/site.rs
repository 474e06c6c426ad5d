//! The handle for one site, and its settings.

use chrono::{DateTime, Utc};
use site_agent_tools::{SiteId, UserId};

use crate::domain::audit::{AuditFilter, AuditRow};
use crate::domain::error::Error;
use crate::domain::page::{Page, Paging};
use crate::domain::settings::{Mode, SettingsForm, SiteSettings};
use crate::service::audit::list_audit_rows;
use crate::service::context::SiteContext;
use crate::service::model_check::check_model;
use crate::service::session::{Session, load_session};
use crate::service::settings::{edit_settings, load_settings, set_mode, set_model};
use crate::service::setup::set_up_site;
use crate::service::usage::{AgentUsage, list_agent_usage};

/// The handle for one site's agents, runs and tasks. It cannot access another site's data.
///
/// Each method takes the acting user as `by`, and has the host authorize the operation.
#[derive(Clone)]
pub struct Site {
    pub(crate) context: SiteContext,
}

impl Site {
    /// The site's id.
    pub fn id(&self) -> &SiteId {
        &self.context.id
    }

    /// Initializes a new site with `mode` and the [starter tasks](Self::task_templates) whose keys
    /// are in `starters`.
    ///
    /// Call it at every startup, from any number of processes. It never reverts users' changes: a
    /// site whose settings were changed keeps its mode, and a deleted task stays deleted. Each task
    /// has its key as its id. `by` owns it, and receives its reports unless the starter or its
    /// agent names other recipients.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a key whose tools the site lacks. `by` needs `agents.admin` and
    /// `agents.use`, but only if the call has changes to make.
    pub async fn set_up(
        &self,
        by: impl Into<UserId>,
        mode: Mode,
        starters: &[&str],
    ) -> Result<(), Error> {
        set_up_site(&self.context, &by.into(), mode, starters).await
    }

    /// Returns what `by` is permitted to do on this site. Requires `agents.use`, and works while
    /// the site is off.
    pub async fn session(&self, by: impl Into<UserId>) -> Result<Session, Error> {
        load_session(&self.context, &by.into()).await
    }

    /// Returns the site's settings. Requires no permission.
    pub async fn settings(&self) -> Result<SiteSettings, Error> {
        load_settings(&self.context).await
    }

    /// Replaces all of the site's settings. Requires `agents.admin`.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`] if the settings are no longer at `revision`.
    pub async fn edit_settings(
        &self,
        by: impl Into<UserId>,
        revision: u64,
        form: SettingsForm,
    ) -> Result<SiteSettings, Error> {
        edit_settings(&self.context, &by.into(), revision, form).await
    }

    /// Sets the site's mode, which bounds what its agents may do. Requires `agents.admin`.
    ///
    /// The first time a site is enabled, its Site agent and that agent's service user are created.
    /// [`Mode::Off`] stops its runs at their next step, suspends its tasks and retains its data.
    pub async fn set_mode(&self, by: impl Into<UserId>, mode: Mode) -> Result<(), Error> {
        set_mode(&self.context, &by.into(), mode).await
    }

    /// Selects one of the registered models for the site. Requires `agents.admin`.
    pub async fn set_model(&self, by: impl Into<UserId>, model: Option<&str>) -> Result<(), Error> {
        set_model(&self.context, &by.into(), model).await
    }

    /// Sends one small request to verify that a model is reachable with this site's key and calls
    /// tools. If `name` is `None`, checks the site's model. Requires `agents.manage`, works while
    /// the site is off, and is not charged to any budget.
    ///
    /// # Errors
    ///
    /// [`Error::Model`] with the cause, if the check fails.
    pub async fn check_model(
        &self,
        by: impl Into<UserId>,
        name: Option<&str>,
    ) -> Result<(), Error> {
        check_model(&self.context, &by.into(), name).await
    }

    /// Returns each agent's usage in the calendar month (UTC) of `time`. Requires `agents.manage`.
    pub async fn usage(
        &self,
        by: impl Into<UserId>,
        time: DateTime<Utc>,
    ) -> Result<Vec<AgentUsage>, Error> {
        list_agent_usage(&self.context, &by.into(), time).await
    }

    /// Lists the site's audit rows, newest first. Requires `agents.manage`.
    pub async fn audit(
        &self,
        by: impl Into<UserId>,
        filter: &AuditFilter,
        paging: &Paging,
    ) -> Result<Page<AuditRow>, Error> {
        list_audit_rows(&self.context, &by.into(), filter, paging).await
    }
}

impl std::fmt::Debug for Site {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Site").field(&self.context.id).finish()
    }
}
