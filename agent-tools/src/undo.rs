//! The request that a host receives when a person undoes a run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::effect::{Effect, EntityRef};
use crate::id::{RunId, UserId};

/// All that one run did to one entity, or one comment that it left.
///
/// See [`Host::undo`](crate::Host::undo).
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Undo {
    /// The person who is undoing it. They hold every permission that the run's writes needed.
    pub by: UserId,
    /// The run.
    pub run: RunId,
    /// The idempotency key. It is the same on every retry, as after a crash.
    pub key: String,
    /// The entity, as the last of the effects left it.
    pub entity: EntityRef,
    /// What was done, oldest first.
    pub effects: Vec<Effect>,
}

impl Undo {
    /// `None` unless the last of `effects` is about an entity.
    pub fn new(by: UserId, run: RunId, key: String, effects: Vec<Effect>) -> Option<Self> {
        Some(Self { by, run, key, entity: effects.last()?.entity()?.clone(), effects })
    }
}

/// What became of an [`Undo`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Undone {
    /// It is as it was before the run.
    Reversed,
    /// It was left alone, because someone has changed it since.
    ChangedSince,
    /// It was left alone, for this reason.
    Cannot(String),
}
