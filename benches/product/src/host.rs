//! A host that looks up each user's grants and checks the target against them.

use std::collections::HashMap;

use site_agent_core::{
    AgentProfile, Host, HostError, SiteFacts, SiteId, UserId, async_trait, permission,
};

/// The user who configures a site.
pub const ADMIN: &str = "admin";
/// The user who sends prompts.
pub const EDITOR: &str = "editor";
const AGENT: &str = "agent";
pub(crate) const READ: &str = "content.read";

/// A permission and, for content permissions, the path prefix that it covers.
type Grant = (&'static str, Option<&'static str>);

/// A `Host` with a fixed table of grants.
#[derive(Debug)]
pub struct Cms {
    grants: HashMap<&'static str, Vec<Grant>>,
}

impl Cms {
    pub(crate) fn new() -> Self {
        let chat = (permission::USE, None);
        let read = (READ, Some("/visit/"));
        let admin = vec![chat, read, (permission::MANAGE, None), (permission::ADMIN, None)];
        Self { grants: [(ADMIN, admin), (EDITOR, vec![chat, read]), (AGENT, vec![read])].into() }
    }
}

#[async_trait]
impl Host for Cms {
    async fn site(&self, _: &SiteId) -> Result<SiteFacts, HostError> {
        Ok(SiteFacts::new("Harbour Museum").url("https://museum.example"))
    }

    async fn agent_user(&self, _: &SiteId, _: &AgentProfile) -> Result<UserId, HostError> {
        Ok(AGENT.into())
    }

    async fn authorize(
        &self,
        _: &SiteId,
        user: &UserId,
        permission: &str,
        target: Option<&str>,
    ) -> Result<bool, HostError> {
        let covers = |(granted, path_prefix): &Grant| {
            *granted == permission
                && target
                    .zip(*path_prefix)
                    .is_none_or(|(path, path_prefix)| path.starts_with(path_prefix))
        };
        Ok(self.grants.get(user.as_str()).is_some_and(|grants| grants.iter().any(covers)))
    }
}
