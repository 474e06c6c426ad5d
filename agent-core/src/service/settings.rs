//! Reads and updates the settings of a site and of the instance.

use std::sync::Arc;

use site_agent_tools::{AgentId, UserId, permission};

use crate::domain::agent::Agent;
use crate::domain::error::{Error, Switch};
use crate::domain::settings::{InstanceSettings, Mode, SettingsForm, SiteSettings};
use crate::repository::records::instance::SiteIndexEntry;
use crate::repository::records::thread::ThreadSweep;
use crate::repository::retry::retry_on_conflict;
use crate::repository::stored_record::StoredRecord;
use crate::runtime::active_runs::CancelReason;
use crate::runtime::engine::Engine;
use crate::service::agent::create::build_site_agent_changes;
use crate::service::context::SiteContext;

/// Implements [`Site::settings`](crate::Site::settings).
pub(crate) async fn load_settings(site: &SiteContext) -> Result<SiteSettings, Error> {
    site.validate_site_id()?;
    Ok(site.engine.repository.load_or_default(&site.id, "").await?.0)
}

/// Implements [`Site::set_mode`](crate::Site::set_mode).
pub(crate) async fn set_mode(site: &SiteContext, by: &UserId, mode: Mode) -> Result<(), Error> {
    let edit = |old: &SiteSettings| Some(SettingsForm { mode, ..old.form() });
    update_settings(site, by, edit).await.map(drop)
}

/// Implements [`Site::set_model`](crate::Site::set_model).
pub(crate) async fn set_model(
    site: &SiteContext,
    by: &UserId,
    model: Option<&str>,
) -> Result<(), Error> {
    let edit =
        |old: &SiteSettings| Some(SettingsForm { model: model.map(Into::into), ..old.form() });
    update_settings(site, by, edit).await.map(drop)
}

/// Implements [`Site::edit_settings`](crate::Site::edit_settings).
pub(crate) async fn edit_settings(
    site: &SiteContext,
    by: &UserId,
    revision: u64,
    form: SettingsForm,
) -> Result<SiteSettings, Error> {
    let edit = |old: &SiteSettings| (old.revision == revision).then(|| form.clone());
    update_settings(site, by, edit).await
}

/// `edit` returns the new form, or `None` if the caller's revision is stale (`Error::Conflict`).
async fn update_settings(
    site: &SiteContext,
    by: &UserId,
    edit: impl Fn(&SiteSettings) -> Option<SettingsForm>,
) -> Result<SiteSettings, Error> {
    site.require_permission(by, permission::ADMIN).await?;
    let SiteContext { engine, id: site_id } = site;
    let result = retry_on_conflict(|| async {
        let (old, record_revision) =
            engine.repository.load_or_default::<SiteSettings>(site_id, "").await?;
        let Some(form) = edit(&old) else { return Ok(None) };
        if form == old.form() {
            return Ok(Some(old));
        }
        let SettingsForm { mode, model, keep_threads_hours } = form;
        let mut changes =
            vec![site.build_audit_change(by, "site.settings_changed", site_id.as_str())];
        if model != old.model {
            engine.models.validate_choice(model.as_deref())?;
        }
        if keep_threads_hours != old.keep_threads_hours {
            engine.limits.validate_thread_retention(keep_threads_hours)?;
            changes.push(ThreadSweep::restart(site_id));
        }
        let site_agent = AgentId::site_agent();
        if mode != Mode::Off
            && engine.repository.load::<Agent>(site_id, site_agent.as_str()).await?.is_none()
        {
            changes.extend(build_site_agent_changes(site, by).await?);
            changes.push(SiteIndexEntry { site: site_id.clone() }.put(&engine.instance_site_id));
        }
        let revision = old.revision + 1;
        let settings = SiteSettings { revision, mode, model, keep_threads_hours, ..old };
        changes.push(settings.replace(site_id, record_revision));
        engine.repository.save(&changes).await?;
        if mode == Mode::Off {
            engine
                .active_runs
                .cancel_runs(|run| run.site == *site_id, CancelReason::Off(Switch::Site));
        }
        Ok(Some(settings))
    });
    result.await?.ok_or(Error::Conflict)
}

/// Implements [`Agents::set_enabled`](crate::Agents::set_enabled).
pub(crate) async fn set_instance_enabled(
    engine: &Arc<Engine>,
    by: &UserId,
    enabled: bool,
) -> Result<(), Error> {
    let event = if enabled { "instance.turned_on" } else { "instance.turned_off" };
    retry_on_conflict(|| async {
        let (InstanceSettings { is_disabled }, revision) =
            engine.repository.load_or_default(&engine.instance_site_id, "").await?;
        if is_disabled == enabled {
            let change = InstanceSettings { is_disabled: !enabled }
                .replace(&engine.instance_site_id, revision);
            let row = engine.create_audit_row(by, event, None);
            engine.repository.save(&[change, row.into_change(&engine.instance_site_id)]).await?;
        }
        Ok(())
    })
    .await?;
    if !enabled {
        engine.active_runs.cancel_runs(|_| true, CancelReason::Off(Switch::Instance));
    }
    Ok(())
}
