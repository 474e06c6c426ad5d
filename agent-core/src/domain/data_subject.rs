//! The hashed identity of a person whose data a payload contains.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use site_agent_tools::UserId;

use crate::util::id::compute_digest;

/// A person whose data a payload contains. It is a digest, since a run outlives its payload and the
/// user id may be an e-mail address.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct DataSubject(Arc<str>);

impl DataSubject {
    /// E-mail addresses are trimmed and lowercased before hashing. Other ids are opaque.
    pub(crate) fn from_user(user_id: &UserId) -> Self {
        let id = user_id.as_str();
        let normalized_id = if id.contains('@') { id.trim().to_lowercase() } else { id.into() };
        Self(compute_digest(&[&normalized_id]))
    }
}
