//! The permissions that the library and its tools pass to
//! [`Host::authorize`](crate::Host::authorize). A host's tools define their own.
//!
//! | Permissions | Asked by |
//! |---|---|
//! | `agents.*` | The library itself |
//! | `pages.*` | The authoring tools. The target is an owner's id, or none for "any owner". Pages also need [`READ_DRAFTS`], [`CREATE`] and [`UPDATE`] |
//! | The rest | The standard CMS tools |
//!
//! A call that names an entity is authorized for the model's own text, which may be an id or a
//! path, and again for the entity's id if that differs. Lists are authorized with no target, which
//! means "anywhere at all", and then filtered by id.

/// Chat with agents, and keep one's own tasks.
pub const USE: &str = "agents.use";
/// Change agents, and other people's tasks.
pub const MANAGE: &str = "agents.manage";
/// Set a site's mode, turn on live tools, send reports off the site, and read any thread.
pub const ADMIN: &str = "agents.admin";
/// Give an agent the role that is the target. Allow it only to someone who could give a
/// person that role.
pub const GRANT_ROLE: &str = "agents.grant_role";

/// Read, search and check published content.
pub const READ: &str = "content.read";
/// Also see drafts.
pub const READ_DRAFTS: &str = "content.read_drafts";
/// Start a draft. The target is the new path, or none if the host is to choose it.
pub const CREATE: &str = "content.create";
/// Edit a draft, and add it to a workstream.
pub const UPDATE: &str = "content.update";
/// Send a draft to review.
pub const SUBMIT: &str = "content.submit";
/// Make a draft live, and dismiss the findings of a page, whose path is then the target.
pub const PUBLISH: &str = "content.publish";
/// Read an entity's comments.
pub const READ_COMMENTS: &str = "comments.read";
/// Leave a comment.
pub const COMMENT: &str = "comments.create";
/// Read the visitor metrics.
pub const READ_ANALYTICS: &str = "analytics.read";
/// Have pages rendered and measured.
pub const MEASURE: &str = "performance.measure";
/// Read a setting, whose key is the target, and have any setup change proposed.
pub const READ_SETTINGS: &str = "settings.read";
/// Accept a change to a setting, whose key is the target.
pub const UPDATE_SETTINGS: &str = "settings.update";
/// Accept an install. It is asked with no target, and then for each package by name.
pub const INSTALL: &str = "modules.install";
/// Accept a change of structure, whose kind is the target.
pub const UPDATE_STRUCTURE: &str = "structure.update";

/// Use an owner's palette, kit and media, and work on its pages.
pub const AUTHOR: &str = "pages.author";
/// Add, change and remove an owner's block types.
pub const BLOCK_TYPES: &str = "pages.block_types";
/// Approve an owner's theme kit.
pub const APPROVE_KIT: &str = "pages.approve_kit";
