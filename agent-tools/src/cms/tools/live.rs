//! `create_entity` and `update_entity` for a host with no drafts.

pub(super) mod create;
mod intent;
mod pending;
pub(super) mod update;
