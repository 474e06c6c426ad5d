//! The recipients of a report. Users choose them, never a model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use site_agent_tools::Audience;

/// A report's recipients. If there are none, it is only shown in the admin UI.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Recipients {
    /// Users and roles on the site, notified in-app and by e-mail. Roles are resolved at send time.
    /// A user who lacks permission to read what the run read is skipped.
    pub people: Vec<Audience>,
    /// External e-mail addresses. Only an admin adds one.
    pub emails: Vec<String>,
    /// A webhook's id, from [`Site::add_webhook`](crate::Site::add_webhook). Only an admin sets it.
    pub slack: Option<String>,
}

impl Recipients {
    /// Only these users and roles, with no external recipients.
    pub fn to(people: impl IntoIterator<Item = Audience>) -> Self {
        Self { people: people.into_iter().collect(), ..Self::default() }
    }
}
