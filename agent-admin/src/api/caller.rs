//! The values that a host supplies with each request.

use site_agent_core::{SiteId, UserId};

/// The authenticated user of a request, and the site that it addresses.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caller {
    pub(super) site: SiteId,
    pub(super) user: UserId,
    pub(super) role: Option<String>,
    pub(super) operator: bool,
}

impl Caller {
    /// A user who is signed in to `site`. Permissions are queried from the host on each request.
    pub fn new(site: impl Into<SiteId>, user: impl Into<UserId>) -> Self {
        Self { site: site.into(), user: user.into(), role: None, operator: false }
    }

    /// Sets the user's role, which a chat [passes to the agent](site_agent_core::Ask::role).
    pub fn role(self, role: impl Into<String>) -> Self {
        Self { role: Some(role.into()), ..self }
    }

    /// Sets whether the user operates the instance, which grants access to the fleet view.
    pub fn operator(self, operator: bool) -> Self {
        Self { operator, ..self }
    }
}

/// The full request path, including the API's mount point, as a request extension for
/// [`Api::handle`](crate::api::Api::handle). The OpenAPI document derives its server URL from it.
#[derive(Debug, Clone)]
pub struct OriginalPath(pub String);
