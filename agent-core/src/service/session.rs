//! Loads a user's permissions and a site's configuration for the admin UI.

use schemars::JsonSchema;
use serde::Serialize;
use site_agent_schedule::Zone;
use site_agent_tools::{SiteId, Skill, UserId, permission};

use crate::domain::error::Error;
use crate::domain::settings::{InstanceSettings, Mode};
use crate::service::context::SiteContext;
use crate::service::settings::load_settings;

/// One user's permissions on a site, and the site's configuration.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Session {
    /// The user.
    pub user: UserId,
    /// Whether they hold `agents.manage`.
    pub may_manage: bool,
    /// Whether they hold `agents.admin`.
    pub may_administer: bool,
    /// The site.
    pub site: SiteId,
    /// Its name.
    pub site_name: String,
    /// The time zone of its schedules.
    pub zone: Zone,
    /// Its language tags, the default one first.
    pub locales: Vec<String>,
    /// How much its agents may do.
    pub mode: Mode,
    /// False while the host has turned off every site's agents.
    pub instance_enabled: bool,
    /// The models to choose from, the default first. With none, no run starts.
    pub models: Vec<ModelChoice>,
    /// The skills that agents can be given.
    pub skills: Vec<SkillChoice>,
    /// Whether admins can connect outside tool servers.
    pub has_connector: bool,
    /// Whether reports can go out by e-mail.
    pub has_mail: bool,
    /// Whether reports can go to Slack.
    pub has_slack: bool,
}

/// A registered model.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ModelChoice {
    /// The name that settings refer to it by.
    pub name: String,
    /// The provider's name.
    pub provider: String,
    /// The provider's name for the model.
    pub model: String,
}

/// A registered skill.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SkillChoice {
    /// The name that an agent's form refers to it by.
    pub name: String,
    /// What it is for.
    pub description: String,
}

/// Implements [`Site::session`](crate::Site::session).
pub(crate) async fn load_session(site: &SiteContext, by: &UserId) -> Result<Session, Error> {
    let engine = &site.engine;

    site.require_permission(by, permission::USE).await?;
    let facts = engine.host.get_site_facts(&site.id).await?;
    let (instance, _) =
        engine.repository.load_or_default::<InstanceSettings>(&engine.instance_site_id, "").await?;
    let models = engine.models.0.iter().map(|(name, model)| {
        let info = model.provider.info();
        ModelChoice {
            name: name.clone(),
            provider: info.provider.clone(),
            model: info.model.clone(),
        }
    });
    let models = models.collect();
    let to_skill_choice = |skill: &Skill| SkillChoice {
        name: skill.name().into(),
        description: skill.description().into(),
    };
    Ok(Session {
        may_manage: site.has_permission(by, permission::MANAGE).await?,
        may_administer: site.has_permission(by, permission::ADMIN).await?,
        user: by.clone(),
        site: site.id.clone(),
        site_name: facts.name,
        zone: facts.zone,
        locales: facts.locales,
        mode: load_settings(site).await?.mode,
        instance_enabled: !instance.is_disabled,
        models,
        skills: engine.skills.iter().map(to_skill_choice).collect(),
        has_connector: engine.connector.is_some(),
        has_mail: engine.mailer.is_some(),
        has_slack: engine.slack.is_some(),
    })
}
