//! The settings of a site and of the instance.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What an admin sets for a whole site.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SiteSettings {
    /// Incremented by each change. An edit must give the revision that it is based on.
    #[serde(default)]
    pub revision: u64,
    /// How much its agents may do.
    pub mode: Mode,
    /// The model of agents that choose none. `None` is the instance's default.
    pub model: Option<String>,
    /// The hours for which a thread outlives its last message, if that is less than the instance's
    /// [`keep_threads`](crate::Limits::keep_threads).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keep_threads_hours: Option<u32>,
    /// A value that changes whenever its [connections](crate::Site::connections) do, if it has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub connections: Option<Arc<str>>,
}

impl SiteSettings {
    /// What an admin can change.
    pub fn form(&self) -> SettingsForm {
        let Self { mode, model, keep_threads_hours, .. } = self.clone();
        SettingsForm { mode, model, keep_threads_hours }
    }
}

/// A site's editable settings, for [`Site::edit_settings`](crate::Site::edit_settings).
/// [`SiteSettings::form`] returns the current values.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SettingsForm {
    /// How much its agents may do.
    pub mode: Mode,
    /// The model of agents that choose none. `None` is the instance's default.
    pub model: Option<String>,
    /// The hours for which a thread is retained after its last message. `None` is the instance's
    /// retention, which is also the maximum. Lowering it deletes older threads.
    pub keep_threads_hours: Option<u32>,
}

/// How much a site's agents may do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Nothing. This is the default for a new site.
    #[default]
    Off,
    /// Read and report.
    ReadOnly,
    /// Also write, as far as each agent's actions and everyone's permissions allow.
    Write,
}

/// The settings that apply to all sites.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct InstanceSettings {
    #[serde(rename = "off")]
    pub is_disabled: bool,
}
