//! Roles and permissions.

use site_agent_tools::{UserId, permission};

use super::paths::normalize_path;

pub(super) const READ_MEDIA: &str = "media.read";
pub(super) const READ_STRUCTURE: &str = "structure.read";
pub(super) const READ_SUBMISSIONS: &str = "submissions.read";

/// A role. Each has the permissions of those before it, and the CMS has one user in each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Role {
    /// Chats with agents, and reads published pages.
    Viewer,
    /// Also reads and writes drafts and comments, and reads settings, forms and metrics.
    Author,
    /// Also publishes.
    Editor,
    /// Also manages agents, settings and structure.
    Manager,
    /// Also turns agents and their live tools on, and installs modules.
    Admin,
}

impl Role {
    /// Every role, least privileged first.
    pub const ALL: [Self; 5] =
        [Self::Viewer, Self::Author, Self::Editor, Self::Manager, Self::Admin];

    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Author => "author",
            Self::Editor => "editor",
            Self::Manager => "manager",
            Self::Admin => "admin",
        }
    }

    /// The user who has this role.
    pub fn user(self) -> UserId {
        self.name().into()
    }

    /// Whether this role grants `permission`. No role grants an unlisted permission.
    pub fn grants(self, permission: &str) -> bool {
        self >= match permission {
            permission::USE | permission::READ => Self::Viewer,
            permission::READ_DRAFTS
            | permission::CREATE
            | permission::UPDATE
            | permission::SUBMIT => Self::Author,
            permission::READ_COMMENTS | permission::COMMENT => Self::Author,
            permission::READ_SETTINGS | permission::READ_ANALYTICS | permission::MEASURE => {
                Self::Author
            }
            READ_MEDIA | READ_STRUCTURE | READ_SUBMISSIONS => Self::Author,
            permission::AUTHOR | permission::BLOCK_TYPES => Self::Author,
            "web.read" | "connections.use" => Self::Author,
            permission::PUBLISH | permission::APPROVE_KIT => Self::Editor,
            permission::MANAGE | permission::GRANT_ROLE => Self::Manager,
            permission::UPDATE_SETTINGS | permission::UPDATE_STRUCTURE => Self::Manager,
            permission::ADMIN | permission::INSTALL => Self::Admin,
            _ => return false,
        }
    }

    pub(super) fn from_name(name: &str) -> Result<Self, String> {
        <Self as clap::ValueEnum>::from_str(name.trim(), true).map_err(|_| {
            format!("there is no role `{name}`; use {}", Self::ALL.map(Self::name).join(", "))
        })
    }
}

impl From<Role> for UserId {
    fn from(role: Role) -> Self {
        role.user()
    }
}

/// The inputs to authorization for one user.
pub(super) struct Grant {
    pub role: Role,
    pub is_agent: bool,
    /// The path prefix to which the role is restricted, if any.
    pub section: Option<String>,
}

impl Grant {
    /// Parses an agent's role: `author`, or `author:/news` for one section.
    pub fn from_agent_role(text: &str) -> Result<Self, String> {
        let (role, section) = text.split_once(':').unwrap_or((text, "/"));
        let section = Some(normalize_path(section)).filter(|path| path != "/");
        Ok(Self { role: Role::from_name(role)?, is_agent: true, section })
    }

    /// Whether the user has `permission` on at least one target.
    pub fn has_permission(&self, permission: &str) -> bool {
        let is_human_only = [permission::MANAGE, permission::ADMIN, permission::GRANT_ROLE]
            .contains(&permission)
            || [permission::UPDATE_SETTINGS, permission::UPDATE_STRUCTURE, permission::INSTALL]
                .contains(&permission);
        let is_allowed_in_section = is_page_permission(permission)
            || [permission::USE, READ_MEDIA, permission::AUTHOR].contains(&permission);
        self.role.grants(permission)
            && !(self.is_agent && is_human_only)
            && (self.section.is_none() || is_allowed_in_section)
    }

    /// A user can assign only a role below their own, so no agent is an admin.
    pub fn can_assign_role(&self, role: &str) -> bool {
        Self::from_agent_role(role).is_ok_and(|grant| grant.role < self.role)
    }

    pub fn covers_path(&self, path: &str) -> bool {
        let rest = self.section.as_deref().map_or(Some(""), |section| path.strip_prefix(section));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

/// Whether the targets of `permission` are pages.
pub(super) fn is_page_permission(permission: &str) -> bool {
    permission.starts_with("content.") || permission.starts_with("comments.")
}
